//! Follows a value forwards, to see whether it is only ever accumulated into.
//!
//! The *web* of a value is all that is computed from it. It is a reduction's if each step applies one operator to one
//! member and something else, and nothing else looks at a member. A comparison may, if it only chooses between the
//! member and what it was compared with: that is a minimum or a maximum.

use fold_profile::Operator;
use iced_x86::ConditionCode;

use super::Scope;
use crate::Exit;
use crate::function::Function;
use crate::ssa::{Id, Liveness, Op, Ssa};

/// A larger web is taken for no reduction.
const MAX_MEMBERS: usize = 400;

pub(crate) struct Web {
    pub operator: Operator,
    pub is_float: bool,
    /// Sorted.
    pub members: Vec<Id>,
    /// The stores of members, and those that a comparison guards.
    pub stores: Vec<Id>,
    /// Calls before which a member is left in an argument register.
    pub calls: Vec<Id>,
    /// What is made of members, and has no use unless one of these calls has.
    pub passed: Vec<Id>,
    pub has_shuffle: bool,
}

struct Check<'a> {
    function: &'a Function<'a>,
    ssa: &'a Ssa,
    scope: Option<&'a Scope<'a>>,
    seed: Id,
    operators: Vec<(Operator, bool)>,
    /// Arguments of phis that are no members, and that a comparison has chosen.
    chosen: Vec<(Id, Id)>,
    web: Web,
}

impl Web {
    /// The web of a load, or within `scope` of a phi of its header.
    pub fn of(function: &Function, seed: Id, scope: Option<&Scope>) -> Option<Web> {
        let ssa = &function.ssa;
        let is_in_scope = |id: Id| scope.is_none_or(|scope| scope.holds(id));
        let passes_on = |id: Id| {
            matches!(
                ssa[id].op,
                Op::Phi(_) | Op::Extend { .. } | Op::Convert | Op::Arithmetic { .. } | Op::Shuffle | Op::Select(_)
            )
        };
        let mut size = 0;
        let mut found = ssa.ahead(seed, |id| {
            size += 1;
            is_in_scope(id) && passes_on(id) && size < MAX_MEMBERS
        });
        found.retain(|&id| is_in_scope(id));
        found.sort();
        let is_passed = |id: &mut Id| ssa.liveness(*id) == Liveness::Passed && ssa.liveness(seed) == Liveness::Used;
        let passed: Vec<_> = found.extract_if(.., is_passed).collect();
        let behind_passed = passed.iter().flat_map(|&id| ssa.ahead(id, is_in_scope)).filter(|&id| is_in_scope(id));
        let (calls, passed): (Vec<_>, Vec<_>) = behind_passed.partition(|&id| ssa[id].op == Op::Call);
        let (members, ends): (Vec<_>, Vec<_>) = found.into_iter().partition(|&id| id == seed || passes_on(id));
        let has_shuffle = members.iter().any(|&id| ssa[id].op == Op::Shuffle);
        let web =
            Web { operator: Operator::Add, is_float: false, members, stores: Vec::new(), calls, passed, has_shuffle };
        let mut check = Check { function, ssa, scope, seed, operators: Vec::new(), chosen: Vec::new(), web };
        (size < MAX_MEMBERS).then_some(())?;
        ends.into_iter().try_for_each(|end| check.end(end))?;
        check.web.members.clone().into_iter().try_for_each(|member| check.member(member))?;
        check.keeps_width()?;
        let &(operator, _) =
            check.operators.first().filter(|first| check.operators.iter().all(|other| other.0 == first.0))?;
        let is_float = check
            .operators
            .iter()
            .any(|&(operator, is_float)| is_float && matches!(operator, Operator::Add | Operator::Multiply));
        Some(Web { operator, is_float, ..check.web })
    }

    pub fn has(&self, id: Id) -> bool {
        self.members.binary_search(&id).is_ok()
    }
}

