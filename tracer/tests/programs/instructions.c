/* Instructions that cannot simply be copied, and state that must survive a block's boundary. */
#include "check.h"

unsigned char byte = 0x5a;
unsigned char table[256] = {[7] = 42};
long pair[2] __attribute__((aligned(16))) = {1, 2};

/* A caller that reads the carry flag and the red zone after a call, a return and an indirect jump. */
long flags_survive(void);
__asm__(".text\n"
        "sets_carry: stc; ret $8\n"
        "flags_survive: push %rax; call sets_carry\n"
        "  movq $40, -16(%rsp); lea 1f(%rip), %rcx; jmp *%rcx\n"
        "1: mov $1, %eax; adc -16(%rsp), %rax; ret\n");

/* Every register carries a value around a loop, and the carry flag does too. */
long all_registers(long rounds, long *cell);
__asm__(".text\n"
        "all_registers: push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "  .irp r, rax, rbx, rcx, rdx, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n mov $3, %\\r\n .endr\n clc\n"
        "1: .irp r, rax, rbx, rcx, rdx, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
        "  adc 8(%rsi), %\\r; adc %\\r, 8(%rsi); adc pair(%rip), %\\r\n .endr\n"
        "  dec %rdi; jnz 1b\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret\n");

int main(void) {
    CHECK(flags_survive() == 42);
    long cells[2] = {0, 1}, value = 0, count = 5;
    printf("%ld\n", all_registers(100000, cells));

    __asm__("mov byte(%%rip), %%ah" : "+a"(value));
    CHECK(value == 0x5a00);
    value = 7;
    __asm__("xlat" : "+a"(value) : "b"(table) : "memory");
    CHECK(value == 42);
    __asm__("1: inc %0; loop 1b; jrcxz 2f; ud2; 2: jecxz 3f; ud2; 3:" : "+r"(value), "+c"(count));
    CHECK(value == 47);
    long low = 1, high = 2;
    __asm__ volatile("lock cmpxchg16b pair(%%rip)" : "+a"(low), "+d"(high) : "b"(3L), "c"(4L) : "memory");
    CHECK(pair[0] == 3 && pair[1] == 4);

    long next, after;
    value = 39; /* getpid */
    __asm__ volatile("syscall; 1: lea 1b(%%rip), %2" : "+a"(value), "=c"(next), "=r"(after) : : "r11");
    CHECK(next == after);
    char from[5000] = "text", to[5000], *source = from, *target = to;
    count = sizeof to;
    __asm__ volatile("rep movsb" : "+S"(source), "+D"(target), "+c"(count) : : "memory");
    puts(to);
}
