//! A [`Module`] as text that ptxas takes, and that parses to the same code.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter, from_fn};

use rustc_hash::FxHashMap;

use crate::{Body, Function, Initial, Instruction, Linkage, LocationId, Module, Operand, Site, Space, Type, Variable};

impl Module {
    /// One instruction, without its semicolon. A label is named after its position.
    ///
    /// # Panics
    ///
    /// If the module has no such site.
    pub fn text(&self, site: Site) -> String {
        let body = self.functions[site.function].body.as_ref().expect("a site lies in a body");
        instruction_text(body, site.instruction).to_string()
    }
}

impl Display for Module {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        // With `debug`, ptxas asks for the sections that the parser drops.
        let target = commas(self.target.iter().filter(|word| *word != "debug"));
        writeln!(out, ".version {}.{}", self.version.0, self.version.1)?;
        if !target.is_empty() {
            writeln!(out, ".target {target}")?;
        }
        writeln!(out, ".address_size 64\n")?;
        for function in &self.functions {
            writeln!(out, "{};", heading(function, function.body.is_none() || !function.is_kernel))?;
        }
        for variable in in_order_of_use(&self.variables) {
            writeln!(out, "{variable};")?;
        }
        let mut names = Names::default();
        for function in &self.functions {
            if let Some(body) = &function.body {
                writeln!(out, "\n{}\n{{", heading(function, true))?;
                write_declarations(out, function, body)?;
                write_instructions(out, body, &mut names)?;
                writeln!(out, "}}")?;
            }
        }
        for (number, path) in &self.files {
            writeln!(out, ".file {number} \"{}\"", escaped(path))?;
        }
        names.fmt(out)
    }
}

fn commas<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn escaped(text: &str) -> String {
    let escape = |byte| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    text.bytes().map(escape).collect()
}

/// An initialiser may name only the variables above it.
fn in_order_of_use(variables: &[Variable]) -> Vec<&Variable> {
    let mut waiting: FxHashMap<_, _> = variables.iter().map(|variable| (&variable.name, variable)).collect();
    let (mut ordered, mut stack) = (Vec::new(), Vec::new());
    for root in variables {
        stack.extend(waiting.remove(&root.name).map(|variable| (variable, variable.initial.iter())));
        while let Some((variable, initial)) = stack.last_mut() {
            match initial.next() {
                Some(Initial::Address { name, .. }) => {
                    stack.extend(waiting.remove(name).map(|used| (used, used.initial.iter())));
                }
                Some(Initial::Bits(_)) => {}
                None => {
                    ordered.push(*variable);
                    stack.pop();
                }
            }
        }
    }
    ordered
}

fn heading(function: &Function, with_directives: bool) -> impl Display {
    let kind = if function.is_kernel { "entry" } else { "func" };
    from_fn(move |out| write!(out, "{}.{kind} {}", prefix(function.linkage), signature(function, with_directives)))
}

fn signature(function: &Function, with_directives: bool) -> impl Display {
    from_fn(move |out| {
        if !function.results.is_empty() {
            write!(out, "({}) ", commas(&function.results))?;
        }
        write!(out, "{}({})", function.name, commas(&function.parameters))?;
        for (name, values) in function.directives.iter().filter(|_| with_directives) {
            write!(out, " .{name}{}{}", if values.is_empty() { "" } else { " " }, commas(values))?;
        }
        Ok(())
    })
}

fn prefix(linkage: Linkage) -> &'static str {
    match linkage {
        Linkage::Private => "",
        Linkage::Visible => ".visible ",
        Linkage::Extern => ".extern ",
        Linkage::Weak => ".weak ",
        Linkage::Common => ".common ",
    }
}

