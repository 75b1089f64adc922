//! A kernel's record in the terms of its source.

mod accesses;
mod branches;
mod counters;
mod loops;
mod names;
mod statement;
mod subscripts;

use std::collections::{BTreeMap, HashMap};

use fold_profile::{Cause, Claims, Contradiction, Fault, Instruction, Kernel, Place, PlaceId, SourceLine, WarpCounts};
use fold_ptx::{LocationId, Site};
use fold_source::Files;

pub use self::names::demangled;
use self::statement::Spot;
use crate::formula::Formula;
use crate::guess::{Origin, Role, falls_through, locations};
use crate::record::{Probe, Record};

/// A longer form is no simple one.
const LONGEST_FORM: usize = 120;
/// Of one statement. With more, it has no simple form.
const MOST_FORMS: usize = 32;

struct Describer<'a> {
    record: &'a Record,
    files: &'a Files,
    /// Its code and places.
    kernel: Kernel,
    /// For each function that ran, the index of its first instruction in the code.
    starts: BTreeMap<usize, usize>,
    /// Empty if the source does not tell.
    parameters: Vec<String>,
    loops: loops::Loops,
}

pub(crate) fn kernel(record: &Record, files: &Files) -> Kernel {
    let kernel = Kernel { name: demangled(&record.kernel.symbol), ..record.kernel.clone() };
    let (starts, parameters, loops) = Default::default();
    let mut describer = Describer { record, files, kernel, starts, parameters, loops };
    describer.list_code();
    describer.loops = describer.find_loops();
    describer.parameters = describer.parameter_names().unwrap_or_default();
    let ran = record.probes.iter().filter(|probe| describer.counts(probe.site).issued > 0);
    let (accesses, branches): (Vec<_>, Vec<_>) = ran.partition(|probe| matches!(probe.guess.role, Role::Access(_)));
    for branch in &branches {
        let index = describer.index(branch.site);
        describer.kernel.code[index].is_uniform = Some(!branch.evidence.may_diverge);
    }
    Kernel {
        branches: describer.branches(&branches),
        accesses: describer.accesses(&accesses),
        faults: describer.faults(),
        claims: describer.claims(),
        ..describer.kernel
    }
}

