//! Folds a stream into a box around it.

use crate::{Bounds, Exactness, Folded, Label, Piece, Spread};

/// Folds one stream, in bounded memory.
#[derive(Clone, Debug)]
pub struct Folder {
    dimensions: usize,
    labels: usize,
    seen: Vec<Spread>,
    empty: bool,
}

impl Folder {
    pub fn new(dimensions: usize, labels: usize) -> Folder {
        Folder { dimensions, labels, seen: Vec::new(), empty: true }
    }

    pub fn point(&mut self, _epoch: u64, outer: &[i64], inner: i64, label: i64) {
        let coordinates = outer.iter().copied().chain([inner]).take(self.dimensions);
        self.add(coordinates.chain([label].into_iter().take(self.labels)).map(Spread::of));
    }

    pub fn run(&mut self, epoch: u64, outer: &[i64], first: i64, count: u64, label: i64, stride: i64) {
        for step in [0, 1, count.saturating_sub(1)].into_iter().filter(|&step| step < count) {
            let label = label.saturating_add(stride.saturating_mul(step as i64));
            self.point(epoch, outer, first.saturating_add_unsigned(step), label);
        }
    }

    pub fn labelled(&mut self, coordinates: &[i64], labels: &[i64]) {
        self.add(coordinates.iter().chain(labels).copied().map(Spread::of));
    }

    fn add(&mut self, values: impl Iterator<Item = Spread>) {
        if std::mem::take(&mut self.empty) {
            self.seen = values.collect();
        } else {
            self.seen.iter_mut().zip(values).for_each(|(seen, value)| *seen = seen.union(value));
        }
    }

    pub fn finish(self) -> Folded {
        let pieces = (!self.empty).then(|| {
            let (coordinates, labels) = self.seen.split_at(self.dimensions);
            Piece {
                bounds: coordinates.iter().enumerate().map(|(k, x)| Bounds::constant(k, x.least, x.most)).collect(),
                labels: labels.iter().map(|&values| Label::anywhere_in(values, self.dimensions)).collect(),
            }
        });
        let (dimensions, labels) = (self.dimensions as u32, self.labels as u32);
        Folded { dimensions, labels, pieces: pieces.into_iter().collect(), exactness: Exactness::Hull }
    }
}
