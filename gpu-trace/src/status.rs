//! How a call can fail.

use fold_emulator::Cause;

use crate::Error;

/// The values of `cudaError_t` that fold gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    InvalidValue = 1,
    MemoryAllocation = 2,
    InvalidConfiguration = 9,
    InvalidPitchValue = 12,
    InvalidSymbol = 13,
    InvalidMemcpyDirection = 21,
    MissingConfiguration = 52,
    InvalidDeviceFunction = 98,
    InvalidDevice = 101,
    UnsupportedLimit = 215,
    InvalidResourceHandle = 400,
    IllegalState = 401,
    IllegalAddress = 700,
    LaunchOutOfResources = 701,
    LaunchTimeout = 702,
    Assert = 710,
    HostMemoryAlreadyRegistered = 712,
    HostMemoryNotRegistered = 713,
    HardwareStackError = 714,
    MisalignedAddress = 716,
    InvalidPc = 718,
    LaunchFailure = 719,
    CooperativeLaunchTooLarge = 720,
    StreamCaptureUnsupported = 900,
    StreamCaptureInvalidated = 901,
    StreamCaptureMerge = 902,
    StreamCaptureUnmatched = 903,
    StreamCaptureUnjoined = 904,
    CapturedEvent = 907,
    GraphExecUpdateFailure = 910,
}

#[derive(Debug)]
pub enum Failure {
    /// The program gets the code, and goes on.
    Program(Code),
    /// The run ends.
    Fold(Error),
}

pub type Answer<T = ()> = Result<T, Failure>;

impl From<Code> for Failure {
    fn from(code: Code) -> Self {
        Failure::Program(code)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::Fold(error)
    }
}

impl Code {
    pub fn unless(self, holds: bool) -> Answer {
        if holds { Ok(()) } else { Err(self.into()) }
    }

    pub fn of_fault(cause: &Cause) -> Code {
        match cause {
            Cause::OutOfBounds { .. } => Code::IllegalAddress,
            Cause::Misaligned { .. } => Code::MisalignedAddress,
            // A GPU would hang until a watchdog ended the kernel.
            Cause::Barrier(_) | Cause::EndlessWait => Code::LaunchTimeout,
            Cause::Assertion => Code::Assert,
            Cause::StackOverflow => Code::HardwareStackError,
            Cause::BadTarget => Code::InvalidPc,
            Cause::Trap | Cause::Unsupported(_) => Code::LaunchFailure,
        }
    }
}
