//! The calls of NVIDIA's driver that fold makes. The library is opened at run time, so building needs no CUDA.
//!
//! Names, signatures and numbers are those of `cuda.h`.
#![expect(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::ops::Range;
use std::ptr;

use fold_emulator::Launch;
use libloading::Library;

use crate::Error;

const LIBRARY: &str = "libcuda.so.1";
const NOT_READY: c_int = 600;
const JIT_MAX_REGISTERS: c_int = 0;
const JIT_ERROR_LOG_BUFFER: c_int = 5;
const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: c_int = 6;
const MEMHOSTREGISTER_DEVICEMAP: c_uint = 2;
const LOG_BYTES: usize = 1024;

/// An opaque pointer of the driver's.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Handle(usize);

const DEFAULT_STREAM: Handle = Handle(0);

#[derive(Clone, Copy)]
pub enum FunctionAttribute {
    SharedBytes = 1,
    LocalBytes = 3,
    Registers = 4,
    MostDynamicSharedBytes = 8,
}

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        #[expect(non_snake_case)]
        struct Functions {
            $($name: unsafe extern "C" fn($($parameter),*) -> c_int,)*
        }

        impl Functions {
            fn of(library: &Library) -> Result<Self, libloading::Error> {
                // SAFETY: the signatures are those of the header, and the library is kept with the pointers.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* }) }
            }
        }
    };
}

functions! {
    cuGetErrorString(c_int, *mut *const c_char);
    cuInit(c_uint);
    cuDeviceGet(*mut c_int, c_int);
    cuDeviceGetName(*mut c_char, c_int, c_int);
    cuDeviceGetAttribute(*mut c_int, c_int, c_int);
    cuDeviceTotalMem_v2(*mut usize, c_int);
    cuDevicePrimaryCtxRetain(*mut Handle, c_int);
    cuCtxSetCurrent(Handle);
    cuMemAlloc_v2(*mut u64, usize);
    cuMemFree_v2(u64);
    cuMemcpyHtoD_v2(u64, *const c_void, usize);
    cuMemcpyDtoH_v2(*mut c_void, u64, usize);
    cuMemsetD8_v2(u64, u8, usize);
    cuMemHostRegister_v2(*mut c_void, usize, c_uint);
    cuMemHostGetDevicePointer_v2(*mut u64, *mut c_void, c_uint);
    cuMemHostUnregister(*mut c_void);
    cuModuleLoadDataEx(*mut Handle, *const c_void, c_uint, *mut c_int, *mut *mut c_void);
    cuModuleUnload(Handle);
    cuModuleGetGlobal_v2(*mut u64, *mut usize, Handle, *const c_char);
    cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    cuFuncGetAttribute(*mut c_int, c_int, Handle);
    cuFuncSetAttribute(Handle, c_int, c_int);
    cuLaunchKernel(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut *mut c_void, *mut *mut c_void
    );
    cuLaunchCooperativeKernel(Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut *mut c_void);
    cuStreamQuery(Handle);
    cuCtxSynchronize();
}

/// Calls a function in the driver's context, and names it in an error.
macro_rules! call {
    ($driver:ident . $name:ident($($argument:expr),*)) => {{
        // SAFETY: each pointer is to memory that outlives the call and is as large as the call is told, and the driver
        // checks handles and device addresses itself.
        let status = unsafe {
            $driver.context.into_iter().for_each(|context| _ = ($driver.functions.cuCtxSetCurrent)(context));
            ($driver.functions.$name)($($argument),*)
        };
        $driver.check(stringify!($name), status)
    }};
}

#[derive(Debug, thiserror::Error)]
#[error("{function} failed: {description}")]
pub struct Refusal {
    function: &'static str,
    status: c_int,
    pub description: String,
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Error {
        Error::Device(refusal.to_string())
    }
}

/// The first device, with its primary context. It is never closed, since that would wait for a cancelled kernel.
pub struct Driver {
    functions: Functions,
    device: c_int,
    context: Option<Handle>,
}

impl Driver {
    pub fn open() -> Result<Driver, Error> {
        let unusable = |what: &str, error: libloading::Error| {
            Error::Device(format!("NVIDIA's driver {what} ({error}); `--gpu emulate` needs none"))
        };
        // SAFETY: the driver's constructors are made to run in any process.
        let library = unsafe { Library::new(LIBRARY) }.map_err(|error| unusable("cannot be loaded", error))?;
        let functions = Functions::of(Box::leak(library.into())).map_err(|error| unusable("is too old", error))?;
        let (driver, mut device, mut context) = (Driver { functions, device: 0, context: None }, 0, Handle::default());
        call!(driver.cuInit(0))?;
        call!(driver.cuDeviceGet(&mut device, 0))?;
        call!(driver.cuDevicePrimaryCtxRetain(&mut context, device))?;
        Ok(Driver { device, context: Some(context), ..driver })
    }

    fn check(&self, function: &'static str, status: c_int) -> Result<(), Refusal> {
        if status == 0 {
            return Ok(());
        }
        let mut text = ptr::null();
        // SAFETY: the driver gives a constant string, or leaves null.
        let description = unsafe {
            (self.functions.cuGetErrorString)(status, &mut text);
            if text.is_null() { format!("error {status}") } else { CStr::from_ptr(text).to_string_lossy().into() }
        };
        Err(Refusal { function, status, description })
    }

