//! PTX text in, a [`Module`] out, by recursive descent.
//!
//! What changes nothing that the code computes is dropped: `.pragma`, `.ptr` and the debug sections.

mod body;
mod constants;
mod declarations;
mod lines;
mod scopes;
mod tokens;

use rustc_hash::FxHashMap;

use self::lines::Strings;
use self::tokens::{Kind, Token, Tokens};
use crate::{Function, Linkage, Module, Space, Variable};

/// The longest text that [`parse`] takes.
pub const MAX_TEXT_BYTES: usize = 512 << 20;
/// Of scopes, brackets and operators.
const MAX_NESTING: usize = 100;
/// Per function.
const MAX_REGISTERS: usize = 1 << 20;
/// Per module, with the zeros that fill up short rows.
const MAX_INITIAL_ELEMENTS: u64 = 1 << 24;
/// Per module: the instructions, labels and parameters that are copied for aliases, target lists and prototypes.
const MAX_COPIES: usize = 1 << 22;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct ParseError {
    /// From 1.
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
    pub message: String,
}

type Result<T> = std::result::Result<T, ParseError>;

/// Parses a module. Zero bytes after it, as in a fatbin, are ignored.
pub fn parse(text: &[u8]) -> Result<Module> {
    let refuse = |message: String| Err(ParseError { line: 1, column: 1, message });
    if text.len() > MAX_TEXT_BYTES {
        return refuse(format!("the text is longer than the limit of {} MiB", MAX_TEXT_BYTES >> 20));
    }
    if matches!(text, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return refuse("the text is in UTF-16; save it as UTF-8 or ASCII".into());
    }
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let padding = text.iter().rev().take_while(|&&byte| byte == 0).count();
    let mut tokens = Tokens::new(&text[..text.len() - padding]);
    let mut globals = Globals::default();
    globals.module.version = version(&mut tokens)?;
    while tokens.next.kind != Kind::End {
        globals.item(&mut tokens)?;
    }
    globals.finish()
}

fn version(tokens: &mut Tokens) -> Result<(u32, u32)> {
    tokens.expect(".version")?;
    let numbers = tokens.next.text.split_once('.');
    let version = numbers.and_then(|(major, minor)| Some((major.parse().ok()?, minor.parse().ok()?)));
    let version = version.ok_or_else(|| tokens.expected("a version such as 8.0"))?;
    tokens.take();
    Ok(version)
}

#[derive(Clone, Copy)]
enum Item {
    Variable(usize),
    Function(usize),
}

/// The module so far.
#[derive(Default)]
struct Globals<'a> {
    module: Module,
    items: FxHashMap<&'a str, Item>,
    /// Names that were used before any declaration.
    early: Vec<Token<'a>>,
    /// Each alias with its target.
    aliases: Vec<(Token<'a>, Token<'a>)>,
    strings: Strings<'a>,
    initial_elements: u64,
    copies: usize,
}

impl<'a> Globals<'a> {
    fn is_declared(&self, name: &str) -> bool {
        self.items.contains_key(name)
    }

    fn mention(&mut self, name: Token<'a>) {
        if !self.is_declared(name.text) {
            self.early.push(name);
        }
    }

    fn function(&mut self, name: Token) -> Result<&mut Function> {
        match self.items.get(name.text) {
            Some(&Item::Function(index)) => Ok(&mut self.module.functions[index]),
            _ => Err(name.complain("is not a declared function")),
        }
    }

    fn copy(&mut self, count: usize, of: Token) -> Result<()> {
        self.copies += count;
        if self.copies > MAX_COPIES {
            return Err(of.complain(&format!("makes the module grow by more than the limit of {MAX_COPIES} items")));
        }
        Ok(())
    }

