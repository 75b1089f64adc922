//! Allocation in stream order. A pool only counts: it keeps no memory for later.

use super::Entry::Action;
use super::Table;
use crate::Error;
use crate::allocations::{Kind, Owner};
use crate::call::{Call, check_device};
use crate::state::{DEFAULT_POOL, Pool, Setting};
use crate::status::{Answer, Code};

pub const CALLS: Table = &[
    ("cudaMallocAsync", Action(allocate_from_current)),
    ("cudaMallocFromPoolAsync", Action(allocate_from_given)),
    ("cudaFreeAsync", Action(free)),
    ("cudaDeviceGetDefaultMemPool", Action(|call| get_pool(call, DEFAULT_POOL))),
    ("cudaDeviceGetMemPool", Action(|call| get_pool(call, current(call)))),
    ("cudaDeviceSetMemPool", Action(set_current)),
    ("cudaMemPoolCreate", Action(create)),
    ("cudaMemPoolDestroy", Action(destroy)),
    ("cudaMemPoolGetAttribute", Action(get_attribute)),
    ("cudaMemPoolSetAttribute", Action(set_attribute)),
    ("cudaMemPoolTrimTo cudaMemPoolSetAccess", Action(|call| pool(call, call.host.registers()[0]).map(drop))),
];

/// Of `cudaMemPoolAttr`. Those before the threshold are `int`s that allow kinds of reuse.
const RELEASE_THRESHOLD: u32 = 4;
const RESERVED: u32 = 5;
const MOST_RESERVED: u32 = 6;
const USED: u32 = 7;
const MOST_USED: u32 = 8;

fn current(call: &Call) -> u64 {
    call.state.context.settings.get(&Setting::Pool).copied().unwrap_or(DEFAULT_POOL)
}

fn pool<'a>(call: &'a mut Call, handle: u64) -> Answer<&'a mut Pool> {
    let pools = &mut call.state.context.pools;
    Code::InvalidValue.unless(handle == DEFAULT_POOL || pools.contains_key(&handle))?;
    Ok(pools.entry(handle).or_default())
}

fn allocate_from_current(call: &mut Call) -> Answer {
    let [result, bytes, stream] = call.arguments()?;
    allocate(call, result, bytes, current(call), stream)
}

fn allocate_from_given(call: &mut Call) -> Answer {
    let [result, bytes, pool, stream] = call.arguments()?;
    allocate(call, result, bytes, pool, stream)
}

fn allocate(call: &mut Call, result: u64, bytes: u64, handle: u64, stream: u64) -> Answer {
    let stream = call.stream(stream)?;
    pool(call, handle)?;
    call.write_word(result, 0)?;
    let owner = if call.capture_of(stream).is_some() { Owner::Graph } else { Owner::Pool(handle) };
    let address = call.allocate(bytes, Kind::Device, owner)?;
    if owner != Owner::Graph {
        let pool = pool(call, handle)?;
        pool.used_bytes += bytes;
        pool.most_used_bytes = pool.most_used_bytes.max(pool.used_bytes);
    }
    call.write_word(result, address)
}

fn free(call: &mut Call) -> Answer {
    let [address, stream] = call.arguments()?;
    let stream = call.stream(stream)?;
    if address == 0 {
        return Ok(());
    }
    let found = call.state.context.allocations.starting_at(address).filter(|it| it.kind == Kind::Device);
    let allocation = found.ok_or(Code::InvalidValue)?;
    match allocation.owner {
        Owner::Graph => Ok(()),
        Owner::Program | Owner::Pool(_) if call.capture_of(stream).is_none() => Ok(call.release_memory(allocation)?),
        _ => Err(Code::InvalidValue.into()),
    }
}

fn get_pool(call: &mut Call, handle: u64) -> Answer {
    let [result, device] = call.arguments()?;
    check_device(device)?;
    call.write_word(result, handle)
}

fn set_current(call: &mut Call) -> Answer {
    let [device, handle] = call.arguments()?;
    check_device(device)?;
    pool(call, handle)?;
    call.state.context.settings.insert(Setting::Pool, handle);
    Ok(())
}

fn create(call: &mut Call) -> Answer {
    let [result, properties] = call.arguments()?;
    match call.read_ints(properties)? {
        // Pinned memory that no other process gets, on a device.
        [1, 0, 1, device] => check_device(device.into())?,
        [0, ..] | [_, _, 0, _] => return Err(Code::InvalidValue.into()),
        _ => return Err(Error::UnsupportedFeature("a pool of host, managed or exportable memory").into()),
    }
    let handle = call.write_new_handle(result)?;
    call.state.context.pools.insert(handle, Pool::default());
    Ok(())
}

fn destroy(call: &mut Call) -> Answer {
    let [handle] = call.arguments()?;
    Code::InvalidValue.unless(handle != DEFAULT_POOL && call.state.context.pools.remove(&handle).is_some())?;
    if current(call) == handle {
        call.state.context.settings.remove(&Setting::Pool);
    }
    Ok(())
}

fn get_attribute(call: &mut Call) -> Answer {
    let [handle, attribute, result] = call.arguments()?;
    let pool = pool(call, handle)?;
    let chosen = pool.attributes.get(&(attribute as u32)).copied();
    let value = match attribute as u32 {
        1..RELEASE_THRESHOLD => return call.write_int(result, chosen.unwrap_or(1) as u32),
        RELEASE_THRESHOLD => chosen.unwrap_or(0),
        RESERVED | USED => pool.used_bytes,
        MOST_RESERVED | MOST_USED => pool.most_used_bytes,
        _ => return Err(Code::InvalidValue.into()),
    };
    call.write_word(result, value)
}

fn set_attribute(call: &mut Call) -> Answer {
    let [handle, attribute, address] = call.arguments()?;
    let attribute = attribute as u32;
    let value =
        if attribute < RELEASE_THRESHOLD { call.read_ints::<1>(address)?[0].into() } else { call.read_word(address)? };
    let pool = pool(call, handle)?;
    match (attribute, value) {
        (1..=RELEASE_THRESHOLD, _) => _ = pool.attributes.insert(attribute, value),
        (MOST_RESERVED | MOST_USED, 0) => pool.most_used_bytes = pool.used_bytes,
        _ => return Err(Code::InvalidValue.into()),
    }
    Ok(())
}
