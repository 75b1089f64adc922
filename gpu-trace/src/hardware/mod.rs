//! A real GPU as a device. Its kernels count for themselves, and so give counts but no events.

mod driver;
mod module;
mod process;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use fold_emulator::{Launch, Memory, Outcome, Resources};
use fold_gpu_folder::{Recorder, demangled};
use fold_ptx::Module;
use memmap2::MmapMut;

use self::driver::{Driver, FunctionAttribute};
use self::module::{Kernel, Loaded};
use self::process::{Fence, PAGE_BYTES, Window, capturing};
use crate::Error;
use crate::device::{Device, ModuleId, Needs};

const LONGEST_PAUSE: Duration = Duration::from_millis(10);

pub struct Hardware {
    driver: Driver,
    name: String,
    memory_bytes: u64,
    cancel: Option<&'static AtomicBool>,
    fence: Fence,
    /// Attached memory, by the address that it was attached with.
    windows: BTreeMap<u64, Window>,
    modules: HashMap<ModuleId, Loaded>,
    loads: u64,
}

impl Hardware {
    pub fn open(cancel: Option<&'static AtomicBool>) -> Result<Hardware, Error> {
        let (fence, driver) = (Fence::new(), Driver::open()?);
        let (name, memory_bytes) = (driver.name()?, driver.memory_bytes()?);
        let (windows, modules) = Default::default();
        Ok(Hardware { driver, name, memory_bytes, cancel, fence, windows, modules, loads: 0 })
    }

    fn kernel(&mut self, module: ModuleId, index: usize) -> Result<Kernel, Error> {
        Ok(self.modules.get_mut(&module).expect("the module is loaded").kernel(&self.driver, index)?)
    }

    /// The bytes, if they are attached memory. The driver would refuse to copy those as device memory.
    fn attached(&mut self, address: u64, count: usize) -> Option<&mut [u8]> {
        let (start, window) = self.windows.range_mut(..=address).next_back()?;
        window.bytes().get_mut((address - start / PAGE_BYTES * PAGE_BYTES) as usize..)?.get_mut(..count)
    }

    /// Tells whether the kernel has run to its end, and was not cancelled.
    fn run(&self, kernel: Kernel, launch: &Launch, name: &str) -> Result<bool, Error> {
        self.driver.set(kernel.handle, FunctionAttribute::MostDynamicSharedBytes, launch.dynamic_shared_bytes)?;
        self.driver.start(kernel.handle, launch, kernel.is_cooperative)?;
        let start = Instant::now();
        while self.driver.is_busy() {
            if self.cancel.is_some_and(|cancel| cancel.load(Ordering::Relaxed)) {
                return Ok(false);
            }
            thread::sleep((start.elapsed() / 8).min(LONGEST_PAUSE));
        }
        self.driver.synchronize().map(|()| true).map_err(|refusal| {
            let (kernel, cause) = (demangled(name), refusal.description);
            Error::Device(format!("the kernel {kernel} failed: {cause}; `--gpu emulate` tells its thread and line"))
        })
    }
}

impl Device for Hardware {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn attribute(&self, number: u32) -> Option<i32> {
        self.driver.attribute(number).ok()
    }

    fn memory_bytes(&self) -> u64 {
        self.memory_bytes
    }

    fn allocate(&mut self, bytes: u64) -> Option<u64> {
        self.driver.allocate(bytes.max(1)).ok()
    }

    fn attach(&mut self, address: u64, _bytes: u64, mapping: MmapMut) -> Result<(), Error> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::Device(format!("kernels cannot reach the host's memory at {address:#x}: {cause}"))
        };
        let start = address / PAGE_BYTES * PAGE_BYTES;
        let mut window = self.fence.open(start, mapping, self.windows.values()).map_err(|error| failed(&error))?;
        if self.driver.register(window.bytes())? != start {
            return Err(failed(&"this GPU sees it at another address"));
        }
        self.windows.insert(address, window);
        Ok(())
    }

    /// A driver that cannot free fails the next call too, which has a way to say so.
    fn free(&mut self, address: u64) {
        match self.windows.remove(&address) {
            Some(mut window) => _ = self.driver.unregister(window.bytes()).map(|()| self.fence.close(window)),
            None => _ = self.driver.free(address),
        }
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Error> {
        match self.attached(address, bytes.len()) {
            Some(source) => bytes.copy_from_slice(source),
            None => self.driver.read(address, bytes)?,
        }
        Ok(())
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error> {
        match self.attached(address, bytes.len()) {
            Some(target) => target.copy_from_slice(bytes),
            None => self.driver.write(address, bytes)?,
        }
        Ok(())
    }

    fn load(&mut self, module: Arc<Module>, placed: &HashMap<String, u64>) -> Result<ModuleId, Error> {
        for variable in module.variables.iter().filter(|variable| !variable.initial.is_empty()) {
            let Some(&address) = placed.get(&variable.name) else { continue };
            self.write(address, &module::initial_bytes(variable, placed)?)?;
        }
        self.loads += 1;
        self.modules.insert(ModuleId(self.loads), Loaded::new(&self.driver, module, placed)?);
        Ok(ModuleId(self.loads))
    }

    fn unload(&mut self, module: ModuleId) {
        let _ = self.modules.remove(&module).map(|loaded| self.driver.unload(loaded.handle));
    }

    fn variable(&mut self, module: ModuleId, name: &str) -> Option<Range<u64>> {
        self.driver.variable(self.modules.get(&module)?.handle, name).ok()
    }

    fn needs(&mut self, module: ModuleId, kernel: usize) -> Result<Needs, Error> {
        Ok(self.kernel(module, kernel)?.needs)
    }

    fn launch(&mut self, module: ModuleId, launch: &Launch, recorder: Option<&mut Recorder>) -> Result<Outcome, Error> {
        let (kernel, loaded) = (self.kernel(module, launch.kernel)?, &self.modules[&module]);
        let run = || self.run(kernel, launch, &loaded.plain.functions[launch.kernel].name);
        let (has_ended, stdout) = if loaded.may_print { capturing(run).map_err(Error::Host)? } else { (run(), vec![]) };
        let mut outcome = Outcome { stdout, ..Outcome::default() };
        if let (true, Some(recorder)) = (has_ended?, recorder) {
            outcome.counts = loaded.take_counts(&self.driver)?;
            let Needs { shared_bytes, local_bytes, .. } = kernel.needs;
            let resources = Resources { shared: Vec::new(), shared_bytes, local_bytes };
            recorder.begin(&loaded.plain, launch, &resources, &Memory::default()).finish(&outcome);
        }
        Ok(outcome)
    }
}
