//! The state behind the calls, and the rules of the real driver that it upholds.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::ffi::{CStr, c_int};
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};
use std::{env, fs};

use fold_emulator::{Launch, Memory, Options, Program, Unobserved};
use memmap2::MmapMut;

pub const CONTEXT: usize = 0xc0;
const DEVICE_MAP: u32 = 2;
const USUAL_SHARED_BYTES: u32 = 48 << 10;

thread_local!(pub static CURRENT: Cell<usize> = const { Cell::new(0) });
static GPU: LazyLock<Mutex<Gpu>> = LazyLock::new(Mutex::default);

#[derive(Clone, Copy, Debug)]
pub enum Status {
    InvalidValue = 1,
    OutOfMemory = 2,
    InvalidContext = 201,
    InvalidPtx = 218,
    InvalidHandle = 400,
    NotFound = 500,
    NotReady = 600,
    IllegalAddress = 700,
}

impl Status {
    pub fn unless(self, holds: bool) -> Result<(), Status> {
        if holds { Ok(()) } else { Err(self) }
    }

    pub fn describe(status: c_int) -> &'static CStr {
        if status == Status::IllegalAddress as c_int { c"an illegal memory access" } else { c"the mock refuses" }
    }
}

/// By the numbers of `CUdevice_attribute`.
pub fn attribute(number: c_int) -> c_int {
    match number {
        1..=3 => 1024,
        4 => 64,
        5 => c_int::MAX,
        6 | 7 => 65535,
        8 => USUAL_SHARED_BYTES as c_int,
        9 | 12 | 82 => 65536,
        10 | 106 => 32,
        14 => 512,
        16 => 4,
        19 | 41 | 83 | 95 => 1,
        39 => 2048,
        75 => 9,
        81 | 97 => 227 << 10,
        _ => 0,
    }
}

struct Kernel {
    module: usize,
    index: usize,
    most_dynamic_shared_bytes: u32,
}

/// Handles count from 1.
#[derive(Default)]
pub struct Gpu {
    memory: Memory,
    /// The emulator has a copy of each, for the time of a launch.
    registered: BTreeMap<u64, &'static mut [u8]>,
    programs: Vec<Option<Program>>,
    kernels: Vec<Kernel>,
    printed: Vec<u8>,
    has_failed: bool,
    /// The first query after a launch finds it running.
    pub seems_busy: bool,
}

impl Gpu {
    pub fn answer(function: &str, call: impl FnOnce(&mut Gpu) -> Result<(), Status>) -> c_int {
        let is_early = ["cuGetError", "cuInit", "cuDevice", "cuCtxSet"].iter().any(|start| function.starts_with(start));
        let in_context = Status::InvalidContext.unless(is_early || CURRENT.get() == CONTEXT);
        in_context.and_then(|()| call(&mut GPU.lock().unwrap())).map_or_else(|status| status as c_int, |()| 0)
    }

    pub fn allocate(&mut self, bytes: u64) -> Result<u64, Status> {
        Status::InvalidValue.unless(bytes > 0)?;
        self.memory.allocate(bytes).ok_or(Status::OutOfMemory)
    }

    pub fn free(&mut self, address: u64) -> Result<(), Status> {
        self.memory.free(address).map(drop).ok_or(Status::InvalidValue)
    }

    pub fn bytes(&mut self, address: u64, count: usize) -> Result<&mut [u8], Status> {
        self.memory.bytes_mut(address, count as u64).ok_or(Status::InvalidValue)
    }

    pub fn register(&mut self, memory: &'static mut [u8], flags: u32) -> Result<(), Status> {
        let is_new = self.registered.insert(memory.as_ptr() as u64, memory).is_none();
        Status::InvalidValue.unless(is_new && flags & DEVICE_MAP != 0)
    }

    pub fn unregister(&mut self, start: u64) -> Result<(), Status> {
        self.registered.remove(&start).map(drop).ok_or(Status::InvalidValue)
    }

