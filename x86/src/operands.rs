//! The memory that an instruction touches, and the probes that tell where.

use fold_folder::facts::Shape;
use iced_x86::{Instruction, InstructionInfoFactory, Mnemonic, OpKind, Register};

use crate::Probe;
use crate::flow::{Frame, Graph};
use crate::image::Image;
use crate::registers;

/// The part of a saved processor state that is logged.
const SAVED_STATE_BYTES: u32 = 512;

/// Memory that is logged.
#[derive(Clone, Debug)]
pub(crate) struct Operand {
    pub instruction: usize,
    pub is_read: bool,
    pub is_written: bool,
    pub shape: Shape,
    pub bytes: u32,
    pub probes: Vec<Probe>,
}

/// Whether the memory operand is the same all through a thread's life: a constant, or the head of its own block.
pub(crate) fn is_fixed(instruction: &Instruction, image: Option<&Image>) -> bool {
    let is_absolute = instruction.memory_index() == Register::None
        && (instruction.is_ip_rel_memory_operand() || instruction.memory_base() == Register::None);
    let address = instruction.memory_displacement64();
    is_absolute
        && match instruction.memory_segment() {
            Register::FS => matches!(address, 0 | 0x10 | 0x28 | 0x30),
            _ => image.is_some_and(|image| image.is_constant(address)),
        }
}

/// In order of their instructions.
pub(crate) fn logged(graph: &Graph, frame: &Frame, image: Option<&Image>) -> Vec<Operand> {
    let (mut found, mut factory) = (Vec::new(), InstructionInfoFactory::new());
    for (index, instruction) in graph.instructions.iter().enumerate() {
        if instruction.is_string_instruction() {
            found.extend(of_string(index, instruction));
            continue;
        }
        if matches!(instruction.mnemonic(), Mnemonic::Maskmovdqu | Mnemonic::Vmaskmovdqu) {
            let signs = Probe::Signs { register: instruction.op2_register(), element_bytes: 1 };
            let (shape, probes) = (Shape::Masked { element: 1 }, vec![Probe::Register(Register::RDI), signs]);
            found.push(Operand { instruction: index, is_read: false, is_written: true, shape, bytes: 16, probes });
        }
        let Some(operand) = (0..instruction.op_count()).find(|&it| instruction.op_kind(it) == OpKind::Memory) else {
            continue;
        };
        let access = factory.info(instruction).op_access(operand);
        let (is_read, is_written) = (registers::reads(access), registers::writes(access));
        let is_hint = matches!(instruction.mnemonic(), Mnemonic::Clflush | Mnemonic::Clflushopt | Mnemonic::Clwb);
        if (is_read || is_written)
            && !is_hint
            && !is_fixed(instruction, image)
            && frame.promoted(graph, index).is_none()
        {
            let (shape, bytes, more) = shape(instruction);
            let probes = [Probe::Address].into_iter().chain(more).collect();
            let is_read = is_read && !(is_written && instruction.is_save_restore_instruction());
            found.push(Operand { instruction: index, is_read, is_written, shape, bytes, probes });
        }
    }
    found
}

fn of_string(index: usize, instruction: &Instruction) -> impl Iterator<Item = Operand> {
    use Mnemonic::*;
    let stores = matches!(instruction.mnemonic(), Movsb | Movsw | Movsd | Movsq | Stosb | Stosw | Stosd | Stosq);
    // A repeated comparison stops early, and its count is only a limit.
    let is_counted = stores && (instruction.has_rep_prefix() || instruction.has_repne_prefix());
    let bytes = instruction.memory_size().size() as u32;
    let kinds: Vec<_> = instruction.op_kinds().collect();
    let places = [(OpKind::MemorySegRSI, Register::RSI, false), (OpKind::MemoryESRDI, Register::RDI, stores)];
    places.into_iter().filter(move |(kind, ..)| kinds.contains(kind)).map(move |(_, register, is_written)| {
        let count = is_counted.then_some(Probe::Register(Register::RCX));
        let probes = [Probe::Register(register)].into_iter().chain(count).collect();
        let shape = if is_counted { Shape::Counted } else { Shape::Contiguous };
        Operand { instruction: index, is_read: !is_written, is_written, shape, bytes, probes }
    })
}

fn shape(instruction: &Instruction) -> (Shape, u32, Vec<Probe>) {
    use Mnemonic::*;
    let size = instruction.memory_size();
    let (bytes, element) = (size.size() as u32, size.element_size() as u32);
    let opmask = |lanes: u32| Probe::Mask { register: instruction.op_mask(), lanes: lanes as u8 };
    let signs = |operand| Probe::Signs { register: instruction.op_register(operand), element_bytes: element as u8 };
    let is_masked = instruction.op_mask() != Register::None;
    if let Some(is_wide) = instruction.vsib() {
        let (index, index_bytes) = (instruction.memory_index(), if is_wide { 8 } else { 4 });
        let data = instruction.op_register(u32::from(instruction.op0_kind() == OpKind::Memory));
        let lanes = (index.size() as u32 / index_bytes).min(data.size() as u32 / element).max(1);
        let shape = Shape::Indexed { element, index_bytes, scale: instruction.memory_index_scale() };
        return (shape, lanes * element, vec![if is_masked { opmask(lanes) } else { signs(2) }, Probe::Vector(index)]);
    }
    match instruction.mnemonic() {
        _ if bytes == 0 || instruction.is_save_restore_instruction() => {
            (Shape::Contiguous, SAVED_STATE_BYTES, Vec::new())
        }
        Vmaskmovps | Vmaskmovpd | Vpmaskmovd | Vpmaskmovq => (Shape::Masked { element }, bytes, vec![signs(1)]),
        _ if !is_masked || instruction.is_broadcast() => (Shape::Contiguous, bytes, Vec::new()),
        Vcompresspd | Vcompressps | Vpcompressb | Vpcompressw | Vpcompressd | Vpcompressq | Vexpandpd | Vexpandps
        | Vpexpandb | Vpexpandw | Vpexpandd | Vpexpandq => {
            (Shape::Packed { element }, bytes, vec![opmask(bytes / element)])
        }
        _ if is_spreading(instruction) => (Shape::Contiguous, bytes, Vec::new()),
        _ => (Shape::Masked { element }, bytes, vec![opmask(bytes / element)]),
    }
}

/// Whether a lane of the result may come from another lane of memory, so that the mask says nothing about memory.
fn is_spreading(instruction: &Instruction) -> bool {
    instruction.op0_kind() != OpKind::Memory && crate::ssa::is_shuffle(instruction.mnemonic())
}
