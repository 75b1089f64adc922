//! What a program can ask and set about a kernel. A kernel's handle is the address of the host's function.

use fold_ptx::Space;

use super::Entry::{Action, Query};
use super::Table;
use crate::Error;
use crate::binary::architecture;
use crate::call::{Call, check_device};
use crate::device::properties::Limit;
use crate::status::{Answer, Code};

pub const CALLS: Table = &[
    ("__cudaGetKernel cudaGetKernel cudaGetFuncBySymbol", Query(get_handle)),
    ("cudaFuncGetAttributes", Action(get_attributes)),
    ("cudaFuncSetAttribute", Action(set_attribute)),
    ("cudaKernelSetAttributeForDevice", Action(set_attribute_for_device)),
    ("cudaFuncSetCacheConfig", Action(|call| set_preference(call, 3))),
    ("cudaFuncSetSharedMemConfig", Action(|call| set_preference(call, 2))),
    ("cudaFuncGetName", Action(get_name)),
    ("cudaFuncGetParamInfo", Action(get_parameter)),
    ("cudaOccupancyMaxActiveBlocksPerMultiprocessor", Action(get_occupancy)),
    ("cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags", Action(get_occupancy)),
    ("cudaOccupancyAvailableDynamicSMemPerBlock", Action(get_available_shared)),
];

/// Of `cudaFuncAttribute`.
const MOST_DYNAMIC_SHARED: u32 = 8;
const CARVEOUT: u32 = 9;
const FIRST_OF_CLUSTERS: u32 = 10;
const LAST_OF_CLUSTERS: u32 = 15;

fn get_handle(call: &mut Call) -> Answer {
    let [result, function] = call.arguments()?;
    let is_known = call.state.binaries.iter().any(|binary| binary.kernels.contains_key(&function));
    Code::InvalidDeviceFunction.unless(is_known)?;
    call.write_word(result, function)
}

fn get_attributes(call: &mut Call) -> Answer {
    let [result, function] = call.arguments()?;
    let kernel = call.kernel(function)?.clone();
    let device = &*call.state.device;
    let constants = kernel.module.variables.iter().filter(|variable| variable.space == Space::Constant);
    let constant_bytes = constants.map(|variable| variable.bytes()).fold(0, u64::saturating_add);
    let known = [
        kernel.most_threads(device) as u32,
        kernel.needs.registers,
        // CUB and Thrust take the tuning that was compiled for this architecture.
        architecture(&kernel.module),
        device.architecture(),
        0,
        kernel.most_dynamic_shared_bytes as u32,
        kernel.carveout as u32,
    ];
    call.write_words(result, &[kernel.needs.shared_bytes, constant_bytes, kernel.needs.local_bytes])?;
    // The fields about clusters follow. Early releases of CUDA 12 have nothing reserved after them.
    call.write_ints(result + 24, &[&known[..], &[0; 6]].concat())
}

fn set_attribute(call: &mut Call) -> Answer {
    let [function, attribute, value] = call.arguments()?;
    let most_shared = call.state.device.limit(Limit::BlockSharedBytesOnRequest);
    let kernel = call.kernel(function)?;
    match (attribute as u32, value as i32) {
        (MOST_DYNAMIC_SHARED, bytes @ 0..) if kernel.needs.shared_bytes.saturating_add(bytes as u64) <= most_shared => {
            kernel.most_dynamic_shared_bytes = bytes as u64;
        }
        (CARVEOUT, percent @ -1..=100) => kernel.carveout = percent,
        (FIRST_OF_CLUSTERS..=LAST_OF_CLUSTERS, 0 | 1) => {}
        (FIRST_OF_CLUSTERS..=LAST_OF_CLUSTERS, _) => return Err(Error::UnsupportedFeature("clusters of blocks").into()),
        _ => return Err(Code::InvalidValue.into()),
    }
    Ok(())
}

fn set_attribute_for_device(call: &mut Call) -> Answer {
    let [_, _, _, device] = call.arguments()?;
    check_device(device)?;
    set_attribute(call)
}

fn set_preference(call: &mut Call, most: u32) -> Answer {
    let [function, preference] = call.arguments()?;
    call.kernel(function)?;
    Code::InvalidValue.unless(preference as u32 <= most)
}

fn get_name(call: &mut Call) -> Answer {
    let [result, function] = call.arguments()?;
    let address = call.kernel(function)?.name_address;
    call.write_word(result, address)
}

fn get_parameter(call: &mut Call) -> Answer {
    let [function, index, offset_result, size_result] = call.arguments()?;
    let parameters = &call.kernel(function)?.function().parameters;
    let mut places = parameters.iter().scan(0, |end: &mut u64, parameter| {
        let offset = end.checked_next_multiple_of(parameter.alignment)?;
        *end = offset.checked_add(parameter.bytes())?;
        Some((offset, parameter.bytes()))
    });
    let (offset, bytes) = places.nth(index as usize).ok_or(Code::InvalidValue)?;
    call.write_word(offset_result, offset)?;
    if size_result == 0 { Ok(()) } else { call.write_word(size_result, bytes) }
}

fn get_occupancy(call: &mut Call) -> Answer {
    let [result, function, threads, shared_bytes] = call.arguments()?;
    let kernel = call.kernel(function)?.clone();
    let blocks = kernel.occupancy(&*call.state.device, positive(threads)?, shared_bytes);
    call.write_int(result, blocks as u32)
}

fn get_available_shared(call: &mut Call) -> Answer {
    let [result, function, blocks, threads] = call.arguments()?;
    let (kernel, blocks, threads) = (call.kernel(function)?.clone(), positive(blocks)?, positive(threads)?);
    let fits = |bytes: &u64| kernel.occupancy(&*call.state.device, threads, *bytes) >= blocks;
    let bytes = (0..=kernel.most_dynamic_shared_bytes).rev().find(fits).ok_or(Code::InvalidValue)?;
    call.write_word(result, bytes)
}

fn positive(int: u64) -> Answer<u64> {
    Code::InvalidValue.unless(int as i32 > 0)?;
    Ok(u64::from(int as u32))
}
