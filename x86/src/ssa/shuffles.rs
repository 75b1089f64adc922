//! Where each byte of a shuffle's result comes from.

use iced_x86::{Instruction, OpKind};

use super::places::immediate;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// A byte of one of the sources, which are counted in the order of the operands.
    Source { index: usize, byte: usize },
    /// Zero, or what a register holds beyond the instruction's width.
    Nowhere,
}

const LANE: usize = 16;

pub(super) struct Shuffle {
    /// In lower case, without the `v`.
    name: String,
    immediate: Option<usize>,
    sources: usize,
    /// The bytes of its result.
    width: usize,
    /// The bytes of its last source, or of a result that may go to memory.
    part: usize,
    element: usize,
    is_store: bool,
}

impl Shuffle {
    pub fn new(instruction: &Instruction, sources: usize) -> Shuffle {
        let name = format!("{:?}", instruction.mnemonic()).to_ascii_lowercase();
        let (size, is_store) = (instruction.memory_size(), instruction.op0_kind() == OpKind::Memory);
        Shuffle {
            name: name.strip_prefix('v').unwrap_or(&name).into(),
            immediate: immediate(instruction, instruction.op_count() - 1).map(|bits| usize::from(bits as u8)),
            sources,
            width: if is_store { size.size() } else { instruction.op0_register().size() },
            part: size.size(),
            element: size.element_size(),
            is_store,
        }
    }

    /// The origin of byte `at` of the result, if the instruction is known. `constant` gives a byte of a source.
    pub fn origin(&self, at: usize, constant: impl Fn(usize, usize) -> Option<u8>) -> Option<Origin> {
        if at >= self.width {
            return Some(Origin::Nowhere);
        }
        let origin = match self.immediate {
            Some(bits) => self.by_immediate(at, bits),
            None => self.by_table(at, constant).or_else(|| self.fixed(at)),
        };
        origin.filter(|origin| !matches!(origin, Origin::Source { index, .. } if *index >= self.sources))
    }

    fn fixed(&self, at: usize) -> Option<Origin> {
        let (lane, within) = (at / LANE * LANE, at % LANE);
        let unpacked = self.name.trim_start_matches('p').strip_prefix("unpck");
        if let Some((half, kind)) = unpacked.map(|rest| rest.split_at(1)) {
            let element = [("bw", 1), ("wd", 2), ("dq", 4), ("ps", 4), ("qdq", 8), ("pd", 8)];
            let element = element.iter().find(|known| known.0 == kind)?.1;
            let (slot, start) = (within / element, if half == "h" { LANE / 2 } else { 0 });
            return from(slot % 2, lane + start + slot / 2 * element + at % element);
        }
        match &*self.name {
            "movsldup" => from(0, at & !4),
            "movshdup" => from(0, at | 4),
            "movddup" => from(0, at & !8),
            "movhps" | "movhpd" if self.is_store => from(0, at + 8),
            "movhps" | "movhpd" | "movlhps" => from(at / 8, at % 8),
            "movhlps" if at < 8 => from(self.sources - 1, at + 8),
            "movhlps" => from(0, at),
            "movss" | "movsd" if self.sources == 2 => from(usize::from(at < self.part), at),
            name if name.contains("broadcast") && !name.contains("broadcastm") => from(0, at.checked_rem(self.part)?),
            _ => None,
        }
    }

    fn by_table(&self, at: usize, constant: impl Fn(usize, usize) -> Option<u8>) -> Option<Origin> {
        if self.name == "pshufb" {
            let choice = usize::from(constant(1, at)?);
            return if choice < 128 { from(0, at / LANE * LANE + choice % LANE) } else { Some(Origin::Nowhere) };
        }
        let rest = self.name.strip_prefix("perm")?;
        let (indices, tables, kind): (_, &[usize], _) = match rest.split_at_checked(2) {
            Some(("t2", kind)) => (1, &[0, 2], kind),
            Some(("i2", kind)) => (0, &[1, 2], kind),
            _ => (0, &[1], rest),
        };
        let element = [("b", 1), ("w", 2), ("d", 4), ("ps", 4), ("q", 8), ("pd", 8)];
        let element = element.iter().find(|known| known.0 == kind)?.1;
        let byte = usize::from(constant(indices, at / element * element)?) * element + at % element;
        from(tables[byte / self.width % tables.len()], byte % self.width)
    }

