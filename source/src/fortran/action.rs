//! The statements that have no others inside them.

use super::{Line, Lowering, assignment, split_name};
use crate::expr::{Expr, Form};
use crate::flow::{Flow, Jump};
use crate::text::{parenthesised, split_outside_brackets, words};

const TRANSFERS: [&str; 12] = [
    "write",
    "print",
    "read",
    "open",
    "close",
    "inquire",
    "rewind",
    "backspace",
    "flush",
    "allocate",
    "deallocate",
    "nullify",
];

impl Lowering<'_> {
    pub(super) fn assignment(&self, line: &Line, code: &str) -> Option<Expr> {
        let [target, value] = <[&str; 2]>::from(assignment(code)?).map(|it| Box::new(self.expression(line, it)));
        Some(Expr { span: line.span_of(code), form: Form::Assign(target, "=", value) })
    }

    /// `code` is the end of `line`.
    pub(super) fn action(&mut self, line: &Line, code: &str) -> Flow {
        if let Some(assignment) = self.assignment(line, code) {
            return self.scope.action(&assignment);
        }
        let mut flow = Flow::default();
        let construct = |name: &str| (!name.is_empty()).then(|| name.to_owned());
        if let Some(call) = code.strip_prefix("call") {
            let called = self.expression(line, call);
            let form = match called.form {
                Form::Index(callee, arguments) | Form::Call(callee, arguments) => Form::Call(callee, arguments),
                _ => Form::Call(Box::new(called), Vec::new()),
            };
            flow = self.scope.value(&Expr { span: line.span_of(call), form });
        } else if let Some(name) = code.strip_prefix("exit") {
            flow.jump(Jump::Break(construct(name)));
        } else if let Some(name) = code.strip_prefix("cycle") {
            flow.jump(Jump::Continue(construct(name)));
        } else if let Some(label) = code.strip_prefix("goto").and_then(|it| it.parse::<u32>().ok()) {
            self.has_goto = true;
            flow.jump(Jump::Goto(label.to_string()));
        } else if code == "return" {
            flow.jump(Jump::Away);
        } else if code.starts_with("stop") || code.starts_with("errorstop") {
            flow.calls.push("stop".to_owned());
        } else if let Some(keyword) = TRANSFERS.iter().find(|it| code.starts_with(*it)) {
            flow = self.transfer(keyword, &code[keyword.len()..]);
        } else {
            self.has_goto = true;
            flow = self.obscure(code);
        }
        flow
    }

    /// Its keyword runs into its first name, so each variable that its first word ends in counts too.
    pub(super) fn obscure(&self, code: &str) -> Flow {
        let first = split_name(code).0;
        let candidates = self.scope.variables.iter().map(|it| &*it.name).filter(|name| first.ends_with(name));
        Flow::obscure(words(&code[first.len()..]).chain(candidates))
    }

    /// Input, output and allocation, from after the keyword.
    fn transfer(&mut self, keyword: &str, code: &str) -> Flow {
        let mut flow = Flow::default();
        flow.calls.push(keyword.to_owned());
        let (controls, items) = parenthesised(code).unwrap_or(("", code));
        for counter in items.split('=').rev().skip(1).filter_map(|before| before.rsplit(',').next()) {
            if split_name(counter).1.is_empty() && !counter.is_empty() {
                flow.write(counter);
            }
        }
        for control in split_outside_brackets(controls, ',') {
            let (specifier, value) = control.split_once('=').unwrap_or(("", control));
            if matches!(specifier, "err" | "end" | "eor") {
                self.has_goto = true;
                flow.may_jump(Jump::Goto(value.to_owned()));
            }
            let mut names = words(value);
            names.next().into_iter().for_each(|name| flow.lend(name));
            names.for_each(|name| flow.read(name));
        }
        words(items).for_each(|name| if keyword == "read" { flow.update(name) } else { flow.read(name) });
        flow
    }
}
