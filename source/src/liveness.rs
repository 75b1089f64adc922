//! Whether anything may read the value that a statement leaves in a variable.

use crate::text::words;
use crate::{Function, Kind, Statement, Storage};

impl Function {
    /// For the last statement of `path`, which starts at the function's body.
    pub fn is_live_after(&self, path: &[&Statement], name: &str) -> bool {
        let Some(last) = path.last() else { return true };
        let Some(variable) = self.variable(name, last.start) else { return true };
        let is_captured =
            self.lambdas.iter().any(|it| it.contains(&last.start) && !it.contains(variable.scope.start()));
        if variable.storage != Storage::Automatic || is_captured || self.uses.aliased.contains(name) {
            return true;
        }
        let is_own = |it: &Statement| self.variable(name, it.end).is_some_and(|it| std::ptr::eq(it, variable));
        let reads = |it: &Statement| it.uses.exposed.contains(name) && is_own(it);
        if self.has_goto {
            return is_read_beside(&self.body, path, &reads);
        }
        let mut may_have_jumped = false;
        for (depth, statement) in path.iter().enumerate().rev() {
            let parent = depth.checked_sub(1).map(|depth| path[depth]);
            let lists = parent.map_or(std::slice::from_ref(&self.body), Statement::lists);
            let arm = lists.iter().position(|list| list.iter().any(|it| it.start == statement.start)).unwrap_or(0);
            for next in lists[arm].iter().filter(|it| it.start > statement.start) {
                if reads(next) {
                    return true;
                } else if next.uses.killed.contains(name) && is_own(next) && !may_have_jumped {
                    return false;
                }
                may_have_jumped |= next.uses.jumps;
            }
            let is_read_again = parent.is_some_and(|parent| match &parent.kind {
                Kind::Loop(looped) => {
                    looped.iteration.exposed.contains(name)
                        || looped.control.exposed.contains(name)
                        || words(&looped.header).any(|it| it.eq_ignore_ascii_case(name))
                }
                _ => !parent.text.starts_with("if") && lists[arm + 1..].iter().flatten().any(reads),
            });
            if is_read_again && parent.is_some_and(is_own) {
                return true;
            }
        }
        false
    }
}

/// Whether a statement off `path`, or the head of one on it, reads the variable.
fn is_read_beside(list: &[Statement], path: &[&Statement], reads: &impl Fn(&Statement) -> bool) -> bool {
    list.iter().any(|statement| match path {
        [only] if only.start == statement.start => false,
        [first, rest @ ..] if first.start == statement.start => {
            reads(statement) || statement.lists().iter().any(|list| is_read_beside(list, rest, reads))
        }
        _ => reads(statement),
    })
}