impl Check<'_> {
    /// Checks a use of a member that makes no new one.
    fn end(&mut self, id: Id) -> Option<()> {
        let value = &self.ssa[id];
        match value.op {
            Op::Store if !self.web.has(value.args[0]) && value.args.get(2).is_none_or(|&mask| !self.web.has(mask)) => {
                self.web.stores.push(id)
            }
            Op::Call if !self.ssa.inputs(id).any(|target| self.web.has(target)) => self.web.calls.push(id),
            Op::Compare => {
                let scope = self.scope;
                for &user in self.ssa.users(id).iter().filter(|&&user| scope.is_none_or(|scope| scope.holds(user))) {
                    match self.ssa[user].op {
                        Op::Select(condition) => self.selection(user, condition)?,
                        Op::Branch(condition) => self.branch(user, condition)?,
                        _ => return None,
                    }
                }
            }
            _ => return None,
        }
        Some(())
    }

    /// Cutting a member to a few bits on the way is harmless only if the result is cut as well.
    fn keeps_width(&self) -> Option<()> {
        let ssa = self.ssa;
        let bits =
            |id: Id| if let Op::Extend { bits: bits @ ..32, .. } = ssa[id].op { Some(u32::from(bits)) } else { None };
        let Some(narrowest) = self.web.members.iter().filter_map(|&id| bits(id)).min() else { return Some(()) };
        let is_wide_sum = |end: Id| {
            let is_copy = |id: Id| {
                matches!(ssa[id].op, Op::Phi(_) | Op::Extend { .. }) && bits(id) != Some(narrowest) && id != self.seed
            };
            ssa.behind([end], is_copy).into_iter().any(|id| {
                self.web.has(id)
                    && matches!(ssa[id].op, Op::Arithmetic { operator: Operator::Add | Operator::Multiply, .. })
            })
        };
        let is_wide = |&store: &Id| {
            ssa[store]
                .instruction
                .is_some_and(|it| 8 * self.function.graph.instructions[it].memory_size().size() as u32 > narrowest)
        };
        let stored = self.web.stores.iter().copied().filter(is_wide).map(|store| ssa[store].args[1]);
        let carried = self
            .scope
            .filter(|scope| scope.is_header_phi(self.seed))
            .into_iter()
            .flat_map(|scope| scope.next_values(self.seed));
        // The upper bits of a narrow variable's register are never looked at.
        let is_copy = |id: Id| matches!(ssa[id].op, Op::Phi(_) | Op::Extend { bits: 32, .. });
        let is_narrow =
            |id: Id| ssa.ahead(id, is_copy).into_iter().all(|user| user == id || is_copy(user) || bits(user).is_some());
        (!stored.chain(carried.filter(|&next| !is_narrow(next))).any(is_wide_sum)).then_some(())
    }

    /// Notes that `picked` is taken if `condition` holds of `compared`.
    fn extremum(&mut self, compared: Id, condition: ConditionCode, picked: Id) -> Option<()> {
        use ConditionCode::{a, ae, b, be, g, ge, l, le};
        let is_greater = match condition {
            a | ae | g | ge | ConditionCode::None => true,
            b | be | l | le => false,
            _ => return None,
        };
        let side = self.ssa[compared].args.iter().position(|&arg| self.ssa.is_same(arg, picked))?;
        self.operators.push((if is_greater == (side == 0) { Operator::Max } else { Operator::Min }, false));
        Some(())
    }

    fn selection(&mut self, select: Id, condition: ConditionCode) -> Option<()> {
        let &[compared, picked, otherwise] = &self.ssa[select].args[..] else { return None };
        let is_compared = |value| self.ssa[compared].args.iter().any(|&arg| self.ssa.is_same(arg, value));
        (self.web.has(select) && is_compared(otherwise) && !self.ssa.is_same(picked, otherwise)).then_some(())?;
        self.chosen.extend([(select, picked), (select, otherwise)]);
        self.extremum(compared, condition, picked)
    }

    /// A branch on a member may only skip the code that replaces it with what it was compared with.
    fn branch(&mut self, branch: Id, condition: ConditionCode) -> Option<()> {
        let (graph, ssa, start) = (self.function.graph, self.ssa, self.ssa[branch].node);
        let Exit::Branch { taken, not_taken } = graph.nodes[start].exit else { return None };
        let compared = ssa[branch].args[0];
        let &rival = ssa[compared].args.iter().find(|&&arg| !self.web.has(arg))?;
        let arms = [taken, not_taken].map(|first| {
            let mut arm = vec![start, first];
            while let ([_], &[next]) =
                (&graph.nodes[arm[arm.len() - 1]].predecessors[..], &graph.nodes[arm[arm.len() - 1]].successors[..])
            {
                arm.push(next);
            }
            arm
        });
        let [join, other_join] = [0, 1].map(|side| arms[side][arms[side].len() - 1]);
        let returns = |node: usize| graph.nodes[node].successors.is_empty() && graph.nodes[node].callee.is_none();
        (join == other_join || (returns(join) && returns(other_join))).then_some(())?;
        let mut replacing = Vec::new();
        for (side, arm) in arms.iter().enumerate() {
            let own = &arm[1..arm.len() - usize::from(join == other_join)];
            own.iter().all(|&node| graph.nodes[node].callee.is_none()).then_some(())?;
            let operands = own.iter().flat_map(|&node| &self.function.operands[self.function.operands_in(node)]);
            for operand in operands.filter(|operand| operand.is_written) {
                let store =
                    self.function.value_of(operand).filter(|&store| self.ssa.is_same(ssa[store].args[1], rival))?;
                self.web.stores.push(store);
                replacing.push(side);
            }
        }
        for &phi in ssa.phis[join].iter().filter(|_| join == other_join) {
            let edge = |side: usize| {
                graph.nodes[join].predecessors.iter().position(|&node| node == arms[side][arms[side].len() - 2])
            };
            let args = [ssa[phi].args[edge(0)?], ssa[phi].args[edge(1)?]];
            if ssa.is_same(args[0], args[1]) || ssa.liveness(phi) != Liveness::Used && !self.web.has(phi) {
                continue;
            }
            let side = (0..2).find(|&side| self.web.has(args[1 - side]) && self.ssa.is_same(args[side], rival))?;
            self.chosen.push((phi, args[side]));
            replacing.push(side);
        }
        let &side = replacing.first().filter(|&first| replacing.iter().all(|side| side == first))?;
        let &kept = ssa[compared].args.iter().find(|&&arg| arg != rival)?;
        self.extremum(compared, condition, if side == 0 { rival } else { kept })
    }

    fn member(&mut self, id: Id) -> Option<()> {
        let value = &self.ssa[id];
        let is_accounted = |arg: &Id| self.web.has(*arg) || self.chosen.contains(&(id, *arg));
        let holds = match (value.op, self.scope) {
            (Op::Phi(_), Some(scope)) if scope.is_header_phi(id) => {
                let is_spare = id == self.seed || !self.ssa.users(id).iter().any(|&user| scope.holds(user));
                is_spare && scope.next_values(id).all(|next| is_accounted(&next))
            }
            (Op::Phi(_), _) => value.args.iter().all(is_accounted),
            (Op::Select(_), _) => !self.web.has(value.args[0]) && value.args[1..].iter().all(is_accounted),
            (Op::Arithmetic { operator, is_float }, _) => {
                self.operators.push((operator, is_float));
                self.web.has_shuffle || !value.args.iter().all(|&arg| self.web.has(arg))
            }
            _ => true,
        };
        holds.then_some(())
    }
}
