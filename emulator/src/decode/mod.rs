//! Turns a kernel and the functions that it may call into one list of operations.
//!
//! Decoding cannot fail: what is unknown or malformed becomes an operation that faults when it runs.

mod access;
mod builder;
mod control;
mod layout;
mod op;
mod registers;
mod special;
mod sync;
mod values;

use std::collections::HashMap;
use std::ops::Range;

use fold_ptx::Module;

use self::builder::{Builder, Constants};
use self::layout::SharedLayout;
pub use self::layout::{MAX_LOCAL_BYTES, function_address, window};
pub use self::op::*;
use crate::Resources;
use crate::rows::{Row, RowId};
use crate::simd::Avx2;

/// The addresses of global and constant variables, by the function that declares them and their name.
pub type Symbols = HashMap<(Option<usize>, String), Range<u64>>;

/// Holds the number of a call, in its frame.
pub const CALL_COUNTER: RowId = RowId::register(0);

pub struct Kernel {
    pub ops: Vec<Op>,
    /// The kernel's own comes first.
    pub routines: Vec<Routine>,
    pub constants: Vec<Row>,
    pub resources: Resources,
    /// Where each parameter lies in the parameter space.
    pub parameters: Vec<Range<u64>>,
    pub simd: Option<Avx2>,
    pub uses_heap: bool,
    pub uses_workspace: bool,
    pub uses_reserved_shared: bool,
    /// How many launches had blocks that touched each other's data.
    pub conflicts: u32,
}

/// A decoded function.
pub struct Routine {
    pub function: usize,
    pub start: usize,
    /// The rows of its frame. Those before the range count calls and iterations.
    pub rows: Range<usize>,
    pub local_bytes: u64,
    pub parameters: Vec<Place>,
    pub results: Vec<Place>,
}

/// What the routines of a kernel share while they are decoded.
struct Unit<'a> {
    module: &'a Module,
    symbols: &'a Symbols,
    by_name: HashMap<&'a str, usize>,
    /// The function of each routine.
    functions: Vec<usize>,
    shared: SharedLayout,
    simd: Option<Avx2>,
}

impl Kernel {
    pub fn decode(module: &Module, symbols: &Symbols, kernel: usize, simd: Option<Avx2>) -> Kernel {
        let by_name = module.functions.iter().enumerate().map(|(index, it)| (it.name.as_str(), index)).collect();
        let functions = module.reachable(kernel);
        let unit = Unit { module, symbols, by_name, shared: SharedLayout::of(module, &functions), functions, simd };
        let (mut ops, mut constants) = (Vec::new(), Constants::new());
        let routines: Vec<Routine> =
            (0..unit.functions.len()).map(|index| Builder::routine(&unit, index, &mut ops, &mut constants)).collect();
        let has = |test: fn(&Kind) -> bool| ops.iter().any(|op: &Op| test(&op.kind));
        Kernel {
            uses_heap: has(
                |it| matches!(it, Kind::Call(call) if matches!(call.callee, Callee::Builtin(Builtin::Malloc))),
            ),
            uses_workspace: has(|it| matches!(it, Kind::Special(Special::Workspace { .. }, _))),
            uses_reserved_shared: has(|it| matches!(it, Kind::Special(Special::ReservedShared, _))),
            resources: unit.shared.resources(routines[0].local_bytes),
            parameters: layout::pack(&module.functions[kernel].parameters),
            constants: constants.rows,
            ops,
            routines,
            simd,
            conflicts: 0,
        }
    }
}
