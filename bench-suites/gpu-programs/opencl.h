// The baseline: `DeviceArray` and `LAUNCH` on OpenCL, for the kernels in the file that OPENCL_KERNELS names.
// The seconds that the kernels took, without their compilation, go to the file `kernel-seconds`.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <chrono>
#include <fstream>
#include <string>

static const char CUDA_IN_OPENCL[] = R"(
#define __global__ __kernel
#define __device__
#define __host__
#define __shared__ __local
#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)
#define AXES(query) ((uint3)(query(0), query(1), query(2)))
#define threadIdx AXES(get_local_id)
#define blockIdx AXES(get_group_id)
#define blockDim AXES(get_local_size)
#define gridDim AXES(get_num_groups)
#define atomicAdd atomic_add
#define rsqrtf rsqrt
)";

static inline void require(cl_int status) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", status);
        exit(1);
    }
}

// Calls a function whose last parameter takes its status.
template <class Function, class... Arguments> auto created(Function function, Arguments... arguments) {
    cl_int status;
    auto made = function(arguments..., &status);
    require(status);
    return made;
}

// OpenCL wants an address space on each pointer that a kernel takes.
static inline std::string in_opencl(std::string source) {
    for (size_t at = 0; (at = source.find("__global__", at)) != std::string::npos;) {
        size_t parameter = 0;
        for (; source.at(at) != ')'; at++) {
            if (source[at] == '(' || source[at] == ',')
                parameter = at + 1;
            if (source[at] == '*') {
                source.insert(parameter, "global ");
                at += strlen("global ");
            }
        }
    }
    return CUDA_IN_OPENCL + source;
}

static struct Device {
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    std::chrono::duration<double> busy{};

    Device() {
        cl_platform_id platform;
        cl_device_id device;
        require(clGetPlatformIDs(1, &platform, nullptr));
        require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
        context = created(clCreateContext, nullptr, 1, &device, nullptr, nullptr);
        queue = created(clCreateCommandQueue, context, device, 0);

        std::ifstream file(OPENCL_KERNELS);
        const std::string source = in_opencl(std::string(std::istreambuf_iterator<char>(file), {}));
        const char *text = source.c_str();
        program = created(clCreateProgramWithSource, context, 1, &text, nullptr);
        require(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
    }

    ~Device() { std::ofstream("kernel-seconds") << busy.count(); }
} opencl;

template <class T> class DeviceArray {
  public:
    explicit DeviceArray(const std::vector<T> &values) : count(values.size()) {
        buffer = created(clCreateBuffer, opencl.context, CL_MEM_READ_WRITE, count * sizeof(T), nullptr);
        write(values);
    }
    DeviceArray(const DeviceArray &) = delete;
    ~DeviceArray() { require(clReleaseMemObject(buffer)); }

    void write(const std::vector<T> &values) {
        require(clEnqueueWriteBuffer(opencl.queue, buffer, CL_TRUE, 0, count * sizeof(T), values.data(), 0, {}, {}));
    }

    std::vector<T> read() const {
        std::vector<T> values(count);
        require(clEnqueueReadBuffer(opencl.queue, buffer, CL_TRUE, 0, count * sizeof(T), values.data(), 0, {}, {}));
        return values;
    }

    friend void pass(cl_kernel kernel, cl_uint index, const DeviceArray &array) {
        require(clSetKernelArg(kernel, index, sizeof(cl_mem), &array.buffer));
    }

  private:
    size_t count;
    cl_mem buffer;
};

template <class T> void pass(cl_kernel kernel, cl_uint index, const T &value) {
    require(clSetKernelArg(kernel, index, sizeof value, &value));
}

template <class... Arguments> void launch(const char *name, dim3 grid, dim3 block, const Arguments &...arguments) {
    cl_kernel kernel = created(clCreateKernel, opencl.program, name);
    cl_uint index = 0;
    (pass(kernel, index++, arguments), ...);
    const size_t group[] = {block.x, block.y, block.z};
    const size_t all[] = {grid.x * group[0], grid.y * group[1], grid.z * group[2]};

    const auto start = std::chrono::steady_clock::now();
    require(clEnqueueNDRangeKernel(opencl.queue, kernel, 3, nullptr, all, group, 0, {}, {}));
    require(clFinish(opencl.queue));
    opencl.busy += std::chrono::steady_clock::now() - start;
    require(clReleaseKernel(kernel));
}

#define LAUNCH(kernel, grid, block, ...) launch(#kernel, grid, block, __VA_ARGS__)
