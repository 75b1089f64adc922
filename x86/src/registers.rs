//! One number for each place that a value can be in, and which of them an instruction really reads.

use iced_x86::{Instruction, InstructionInfo, Mnemonic, OpAccess, OpKind, Register};

/// General, vector and mask registers, then the pseudo-registers below, then stack slots.
pub(crate) type Location = u16;

pub(crate) const RAX: Location = 0;
pub(crate) const RDX: Location = 2;
pub(crate) const RSP: Location = 4;
pub(crate) const RBP: Location = 5;
pub(crate) const XMM0: Location = 16;
const K0: Location = 48;
/// All but the carry.
pub(crate) const FLAGS: Location = 56;
pub(crate) const CARRY: Location = 57;
/// The whole stack of the floating-point unit.
pub(crate) const X87: Location = 58;
/// The state of all logged memory.
pub(crate) const MEMORY: Location = 59;
pub(crate) const FIRST_SLOT: Location = 60;

/// The registers of arguments, in the order in which facts number them.
pub(crate) const ARGUMENTS: [Location; 14] = [7, 6, 2, 1, 8, 9, 16, 17, 18, 19, 20, 21, 22, 23];
/// One bit for each location that a call may change.
pub(crate) const CALLER_SAVED: u64 = 0x0fff_ffff_ffff_0fc7;

pub(crate) fn location(register: Register) -> Option<Location> {
    let first = match () {
        () if register.is_gpr() => RAX,
        () if register.is_vector_register() => XMM0,
        () if register.is_k() => K0,
        () if register.is_st() || register.is_mm() => return Some(X87),
        () => return None,
    };
    Some(first + register.full_register().number() as Location)
}

/// The 64-bit or `xmm` register at `location`.
pub(crate) fn register(location: Location) -> Option<Register> {
    match location {
        0..XMM0 => Some(Register::RAX + u32::from(location)),
        XMM0..K0 => Some(Register::XMM0 + u32::from(location - XMM0)),
        _ => None,
    }
}

pub(crate) fn is_vector(location: Location) -> bool {
    (XMM0..K0).contains(&location)
}

pub(crate) fn reads(access: OpAccess) -> bool {
    matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}

pub(crate) fn writes(access: OpAccess) -> bool {
    matches!(access, OpAccess::Write | OpAccess::CondWrite | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}

/// The register that an instruction reads only to fill lanes that compiled code never looks at.
pub(crate) fn filler(instruction: &Instruction) -> Option<Register> {
    use Mnemonic::*;
    let operand = match instruction.mnemonic() {
        Cvtsi2sd | Cvtsi2ss | Cvtsd2ss | Cvtss2sd | Sqrtsd | Sqrtss | Rcpss | Rsqrtss | Roundsd | Roundss | Movhlps => {
            0
        }
        Vcvtsi2sd | Vcvtsi2ss | Vcvtusi2sd | Vcvtusi2ss | Vcvtsd2ss | Vcvtss2sd | Vsqrtsd | Vsqrtss | Vrcpss => 1,
        Vrsqrtss | Vroundsd | Vroundss | Vrndscalesd | Vrndscaless | Vrcp14ss | Vrsqrt14ss | Vmovhlps => 1,
        Movlpd | Movlps | Bsf | Bsr => 0,
        Movsd | Movss if instruction.op1_kind() == OpKind::Memory => 0,
        _ if instruction.is_vsib() => 0,
        _ => return None,
    };
    let register = instruction.op_register(operand);
    let is_also_source = (operand + 1..instruction.op_count()).any(|other| instruction.op_register(other) == register);
    (instruction.op_kind(operand) == OpKind::Register && !is_also_source).then_some(register)
}

/// One bit for each location that `instruction` reads, and one for each that it writes.
pub(crate) fn used(instruction: &Instruction, info: &InstructionInfo) -> (u64, u64) {
    if matches!(instruction.mnemonic(), Mnemonic::Vzeroupper | Mnemonic::Nop) {
        return (0, 0);
    }
    let (mut read, mut written) = (0, 0);
    for used in info.used_registers() {
        let bit = location(used.register()).map_or(0, |location| 1 << location);
        read |= if reads(used.access()) { bit } else { 0 };
        written |= if writes(used.access()) { bit } else { 0 };
    }
    (read & !filler(instruction).and_then(location).map_or(0, |location| 1 << location), written)
}

/// From a set of locations to the set of argument registers among them.
pub(crate) fn arguments(locations: u64) -> u16 {
    ARGUMENTS.iter().rev().fold(0, |set, location| set << 1 | (locations >> location & 1) as u16)
}
