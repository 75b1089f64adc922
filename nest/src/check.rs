//! An independent check of a schedule.
//!
//! It shares no reasoning with the test that guides the steps, which bounds distances level by level. It hands isl the
//! schedule that is printed and each dependence as a relation, and asks, for all sizes of the problem, whether
//!
//! - a sink is not later than its source, or
//! - the two fall into different iterations of one execution of a loop that threads or vectors share out.

use fold_polyhedra::isl::{NoAnswer, occurs};

use crate::model::{Dependence, Mark, Nest};
use crate::schedule::{Schedule, dimension};

impl Nest {
    /// Whether the schedule keeps every dependence. An accumulation may be reordered only if the nest says so.
    pub fn confirm(&self) -> Result<bool, NoAnswer> {
        let schedule = Schedule::of(self);
        let time =
            |prefix: char| (0..schedule.dimensions).map(|it| format!("{prefix}{it}")).collect::<Vec<_>>().join(", ");
        let times = |condition: &str| format!("{{ [{}] -> [{}] : {condition} }}", time('a'), time('b'));
        let relation = |is_wanted: &dyn Fn(&Dependence) -> bool| {
            let wanted = self.original.dependences.iter().filter(|dependence| is_wanted(dependence));
            let mut clauses: Vec<_> = wanted.filter_map(|dependence| clause(&schedule, dependence)).collect();
            clauses.sort();
            clauses.dedup();
            schedule.relation(&clauses)
        };

        let is_binding = |dependence: &Dependence| !(dependence.is_reduction && self.reassociates);
        let mut tests = vec![(relation(&is_binding), times(&format!("{} >>= {}", time('a'), time('b'))))];
        for group in &schedule.groups {
            let shared_out =
                group.levels.iter().enumerate().filter(|(_, it)| matches!(it.mark, Mark::Threads | Mark::Vector));
            for (depth, level) in shared_out {
                let (own, inside) = (dimension(depth), level.statements());
                let outer: String = (0..own).map(|it| format!("a{it} = b{it} and ")).collect();
                tests.push((relation(&|it| inside.contains(&it.source)), times(&format!("{outer}a{own} != b{own}"))));
            }
        }
        tests.dedup();
        Ok(!occurs(schedule.text(|_| false), tests)?)
    }
}

/// Absent within one instance of a group, whose statements keep the order of the text.
fn clause(schedule: &Schedule, dependence: &Dependence) -> Option<String> {
    let (source, sink) = (schedule.group_of(dependence.source), schedule.group_of(dependence.sink));
    if source == sink && dependence.distances.iter().all(|&bounds| bounds == (Some(0), Some(0))) {
        return None;
    }
    let mut conditions = vec!["true".to_owned()];
    for (depth, (least, most)) in dependence.distances.iter().enumerate() {
        let distance = format!("{} - {}", schedule.index(sink, depth, 'y'), schedule.index(source, depth, 'x'));
        conditions.extend(least.map(|least| format!("{distance} >= {least}")));
        conditions.extend(most.map(|most| format!("{distance} <= {most}")));
    }
    Some(format!(
        "{} -> {} : {}",
        schedule.instance(source, 'x'),
        schedule.instance(sink, 'y'),
        conditions.join(" and ")
    ))
}
