//! A nest's tree as a schedule in isl's notation.
//!
//! Statements that stand together are one statement to isl. Its instances are the values of its counters, and its
//! time alternates places in a block with values of levels. `for (i = 1; i < n; i++) S`, tiled by 8, is
//!
//! ```text
//! [p0] -> { S0[x0] -> [0, 8*floor((x0)/8), 0, x0, 0] : 1 <= x0 <= p0 - 1 }
//! ```

use std::ops::Range;

use fold_source::Sum;

use crate::model::{Level, Mark, Nest, Node, Original, SourceLoop, Term};

pub(crate) struct Schedule<'n> {
    nest: &'n Nest,
    pub groups: Vec<Group<'n>>,
    /// The source text of each parameter.
    pub parameters: Vec<&'n str>,
    /// Of a time.
    pub dimensions: usize,
}

/// Statements that follow each other in the same loops.
pub(crate) struct Group<'n> {
    pub statements: Range<usize>,
    pub levels: Vec<&'n Level>,
    /// Its place in the block around each level, and in the innermost one.
    places: Vec<usize>,
}

/// The dimension of a time that holds the value of a level.
pub(crate) fn dimension(level: usize) -> usize {
    2 * level + 1
}

impl<'n> Schedule<'n> {
    pub fn of(nest: &'n Nest) -> Self {
        let mut schedule = Schedule { nest, groups: Vec::new(), parameters: Vec::new(), dimensions: 0 };
        schedule.add(&nest.tree, &[], &[]);
        schedule.dimensions = schedule.groups.iter().map(|group| dimension(group.levels.len())).max().unwrap_or(1);
        for item in &nest.original.loops {
            let terms = item.range.first.terms.iter().chain(&item.range.last.terms).map(|(term, _)| &*term.text);
            schedule.parameters.extend(terms.filter(|term| nest.original.counter_depth(item, term).is_none()));
        }
        schedule.parameters.sort_unstable();
        schedule.parameters.dedup();
        schedule
    }

