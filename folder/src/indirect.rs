//! Chooses, among the loads that an address is computed from, the one that makes the access indirect.
//!
//! A load that always reads the same place, such as a global pointer or the length of a row, does not. Of the others,
//! the one in the innermost loop counts: `rows[i][col[k]]` goes through `col[k]`.

use fold_profile::{Access, AccessId};
use rustc_hash::FxHashMap;

use crate::code::Code;
use crate::contexts::{Contexts, Kind};

/// Sets [`Access::through`]. `ids` has the access of each site that is in the profile.
pub(crate) fn link(accesses: &mut [Access], ids: &[Option<AccessId>], contexts: &Contexts, code: &Code) {
    let kept = || contexts.sites.iter().zip(ids).filter_map(|(site, &id)| Some(((site.context, site.access?), id?)));
    let moves = |id: AccessId| accesses[id.0 as usize].addresses.values(0).is_some_and(|it| it.single().is_none());
    let moving: FxHashMap<_, _> = kept().filter(|&(_, id)| moves(id)).collect();
    for ((context, index), id) in kept() {
        let facts = &code[contexts.nodes[context as usize].function].facts.accesses[index as usize];
        let around = |&inner: &u32| {
            let node = &contexts.nodes[inner as usize];
            matches!(node.kind, Kind::Loop(_)).then_some(node.parent)
        };
        let mut candidates = std::iter::successors(Some(context), around)
            .flat_map(|context| facts.suppliers.iter().map(move |supplier| (context, supplier)));
        let found = candidates.find_map(|(context, it)| Some((*moving.get(&(context, it.access))?, it.is_pointer)));
        if let Some((supplier, is_pointer)) = found {
            let access = &mut accesses[id.0 as usize];
            (access.through, access.is_through_pointer) = (Some(supplier), is_pointer);
        }
    }
}
