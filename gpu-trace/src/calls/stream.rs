//! Streams, and the host functions that they call.

use super::Entry::{Action, Query};
use super::Table;
use crate::call::{Call, checked_flags};
use crate::state::Queue;
use crate::status::{Answer, Code};
use crate::work::Work;

pub const CALLS: Table = &[
    ("cudaStreamCreate", Action(|call| create(call, 0, 0))),
    ("cudaStreamCreateWithFlags", Action(|call| create(call, call.host.registers()[1], 0))),
    ("cudaStreamCreateWithPriority", Action(|call| create(call, call.host.registers()[1], call.host.registers()[2]))),
    ("cudaStreamDestroy", Action(destroy)),
    ("cudaStreamSynchronize cudaStreamQuery", Action(synchronize)),
    ("cudaStreamGetFlags", Action(|call| get(call, |queue| queue.flags))),
    ("cudaStreamGetPriority", Action(|call| get(call, |queue| queue.priority as u32))),
    ("cudaStreamGetDevice", Action(|call| get(call, |_| 0))),
    ("cudaStreamGetId", Action(get_id)),
    ("cudaStreamGetAttribute", Action(get_attribute)),
    ("cudaStreamSetAttribute", Action(set_attribute)),
    ("cudaStreamCopyAttributes", Action(copy_attributes)),
    ("cudaDeviceGetStreamPriorityRange", Query(get_priority_range)),
    ("cudaLaunchHostFunc", Action(launch_host_function)),
    ("cudaStreamAddCallback", Action(add_callback)),
];

const GREATEST_PRIORITY: i32 = -5;
/// The size of a `cudaStreamAttrValue`.
const ATTRIBUTE_BYTES: usize = 64;

fn create(call: &mut Call, flags: u64, priority: u64) -> Answer {
    let [result] = call.arguments()?;
    let (flags, priority) = (checked_flags(flags, 1)?, (priority as i32).clamp(GREATEST_PRIORITY, 0));
    let handle = call.write_new_handle(result)?;
    call.state.context.streams.insert(handle, Queue { flags, priority, ..Queue::default() });
    Ok(())
}

fn destroy(call: &mut Call) -> Answer {
    let [handle] = call.arguments()?;
    let is_created = handle > 2 && call.state.context.streams.remove(&handle).is_some();
    Code::InvalidResourceHandle.unless(is_created)
}

fn synchronize(call: &mut Call) -> Answer {
    let [handle] = call.arguments()?;
    let stream = call.stream(handle)?;
    call.forbid_capture(stream)?;
    call.host.uses_stream(stream);
    call.synchronize()
}

fn queue<'a>(call: &'a mut Call, handle: u64) -> Answer<&'a mut Queue> {
    let stream = call.stream(handle)?;
    Ok(call.state.context.streams.entry(stream).or_default())
}

fn get(call: &mut Call, field: fn(&Queue) -> u32) -> Answer {
    let [handle, result] = call.arguments()?;
    let value = field(queue(call, handle)?);
    call.write_int(result, value)
}

fn get_id(call: &mut Call) -> Answer {
    let [handle, result] = call.arguments()?;
    let stream = call.stream(handle)?;
    call.write_word(result, stream)
}

fn get_attribute(call: &mut Call) -> Answer {
    let [handle, attribute, result] = call.arguments()?;
    let value = queue(call, handle)?.attributes.get(&(attribute as u32)).cloned();
    call.write(result, &value.unwrap_or(vec![0; ATTRIBUTE_BYTES]))
}

fn set_attribute(call: &mut Call) -> Answer {
    let [handle, attribute, address] = call.arguments()?;
    let value = call.read_bytes(address, ATTRIBUTE_BYTES)?;
    queue(call, handle)?.attributes.insert(attribute as u32, value);
    Ok(())
}

fn copy_attributes(call: &mut Call) -> Answer {
    let [to, from] = call.arguments()?;
    queue(call, to)?.attributes = queue(call, from)?.attributes.clone();
    Ok(())
}

fn get_priority_range(call: &mut Call) -> Answer {
    let [least, greatest] = call.arguments()?;
    let mut asked = [(least, 0), (greatest, GREATEST_PRIORITY)].into_iter().filter(|(result, _)| *result != 0);
    asked.try_for_each(|(result, priority)| call.write_int(result, priority as u32))
}

fn launch_host_function(call: &mut Call) -> Answer {
    let [stream, function, data] = call.arguments()?;
    Code::InvalidValue.unless(function != 0)?;
    call.submit(stream, Work::Callback(function, [data, 0, 0]))
}

/// Unlike a host function, a callback runs after a kernel has failed too, and is told so.
fn add_callback(call: &mut Call) -> Answer {
    let [handle, function, data, flags] = call.arguments()?;
    checked_flags(flags, 0)?;
    Code::InvalidValue.unless(function != 0)?;
    let stream = call.stream(handle)?;
    call.forbid_capture(stream)?;
    call.host.uses_stream(stream);
    call.flush_output()?;
    call.host.call_back(function, [handle, call.state.context.fault.map_or(0, |code| code as u64), data]);
    Ok(())
}