    fn add(&mut self, nodes: &'n [Node], levels: &[&'n Level], places: &[usize]) {
        let (nest, mut previous) = (self.nest, None);
        for (place, node) in nodes.iter().enumerate() {
            let places = [places, &[place]].concat();
            let kind =
                |statement: usize| (statement, &nest.original.statements[statement].path, &nest.shifts[statement]);
            match (node, self.groups.last_mut()) {
                (Node::Loop(level), _) => self.add(&level.body, &[levels, &[level]].concat(), &places),
                (Node::Statement(own), Some(group)) if previous == Some(kind(*own)) => group.statements.end += 1,
                (Node::Statement(own), _) => {
                    self.groups.push(Group { statements: *own..own + 1, levels: levels.to_vec(), places });
                }
            }
            previous = if let Node::Statement(own) = *node { Some((own + 1, kind(own).1, kind(own).2)) } else { None };
        }
    }

    pub fn group_of(&self, statement: usize) -> usize {
        self.groups.iter().position(|group| group.statements.contains(&statement)).expect("every statement has a group")
    }

    /// A relation that may use the parameters.
    pub fn relation(&self, clauses: &[String]) -> String {
        let parameters: Vec<_> = (0..self.parameters.len()).map(|index| format!("p{index}")).collect();
        format!("[{}] -> {{ {} }}", parameters.join(", "), clauses.join("; "))
    }

    /// The levels for which `is_mirrored` holds run the other way.
    pub fn text(&self, is_mirrored: impl Fn(&Level) -> bool) -> String {
        self.relation(&(0..self.groups.len()).flat_map(|group| self.clauses(group, &is_mirrored)).collect::<Vec<_>>())
    }

    /// Such as `S0[x0, x1]`.
    pub fn instance(&self, group: usize, prefix: char) -> String {
        let counters: Vec<_> = (0..self.loops(group).count()).map(|depth| format!("{prefix}{depth}")).collect();
        format!("S{group}[{}]", counters.join(", "))
    }

    /// The index of a group's loop, by the counters of [`Self::instance`].
    pub fn index(&self, group: usize, depth: usize, prefix: char) -> String {
        let item = self.loops(group).nth(depth).expect("the group has that depth");
        match item.step {
            1 => format!("{prefix}{depth}"),
            -1 => format!("(-{prefix}{depth})"),
            step => format!(
                "floor({}*({prefix}{depth} - {})/{})",
                step.signum(),
                self.sum(item, &item.range.first),
                step.abs()
            ),
        }
    }

    pub fn loops(&self, group: usize) -> impl Iterator<Item = &'n SourceLoop> + use<'n> {
        let original = &*self.nest.original;
        original.statements[self.groups[group].statements.start].path.iter().map(|&source| &original.loops[source])
    }

    fn clauses(&self, index: usize, is_mirrored: impl Fn(&Level) -> bool) -> Vec<String> {
        let group = &self.groups[index];
        let mut time = vec!["0".to_owned(); self.dimensions];
        for (depth, level) in group.levels.iter().enumerate() {
            let terms: Vec<_> = level.terms.iter().map(|term| self.value(index, term)).collect();
            // A tile is known by its first iteration, and a diagonal by its number.
            let scale = if terms.len() > 1 { 1 } else { i64::from(level.size()) };
            time[dimension(depth)] =
                format!("{}*({})", if is_mirrored(level) { -scale } else { scale }, terms.join(" + "));
        }
        group.places.iter().enumerate().for_each(|(depth, place)| time[2 * depth] = place.to_string());
        let domain = self.loops(index).enumerate().map(|(depth, item)| self.range(item, &format!("x{depth}")));
        let domain = domain.collect::<Vec<_>>().join(" and ");
        let clause = |time: &[String], more: &str| {
            format!("{} -> [{}] : {domain}{more}", self.instance(index, 'x'), time.join(", "))
        };

        let Some(unrolled) = group.levels.iter().find(|level| level.mark == Mark::Unrolled) else {
            return vec![clause(&time, "")];
        };
        // The full groups of an unrolled loop get code of their own, which needs no test between its copies.
        let (item, size) = (&self.nest.original.loops[unrolled.source], unrolled.tile.unwrap_or(1));
        let start = format!("{size}*floor(x{}/{size})", item.depth());
        let is_full =
            format!("({} and {})", self.range(item, &start), self.range(item, &format!("{start} + {}", size - 1)));
        let outer =
            group.levels.iter().rposition(|level| level.source == unrolled.source && level.size() > 1).unwrap_or(0);
        let full = clause(&time, &format!(" and {is_full}"));
        time[dimension(outer) + 1] = "1".to_owned();
        vec![full, clause(&time, &format!(" and not {is_full}"))]
    }

    fn value(&self, group: usize, term: &Term) -> String {
        let shifts = &self.nest.shifts[self.groups[group].statements.start];
        let parts = term.row.iter().zip(shifts).enumerate().filter(|(_, (factor, _))| **factor != 0);
        // A level of one loop runs through the counter itself, whatever its step.
        let is_single = term.size == 1 && parts.clone().count() == 1;
        let parts = parts.map(|(depth, (factor, shift))| match self.loops(group).nth(depth).filter(|_| is_single) {
            Some(item) => format!("{}*(x{depth} + {})", factor * item.step.signum(), shift * item.step),
            None => format!("{factor}*({} + {shift})", self.index(group, depth, 'x')),
        });
        format!("floor(({})/{})", parts.collect::<Vec<_>>().join(" + "), term.size)
    }

    /// The condition that a loop's counter takes the value `counter`.
    fn range(&self, item: &SourceLoop, counter: &str) -> String {
        let (first, last) = (self.sum(item, &item.range.first), self.sum(item, &item.range.last));
        let (least, most) = if item.step > 0 { (&first, &last) } else { (&last, &first) };
        format!("{least} <= {counter} <= {most} and ({counter} - {first}) mod {} = 0", item.step.abs())
    }

    fn sum(&self, item: &SourceLoop, sum: &Sum) -> String {
        let terms = sum.terms.iter().map(|(term, factor)| match self.nest.original.counter_depth(item, &term.text) {
            Some(depth) => format!(" + {factor}*x{depth}"),
            None => format!(" + {factor}*p{}", self.parameters.partition_point(|&other| *other < *term.text)),
        });
        format!("({}{})", sum.constant, terms.collect::<String>())
    }
}

impl Original {
    /// The depth of the loop around `item` whose counter is `name`.
    fn counter_depth(&self, item: &SourceLoop, name: &str) -> Option<usize> {
        item.path[..item.depth()].iter().rposition(|&outer| self.loops[outer].range.counter == name)
    }

    pub fn is_rectangular(&self, source: usize) -> bool {
        let item = &self.loops[source];
        let mut terms = item.range.first.terms.iter().chain(&item.range.last.terms);
        terms.all(|(term, _)| self.counter_depth(item, &term.text).is_none())
    }
}
