//! The one device: its properties, its settings, its errors and its reset.

use super::Entry::{Action, Query, Value};
use super::{Table, succeed};
use crate::Error;
use crate::call::{Call, Release, check_device, checked_flags};
use crate::device::properties::{self, Limit};
use crate::state::{Context, Setting};
use crate::status::{Answer, Code};

pub const CALLS: Table = &[
    ("cudaGetLastError", Value(|call| Ok(last_error(call, Option::take)))),
    ("cudaPeekAtLastError", Value(|call| Ok(last_error(call, |error| *error)))),
    ("cudaDriverGetVersion", Query(|call| give(call, DRIVER_VERSION))),
    ("cudaGetDeviceCount", Query(|call| give(call, 1))),
    ("cudaGetDevice cudaChooseDevice", Query(|call| give(call, 0))),
    ("cudaSetDevice cudaInitDevice", Query(|call| check_device(call.host.registers()[0]))),
    ("cudaSetValidDevices", Query(set_valid_devices)),
    ("cudaGetDeviceProperties", Query(get_properties_of_13)),
    ("cudaGetDeviceProperties_v2", Query(get_properties)),
    ("cudaDeviceGetAttribute", Query(get_attribute)),
    ("cudaDeviceGetPCIBusId", Query(get_bus_id)),
    ("cudaDeviceGetByPCIBusId", Query(get_by_bus_id)),
    ("cudaDeviceCanAccessPeer", Query(can_access_peer)),
    ("cudaDeviceEnablePeerAccess cudaDeviceDisablePeerAccess cudaDeviceGetP2PAttribute", Query(lack_peer)),
    ("cudaGetDeviceFlags", Query(|call| give(call, setting(call, Setting::Flags, 0) as u32 | MAP_HOST))),
    ("cudaSetDeviceFlags", Query(set_flags)),
    ("cudaDeviceGetLimit cudaThreadGetLimit", Action(get_limit)),
    ("cudaDeviceSetLimit cudaThreadSetLimit", Action(set_limit)),
    ("cudaDeviceGetCacheConfig cudaThreadGetCacheConfig", Action(get_cache_configuration)),
    ("cudaDeviceSetCacheConfig cudaThreadSetCacheConfig", Action(set_cache_configuration)),
    ("cudaDeviceGetSharedMemConfig", Action(|call| give(call, FOUR_BYTE_BANKS))),
    ("cudaDeviceSetSharedMemConfig cudaCtxResetPersistingL2Cache cudaDeviceGraphMemTrim", Action(succeed)),
    ("cudaProfilerStart cudaProfilerStop", Action(succeed)),
    ("cudaDeviceSynchronize cudaThreadSynchronize", Action(synchronize)),
    ("cudaDeviceReset cudaThreadExit", Query(reset)),
];

const DRIVER_VERSION: u32 = 13000;
const MAP_HOST: u32 = 8;
const FOUR_BYTE_BANKS: u32 = 1;
/// `cudaLimitMallocHeapSize`
const HEAP_LIMIT: u32 = 2;
/// The first value of each `cudaLimit`. Devices since the H100 lack the depth of synchronisation.
const LIMITS: [Option<u64>; 7] = [Some(1024), Some(1 << 20), Some(8 << 20), None, Some(2048), Some(64), Some(0)];

fn last_error(call: &mut Call, get: fn(&mut Option<Code>) -> Option<Code>) -> u64 {
    let last = get(&mut call.thread().last_error);
    call.state.context.known_fault.or(last).map_or(0, |code| code as u64)
}

/// Writes an `int` where the first argument points.
fn give(call: &mut Call, value: u32) -> Answer {
    call.write_int(call.host.registers()[0], value)
}

fn setting(call: &Call, setting: Setting, first: u64) -> u64 {
    call.state.context.settings.get(&setting).copied().unwrap_or(first)
}

fn set_valid_devices(call: &mut Call) -> Answer {
    let [devices, count] = call.arguments()?;
    match count as u32 {
        0 => Ok(()),
        1 => check_device(call.read_ints::<1>(devices)?[0].into()),
        _ => Err(Code::InvalidValue.into()),
    }
}

/// CUDA 12's header turns this name into the other.
fn get_properties_of_13(call: &mut Call) -> Answer {
    if call.release() == Release::From13 { get_properties(call) } else { Err(Error::OldRuntime.into()) }
}

