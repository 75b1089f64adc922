//! The calls by which nvcc's start-up code names a binary's kernels and variables. See `crt/host_runtime.h`.

use super::Entry::{Query, Value};
use super::{Table, succeed};
use crate::Error;
use crate::binary::{Binary, Name};
use crate::call::Call;
use crate::status::{Answer, Code, Failure};

pub const CALLS: Table = &[
    ("__cudaRegisterFatBinary", Value(register_binary)),
    ("__cudaRegisterFatBinaryEnd", Query(succeed)),
    ("__cudaUnregisterFatBinary", Query(unregister_binary)),
    ("__cudaRegisterFunction", Query(|call| register(call, |binary, key, name| _ = binary.kernels.insert(key, name)))),
    ("__cudaRegisterVar", Query(|call| register(call, |binary, key, name| _ = binary.variables.insert(key, name)))),
    ("__cudaRegisterManagedVar", Query(|call| register(call, |binary, key, name| binary.managed.push((key, name))))),
    ("__cudaInitModule", Value(initialize_module)),
];

fn register_binary(call: &mut Call) -> Result<u64, Error> {
    let handle = call.state.new_handle();
    call.state.binaries.push(Binary::new(handle, call.host.registers()[0]));
    Ok(handle)
}

fn unregister_binary(call: &mut Call) -> Answer {
    let [handle] = call.arguments()?;
    let index = position(call, handle)?;
    call.unload(index)?;
    call.state.binaries.remove(index);
    Ok(())
}

/// All three kinds of registration begin with the same parameters.
fn register(call: &mut Call, add: fn(&mut Binary, u64, Name)) -> Answer {
    let [handle, on_host, _, address] = call.arguments()?;
    let name = Name { text: call.read_name(address)?, address };
    let index = position(call, handle)?;
    add(&mut call.state.binaries[index], on_host, name);
    Ok(())
}

/// Comes before the host's first use of a managed variable, and returns whether those have their addresses.
fn initialize_module(call: &mut Call) -> Result<u64, Error> {
    let loaded = position(call, call.host.registers()[0]).and_then(|index| call.load(index, "its managed variables"));
    match loaded {
        Ok(_) => Ok(1),
        Err(Failure::Program(_)) => Ok(0),
        Err(Failure::Fold(error)) => Err(error),
    }
}

fn position(call: &Call, handle: u64) -> Answer<usize> {
    Ok(call.state.binaries.iter().rposition(|binary| binary.handle == handle).ok_or(Code::InvalidResourceHandle)?)
}
