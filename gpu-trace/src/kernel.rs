//! A kernel as the program knows it: what it allows, and its launch.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use fold_emulator::{Cause, Fault, LANES, Launch, Outcome};
use fold_gpu_folder::demangled;
use fold_ptx::{Function, Module};

use crate::allocations::Kind;

use crate::call::Call;
use crate::device::properties::Limit;
use crate::device::{Device, ModuleId, Needs};
use crate::status::{Answer, Code};
use crate::{Error, Stream};

const MOST_ARGUMENT_BYTES: u64 = 32764;
/// Of the driver's functions on which libcudadevrt is built.
const DEVICE_RUNTIME_PREFIX: &str = "__cuda_syscall_cnp";
/// Past this much text a launch flushes it, as CUDA may at any launch.
const MOST_HELD_OUTPUT_BYTES: usize = 1 << 20;
/// The units in which a processor hands out shared memory to a block and registers to a warp, and the number of its
/// register files. They are those of `cuda_occupancy.h`.
const SHARED_UNIT_BYTES: u64 = 128;
const REGISTER_UNIT: u64 = 256;
const PARTITIONS: u64 = 4;

#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u64,
}

#[derive(Debug)]
pub struct Invocation {
    /// The address of the host's function.
    pub function: u64,
    pub geometry: Geometry,
    pub arguments: Vec<Vec<u8>>,
}

#[derive(Clone)]
pub struct Kernel {
    pub module: Arc<Module>,
    pub loaded: ModuleId,
    pub index: usize,
    /// The address of its name in the program.
    pub name_address: u64,
    pub needs: Needs,
    pub most_dynamic_shared_bytes: u64,
    pub carveout: i32,
}

pub fn volume(dimensions: [u32; 3]) -> u64 {
    dimensions.into_iter().fold(1, |product, length| product.saturating_mul(length.into()))
}

impl Kernel {
    pub fn function(&self) -> &Function {
        &self.module.functions[self.index]
    }

    fn directive(&self, name: &str) -> Option<[u32; 3]> {
        let (_, values) = self.function().directives.iter().find(|(directive, _)| directive == name)?;
        Some([0, 1, 2].map(|axis| values.get(axis).map_or(1, |value| *value as u32)))
    }

    /// What `__launch_bounds__` and its registers leave of the device's limit.
    pub fn most_threads(&self, device: &dyn Device) -> u64 {
        let bound = self.directive("maxntid").or(self.directive("reqntid")).map_or(u64::MAX, volume);
        bound.min(device.limit(Limit::BlockThreads)).min(self.warps_by_registers(device) * LANES as u64)
    }

    fn warps_by_registers(&self, device: &dyn Device) -> u64 {
        let of_warp = (u64::from(self.needs.registers.max(1)) * LANES as u64).next_multiple_of(REGISTER_UNIT);
        device.limit(Limit::ProcessorRegisters) / PARTITIONS / of_warp * PARTITIONS
    }

    /// How many blocks one processor holds at a time.
    pub fn occupancy(&self, device: &dyn Device, threads: u64, dynamic_shared_bytes: u64) -> u64 {
        if threads > self.most_threads(device) || dynamic_shared_bytes > self.most_dynamic_shared_bytes {
            return 0;
        }
        let warps = (device.limit(Limit::ProcessorThreads) / LANES as u64).min(self.warps_by_registers(device));
        let shared = self.needs.shared_bytes + dynamic_shared_bytes + device.limit(Limit::ReservedSharedBytes);
        let by_shared = device.limit(Limit::ProcessorSharedBytes) / shared.max(1).next_multiple_of(SHARED_UNIT_BYTES);
        (warps / threads.div_ceil(LANES as u64)).min(by_shared).min(device.limit(Limit::ProcessorBlocks))
    }

    /// The error of a launch that CUDA would refuse, and the reason in words.
    fn objection(&self, device: &dyn Device, geometry: &Geometry) -> Option<(Code, String)> {
        const GRID: [Limit; 3] = [Limit::GridX, Limit::GridY, Limit::GridZ];
        const BLOCK: [Limit; 3] = [Limit::BlockX, Limit::BlockY, Limit::BlockZ];
        let &Geometry { grid, block, dynamic_shared_bytes } = geometry;
        let range = |limits: [Limit; 3]| {
            format!("sizes run from 1 to {}", limits.map(|limit| device.limit(limit).to_string()).join("×"))
        };
        let fits = |lengths: [u32; 3], limits: [Limit; 3]| {
            lengths.into_iter().zip(limits).all(|(length, limit)| (1..=device.limit(limit)).contains(&length.into()))
        };
        let text = |[x, y, z]: [u32; 3]| format!("{x}×{y}×{z}");
        let (threads, most_threads) = (volume(block), self.most_threads(device));
        let most_shared = self.most_dynamic_shared_bytes;
        Some(if !fits(grid, GRID) {
            (Code::InvalidConfiguration, format!("no grid has {} blocks; {}", text(grid), range(GRID)))
        } else if !fits(block, BLOCK) || threads > device.limit(Limit::BlockThreads) {
            let (range, most) = (range(BLOCK), device.limit(Limit::BlockThreads));
            (Code::InvalidConfiguration, format!("no block has {} threads; {range}, and {most} in all", text(block)))
        } else if threads > self.warps_by_registers(device) * LANES as u64 {
            (Code::LaunchOutOfResources, format!("there are not registers enough for {threads} threads"))
        } else if threads > most_threads || self.directive("reqntid").is_some_and(|required| required != block) {
            (Code::InvalidValue, format!("its launch bounds exclude blocks of {} threads", text(block)))
        } else if dynamic_shared_bytes > most_shared {
            let reason = format!("{dynamic_shared_bytes} bytes of dynamic shared memory exceed its {most_shared}");
            (Code::InvalidValue, reason)
        } else {
            return None;
        })
    }

