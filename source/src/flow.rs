//! What a piece of code does to variables, in a form that composes along the control flow.
//!
//! Reads, writes and jumps may be too many, and kills too few. In `if (c) t = 1; else continue; u = t;` the first
//! statement kills `t` for what follows it, so the second does not expose `t`. But the whole does not kill `t`, since
//! the jump leaves before that. So kills are kept twice: for falling through, and for jumping out.

use std::collections::{BTreeMap, BTreeSet};

use fold_profile::Operator;

use crate::{Reference, Sum, Uses};

/// Variables, or members such as `s.x`.
type Paths = BTreeSet<String>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Jump {
    /// With the name of its loop, in Fortran.
    Break(Option<String>),
    Continue(Option<String>),
    Goto(String),
    /// Out of the function, or to anywhere.
    Away,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Flow {
    exposed: Paths,
    killed: Paths,
    killed_at_jumps: Option<Paths>,
    /// Control never falls through.
    ends: bool,
    /// Each variable that is surely written somewhere, with the amount if that is all added.
    assigned: BTreeMap<String, Option<Sum>>,
    lent: BTreeSet<String>,
    /// Each variable that is used, with the operator if all uses accumulate.
    roles: BTreeMap<String, Option<Operator>>,
    pub aliased: BTreeSet<String>,
    pub declared: Vec<(String, String)>,
    pub references: Vec<Reference>,
    pub calls: Vec<String>,
    pub jumps: BTreeSet<Jump>,
    pub labels: BTreeSet<String>,
    pub is_obscure: bool,
}

pub(crate) fn root(path: &str) -> &str {
    path.split('.').next().unwrap_or(path)
}

fn covers(killed: &Paths, path: &str) -> bool {
    killed.contains(path) || path.match_indices('.').any(|(dot, _)| killed.contains(&path[..dot]))
}

fn meet(one: Option<Paths>, other: Option<Paths>) -> Option<Paths> {
    match (one, other) {
        (Some(one), Some(other)) => Some(&one & &other),
        (one, other) => one.or(other),
    }
}

impl Flow {
    pub fn read(&mut self, path: &str) {
        if !covers(&self.killed, path) {
            self.exposed.insert(path.to_owned());
        }
        self.roles.insert(root(path).to_owned(), None);
    }

    pub fn write(&mut self, path: &str) {
        self.killed.insert(path.to_owned());
        self.assigned.insert(root(path).to_owned(), None);
        self.roles.insert(root(path).to_owned(), None);
    }

    /// Reads it and may write it.
    pub fn update(&mut self, path: &str) {
        self.read(path);
        self.assigned.insert(root(path).to_owned(), None);
    }

    pub fn lend(&mut self, path: &str) {
        self.read(path);
        self.lent.insert(root(path).to_owned());
    }

    pub fn add(name: &str, amount: Sum) -> Flow {
        let mut flow = Flow::default();
        flow.read(name);
        flow.write(name);
        flow.assigned.insert(name.to_owned(), Some(amount));
        flow
    }

    /// Declares that all uses of `name` so far are one accumulation.
    pub fn accumulate(&mut self, name: &str, operator: Operator) {
        self.roles.insert(name.to_owned(), Some(operator));
    }

    pub fn jump(&mut self, jump: Jump) {
        self.may_jump(jump);
        self.ends = true;
    }

    pub fn may_jump(&mut self, jump: Jump) {
        self.killed_at_jumps = meet(self.killed_at_jumps.take(), Some(self.killed.clone()));
        self.jumps.insert(jump);
    }

    pub fn obscure(names: impl IntoIterator<Item = impl AsRef<str>>) -> Flow {
        let mut flow = Flow { is_obscure: true, ..Flow::default() };
        names.into_iter().for_each(|name| flow.update(name.as_ref()));
        flow.may_jump(Jump::Away);
        flow
    }

    pub fn assigns(&self, name: &str) -> bool {
        self.assigned.contains_key(name)
    }

    /// For code that may run more than once.
    pub fn forget_amounts(&mut self) {
        self.assigned.values_mut().for_each(|amount| *amount = None);
    }

    /// Appends what runs next.
    pub fn then(&mut self, mut next: Flow) {
        if !next.labels.is_empty() {
            self.rejoin();
        }
        if !self.jumps.is_empty() || !self.labels.is_empty() {
            next.forget_amounts();
        }
        next.exposed.retain(|path| !covers(&self.killed, path));
        let at_next_jumps = next.killed_at_jumps.take().map(|killed| &killed | &self.killed);
        self.killed_at_jumps = meet(self.killed_at_jumps.take(), at_next_jumps);
        self.killed.append(&mut next.killed);
        self.ends |= next.ends;
        for (name, amount) in std::mem::take(&mut next.assigned) {
            let total = self.assigned.entry(name).or_insert(Some(Sum::default()));
            *total = total.take().zip(amount).and_then(|(total, amount)| total.add_multiple(1, &amount));
        }
        self.include(next);
    }

    /// One of the two runs.
    pub fn or(mut self, mut other: Flow) -> Flow {
        for (name, amount) in &mut self.assigned {
            amount.take_if(|amount| other.assigned.remove(name).flatten().as_ref() != Some(amount));
        }
        self.assigned.extend(std::mem::take(&mut other.assigned).into_keys().map(|name| (name, None)));
        let falling_through = |flow: &mut Flow| (!flow.ends).then(|| std::mem::take(&mut flow.killed));
        self.killed = meet(falling_through(&mut self), falling_through(&mut other)).unwrap_or_default();
        self.killed_at_jumps = meet(self.killed_at_jumps.take(), other.killed_at_jumps.take());
        self.ends &= other.ends;
        self.include(other);
        self
    }

    pub fn optional(self) -> Flow {
        self.or(Flow::default())
    }

    /// Takes in what does not depend on the order.
    fn include(&mut self, other: Flow) {
        for (name, role) in other.roles {
            self.roles.entry(name).and_modify(|own| *own = own.filter(|_| *own == role)).or_insert(role);
        }
        self.exposed.extend(other.exposed);
        self.lent.extend(other.lent);
        self.aliased.extend(other.aliased);
        self.declared.extend(other.declared);
        self.references.extend(other.references);
        for call in other.calls {
            if !self.calls.contains(&call) {
                self.calls.push(call);
            }
        }
        self.jumps.extend(other.jumps);
        self.labels.extend(other.labels);
        self.is_obscure |= other.is_obscure;
    }

    /// Lets the jumps so far arrive at the end.
    fn rejoin(&mut self) {
        if let Some(at_jumps) = &self.killed_at_jumps {
            self.killed = if self.ends { at_jumps.clone() } else { &self.killed & at_jumps };
        }
        self.ends = false;
    }

    /// Ends the jumps that arrive at its end, and those whose label is inside it.
    pub fn catch(mut self, arrives: impl Fn(&Jump) -> bool) -> Flow {
        if self.jumps.iter().any(&arrives) {
            self.rejoin();
        }
        self.jumps.retain(|jump| !arrives(jump) && !matches!(jump, Jump::Goto(label) if self.labels.contains(label)));
        self.killed_at_jumps.take_if(|_| self.jumps.is_empty());
        self
    }

    /// The statements of a block, without the variables that they declare.
    pub fn block(statements: impl IntoIterator<Item = Flow>) -> Flow {
        let mut hidden = BTreeSet::new();
        let mut block = Flow::default();
        for mut statement in statements {
            hidden.extend(statement.declared.drain(..).map(|(name, _)| name));
            statement.hide(&hidden);
            block.then(statement);
        }
        block
    }

    fn hide(&mut self, names: &BTreeSet<String>) {
        let sets = [&mut self.exposed, &mut self.killed, &mut self.lent].into_iter().chain(&mut self.killed_at_jumps);
        sets.for_each(|paths| paths.retain(|path| !names.contains(root(path))));
        self.assigned.retain(|name, _| !names.contains(name));
        self.roles.retain(|name, _| !names.contains(name));
    }

    pub fn uses(&self) -> Uses {
        let written: BTreeSet<String> = self.assigned.keys().chain(&self.lent).cloned().collect();
        let is_killed = |name: &&String| {
            (self.killed.contains(*name) || self.ends && self.killed_at_jumps.is_some())
                && self.killed_at_jumps.as_ref().is_none_or(|killed| killed.contains(*name))
        };
        let stepped = self.assigned.iter().filter(|(name, _)| !self.lent.contains(*name));
        Uses {
            exposed: self.exposed.iter().map(|path| root(path).to_owned()).collect(),
            lent: self.lent.iter().filter(|name| !self.assigns(name)).cloned().collect(),
            aliased: self.aliased.clone(),
            stepped: stepped.filter_map(|(name, amount)| Some((name.clone(), amount.clone()?))).collect(),
            killed: written.iter().filter(is_killed).cloned().collect(),
            written,
            accumulated: self.roles.iter().filter_map(|(name, role)| Some((name.clone(), (*role)?))).collect(),
            declared: self.declared.clone(),
            references: self.references.clone(),
            calls: self.calls.clone(),
            jumps: !self.jumps.is_empty(),
            is_obscure: self.is_obscure,
        }
    }
}