impl Describer<'_> {
    fn list_code(&mut self) {
        let record = self.record;
        let mut places = Places::default();
        for (rank, &(function, _)) in record.functions.iter().enumerate() {
            let body = record.body(function);
            let sites = (0..body.instructions.len()).map(|instruction| Site { function, instruction });
            if rank > 0 && sites.clone().all(|site| self.counts(site).issued == 0) {
                continue;
            }
            let (start, name) = (self.kernel.code.len(), demangled(&record.module.functions[function].name));
            self.starts.insert(function, start);
            let mut known = HashMap::new();
            for ((site, instruction), location) in sites.zip(&body.instructions).zip(locations(body)) {
                let place = match location {
                    Some(id) => *known.entry(id).or_insert_with(|| places.id(self.place(function, &name, id))),
                    None => {
                        places.id(Place { function: name.clone(), offset: instruction.line.into(), ..Place::default() })
                    }
                };
                let inside = instruction.targets().iter().filter(|&&target| target < body.instructions.len());
                self.kernel.code.push(Instruction {
                    text: record.module.text(site),
                    line: instruction.line,
                    place,
                    opens: (site.instruction == 0).then(|| name.clone()),
                    targets: inside.map(|target| (start + target) as u32).collect(),
                    falls_through: falls_through(instruction),
                    is_uniform: None,
                    counts: self.counts(site),
                });
            }
        }
        if places.list.is_empty() {
            places.id(Place { function: self.kernel.name.clone(), ..Place::default() });
        }
        self.kernel.places = places.list;
    }

    fn place(&self, function: usize, name: &str, location: LocationId) -> Place {
        let locations = &self.record.body(function).locations;
        let caller = |inner: &&fold_ptx::Location| inner.inlined.as_ref().map(|(_, call)| &locations[call.0 as usize]);
        let mut frames = std::iter::successors(Some(&locations[location.0 as usize]), caller).map(|at| {
            let file = self.record.module.files.get(&at.file).cloned().unwrap_or_default();
            let function = at.inlined.as_ref().map_or_else(|| name.to_owned(), |(inlined, _)| names::brief(inlined));
            (function, SourceLine { file, line: at.line, column: at.column })
        });
        let (function, source) = frames.next().expect("the chain starts with the location itself");
        // A library's own chain of calls can be dozens long, and means nothing to its user.
        Place { function, source: Some(source), offset: 0, inlined_into: frames.filter(|it| it.1.is_users()).collect() }
    }

    fn counts(&self, site: Site) -> WarpCounts {
        let counts = self.record.layout.number(site).map(|number| self.record.counts[number]);
        self.record.warp_counts(site, counts.unwrap_or_default())
    }

    /// Takes a site in a function that ran.
    fn index(&self, site: Site) -> usize {
        self.starts[&site.function] + site.instruction
    }

    /// The index of the instruction with that number in the layout.
    fn index_of_number(&self, number: usize) -> Option<u32> {
        self.starts.iter().find_map(|(&function, &start)| {
            let offset = number.checked_sub(self.record.layout.number(Site { function, instruction: 0 })?)?;
            (offset < self.record.body(function).instructions.len()).then_some((start + offset) as u32)
        })
    }

    fn place_id(&self, site: Site) -> PlaceId {
        self.kernel.code[self.index(site)].place
    }

    fn place_of(&self, site: Site) -> &Place {
        &self.kernel[self.place_id(site)]
    }

    fn spot(&self, site: Site) -> Option<Spot> {
        Spot::of(self.files, self.place_of(site).users_line()?)
    }

    /// What the copies of one statement have in common, wherever it was inlined.
    fn statement_key(&self, site: Site) -> (Option<&SourceLine>, Option<&SourceLine>, u64) {
        let place = self.place_of(site);
        (place.shown_line(), place.source.as_ref(), place.offset)
    }

    fn faults(&self) -> Vec<Fault> {
        let located = |fault: &Fault| {
            let instruction = self.index_of_number(fault.instruction as usize).unwrap_or(0);
            Some(Fault { instruction, place: self.kernel.code.get(instruction as usize)?.place, ..fault.clone() })
        };
        self.kernel.faults.iter().filter_map(located).collect()
    }

    fn claims(&self) -> Claims {
        let failed = self.record.claims.iter().filter_map(|(&number, failure)| {
            Some(Contradiction { claim: failure.clone()?, instruction: self.index_of_number(number)? })
        });
        Claims { checked: self.record.claims.len() as u64, contradicted: failed.collect() }
    }

    /// The most remote thing that some of the probes depend on.
    fn cause(&self, probes: &[&Probe]) -> Cause {
        let open = || probes.iter().filter(|probe| probe.guess.testable.is_none());
        let origins = || open().filter_map(|probe| Some((probe.site, probe.guess.origin?)));
        let load = origins().find_map(|(site, origin)| match origin {
            Origin::Load(instruction) => Some(Site { instruction, ..site }),
            Origin::Call => None,
        });
        if let Some(load) = load {
            let probe = self.record.layout.probe(load).map(|index| &self.record.probes[index]);
            let array = probe.and_then(|probe| self.base(probe)).map(|base| self.name(&base));
            return Cause::Data { load: self.place_id(load), array };
        }
        match origins().next() {
            Some(_) => Cause::Call,
            None if probes.iter().all(|probe| probe.evidence.formula.is_unseen()) => Cause::Unobserved,
            None => Cause::Position,
        }
    }

    /// With the values of the inputs that no launch changed.
    fn settled(&self, formula: &Formula) -> Formula {
        self.record.extents.tighten(formula).with_remainders()
    }
}

#[derive(Default)]
struct Places {
    list: Vec<Place>,
    ids: HashMap<Place, PlaceId>,
}

impl Places {
    fn id(&mut self, place: Place) -> PlaceId {
        *self.ids.entry(place).or_insert_with_key(|place| {
            self.list.push(place.clone());
            PlaceId(self.list.len() as u32 - 1)
        })
    }
}

/// The probes that share a key, in the order of the first of each.
fn grouped<'a, K: Ord>(probes: &[&'a Probe], key: impl Fn(&Probe) -> K) -> Vec<Vec<&'a Probe>> {
    let (mut indices, mut groups) = (BTreeMap::new(), Vec::<Vec<_>>::new());
    for &probe in probes {
        let index = *indices.entry(key(probe)).or_insert(groups.len());
        groups.resize(groups.len().max(index + 1), Vec::new());
        groups[index].push(probe);
    }
    groups
}

/// All the texts, or none if they are too many or one is too long.
fn simple(mut texts: Vec<String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    texts.retain(|text| seen.insert(text.clone()));
    let is_simple = texts.len() <= MOST_FORMS && texts.iter().all(|text| text.len() <= LONGEST_FORM);
    if is_simple { texts } else { Vec::new() }
}
