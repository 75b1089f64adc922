//! Building, changing and launching graphs.

use std::collections::{HashMap, VecDeque};
use std::mem;

use super::Entry::Action;
use super::Table;
use super::copy::{checked_copy, checked_fill, copy_as_described};
use super::event::event;
use crate::Error;
use crate::call::{Call, Release};
use crate::graph::{Executable, Graph, Node};
use crate::kernel::Geometry;
use crate::status::{Answer, Code};
use crate::transfer::Layout;
use crate::work::Work;

pub const CALLS: Table = &[
    ("cudaGraphCreate", Action(|call| create(call, Graph::default()))),
    ("cudaGraphClone", Action(clone)),
    ("cudaGraphDestroy", Action(destroy)),
    ("cudaGraphAddKernelNode", Action(|call| add(call, kernel_steps))),
    ("cudaGraphAddMemcpyNode", Action(|call| add(call, copy_steps))),
    ("cudaGraphAddMemcpyNode1D", Action(|call| add(call, range_copy_steps))),
    ("cudaGraphAddMemsetNode", Action(|call| add(call, fill_steps))),
    ("cudaGraphAddHostNode", Action(|call| add(call, host_steps))),
    ("cudaGraphAddChildGraphNode", Action(|call| add(call, child_steps))),
    ("cudaGraphAddEventRecordNode", Action(|call| add(call, record_steps))),
    ("cudaGraphAddEmptyNode cudaGraphAddEventWaitNode", Action(|call| add(call, |_, _| Ok(Vec::new())))),
    ("cudaGraphAddDependencies", Action(|call| add_dependences(call, call.release()))),
    ("cudaGraphAddDependencies_v2", Action(|call| add_dependences(call, Release::From13))),
    ("cudaGraphGetNodes", Action(|call| list(call, |graph| graph.0.keys().copied().collect()))),
    ("cudaGraphGetRootNodes", Action(|call| list(call, |graph| graph.roots().collect()))),
    ("cudaGraphKernelNodeSetParams", Action(|call| change(call, kernel_steps))),
    ("cudaGraphMemcpyNodeSetParams", Action(|call| change(call, copy_steps))),
    ("cudaGraphMemsetNodeSetParams", Action(|call| change(call, fill_steps))),
    ("cudaGraphHostNodeSetParams", Action(|call| change(call, host_steps))),
    ("cudaGraphInstantiate cudaGraphInstantiateWithFlags", Action(instantiate)),
    ("cudaGraphExecKernelNodeSetParams", Action(|call| change_executable(call, kernel_steps))),
    ("cudaGraphExecMemcpyNodeSetParams", Action(|call| change_executable(call, copy_steps))),
    ("cudaGraphExecMemsetNodeSetParams", Action(|call| change_executable(call, fill_steps))),
    ("cudaGraphExecHostNodeSetParams", Action(|call| change_executable(call, host_steps))),
    ("cudaGraphExecUpdate", Action(update)),
    ("cudaGraphExecDestroy", Action(destroy_executable)),
    ("cudaGraphUpload", Action(|call| executable(call, call.host.registers()[0]).map(drop))),
    ("cudaGraphLaunch", Action(launch)),
];

/// Makes a node's steps from the argument that describes it.
type Decode = fn(&mut Call, u64) -> Answer<Vec<Work>>;

/// Reads a `cudaKernelNodeParams`.
fn kernel_steps(call: &mut Call, address: u64) -> Answer<Vec<Work>> {
    let [function, .., arguments, extra] = call.read_words::<7>(address)?;
    let [x, y, z, block @ .., shared_bytes] = call.read_ints::<7>(address + 8)?;
    if extra != 0 {
        return Err(Error::UnsupportedFeature("the `extra` arguments of a kernel node").into());
    }
    let geometry = Geometry { grid: [x, y, z], block, dynamic_shared_bytes: shared_bytes.into() };
    Ok(vec![Work::Launch(call.prepare(function, geometry, arguments)?)])
}

fn copy_steps(call: &mut Call, address: u64) -> Answer<Vec<Work>> {
    Ok(Vec::from_iter(copy_as_described(call, address)?))
}

fn range_copy_steps(call: &mut Call, to: u64) -> Answer<Vec<Work>> {
    let [.., from, bytes, direction] = call.arguments::<8>()?;
    Ok(Vec::from_iter(checked_copy(call, Layout::row(to), Layout::row(from), [bytes, 1, 1], direction)?))
}

/// Reads a `cudaMemsetParams`.
fn fill_steps(call: &mut Call, address: u64) -> Answer<Vec<Work>> {
    let [to, pitch, value_and_size, width, height] = call.read_words(address)?;
    let element_bytes = value_and_size >> 32;
    Code::InvalidValue.unless(matches!(element_bytes, 1 | 2 | 4))?;
    let to = if height == 1 { Layout::row(to) } else { Layout::rows(to, pitch) };
    let extent = [width.saturating_mul(element_bytes), height, 1];
    Ok(Vec::from_iter(checked_fill(call, to, extent, &value_and_size.to_le_bytes()[..element_bytes as usize])?))
}

fn host_steps(call: &mut Call, address: u64) -> Answer<Vec<Work>> {
    let [function, data] = call.read_words(address)?;
    Code::InvalidValue.unless(function != 0)?;
    Ok(vec![Work::Callback(function, [data, 0, 0])])
}

fn child_steps(call: &mut Call, child: u64) -> Answer<Vec<Work>> {
    Ok(call.graph(child)?.instantiate()?.steps())
}

