//! Runs routines that are written out by hand in a real process, and compares their records word by word.

use fold_folder::facts::BlockId;
use fold_x86::{Block, Exit, Memory, Probe, Routine, Summary};
use iced_x86::{Decoder, DecoderOptions, Register};

use super::{Target, Trap};
use crate::process::{Child, Registers, Stop};
use crate::region::{Slot, buffer};
use crate::session::load;

const START: u64 = 0x1000;
const END: Exit = Exit::Leave(0x9000);

struct Nowhere;

impl Memory for Nowhere {
    fn read(&self, _: u64, _: &mut [u8]) -> usize {
        0
    }
}

impl Target for Nowhere {
    fn is_volatile(&self, _: u64) -> bool {
        false
    }
}

fn block(id: u32, code: &[u8], probes: &[(usize, Probe)], exit: Exit) -> Block {
    let instructions = Decoder::with_ip(64, code, START, DecoderOptions::NONE).into_iter().collect();
    let (id, probes) = (Some(BlockId(id)), probes.to_vec());
    Block { address: START, enterable: false, instructions, id, probes, exit, summary: None }
}

fn summarised(code: &[u8], exit: Exit) -> Block {
    Block { id: None, summary: Some(0), ..block(0, code, &[], exit) }
}

/// General register number `n` starts as `100 + n`, but for the stack pointer.
fn records(blocks: Vec<Block>, summaries: Vec<Summary>) -> Vec<u64> {
    let child = Child::launch(&["true".into()]).unwrap();
    let (mut image, registers) = load(child.id).unwrap();
    image.cache.install(&Routine { blocks, summaries }, &Nowhere).unwrap();
    let (region, start) = (&image.region, buffer(0).start);
    region.set(Slot::CURSOR, region.base + start as u64);
    region.set(Slot::LIMIT, region.base + buffer(0).end as u64);
    let [rax, rcx, rdx, rbx, _, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15] =
        std::array::from_fn(|number| 100 + number as u64);
    let registers = Registers { rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15, ..registers };
    let rip = image.cache.block(START).unwrap();
    child.id.set_registers(Registers { rip, gs_base: region.base, ..registers }).unwrap();
    child.id.resume(0).unwrap();
    assert_eq!(child.id.wait().unwrap(), Stop::Syscall);
    assert_eq!(image.cache.traps.at(child.id.registers().unwrap().rip), Some(Trap::Miss));
    region.records(start..(region.get(Slot::CURSOR) - region.base) as usize).to_vec()
}

/// The words of one block that has these probes before its last instruction.
fn probed(code: &[u8], probes: &[Probe]) -> Vec<u64> {
    let mut block = block(7, code, &[], END);
    block.probes = probes.iter().map(|&probe| (block.instructions.len() - 1, probe)).collect();
    records(vec![block], Vec::new()).split_off(1)
}

#[test]
fn addresses() {
    let cases: [(&[u8], u64); 5] = [
        (&[0x0f, 0x18, 0x0b], 103),                                            // prefetcht0 [rbx]
        (&[0x43, 0x0f, 0x18, 0x4c, 0x93, 0xf8], 111 + 4 * 110 - 8),            // [r11 + 4 * r10 - 8]
        (&[0x0f, 0x18, 0x0c, 0xcd, 0xff, 0xff, 0xff, 0xff], 8 * 101 - 1),      // [8 * rcx - 1]
        (&[0x67, 0x0f, 0x18, 0x48, 0x80], (100_u32.wrapping_sub(128)).into()), // [eax - 128]
        (&[0x0f, 0x18, 0x0d, 0x10, 0, 0, 0], START + 7 + 16),                  // [rip + 16]
    ];
    for (code, address) in cases {
        assert_eq!(probed(code, &[Probe::Address]), [address]);
    }
}

#[test]
fn slots_are_zero_extended() {
    let slot = |bytes| Probe::Slot { base: Register::RSP, displacement: 0, bytes };
    // push -2; nop
    assert_eq!(probed(&[0x6a, 0xfe, 0x90], &[slot(4), slot(8)]), [0xffff_fffe, u64::MAX - 1]);
}

