//! A nest as written, and the tree of loops that it has become.
//!
//! Each source loop has an *index* that grows by 1 in each iteration. With a step of 1 or -1 that is its counter or the
//! counter's negative, so that distances are the source's even where an inner loop starts from an outer counter. A
//! level of the tree runs through the values of a function of these indices.
//!
//! `for (i) for (j) S` has the levels `[1]` and `[0, 1]`. After skewing, the inner one is `[1, 1]`, which is `i + j`.

use std::rc::Rc;

use fold_polyhedra::Affine;
use fold_profile::{AccessId, ContextId, LoopId};
use fold_source::{Function, Position, Range, Sum, Uses};

use crate::Applied;

#[derive(Clone)]
pub struct Nest {
    pub(crate) original: Rc<Original>,
    pub(crate) tree: Vec<Node>,
    /// For each statement and depth, what is added to its index.
    pub(crate) shifts: Vec<Vec<i64>>,
    /// Indices into [`Original::temporaries`].
    pub(crate) expanded: Vec<usize>,
    pub(crate) steps: Vec<Applied>,
    pub(crate) reassociates: bool,
}

pub(crate) struct Original {
    pub function: Rc<Function>,
    pub start: Position,
    pub loops: Vec<SourceLoop>,
    /// In the order of the text.
    pub statements: Vec<Statement>,
    /// Those without an initial value, which belong to no statement.
    pub declarations: Vec<(String, String)>,
    /// The functions whose bodies stand in place of their calls.
    pub inlined: Vec<String>,
    /// The counters and temporaries that may be read after the nest.
    pub live: Vec<String>,
    pub dependences: Vec<Dependence>,
    pub temporaries: Vec<Temporary>,
}

pub struct SourceLoop {
    pub id: LoopId,
    pub range: Range,
    /// The line of its OpenMP directive.
    pub directive: Option<u32>,
    /// The type of its counter, in C and C++.
    pub(crate) kind: Option<String>,
    /// Those in which it ran. The first belongs to the hottest context of the nest, if it ran there.
    pub contexts: Vec<ContextId>,
    /// This loop and those around it in the nest, outermost first.
    pub path: Vec<usize>,
    pub(crate) step: i64,
    /// Its index by the numbers of the iterations along `path`, but for the terms of `start`.
    pub index: Affine,
    /// The part of the index that is the same throughout the nest, and not known.
    pub(crate) start: Sum,
}

/// A statement that steps move as a whole. It may hold loops of its own.
pub struct Statement {
    /// The source loops around it, outermost first.
    pub path: Vec<usize>,
    pub uses: Uses,
    /// Those that it may have made.
    pub accesses: Vec<AccessId>,
    pub text: String,
    /// Where it is written, and the calls that it was inlined into.
    pub(crate) spans: Vec<Span>,
}

#[derive(Clone)]
pub(crate) struct Span {
    pub file: Rc<str>,
    pub start: Position,
    pub end: Position,
}

#[derive(Clone, Debug)]
pub enum Node {
    Loop(Level),
    Statement(usize),
}

#[derive(Clone, Debug)]
pub struct Level {
    /// The source loop that it stems from.
    pub source: usize,
    /// It runs through their sum. Only a wavefront has more than one.
    pub(crate) terms: Vec<Term>,
    /// How far each index moves in one of its iterations, while the other levels stand still.
    pub direction: Vec<i64>,
    /// The most iterations that the tile around it leaves.
    pub tile: Option<u32>,
    pub mark: Mark,
    pub body: Vec<Node>,
}

/// `floor(Σ row[depth] × index[depth] / size)`
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Term {
    pub row: Vec<i64>,
    pub size: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mark {
    #[default]
    Plain,
    Threads,
    Vector,
    Unrolled,
}

/// Inclusive bounds. An absent one is not known.
pub(crate) type Bounds = (Option<i64>, Option<i64>);

pub(crate) const ZERO: Bounds = (Some(0), Some(0));
pub(crate) const ANY: Bounds = (None, None);

/// Instances of two statements that must keep their order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Dependence {
    pub source: usize,
    pub sink: usize,
    /// Sink minus source, for each depth that both have, whether or not they share the loop there.
    pub distances: Vec<Bounds>,
    /// Both only accumulate, so the order matters only to rounding, and to threads.
    pub is_reduction: bool,
    pub variable: String,
}

