//! Capturing streams into graphs.

use std::collections::HashMap;

use super::Entry::{Action, Query};
use super::Table;
use crate::Error;
use crate::call::Call;
use crate::graph::{Capture, Graph};
use crate::status::{Answer, Code};
use crate::work::LEGACY_STREAM;

pub const CALLS: Table = &[
    ("cudaStreamBeginCapture", Action(begin)),
    ("cudaStreamEndCapture", Action(end)),
    ("cudaStreamIsCapturing", Action(|call| get_status(call).map(drop))),
    ("cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v2 cudaStreamGetCaptureInfo_v3", Action(get_information)),
    ("cudaThreadExchangeStreamCaptureMode", Query(exchange_mode)),
];

/// The last `cudaStreamCaptureMode`. The modes forbid some calls during a capture, which fold allows in all of them.
const RELAXED: u32 = 2;

fn begin(call: &mut Call) -> Answer {
    let [handle, mode] = call.arguments()?;
    let stream = call.stream(handle)?;
    Code::InvalidValue.unless(mode as u32 <= RELAXED)?;
    Code::StreamCaptureUnsupported.unless(stream != LEGACY_STREAM)?;
    Code::IllegalState.unless(call.capture_of(stream).is_none())?;
    let graph = call.state.new_handle();
    let frontiers = HashMap::from([(stream, Vec::new())]);
    call.state.context.graphs.insert(graph, Graph::default());
    call.state.context.captures.push(Capture { graph, origin: stream, frontiers, is_invalidated: false });
    Ok(())
}

fn end(call: &mut Call) -> Answer {
    let [handle, result] = call.arguments()?;
    let stream = call.stream(handle)?;
    let capture = call.capture_of(stream).ok_or(Code::IllegalState)?;
    Code::StreamCaptureUnmatched.unless(capture.origin == stream)?;
    let (graph, is_invalidated, frontier) = (capture.graph, capture.is_invalidated, capture.frontiers[&stream].clone());
    call.state.context.captures.retain(|capture| capture.graph != graph);
    call.write_word(result, 0)?;
    Code::StreamCaptureInvalidated.unless(!is_invalidated)?;
    Code::StreamCaptureUnjoined.unless(call.graph(graph)?.ends_in(&frontier))?;
    call.write_word(result, graph)
}

/// Writes a `cudaStreamCaptureStatus`, and gives the graph of an active capture.
fn get_status(call: &mut Call) -> Answer<Option<u64>> {
    let [handle, result] = call.arguments()?;
    let stream = call.stream(handle)?;
    let (status, graph) = match call.capture_of(stream) {
        None => (0, None),
        Some(Capture { is_invalidated: false, graph, .. }) => (1, Some(*graph)),
        Some(_) => (2, None),
    };
    call.write_int(result, status)?;
    Ok(graph)
}

fn get_information(call: &mut Call) -> Answer {
    let [_, _, id_result, graph_result, dependences_result] = call.arguments()?;
    let Some(graph) = get_status(call)? else { return Ok(()) };
    if dependences_result != 0 {
        return Err(Error::UnsupportedFeature("the dependences of a stream that is being captured").into());
    }
    [id_result, graph_result]
        .into_iter()
        .filter(|result| *result != 0)
        .try_for_each(|result| call.write_word(result, graph))
}

fn exchange_mode(call: &mut Call) -> Answer {
    let [address] = call.arguments()?;
    let [mode] = call.read_ints(address)?;
    Code::InvalidValue.unless(mode <= RELAXED)?;
    let before = std::mem::replace(&mut call.thread().capture_mode, mode);
    call.write_int(address, before)
}
