//! A module on the GPU, with counters in it.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use fold_emulator::Counts;
use fold_ptx::{Function, Initial, Instrumented, Measure, Module, Operand, Site, Variable};

use super::driver::{Driver, FunctionAttribute, Handle, Refusal};
use crate::Error;
use crate::device::Needs;

/// The counters need registers. With no more than these, a block can still have 1,024 threads.
const MOST_REGISTERS: usize = 64;

#[derive(Clone, Copy)]
pub struct Kernel {
    pub handle: Handle,
    pub needs: Needs,
    /// It may wait for its whole grid, for which the driver must give it a workspace.
    pub is_cooperative: bool,
}

pub struct Loaded {
    pub plain: Arc<Module>,
    pub handle: Handle,
    pub may_print: bool,
    instrumented: Instrumented,
    counters: Range<u64>,
    kernels: HashMap<usize, Kernel>,
}

impl Loaded {
    pub fn new(driver: &Driver, plain: Arc<Module>, placed: &HashMap<String, u64>) -> Result<Loaded, Refusal> {
        let instrumented = Instrumented::new(&plain, placed);
        let handle = driver.load(&instrumented.module.to_string(), MOST_REGISTERS)?;
        let (counters, may_print) =
            (driver.variable(handle, Instrumented::COUNTERS)?, plain.function("vprintf").is_some());
        Ok(Loaded { plain, handle, may_print, instrumented, counters, kernels: HashMap::new() })
    }

    pub fn kernel(&mut self, driver: &Driver, index: usize) -> Result<Kernel, Refusal> {
        if let Some(kernel) = self.kernels.get(&index) {
            return Ok(*kernel);
        }
        let handle = driver.function(self.handle, &self.plain.functions[index].name)?;
        let needs = Needs {
            shared_bytes: driver.get(handle, FunctionAttribute::SharedBytes)?.into(),
            local_bytes: driver.get(handle, FunctionAttribute::LocalBytes)?.into(),
            registers: driver.get(handle, FunctionAttribute::Registers)?,
        };
        let is_cooperative = uses_workspace(&self.plain, index);
        Ok(*self.kernels.entry(index).or_insert(Kernel { handle, needs, is_cooperative }))
    }

    /// What has been counted since the last time, sorted by site.
    pub fn take_counts(&self, driver: &Driver) -> Result<Vec<(Site, Counts)>, Refusal> {
        let mut bytes = vec![0; 8 * self.instrumented.counters()];
        driver.read(self.counters.start, &mut bytes)?;
        driver.clear(&self.counters)?;
        let values: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
        let mut counts = BTreeMap::<Site, Counts>::new();
        for (site, measure, value) in self.instrumented.readings(&values) {
            *field(counts.entry(site).or_default(), measure) += value;
        }
        Ok(counts.into_iter().collect())
    }
}

/// The first values of a managed variable, which the driver never sees.
pub fn initial_bytes(variable: &Variable, placed: &HashMap<String, u64>) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    for initial in &variable.with_addresses(placed).initial {
        let &Initial::Bits(bits) = initial else {
            return Err(Error::UnsupportedFeature("a managed variable that starts as an address on a real GPU"));
        };
        bytes.extend(&u128::from(bits).to_le_bytes()[..variable.kind.bytes() as usize]);
    }
    Ok(bytes)
}

fn field(counts: &mut Counts, measure: Measure) -> &mut u64 {
    match measure {
        Measure::Issued => &mut counts.issued,
        Measure::Active => &mut counts.active,
        Measure::Enabled => &mut counts.enabled,
        Measure::Divergent => &mut counts.divergent,
        Measure::Idle => &mut counts.idle,
        Measure::Requests => &mut counts.requests,
        Measure::Sectors => &mut counts.sectors,
        Measure::IdealSectors => &mut counts.ideal_sectors,
        Measure::Wavefronts => &mut counts.wavefronts,
        Measure::IdealWavefronts => &mut counts.ideal_wavefronts,
    }
}

/// Whether a function or one that it names reads `%envreg1`, as `grid.sync()` of cooperative groups does.
fn uses_workspace(module: &Module, function: usize) -> bool {
    let (mut found, mut next) = (vec![function], 0);
    while let Some(&index) = found.get(next) {
        let Function { body, .. } = &module.functions[index];
        for instruction in body.iter().flat_map(|body| &body.instructions) {
            for operand in &instruction.operands {
                match operand {
                    Operand::Special(name) if name == "envreg1" => return true,
                    Operand::Symbol(name, _) if instruction.opcode == "call" => {
                        found.extend(module.function(name).filter(|callee| !found.contains(callee)));
                    }
                    _ => {}
                }
            }
        }
        next += 1;
    }
    false
}