    pub fn load(&mut self, text: &[u8]) -> Result<usize, Status> {
        if let Some(directory) = env::var_os("FOLD_MOCK_PTX") {
            fs::write(Path::new(&directory).join(format!("{}.ptx", self.programs.len())), text).unwrap();
        }
        let module = Arc::new(fold_ptx::parse(text).map_err(|_| Status::InvalidPtx)?);
        let program = Program::load(module, &mut self.memory, &HashMap::new()).map_err(|_| Status::InvalidPtx)?;
        self.programs.push(Some(program));
        Ok(self.programs.len())
    }

    pub fn unload(&mut self, module: usize) -> Result<(), Status> {
        self.program(module)?;
        self.programs[module - 1] = None;
        Ok(())
    }

    pub fn program(&mut self, module: usize) -> Result<&mut Program, Status> {
        self.programs.get_mut(module.wrapping_sub(1)).and_then(Option::as_mut).ok_or(Status::InvalidHandle)
    }

    pub fn find_kernel(&mut self, module: usize, name: &str) -> Result<usize, Status> {
        let index = self.program(module)?.module().function(name).ok_or(Status::NotFound)?;
        self.kernels.push(Kernel { module, index, most_dynamic_shared_bytes: USUAL_SHARED_BYTES });
        Ok(self.kernels.len())
    }

    fn kernel(&mut self, function: usize) -> Result<&mut Kernel, Status> {
        self.kernels.get_mut(function.wrapping_sub(1)).ok_or(Status::InvalidHandle)
    }

    pub fn kernel_attribute(&mut self, function: usize, number: c_int) -> Result<c_int, Status> {
        let &mut Kernel { module, index, .. } = self.kernel(function)?;
        let resources = self.program(module)?.resources(index);
        match number {
            1 => Ok(resources.shared_bytes as c_int),
            3 => Ok(resources.local_bytes as c_int),
            4 => Ok(32),
            _ => Err(Status::InvalidValue),
        }
    }

    pub fn set_kernel_attribute(&mut self, function: usize, number: c_int, value: u32) -> Result<(), Status> {
        Status::InvalidValue.unless(number == 8)?;
        self.kernel(function).map(|kernel| kernel.most_dynamic_shared_bytes = value)
    }

    pub fn parameter_sizes(&mut self, function: usize) -> Result<Vec<usize>, Status> {
        let &mut Kernel { module, index, .. } = self.kernel(function)?;
        Ok(self.program(module)?.module().functions[index].parameters.iter().map(|it| it.bytes() as usize).collect())
    }

    pub fn launch(&mut self, function: usize, launch: Launch) -> Result<(), Status> {
        let &mut Kernel { module, index, most_dynamic_shared_bytes } = self.kernel(function)?;
        Status::InvalidValue.unless(launch.dynamic_shared_bytes <= most_dynamic_shared_bytes)?;
        for (&start, bytes) in &self.registered {
            let mut copy = MmapMut::map_anon(bytes.len()).map_err(|_| Status::OutOfMemory)?;
            copy.copy_from_slice(bytes);
            self.memory.attach(start, bytes.len() as u64, copy);
        }
        // All blocks add to the same counters, so they could not run side by side.
        let (launch, options) = (Launch { kernel: index, ..launch }, Options { workers: 1, ..Options::default() });
        let program = self.programs[module - 1].as_mut().ok_or(Status::InvalidHandle)?;
        let outcome = program.launch(&launch, &mut self.memory, &options, &mut Unobserved);
        for (&start, bytes) in &mut self.registered {
            bytes.copy_from_slice(self.memory.bytes(start, bytes.len() as u64).ok_or(Status::InvalidValue)?);
            self.memory.free(start);
        }
        self.printed.extend(outcome.stdout);
        (self.has_failed, self.seems_busy) = (outcome.fault.is_some(), true);
        Ok(())
    }

    pub fn synchronize(&mut self) -> Result<(), Status> {
        let mut stdout = io::stdout();
        stdout.write_all(&std::mem::take(&mut self.printed)).and_then(|()| stdout.flush()).unwrap();
        Status::IllegalAddress.unless(!self.has_failed)
    }
}
