//! The work of a nest, arranged as its steps have left it.

use fold_nest::{Level, Mark, Nest, Node};
use fold_profile::{AccessId, ContextId};

use super::work::{Part, Stride, Sweep, Work, along, vector_gain};
use crate::vectors;

/// Of starting the next execution of an inner loop.
const LOOP_INSTRUCTIONS: f64 = 8.0;

/// The parts of one execution of a nest, whatever steps it has been through.
pub(crate) struct Parts {
    /// The dimensions outside the nest.
    outer: usize,
    /// For each source loop.
    contexts: Vec<Option<ContextId>>,
    pub trips: Vec<f64>,
    /// For each statement.
    statements: Vec<Vec<Part>>,
    pub root: ContextId,
}

impl Parts {
    /// In the hottest context.
    pub fn of(work: Work, nest: &Nest) -> Self {
        let (profile, root) = (work.0.profile, work.0.contexts_of(nest.loops()[0].id)[0]);
        let is_here =
            |context: &ContextId| profile.ancestry(*context).skip(1).any(|outer| Some(outer) == profile[root].parent);
        let hottest =
            |all: &[ContextId]| all.iter().copied().filter(is_here).max_by_key(|&it| profile[it].instructions);
        let contexts: Vec<_> = nest.loops().iter().map(|item| hottest(&item.contexts)).collect();
        let trips = contexts.iter().map(|context| context.map_or(1.0, |it| work.counts(it).1)).collect();
        let mut parts =
            Parts { trips, outer: profile.dimensions(root).len() - 1, contexts, statements: Vec::new(), root };
        parts.statements =
            (0..nest.statements().len()).map(|statement| parts.statement(work, nest, statement)).collect();
        parts
    }

    fn statement(&self, work: Work, nest: &Nest, index: usize) -> Vec<Part> {
        let (profile, statement) = (work.0.profile, &nest.statements()[index]);
        let Some(context) = statement.path.last().and_then(|&source| self.contexts[source]) else { return Vec::new() };
        let inner = work.hot_loops_in(context);
        let siblings: Vec<_> =
            (0..nest.statements().len()).filter(|&it| nest.statements()[it].path == statement.path).collect();
        let lanes = profile[nest.loops()[statement.path[statement.path.len() - 1]].id].code.lanes;
        let instructions = work.own_instructions(context, &inner) * vector_gain(lanes) / siblings.len() as f64;
        let home = |access: AccessId| profile.dimensions(profile[access].context).pop();
        let direct = statement
            .accesses
            .iter()
            .filter_map(|&it| Some((it, home(it).filter(|it| self.contexts.contains(&Some(*it)))?)));
        let streams = direct.filter_map(|(access, context)| work.stream(access, context)).collect();
        let owner = |inner: ContextId| {
            let accesses = work.0.all_accesses(inner);
            let owns = |&&other: &&usize| nest.statements()[other].accesses.iter().any(|it| accesses.contains(it));
            *siblings.iter().find(owns).unwrap_or(&siblings[0])
        };
        let own = inner.into_iter().filter(|&inner| !self.contexts.contains(&Some(inner)) && owner(inner) == index);
        let mut parts: Vec<_> = own.map(|inner| work.inside(inner, context)).collect();
        parts.push(Part::Code { instructions, streams });
        // The trace has strides by the numbers of iterations, and a nest moves by indices.
        for stream in parts.iter_mut().flat_map(Part::streams) {
            for (depth, &source) in statement.path.iter().enumerate().rev() {
                let Some(&Stride::Bytes(own)) = stream.strides.get(self.outer + depth) else { continue };
                for (stride, &slope) in
                    stream.strides[self.outer..].iter_mut().zip(&nest.loops()[source].index.coefficients[..depth])
                {
                    if let Stride::Bytes(bytes) = stride {
                        *bytes -= own * slope as f64;
                    }
                }
            }
        }
        parts
    }

    pub fn arranged(&self, work: Work, nest: &Nest, nodes: &[Node]) -> Vec<Part> {
        let parts = |node: &Node| match node {
            Node::Loop(level) => vec![Part::Loop(self.sweep(work, nest, level))],
            Node::Statement(index) => {
                let expanded = Part::Code { instructions: nest.expansions_in(*index) as f64, streams: Vec::new() };
                self.statements[*index].iter().cloned().chain([expanded]).collect()
            }
        };
        nodes.iter().flat_map(parts).collect()
    }

    pub fn sweep(&self, work: Work, nest: &Nest, level: &Level) -> Sweep {
        let (profile, id) = (work.0.profile, nest.loops()[level.source].id);
        let (whole, mut body) = (self.trips[level.source], self.arranged(work, nest, &level.body));
        let trips = level.tile.map_or((whole / f64::from(level.size())).max(1.0), |size| whole.min(size.into()));
        let is_inner = match &level.body[..] {
            [Node::Loop(only)] => only.mark == Mark::Unrolled,
            _ => level.mark != Mark::Unrolled && body.iter().all(|part| matches!(part, Part::Code { .. })),
        };
        let (mut chain, mut speed) = (0.0, 1.0);
        if level.mark == Mark::Vector {
            let mut part =
                Part::Loop(Sweep { direction: Vec::new(), trips, frequency: 1.0, chain, speed, body: body.clone() });
            speed = vectors::speed(profile, &part.streams(), &along(self.outer, &level.direction), trips);
        } else if let Some(context) = self.contexts[level.source].filter(|_| is_inner) {
            chain = work.chain(id, context);
            speed = vector_gain(profile[id].code.lanes);
        } else if level.mark != Mark::Unrolled {
            body.push(Part::Code { instructions: LOOP_INSTRUCTIONS, streams: Vec::new() });
        }
        Sweep { direction: along(self.outer, &level.direction), trips, frequency: 1.0, chain, speed, body }
    }
}
