//! The emulator as a device.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use fold_emulator::{Launch, Memory, Options, Outcome, Program, Unobserved};
use fold_gpu_folder::Recorder;
use fold_ptx::Module;
use memmap2::MmapMut;

use super::{Device, ModuleId, Needs, properties};
use crate::Error;

const H100_MEMORY_BYTES: u64 = 80 << 30;
/// Only ptxas knows the true number. With this one, registers never limit a launch or its occupancy.
const REGISTERS: u32 = 32;

pub struct Emulated {
    options: Options,
    memory: Memory,
    /// Each with the addresses of the variables that it allocated.
    programs: HashMap<ModuleId, (Program, Vec<u64>)>,
    loads: u64,
}

impl Emulated {
    pub fn new(options: Options) -> Self {
        Emulated { options, memory: Memory::default(), programs: HashMap::new(), loads: 0 }
    }

    fn program(&mut self, module: ModuleId) -> (&mut Program, &mut Memory) {
        (&mut self.programs.get_mut(&module).expect("the module is loaded").0, &mut self.memory)
    }

    fn bytes(&mut self, address: u64, count: usize) -> &mut [u8] {
        self.memory.bytes_mut(address, count as u64).expect("the runtime checked the range")
    }
}

impl Device for Emulated {
    fn name(&self) -> String {
        "H100 emulated by fold".into()
    }

    fn attribute(&self, number: u32) -> Option<i32> {
        properties::of_h100(number)
    }

    /// At most half of this machine's, since a program may fill all that it is offered.
    fn memory_bytes(&self) -> u64 {
        let machine = nix::sys::sysinfo::sysinfo().map_or(u64::MAX, |system| system.ram_total());
        H100_MEMORY_BYTES.min(machine / 2) >> 20 << 20
    }

    fn allocate(&mut self, bytes: u64) -> Option<u64> {
        self.memory.allocate(bytes)
    }

    fn attach(&mut self, address: u64, bytes: u64, mapping: MmapMut) -> Result<(), Error> {
        self.memory.attach(address, bytes, mapping);
        Ok(())
    }

    fn free(&mut self, address: u64) {
        self.memory.free(address);
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Error> {
        bytes.copy_from_slice(self.bytes(address, bytes.len()));
        Ok(())
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error> {
        self.bytes(address, bytes.len()).copy_from_slice(bytes);
        Ok(())
    }

    fn set_heap_bytes(&mut self, bytes: u64) {
        self.memory.set_heap_bytes(bytes);
    }

    fn load(&mut self, module: Arc<Module>, placed: &HashMap<String, u64>) -> Result<ModuleId, Error> {
        let program = Program::load(module.clone(), &mut self.memory, placed)
            .map_err(|error| Error::Device(error.to_string()))?;
        let own = module.variables.iter().filter(|variable| !placed.contains_key(&variable.name));
        let addresses = own.filter_map(|variable| Some(program.variable(&variable.name)?.start)).collect();
        self.loads += 1;
        self.programs.insert(ModuleId(self.loads), (program, addresses));
        Ok(ModuleId(self.loads))
    }

    fn unload(&mut self, module: ModuleId) {
        for address in self.programs.remove(&module).into_iter().flat_map(|(_, addresses)| addresses) {
            self.memory.free(address);
        }
    }

    fn variable(&mut self, module: ModuleId, name: &str) -> Option<Range<u64>> {
        self.program(module).0.variable(name)
    }

    fn needs(&mut self, module: ModuleId, kernel: usize) -> Result<Needs, Error> {
        let resources = self.program(module).0.resources(kernel);
        Ok(Needs { shared_bytes: resources.shared_bytes, local_bytes: resources.local_bytes, registers: REGISTERS })
    }

    fn launch(&mut self, module: ModuleId, launch: &Launch, recorder: Option<&mut Recorder>) -> Result<Outcome, Error> {
        let options = self.options;
        let (program, memory) = self.program(module);
        let Some(recorder) = recorder else { return Ok(program.launch(launch, memory, &options, &mut Unobserved)) };
        let resources = program.resources(launch.kernel);
        let mut watch = recorder.begin(program.module(), launch, &resources, memory);
        let outcome = program.launch(launch, memory, &options, &mut watch);
        watch.finish(&outcome);
        Ok(outcome)
    }
}
