//! From a finished replay to its profile.

use fold_polyhedra::{Folded, Folder};
use fold_profile::{Access, AccessId, Context, ContextId, ContextKind, Loop, LoopId, Profile, Run};

use crate::analysis::Replay;
use crate::code::Code;
use crate::contexts::{Kind, ROOT};
use crate::relations;
use crate::verdict::Judge;

fn finish(folder: &mut Folder) -> Folded {
    std::mem::replace(folder, Folder::new(0, 0)).finish()
}

impl Replay {
    pub fn into_profile(mut self, code: &Code, run: Run) -> Profile {
        let addresses: Vec<_> = self.contexts.sites.iter_mut().map(|site| finish(&mut site.addresses)).collect();
        let domains: Vec<_> = self.contexts.nodes.iter_mut().map(|node| finish(&mut node.domain)).collect();
        let edges = self.edges.take();
        let extent = |folded: &Folded| folded.values(0).map(|values| (values.least as u64, values.most as u64));
        let judge = Judge::new(&self, code, addresses.iter().map(extent).collect());

        let (loops, loop_ids) = judge.loops();
        let contexts = judge.contexts(domains, &loop_ids);
        let (mut accesses, mut ids, mut ragged) = (Vec::new(), Vec::new(), Vec::new());
        for (site, addresses) in self.contexts.sites.iter().zip(addresses) {
            // What happens outside every loop is of no use to any of them.
            let object = site.object.filter(|_| addresses.dimensions() > 0);
            ids.push(object.map(|_| AccessId(accesses.len() as u32)));
            let Some((object, origin)) = object else { continue };
            ragged.push(site.is_ragged);
            accesses.push(Access {
                context: ContextId(site.context - 1),
                place: self.contexts.place(code, site).clone(),
                kind: site.kind,
                name: judge.name(object, site),
                origin,
                bytes: site.bytes,
                count: site.count,
                addresses,
            });
        }
        let mut profile = Profile { run, loops, contexts, accesses, dependences: Vec::new() };
        profile.dependences = match edges {
            Some(edges) => relations::from_edges(&profile, edges, &ids),
            None => relations::from_accesses(&profile, &ragged),
        };
        profile
    }
}

impl Judge<'_> {
    /// The loops that ran, and for each loop of the code its id among them.
    fn loops(&self) -> (Vec<Loop>, Vec<LoopId>) {
        let (mut loops, mut ids) = (Vec::new(), Vec::<LoopId>::new());
        let has_run = |id: LoopId| self.replay.evidence[id.0 as usize].executions > 0;
        for ((id, &(function, index)), findings) in (0..).map(LoopId).zip(&self.code.loops).zip(self.findings()) {
            ids.push(LoopId(loops.len() as u32));
            if !has_run(id) {
                continue;
            }
            let (function, evidence) = (&self.code[function], &self.replay.evidence[id.0 as usize]);
            let facts = &function.facts.loops[index as usize];
            let parent = facts
                .parent
                .filter(|&parent| function.facts.loops[parent as usize].place.function == facts.place.function);
            let parent = parent.map(|parent| function.loop_ids[parent as usize]);
            loops.push(Loop {
                parent: parent.filter(|&parent| parent < id && has_run(parent)).map(|parent| ids[parent.0 as usize]),
                place: facts.place.clone(),
                last_line: facts.last_line,
                executions: evidence.executions,
                iterations: evidence.iterations,
                instructions: evidence.instructions,
                parallel: self.verdict(id, &findings),
            });
        }
        (loops, ids)
    }

    /// All but the root.
    fn contexts(&self, domains: Vec<Folded>, loop_ids: &[LoopId]) -> Vec<Context> {
        let nodes = self.replay.contexts.nodes.iter().zip(domains);
        let contexts = nodes.filter_map(|(node, domain)| {
            let function = self.code.functions.get(node.function.0 as usize)?;
            let name = || function.facts.place.function.clone();
            let kind = match node.kind {
                Kind::Root => return None,
                Kind::Recursion => ContextKind::Recursion { function: name() },
                Kind::Call { from } => {
                    let from = from.map(|(caller, call)| self.code[caller].facts.calls[call as usize].place.clone());
                    ContextKind::Call { function: name(), from }
                }
                Kind::Loop(index) => {
                    let id = loop_ids[function.loop_ids[index as usize].0 as usize];
                    ContextKind::Loop { id, counter: function.facts.loops[index as usize].counter.clone(), domain }
                }
            };
            let parent = (node.parent != ROOT).then(|| ContextId(node.parent - 1));
            Some(Context { parent, kind, instructions: node.instructions })
        });
        let mut contexts: Vec<_> = contexts.collect();
        for index in (0..contexts.len()).rev() {
            if let Some(parent) = contexts[index].parent {
                contexts[parent.0 as usize].instructions += contexts[index].instructions;
            }
        }
        contexts
    }
}
