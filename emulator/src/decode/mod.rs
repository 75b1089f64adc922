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

use fold_ptx::{Module, Operand};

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
        let functions = reachable(module, &by_name, kernel);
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

/// The kernel, and the functions with a body that it may call.
fn reachable(module: &Module, by_name: &HashMap<&str, usize>, kernel: usize) -> Vec<usize> {
    let mut is_found: Vec<bool> = module.functions.iter().map(|it| it.is_kernel || it.body.is_none()).collect();
    let (mut functions, mut next, mut calls_any) = (vec![kernel], 0, false);
    while let Some(&function) = functions.get(next) {
        let instructions = module.functions[function].body.iter().flat_map(|body| &body.instructions);
        for call in instructions.filter(|it| it.opcode == "call") {
            let callees = match call.operands.iter().find(|it| !matches!(it, Operand::List(_))) {
                Some(Operand::Symbol(name, _)) => by_name.get(name.as_str()).map_or(0..0, |&index| index..index + 1),
                _ if std::mem::replace(&mut calls_any, true) => 0..0,
                _ => 0..module.functions.len(),
            };
            functions.extend(callees.filter(|&index| !std::mem::replace(&mut is_found[index], true)));
        }
        next += 1;
    }
    functions
}
