// Streams, events and host functions.
#include <thread>
#include <vector>

#include "check.h"

namespace streams {

__global__ void append(int *digits, int digit) { *digits = 10 * *digits + digit; }

void append_two(void *digits) { *(int *)digits = 10 * *(int *)digits + 2; }

void order() {
  cudaStream_t first, second;
  cudaEvent_t done;
  int *digits;
  OK(cudaMallocHost(&digits, 4));
  *digits = 0;
  OK(cudaStreamCreate(&first));
  OK(cudaStreamCreateWithPriority(&second, cudaStreamNonBlocking, -100));
  OK(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
  append<<<1, 1, 0, first>>>(digits, 1);
  OK(cudaLaunchHostFunc(first, append_two, digits));
  OK(cudaEventRecord(done, first));
  OK(cudaStreamWaitEvent(second, done));
  append<<<1, 1, 0, second>>>(digits, 3);
  static cudaStream_t told;
  auto callback = [](cudaStream_t stream, cudaError_t status, void *digits) {
    told = stream, *(int *)digits = 10 * *(int *)digits + 4 + status;
  };
  OK(cudaStreamAddCallback(second, callback, digits, 0));
  OK(cudaStreamSynchronize(second));
  OK(cudaStreamQuery(first));
  OK(cudaEventQuery(done));
  CHECK(*digits == 1234 && told == second);

  unsigned flags;
  int priority, greatest;
  OK(cudaStreamGetFlags(second, &flags));
  OK(cudaStreamGetPriority(second, &priority));
  OK(cudaDeviceGetStreamPriorityRange(nullptr, &greatest));
  CHECK(flags == cudaStreamNonBlocking && priority == greatest && greatest < 0);
  OK(cudaStreamDestroy(first));
  FAILS(cudaErrorInvalidResourceHandle, cudaStreamSynchronize(first));
  FAILS(cudaErrorInvalidResourceHandle, cudaStreamDestroy(0));
  FAILS(cudaErrorInvalidValue, cudaStreamCreateWithFlags(&first, 64));
}

void timing() {
  cudaEvent_t start, end, untimed;
  float forth = 0, back = 0;
  OK(cudaEventCreate(&start));
  OK(cudaEventCreate(&end));
  OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
  OK(cudaEventRecord(start));
  FAILS(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&forth, start, end));
  append<<<1, 1>>>(zeroed<int>(), 1);
  OK(cudaEventRecord(end));
  OK(cudaEventRecord(untimed));
  OK(cudaEventSynchronize(end));
  OK(cudaEventElapsedTime(&forth, start, end));
  OK(cudaEventElapsedTime(&back, end, start));
  CHECK(forth > 0 && back == -forth);
  FAILS(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&forth, start, untimed));
  OK(cudaEventDestroy(end));
  FAILS(cudaErrorInvalidResourceHandle, cudaEventRecord(end));
}

void threads() {
  int results[3];
  std::vector<std::thread> workers;
  for (int &result : results)
    workers.emplace_back([&] {
      int *digits = zeroed<int>();
      for (int digit = 1; digit <= 5; digit++) append<<<1, 1, 0, cudaStreamPerThread>>>(digits, digit);
      result = fetch(digits);
    });
  for (auto &worker : workers) worker.join();
  for (int result : results) CHECK(result == 12345);
}

void all() { order(), timing(), threads(); }

} // namespace streams
