//! The spellings of an accumulation: `s += x`, `s = x + s - y`, `s = max(s, x)`, `s = x > s ? x : s` and
//! `if (x > s) s = x`. In each the other operands must not mention the target.

use fold_profile::Operator;

use crate::expr::{Expr, Form};
use crate::library::bare;

/// The operator with which the statement `expr` accumulates, and its target.
pub(crate) fn in_statement(expr: &Expr) -> Option<(&Expr, Operator)> {
    match &expr.ungrouped().form {
        Form::Step { target, .. } => Some((&**target, Operator::Add)),
        Form::Assign(target, "=", value) => Some((&**target, in_value(target, value)?)),
        Form::Assign(target, operator, value) if !mentions(value, target) => {
            Some((&**target, infix(operator.strip_suffix('=')?)?))
        }
        _ => None,
    }
    .filter(|(target, _)| target.is_passive())
}

/// The same for `if (condition) action`.
pub(crate) fn in_condition<'a>(condition: &Expr, action: &'a Expr) -> Option<(&'a Expr, Operator)> {
    let Form::Assign(target, "=", value) = &action.ungrouped().form else { return None };
    Some((target, extreme(target, condition, value)?))
}

fn mentions(expr: &Expr, target: &Expr) -> bool {
    expr.any(&|it| it.is_same(target))
}

fn infix(operator: &str) -> Option<Operator> {
    Some(match operator {
        "+" | "-" => Operator::Add,
        "*" => Operator::Multiply,
        "&" | "&&" | ".and." => Operator::And,
        "|" | "||" | ".or." => Operator::Or,
        "^" | ".neqv." => Operator::Xor,
        _ => return None,
    })
}

fn function(name: &str) -> Option<Operator> {
    Some(match &*bare(name).to_ascii_lowercase() {
        "max" | "fmax" | "fmaxf" | "fmaxl" | "amax1" | "dmax1" | "max0" => Operator::Max,
        "min" | "fmin" | "fminf" | "fminl" | "amin1" | "dmin1" | "min0" => Operator::Min,
        "iand" => Operator::And,
        "ior" => Operator::Or,
        "ieor" => Operator::Xor,
        _ => return None,
    })
}

fn in_value(target: &Expr, value: &Expr) -> Option<Operator> {
    let (operator, operands) = match &value.ungrouped().form {
        Form::Binary(_, "-", right) if mentions(right, target) => return None,
        Form::Binary(left, operator, right) => (infix(operator)?, vec![&**left, &**right]),
        Form::Call(callee, arguments) => (function(callee.name()?)?, arguments.iter().collect()),
        Form::Choice(parts) => {
            return match &**parts {
                [condition, other, kept] if kept.is_same(target) => extreme(target, condition, other),
                [condition, kept, other] if kept.is_same(target) => extreme(target, condition, other).map(opposite),
                _ => None,
            };
        }
        _ => return None,
    };
    let with_target: Vec<_> = operands.into_iter().filter(|it| mentions(it, target)).collect();
    let [operand] = with_target[..] else { return None };
    (operand.is_same(target) || in_value(target, operand) == Some(operator)).then_some(operator)
}

/// What it amounts to if `target` becomes `value` whenever `condition` holds.
fn extreme(target: &Expr, condition: &Expr, value: &Expr) -> Option<Operator> {
    let Form::Binary(left, comparison, right) = &condition.ungrouped().form else { return None };
    let if_value_is_left = match *comparison {
        ">" | ">=" => Operator::Max,
        "<" | "<=" => Operator::Min,
        "&&" | ".and." if !mentions(left, target) => return extreme(target, right, value),
        _ => return None,
    };
    if mentions(value, target) || !value.is_passive() {
        None
    } else if left.is_same(value) && right.is_same(target) {
        Some(if_value_is_left)
    } else {
        (left.is_same(target) && right.is_same(value)).then(|| opposite(if_value_is_left))
    }
}

fn opposite(extreme: Operator) -> Operator {
    if extreme == Operator::Max { Operator::Min } else { Operator::Max }
}
