//! The statements of a function.

use super::constants::Constant;
use super::declarations::space_named;
use super::lines::Locations;
use super::scopes::{Meaning, Scopes, Unused};
use super::tokens::{Kind, Token, Tokens};
use super::{Globals, Result};
use crate::{Body, Function, Guard, Instruction, Linkage, Operand, RegisterId, Space, Variable};

/// The special registers, without the numbers that some end in.
const SPECIALS: &str = "tid ntid laneid warpid nwarpid ctaid nctaid smid nsmid gridid is_explicit_cluster clusterid \
    nclusterid cluster_ctaid cluster_nctaid cluster_ctarank cluster_nctarank lanemask_eq lanemask_le lanemask_lt \
    lanemask_ge lanemask_gt clock clock_hi pm envreg globaltimer globaltimer_lo globaltimer_hi total_smem_size \
    aggr_smem_size dynamic_smem_size current_graph_exec reserved_smem_offset reserved_smem_offset_begin \
    reserved_smem_offset_end reserved_smem_offset_cap";

/// What follows the `{` of a function.
pub(super) fn read<'a>(tokens: &mut Tokens<'a>, function: &Function, globals: &mut Globals<'a>) -> Result<Body> {
    let (scopes, locations) = (Scopes::of(function), Locations::default());
    let mut reader = Reader { globals, scopes, locations, variables: Vec::new(), instructions: Vec::new() };
    reader.block(tokens)?;
    let Reader { scopes, locations, variables, mut instructions, .. } = reader;
    let targets = scopes.jump_targets()?;
    for operand in instructions.iter_mut().flat_map(|instruction| &mut instruction.operands) {
        operand.walk_mut(&mut |operand| match operand {
            Operand::Label(jump) => *jump = targets[*jump],
            Operand::Labels(jumps) => jumps.iter_mut().for_each(|jump| *jump = targets[*jump]),
            _ => {}
        });
    }
    Ok(Body { registers: scopes.registers, variables, instructions, locations: locations.all })
}

struct Reader<'a, 'g> {
    globals: &'g mut Globals<'a>,
    scopes: Scopes<'a>,
    locations: Locations,
    variables: Vec<Variable>,
    instructions: Vec<Instruction>,
}

