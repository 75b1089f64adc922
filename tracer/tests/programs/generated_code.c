/* Code that is written at run time, then changed in every way that memory allows. */
#include "check.h"

static void write_function(char *code, int result) {
    code[0] = 0xb8; /* mov eax, result; ret */
    memcpy(code + 1, &result, 4);
    code[5] = 0xc3;
}

static int call(char *code) { return ((int (*volatile)(void))code)(); }

int main(void) {
    char *open = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC), *guarded = map_pages(1, PROT_NONE);
    int file = memfd_create("code", 0);
    CHECK(ftruncate(file, 4096) == 0);
    char *writable = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    char *alias = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
    for (int i = 0; i < 20; i++) {
        write_function(open, i);
        CHECK(call(open) == i);
        write_function(writable, i);
        CHECK(call(alias) == i);
        if (i % 2) mprotect(guarded, 4096, PROT_READ | PROT_WRITE);
        else mmap(guarded, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        write_function(guarded, i);
        mprotect(guarded, 4096, PROT_READ | PROT_EXEC);
        CHECK(call(guarded) == i);
    }
}
