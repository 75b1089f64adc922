//! Runs one path of a warp, operation by operation.

use super::paths::{Frame, Path, State};
use super::warp::Warp;
use super::{Context, Output, PROCESSORS, RESERVED_SHARED_BYTES, Stop, Worker, position};
use crate::cells::Cells;
use crate::compute::extend;
use crate::decode::{Kind, Meeting, Op, Special};
use crate::lanes::{first_lane, has_lane, lanes_where};
use crate::rows::{Rows, Slot};
use crate::{BlockObserver, Cause, Fault, LANES, Visit};

/// Makes clocks run fast enough for a kernel that waits some milliseconds on one.
const CYCLES_PER_INSTRUCTION: u64 = 64;

/// A warp that has its turn, and all that it can reach.
pub struct Step<'a, 'launch> {
    pub context: &'launch Context<'launch>,
    pub worker: &'a mut Worker<'launch>,
    pub block: [u32; 3],
    pub shared: Cells<'a>,
    pub output: &'a mut Output,
    pub observer: &'a mut dyn BlockObserver,
    pub warp: &'a mut Warp,
}

impl Step<'_, '_> {
    /// Runs a path until it splits, ends or has to wait.
    pub fn run(&mut self, path: Path) -> Result<(), Stop> {
        match self.context.kernel.simd {
            Some(simd) => simd.run(
                #[inline(always)]
                || self.run_inline(path),
            ),
            None => self.run_inline(path),
        }
    }

    #[inline(always)]
    fn run_inline(&mut self, mut path: Path) -> Result<(), Stop> {
        let (kernel, meeting) = (self.context.kernel, self.warp.paths.meeting_of(&path));
        while Some(path.position) != meeting {
            let (op, rows) = (&kernel.ops[path.position], &mut self.warp.rows(kernel, path.frame));
            let lanes = op.guard.map_or(
                path.lanes,
                #[inline(always)]
                |(row, flip)| (rows.holds(row) ^ flip) & path.lanes,
            );
            let counts = &mut self.worker.counts[path.position];
            counts.issued += 1;
            counts.active += u64::from(path.lanes.count_ones());
            counts.enabled += u64::from(lanes.count_ones());
            path.issued += u64::from(op.is_counted);
            match &op.kind {
                &Kind::Branch { target, join, is_observed } => {
                    match self.branch(&mut path, lanes, target, join, is_observed)? {
                        true => continue,
                        false => return Ok(()),
                    }
                }
                _ if lanes == 0 => {}
                Kind::Compute(action) => action(rows, lanes),
                Kind::Access(access) => self.access(&path, access, lanes)?,
                &Kind::Special(special, target) => self.special(&path, special, target, lanes),
                &Kind::Parameter { offset, kind, target } => {
                    let value = extend(kind, self.parameter(&path, offset, kind.bytes())?);
                    self.rows(path.frame).fill(target, lanes, value);
                }
                Kind::Collective(collective) if self.exchange_alone(&path, collective, lanes) => {}
                Kind::Nothing => {}
                Kind::Pause => self.warp.polling.paused(),
                _ if self.leave_line(&mut path, op, lanes)? => return Ok(()),
                _ => {}
            }
            if self.context.options.reports_values && lanes != 0 {
                self.report_values(&path, lanes);
            }
            self.warp.issued += 1;
            path.position += 1;
        }
        self.warp.paths.arrive(path, &mut self.worker.counts);
        Ok(())
    }

    /// Runs an operation that may take the path away. Tells whether it has.
    fn leave_line(&mut self, path: &mut Path, op: &Op, lanes: u32) -> Result<bool, Stop> {
        match &op.kind {
            Kind::Switch { index, targets, join } => self.switch(*path, lanes, *index, targets, *join)?,
            Kind::Call(call) => return self.call(*path, call, lanes),
            Kind::End => self.finish_function(*path),
            Kind::Exit if lanes != path.lanes => {
                let mut leaving = *path;
                (leaving.lanes, leaving.issued, path.lanes) = (lanes, 0, path.lanes & !lanes);
                self.warp.paths.exit(leaving, &mut self.worker.counts);
                return Ok(false);
            }
            Kind::Exit => self.warp.paths.exit(*path, &mut self.worker.counts),
            Kind::Barrier(_) => self.park(*path, State::AtBarrier(lanes)),
            Kind::Collective(_) => self.park(*path, State::AtExchange(lanes)),
            Kind::Unsupported(text) => return Err(self.stop(path, lanes, Cause::Unsupported(text.clone()))),
            _ => return Err(self.stop(path, lanes, Cause::Trap)),
        }
        Ok(true)
    }

    fn park(&mut self, mut path: Path, state: State) {
        path.state = state;
        self.warp.paths.waiting.push(path);
    }

