//! Runs a kernel that is given as the text of its body.

use std::collections::HashMap;
use std::sync::Arc;

use fold_emulator::{Counts, Launch, Memory, Observer, Options, Outcome, Program, Unobserved};
use fold_ptx::Module;

/// The body finds its thread in `%t`, its block in `%b`, the data at `%data`, and its own word of them at `%own`.
pub struct Kernel {
    pub declarations: &'static str,
    pub body: String,
    pub blocks: u32,
    pub threads: u32,
    pub data: Vec<u32>,
    pub options: Options,
}

pub struct Run {
    pub data: Vec<u32>,
    pub outcome: Outcome,
    module: Arc<Module>,
}

pub const SCALAR: Options = Options { workers: 1, is_scalar: true, reports_values: false, cancel: None };
pub const FAST: Options = Options { workers: 3, is_scalar: false, ..SCALAR };

impl Kernel {
    pub fn new(blocks: u32, threads: u32, body: &str) -> Kernel {
        let data = vec![0; (blocks * threads) as usize];
        Kernel { declarations: "", body: body.into(), blocks, threads, data, options: FAST }
    }

    /// Also checks that the slow twin agrees.
    pub fn run(self) -> Run {
        let run = self.observe(&mut Unobserved);
        let slow = Kernel { options: SCALAR, ..self }.observe(&mut Unobserved);
        assert_eq!(run.outcome, slow.outcome);
        assert_eq!(run.data, slow.data);
        run
    }

    pub fn parses(&self) -> bool {
        fold_ptx::parse(self.text().as_bytes()).is_ok()
    }

    fn text(&self) -> String {
        let Kernel { declarations, body, .. } = self;
        format!(
            ".version 8.0\n.target sm_90\n.address_size 64\n{declarations}
            .entry test(.param .u64 data) {{
                .reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<8>, %t, %b, %i; .reg .b64 %d<8>, %data, %own;
                mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mov.u32 %i, %ntid.x; mad.lo.u32 %i, %b, %i, %t;
                ld.param.u64 %data, [data]; mad.wide.u32 %own, %i, 4, %data;
                {body}
                ret;
            }}"
        )
    }

    pub fn observe(&self, observer: &mut impl Observer) -> Run {
        let module = Arc::new(fold_ptx::parse(self.text().as_bytes()).unwrap());
        let (mut memory, bytes) = (Memory::default(), 4 * self.data.len() as u64);
        let address = memory.allocate(bytes).unwrap();
        let content: Vec<u8> = self.data.iter().flat_map(|word| word.to_le_bytes()).collect();
        memory.bytes_mut(address, bytes).unwrap().copy_from_slice(&content);
        let launch = Launch {
            kernel: module.function("test").unwrap(),
            grid: [self.blocks, 1, 1],
            block: [self.threads, 1, 1],
            dynamic_shared_bytes: 0,
            arguments: &[address.to_le_bytes().into()],
        };
        let mut program = Program::load(Arc::clone(&module), &mut memory, &HashMap::new()).unwrap();
        let outcome = program.launch(&launch, &mut memory, &self.options, observer);
        let words = memory.bytes(address, bytes).unwrap().as_chunks().0;
        Run { data: words.iter().map(|&word| u32::from_le_bytes(word)).collect(), outcome, module }
    }
}

impl Run {
    /// Of the one instruction that ran and has this text in it.
    pub fn counts(&self, text: &str) -> Counts {
        let found: Vec<_> =
            self.outcome.counts.iter().filter(|(site, _)| self.module.text(*site).contains(text)).collect();
        assert_eq!(found.len(), 1, "{text}");
        found[0].1
    }

    /// The data after a launch without mistakes.
    pub fn result(&self) -> &[u32] {
        assert_eq!((&self.outcome.fault, &self.outcome.strays[..]), (&None, &[][..]));
        &self.data
    }

    pub fn fault(&self) -> String {
        let fault = self.outcome.fault.as_ref().unwrap();
        format!("{}/{} {}", fault.block[0], fault.thread[0], fault.cause)
    }
}

/// The results of instructions that read `%a`, `%c` and `%e` and write `%z`, for each of the `inputs`.
pub fn evaluate(instructions: &str, inputs: &[[u64; 3]]) -> Vec<u64> {
    let body = format!(
        ".reg .b64 %a, %c, %e, %z; mad.wide.u32 %own, %i, 32, %data;
        ld.global.v2.u64 {{%a, %c}}, [%own]; ld.global.u64 %e, [%own+16];
        {instructions}; st.global.u64 [%own+24], %z;"
    );
    let words = inputs.iter().flat_map(|&[a, b, c]| [a, b, c, 0]).flat_map(|it| [it as u32, (it >> 32) as u32]);
    let threads = inputs.len().min(100) as u32;
    let run = Kernel { data: words.collect(), ..Kernel::new(inputs.len() as u32 / threads, threads, &body) }.run();
    run.result().chunks(8).map(|words| u64::from(words[6]) | u64::from(words[7]) << 32).collect()
}

/// As [`evaluate`], for one instruction with so many sources, whose operands have so many bits.
pub fn apply(instruction: &str, result_bits: u32, source_bits: &[u32], inputs: &[[u64; 3]]) -> Vec<u64> {
    let name = |bits, index| format!("%{}{index}", ["h", "r", "d"][(bits / 32) as usize]);
    let (mut text, mut operands) = (String::new(), name(result_bits, 0));
    for (index, (&bits, source)) in source_bits.iter().zip(["%a", "%c", "%e"]).enumerate() {
        text += &format!("cvt.u{bits}.u64 {}, {source}; ", name(bits, index + 1));
        operands += &format!(", {}", name(bits, index + 1));
    }
    evaluate(&format!("{text}{instruction} {operands}; cvt.u64.u{result_bits} %z, {}", name(result_bits, 0)), inputs)
}
