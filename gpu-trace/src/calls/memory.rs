//! Allocating memory, and asking about it.

use super::Entry::Action;
use super::Table;
use crate::allocations::{Allocation, Kind, Owner};
use crate::call::{Call, Release, check_device, checked_flags};
use crate::status::{Answer, Code};

pub const CALLS: Table = &[
    ("cudaMalloc", Action(|call| allocate(call, Kind::Device))),
    ("cudaMallocManaged", Action(allocate_managed)),
    ("cudaMallocHost", Action(|call| allocate(call, Kind::Pinned(0)))),
    ("cudaHostAlloc", Action(allocate_pinned)),
    ("cudaMallocPitch", Action(allocate_2d)),
    ("cudaMalloc3D", Action(allocate_3d)),
    ("cudaFree", Action(|call| free(call, |kind| matches!(kind, Kind::Device | Kind::Managed)))),
    ("cudaFreeHost", Action(|call| free(call, |kind| matches!(kind, Kind::Pinned(_))))),
    ("cudaHostRegister", Action(register)),
    ("cudaHostUnregister", Action(unregister)),
    ("cudaHostGetDevicePointer", Action(get_device_pointer)),
    ("cudaHostGetFlags", Action(get_host_flags)),
    ("cudaPointerGetAttributes", Action(get_pointer_attributes)),
    ("cudaGetSymbolAddress", Action(|call| get_of_symbol(call, |variable| variable.address))),
    ("cudaGetSymbolSize", Action(|call| get_of_symbol(call, |variable| variable.bytes))),
    ("cudaMemGetInfo", Action(get_free_and_total)),
    ("cudaMemPrefetchAsync", Action(|call| prefetch(call, call.release()))),
    ("cudaMemPrefetchAsync_v2", Action(|call| prefetch(call, Release::From13))),
    ("cudaMemAdvise", Action(|call| advise(call, call.release()))),
    ("cudaMemAdvise_v2", Action(|call| advise(call, Release::From13))),
    ("cudaStreamAttachMemAsync", Action(attach_to_stream)),
];

const PITCH_UNIT_BYTES: u64 = 512;
/// `cudaHostAllocMapped`, which all pinned memory is under unified addressing.
const MAPPED: u32 = 2;
/// `cudaInvalidDeviceId`
const NO_DEVICE: i32 = -2;

fn allocate(call: &mut Call, kind: Kind) -> Answer {
    let [result, bytes] = call.arguments()?;
    call.write_word(result, 0)?;
    let address = call.allocate(bytes, kind, Owner::Program)?;
    call.write_word(result, address)
}

fn allocate_managed(call: &mut Call) -> Answer {
    let [_, _, attachment] = call.arguments()?;
    Code::InvalidValue.unless(matches!(attachment as u32, 1 | 2))?;
    allocate(call, Kind::Managed)
}

fn allocate_pinned(call: &mut Call) -> Answer {
    let [_, _, flags] = call.arguments()?;
    allocate(call, Kind::Pinned(checked_flags(flags, 0b111)?))
}

/// The address and the pitch.
fn allocate_rows(call: &mut Call, width: u64, rows: u64) -> Answer<(u64, u64)> {
    let pitch = width.checked_next_multiple_of(PITCH_UNIT_BYTES).ok_or(Code::MemoryAllocation)?;
    Ok((call.allocate(pitch.saturating_mul(rows), Kind::Device, Owner::Program)?, pitch))
}

fn allocate_2d(call: &mut Call) -> Answer {
    let [result, pitch_result, width, height] = call.arguments()?;
    call.write_word(result, 0)?;
    call.write_word(pitch_result, 0)?;
    let (address, pitch) = allocate_rows(call, width, height)?;
    call.write_word(pitch_result, pitch)?;
    call.write_word(result, address)
}

fn allocate_3d(call: &mut Call) -> Answer {
    let [result] = call.arguments()?;
    let [width, height, depth] = call.read_words(call.host.stack())?;
    call.write_word(result, 0)?;
    let (address, pitch) = allocate_rows(call, width, height.saturating_mul(depth))?;
    call.write_words(result, &[address, pitch, width, height])
}

fn free(call: &mut Call, is_freed_so: fn(Kind) -> bool) -> Answer {
    let [address] = call.arguments()?;
    if address == 0 {
        return Ok(());
    }
    call.synchronize()?;
    let found = call.state.context.allocations.starting_at(address).filter(|allocation| is_freed_so(allocation.kind));
    let allocation = found.ok_or(Code::InvalidValue)?;
    match allocation.owner {
        Owner::Program | Owner::Pool(_) => Ok(call.release_memory(allocation)?),
        Owner::Graph => Ok(()),
        Owner::Binary(_) => Err(Code::InvalidValue.into()),
    }
}