fn get_properties(call: &mut Call) -> Answer {
    let [result, device] = call.arguments()?;
    check_device(device)?;
    call.write(result, &properties::encode(&*call.state.device, call.release()))
}

fn get_attribute(call: &mut Call) -> Answer {
    let [_, attribute, device] = call.arguments()?;
    check_device(device)?;
    let value = call.state.device.attribute(attribute as u32).ok_or(Code::InvalidValue)?;
    give(call, value as u32)
}

fn bus_id(call: &Call) -> String {
    let [domain, bus, device] =
        [Limit::PciDomain, Limit::PciBus, Limit::PciDevice].map(|it| call.state.device.limit(it));
    format!("{domain:04X}:{bus:02X}:{device:02X}.0")
}

fn get_bus_id(call: &mut Call) -> Answer {
    let [result, capacity, device] = call.arguments()?;
    check_device(device)?;
    Code::InvalidValue.unless(capacity as i32 > 0)?;
    let mut text = bus_id(call).into_bytes();
    text.truncate(capacity as u32 as usize - 1);
    text.push(0);
    call.write(result, &text)
}

/// The domain and the function may be left out.
fn get_by_bus_id(call: &mut Call) -> Answer {
    let [_, address] = call.arguments()?;
    let asked = call.read_name(address)?.to_uppercase();
    Code::InvalidDevice.unless(asked.contains(':') && bus_id(call).contains(&asked))?;
    give(call, 0)
}

fn can_access_peer(call: &mut Call) -> Answer {
    let [_, device, peer] = call.arguments()?;
    check_device(device | peer)?;
    give(call, 0)
}

fn lack_peer(_call: &mut Call) -> Answer {
    Err(Code::InvalidDevice.into())
}

fn set_flags(call: &mut Call) -> Answer {
    let flags = checked_flags(call.host.registers()[0], 0xff)?;
    call.state.context.settings.insert(Setting::Flags, flags.into());
    Ok(())
}

fn first_value(limit: u64) -> Answer<u64> {
    Ok(LIMITS.get(limit as u32 as usize).ok_or(Code::InvalidValue)?.ok_or(Code::UnsupportedLimit)?)
}

fn get_limit(call: &mut Call) -> Answer {
    let [result, limit] = call.arguments()?;
    call.write_word(result, setting(call, Setting::Limit(limit as u32), first_value(limit)?))
}

fn set_limit(call: &mut Call) -> Answer {
    let [limit, value] = call.arguments()?;
    first_value(limit)?;
    if limit as u32 == HEAP_LIMIT {
        Code::MemoryAllocation.unless(value <= call.free_bytes())?;
        call.state.device.set_heap_bytes(value);
    }
    call.state.context.settings.insert(Setting::Limit(limit as u32), value);
    Ok(())
}

fn get_cache_configuration(call: &mut Call) -> Answer {
    give(call, setting(call, Setting::CacheConfiguration, 0) as u32)
}

fn set_cache_configuration(call: &mut Call) -> Answer {
    let preference = checked_flags(call.host.registers()[0], 0b11)?;
    call.state.context.settings.insert(Setting::CacheConfiguration, preference.into());
    Ok(())
}

fn synchronize(call: &mut Call) -> Answer {
    let captures = &mut call.state.context.captures;
    captures.iter_mut().for_each(|capture| capture.is_invalidated = true);
    Code::StreamCaptureUnsupported.unless(captures.is_empty())?;
    call.synchronize()
}

fn reset(call: &mut Call) -> Answer {
    call.flush_output()?;
    let binaries = &call.state.binaries;
    let with_managed: Vec<usize> = (0..binaries.len()).filter(|index| binaries[*index].has_managed_in_use()).collect();
    (0..binaries.len()).try_for_each(|index| call.unload(index))?;
    call.state.context.allocations.all().into_iter().try_for_each(|allocation| call.release_memory(allocation))?;
    call.state.context = Context::default();
    call.state.device.set_heap_bytes(first_value(HEAP_LIMIT.into())?);
    call.state.threads.values_mut().for_each(|thread| thread.last_error = None);
    // The host asks only once for the addresses of managed variables.
    with_managed.into_iter().try_for_each(|index| call.load(index, "its managed variables").map(drop))
}
