//! One end of a dependence in the source: its statement, and the calls that lead to it from the loop.

use std::rc::Rc;

use fold_profile::{AccessKind, ContextKind, Place, SourceLine};
use fold_source::{Files, Function, Position, Statement};

use crate::subject::{Subject, frames};

pub(super) struct End {
    /// Innermost first. The last is in the loop's own text.
    pub frames: Vec<Frame>,
    /// The instruction is atomic, or is a part of an atomic type or a lock.
    pub is_atomic: bool,
    /// The names that the trace has for the memory that the instruction writes.
    pub stores: Vec<String>,
}

pub(super) struct Frame {
    pub function: Rc<Function>,
    pub at: SourceLine,
}

impl End {
    /// Absent if a function on the way has no source, so that its guards cannot be seen.
    pub fn new(subject: &Subject, files: &Files, place: &Place) -> Option<End> {
        let profile = subject.profile;
        let accesses: Vec<_> = subject.accesses.iter().filter(|access| access.place == *place).collect();
        let mut lines: Vec<&SourceLine> = frames(place).collect();
        let contexts = accesses.first().into_iter().flat_map(|access| profile.ancestry(access.context));
        for kind in contexts.map(|id| &profile[id].kind).take_while(|kind| kind.loop_id() != Some(subject.id)) {
            if let ContextKind::Call { from: Some(call), .. } = kind {
                lines.extend(frames(call));
            }
        }
        lines.truncate(lines.iter().position(|at| subject.holds(at))? + 1);
        let is_atomic = accesses.iter().any(|access| access.kind == AccessKind::Atomic)
            || lines
                .iter()
                .any(|at| !at.is_users() && ["atomic", "mutex", "shared_ptr"].iter().any(|it| at.file.contains(it)));
        let frame = |at: &SourceLine| Some(Frame { function: files.function_at(at)?, at: at.clone() });
        let frames: Vec<Frame> = lines.into_iter().filter(|at| at.is_users()).map(frame).collect::<Option<_>>()?;
        let stores = accesses.iter().filter(|it| it.kind != AccessKind::Load).flat_map(|it| [&it.name, &it.object]);
        (!frames.is_empty()).then(|| End { frames, is_atomic, stores: stores.cloned().collect() })
    }

    pub fn is_in_loop(&self) -> bool {
        self.frames.len() == 1
    }

    pub fn innermost(&self) -> &Frame {
        &self.frames[0]
    }

    pub fn outermost(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    pub fn assigns(&self, name: &str) -> bool {
        self.innermost().path().last().is_some_and(|it| it.uses.written.contains(name))
    }

    /// Where its statement stands in the loop, and then in each callee.
    pub fn order(&self) -> Vec<Position> {
        self.frames.iter().rev().map(Frame::position).collect()
    }
}

impl Frame {
    /// The statements around it, outermost first.
    pub fn path(&self) -> Vec<&Statement> {
        let SourceLine { line, column, .. } = self.at;
        let mut path = Vec::new();
        let mut candidates: Vec<&Statement> = self.function.body.iter().collect();
        loop {
            candidates.retain(|it| (it.start.0..=it.end.0).contains(&line));
            let exact = candidates.iter().find(|it| (it.start..=it.end).contains(&(line, column)));
            // Fortran's columns point at the end of a statement, or anywhere.
            let is_placed = column > 0 && self.function.language != fold_source::Language::Fortran && !path.is_empty();
            let Some(&statement) = exact.or(candidates.first().filter(|_| !is_placed)) else { return path };
            path.push(statement);
            candidates = statement.lists().iter().flatten().collect();
        }
    }

    /// The start of its statement.
    pub fn position(&self) -> Position {
        self.path().last().map_or((self.at.line, self.at.column), |statement| statement.start)
    }
}
