//! Accesses out of bounds.
//!
//! A GPU checks pages, not allocations, and real programs rely on that: a stencil reads a row before its array, and
//! drops the values. Such an access is reported, a read gives zero, and the kernel goes on. Any other ends the launch.

use fold_ptx::Space;

use super::Stop;
use super::paths::Path;
use super::step::Step;
use crate::decode::{Access, Transfer};
use crate::lanes::first_lane;
use crate::{Cause, LANES, Memory};

/// How far from an allocation, or from a block's shared memory, a read is let through.
const READ_SLACK_BYTES: u64 = 1 << 20;
const SHARED_READ_SLACK_BYTES: u64 = 16 << 10;
/// `cudaMalloc` rounds sizes up to this, so a write just past the end hits nothing else.
const PADDING_BYTES: u64 = 512;

impl Step<'_, '_> {
    /// Deals with the first of `lanes`, and gives it.
    #[cold]
    pub fn stray(
        &mut self,
        path: &Path,
        access: &Access,
        space: Space,
        addresses: &[u64; LANES],
        lanes: u32,
    ) -> Result<u32, Stop> {
        let (lane, address) = (1 << first_lane(lanes), addresses[first_lane(lanes)]);
        let cause = |step: &Self| step.out_of_bounds(space, address, access.bytes(), access.writes());
        if !self.goes_unnoticed(space, address, access.writes()) {
            return Err(self.stop(path, lane, cause(self)));
        }
        self.warn(path, lane, cause);
        if !matches!(access.transfer, Transfer::Store) {
            access.elements.iter().for_each(|&slot| self.rows(path.frame).fill(slot, lane, 0));
        }
        Ok(lane)
    }

    /// Keeps the first mistake of each instruction.
    pub fn warn(&mut self, path: &Path, lanes: u32, cause: impl FnOnce(&Self) -> Cause) {
        let site = self.context.kernel.ops[path.position].site;
        if self.output.strays.iter().all(|it| it.site != site) {
            self.output.strays.push(self.fault(path, lanes, cause(self)));
        }
    }

    fn goes_unnoticed(&self, space: Space, address: u64, writes: bool) -> bool {
        match space {
            Space::Shared => {
                !writes
                    && u64::from((address as i32).unsigned_abs()) < self.context.shared_bytes + SHARED_READ_SLACK_BYTES
            }
            Space::Global | Space::Constant => {
                self.context.memory.nearest(address).is_some_and(|(it, distance)| match writes {
                    true => address.wrapping_sub(it.address) < it.bytes.next_multiple_of(PADDING_BYTES),
                    false => distance < READ_SLACK_BYTES,
                })
            }
            _ => false,
        }
    }

    #[cold]
    pub fn out_of_bounds(&self, space: Space, address: u64, bytes: u64, is_write: bool) -> Cause {
        let offset = address as i32;
        let place = match space {
            Space::Shared => {
                format!("at offset {offset} in the block's {} bytes of shared memory", self.context.shared_bytes)
            }
            Space::Local => format!("at offset {offset} in the thread's local memory"),
            Space::Parameter => {
                format!("at offset {offset} in the kernel's {} bytes of parameters", self.context.parameter_bytes)
            }
            _ => self.global_place(address),
        };
        Cause::OutOfBounds { space, address, bytes: bytes as u32, is_write, place }
    }

    fn global_place(&self, address: u64) -> String {
        let memory = self.context.memory;
        match memory.nearest(address) {
            _ if address < 1 << 20 => format!("at {address:#x}, through a null pointer"),
            _ if memory.was_freed(address) => format!("at {address:#x}, which has been freed"),
            Some((it, distance)) if distance < READ_SLACK_BYTES => {
                let object = if it.symbol.is_some() { "a variable" } else { "an allocation" };
                format!("at offset {} in {object} of {} bytes", address.wrapping_sub(it.address) as i64, it.bytes)
            }
            _ if Memory::is_host_address(address) => format!("at {address:#x}, which is memory of the host"),
            _ => format!("at {address:#x}, far from any allocation"),
        }
    }
}
