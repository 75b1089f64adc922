//! Numbers and constant expressions.

use super::Result;
use super::tokens::{Kind, Tokens};

#[derive(Clone, Copy, Debug)]
pub(super) enum Constant {
    Integer(i64),
    Single(u32),
    Double(u64),
}

/// From the loosest to the tightest, as in C.
const OPERATORS: [&[&str]; 6] = [&["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

impl Tokens<'_> {
    pub fn constant(&mut self) -> Result<Constant> {
        self.operation(0)
    }

    pub fn integer(&mut self) -> Result<i64> {
        let start = self.next;
        match self.constant()? {
            Constant::Integer(value) => Ok(value),
            _ => Err(start.error("expected an integer, found a floating-point number")),
        }
    }

    /// The `+4` or `-4` after a name, or else 0.
    pub fn offset(&mut self) -> Result<i64> {
        if self.eat("+") || self.is("-") { self.integer() } else { Ok(0) }
    }

    /// A literal that is not negative.
    pub fn count<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let (Kind::Number, Some(Constant::Integer(value))) = (self.next.kind, literal(self.next.text)) else {
            return Err(self.expected("an integer"));
        };
        let token = self.take();
        T::try_from(value as u64).map_err(|_| token.complain("is too large"))
    }

    fn operation(&mut self, loosest: usize) -> Result<Constant> {
        let mut left = self.term()?;
        while let Some(level) = (loosest..OPERATORS.len()).find(|&level| OPERATORS[level].contains(&self.next.text)) {
            let operator = self.take();
            let right = self.operation(level + 1)?;
            left = apply(operator.text, left, right).ok_or_else(|| operator.complain("cannot take these operands"))?;
        }
        Ok(left)
    }

    fn term(&mut self) -> Result<Constant> {
        if self.next.kind == Kind::Number {
            let token = self.take();
            return literal(token.text).ok_or_else(|| token.complain("is not a number of at most 64 bits"));
        }
        if self.eat("WARP_SZ") {
            return Ok(Constant::Integer(32));
        }
        if self.eat("(") {
            let inside = self.nested(Self::constant)?;
            return self.expect(")").map(|()| inside);
        }
        if !["-", "+", "~", "!"].contains(&self.next.text) {
            return Err(self.expected("a value"));
        }
        let operator = self.take();
        match (operator.text, self.nested(Self::term)?) {
            ("+", value) => Ok(value),
            ("-", Constant::Integer(value)) => Ok(Constant::Integer(value.wrapping_neg())),
            ("-", Constant::Single(bits)) => Ok(Constant::Single(bits ^ 1 << 31)),
            ("-", Constant::Double(bits)) => Ok(Constant::Double(bits ^ 1 << 63)),
            ("~", Constant::Integer(value)) => Ok(Constant::Integer(!value)),
            ("!", Constant::Integer(value)) => Ok(Constant::Integer((value == 0).into())),
            _ => Err(operator.complain("needs an integer")),
        }
    }
}

fn apply(operator: &str, left: Constant, right: Constant) -> Option<Constant> {
    match (left, right) {
        (Constant::Integer(left), Constant::Integer(right)) => Some(Constant::Integer(match operator {
            "|" => left | right,
            "^" => left ^ right,
            "&" => left & right,
            "<<" => left.checked_shl(right.try_into().ok()?)?,
            ">>" => left.checked_shr(right.try_into().ok()?)?,
            "+" => left.wrapping_add(right),
            "-" => left.wrapping_sub(right),
            "*" => left.wrapping_mul(right),
            "/" => left.checked_div(right)?,
            _ => (left as u64).checked_rem(right as u64)? as i64,
        })),
        (Constant::Double(left), Constant::Double(right)) => {
            let (left, right) = (f64::from_bits(left), f64::from_bits(right));
            let result = match operator {
                "+" => left + right,
                "-" => left - right,
                "*" => left * right,
                "/" => left / right,
                _ => return None,
            };
            Some(Constant::Double(result.to_bits()))
        }
        _ => None,
    }
}

fn literal(text: &str) -> Option<Constant> {
    let integer = |digits: &str, radix| {
        let value = u64::from_str_radix(digits.strip_suffix('U').unwrap_or(digits), radix).ok()?;
        Some(Constant::Integer(value as i64))
    };
    match text.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => integer(digits, 16),
        Some(("0b" | "0B", digits)) => integer(digits, 2),
        Some(("0f" | "0F", digits)) if digits.len() == 8 => u32::from_str_radix(digits, 16).ok().map(Constant::Single),
        Some(("0d" | "0D", digits)) if digits.len() == 16 => u64::from_str_radix(digits, 16).ok().map(Constant::Double),
        _ if text.contains(['.', 'e', 'E']) => Some(Constant::Double(text.parse::<f64>().ok()?.to_bits())),
        _ => integer(text, if text.starts_with('0') { 8 } else { 10 }),
    }
}
