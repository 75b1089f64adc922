//! How a warp splits and comes together again.
//!
//! A *path* is a set of lanes at one operation. When its lanes choose different targets it becomes several paths under
//! a *join*, which stands at the branch's immediate post-dominator. Lanes that reach the join wait for the rest, and go
//! on as one path. A call makes a join too. Each live lane is in one path or waits at one join.
//!
//! Waiting lanes can be *released* early, as hardware since Volta does when the rest cannot otherwise go on.
//!
//! If 8 lanes run 10 instructions and the other 24 run 3, the branch has left 10 * 24 + 3 * 8 lanes idle.

use crate::Counts;
use crate::decode::Meeting;

/// Where a function's rows and local memory start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub routine: usize,
    pub row: usize,
    pub local: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Ready,
    /// It has given up its turn in a loop that seems to wait.
    Spinning,
    /// At a barrier, or at an exchange with lanes of other paths. It holds the lanes whose guard held.
    AtBarrier(u32),
    AtExchange(u32),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Path {
    pub position: usize,
    pub lanes: u32,
    pub frame: Frame,
    pub state: State,
    /// The instructions for which its join has not yet been charged.
    pub issued: u64,
    join: Option<usize>,
    /// How many lanes went another way at that join's split.
    others: u32,
}

#[derive(Clone, Copy, Debug)]
struct Join {
    /// The path that split, as it was. Its `issued` grows by that of the sides.
    whole: Path,
    /// Absent for a call.
    meeting: Option<Meeting>,
    pending: u32,
    arrived: u32,
}

#[derive(Debug, Default)]
pub struct Paths {
    /// All but the one that runs.
    pub waiting: Vec<Path>,
    /// The lanes that have not exited.
    pub live: u32,
    joins: Vec<Join>,
    unused_joins: Vec<usize>,
}

impl Paths {
    pub fn start(&mut self, lanes: u32) {
        self.joins.clear();
        self.unused_joins.clear();
        self.waiting.clear();
        self.waiting.push(Path { lanes, ..Path::default() });
        self.live = lanes;
    }

    pub fn take_ready(&mut self) -> Option<Path> {
        Some(self.waiting.remove(self.waiting.iter().rposition(|path| path.state == State::Ready)?))
    }

    /// The position at which the path must [`Paths::arrive`].
    pub fn meeting_of(&self, path: &Path) -> Option<usize> {
        Some(self.joins[path.join?].meeting?.position)
    }

    /// Splits a path into sides, each with its lanes, position and frame. Its other lanes wait at the join at once.
    pub fn split(&mut self, whole: Path, meeting: Option<Meeting>, sides: &[(u32, usize, Frame)]) {
        let pending = sides.iter().fold(0, |all, side| all | side.0);
        let join = Join { whole, meeting, pending, arrived: whole.lanes & !pending };
        let id = self.unused_joins.pop().unwrap_or(self.joins.len());
        if id == self.joins.len() {
            self.joins.push(join)
        } else {
            self.joins[id] = join
        }
        self.waiting.extend(sides.iter().map(|&(lanes, position, frame)| {
            let others = (pending & !lanes).count_ones();
            Path { position, lanes, frame, join: Some(id), others, ..Path::default() }
        }));
    }

    pub fn arrive(&mut self, path: Path, counts: &mut [Counts]) {
        let Some(id) = self.reach(&path, counts) else { return };
        self.joins[id].arrived |= path.lanes;
        self.close(id);
    }

    /// Takes a path out of its join, and gives it as a path of the next one.
    fn leave(&mut self, path: Path, counts: &mut [Counts]) -> Option<Path> {
        let id = self.reach(&path, counts)?;
        let outside = self.beyond(id, path.lanes);
        self.close(id);
        Some(Path { position: path.position, frame: path.frame, ..outside })
    }

    /// Takes a path out of its function's joins. Gives the path as it was at the call, unless the function is the kernel.
    pub fn unwind(&mut self, path: &mut Path, counts: &mut [Counts]) -> Option<Path> {
        while self.meeting_of(path).is_some() {
            *path = self.leave(*path, counts)?;
        }
        Some(self.joins[path.join?].whole)
    }

    pub fn exit(&mut self, path: Path, counts: &mut [Counts]) {
        self.live &= !path.lanes;
        std::iter::successors(Some(path), |&path| self.leave(path, counts)).for_each(drop);
    }

    /// Releases lanes that wait for `path`: the innermost ones whose join is `chosen`, given its lanes and whether it
    /// lies after a loop.
    pub fn release(&mut self, path: &Path, chosen: impl Fn(u32, bool) -> bool) -> bool {
        let mut joins = std::iter::successors(path.join, |&id| self.joins[id].whole.join);
        let is_chosen =
            |join: &Join| join.arrived != 0 && chosen(join.arrived, join.meeting.is_some_and(|it| it.is_after_loop));
        let Some(id) = joins.find(|&id| is_chosen(&self.joins[id])) else { return false };
        self.resume(id);
        true
    }

    /// Lets the paths go on whose state is `chosen`. Those that were released from one join become one again.
    pub fn wake(&mut self, chosen: impl Fn(&Path) -> bool) {
        let mut index = 0;
        while let Some((path, earlier)) = self.waiting.get_mut(..=index).and_then(|paths| paths.split_last_mut()) {
            index += 1;
            if !chosen(path) {
                continue;
            }
            (path.state, path.position) = (State::Ready, path.position + 1);
            let place = |it: &Path| (it.state, it.position, it.frame, it.join, it.others);
            if let Some(twin) = earlier.iter_mut().find(|it| place(it) == place(path)) {
                (twin.lanes, twin.issued) = (twin.lanes | path.lanes, twin.issued + path.issued);
                index -= 1;
                self.waiting.remove(index);
            }
        }
    }

    fn reach(&mut self, path: &Path, counts: &mut [Counts]) -> Option<usize> {
        let join = &mut self.joins[path.join?];
        counts[join.whole.position].idle += path.issued * u64::from(path.others);
        join.whole.issued += path.issued;
        join.pending &= !path.lanes;
        path.join
    }

    fn close(&mut self, id: usize) {
        if self.joins[id].pending == 0 {
            self.resume(id);
            self.unused_joins.push(id);
        }
    }

    fn resume(&mut self, id: usize) {
        let arrived = std::mem::take(&mut self.joins[id].arrived);
        if arrived != 0 {
            let path = self.beyond(id, arrived);
            self.waiting.push(path);
        }
    }

    fn beyond(&mut self, id: usize, lanes: u32) -> Path {
        let Join { whole, meeting, .. } = &mut self.joins[id];
        let position = meeting.map_or(whole.position + 1, |it| it.position);
        Path { position, lanes, issued: std::mem::take(&mut whole.issued), ..*whole }
    }
}
