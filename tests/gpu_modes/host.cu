// Host loops around CUDA calls. With an argument, it starts a kernel that never ends.
#include <cstdio>
#include <cstdlib>
#include <sys/wait.h>
#include <unistd.h>

__global__ void twice(int *values) { values[threadIdx.x] *= 2; }
__global__ void endless(volatile int *count) {
    for (unsigned step = 0; *count >= 0; step++) *count = step >> 1;
}

static void CUDART_CB sum_up(void *data) {
    int *values = (int *)data;
    for (int i = 1; i < 32; i++) values[i] += values[i - 1]; // callback
}

int main(int argc, char **) {
    int *managed, *device, version[8];
    cudaStream_t streams[4];
    cudaMallocManaged((void **)&managed, 32 * sizeof(int)); // allocation
    cudaMalloc(&device, 32 * sizeof(int));
    for (int i = 0; i < 32; i++) managed[i] = i; // fill
    for (int i = 0; i < 4; i++) cudaStreamCreate(&streams[i]);
    for (int i = 0; i < 4; i++) // launches
        twice<<<1, 32, 0, streams[i]>>>(device); // launch
    for (int i = 0; i < 8; i++) cudaRuntimeGetVersion(&version[i]); // apart
    for (int i = 0; i < 7; i++) { // through
        version[i] += argc;
        cudaRuntimeGetVersion(&version[i + 1]);
    }
    for (int i = 0; i < 8; i++) { // managed
        if (i == 5 + argc) twice<<<1, 32>>>(managed);
        version[i] = managed[i];
    }
    for (int i = 0; i < 4; i++) { // private
        for (int j = 0; j < 32; j++) managed[j] = i + j;
        version[i] = managed[31 - i];
    }
    twice<<<1, 32>>>(managed);
    cudaLaunchHostFunc(0, sum_up, managed);
    cudaDeviceSynchronize();
    if (argc > 1) {
        puts("started"), fflush(stdout);
        endless<<<1, 1>>>(managed);
        cudaDeviceSynchronize();
    }
    int status;
    if (fork() == 0) exit(4);
    wait(&status);
    printf("%d %d\n", managed[31], WEXITSTATUS(status));
    return 5;
}
