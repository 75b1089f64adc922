//! The names of a function, whose nested scopes become one.

use rustc_hash::{FxHashMap, FxHashSet};

use super::tokens::Token;
use super::{Globals, MAX_REGISTERS, Result};
use crate::{Function, Operand, Register, RegisterId, Space, Type};

/// A register or a vector of them, which gets its number when it is first used.
#[derive(Clone, Copy)]
pub(super) struct Unused {
    pub kind: Type,
    pub width: u64,
}

#[derive(Clone)]
pub(super) enum Meaning {
    Unused(Unused),
    Operand(Operand),
}

#[derive(Default)]
struct Scope<'a> {
    parent: Option<usize>,
    names: FxHashMap<&'a str, Meaning>,
    /// `%r<8>` by its prefix.
    ranges: FxHashMap<&'a str, (u64, Unused)>,
    labels: FxHashMap<&'a str, usize>,
}

pub(super) struct Scopes<'a> {
    scopes: Vec<Scope<'a>>,
    current: usize,
    parameters: FxHashMap<String, Operand>,
    taken: FxHashSet<String>,
    pub registers: Vec<Register>,
    /// Uses of labels, with their scopes. A label may come after its use.
    jumps: Vec<(Token<'a>, usize)>,
}

impl<'a> Scopes<'a> {
    pub fn of(function: &Function) -> Self {
        let (mut parameters, mut registers) = (FxHashMap::default(), Vec::new());
        for parameter in function.results.iter().chain(&function.parameters) {
            let name = parameter.name.clone();
            let operand = if parameter.space == Space::Register {
                registers.push(Register { name, kind: parameter.kind });
                Operand::Register(RegisterId(registers.len() as u32 - 1))
            } else {
                Operand::Symbol(name, 0)
            };
            parameters.insert(parameter.name.clone(), operand);
        }
        let taken = parameters.keys().cloned().collect();
        Scopes { scopes: vec![Scope::default()], current: 0, parameters, taken, registers, jumps: Vec::new() }
    }

    pub fn open(&mut self) {
        self.scopes.push(Scope { parent: Some(self.current), ..Scope::default() });
        self.current = self.scopes.len() - 1;
    }

    pub fn close(&mut self) {
        let scope = &mut self.scopes[self.current];
        (scope.names, scope.ranges) = Default::default();
        self.current = scope.parent.expect("the scope was opened");
    }

    /// A scope and those around it.
    fn outwards(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |&scope| self.scopes[scope].parent)
    }

    pub fn declare(&mut self, name: Token<'a>, meaning: Meaning) -> Result<()> {
        match self.scopes[self.current].names.insert(name.text, meaning) {
            Some(_) => Err(name.complain("is declared twice")),
            None => Ok(()),
        }
    }

    pub fn declare_range(&mut self, prefix: Token<'a>, count: u64, register: Unused) {
        self.scopes[self.current].ranges.insert(prefix.text, (count, register));
    }

    /// A name that hides no other.
    pub fn unique(&mut self, wanted: &str, globals: &Globals) -> String {
        let (mut name, mut number) = (wanted.to_owned(), self.taken.len());
        while globals.is_declared(&name) || !self.taken.insert(name.clone()) {
            name = format!("{wanted}${number}");
            number += 1;
        }
        name
    }

    /// What the function has declared under that name.
    pub fn find(&mut self, name: Token<'a>, globals: &Globals) -> Result<Option<Operand>> {
        let found = self.outwards(self.current).find_map(|scope| Some((scope, self.scopes[scope].find(name.text)?)));
        match found {
            None => Ok(self.parameters.get(name.text).cloned()),
            Some((_, Meaning::Operand(operand))) => Ok(Some(operand)),
            Some((_, Meaning::Unused(_))) if self.registers.len() >= MAX_REGISTERS => {
                Err(name.error(format!("the function uses more than the limit of {MAX_REGISTERS} registers")))
            }
            Some((scope, Meaning::Unused(Unused { kind, width }))) => {
                let mut add = || {
                    let name = self.unique(name.text, globals);
                    self.registers.push(Register { name, kind });
                    Operand::Register(RegisterId(self.registers.len() as u32 - 1))
                };
                let operand = if width == 1 { add() } else { Operand::Vector((0..width).map(|_| add()).collect()) };
                self.scopes[scope].names.insert(name.text, Meaning::Operand(operand.clone()));
                Ok(Some(operand))
            }
        }
    }

    pub fn place_label(&mut self, name: Token<'a>, position: usize) -> Result<()> {
        match self.scopes[self.current].labels.insert(name.text, position) {
            Some(_) => Err(name.complain("is declared twice")),
            None => Ok(()),
        }
    }

    /// An index into the result of [`Scopes::jump_targets`].
    pub fn jump(&mut self, label: Token<'a>) -> usize {
        self.jumps.push((label, self.current));
        self.jumps.len() - 1
    }

    pub fn jump_targets(&self) -> Result<Vec<usize>> {
        let target = |&(label, scope): &(Token, usize)| {
            let position = self.outwards(scope).find_map(|scope| self.scopes[scope].labels.get(label.text).copied());
            position.ok_or_else(|| label.complain("is not a label in this scope"))
        };
        self.jumps.iter().map(target).collect()
    }
}

impl Scope<'_> {
    fn find(&self, name: &str) -> Option<Meaning> {
        self.names.get(name).cloned().or_else(|| {
            let digits = name.bytes().rev().take(20).take_while(u8::is_ascii_digit).count();
            (name.len() - digits..name.len()).find_map(|split| {
                let (prefix, number) = name.split_at(split);
                let &(count, register) = self.ranges.get(prefix)?;
                let is_canonical = number == "0" || !number.starts_with('0');
                (is_canonical && number.parse::<u64>().ok()? < count).then_some(Meaning::Unused(register))
            })
        })
    }
}
