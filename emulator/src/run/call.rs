//! Calls and returns.

use super::Stop;
use super::access::local_offset;
use super::paths::{Frame, Path};
use super::step::Step;
use crate::decode::{CALL_COUNTER, Call, Callee, Kind, MAX_LOCAL_BYTES, Place, function_address};
use crate::lanes::each_lane;
use crate::{Cause, LANES};

/// The registers of a warp's calls may take 32 MiB.
const MAX_ROWS: usize = 1 << 18;

impl Step<'_, '_> {
    /// Tells whether the path has left for the callee.
    pub fn call(&mut self, path: Path, call: &Call, lanes: u32) -> Result<bool, Stop> {
        self.context.check_cancel()?;
        let routines = &self.context.kernel.routines;
        let (row, local) = (path.frame.row + routines[call.caller].rows.end, self.stack_bytes(path.frame));
        let entry = |routine: usize| (routines[routine].start, Frame { routine, row, local });
        let sides = match call.callee {
            Callee::Builtin(builtin) => return self.builtin(&path, call, builtin, lanes).map(|()| false),
            Callee::Routine(routine) => vec![(lanes, entry(routine).0, entry(routine).1)],
            Callee::Pointer(pointer) => {
                let pointers = self.rows(path.frame).values(pointer);
                let at = |lane: usize| {
                    (1..routines.len()).find(|&it| function_address(routines[it].function) == pointers[lane])
                };
                self.sides(&path, lanes, |lane| at(lane).map(entry))?
            }
        };
        for &(lanes, _, frame) in &sides {
            if self.stack_bytes(frame) > MAX_LOCAL_BYTES || row > MAX_ROWS {
                return Err(self.stop(&path, lanes, Cause::StackOverflow));
            }
            self.warp.make_room(self.context.kernel, frame);
            let number = self.warp.calls[frame.routine];
            self.warp.calls[frame.routine] = number.wrapping_add(1);
            self.rows(frame).set_row(CALL_COUNTER, lanes, &[number; LANES]);
            self.pass((path.frame, &call.arguments), (frame, &routines[frame.routine].parameters), lanes);
        }
        self.warp.paths.split(path, None, &sides);
        Ok(true)
    }

    pub fn finish_function(&mut self, mut path: Path) {
        let kernel = self.context.kernel;
        let Some(caller) = self.warp.paths.unwind(&mut path, &mut self.worker.counts) else {
            return self.warp.paths.exit(path, &mut self.worker.counts);
        };
        if let Kind::Call(call) = &kernel.ops[caller.position].kind {
            self.pass(
                (path.frame, &kernel.routines[path.frame.routine].results),
                (caller.frame, &call.results),
                path.lanes,
            );
        }
        self.warp.paths.arrive(path, &mut self.worker.counts);
    }

    fn pass(&mut self, from: (Frame, &[Place]), to: (Frame, &[Place]), lanes: u32) {
        for (&source, &target) in from.1.iter().zip(to.1) {
            let (bytes, step) = match (source, target) {
                (Place::Frame { offset: a, bytes }, Place::Frame { offset: b, bytes: room }) => {
                    (bytes.min(room), 1 << (a | b | bytes | room | 8).trailing_zeros())
                }
                _ => (8, 8),
            };
            for (lane, skipped) in each_lane(lanes).flat_map(|lane| (0..bytes).step_by(step).map(move |it| (lane, it)))
            {
                let value = self.read_place(from.0, source.part(skipped, step as u64), lane);
                self.write_place(to.0, target.part(skipped, step as u64), lane, value);
            }
        }
    }

    /// Reads a scalar.
    pub fn read_place(&mut self, frame: Frame, place: Place, lane: usize) -> u64 {
        match place.part(0, 8) {
            Place::Register(slot) => self.rows(frame).value(slot, lane),
            Place::Frame { bytes: 0, .. } => 0,
            Place::Frame { offset, bytes } => {
                self.warp.local.cells().load(local_offset(frame.local + offset, lane), bytes)
            }
        }
    }

    pub fn write_place(&mut self, frame: Frame, place: Place, lane: usize, value: u64) {
        match place.part(0, 8) {
            Place::Register(slot) => self.rows(frame).set_value(slot, lane, value),
            Place::Frame { bytes: 0, .. } => {}
            Place::Frame { offset, bytes } => {
                self.warp.local.cells().store(local_offset(frame.local + offset, lane), bytes, value)
            }
        }
    }
}

impl Place {
    fn part(self, skipped: u64, most: u64) -> Place {
        match self {
            Place::Frame { offset, bytes } => {
                Place::Frame { offset: offset + skipped, bytes: (bytes - skipped).min(most) }
            }
            register => register,
        }
    }
}
