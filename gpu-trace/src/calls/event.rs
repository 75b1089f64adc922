//! Events. The time between two is the time that passed in fold.

use super::Entry::Action;
use super::Table;
use crate::call::{Call, checked_flags};
use crate::state::{Event, Mark};
use crate::status::{Answer, Code};
use crate::work::Work;

pub const CALLS: Table = &[
    ("cudaEventCreate", Action(|call| create(call, 0))),
    ("cudaEventCreateWithFlags", Action(|call| create(call, call.host.registers()[1]))),
    ("cudaEventDestroy", Action(destroy)),
    ("cudaEventRecord", Action(|call| record(call, 0))),
    ("cudaEventRecordWithFlags", Action(|call| record(call, call.host.registers()[2]))),
    ("cudaEventSynchronize cudaEventQuery", Action(synchronize)),
    ("cudaEventElapsedTime cudaEventElapsedTime_v2", Action(get_elapsed_time)),
    ("cudaStreamWaitEvent", Action(wait)),
];

const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;
/// A captured record or wait with this flag is a node, and no mere edge.
const EXTERNAL: u32 = 1;

pub fn event<'a>(call: &'a mut Call, handle: u64) -> Answer<&'a mut Event> {
    Ok(call.state.context.events.get_mut(&handle).ok_or(Code::InvalidResourceHandle)?)
}

fn create(call: &mut Call, flags: u64) -> Answer {
    let [result] = call.arguments()?;
    let flags = checked_flags(flags, 0b111)?;
    let is_timed = flags & DISABLE_TIMING == 0;
    Code::InvalidValue.unless(flags & INTERPROCESS == 0 || !is_timed)?;
    let handle = call.write_new_handle(result)?;
    call.state.context.events.insert(handle, Event { is_timed, mark: Mark::Nowhere });
    Ok(())
}

fn destroy(call: &mut Call) -> Answer {
    let [handle] = call.arguments()?;
    Code::InvalidResourceHandle.unless(call.state.context.events.remove(&handle).is_some())
}

fn record(call: &mut Call, flags: u64) -> Answer {
    let [handle, stream_handle] = call.arguments()?;
    let (flags, stream) = (checked_flags(flags, EXTERNAL)?, call.stream(stream_handle)?);
    event(call, handle)?;
    match call.capture_of(stream) {
        Some(capture) if flags != EXTERNAL => {
            let mark = Mark::Captured { graph: capture.graph, nodes: capture.frontiers[&stream].clone() };
            event(call, handle)?.mark = mark;
            Ok(())
        }
        _ => call.submit(stream_handle, Work::Record(handle)),
    }
}

fn synchronize(call: &mut Call) -> Answer {
    let [handle] = call.arguments()?;
    Code::CapturedEvent.unless(!matches!(event(call, handle)?.mark, Mark::Captured { .. }))?;
    call.synchronize()
}

fn get_elapsed_time(call: &mut Call) -> Answer {
    let [result, start, end] = call.arguments()?;
    call.synchronize()?;
    let mut time = |handle| match event(call, handle)? {
        Event { is_timed: true, mark: Mark::At(time) } => Answer::Ok(*time),
        _ => Err(Code::InvalidResourceHandle.into()),
    };
    let (start, end) = (time(start)?, time(end)?);
    let seconds =
        end.saturating_duration_since(start).as_secs_f32() - start.saturating_duration_since(end).as_secs_f32();
    call.write_int(result, (1000.0 * seconds).to_bits())
}

/// Recorded work has run, so there is nothing to wait for. A captured event draws the stream into its capture.
fn wait(call: &mut Call) -> Answer {
    let [stream, handle, flags] = call.arguments()?;
    let (stream, flags) = (call.stream(stream)?, checked_flags(flags, EXTERNAL)?);
    call.host.uses_stream(stream);
    let (Mark::Captured { graph, nodes }, 0) = (event(call, handle)?.mark.clone(), flags) else { return Ok(()) };
    Code::StreamCaptureMerge.unless(call.capture_of(stream).is_none_or(|capture| capture.graph == graph))?;
    let capture = call.state.context.captures.iter_mut().find(|capture| capture.graph == graph);
    let frontier = capture.ok_or(Code::InvalidValue)?.frontiers.entry(stream).or_default();
    frontier.extend(nodes);
    frontier.sort_unstable();
    frontier.dedup();
    Ok(())
}