impl<'a> Reader<'a, '_> {
    fn block(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        while !tokens.eat("}") {
            if tokens.eat("{") {
                self.scopes.open();
                tokens.nested(|tokens| self.block(tokens))?;
                self.scopes.close();
            } else if tokens.next.kind == Kind::Dotted {
                self.directive(tokens)?;
            } else if !tokens.eat(";") {
                self.statement(tokens)?;
            }
        }
        Ok(())
    }

    fn directive(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        if tokens.eat(".loc") {
            return self.locations.read(tokens);
        }
        if tokens.eat(".pragma") {
            return tokens.until(";", Tokens::quoted).map(drop);
        }
        let linkage = tokens.linkage();
        if space_named(tokens.next.text).is_none() {
            return Err(tokens.expected("an instruction, a declaration or `}`"));
        }
        self.declaration(tokens, linkage)
    }

    fn declaration(&mut self, tokens: &mut Tokens<'a>, linkage: Linkage) -> Result<()> {
        let specifiers = tokens.specifiers(linkage)?;
        let register = Unused { kind: specifiers.kind, width: specifiers.width };
        tokens.separated(|tokens| {
            let name = tokens.name()?;
            if specifiers.space != Space::Register {
                let mut variable = tokens.variable(name, specifiers, self.globals)?;
                variable.name = self.scopes.unique(name.text, self.globals);
                let symbol = Operand::Symbol(variable.name.clone(), 0);
                self.variables.push(variable);
                self.scopes.declare(name, Meaning::Operand(symbol))
            } else if tokens.eat("<") {
                self.scopes.declare_range(name, tokens.count()?, register);
                tokens.expect(">")
            } else {
                self.scopes.declare(name, Meaning::Unused(register))
            }
        })?;
        tokens.expect(";")
    }

    /// A label or an instruction.
    fn statement(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        let line = tokens.next.line;
        let guard = if tokens.eat("@") { Some(self.guard(tokens)?) } else { None };
        let name = tokens.name().map_err(|_| tokens.expected("an instruction, a declaration or `}`"))?;
        if guard.is_none() && tokens.eat(":") {
            return self.label(name, tokens);
        }
        let modifiers = std::iter::from_fn(|| tokens.dotted()).map(String::from).collect();
        let operands = match name.text {
            "bra" => tokens.until(";", |tokens| Ok(Operand::Label(self.scopes.jump(tokens.name()?))))?,
            "call" => tokens.until(";", |tokens| self.call_operand(tokens))?,
            _ => tokens.until(";", |tokens| self.operand(tokens))?,
        };
        match (name.text, &operands[..]) {
            ("bra", [_]) | ("brx", [_, Operand::Labels(_)]) => {}
            ("bra", _) => return Err(name.complain("takes one label")),
            ("brx", _) => return Err(name.complain("takes an index and a `.branchtargets` list")),
            _ => {}
        }
        let location = self.locations.current;
        self.instructions.push(Instruction { guard, opcode: name.text.into(), modifiers, operands, location, line });
        Ok(())
    }

    fn guard(&mut self, tokens: &mut Tokens<'a>) -> Result<Guard> {
        let is_negated = tokens.eat("!");
        Ok(Guard { predicate: self.register(tokens)?, is_negated })
    }

    /// What follows `name:`.
    fn label(&mut self, name: Token<'a>, tokens: &mut Tokens<'a>) -> Result<()> {
        let operand = if tokens.eat(".branchtargets") {
            Operand::Labels(tokens.separated(|tokens| Ok(self.scopes.jump(tokens.name()?)))?)
        } else if tokens.eat(".callprototype") {
            Operand::Prototype(Box::new(tokens.signature(self.globals)?.1))
        } else if tokens.eat(".calltargets") {
            let targets = tokens.separated(Tokens::name)?;
            let Function { results, parameters, .. } = self.globals.function(targets[0])?;
            let (results, parameters) = (results.clone(), parameters.clone());
            Operand::Prototype(Box::new(Function { name: "_".into(), results, parameters, ..Function::default() }))
        } else {
            return self.scopes.place_label(name, self.instructions.len());
        };
        tokens.expect(";")?;
        self.scopes.declare(name, Meaning::Operand(operand))
    }

    fn call_operand(&mut self, tokens: &mut Tokens<'a>) -> Result<Operand> {
        if tokens.eat("(") {
            return tokens.until(")", |tokens| self.operand(tokens)).map(Operand::List);
        }
        self.operand(tokens)
    }

    fn operand(&mut self, tokens: &mut Tokens<'a>) -> Result<Operand> {
        let first = self.single_operand(tokens)?;
        if !tokens.eat("|") {
            return Ok(first);
        }
        Ok(Operand::Pair(Box::new(first), Box::new(self.single_operand(tokens)?)))
    }

    fn single_operand(&mut self, tokens: &mut Tokens<'a>) -> Result<Operand> {
        let is_name = |token: Token| token.kind == Kind::Name && token.text != "WARP_SZ";
        if tokens.eat("{") {
            tokens.until("}", |tokens| self.operand(tokens)).map(Operand::Vector)
        } else if tokens.eat("[") {
            tokens.nested(|tokens| self.address(tokens))
        } else if tokens.eat("_") {
            Ok(Operand::Sink)
        } else if is_name(tokens.next) {
            self.named(tokens)
        } else if tokens.is("!") && is_name(tokens.after_next()) {
            Ok(Operand::Negated(self.guard(tokens)?.predicate))
        } else if tokens.is("-") && is_name(tokens.after_next()) {
            tokens.take();
            let register = self.register(tokens)?;
            Ok(Operand::Part { register, is_negated: true, selector: tokens.dotted().unwrap_or_default().into() })
        } else {
            Ok(match tokens.constant()? {
                Constant::Integer(value) => Operand::Integer(value),
                Constant::Single(bits) => Operand::Single(bits),
                Constant::Double(bits) => Operand::Double(bits),
            })
        }
    }

    /// What follows `[`.
    fn address(&mut self, tokens: &mut Tokens<'a>) -> Result<Operand> {
        let (mut base, offset) = match self.single_operand(tokens)? {
            Operand::Symbol(name, offset) => (Operand::Symbol(name, 0), offset),
            base => (base, tokens.offset()?),
        };
        if tokens.eat(",") {
            let rest = tokens.separated(|tokens| self.operand(tokens))?;
            base = Operand::List([vec![base], rest].concat());
        }
        tokens.expect("]")?;
        tokens.eat(".unified");
        Ok(Operand::Address(Box::new(base), offset))
    }

    fn register(&mut self, tokens: &mut Tokens<'a>) -> Result<RegisterId> {
        let name = tokens.name()?;
        match self.scopes.find(name, self.globals)? {
            Some(Operand::Register(register)) => Ok(register),
            Some(_) => Err(name.complain("is not a register")),
            None => Err(name.complain("is not declared")),
        }
    }

    fn named(&mut self, tokens: &mut Tokens<'a>) -> Result<Operand> {
        let name = tokens.take();
        let operand = self.scopes.find(name, self.globals)?.unwrap_or_else(|| self.undeclared(name));
        match (operand, tokens.dotted()) {
            (Operand::Symbol(name, _), None) => Ok(Operand::Symbol(name, tokens.offset()?)),
            (Operand::Labels(labels), None) => self.globals.copy(labels.len(), name).map(|()| Operand::Labels(labels)),
            (Operand::Prototype(prototype), None) => {
                self.globals.copy(prototype.parameters.len() + prototype.results.len(), name)?;
                Ok(Operand::Prototype(prototype))
            }
            (operand, None) => Ok(operand),
            (Operand::Special(name), Some(element)) => Ok(Operand::Special(format!("{name}.{element}"))),
            (Operand::Register(register), Some(selector)) => {
                Ok(Operand::Part { register, is_negated: false, selector: selector.into() })
            }
            (Operand::Vector(elements), Some(element)) if element.len() == 1 => {
                let index = "xyzw".find(element).or("rgba".find(element));
                index.and_then(|index| elements.get(index).cloned()).ok_or_else(|| name.complain("has no such element"))
            }
            _ => Err(name.complain("has no such element")),
        }
    }

    /// A name that the function has not declared.
    fn undeclared(&mut self, name: Token<'a>) -> Operand {
        if let Some(special) = name.text.strip_prefix('%') {
            let stem = special.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '_');
            if SPECIALS.split(' ').any(|known| known == stem) {
                return Operand::Special(special.into());
            }
        }
        self.globals.mention(name);
        Operand::Symbol(name.text.into(), 0)
    }
}
