//! The ways to launch a kernel.

use super::Entry::{Action, Query};
use super::Table;
use crate::Error;
use crate::call::{Call, dimensions};
use crate::device::properties::Limit;
use crate::kernel::{Geometry, volume};
use crate::status::{Answer, Code};
use crate::work::Work;

pub const CALLS: Table = &[
    ("__cudaPushCallConfiguration", Query(push_configuration)),
    ("__cudaPopCallConfiguration", Query(pop_configuration)),
    ("cudaLaunchKernel __cudaLaunchKernel", Action(|call| launch_plain(call, false))),
    ("cudaLaunchCooperativeKernel", Action(|call| launch_plain(call, true))),
    ("cudaLaunchKernelExC", Action(launch_with_attributes)),
];

/// The size of a `cudaLaunchAttribute`, and the values of `cudaLaunchAttributeID` that are more than hints.
const ATTRIBUTE_BYTES: u64 = 72;
const COOPERATIVE: u32 = 2;
const CLUSTER_DIMENSION: u32 = 4;
const PROGRAMMATIC_EVENT: u32 = 7;
const COMPLETION_EVENT: u32 = 12;

fn geometry([grid, grid_z, block, block_z]: [u64; 4], dynamic_shared_bytes: u64) -> Geometry {
    Geometry { grid: dimensions(grid, grid_z), block: dimensions(block, block_z), dynamic_shared_bytes }
}

fn push_configuration(call: &mut Call) -> Answer {
    let [shape @ .., shared_bytes, stream] = call.arguments::<6>()?;
    call.thread().configurations.push((geometry(shape, shared_bytes), stream));
    Ok(())
}

fn pop_configuration(call: &mut Call) -> Answer {
    let [grid, block, shared_bytes, stream] = call.arguments()?;
    let (geometry, handle) = call.thread().configurations.pop().ok_or(Code::MissingConfiguration)?;
    call.write_ints(grid, &geometry.grid)?;
    call.write_ints(block, &geometry.block)?;
    call.write_word(shared_bytes, geometry.dynamic_shared_bytes)?;
    call.write_word(stream, handle)
}

fn launch_plain(call: &mut Call, is_cooperative: bool) -> Answer {
    let [function, shape @ .., arguments, shared_bytes, stream] = call.arguments::<8>()?;
    launch(call, function, geometry(shape, shared_bytes), arguments, stream, is_cooperative)
}

fn launch_with_attributes(call: &mut Call) -> Answer {
    let [configuration, function, arguments] = call.arguments()?;
    let [x, y, z, block @ ..] = call.read_ints::<6>(configuration)?;
    let [dynamic_shared_bytes, stream, attributes, count] = call.read_words(configuration + 24)?;
    let mut is_cooperative = false;
    let mut events = Vec::new();
    for index in 0..u64::from(count as u32) {
        let address = attributes.saturating_add(index * ATTRIBUTE_BYTES);
        match call.read_ints::<5>(address)? {
            [COOPERATIVE, _, value, ..] => is_cooperative = value != 0,
            [CLUSTER_DIMENSION, _, cluster @ ..] if volume(cluster) > 1 => {
                return Err(Error::UnsupportedFeature("clusters of blocks").into());
            }
            [PROGRAMMATIC_EVENT | COMPLETION_EVENT, ..] => events.push(call.read_word(address + 8)?),
            _ => {}
        }
    }
    launch(
        call,
        function,
        Geometry { grid: [x, y, z], block, dynamic_shared_bytes },
        arguments,
        stream,
        is_cooperative,
    )?;
    events.into_iter().try_for_each(|event| call.submit(stream, Work::Record(event)))
}

fn launch(
    call: &mut Call,
    function: u64,
    geometry: Geometry,
    arguments: u64,
    stream: u64,
    is_cooperative: bool,
) -> Answer {
    let invocation = call.prepare(function, geometry, arguments)?;
    if is_cooperative {
        let kernel = call.kernel(function)?.clone();
        let device = &*call.state.device;
        let blocks = kernel.occupancy(device, volume(geometry.block), geometry.dynamic_shared_bytes);
        Code::CooperativeLaunchTooLarge.unless(volume(geometry.grid) <= blocks * device.limit(Limit::Processors))?;
    }
    call.submit(stream, Work::Launch(invocation))
}
