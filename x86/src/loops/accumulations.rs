//! Finds the loads and stores that only accumulate into memory.

use fold_folder::facts::{Effect, Purpose, Stores};
use fold_profile::Operator;
use rustc_hash::FxHashMap;

use super::Scope;
use super::web::Web;
use crate::function::Function;
use crate::registers::{ARGUMENTS, Location};
use crate::roles;
use crate::ssa::{Id, Linear, Op};

/// The loads and stores that are no plain reads and writes.
pub(crate) type Accumulations = FxHashMap<Id, (Effect, Stores)>;

/// Also gives the purposes of the stores and calls that these need.
pub(crate) fn accumulations(function: &Function, scopes: &[Scope]) -> (Accumulations, FxHashMap<Id, Purpose>) {
    let (ssa, mut found, mut purposes) = (&function.ssa, Accumulations::default(), FxHashMap::default());
    for &store in ssa.stores.values() {
        if let Some(Chosen { call, load, argument, operator }) = chosen(function, store) {
            found.insert(store, (Effect::Accumulate(operator), Stores::Anything));
            found.insert(load, (Effect::Nothing, Stores::Anything));
            purposes.insert(call, Purpose::Accumulates { argument });
        } else if let Some(load) = stepped(function, store) {
            found.insert(store, (Effect::Accumulate(Operator::Add), Stores::Step));
            found.insert(load, (Effect::Read, Stores::Anything));
        } else if ssa.constant(ssa[store].args[1]).is_some() {
            found.insert(store, (Effect::Write, Stores::Constant));
        }
    }
    for operand in function.operands.iter().filter(|operand| operand.is_read && !ssa.stores.is_empty()) {
        let Some(&load) = ssa.loads.get(&operand.instruction) else { continue };
        let within = |scope| Web::of(function, load, scope).filter(|web| goes_back(function, load, operand.bytes, web));
        let in_own_loop = || {
            let web = within(Some(&scopes[function.forest.loop_of[ssa[load].node]?]))?;
            purposes.extend(web.stores.iter().map(|&store| (store, Purpose::Shown)));
            Some(web)
        };
        let Some(web) = within(None).or_else(in_own_loop) else { continue };
        // A comparison that does not lead to its store is still part of the accumulation.
        let is_extremum = matches!(web.operator, Operator::Min | Operator::Max);
        found.insert(
            load,
            (if is_extremum { Effect::Accumulate(web.operator) } else { Effect::Nothing }, Stores::Anything),
        );
        for &store in &web.stores {
            let stores = found.get(&store).map(|known| known.1).filter(|&stores| stores == Stores::Step);
            found.insert(store, (Effect::Accumulate(web.operator), stores.unwrap_or_else(|| results(function, &web))));
        }
    }
    (found, purposes)
}

/// What the stores of `web` leave.
pub(super) fn results(function: &Function, web: &Web) -> Stores {
    let is_vector = |&member: &Id| {
        let instruction = function.ssa[member].instruction.map(|index| &function.graph.instructions[index]);
        instruction.is_some_and(|it| it.op0_register().is_vector_register())
    };
    match () {
        () if web.is_float => Stores::Rounded,
        () if web.members.iter().any(is_vector) => Stores::Anything,
        () => Stores::Integer,
    }
}

/// `m = std::max(m, x)` where the call is not inlined. It takes and gives references.
struct Chosen {
    call: Id,
    load: Id,
    /// The one that is `m`.
    argument: u8,
    operator: Operator,
}

fn chosen(function: &Function, store: Id) -> Option<Chosen> {
    let (ssa, graph) = (&function.ssa, function.graph);
    let load = Some(ssa.stripped(ssa[store].args[1])).filter(|&load| ssa[load].op == Op::Load)?;
    let reference = Some(ssa[load].args[0]).filter(|&result| ssa[result].op == Op::Result)?;
    let call = *ssa[reference].args.first()?;
    let (operator, bytes) = roles::chooses(graph.nodes[ssa[call].node].callee.as_ref()?.name.as_deref()?)?;
    let argument = (0..2).find(|&index| ssa.is_same(ssa[call].args[usize::from(index)], ssa[store].args[0]))?;
    let is_step = |id: Id| id == load || matches!(ssa[id].op, Op::Extend { .. });
    let has_size =
        |id: Id| ssa[id].instruction.is_some_and(|it| graph.instructions[it].memory_size().size() == bytes.into());
    let is_only_stored =
        ssa.ahead(reference, is_step).into_iter().all(|id| [reference, store].contains(&id) || is_step(id));
    (is_only_stored && ssa[load].node == ssa[store].node && has_size(load) && has_size(store)).then_some(Chosen {
        call,
        load,
        argument,
        operator,
    })
}

/// The load that `store` writes back with a constant added.
fn stepped(function: &Function, store: Id) -> Option<Id> {
    let (ssa, args) = (&function.ssa, &function.ssa[store].args);
    let sum = ssa.linear(args[1]);
    let load = sum.terms.keys().copied().find(|&term| ssa[term].op == Op::Load)?;
    let is_step = sum.plus(-1, &Linear::of(load)).as_constant().is_some_and(|step| step != 0);
    let is_scalar = function.graph.instructions[ssa[store].instruction?].memory_size().size() <= 8;
    (is_step && is_scalar && ssa[load].node == ssa[store].node && ssa.is_same(ssa[load].args[0], args[0]))
        .then_some(load)
}

/// Whether a member of the web seems meant for a call, and not just left in a register until one comes.
fn is_argument(function: &Function, web: &Web) -> bool {
    let ssa = &function.ssa;
    let is_meant = |call: Id, location: Location, arg: Id| match ssa[arg].op {
        Op::Phi(_) if web.passed.contains(&arg) => {
            function.is_optimised() && function.names.bound(arg).next().is_some()
        }
        Op::Phi(_) => web.has(arg),
        _ if !web.has(arg) && !web.passed.contains(&arg) => false,
        _ => {
            ssa.is_written_in(function.graph, ssa[call].node, location)
                || function.names.bound(ssa.stripped(arg)).next().is_some()
        }
    };
    let has_argument =
        |&call: &Id| ARGUMENTS.iter().zip(&ssa[call].args).any(|(&location, &arg)| is_meant(call, location, arg));
    web.calls.iter().any(has_argument)
}

/// Whether all that is made of `load` is stored where it came from, in the same iteration.
fn goes_back(function: &Function, load: Id, bytes: u32, web: &Web) -> bool {
    let Function { ssa, forest, graph, .. } = function;
    let is_back = |&store: &Id| {
        let size = ssa[store].instruction.map(|index| graph.instructions[index].memory_size().size() as u32);
        size == Some(bytes) && ssa.is_same(ssa[store].args[0], ssa[load].args[0])
    };
    let goes_round = |&member: &Id| {
        let around = forest.headed_by(ssa[member].node).filter(|_| matches!(ssa[member].op, Op::Phi(_)));
        around.is_some_and(|index| forest.loops[index].nodes.contains(ssa[load].node))
    };
    let mixes_lanes = web.has_shuffle && bytes > 8;
    !web.stores.is_empty()
        && web.stores.iter().all(is_back)
        && !is_argument(function, web)
        && !mixes_lanes
        && !web.members.iter().any(goes_round)
}
