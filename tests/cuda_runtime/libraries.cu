// CUB picks its kernels by what the runtime tells it, and makes blocks wait for earlier ones.
#include <cub/device/device_scan.cuh>
#include <numeric>
#include <vector>

#include "check.h"

int main() {
  std::vector<int> values(30000), sums(values.size());
  for (size_t index = 0; index < values.size(); index++) values[index] = index * 7919 % 101;
  int count = values.size(), *on_device = zeroed<int>(count);
  OK(cudaMemcpy(on_device, values.data(), 4 * count, cudaMemcpyHostToDevice));
  size_t bytes;
  OK(cub::DeviceScan::InclusiveSum(nullptr, bytes, on_device, on_device, count));
  OK(cub::DeviceScan::InclusiveSum(zeroed<char>(bytes), bytes, on_device, on_device, count));
  OK(cudaMemcpy(sums.data(), on_device, 4 * count, cudaMemcpyDeviceToHost));
  std::partial_sum(values.begin(), values.end(), values.begin());
  CHECK(sums == values);
  return finish();
}
