// One program for most of the runtime, since each run of nvcc takes seconds. Its argument picks a part.
#include <cstring>

#include "device.cuh"
#include "failures.cuh"
#include "graphs.cuh"
#include "launches.cuh"
#include "memory.cuh"
#include "streams.cuh"

// The program's own, whatever its name suggests.
extern "C" __attribute__((noinline)) int cudaInit(int count) { return count + 40; }

int main(int count, char **arguments) {
  const struct {
    const char *name;
    void (*run)();
  } parts[] = {
      {"device", device::all},          {"memory", memory::all},
      {"launches", launches::all},      {"streams", streams::all},
      {"graphs", graphs::all},          {"printing", failures::printing},
      {"faults", failures::faults},     {"texture", failures::texture},
      {"cluster", failures::cluster},   {"instruction", failures::instruction},
  };
  CHECK(cudaInit(count) == 42);
  for (auto part : parts)
    if (!strcmp(part.name, arguments[1])) return part.run(), finish();
  return 2;
}