impl Display for Space {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(match self {
            Space::Register => "reg",
            Space::Global => "global",
            Space::Constant => "const",
            Space::Shared => "shared",
            Space::Local => "local",
            Space::Parameter => "param",
        })
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Type::Predicate => out.write_str("pred"),
            Type::Bits(bits) => write!(out, "b{bits}"),
            Type::Unsigned(bits) => write!(out, "u{bits}"),
            Type::Signed(bits) => write!(out, "s{bits}"),
            Type::F16 | Type::F32 | Type::F64 => write!(out, "f{}", self.bits()),
            Type::F16x2 => out.write_str("f16x2"),
            Type::Bf16 => out.write_str("bf16"),
            Type::Bf16x2 => out.write_str("bf16x2"),
        }
    }
}

impl Display for Variable {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}.{}", prefix(self.linkage), self.space)?;
        if self.is_managed {
            out.write_str(" .attribute(.managed)")?;
        }
        if self.elements.is_some() || self.alignment != self.kind.bytes() {
            write!(out, " .align {}", self.alignment)?;
        }
        write!(out, " .{} {}", self.kind, self.name)?;
        match self.elements {
            Some(0) => out.write_str("[]")?,
            Some(count) => write!(out, "[{count}]")?,
            None => {}
        }
        let values = commas(self.initial.iter().map(|initial| initial_text(initial, self.kind)));
        match self.elements {
            _ if values.is_empty() => Ok(()),
            Some(_) => write!(out, " = {{{values}}}"),
            None => write!(out, " = {values}"),
        }
    }
}

fn initial_text(initial: &Initial, kind: Type) -> String {
    match (initial, kind) {
        (Initial::Bits(bits), Type::F32) => format!("0f{bits:08X}"),
        (Initial::Bits(bits), Type::F64) => format!("0d{bits:016X}"),
        (Initial::Bits(bits), _) => bits.to_string(),
        (Initial::Address { name, offset, is_generic, byte }, _) => {
            let base = if *is_generic { &format!("generic({name})") } else { name };
            match byte {
                Some(byte) => format!("{:#x}({base}{})", 0xff_u64 << (8 * byte), plus(*offset)),
                None => format!("{base}{}", plus(*offset)),
            }
        }
    }
}

fn plus(offset: i64) -> impl Display {
    from_fn(move |out| if offset == 0 { Ok(()) } else { write!(out, "+{offset}") })
}

fn write_declarations(out: &mut Formatter, function: &Function, body: &Body) -> fmt::Result {
    let parameters: BTreeSet<_> = function.results.iter().chain(&function.parameters).map(|it| &it.name).collect();
    for register in body.registers.iter().filter(|register| !parameters.contains(&register.name)) {
        writeln!(out, "\t.reg .{} {};", register.kind, register.name)?;
    }
    body.variables.iter().try_for_each(|variable| writeln!(out, "\t{variable};"))
}

fn write_instructions<'a>(out: &mut Formatter, body: &'a Body, names: &mut Names<'a>) -> fmt::Result {
    let targets: BTreeSet<usize> = body.instructions.iter().flat_map(Instruction::targets).copied().collect();
    let mut lines = Lines { body, current: None, latest: FxHashMap::default() };
    for position in 0..=body.instructions.len() {
        if targets.contains(&position) {
            writeln!(out, "{}:", label(position))?;
        }
        let Some(instruction) = body.instructions.get(position) else { break };
        if let Some(location) = instruction.location {
            lines.move_to(out, location, names)?;
        }
        match instruction.operands.last() {
            Some(Operand::Labels(labels)) => {
                writeln!(out, "$T{position}: .branchtargets {};", commas(labels.iter().copied().map(label)))?;
            }
            Some(Operand::Prototype(it)) => writeln!(out, "$T{position}: .callprototype {};", signature(it, true))?,
            _ => {}
        }
        writeln!(out, "\t{};", instruction_text(body, position))?;
    }
    Ok(())
}

fn label(position: usize) -> String {
    format!("$L{position}")
}

fn instruction_text(body: &Body, position: usize) -> impl Display {
    let instruction = &body.instructions[position];
    from_fn(move |out| {
        if let Some(guard) = instruction.guard {
            let name = &body.registers[guard.predicate.0 as usize].name;
            write!(out, "@{}{name} ", if guard.is_negated { "!" } else { "" })?;
        }
        out.write_str(&instruction.opcode)?;
        instruction.modifiers.iter().try_for_each(|modifier| write!(out, ".{modifier}"))?;
        for (index, operand) in instruction.operands.iter().enumerate() {
            write!(out, "{} {}", if index == 0 { "" } else { "," }, operand_text(operand, body, position))?;
        }
        Ok(())
    })
}

