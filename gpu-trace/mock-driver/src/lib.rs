//! Stands in for `libcuda.so.1` in tests, and runs its kernels in the emulator.
//!
//! It sees what a driver would: PTX text, addresses and arguments. So a run on it takes fold's whole path for real
//! GPUs, counters included. If `FOLD_MOCK_PTX` names a directory, each module's text is saved there.
#![expect(unsafe_code)]

mod gpu;

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::slice;

use fold_emulator::Launch;

use crate::gpu::{Gpu, Status};

/// The callers are trusted to pass what `cuda.h` asks for, which is the reason for each `unsafe` here.
macro_rules! exported {
    ($(fn $name:ident($gpu:pat $(, $parameter:ident: $kind:ty)*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $kind),*) -> c_int {
            #[allow(unused_unsafe)]
            Gpu::answer(stringify!($name), |$gpu| unsafe { $body; Ok(()) })
        }
    )*};
}

exported! {
    fn cuGetErrorString(_, status: c_int, text: *mut *const c_char) { *text = Status::describe(status).as_ptr() }
    fn cuInit(_, flags: c_uint) { Status::InvalidValue.unless(flags == 0)? }
    fn cuDeviceGet(_, device: *mut c_int, ordinal: c_int) { *device = ordinal }
    fn cuDeviceGetName(_, name: *mut c_char, _bytes: c_int, _device: c_int) { name.copy_from(c"Mock".as_ptr(), 5) }
    fn cuDeviceGetAttribute(_, value: *mut c_int, number: c_int, _device: c_int) { *value = gpu::attribute(number) }
    fn cuDeviceTotalMem_v2(_, bytes: *mut usize, _device: c_int) { *bytes = 4 << 30 }
    fn cuDevicePrimaryCtxRetain(_, context: *mut usize, _device: c_int) { *context = gpu::CONTEXT }
    fn cuCtxSetCurrent(_, context: usize) { gpu::CURRENT.set(context) }
    fn cuMemAlloc_v2(gpu, address: *mut u64, bytes: u64) { *address = gpu.allocate(bytes)? }
    fn cuMemFree_v2(gpu, address: u64) { gpu.free(address)? }
    fn cuMemcpyHtoD_v2(gpu, to: u64, from: *const u8, bytes: usize) {
        gpu.bytes(to, bytes)?.copy_from_slice(slice::from_raw_parts(from, bytes))
    }
    fn cuMemcpyDtoH_v2(gpu, to: *mut u8, from: u64, bytes: usize) {
        to.copy_from(gpu.bytes(from, bytes)?.as_ptr(), bytes)
    }
    fn cuMemsetD8_v2(gpu, to: u64, value: u8, bytes: usize) { gpu.bytes(to, bytes)?.fill(value) }
    fn cuMemHostRegister_v2(gpu, start: *mut u8, bytes: usize, flags: c_uint) {
        gpu.register(slice::from_raw_parts_mut(start, bytes), flags)?
    }
    fn cuMemHostGetDevicePointer_v2(_, address: *mut u64, start: u64, _flags: c_uint) { *address = start }
    fn cuMemHostUnregister(gpu, start: u64) { gpu.unregister(start)? }
    fn cuModuleLoadDataEx(gpu, module: *mut usize, text: *const c_char, _count: c_uint, _options: *mut c_int,
                          _values: *mut *mut c_void) {
        *module = gpu.load(CStr::from_ptr(text).to_bytes())?
    }
    fn cuModuleUnload(gpu, module: usize) { gpu.unload(module)? }
    fn cuModuleGetGlobal_v2(gpu, address: *mut u64, bytes: *mut u64, module: usize, name: *const c_char) {
        let found = gpu.program(module)?.variable(&CStr::from_ptr(name).to_string_lossy()).ok_or(Status::NotFound)?;
        (*address, *bytes) = (found.start, found.end - found.start)
    }
    fn cuModuleGetFunction(gpu, function: *mut usize, module: usize, name: *const c_char) {
        *function = gpu.find_kernel(module, &CStr::from_ptr(name).to_string_lossy())?
    }
    fn cuFuncGetAttribute(gpu, value: *mut c_int, number: c_int, function: usize) {
        *value = gpu.kernel_attribute(function, number)?
    }
    fn cuFuncSetAttribute(gpu, function: usize, number: c_int, value: u32) {
        gpu.set_kernel_attribute(function, number, value)?
    }
    fn cuLaunchKernel(gpu, function: usize, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32,
                      _stream: usize, arguments: *const *const u8, _extra: usize) {
        launch(gpu, function, [gx, gy, gz], [bx, by, bz], shared, arguments)?
    }
    fn cuLaunchCooperativeKernel(gpu, function: usize, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32,
                                 shared: u32, _stream: usize, arguments: *const *const u8) {
        launch(gpu, function, [gx, gy, gz], [bx, by, bz], shared, arguments)?
    }
    fn cuStreamQuery(gpu, _stream: usize) { Status::NotReady.unless(!std::mem::take(&mut gpu.seems_busy))? }
    fn cuCtxSynchronize(gpu) { gpu.synchronize()? }
}

unsafe fn launch(
    gpu: &mut Gpu,
    function: usize,
    grid: [u32; 3],
    block: [u32; 3],
    dynamic_shared_bytes: u32,
    pointers: *const *const u8,
) -> Result<(), Status> {
    let sizes = gpu.parameter_sizes(function)?.into_iter().enumerate();
    // SAFETY: the caller has a pointer to each argument.
    let argument = |(index, bytes)| unsafe { slice::from_raw_parts(*pointers.add(index), bytes) }.to_vec();
    let arguments = &sizes.map(argument).collect::<Vec<_>>();
    gpu.launch(function, Launch { kernel: 0, grid, block, dynamic_shared_bytes, arguments })
}