    pub fn name(&self) -> Result<String, Refusal> {
        let mut name = [0_u8; 256];
        call!(self.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, self.device))?;
        Ok(text(&name))
    }

    pub fn attribute(&self, number: u32) -> Result<i32, Refusal> {
        let mut value = 0;
        call!(self.cuDeviceGetAttribute(&mut value, number as c_int, self.device)).map(|()| value)
    }

    pub fn memory_bytes(&self) -> Result<u64, Refusal> {
        let mut bytes = 0;
        call!(self.cuDeviceTotalMem_v2(&mut bytes, self.device)).map(|()| bytes as u64)
    }

    pub fn allocate(&self, bytes: u64) -> Result<u64, Refusal> {
        let mut address = 0;
        call!(self.cuMemAlloc_v2(&mut address, bytes as usize)).map(|()| address)
    }

    pub fn free(&self, address: u64) -> Result<(), Refusal> {
        call!(self.cuMemFree_v2(address))
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), Refusal> {
        call!(self.cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), address, bytes.len()))
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), Refusal> {
        call!(self.cuMemcpyHtoD_v2(address, bytes.as_ptr().cast(), bytes.len()))
    }

    pub fn clear(&self, addresses: &Range<u64>) -> Result<(), Refusal> {
        call!(self.cuMemsetD8_v2(addresses.start, 0, (addresses.end - addresses.start) as usize))
    }

    /// Lets kernels reach this memory until it is unregistered, and gives the address by which they do.
    pub fn register(&self, memory: &mut [u8]) -> Result<u64, Refusal> {
        let (start, mut address) = (memory.as_mut_ptr().cast(), 0);
        call!(self.cuMemHostRegister_v2(start, memory.len(), MEMHOSTREGISTER_DEVICEMAP))?;
        call!(self.cuMemHostGetDevicePointer_v2(&mut address, start, 0)).map(|()| address)
    }

    pub fn unregister(&self, memory: &mut [u8]) -> Result<(), Refusal> {
        call!(self.cuMemHostUnregister(memory.as_mut_ptr().cast()))
    }

    /// Compiles PTX. A refusal has the start of the compiler's log.
    pub fn load(&self, ptx: &str, most_registers: usize) -> Result<Handle, Refusal> {
        let (ptx, mut module, mut log) = (terminated(ptx), Handle::default(), [0_u8; LOG_BYTES]);
        let mut options = [JIT_MAX_REGISTERS, JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [most_registers as *mut c_void, log.as_mut_ptr().cast(), LOG_BYTES as *mut c_void];
        call!(self.cuModuleLoadDataEx(&mut module, ptx.as_ptr().cast(), 3, options.as_mut_ptr(), values.as_mut_ptr()))
            .map(|()| module)
            .map_err(|refusal| match text(&log).lines().next() {
                Some(line) => Refusal { description: format!("{} ({line})", refusal.description), ..refusal },
                None => refusal,
            })
    }

    pub fn unload(&self, module: Handle) -> Result<(), Refusal> {
        call!(self.cuModuleUnload(module))
    }

    pub fn variable(&self, module: Handle, name: &str) -> Result<Range<u64>, Refusal> {
        let (name, mut address, mut bytes) = (terminated(name), 0, 0);
        call!(self.cuModuleGetGlobal_v2(&mut address, &mut bytes, module, name.as_ptr()))?;
        Ok(address..address + bytes as u64)
    }

    pub fn function(&self, module: Handle, name: &str) -> Result<Handle, Refusal> {
        let (name, mut function) = (terminated(name), Handle::default());
        call!(self.cuModuleGetFunction(&mut function, module, name.as_ptr())).map(|()| function)
    }

    pub fn get(&self, function: Handle, attribute: FunctionAttribute) -> Result<u32, Refusal> {
        let mut value = 0;
        call!(self.cuFuncGetAttribute(&mut value, attribute as c_int, function)).map(|()| value as u32)
    }

    pub fn set(&self, function: Handle, attribute: FunctionAttribute, value: u32) -> Result<(), Refusal> {
        call!(self.cuFuncSetAttribute(function, attribute as c_int, value as c_int))
    }

    /// `launch` must have an argument of the right size for each parameter of `function`.
    pub fn start(&self, function: Handle, launch: &Launch, is_cooperative: bool) -> Result<(), Refusal> {
        let &Launch { grid: [gx, gy, gz], block: [bx, by, bz], dynamic_shared_bytes: shared, .. } = launch;
        let mut pointers: Vec<*mut c_void> = launch.arguments.iter().map(|it| it.as_ptr().cast_mut().cast()).collect();
        let arguments = if pointers.is_empty() { ptr::null_mut() } else { pointers.as_mut_ptr() };
        if is_cooperative {
            return call!(self.cuLaunchCooperativeKernel(
                function,
                gx,
                gy,
                gz,
                bx,
                by,
                bz,
                shared,
                DEFAULT_STREAM,
                arguments
            ));
        }
        call!(self.cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, DEFAULT_STREAM, arguments, ptr::null_mut()))
    }

    pub fn is_busy(&self) -> bool {
        call!(self.cuStreamQuery(DEFAULT_STREAM)).is_err_and(|refusal| refusal.status == NOT_READY)
    }

    /// Waits for all work, and has the driver write what kernels have printed.
    pub fn synchronize(&self) -> Result<(), Refusal> {
        call!(self.cuCtxSynchronize())
    }
}

/// Printed PTX and its names hold no zero byte.
fn terminated(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

fn text(buffer: &[u8]) -> String {
    String::from_utf8_lossy(buffer.split(|&byte| byte == 0).next().unwrap_or_default()).into()
}