    fn item(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        if tokens.eat(".target") {
            self.module.target = tokens.separated(|tokens| Ok(tokens.name()?.text.into()))?;
        } else if tokens.eat(".address_size") {
            tokens.expect("64")?;
        } else if tokens.eat(".file") {
            self.file(tokens)?;
        } else if tokens.eat(".section") {
            self.strings.read_section(tokens)?;
        } else if tokens.eat(".pragma") {
            tokens.until(";", Tokens::quoted)?;
        } else if tokens.eat(".alias") {
            let alias = tokens.name()?;
            tokens.expect(",")?;
            self.aliases.push((alias, tokens.name()?));
            tokens.expect(";")?;
        } else if !tokens.eat(";") {
            let linkage = tokens.linkage();
            if tokens.is(".func") || tokens.is(".entry") {
                self.read_function(tokens, linkage)?;
            } else {
                self.read_variables(tokens, linkage)?;
            }
        }
        Ok(())
    }

    /// clang may give the directory apart, and nvcc a time and a size.
    fn file(&mut self, tokens: &mut Tokens) -> Result<()> {
        let number = tokens.count()?;
        let mut path = std::path::PathBuf::from(tokens.quoted()?);
        if tokens.next.kind == Kind::Quoted {
            path.push(tokens.quoted()?);
        }
        while tokens.eat(",") {
            tokens.count::<u64>()?;
        }
        self.module.files.insert(number, path.display().to_string());
        Ok(())
    }

    fn read_variables(&mut self, tokens: &mut Tokens<'a>, linkage: Linkage) -> Result<()> {
        let start = tokens.next;
        let specifiers = tokens.specifiers(linkage)?;
        if matches!(specifiers.space, Space::Register | Space::Parameter) {
            return Err(start.complain("is allowed only in a function"));
        }
        tokens.separated(|tokens| {
            let name = tokens.name()?;
            let variable = tokens.variable(name, specifiers, self)?;
            self.add_variable(name, variable)
        })?;
        tokens.expect(";")
    }

    fn add_variable(&mut self, name: Token<'a>, variable: Variable) -> Result<()> {
        let variables = &mut self.module.variables;
        match *self.items.entry(name.text).or_insert(Item::Variable(variables.len())) {
            Item::Variable(index) if index == variables.len() => variables.push(variable),
            Item::Variable(_) if variable.linkage == Linkage::Extern => {}
            Item::Variable(index) if variables[index].linkage == Linkage::Extern => variables[index] = variable,
            _ => return Err(name.complain("is defined twice")),
        }
        Ok(())
    }

    fn read_function(&mut self, tokens: &mut Tokens<'a>, linkage: Linkage) -> Result<()> {
        let is_kernel = tokens.take().text == ".entry";
        let (name, signature) = tokens.signature(self)?;
        let mut function = Function { is_kernel, linkage, ..signature };
        if !self.is_declared(name.text) {
            self.items.insert(name.text, Item::Function(self.module.functions.len()));
            self.module.functions.push(function.clone());
        }
        let is_defined = self.function(name).map_or(true, |earlier| earlier.body.is_some());
        if tokens.eat("{") {
            if is_defined {
                return Err(name.complain("is defined twice"));
            }
            function.body = Some(body::read(tokens, &function, self)?);
            *self.function(name)? = function;
        } else if tokens.next.kind != Kind::Dotted {
            tokens.expect(";")?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Module> {
        if let Some(name) = self.early.iter().find(|name| !self.is_declared(name.text)) {
            return Err(name.complain("is not declared"));
        }
        self.strings.resolve(&mut self.module);
        for (alias, target) in std::mem::take(&mut self.aliases) {
            let definition = self.function(target)?.clone();
            let size = definition.body.as_ref().map_or(0, |body| body.instructions.len() + body.variables.len());
            self.copy(size + definition.parameters.len(), alias)?;
            let declaration = self.function(alias)?;
            *declaration = Function { name: alias.text.into(), linkage: declaration.linkage, ..definition };
        }
        Ok(self.module)
    }
}
