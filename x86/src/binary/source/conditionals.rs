//! Chooses among the branches of `#if` without knowing the macros.
//!
//! All branches are kept as long as each is whole, since any of them may be the one that was compiled. Branches that
//! each open a block, or each give the header of one loop, cannot all count, and then the first is followed.

use super::tokens::{is_word_byte, skip_while};
use super::{MAX_NESTING, Unscannable};

#[derive(Default)]
pub(super) struct Conditionals(Vec<Conditional>);

struct Conditional {
    /// The number of items before the current branch.
    branch_start: usize,
    /// The current branch is under `#if 0`.
    is_dead: bool,
    /// Whether the first live branch was whole, once it has ended.
    first_is_whole: Option<bool>,
}

impl Conditionals {
    /// Acts on a directive, given from after its `#`, by dropping the branch that it ends from `items` if need be.
    pub fn directive<T>(
        &mut self,
        directive: &[u8],
        items: &mut Vec<T>,
        is_whole: impl FnOnce(&[T]) -> bool,
    ) -> Result<(), Unscannable> {
        let directive = directive.trim_ascii();
        let (name, condition) = directive.split_at(skip_while(directive, 0, is_word_byte));
        let is_dead = condition.trim_ascii().strip_prefix(b"0").is_some_and(|rest| {
            let rest = rest.trim_ascii();
            rest.is_empty() || rest.starts_with(b"/*") || rest.starts_with(b"//")
        });
        match name {
            b"if" | b"ifdef" | b"ifndef" if self.0.len() == MAX_NESTING => return Err(Unscannable),
            b"if" | b"ifdef" | b"ifndef" => {
                self.0.push(Conditional { branch_start: items.len(), is_dead, first_is_whole: None });
            }
            b"elif" | b"elifdef" | b"elifndef" | b"else" | b"endif" => {
                let Some(mut conditional) = self.0.pop() else { return Ok(()) };
                conditional.end_branch(items, is_whole);
                if name != b"endif" {
                    self.0.push(Conditional { branch_start: items.len(), is_dead, ..conditional });
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl Conditional {
    fn end_branch<T>(&mut self, items: &mut Vec<T>, is_whole: impl FnOnce(&[T]) -> bool) {
        let branch = &items[self.branch_start..];
        let keep = match self.first_is_whole {
            _ if self.is_dead => false,
            None => {
                self.first_is_whole = Some(is_whole(branch));
                true
            }
            Some(first_is_whole) => first_is_whole && is_whole(branch),
        };
        if !keep {
            items.truncate(self.branch_start);
        }
    }
}
