//! The reference method: the iteration vector of every touch, and the dependence edges between them.
//!
//! An edge goes from the last write of a byte to each later touch, and from each read to the next write. Unlike
//! relations between folded accesses, edges are affine wherever the dependence is, however irregular the addresses.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use fold_polyhedra::Folder;
use fold_profile::{AccessKind, DependenceKind};

/// With more reads of a byte than this since its last write, the oldest lose their edges.
const MAX_READERS: usize = 1 << 12;

/// A site and its iteration vector.
type Instance = (u32, Arc<[i64]>);

#[derive(Clone, Default)]
struct History {
    end: u64,
    write: Option<Instance>,
    reads: Vec<Instance>,
    /// For each site that has lost edges, its first and its latest such iteration.
    lost: BTreeMap<u32, [Arc<[i64]>; 2]>,
}

pub(crate) struct Stream {
    /// Sinks, labelled with their sources.
    pub folder: Folder,
    pub is_complete: bool,
}

#[derive(Default)]
pub(crate) struct Edges {
    /// Disjoint stretches of bytes, by start.
    histories: BTreeMap<u64, History>,
    /// By source, sink and kind.
    pub streams: BTreeMap<(u32, u32, DependenceKind), Stream>,
}

impl Edges {
    pub fn touch(&mut self, site: u32, kind: AccessKind, addresses: Range<u64>, iteration: Arc<[i64]>) {
        self.split(addresses.start);
        self.split(addresses.end);
        let mut next = addresses.start;
        while next < addresses.end {
            let end = self.histories.range(next..addresses.end).next().map_or(addresses.end, |(&start, _)| start);
            let history = self.histories.entry(next).or_insert(History { end, ..History::default() });
            let mut edge = |kind, (source, from): &Instance, is_complete| {
                let folder = || Stream { folder: Folder::new(iteration.len(), from.len()), is_complete: true };
                let stream = self.streams.entry((*source, site, kind)).or_insert_with(folder);
                stream.folder.labelled(&iteration, from);
                stream.is_complete &= is_complete;
            };
            if kind != AccessKind::Store {
                history.write.iter().for_each(|write| edge(DependenceKind::Flow, write, true));
            }
            if kind == AccessKind::Load {
                history.read((site, iteration.clone()));
            } else {
                history.write.iter().for_each(|write| edge(DependenceKind::Output, write, true));
                for (reader, ends) in std::mem::take(&mut history.lost) {
                    ends.into_iter().for_each(|from| edge(DependenceKind::Anti, &(reader, from), false));
                }
                history.reads.drain(..).for_each(|read| edge(DependenceKind::Anti, &read, true));
                history.write = Some((site, iteration.clone()));
            }
            next = history.end;
        }
    }

    pub fn forget(&mut self, addresses: &Range<u64>) {
        if !addresses.is_empty() {
            self.split(addresses.start);
            self.split(addresses.end);
            self.histories.extract_if(addresses.clone(), |_, _| true).for_each(drop);
        }
    }

    /// Makes sure that no stretch has `address` in its middle.
    fn split(&mut self, address: u64) {
        if let Some((_, history)) = self.histories.range_mut(..address).next_back().filter(|(_, it)| it.end > address) {
            let rest = history.clone();
            history.end = address;
            self.histories.insert(address, rest);
        }
    }
}

impl History {
    fn read(&mut self, read: Instance) {
        if self.reads.len() == MAX_READERS {
            for (site, iteration) in self.reads.drain(..) {
                self.lost.entry(site).or_insert_with(|| [iteration.clone(), iteration.clone()])[1] = iteration.clone();
            }
        }
        self.reads.push(read);
    }
}
