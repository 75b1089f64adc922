//! Copying and setting memory.
//!
//! Each `Async` variant has the parameters of the plain one, and then a stream.

use super::Entry::Action;
use super::Table;
use crate::Error;
use crate::call::{Call, check_device};
use crate::status::{Answer, Code};
use crate::transfer::{Extent, Fill, Layout, Side, Transfer};
use crate::work::Work;

pub const CALLS: Table = &[
    ("cudaMemcpy", Action(|call| blocking(call, copy_range))),
    ("cudaMemcpyAsync", Action(|call| in_stream::<5>(call, copy_range))),
    ("cudaMemcpyPeer", Action(|call| blocking(call, copy_peer))),
    ("cudaMemcpyPeerAsync", Action(|call| in_stream::<6>(call, copy_peer))),
    ("cudaMemcpyToSymbol", Action(|call| blocking(call, copy_to_symbol))),
    ("cudaMemcpyToSymbolAsync", Action(|call| in_stream::<6>(call, copy_to_symbol))),
    ("cudaMemcpyFromSymbol", Action(|call| blocking(call, copy_from_symbol))),
    ("cudaMemcpyFromSymbolAsync", Action(|call| in_stream::<6>(call, copy_from_symbol))),
    ("cudaMemcpy2D", Action(|call| blocking(call, copy_2d))),
    ("cudaMemcpy2DAsync", Action(|call| in_stream::<8>(call, copy_2d))),
    ("cudaMemcpy3D", Action(|call| blocking(call, copy_3d))),
    ("cudaMemcpy3DAsync", Action(|call| in_stream::<2>(call, copy_3d))),
    ("cudaMemset", Action(|call| submit(call, set_range, 0))),
    ("cudaMemsetAsync", Action(|call| in_stream::<4>(call, set_range))),
    ("cudaMemset2D", Action(|call| submit(call, set_2d, 0))),
    ("cudaMemset2DAsync", Action(|call| in_stream::<6>(call, set_2d))),
    ("cudaMemset3D", Action(|call| submit(call, set_3d, 0))),
    ("cudaMemset3DAsync", Action(|call| in_stream::<2>(call, set_3d))),
];

/// Of `cudaMemcpyKind`.
const HOST_TO_HOST: u32 = 0;
const HOST_TO_DEVICE: u32 = 1;
const DEVICE_TO_HOST: u32 = 2;
const DEVICE_TO_DEVICE: u32 = 3;
const INFERRED: u32 = 4;

/// Reads and checks a call's arguments. There is no work if it has no bytes.
type Decode = fn(&mut Call) -> Answer<Option<Work>>;

fn submit(call: &mut Call, decode: Decode, stream: u64) -> Answer {
    call.stream(stream)?;
    decode(call)?.map_or(Ok(()), |work| call.submit(stream, work))
}

fn blocking(call: &mut Call, decode: Decode) -> Answer {
    let stream = call.stream(0)?;
    call.forbid_capture(stream)?;
    call.synchronize()?;
    submit(call, decode, 0)
}

/// The stream is the last of `N` words.
fn in_stream<const N: usize>(call: &mut Call, decode: Decode) -> Answer {
    let stream = call.arguments::<N>()?[N - 1];
    submit(call, decode, stream)
}

pub fn checked_copy(call: &Call, to: Layout, from: Layout, extent: Extent, direction: u64) -> Answer<Option<Work>> {
    let direction = direction as u32;
    Code::InvalidMemcpyDirection.unless(direction <= INFERRED)?;
    if extent.contains(&0) {
        return Ok(None);
    }
    let to_side = call.side_of(to, extent, matches!(direction, HOST_TO_DEVICE | DEVICE_TO_DEVICE))?;
    let from_side = call.side_of(from, extent, matches!(direction, DEVICE_TO_HOST | DEVICE_TO_DEVICE))?;
    Code::InvalidValue.unless(direction != HOST_TO_HOST || [to_side, from_side] == [Side::Host; 2])?;
    Ok(Some(Work::Copy(Transfer { to, from, extent })))
}

