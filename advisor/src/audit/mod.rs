//! Races in loops that are already under an OpenMP directive.
//!
//! A *suspect* is a dependence that such a loop carries, as the trace or the source shows it. It is a race unless the
//! memory is each thread's own (`sharing`) or both ends exclude each other (`guards`). Where the source cannot tell,
//! nothing is reported, since a false race costs more than a missed one.

mod ends;
mod guards;
mod sharing;
mod suspects;

use fold_profile::{Blocker, BlockerClass, DependenceKind, LoopId, Profile};
use fold_source::{Directive, Files, Language};

use self::ends::End;
use self::sharing::{Share, Sharing};
use self::suspects::{Pattern, Suspect};
use crate::openmp::{is_logical, spelled_operator};
use crate::subject::{Subject, number};

/// Without `safelen`, a dependence over this many iterations is out of any vector's reach.
const MAX_LANES: u64 = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Race {
    pub looped: LoopId,
    /// On one line.
    pub directive: String,
    pub witness: Blocker,
    pub help: String,
}

/// At most one for each loop and variable.
pub(crate) fn races(profile: &Profile, files: &Files) -> Vec<Race> {
    let mut races: Vec<Race> = Vec::new();
    for id in profile.loop_ids().filter(|&id| profile[id].iterations > profile[id].executions) {
        let Some(at) = profile[id].place.source.as_ref().filter(|at| at.is_users()) else { continue };
        let function = files.function_at(at).filter(|it| !it.constructs.is_empty());
        let Some(subject) = function.as_ref().and_then(|it| Subject::new(profile, id, it)) else { continue };
        let Some(directive) = governing(&subject).filter(|_| !is_mistaken(&subject)) else { continue };
        let sharing = Sharing::new(&subject, directive);
        for suspect in suspects::all(&subject) {
            let Some((witness, help)) = judge(&sharing, files, suspect) else { continue };
            let is_known = |it: &Race| {
                let ends =
                    |it: &Blocker| [it.source.source.clone(), it.sink.source.clone()].map(|at| at.map(|at| at.line));
                it.directive == directive.text
                    && it.witness.variable == witness.variable
                    && (it.looped == id || ends(&it.witness) == ends(&witness))
            };
            if !races.iter().any(is_known) {
                races.push(Race { looped: id, directive: directive.text.clone(), witness, help });
            }
        }
    }
    races
}

/// Whether the machine loop ends by a test outside this loop's text, and so stands for a loop around it.
fn is_mistaken(subject: &Subject) -> bool {
    let mut exits =
        subject.profile[subject.id].parallel.blockers.iter().filter(|it| it.class == BlockerClass::EarlyExit);
    exits.any(|it| subject.line_of(&it.source).is_none())
}

/// The loop's directive, if iterations may run at once under it.
fn governing<'a>(subject: &Subject<'a>) -> Option<&'a Directive> {
    let directive = subject.directive()?;
    // With `ordered(n)`, iterations wait for the ones that they name.
    let is_in_turn = number(directive, "ordered").is_some() || number(directive, "num_threads") == Some(Some(1));
    (!is_in_turn).then_some(directive)
}

fn judge(sharing: &Sharing, files: &Files, Suspect { mut witness, pattern }: Suspect) -> Option<(Blocker, String)> {
    let (subject, directive) = (sharing.subject, sharing.directive);
    let [source, sink] = [&witness.source, &witness.sink].map(|place| End::new(subject, files, place));
    let (source, sink) = (source?, sink?);
    let writer = if witness.kind == DependenceKind::Anti { &sink } else { &source };
    let (name, share) = sharing.of(writer, &witness.variable)?;
    let is_stale = share == Share::Private && witness.kind == DependenceKind::Flow && pattern != Pattern::Scratch;
    let is_between_threads = directive.shares_work && share == Share::Shared;
    let is_between_lanes = directive.is_simd
        && matches!(share, Share::Shared | Share::Thread)
        && breaks_lanes(directive, &witness, pattern, &source, &sink);
    let is_race =
        is_stale || (is_between_threads || is_between_lanes) && !guards::exclude(subject, directive, &source, &sink);
    if !is_race || sharing.depends_on_thread(&source) || sharing.depends_on_thread(&sink) {
        return None;
    }
    let is_variable = writer.is_in_loop() && writer.assigns(&name);
    let help = match (pattern, witness.class, witness.distance) {
        _ if is_stale => format!(
            "set `{name}` in every iteration before it is read: a private copy starts undefined, and then holds what its thread ran last"
        ),
        (Pattern::Scratch, ..) if is_variable || writer.is_in_loop() && sharing.is_array(&name) => {
            let clause = if subject.function.is_live_after(&subject.path, &name) && is_variable {
                "lastprivate"
            } else {
                "private"
            };
            format!("add `{clause}({name})`")
        }
        (Pattern::Scratch, ..) => format!("give each thread its own `{name}`"),
        (Pattern::Accumulation(operator), ..) if is_variable => {
            let operator = spelled_operator(operator, subject.function.language, is_logical(subject, &name, operator));
            format!("add `reduction({operator}:{name})`")
        }
        (Pattern::Accumulation(_), ..) => {
            format!("make the update of `{name}` `omp atomic`, or add a `reduction` for it")
        }
        (_, _, Some(distance @ 2..)) if !is_between_threads => format!("use `safelen({distance})` or less"),
        (_, BlockerClass::AntiOnly, _) => format!("read from a copy of `{name}` that is made before the loop"),
        (_, BlockerClass::SameValueWrite, _) => "make the store `omp atomic write`".to_owned(),
        (_, BlockerClass::LastWrite, _) => {
            let otherwise = if is_variable {
                format!("add `lastprivate(conditional: {name})`")
            } else {
                "let only one iteration write each element".to_owned()
            };
            format!("make the store `omp atomic write` if any of its values will do, or else {otherwise}")
        }
        _ if subject.function.language == Language::Fortran => {
            format!("remove the directive, or put the uses of `{name}` under `!$omp ordered`")
        }
        _ => format!("remove the directive, or put the uses of `{name}` under `#pragma omp ordered`"),
    };
    witness.variable = name;
    Some((witness, help))
}

/// Vector code keeps a dependence that runs forward in the text, and gives each lane its own temporaries.
fn breaks_lanes(directive: &Directive, witness: &Blocker, pattern: Pattern, source: &End, sink: &End) -> bool {
    let is_in_reach = match (number(directive, "safelen"), witness.distance) {
        (None, distance) => distance.is_none_or(|it| it < MAX_LANES),
        (Some(length), distance) => length.zip(distance).is_some_and(|(length, distance)| distance < length),
    };
    let is_backward = match witness.kind {
        DependenceKind::Flow => source.order() >= sink.order(),
        _ => source.order() > sink.order(),
    };
    is_in_reach && is_backward && !matches!(pattern, Pattern::Scratch | Pattern::Result)
}