    /// Tells whether the path goes on.
    #[inline(always)]
    fn branch(
        &mut self,
        path: &mut Path,
        taken: u32,
        target: usize,
        join: Meeting,
        is_observed: bool,
    ) -> Result<bool, Stop> {
        if is_observed {
            self.observe(path, path.lanes, |observer, visit| observer.branch(visit, taken));
        }
        let mut should_yield = false;
        if taken != 0 && target <= path.position {
            self.context.check_cancel()?;
            should_yield = self.warp.should_yield(self.context.kernel, path);
        }
        if taken != 0 && taken != path.lanes {
            self.worker.counts[path.position].divergent += 1;
            let sides = [(taken, target, path.frame), (path.lanes & !taken, path.position + 1, path.frame)];
            self.warp.paths.split(*path, Some(join), &sides);
            return Ok(false);
        }
        path.position = if taken == 0 { path.position + 1 } else { target };
        if should_yield {
            self.park(*path, State::Spinning);
        }
        Ok(!should_yield)
    }

    fn switch(&mut self, path: Path, lanes: u32, index: Slot, targets: &[usize], join: Meeting) -> Result<(), Stop> {
        self.context.check_cancel()?;
        let indices = self.rows(path.frame).values(index);
        let target = |lane: usize| match has_lane(lanes, lane) {
            true => targets.get(indices[lane] as u32 as usize).map(|&target| (target, path.frame)),
            false => Some((path.position + 1, path.frame)),
        };
        let sides = self.sides(&path, path.lanes, target)?;
        self.warp.paths.split(path, Some(join), &sides);
        Ok(())
    }

    /// Groups lanes by where they go.
    pub fn sides(
        &mut self,
        path: &Path,
        mut lanes: u32,
        target: impl Fn(usize) -> Option<(usize, Frame)>,
    ) -> Result<Vec<(u32, usize, Frame)>, Stop> {
        let mut sides = Vec::new();
        while lanes != 0 {
            let (position, frame) =
                target(first_lane(lanes)).ok_or_else(|| self.stop(path, lanes, Cause::BadTarget))?;
            let side = lanes & lanes_where(|lane| target(lane) == Some((position, frame)));
            sides.push((side, position, frame));
            lanes &= !side;
        }
        self.worker.counts[path.position].divergent += u64::from(sides.len() > 1);
        Ok(sides)
    }

    #[inline(always)]
    fn special(&mut self, path: &Path, special: Special, target: Slot, lanes: u32) {
        let context = self.context;
        let value = match special {
            Special::Thread(axis) => {
                let (threads, mut rows) = (&context.threads[self.warp.number][axis], self.rows(path.frame));
                rows.set_row(target.low, lanes, &threads.0);
                return rows.set_row(target.high, lanes, &[0; LANES]);
            }
            Special::Block(axis) => self.block[axis].into(),
            Special::BlockSize(axis) => context.launch.block[axis].into(),
            Special::GridSize(axis) => context.launch.grid[axis].into(),
            Special::Warp => self.warp.number as u64,
            Special::Processor => (self.block[0] % PROCESSORS).into(),
            Special::ActiveLanes => lanes.into(),
            Special::Clock { shift } => (self.warp.issued * CYCLES_PER_INSTRUCTION) >> shift,
            Special::DynamicSharedBytes => context.launch.dynamic_shared_bytes.into(),
            Special::SharedBytes => context.shared_bytes,
            Special::ReservedShared => context.shared_bytes - RESERVED_SHARED_BYTES,
            Special::Frame(offset) => path.frame.local.wrapping_add(offset),
            Special::Workspace { shift } => context.workspace >> shift,
        };
        self.rows(path.frame).fill(target, lanes, value);
    }

    pub fn report_values(&mut self, path: &Path, lanes: u32) {
        for &(register, slot, kind) in &self.context.kernel.ops[path.position].written {
            let values = self.rows(path.frame).values(slot).map(|value| value & u64::MAX >> (64 - kind.bits().min(64)));
            self.observe(path, lanes, |observer, visit| observer.value(visit, register, &values));
        }
    }

    #[inline(always)]
    pub fn observe(&mut self, path: &Path, lanes: u32, tell: impl FnOnce(&mut dyn BlockObserver, &Visit)) {
        let (op, warp) = (&self.context.kernel.ops[path.position], self.warp.number as u32);
        let (rows, iterations) = (self.warp.rows(self.context.kernel, path.frame), &mut self.worker.iterations);
        iterations.clear();
        iterations.extend(op.counters.iter().map(|&counter| rows.row(counter)[first_lane(lanes)]));
        tell(self.observer, &Visit { site: op.site, index: path.position, warp, lanes, iterations });
    }

    #[inline(always)]
    pub fn rows(&mut self, frame: Frame) -> Rows<'_> {
        self.warp.rows(self.context.kernel, frame)
    }

    /// Blames the first of `lanes`.
    pub fn fault(&self, path: &Path, lanes: u32, cause: Cause) -> Fault {
        self.context.fault(self.block, self.warp.number, path, lanes, cause)
    }

    #[cold]
    pub fn stop(&self, path: &Path, lanes: u32, cause: Cause) -> Stop {
        Stop::Fault(self.fault(path, lanes, cause).into())
    }
}

impl Context<'_> {
    pub fn fault(&self, block: [u32; 3], warp: usize, path: &Path, lanes: u32, cause: Cause) -> Fault {
        let thread = position((warp * LANES + first_lane(lanes)) as u64, self.launch.block);
        Fault { site: self.kernel.ops[path.position].site, block, thread, cause }
    }
}
