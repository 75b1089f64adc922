//! The accesses of the source, each with its array and its forms.

use fold_profile::{AccessKind, Array, KernelAccess, MemorySpace};
use fold_source::{Value, Variable};

use super::subscripts::{self, Subscripts};
use super::{Describer, grouped, simple};
use crate::binding::Agreed;
use crate::formula::{Atom, Formula};
use crate::guess::Role;
use crate::record::Probe;

const MOST_REQUESTS: usize = 8;

impl Describer<'_> {
    pub(super) fn accesses(&self, probes: &[&Probe]) -> Vec<KernelAccess> {
        let made: Vec<_> = probes.iter().copied().filter(|probe| self.counts(probe.site).requests > 0).collect();
        let key = |probe: &Probe| {
            (self.statement_key(probe.site), kind(probe), self.space(probe), self.base(probe), self.strides(probe))
        };
        grouped(&made, key).iter().map(|group| self.access(group, &made)).collect()
    }

    fn access(&self, probes: &[&Probe], all: &[&Probe]) -> KernelAccess {
        let first = probes[0];
        let array = self.array(first, all);
        let copies: Option<Vec<_>> =
            probes.iter().map(|&it| Some((it, self.settled(it.evidence.formula.value()?)))).collect();
        let spot = self.spot(first.site);
        let uses = spot.iter().zip(&array).flat_map(|(spot, array)| spot.references(&array.0.name));
        let written =
            uses.filter(|it| if kind(first) == AccessKind::Load { it.is_read } else { it.is_written }).count();
        let offsets = self.rolled_up(&copies.unwrap_or_default(), written);
        let forms = array.iter().flat_map(|(_, subscripts)| offsets.iter().map(move |offset| (subscripts, offset)));
        let forms =
            forms.map(|(subscripts, offset)| subscripts.text(offset, &self.record.extents, &|it| self.named(it)));
        let requests =
            probes.iter().filter(|it| it.evidence.origin == first.evidence.origin).flat_map(|it| &it.evidence.requests);
        KernelAccess {
            place: self.place_id(first.site),
            instructions: probes.iter().map(|probe| self.index(probe.site) as u32).collect(),
            kind: kind(first),
            space: self.space(first),
            counts: probes.iter().map(|probe| self.counts(probe.site)).sum(),
            cause: self.cause(probes),
            forms: simple(forms.collect()),
            strides: self.strides(first),
            loop_stride: offsets.first().map_or_else(
                || probes.iter().find_map(|it| self.guessed_step(it)),
                |offset| self.loop_stride(first, offset),
            ),
            requests: requests.take(MOST_REQUESTS).cloned().collect(),
            array: array.map(|it| it.0),
        }
    }

    /// Without events, the guess alone names the array.
    pub(super) fn base(&self, probe: &Probe) -> Option<Atom> {
        match &probe.evidence.base {
            Agreed::Unseen => self.record.heaviest.0.named_base(&probe.guess.formula).cloned(),
            seen => seen.value().cloned(),
        }
    }

    fn space(&self, probe: &Probe) -> MemorySpace {
        let stated = self.record.instruction(probe.site).space().map(crate::watch::space);
        probe.evidence.space.value().copied().or(stated).unwrap_or(MemorySpace::Generic)
    }

    /// In the launch that did the most work.
    fn strides(&self, probe: &Probe) -> [Option<i64>; 3] {
        let Some(formula) = probe.evidence.formula.value() else {
            return [probe.evidence.stride.value().copied(), None, None];
        };
        let formula = self.record.heaviest.0.apply(&self.settled(formula));
        let stride =
            |axis| formula.slope(&Atom::Thread(axis))?.as_constant().filter(|_| self.record.extents.block[axis] > 1);
        [0, 1, 2].map(stride)
    }

    fn loop_stride(&self, probe: &Probe, offset: &Formula) -> Option<i64> {
        let mut counters = Vec::new();
        offset.visit(&mut |atom| counters.extend(matches!(atom, Atom::Counter(_)).then(|| atom.clone())));
        let counter = counters.into_iter().max().or_else(|| Some(self.innermost(probe)?.counter.clone()))?;
        self.record.heaviest.0.apply(&offset.slope(&counter)?).as_constant()
    }

    /// A walk from a loaded start has no form, but its data flow still shows its step.
    fn guessed_step(&self, probe: &Probe) -> Option<i64> {
        let step = probe.guess.formula.slope(&Atom::Iteration((*probe.loops.last()?)?))?;
        let step = self.record.heaviest.0.apply(&step).as_constant().filter(|&step| step != 0)?;
        Some(step / self.innermost(probe)?.factor)
    }

    fn array(&self, probe: &Probe, all: &[&Probe]) -> Option<(Array, Subscripts)> {
        let base = self.base(probe)?;
        let (name, spot) = (self.name(&base), self.spot(probe.site));
        let variable = spot.as_ref().and_then(|spot| spot.variable(&name));
        let has_members = spot.as_ref().is_some_and(|spot| spot.references(&name).iter().any(|it| it.member.is_some()));
        let element_bytes = self.element_bytes(probe, variable);
        let dimensions =
            variable.filter(|_| matches!(base, Atom::Symbol(_)) && !has_members).map(|it| &it.dimensions[..]);
        let rows = dimensions.filter(|it| it.len() > 1).and_then(|dimensions| {
            let region = self.record.heaviest.0.regions.get(&base)?;
            let fellows = all.iter().filter(|it| it.evidence.base.value() == Some(&base));
            let indices =
                fellows.filter_map(|it| self.settled(it.evidence.formula.value()?).exactly_over(element_bytes.into()));
            subscripts::row_lengths(dimensions, (region.end - region.start) as i64 / i64::from(element_bytes), indices)
        });
        let bytes = self.record.heaviest.0.regions.get(&base).map(|region| region.end - region.start);
        let is_scalar = matches!(base, Atom::Symbol(_)) && bytes == Some(element_bytes.into());
        let row_length = rows.as_ref().and_then(|rows| rows.last()).map(|&length| length as u64);
        let array = Array { name: name.clone(), element_bytes, has_members, row_length, origin: probe.evidence.origin };
        Some((
            array,
            Subscripts {
                name,
                element_bytes: (!has_members).then_some(element_bytes.into()),
                rows: rows.unwrap_or_default(),
                is_scalar,
            },
        ))
    }

    /// A vector access takes several elements of an array of numbers, or one of an array of `float4`.
    fn element_bytes(&self, probe: &Probe, variable: Option<&Variable>) -> u32 {
        let instruction = self.record.instruction(probe.site);
        let scalar = instruction.types().next().map_or(4, |kind| kind.bytes() as u32);
        let is_number = variable.is_some_and(|it| {
            matches!(it.value, Value::Integer | Value::Real)
                || it.spelled.split([' ', '*']).any(|word| matches!(word, "float" | "double" | "int"))
        });
        let whole = probe.evidence.requests.first().map(|request| request.bytes);
        whole.filter(|_| !is_number).unwrap_or(scalar)
    }
}

fn kind(probe: &Probe) -> AccessKind {
    match probe.guess.role {
        Role::Access(kind) => kind,
        Role::Branch | Role::Indirect => unreachable!("branches are described apart"),
    }
}
