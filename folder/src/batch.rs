//! Replays the iterations of a loop that only reads one access at a time.
//!
//! Reads do not depend on each other, so their order does not matter. An access whose addresses turn out to have a
//! constant stride then costs one run, as if the loop had been summarised, and only the others go element by element.

use crate::analysis::Replay;
use crate::code::{Code, LoadedBlock, LoadedStep};
use crate::facts::{Effect, Step};

/// In records. A longer batch would leave the cache before its last column.
const LONGEST_BATCH: usize = 128;

impl Replay {
    /// The records of `block` at the start of `words`, if they are worth a batch.
    #[inline(always)]
    pub fn batch_at<'w>(&self, block: &LoadedBlock, words: &'w [u64]) -> Option<&'w [u64]> {
        let length = 1 + block.facts.words as usize;
        (block.is_batchable && words.get(length) == words.first()).then_some(())?;
        let is_ready = |step: &LoadedStep| {
            let site =
                &self.contexts.sites[self.contexts.slots[(self.thread.at.first_slot + step.slot) as usize] as usize];
            matches!(step.step, Step::Touch(touch) if touch.bytes == site.bytes) && !site.is_watched
        };
        block.steps.iter().all(is_ready).then_some(())?;
        let count = words.chunks_exact(length).take(LONGEST_BATCH).take_while(|record| record[0] == words[0]).count();
        // In a loop that also writes, the last iteration may go on in other blocks, and needs a stamp of its own.
        let count = count - usize::from(self.thread.loops.last()?.is_watched);
        (count > 1).then(|| &words[..count * length])
    }

    /// `words` are two or more whole records of `block`.
    #[inline(never)]
    pub fn batch(&mut self, code: &Code, block: &LoadedBlock, words: &[u64]) {
        let length = 1 + block.facts.words as usize;
        let count = words.len() / length;
        self.instructions += u64::from(block.facts.instructions) * count as u64;
        self.pace_together(count as i64);
        for step in &block.steps {
            let Step::Touch(touch) = step.step else { continue };
            let (id, bytes) = (self.site(code, step.slot, touch.access, Effect::Read), u64::from(touch.bytes));
            let addresses = words.chunks_exact(length).map(|record| record[1 + touch.word as usize]);
            let (first, second) = (words[1 + touch.word as usize], words[length + 1 + touch.word as usize]);
            let stride = second.wrapping_sub(first);
            let is_regular = (0..)
                .zip(addresses.clone())
                .all(|(index, address)| address == first.wrapping_add(stride.wrapping_mul(index)));
            if !is_regular {
                addresses.clone().for_each(|address| self.shadow.prefetch(address));
            }
            let (at, site) = (self.thread.at, &mut self.contexts.sites[id as usize]);
            let outer = &self.thread.outer[at.base..];
            site.count += count as u64;
            if is_regular {
                site.addresses.run(at.epoch, outer, at.inner, count as u64, first as i64, stride as i64);
            } else {
                (at.inner..)
                    .zip(addresses.clone())
                    .for_each(|(inner, address)| site.addresses.point(at.epoch, outer, inner, address as i64));
            }
            if is_regular && stride <= bytes {
                self.shade_row(code, id, Effect::Read, first, stride * (count as u64 - 1) + bytes);
            } else {
                for address in addresses {
                    self.shade_element(code, id, Effect::Read, address, bytes);
                }
            }
        }
        self.thread.at.inner += count as i64 - 1;
    }
}
