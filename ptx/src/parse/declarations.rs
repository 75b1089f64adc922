//! Variables, their initialisers, and the signatures of functions.

use super::constants::Constant;
use super::tokens::{Kind, Token, Tokens};
use super::{Globals, MAX_INITIAL_ELEMENTS, Result};
use crate::{Function, Initial, Linkage, Space, Type, Variable};

/// What comes before the names in a declaration.
#[derive(Clone, Copy)]
pub(super) struct Specifiers {
    pub space: Space,
    pub linkage: Linkage,
    pub kind: Type,
    /// The elements of a vector, or 1.
    pub width: u64,
    alignment: u64,
    is_managed: bool,
}

pub(super) fn space_named(directive: &str) -> Option<Space> {
    Some(match directive {
        ".reg" => Space::Register,
        ".global" => Space::Global,
        ".const" => Space::Constant,
        ".shared" => Space::Shared,
        ".local" => Space::Local,
        ".param" => Space::Parameter,
        _ => return None,
    })
}

impl<'a> Tokens<'a> {
    pub fn linkage(&mut self) -> Linkage {
        let linkage = match self.next.text {
            ".visible" => Linkage::Visible,
            ".extern" => Linkage::Extern,
            ".weak" => Linkage::Weak,
            ".common" => Linkage::Common,
            _ => return Linkage::Private,
        };
        self.take();
        linkage
    }

    pub fn specifiers(&mut self, linkage: Linkage) -> Result<Specifiers> {
        let space = space_named(self.next.text).ok_or_else(|| self.expected("a declaration"))?;
        self.take();
        let (mut kind, mut width, mut alignment, mut is_managed) = (None, 1, None, false);
        while self.next.kind == Kind::Dotted {
            let word = self.take();
            match &word.text[1..] {
                "align" => alignment = Some(self.alignment()?),
                "attribute" => is_managed |= self.attributes()?,
                "ptr" => self.skip_pointee()?,
                "v2" => width = 2,
                "v4" => width = 4,
                "v8" => width = 8,
                "texref" | "samplerref" | "surfref" => kind = Some(Type::Bits(64)),
                name => kind = Some(Type::named(name).ok_or_else(|| word.complain("is not a type"))?),
            }
        }
        let kind = kind.ok_or_else(|| self.expected("a type"))?;
        let alignment = alignment.unwrap_or(kind.bytes() * width);
        Ok(Specifiers { space, linkage, kind, width, alignment, is_managed })
    }

    fn alignment(&mut self) -> Result<u64> {
        let token = self.next;
        let bytes: u32 = self.count()?;
        if bytes.is_power_of_two() { Ok(bytes.into()) } else { Err(token.complain("is not a power of two")) }
    }

    /// The space and alignment after `.ptr` are hints about what the parameter points to.
    fn skip_pointee(&mut self) -> Result<()> {
        if space_named(self.next.text).is_some() {
            self.take();
        }
        if self.eat(".align") {
            self.alignment()?;
        }
        Ok(())
    }

    /// Whether the list holds `.managed`.
    fn attributes(&mut self) -> Result<bool> {
        self.expect("(")?;
        let names = self.until(")", |tokens| {
            let name = tokens.dotted().ok_or_else(|| tokens.expected("an attribute"))?;
            if tokens.eat("(") {
                tokens.until(")", Self::integer)?;
            }
            Ok(name)
        })?;
        Ok(names.contains(&"managed"))
    }

    /// What follows a variable's name: its dimensions and its initialiser.
    pub fn variable(&mut self, name: Token<'a>, of: Specifiers, globals: &mut Globals<'a>) -> Result<Variable> {
        let mut dimensions = self.dimensions()?;
        dimensions.extend((of.width > 1).then_some(of.width));
        let bytes = dimensions.iter().try_fold(of.kind.bytes(), |product, &count| product.checked_mul(count.max(1)));
        if bytes.is_none_or(|bytes| bytes > 1 << 40) {
            return Err(name.complain("is larger than the limit of 1 TiB"));
        }
        let mut initialiser = Initialiser { kind: of.kind, values: Vec::new(), globals };
        if self.eat("=") {
            let rows = initialiser.read(self, &dimensions)?;
            if let Some(unstated @ 0) = dimensions.first_mut() {
                *unstated = rows;
            }
        }
        let elements = dimensions.into_iter().reduce(u64::saturating_mul);
        let Specifiers { space, linkage, kind, alignment, is_managed, .. } = of;
        let (name, initial) = (name.text.into(), initialiser.values);
        Ok(Variable { name, space, linkage, kind, alignment, elements, is_managed, initial })
    }

    /// Only the first may be 0, for one that is not stated.
    fn dimensions(&mut self) -> Result<Vec<u64>> {
        let mut dimensions = Vec::new();
        while self.eat("[") {
            let start = self.next;
            let count = if self.is("]") { 0 } else { self.integer()? };
            if count < 0 || count == 0 && !dimensions.is_empty() {
                return Err(start.error("this dimension needs a positive size"));
            }
            dimensions.push(count as u64);
            self.expect("]")?;
        }
        Ok(dimensions)
    }