pub fn checked_fill(call: &Call, to: Layout, extent: Extent, element: &[u8]) -> Answer<Option<Work>> {
    if extent.contains(&0) {
        return Ok(None);
    }
    Code::InvalidValue.unless(extent[0] <= to.row_pitch)?;
    call.side_of(to, extent, true)?;
    Ok(Some(Work::Fill(Fill { to, extent, element: element.to_vec() })))
}

fn copy_range(call: &mut Call) -> Answer<Option<Work>> {
    let [to, from, bytes, direction] = call.arguments()?;
    checked_copy(call, Layout::row(to), Layout::row(from), [bytes, 1, 1], direction)
}

fn copy_peer(call: &mut Call) -> Answer<Option<Work>> {
    let [to, to_device, from, from_device, bytes] = call.arguments()?;
    check_device(to_device | from_device)?;
    checked_copy(call, Layout::row(to), Layout::row(from), [bytes, 1, 1], DEVICE_TO_DEVICE.into())
}

fn inside_symbol(call: &mut Call, symbol: u64, offset: u64, bytes: u64) -> Answer<Layout> {
    let variable = call.variable(symbol)?;
    Code::InvalidValue.unless(offset.saturating_add(bytes) <= variable.bytes)?;
    Ok(Layout::row(variable.address + offset))
}

fn copy_to_symbol(call: &mut Call) -> Answer<Option<Work>> {
    let [symbol, from, bytes, offset, direction] = call.arguments()?;
    let to = inside_symbol(call, symbol, offset, bytes)?;
    Code::InvalidMemcpyDirection.unless(!matches!(direction as u32, HOST_TO_HOST | DEVICE_TO_HOST))?;
    checked_copy(call, to, Layout::row(from), [bytes, 1, 1], direction)
}

fn copy_from_symbol(call: &mut Call) -> Answer<Option<Work>> {
    let [to, symbol, bytes, offset, direction] = call.arguments()?;
    let from = inside_symbol(call, symbol, offset, bytes)?;
    Code::InvalidMemcpyDirection.unless(!matches!(direction as u32, HOST_TO_HOST | HOST_TO_DEVICE))?;
    checked_copy(call, Layout::row(to), from, [bytes, 1, 1], direction)
}

fn copy_2d(call: &mut Call) -> Answer<Option<Work>> {
    let [to, to_pitch, from, from_pitch, width, height, direction] = call.arguments()?;
    checked_copy(call, Layout::rows(to, to_pitch), Layout::rows(from, from_pitch), [width, height, 1], direction)
}

fn copy_3d(call: &mut Call) -> Answer<Option<Work>> {
    let [parameters] = call.arguments()?;
    copy_as_described(call, parameters)
}

/// Reads a `cudaMemcpy3DParms`.
pub fn copy_as_described(call: &mut Call, address: u64) -> Answer<Option<Work>> {
    let words = call.read_words::<20>(address)?;
    let [.., width, height, depth, direction] = words;
    let extent = [width, height, depth];
    let end = |[array, x, y, z, pointer @ ..]: [u64; 8]| match array {
        0 => Layout::pitched(pointer, [x, y, z], extent),
        _ => Err(Error::UnsupportedFeature("CUDA arrays").into()),
    };
    let ends = words.as_chunks().0;
    checked_copy(call, end(ends[1])?, end(ends[0])?, extent, direction)
}

fn set_range(call: &mut Call) -> Answer<Option<Work>> {
    let [to, value, bytes] = call.arguments()?;
    checked_fill(call, Layout::row(to), [bytes, 1, 1], &[value as u8])
}

fn set_2d(call: &mut Call) -> Answer<Option<Work>> {
    let [to, pitch, value, width, height] = call.arguments()?;
    checked_fill(call, Layout::rows(to, pitch), [width, height, 1], &[value as u8])
}

fn set_3d(call: &mut Call) -> Answer<Option<Work>> {
    let [value] = call.arguments()?;
    let [pointer @ .., width, height, depth] = call.read_words::<7>(call.host.stack())?;
    let extent = [width, height, depth];
    checked_fill(call, Layout::pitched(pointer, [0; 3], extent)?, extent, &[value as u8])
}