fn record_steps(call: &mut Call, handle: u64) -> Answer<Vec<Work>> {
    event(call, handle)?;
    Ok(vec![Work::Record(handle)])
}

fn create(call: &mut Call, graph: Graph) -> Answer {
    let handle = call.write_new_handle(call.host.registers()[0])?;
    call.state.context.graphs.insert(handle, graph);
    Ok(())
}

/// The copy's nodes get handles of their own, so that a change reaches only one graph.
fn clone(call: &mut Call) -> Answer {
    let [_, original] = call.arguments()?;
    let Graph(nodes) = call.graph(original)?.clone();
    let handles: HashMap<u64, u64> = nodes.keys().map(|old| (*old, call.state.new_handle())).collect();
    let renamed = nodes.into_iter().map(|(old, Node { steps, after })| {
        (handles[&old], Node { steps, after: after.iter().map(|before| handles[before]).collect() })
    });
    create(call, Graph(renamed.collect()))
}

fn destroy(call: &mut Call) -> Answer {
    let [handle] = call.arguments()?;
    Code::InvalidValue.unless(call.state.context.graphs.remove(&handle).is_some())
}

fn add(call: &mut Call, decode: Decode) -> Answer {
    let [result, graph, dependences, count, description] = call.arguments()?;
    let node = Node { after: call.read_list(dependences, count)?, steps: decode(call, description)? };
    let handle = call.add_node(graph, node)?;
    call.write_word(result, handle)
}

/// CUDA 13 has data about the edges before their count, which only ever lets a node start earlier.
fn add_dependences(call: &mut Call, release: Release) -> Answer {
    let [graph, befores, afters, fourth, fifth] = call.arguments()?;
    let count = if release == Release::UpTo12 { fourth } else { fifth };
    let edges = call.read_list(befores, count)?.into_iter().zip(call.read_list(afters, count)?);
    let Graph(nodes) = call.graph(graph)?;
    for (before, after) in edges {
        Code::InvalidValue.unless(before != after && nodes.contains_key(&before))?;
        let node = nodes.get_mut(&after).filter(|node| !node.after.contains(&before)).ok_or(Code::InvalidValue)?;
        node.after.push(before);
    }
    Ok(())
}

/// Without an array it gives the count. The rest of a longer array is cleared.
fn list(call: &mut Call, select: fn(&Graph) -> Vec<u64>) -> Answer {
    let [graph, array, count] = call.arguments()?;
    let mut nodes = select(call.graph(graph)?);
    if array == 0 {
        return call.write_word(count, nodes.len() as u64);
    }
    let capacity = call.read_word(count)?;
    let slots = call.read_list(array, capacity)?.len();
    call.write_word(count, nodes.len().min(slots) as u64)?;
    nodes.resize(slots, 0);
    call.write_words(array, &nodes)
}

fn change(call: &mut Call, decode: Decode) -> Answer {
    let [handle, description] = call.arguments()?;
    let steps = decode(call, description)?;
    let node = call.state.context.graphs.values_mut().find_map(|graph| graph.0.get_mut(&handle));
    node.ok_or(Code::InvalidValue)?.steps = steps;
    Ok(())
}

fn executable<'a>(call: &'a mut Call, handle: u64) -> Answer<&'a mut Executable> {
    Ok(call.state.context.executables.get_mut(&handle).ok_or(Code::InvalidValue)?)
}

fn instantiate(call: &mut Call) -> Answer {
    let [result, graph] = call.arguments()?;
    let executable = call.graph(graph)?.instantiate()?;
    let handle = call.write_new_handle(result)?;
    call.state.context.executables.insert(handle, executable);
    Ok(())
}

fn change_executable(call: &mut Call, decode: Decode) -> Answer {
    let [handle, node, description] = call.arguments()?;
    let steps = decode(call, description)?;
    let found = executable(call, handle)?.0.iter_mut().find(|(handle, _)| *handle == node);
    found.ok_or(Code::InvalidValue)?.1 = steps;
    Ok(())
}

/// The nodes keep the handles that they had in the first graph.
fn update(call: &mut Call) -> Answer {
    /// `cudaGraphExecUpdateErrorTopologyChanged`
    const TOPOLOGY_CHANGED: u64 = 2;
    let [handle, graph, result] = call.arguments()?;
    let Executable(new) = call.graph(graph)?.instantiate()?;
    let Executable(old) = executable(call, handle)?;
    let is_alike = old.len() == new.len();
    if is_alike {
        old.iter_mut().zip(new).for_each(|(old, new)| old.1 = new.1);
    }
    call.write_words(result, &[if is_alike { 0 } else { TOPOLOGY_CHANGED }, 0, 0])?;
    Code::GraphExecUpdateFailure.unless(is_alike)
}

fn destroy_executable(call: &mut Call) -> Answer {
    let [handle] = call.arguments()?;
    Code::InvalidValue.unless(call.state.context.executables.remove(&handle).is_some())
}

/// A host function runs only when this call has been answered. So what follows one waits for the call to come again.
fn launch(call: &mut Call) -> Answer {
    let [handle, stream] = call.arguments()?;
    let stream = call.stream(stream)?;
    call.forbid_capture(stream)?;
    call.host.uses_stream(stream);
    let mut steps: VecDeque<Work> = mem::take(&mut call.thread().unfinished);
    if steps.is_empty() {
        steps = executable(call, handle)?.steps().into();
    }
    while let Some(work) = steps.pop_front() {
        call.perform(&work)?;
        if matches!(work, Work::Callback(..)) && !steps.is_empty() && call.state.context.fault.is_none() {
            call.thread().unfinished = steps;
            call.host.call_again();
            break;
        }
    }
    Ok(())
}