    /// Where an instruction is, for a person.
    fn place(&self, fault: &Fault) -> String {
        let body = self.module.functions[fault.site.function].body.as_ref();
        let Some((body, instruction)) = body.and_then(|it| Some((it, it.instructions.get(fault.site.instruction)?)))
        else {
            return "its end".into();
        };
        let location = instruction.location.map(|id| &body.locations[id.0 as usize]).filter(|it| it.line > 0);
        let in_source = location.and_then(|it| Some(format!("{}:{}", self.module.files.get(&it.file)?, it.line)));
        in_source.unwrap_or_else(|| format!("line {} of its PTX", instruction.line))
    }
}

impl Call<'_> {
    /// Checks a launch, and copies the arguments that the array at `pointers` points to.
    pub fn prepare(&mut self, function: u64, geometry: Geometry, pointers: u64) -> Answer<Arc<Invocation>> {
        let kernel = self.kernel(function)?.clone();
        if kernel.directive("reqnctapercluster").is_some_and(|cluster| volume(cluster) > 1) {
            return Err(Error::UnsupportedFeature("clusters of blocks").into());
        }
        // Many programs never ask whether a launch worked.
        if let Some((code, reason)) = kernel.objection(&*self.state.device, &geometry) {
            self.state.note(format!("A launch of {} did not run: {reason}.", demangled(&kernel.function().name)));
            return Err(code.into());
        }
        let sizes: Vec<u64> = kernel.function().parameters.iter().map(|parameter| parameter.bytes()).collect();
        Code::InvalidValue.unless(sizes.iter().copied().fold(0, u64::saturating_add) <= MOST_ARGUMENT_BYTES)?;
        let addresses = self.read_list(pointers, sizes.len() as u64)?;
        let arguments =
            addresses.into_iter().zip(sizes).map(|(address, bytes)| self.read_bytes(address, bytes as usize));
        Ok(Arc::new(Invocation { function, geometry, arguments: arguments.collect::<Answer<_>>()? }))
    }

    pub fn run_kernel(&mut self, Invocation { function, geometry, arguments }: &Invocation) -> Answer {
        let kernel = self.kernel(*function)?.clone();
        for word in arguments.iter().flat_map(|bytes| bytes.as_chunks().0) {
            self.expose(u64::from_le_bytes(*word))?;
        }
        let Geometry { grid, block, dynamic_shared_bytes } = *geometry;
        let dynamic_shared_bytes = dynamic_shared_bytes as u32;
        let launch = Launch { kernel: kernel.index, grid, block, dynamic_shared_bytes, arguments };
        let mirrors = self.refresh_mirrors()?;
        let outcome = self.state.device.launch(kernel.loaded, &launch, self.state.recorder.as_mut())?;
        if self.state.cancel.is_some_and(|cancel| cancel.load(Ordering::Relaxed)) {
            self.state.note(format!("The last launch of {} was cut short.", demangled(&kernel.function().name)));
        }
        mirrors.iter().try_for_each(|(address, content)| self.write_back(*address, content))?;
        for allocation in self.state.context.allocations.on_host() {
            if !matches!(allocation.kind, Kind::Registered { is_mirrored: false, .. }) {
                self.host.touches(allocation.address..allocation.end());
            }
        }
        self.take_outcome(&kernel, outcome)
    }

    /// Keeps a kernel's text and its fault until the program waits for it.
    fn take_outcome(&mut self, kernel: &Kernel, outcome: Outcome) -> Answer {
        let context = &mut self.state.context;
        for (stream, text) in [(Stream::Output, outcome.stdout), (Stream::Error, outcome.stderr)] {
            match context.output.last_mut() {
                Some((last, held)) if *last == stream => held.extend(text),
                _ if text.is_empty() => {}
                _ => context.output.push((stream, text)),
            }
        }
        context.fault = outcome.fault.as_ref().map(|fault| Code::of_fault(&fault.cause));
        if context.output.iter().any(|(_, text)| text.len() > MOST_HELD_OUTPUT_BYTES) {
            self.flush_output()?;
        }
        match &outcome.fault {
            Some(Fault { cause: Cause::Unsupported(call), .. }) if call.contains(DEVICE_RUNTIME_PREFIX) => {
                Err(Error::UnsupportedFeature("the CUDA runtime inside a kernel (dynamic parallelism)").into())
            }
            Some(fault @ Fault { cause: Cause::Unsupported(instruction), .. }) => {
                let (place, kernel) = (kernel.place(fault), demangled(&kernel.function().name));
                Err(Error::UnsupportedInstruction { kernel, instruction: instruction.clone(), place }.into())
            }
            _ => Ok(()),
        }
    }
}
