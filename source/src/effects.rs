//! What evaluating an expression reads, writes and calls.

use std::collections::{BTreeSet, HashMap};

use fold_profile::Operator;

use crate::expr::{Expr, Form};
use crate::flow::{Flow, Jump, root};
use crate::library::{bare, is_pure, takes_values};
use crate::text::{Span, Text};
use crate::{Kind, Language, Reference, Statement, Sum, Variable, accumulation};

/// What a file says of the names that it defines.
#[derive(Default)]
pub(crate) struct Definitions {
    /// For each parameter of a function, whether the function may change the variable that is passed.
    pub changes: HashMap<String, Vec<bool>>,
    pub macros: HashMap<String, Macro>,
}

#[derive(Clone, Default)]
pub(crate) struct Macro {
    pub has_parameters: bool,
    /// The other names in its text, and in that of the macros that it uses.
    pub names: BTreeSet<String>,
    /// Those of `names` that it assigns before any other use, on every path.
    pub sets: BTreeSet<String>,
    pub assigns: bool,
    pub jumps: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Read,
    Write,
    /// Read, and perhaps written.
    Update,
    /// Handed to a function that may change it.
    Lend,
    Address,
}

pub(crate) struct Scope<'a> {
    pub language: Language,
    pub text: &'a Text,
    pub definitions: &'a Definitions,
    /// Those declared so far.
    pub variables: Vec<Variable>,
}