    /// What follows `.func`, `.entry` or `.callprototype`, up to the body. The token is the name.
    pub fn signature(&mut self, globals: &mut Globals<'a>) -> Result<(Token<'a>, Function)> {
        if self.eat(".attribute") {
            self.attributes()?;
        }
        let results = self.parameters(globals)?;
        let name = self.name()?;
        let parameters = self.parameters(globals)?;
        let mut directives = Vec::new();
        while let Some(directive) = self.tuning_directive() {
            if directive == "pragma" {
                self.until(";", Self::quoted)?;
                continue;
            }
            let values = if self.next.kind == Kind::Number { self.separated(Self::count)? } else { Vec::new() };
            directives.push((directive.into(), values));
        }
        Ok((name, Function { name: name.text.into(), results, parameters, directives, ..Function::default() }))
    }

    /// A declaration may lack its semicolon, so the start of the next one ends its directives.
    fn tuning_directive(&mut self) -> Option<&'a str> {
        let starts_item = [".visible", ".extern", ".weak", ".common", ".func", ".entry", ".file", ".section", ".alias"];
        if starts_item.contains(&self.next.text) || space_named(self.next.text).is_some() {
            None
        } else {
            self.dotted()
        }
    }

    fn parameters(&mut self, globals: &mut Globals<'a>) -> Result<Vec<Variable>> {
        if !self.eat("(") {
            return Ok(Vec::new());
        }
        self.until(")", |tokens| {
            if !tokens.is(".param") && !tokens.is(".reg") {
                return Err(tokens.expected("`.param` or `.reg`"));
            }
            let specifiers = tokens.specifiers(Linkage::Private)?;
            let name = tokens.name()?;
            let parameter = tokens.variable(name, specifiers, globals)?;
            match (parameter.space, parameter.elements) {
                (Space::Register, Some(_)) => Err(name.complain("must be a scalar, or be declared with `.param`")),
                _ => Ok(parameter),
            }
        })
    }
}

struct Initialiser<'a, 'g> {
    kind: Type,
    values: Vec<Initial>,
    globals: &'g mut Globals<'a>,
}

impl<'a> Initialiser<'a, '_> {
    /// Returns the number of items at this level of braces.
    fn read(&mut self, tokens: &mut Tokens<'a>, dimensions: &[u64]) -> Result<u64> {
        let Some((&rows, inner)) = dimensions.split_first() else {
            self.reserve(1, tokens.next)?;
            let value = self.element(tokens)?;
            self.values.push(value);
            return Ok(1);
        };
        let (start, stride) = (self.values.len() as u64, inner.iter().product::<u64>());
        let mut row = 0;
        tokens.expect("{")?;
        tokens.until("}", |tokens| {
            if row == rows && rows != 0 {
                return Err(tokens.next.error(format!("the array has only {rows} elements")));
            }
            let zeros = start + row * stride - self.values.len() as u64;
            self.reserve(zeros, tokens.next)?;
            self.values.extend((0..zeros).map(|_| Initial::Bits(0)));
            row += 1;
            self.read(tokens, inner).map(drop)
        })?;
        Ok(row)
    }

    fn reserve(&mut self, elements: u64, at: Token) -> Result<()> {
        self.globals.initial_elements += elements;
        if self.globals.initial_elements > MAX_INITIAL_ELEMENTS {
            return Err(at.error(format!("the initialisers pass the limit of {MAX_INITIAL_ELEMENTS} elements")));
        }
        Ok(())
    }

    fn element(&mut self, tokens: &mut Tokens<'a>) -> Result<Initial> {
        let start = tokens.next;
        if start.kind == Kind::Name && !tokens.is("WARP_SZ") {
            return self.address(tokens, None);
        }
        let constant = tokens.constant()?;
        let (Constant::Integer(mask), true) = (constant, tokens.eat("(")) else {
            return bits_as(self.kind, constant).map(Initial::Bits).ok_or_else(|| start.complain("has the wrong type"));
        };
        let byte = (0..8).find(|byte| mask == 0xff << (8 * byte)).ok_or_else(|| start.complain("is no byte mask"))?;
        let element = match tokens.next.kind {
            Kind::Name => self.address(tokens, Some(byte))?,
            _ => Initial::Bits((tokens.integer()? >> (8 * byte)) as u64 & 0xff),
        };
        tokens.expect(")").map(|()| element)
    }

    fn address(&mut self, tokens: &mut Tokens<'a>, byte: Option<u8>) -> Result<Initial> {
        let mut name = tokens.name()?;
        let is_generic = name.text == "generic" && tokens.eat("(");
        if is_generic {
            name = tokens.name()?;
            tokens.expect(")")?;
        }
        self.globals.mention(name);
        Ok(Initial::Address { name: name.text.into(), offset: tokens.offset()?, is_generic, byte })
    }
}

fn bits_as(kind: Type, constant: Constant) -> Option<u64> {
    Some(match (kind, constant) {
        (Type::F32, Constant::Integer(value)) => (value as f32).to_bits().into(),
        (Type::F64, Constant::Integer(value)) => (value as f64).to_bits(),
        (Type::F32, Constant::Double(bits)) => (f64::from_bits(bits) as f32).to_bits().into(),
        (Type::F64, Constant::Single(bits)) => f64::from(f32::from_bits(bits)).to_bits(),
        (Type::F32 | Type::Bits(32), Constant::Single(bits)) => bits.into(),
        (Type::F64 | Type::Bits(64), Constant::Double(bits)) => bits,
        (_, Constant::Integer(value)) => value as u64 & u64::MAX >> 64u32.saturating_sub(kind.bits()),
        _ => return None,
    })
}
