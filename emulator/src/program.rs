//! A module whose variables have their places in memory.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use fold_ptx::{Initial, Linkage, Module, Space, Variable};

use crate::decode::{Kernel, Symbols, function_address};
use crate::simd::Avx2;
use crate::{Launch, Memory, Observer, Options, Outcome, run};

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("there is no memory for the variable {0}")]
    NoMemory(String),
    #[error("the variable {variable} holds the address of {target}, which is not defined")]
    Undefined { variable: String, target: String },
}

/// What a kernel and its callees need.
#[derive(Clone, Debug, Default)]
pub struct Resources {
    /// Each shared variable's mangled name and addresses. Those of dynamic size are empty, and start at `shared_bytes`.
    pub shared: Vec<(String, Range<u64>)>,
    pub shared_bytes: u64,
    /// Of the kernel's own frame.
    pub local_bytes: u64,
}

pub struct Program {
    module: Arc<Module>,
    symbols: Symbols,
    /// By function, and whether they use vector instructions.
    kernels: HashMap<(usize, bool), Kernel>,
}

impl Program {
    /// Allocates and initialises the module's variables. Those in `placed` lie at the given addresses of `memory`.
    pub fn load(module: Arc<Module>, memory: &mut Memory, placed: &HashMap<String, u64>) -> Result<Self, LoadError> {
        let in_bodies = module.functions.iter().enumerate().flat_map(|(index, function)| {
            function.body.iter().flat_map(move |body| body.variables.iter().map(move |it| (Some(index), it)))
        });
        let variables = module
            .variables
            .iter()
            .map(|it| (None, it))
            .chain(in_bodies)
            .filter(|(_, it)| matches!(it.space, Space::Global | Space::Constant) && it.linkage != Linkage::Extern);
        let mut symbols = Symbols::new();
        for (owner, variable) in variables.clone() {
            let address = placed.get(&variable.name).copied().or_else(|| memory.allocate(variable.bytes()));
            let address = address.ok_or_else(|| LoadError::NoMemory(variable.name.clone()))?;
            memory.allocations.entry(address).and_modify(|it| it.symbol = Some(variable.name.clone()));
            symbols.insert((owner, variable.name.clone()), address..address + variable.bytes());
        }
        let program = Program { module: Arc::clone(&module), symbols, kernels: HashMap::new() };
        for (owner, variable) in variables {
            program.initialise(variable, program.symbols[&(owner, variable.name.clone())].start, memory)?;
        }
        Ok(program)
    }

    fn initialise(&self, variable: &Variable, address: u64, memory: &mut Memory) -> Result<(), LoadError> {
        let bytes = memory.bytes_mut(address, variable.bytes());
        let bytes = bytes.ok_or_else(|| LoadError::NoMemory(variable.name.clone()))?;
        for (element, initial) in bytes.chunks_mut(variable.kind.bytes() as usize).zip(&variable.initial) {
            let bits = match initial {
                Initial::Bits(bits) => *bits,
                Initial::Address { name, offset, byte, .. } => {
                    let target = self.variable(name).map(|it| it.start);
                    let target = target.or_else(|| self.module.function(name).map(function_address));
                    let undefined = || LoadError::Undefined { variable: variable.name.clone(), target: name.clone() };
                    let target = target.ok_or_else(undefined)?.wrapping_add_signed(*offset);
                    byte.map_or(target, |byte| target.unbounded_shr(8 * u32::from(byte)) & 0xff)
                }
            };
            element.copy_from_slice(&u128::from(bits).to_le_bytes()[..element.len()]);
        }
        Ok(())
    }

    pub fn module(&self) -> &Arc<Module> {
        &self.module
    }

    /// The addresses of a global or constant variable.
    pub fn variable(&self, name: &str) -> Option<Range<u64>> {
        self.symbols.get(&(None, name.to_owned())).cloned()
    }

    pub fn resources(&mut self, kernel: usize) -> Resources {
        self.kernel(kernel, Avx2::detect()).resources.clone()
    }

    /// Runs a kernel to its end, or to its first fault.
    pub fn launch(
        &mut self,
        launch: &Launch,
        memory: &mut Memory,
        options: &Options,
        observer: &mut impl Observer,
    ) -> Outcome {
        let kernel = self.kernel(launch.kernel, Avx2::detect().filter(|_| !options.is_scalar));
        run::launch(kernel, launch, memory, options, observer)
    }

    fn kernel(&mut self, function: usize, simd: Option<Avx2>) -> &mut Kernel {
        let entry = self.kernels.entry((function, simd.is_some()));
        entry.or_insert_with(|| Kernel::decode(&self.module, &self.symbols, function, simd))
    }
}