fn operand_text(operand: &Operand, body: &Body, position: usize) -> String {
    let text = |operand| operand_text(operand, body, position);
    let name = |register: &crate::RegisterId| &body.registers[register.0 as usize].name;
    match operand {
        Operand::Register(register) => name(register).clone(),
        Operand::Negated(register) => format!("!{}", name(register)),
        Operand::Special(name) => format!("%{name}"),
        Operand::Integer(value) => value.to_string(),
        Operand::Single(bits) => format!("0f{bits:08X}"),
        Operand::Double(bits) => format!("0d{bits:016X}"),
        Operand::Symbol(name, offset) => format!("{name}{}", plus(*offset)),
        Operand::Label(target) => label(*target),
        Operand::Labels(_) | Operand::Prototype(_) => format!("$T{position}"),
        Operand::Address(base, offset) => match &**base {
            Operand::List(parts) => format!("[{}]", commas(parts.iter().map(text))),
            base => format!("[{}{}]", text(base), plus(*offset)),
        },
        Operand::Vector(items) => format!("{{{}}}", commas(items.iter().map(text))),
        Operand::List(items) => format!("({})", commas(items.iter().map(text))),
        Operand::Pair(first, second) => format!("{}|{}", text(first), text(second)),
        Operand::Sink => "_".into(),
        Operand::Part { register, is_negated, selector } => {
            let (sign, dot) = (if *is_negated { "-" } else { "" }, if selector.is_empty() { "" } else { "." });
            format!("{sign}{}{dot}{selector}", name(register))
        }
    }
}

/// Writes the `.loc`s of a body.
struct Lines<'a> {
    body: &'a Body,
    current: Option<LocationId>,
    /// `inlined_at` gives only a place, and means the latest `.loc` of that place.
    latest: FxHashMap<(u32, u32, u32), LocationId>,
}

impl<'a> Lines<'a> {
    fn move_to(&mut self, out: &mut Formatter, target: LocationId, names: &mut Names<'a>) -> fmt::Result {
        if self.current.replace(target) == Some(target) {
            return Ok(());
        }
        let location = |id: LocationId| &self.body.locations[id.0 as usize];
        let place = |id| (location(id).file, location(id).line, location(id).column);
        let unstated_call = |id: &LocationId| {
            location(*id).inlined.as_ref().map(|it| it.1).filter(|&call| self.latest.get(&place(call)) != Some(&call))
        };
        let chain: Vec<_> = std::iter::successors(Some(target), unstated_call).collect();
        for id in chain.into_iter().rev() {
            let (file, line, column) = place(id);
            write!(out, "\t.loc {file} {line} {column}")?;
            if let Some((name, call)) = &location(id).inlined {
                let (file, line, column) = place(*call);
                write!(out, ", function_name $N{}, inlined_at {file} {line} {column}", names.number(name))?;
            }
            writeln!(out)?;
            self.latest.insert(place(id), id);
        }
        Ok(())
    }
}

/// The names of inlined functions, which print as the section `.debug_str`.
#[derive(Default)]
struct Names<'a> {
    numbers: FxHashMap<&'a str, usize>,
    all: Vec<&'a str>,
}

impl<'a> Names<'a> {
    fn number(&mut self, name: &'a str) -> usize {
        *self.numbers.entry(name).or_insert_with(|| {
            self.all.push(name);
            self.all.len() - 1
        })
    }
}

impl Display for Names<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if self.all.is_empty() {
            return Ok(());
        }
        writeln!(out, ".section .debug_str\n{{")?;
        for (number, name) in self.all.iter().enumerate() {
            writeln!(out, "$N{number}:\n.b8 {}", commas(name.bytes().chain([0])))?;
        }
        writeln!(out, "}}")
    }
}