/// A variable that each iteration of its home loop sets before it uses it. The iterations depend on each other only
/// in that they must not be interleaved.
pub(crate) struct Temporary {
    pub name: String,
    pub home: usize,
    pub statements: Vec<usize>,
    /// Only then can it be expanded into an array.
    pub is_scalar: bool,
}

impl Nest {
    pub fn tree(&self) -> &[Node] {
        &self.tree
    }

    pub fn loops(&self) -> &[SourceLoop] {
        &self.original.loops
    }

    pub fn statements(&self) -> &[Statement] {
        &self.original.statements
    }

    /// Those that led here from the source.
    pub fn steps(&self) -> &[Applied] {
        &self.steps
    }

    /// The functions that must be inlined first.
    pub fn inlined(&self) -> &[String] {
        &self.original.inlined
    }

    /// The variables whose last values may be read after the nest, and which the new code does not keep.
    pub fn lost_values(&self) -> &[String] {
        &self.original.live
    }

    /// Whether an accumulation now takes its operands in another order.
    pub fn reassociates(&self) -> bool {
        self.reassociates
    }

    /// Whether the bounds of a source loop are the same throughout the nest.
    pub fn is_rectangular(&self, source: usize) -> bool {
        self.original.is_rectangular(source)
    }

    /// How many expanded variables a statement uses.
    pub fn expansions_in(&self, statement: usize) -> usize {
        self.expanded.iter().filter(|&&it| self.original.temporaries[it].statements.contains(&statement)).count()
    }

    /// The levels around a statement, outermost first.
    pub fn levels(&self, statement: usize) -> Vec<&Level> {
        let (mut levels, mut nodes) = (Vec::new(), &self.tree);
        while let Some(Node::Loop(level)) = nodes.iter().find(|node| node.holds(statement)) {
            levels.push(level);
            nodes = &level.body;
        }
        levels
    }
}

impl Node {
    pub fn holds(&self, statement: usize) -> bool {
        match self {
            Node::Loop(level) => level.body.iter().any(|node| node.holds(statement)),
            Node::Statement(own) => *own == statement,
        }
    }

    /// In order.
    pub fn statements(&self) -> Vec<usize> {
        match self {
            Node::Loop(level) => level.statements(),
            Node::Statement(own) => vec![*own],
        }
    }
}

impl Level {
    /// In order.
    pub fn statements(&self) -> Vec<usize> {
        self.body.iter().flat_map(Node::statements).collect()
    }

    /// How many iterations of its source loop one of its own covers.
    pub fn size(&self) -> u32 {
        self.terms[0].size
    }

    pub fn is_innermost(&self) -> bool {
        self.body.iter().all(|node| matches!(node, Node::Statement(_)))
    }
}

impl SourceLoop {
    pub fn depth(&self) -> usize {
        self.path.len() - 1
    }
}

impl Statement {
    /// How many source loops are around both.
    pub(crate) fn common_depth(&self, other: &Statement) -> usize {
        self.path.iter().zip(&other.path).take_while(|(one, other)| one == other).count()
    }

    pub(crate) fn mentions(&self, scalar: &str) -> bool {
        self.uses.exposed.contains(scalar) || self.uses.written.contains(scalar)
    }
}

impl Original {
    /// The dependence that loop `carrier` carries between two statements in it, at distances that are not known.
    pub fn carried(&self, carrier: usize, (source, sink): (usize, usize), variable: &str) -> Dependence {
        let mut dependence = self.within(self.loops[carrier].depth(), (source, sink), variable);
        dependence.distances[self.loops[carrier].depth()] = (Some(1), None);
        dependence
    }

    /// A dependence within one iteration of the outermost `depth` loops.
    pub fn within(&self, depth: usize, (source, sink): (usize, usize), variable: &str) -> Dependence {
        let mut distances = vec![ZERO; depth];
        distances.resize(self.statements[source].path.len().min(self.statements[sink].path.len()), ANY);
        Dependence { source, sink, distances, is_reduction: false, variable: variable.to_owned() }
    }

    pub fn statements_in(&self, source_loop: usize) -> Vec<usize> {
        (0..self.statements.len()).filter(|&it| self.statements[it].path.contains(&source_loop)).collect()
    }
}

pub(crate) fn pairs<'a>(one: &'a [usize], other: &'a [usize]) -> impl Iterator<Item = (usize, usize)> + 'a {
    one.iter().flat_map(move |&one| other.iter().map(move |&other| (one, other)))
}