fn register(call: &mut Call) -> Answer {
    let [address, bytes, flags] = call.arguments()?;
    let kind = Kind::Registered { flags: checked_flags(flags, 0b1111)?, is_mirrored: false };
    let last = bytes.checked_sub(1).and_then(|offset| address.checked_add(offset)).ok_or(Code::InvalidValue)?;
    call.read_bytes(address, 1)?;
    call.read_bytes(last, 1)?;
    Code::MemoryAllocation.unless(bytes <= call.state.device.memory_bytes())?;
    match call.state.context.allocations.overlapping(address, last).map(|allocation| allocation.kind) {
        Some(Kind::Registered { .. }) => return Err(Code::HostMemoryAlreadyRegistered.into()),
        Some(_) => return Err(Code::InvalidValue.into()),
        None => call.state.context.allocations.insert(Allocation { address, bytes, kind, owner: Owner::Program }),
    }
    Ok(())
}

fn unregister(call: &mut Call) -> Answer {
    let [address] = call.arguments()?;
    let found = call.state.context.allocations.starting_at(address);
    let allocation =
        found.filter(|it| matches!(it.kind, Kind::Registered { .. })).ok_or(Code::HostMemoryNotRegistered)?;
    Ok(call.release_memory(allocation)?)
}

fn host_flags(call: &Call, address: u64) -> Answer<u32> {
    match call.state.context.allocations.find(address).map(|allocation| allocation.kind) {
        Some(Kind::Pinned(flags) | Kind::Registered { flags, .. }) => Ok(flags | MAPPED),
        _ => Err(Code::InvalidValue.into()),
    }
}

fn get_device_pointer(call: &mut Call) -> Answer {
    let [result, address, flags] = call.arguments()?;
    checked_flags(flags, 0)?;
    host_flags(call, address)?;
    call.expose(address)?;
    call.write_word(result, address)
}

fn get_host_flags(call: &mut Call) -> Answer {
    let [result, address] = call.arguments()?;
    call.write_int(result, host_flags(call, address)?)
}

fn get_pointer_attributes(call: &mut Call) -> Answer {
    let [result, address] = call.arguments()?;
    call.expose(address)?;
    let kind = call.state.context.allocations.find(address).map(|allocation| allocation.kind);
    let (memory_type, device, on_device, on_host) = match kind {
        None => (0, NO_DEVICE, 0, address),
        Some(Kind::Pinned(_) | Kind::Registered { .. }) => (1, 0, address, address),
        Some(Kind::Device) => (2, 0, address, 0),
        Some(Kind::Managed) => (3, 0, address, address),
    };
    call.write_ints(result, &[memory_type, device as u32])?;
    call.write_words(result + 8, &[on_device, on_host])
}

fn get_of_symbol(call: &mut Call, get: fn(Allocation) -> u64) -> Answer {
    let [result, symbol] = call.arguments()?;
    let variable = call.variable(symbol)?;
    call.write_word(result, get(variable))
}

fn get_free_and_total(call: &mut Call) -> Answer {
    let [free, total] = call.arguments()?;
    let results = [(free, call.free_bytes()), (total, call.state.device.memory_bytes())];
    results
        .into_iter()
        .filter(|(result, _)| *result != 0)
        .try_for_each(|(result, bytes)| call.write_word(result, bytes))
}

fn check_managed(call: &Call, address: u64, bytes: u64) -> Answer {
    let found = call.state.context.allocations.find(address);
    Code::InvalidValue.unless(found.is_some_and(|it| it.kind == Kind::Managed && it.holds(address, bytes)))
}

/// CUDA 12 names a device, or the host by -1. CUDA 13 passes a `cudaMemLocation`: a type, and then a number.
fn check_location(location: u64, release: Release) -> Answer {
    match (release, location as i32) {
        (Release::UpTo12, -1) | (Release::From13, 2..=4) => Ok(()),
        (Release::UpTo12, _) => check_device(location),
        (Release::From13, 1) => check_device(location >> 32),
        (Release::From13, _) => Err(Code::InvalidValue.into()),
    }
}

fn prefetch(call: &mut Call, release: Release) -> Answer {
    let [address, bytes, location, fourth, fifth] = call.arguments()?;
    call.stream(if release == Release::UpTo12 { fourth } else { fifth })?;
    check_location(location, release)?;
    check_managed(call, address, bytes)
}

fn advise(call: &mut Call, release: Release) -> Answer {
    let [address, bytes, advice, location] = call.arguments()?;
    check_managed(call, address, bytes)?;
    match advice as u32 {
        // Reading mostly, its opposite, and the end of a preferred location name no location.
        1 | 2 | 4 => Ok(()),
        3 | 5 | 6 => check_location(location, release),
        _ => Err(Code::InvalidValue.into()),
    }
}

fn attach_to_stream(call: &mut Call) -> Answer {
    let [stream, address, bytes, attachment] = call.arguments()?;
    call.stream(stream)?;
    Code::InvalidValue.unless(matches!(attachment as u32, 1 | 2 | 4))?;
    check_managed(call, address, bytes)
}
