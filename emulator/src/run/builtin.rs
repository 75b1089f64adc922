//! The functions that the driver provides to kernels.

use fold_ptx::Space;

use super::access::{local_offset, space_of};
use super::paths::{Frame, Path};
use super::step::Step;
use super::{Stop, printf};
use crate::decode::{Builtin, Call, window};
use crate::lanes::each_lane;
use crate::{Cause, Fault};

/// Longer texts are cut, since they are most likely unterminated.
const MAX_TEXT_BYTES: usize = 1 << 16;
/// What one block may print. A GPU's buffer holds 1 MiB for the whole launch.
const MAX_OUTPUT_BYTES: usize = 16 << 20;

impl Step<'_, '_> {
    pub fn builtin(&mut self, path: &Path, call: &Call, builtin: Builtin, lanes: u32) -> Result<(), Stop> {
        if self.worker.journal.is_some() {
            return Err(Stop::NeedsOrder);
        }
        let heap = self.context.memory.heap.as_ref();
        for lane in each_lane(lanes) {
            let mut arguments = [0; 4];
            for (argument, &place) in arguments.iter_mut().zip(&call.arguments) {
                *argument = self.read_place(path.frame, place, lane);
            }
            let result = match builtin {
                Builtin::Print => self.print(path.frame, lane, arguments[0], arguments[1]),
                Builtin::Assert => self.complain(path, lane, arguments),
                Builtin::Malloc => heap.and_then(|heap| heap.take(arguments[0])).unwrap_or(0),
                Builtin::Free => heap.inspect(|heap| heap.give_back(arguments[0])).map_or(0, |_| 0),
            };
            call.results.iter().for_each(|&place| self.write_place(path.frame, place, lane, result));
        }
        if builtin == Builtin::Assert { Err(self.stop(path, lanes, Cause::Assertion)) } else { Ok(()) }
    }

    /// Gives the number of arguments, as CUDA's `printf` does.
    fn print(&mut self, frame: Frame, lane: usize, format: u64, mut next: u64) -> u64 {
        let mut count = 0;
        let mut argument = |bytes: u64| {
            let start = next.checked_next_multiple_of(bytes).unwrap_or(0);
            (next, count) = (start.wrapping_add(bytes), count + 1);
            (0..bytes).rev().fold(0, |all, index| {
                all << 8 | u64::from(self.byte(frame, lane, start.wrapping_add(index)).unwrap_or(0))
            })
        };
        let text =
            printf::format(&self.text(frame, lane, format), &mut argument, &|address| self.text(frame, lane, address));
        if self.output.stdout.len() < MAX_OUTPUT_BYTES {
            self.output.stdout.extend(text);
        }
        count
    }

    /// Words a failed assertion as CUDA does.
    fn complain(&mut self, path: &Path, lane: usize, [condition, file, line, function]: [u64; 4]) -> u64 {
        let Fault { block, thread, .. } = self.fault(path, 1 << lane, Cause::Assertion);
        let [block, thread] = [block, thread].map(|[x, y, z]| format!("[{x},{y},{z}]"));
        let [condition, file, function] = [condition, file, function]
            .map(|address| String::from_utf8_lossy(&self.text(path.frame, lane, address)).into_owned());
        let line = line as u32;
        let message =
            format!("{file}:{line}: {function}: block: {block}, thread: {thread} Assertion `{condition}` failed.\n");
        self.output.stderr.extend(message.bytes());
        0
    }

    fn text(&self, frame: Frame, lane: usize, address: u64) -> Vec<u8> {
        let bytes =
            (0..).map_while(|index| self.byte(frame, lane, address.wrapping_add(index)).filter(|&byte| byte != 0));
        bytes.take(MAX_TEXT_BYTES).collect()
    }

    fn byte(&self, frame: Frame, lane: usize, generic: u64) -> Option<u8> {
        let (context, space) = (self.context, space_of(generic));
        let address = generic.wrapping_sub(window(space));
        let (cells, offset) = match space {
            Space::Shared if address < context.shared_bytes => (self.shared, address),
            Space::Local if address < self.stack_bytes(frame) => (self.warp.local.cells(), local_offset(address, lane)),
            Space::Parameter if address < context.parameter_bytes => (context.parameters.cells(), address),
            _ => return Some(context.memory.bytes(generic, 1)?[0]),
        };
        Some(cells.load(offset, 1) as u8)
    }
}