impl Scope<'_> {
    pub fn variable(&self, name: &str, offset: usize) -> Option<&Variable> {
        crate::query::resolve(&self.variables, name, self.text.position(offset))
    }

    pub fn statement(&self, span: Span, kind: Kind, flow: &Flow) -> Statement {
        let (start, end) = self.text.extent(&span).into_inner();
        Statement { start, end, text: self.text.excerpt(span), kind, uses: flow.uses() }
    }

    /// Of an expression whose value is dropped.
    pub fn action(&self, expr: &Expr) -> Flow {
        if let Form::Binary(first, ",", second) = &expr.form {
            return Flow::block([self.action(first), self.action(second)]);
        }
        let mut flow = self.value(expr);
        if let Some((target, operator)) = accumulation::in_statement(expr) {
            self.mark_accumulation(&mut flow, target, operator);
        }
        if let Form::Call(callee, arguments) = &expr.form
            && callee.name().is_some_and(|name| self.may_be_foreign_macro(name))
        {
            arguments.iter().filter_map(Expr::path).for_each(|path| flow.lend(&path));
        }
        flow
    }

    fn may_be_foreign_macro(&self, name: &str) -> bool {
        self.language != Language::Fortran
            && !name.contains(char::is_lowercase)
            && !self.definitions.macros.contains_key(name)
            && !self.definitions.changes.contains_key(name)
    }

    /// Notes it in the `flow` of `if (condition) action` if that keeps a least or greatest value.
    pub fn mark_extreme(&self, flow: &mut Flow, condition: &Expr, action: &Expr) {
        if let Some((target, operator)) = accumulation::in_condition(condition, action) {
            self.mark_accumulation(flow, target, operator);
        }
    }

    fn mark_accumulation(&self, flow: &mut Flow, target: &Expr, operator: Operator) {
        if let Some(name) = target.name() {
            flow.accumulate(name, operator);
        }
        let text = target.ungrouped().text(self.language);
        flow.references.iter_mut().filter(|it| it.text == text).for_each(|it| it.accumulates = Some(operator));
    }

    pub fn value(&self, expr: &Expr) -> Flow {
        let mut flow = Flow::default();
        self.touch(expr, Mode::Read, &mut flow);
        flow
    }

    pub fn touch(&self, expr: &Expr, mode: Mode, flow: &mut Flow) {
        let expr = expr.ungrouped();
        if let Some(path) = expr.path() {
            return self.touch_variable(&path, mode, expr.span.start, flow);
        }
        match &expr.form {
            Form::Index(..) | Form::Member(..) => self.touch_element(expr, mode, flow),
            Form::Prefix(operator, _) if operator == "*" => self.touch_element(expr, mode, flow),
            Form::Prefix(operator, operand) if operator == "&" => self.touch(operand, Mode::Address, flow),
            Form::Call(..) if matches!(mode, Mode::Write | Mode::Update) => self.touch_element(expr, mode, flow),
            Form::Call(callee, arguments) => self.call(callee, arguments, flow),
            Form::Binary(left, "&&" | "||", right) => {
                self.touch(left, Mode::Read, flow);
                flow.then(self.value(right).optional());
            }
            Form::Binary(left, ">>", right) if self.is_input_stream(left) => {
                self.touch(left, Mode::Read, flow);
                self.touch(right, Mode::Update, flow);
            }
            Form::Choice(parts) => {
                self.touch(&parts[0], Mode::Read, flow);
                let [mut first, mut second] = [Flow::default(), Flow::default()];
                self.touch(&parts[1], mode, &mut first);
                self.touch(&parts[2], mode, &mut second);
                flow.then(first.or(second));
            }
            Form::Assign(target, operator, value) => self.assign(target, operator, value, flow),
            Form::Step { target, by, .. } => match target.name() {
                Some(name) => flow.then(Flow::add(name, Sum::literal(*by))),
                None => self.touch(target, Mode::Update, flow),
            },
            Form::Obscure(_, names) => flow.then(Flow::obscure(names)),
            _ => expr.children().into_iter().for_each(|child| self.touch(child, Mode::Read, flow)),
        }
    }

    fn is_input_stream(&self, expr: &Expr) -> bool {
        match &expr.form {
            Form::Binary(left, ">>", _) => self.is_input_stream(left),
            Form::Name(name) => match self.variable(name, expr.span.start) {
                Some(variable) => variable.value == crate::Value::Record,
                None => bare(name) == "cin",
            },
            _ => false,
        }
    }

    fn touch_variable(&self, path: &str, mode: Mode, offset: usize, flow: &mut Flow) {
        let is_fixed = |it: &Variable| !it.dimensions.is_empty() || it.is_constant || !it.is_variable();
        let is_fixed = || self.variable(root(path), offset).is_some_and(is_fixed);
        match mode {
            Mode::Write => flow.write(path),
            Mode::Address if is_fixed() => flow.read(path),
            Mode::Update | Mode::Address => flow.update(path),
            Mode::Lend if !is_fixed() => flow.lend(path),
            Mode::Lend | Mode::Read => flow.read(path),
        }
        if let Some(definition) = self.definitions.macros.get(root(path)).filter(|it| !it.has_parameters) {
            self.expand(definition, mode == Mode::Write || mode == Mode::Update, offset, flow);
        }
    }

    fn expand(&self, definition: &Macro, is_assigned: bool, offset: usize, flow: &mut Flow) {
        let is_variable = |name: &&String| self.variable(name, offset).is_some_and(|it| it.is_variable());
        for name in definition.names.iter().filter(is_variable) {
            if definition.sets.contains(name) {
                flow.write(name)
            } else if definition.assigns || is_assigned {
                flow.update(name)
            } else {
                flow.read(name)
            }
        }
        if definition.jumps {
            flow.may_jump(Jump::Away);
        }
    }

    fn assign(&self, target: &Expr, operator: &str, value: &Expr, flow: &mut Flow) {
        self.touch(value, Mode::Read, flow);
        self.keep(value, flow);
        match target.name().filter(|name| !self.definitions.macros.contains_key(*name)) {
            Some(name) => match self.amount(name, operator, value) {
                Some(amount) => flow.then(Flow::add(name, amount)),
                None if operator == "=" => flow.write(name),
                None => {
                    flow.read(name);
                    flow.write(name);
                }
            },
            None => self.touch(target, if operator == "=" { Mode::Write } else { Mode::Update }, flow),
        }
    }

    /// What an assignment adds to `name`.
    pub fn amount(&self, name: &str, operator: &str, value: &Expr) -> Option<Sum> {
        let mut sum = value.is_passive().then(|| Sum::of(value, self.language))?;
        match operator {
            "+=" => {}
            "-=" => sum = Sum::default().add_multiple(-1, &sum)?,
            "=" => _ = sum.terms.remove(sum.terms.iter().position(|(term, times)| term.text == name && *times == 1)?),
            _ => return None,
        }
        sum.terms.iter().all(|(term, _)| !term.names.contains(name)).then_some(sum)
    }

    /// Notes the variable that `value` may point into, for a value that is stored.
    pub fn keep(&self, value: &Expr, flow: &mut Flow) {
        let dimensions = |name: &str| self.variable(name, value.span.start).map_or(0, |it| it.dimensions.len());
        match &value.form {
            _ if self.language == Language::Fortran => {}
            Form::Prefix(operator, operand) if operator == "&" => {
                let (name, subscripts) = origin(operand);
                flow.aliased.extend(name.filter(|name| subscripts <= dimensions(name)).map(str::to_owned));
            }
            Form::Name(_) | Form::Index(..) => {
                let (name, subscripts) = origin(value);
                flow.aliased.extend(name.filter(|name| subscripts < dimensions(name)).map(str::to_owned));
            }
            Form::Prefix(operator, _) if operator == "*" => {}
            Form::Call(..) | Form::Member(..) => {}
            _ => value.children().into_iter().for_each(|child| self.keep(child, flow)),
        }
    }

    fn touch_element(&self, element: &Expr, mode: Mode, flow: &mut Flow) {
        let mut base = element;
        while base.path().is_none() {
            base = match &base.form {
                Form::Index(inner, subscripts) => {
                    subscripts.iter().for_each(|it| self.touch(it, Mode::Read, flow));
                    inner
                }
                Form::Group(inner) | Form::Member(inner, ..) => inner,
                Form::Prefix(operator, inner) if operator == "*" => inner,
                _ => break,
            };
        }
        self.touch(base, Mode::Read, flow);
        if mode == Mode::Address {
            return;
        }
        let (start, end) = self.text.extent(&element.span).into_inner();
        flow.references.push(Reference {
            text: element.text(self.language),
            array: origin(element).0.unwrap_or_default().to_owned(),
            member: if let Form::Member(_, _, member) = &element.form { Some(member.clone()) } else { None },
            start,
            end,
            is_read: mode != Mode::Write,
            is_written: mode != Mode::Read,
            accumulates: None,
        });
    }

    fn call(&self, callee: &Expr, arguments: &[Expr], flow: &mut Flow) {
        let name = match &callee.form {
            Form::Name(name) => name.clone(),
            Form::Member(object, access, method) => {
                let name = format!(".{method}");
                let is_changed = *access != "->" && self.language != Language::C && !is_pure(&name);
                self.touch(object, if is_changed { Mode::Lend } else { Mode::Read }, flow);
                name
            }
            _ => {
                self.touch(callee, Mode::Read, flow);
                callee.text(self.language)
            }
        };
        if self.variable(&name, callee.span.start).is_some_and(Variable::is_variable) {
            flow.read(&name);
        }
        let definition = self.definitions.macros.get(&name).filter(|it| it.has_parameters);
        let changes = self.definitions.changes.get(bare(name.trim_start_matches('.')));
        for (index, argument) in arguments.iter().enumerate() {
            let (argument, index) = match &argument.form {
                Form::Prefix(keyword, value) if keyword.ends_with('=') => (&**value, None),
                _ => (argument, Some(index)),
            };
            let may_change = match (definition, changes.zip(index).and_then(|(changes, index)| changes.get(index))) {
                (Some(definition), _) => definition.assigns,
                _ if self.language == Language::C => false,
                (None, Some(changes)) => *changes,
                (None, None) => !takes_values(&name),
            };
            self.touch(argument, if may_change { Mode::Lend } else { Mode::Read }, flow);
            if let Some(path) = argument.path().filter(|_| may_change && definition.is_some()) {
                flow.update(&path);
            }
        }
        if let Some(definition) = definition {
            self.expand(definition, false, callee.span.start, flow);
        }
        if !flow.calls.contains(&name) {
            flow.calls.push(name);
        }
    }
}

/// The variable that a reference starts from, and how many subscripts and pointers lead on from it.
pub(crate) fn origin(expr: &Expr) -> (Option<&str>, usize) {
    let (inner, steps) = match &expr.form {
        Form::Name(name) => return (Some(name), 0),
        Form::Index(inner, _) | Form::Member(inner, "->", _) | Form::Call(inner, _) => (Some(&**inner), 1),
        Form::Prefix(operator, inner) => (Some(&**inner), usize::from(operator == "*")),
        _ => (expr.children().first().copied(), 0),
    };
    let (name, earlier) = inner.map_or((None, 0), origin);
    (name, earlier + steps)
}