#[test]
fn signs_and_vectors() {
    if is_x86_feature_detected!("avx2") {
        // vpcmpeqd xmm9, xmm0, xmm0; nop
        let code = [0xc5, 0x79, 0x76, 0xc8, 0x90];
        let signs = |register| [1, 4, 8].map(|element_bytes| Probe::Signs { register, element_bytes });
        assert_eq!(probed(&code, &signs(Register::XMM9)), [0xffff, 0xf, 0x3]);
        assert_eq!(probed(&code, &signs(Register::YMM9)), [0xffff, 0xf, 0x3]);
        let vectors = [Probe::Vector(Register::YMM9), Probe::Vector(Register::XMM9)];
        assert_eq!(probed(&code, &vectors), [!0, !0, 0, 0, !0, !0]);
    }
}

#[test]
fn masks_and_the_indices_of_a_gather() {
    if is_x86_feature_detected!("avx512bw") {
        let code = [
            &[0xc4, 0xe1, 0xfc, 0x46, 0xd0][..],               // kxnorq k2, k0, k0
            &[0x62, 0xe2, 0xfd, 0x48, 0x7c, 0xcb],             // vpbroadcastq zmm17, rbx
            &[0x62, 0xf2, 0xfd, 0x41, 0x91, 0x44, 0xc8, 0x01], // vpgatherqq zmm0 {k1}, [rax + 8 * zmm17 + 8]
        ];
        let mask = |lanes| Probe::Mask { register: Register::K2, lanes };
        let words = probed(&code.concat(), &[Probe::Address, mask(16), mask(64), Probe::Vector(Register::ZMM17)]);
        assert_eq!(words, [&[108, 0xffff, !0][..], &[103; 8]].concat());
    }
}

#[test]
fn a_summary_logs_once_whichever_way_its_loop_is_left() {
    let all = (0..16).filter(|&number| number != 4);
    let entry: Vec<_> = all.clone().map(|number| Probe::Register(Register::RAX + number as u32)).collect();
    let expected: Vec<_> = [1, 9].into_iter().chain(all.map(|number| 100 + number)).chain([111 + 101, 2, 0]).collect();
    // inc r11, in the header; dec rcx, then jnz or jz
    for (condition, taken, not_taken) in [(0x75, 1, 3), (0x74, 3, 1)] {
        let blocks = vec![
            block(1, &[], &[], Exit::Next(1)),
            summarised(&[0x49, 0xff, 0xc3], Exit::Next(2)),
            summarised(&[0x48, 0xff, 0xc9, condition, 0], Exit::Branch { taken, not_taken }),
            block(2, &[], &[(0, Probe::Register(Register::RCX))], END),
        ];
        let summary = Summary { id: BlockId(9), entry: entry.clone(), exit: Probe::Register(Register::R11) };
        assert_eq!(records(blocks, vec![summary]), expected);
    }
}

#[test]
fn a_loop_may_be_entered_below_its_first_block_and_again_later() {
    let blocks = vec![
        block(1, &[0x6a, 0x02, 0x5a], &[], Exit::Next(1)), // push 2; pop rdx
        block(2, &[0x6a, 0x03, 0x59], &[], Exit::Next(3)), // push 3; pop rcx
        summarised(&[0x48, 0xff, 0xc0], Exit::Next(3)),    // inc rax
        summarised(&[0xe2, 0], Exit::Branch { taken: 2, not_taken: 4 }), // loop
        block(3, &[0xff, 0xca, 0x75, 0], &[], Exit::Branch { taken: 1, not_taken: 5 }), // dec edx; jnz
        block(4, &[], &[], END),
    ];
    let counter = Probe::Register(Register::RAX);
    let summary = Summary { id: BlockId(9), entry: vec![counter], exit: counter };
    assert_eq!(records(blocks, vec![summary]), [1, 2, 9, 100, 102, 3, 2, 9, 102, 104, 3, 4]);
}