    fn by_immediate(&self, at: usize, bits: usize) -> Option<Origin> {
        let (lane, within) = (at / LANE * LANE, at % LANE);
        let field = |index: usize, width: usize| bits >> (index * width) & ((1 << width) - 1);
        // Of two sources side by side, the second being the lower.
        let joined = |start: usize, size: usize, byte: usize| match byte / size {
            half @ 0..2 => from(1 - half, start + byte % size),
            _ => Some(Origin::Nowhere),
        };
        let blended = |element: usize| from(field(at / element % 8, 1), at);
        match &*self.name {
            "pshufd" | "permilps" => from(0, lane + field(within / 4, 2) * 4 + at % 4),
            "shufps" => from(within / 8, lane + field(within / 4, 2) * 4 + at % 4),
            "permilpd" => from(0, lane + field(at / 8, 1) * 8 + at % 8),
            "shufpd" => from(within / 8, lane + field(at / 8, 1) * 8 + at % 8),
            "pshuflw" | "pshufhw" if (within < 8) != (self.name == "pshuflw") => from(0, at),
            "pshuflw" | "pshufhw" => from(0, at / 8 * 8 + field(at % 8 / 2, 2) * 2 + at % 2),
            "permq" | "permpd" => from(0, at / 32 * 32 + field(at % 32 / 8, 2) * 8 + at % 8),
            "perm2f128" | "perm2i128" => match field(at / LANE, 4) {
                8.. => Some(Origin::Nowhere),
                half => from(half / 2 % 2, half % 2 * LANE + within),
            },
            "shuff32x4" | "shuff64x2" | "shufi32x4" | "shufi64x2" => {
                from(2 * at / self.width, field(at / LANE, self.width / 32) * LANE + within)
            }
            "blendps" | "pblendd" => blended(4),
            "blendpd" => blended(8),
            "pblendw" => blended(2),
            "palignr" => joined(lane, LANE, within + bits),
            "alignd" | "alignq" => joined(0, self.width, at + bits * self.element % self.width),
            "psrldq" if within + bits < LANE => from(0, at + bits),
            "pslldq" if within >= bits => from(0, at - bits),
            "psrldq" | "pslldq" => Some(Origin::Nowhere),
            "insertps" if field(at / 4, 1) == 1 => Some(Origin::Nowhere),
            "insertps" if at / 4 == field(2, 2) => from(1, field(3, 2) * 4 + at % 4),
            "insertps" => from(0, at),
            name if name.starts_with("extract") || name.starts_with("pextr") => {
                let whole = if self.part < LANE { LANE } else { 4 * LANE };
                if at < self.part { from(0, bits * self.part % whole + at) } else { Some(Origin::Nowhere) }
            }
            name if (name.starts_with("insert") || name.starts_with("pinsr")) && self.part > 0 => {
                if at / self.part == bits % (self.width / self.part) { from(1, at % self.part) } else { from(0, at) }
            }
            _ => None,
        }
    }
}

fn from(index: usize, byte: usize) -> Option<Origin> {
    Some(Origin::Source { index, byte })
}

#[cfg(test)]
mod tests {
    use iced_x86::{Decoder, DecoderOptions};

    use super::*;

    /// The origins of the result's 4-byte elements, as `a0` for the first source's first. Tables count down from 15.
    fn elements(code: &[u8], sources: usize) -> String {
        let shuffle = Shuffle::new(&Decoder::new(64, code, DecoderOptions::NONE).decode(), sources);
        let name = |at| match shuffle.origin(at, |_, byte| Some(15 - byte as u8 / 2)) {
            Some(Origin::Source { index, byte }) => format!("{}{}", ["a", "b", "c"][index], byte / 4),
            Some(Origin::Nowhere) => "0".into(),
            None => "?".into(),
        };
        (0..shuffle.width).step_by(4).map(name).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn origins_are_those_of_the_manual() {
        let cases: [(&str, &[u8], usize, &str); 13] = [
            ("shufps 0x88", &[0x0f, 0xc6, 0xc1, 0x88], 2, "a0 a2 b0 b2"),
            ("unpckhps", &[0x0f, 0x15, 0xc1], 2, "a2 b2 a3 b3"),
            ("vunpcklpd ymm", &[0xc5, 0xf5, 0x14, 0xc2], 2, "a0 a1 b0 b1 a4 a5 b4 b5"),
            ("pshufd 0x1b", &[0x66, 0x0f, 0x70, 0xc1, 0x1b], 1, "a3 a2 a1 a0"),
            ("palignr 4", &[0x66, 0x0f, 0x3a, 0x0f, 0xc1, 4], 2, "b1 b2 b3 a0"),
            ("vpermpd 0xd8", &[0xc4, 0xe3, 0xfd, 0x01, 0xc1, 0xd8], 1, "a0 a1 a4 a5 a2 a3 a6 a7"),
            ("vperm2f128 0x31", &[0xc4, 0xe3, 0x75, 0x06, 0xc2, 0x31], 2, "a4 a5 a6 a7 b4 b5 b6 b7"),
            ("vinsertf128 1", &[0xc4, 0xe3, 0x75, 0x18, 0xc2, 1], 2, "a0 a1 a2 a3 b0 b1 b2 b3"),
            ("vextractf128 1", &[0xc4, 0xe3, 0x7d, 0x19, 0xc8, 1], 1, "a4 a5 a6 a7"),
            ("pextrd 2", &[0x66, 0x0f, 0x3a, 0x16, 0xc8, 2], 1, "a2"),
            ("valignd ymm 3", &[0x62, 0xf3, 0x75, 0x28, 0x03, 0xc2, 3], 2, "b3 b4 b5 b6 b7 a0 a1 a2"),
            ("vpermt2ps ymm", &[0x62, 0xf2, 0x75, 0x28, 0x7f, 0xc2], 3, "c7 c5 c3 c1 a7 a5 a3 a1"),
            ("vpermilps by table", &[0xc4, 0xe2, 0x71, 0x0c, 0xc2], 2, "? ? ? ?"),
        ];
        for (name, code, sources, expected) in cases {
            assert_eq!(elements(code, sources), expected, "{name}");
        }
    }
}
