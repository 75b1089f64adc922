//! Turns a finished system call into events, by the table.

use std::ops::Range;

use fold_folder::event::{Channel, Event};
use fold_x86::Memory;
use nix::libc;

use super::table::{Effect, Size, describe};
use super::{Call, failed, word};

/// The kernel refuses longer strings and lists.
const MAX_STRING_BYTES: u64 = 4096;
const MAX_VECTORS: u64 = 1024;
/// The results with which an interrupted call leaves the kernel before it is restarted, or turned into `EINTR`.
const RESTARTS: Range<i64> = -516..-511;

/// Emits what `call` has read, used and written, in that order. Says whether the call is known.
pub fn effects(call: &Call, result: i64, memory: &dyn Memory, emit: &mut dyn FnMut(Event<'static>)) -> bool {
    let Some(effects) = describe(call) else { return result == -i64::from(libc::ENOSYS) };
    let mut finished = Finished { call, result, memory, reads: Vec::new(), channels: Vec::new(), writes: Vec::new() };
    effects.iter().for_each(|&effect| finished.apply(effect));
    let real = |range: &Range<u64>| range.start != 0 && !range.is_empty();
    // A bad pointer may be any of them, and none needs to have been followed.
    if result != -i64::from(libc::EFAULT) {
        finished.reads.into_iter().filter(real).for_each(|range| emit(Event::KernelRead(range)));
    }
    finished.channels.into_iter().for_each(|channel| emit(Event::Io(channel)));
    finished.writes.into_iter().filter(real).for_each(|range| emit(Event::KernelWrote(range)));
    true
}

fn span(start: u64, bytes: u64) -> Range<u64> {
    start..start.saturating_add(bytes)
}

struct Finished<'a> {
    call: &'a Call,
    result: i64,
    memory: &'a dyn Memory,
    reads: Vec<Range<u64>>,
    channels: Vec<Channel>,
    writes: Vec<Range<u64>>,
}

impl Finished<'_> {
    fn apply(&mut self, effect: Effect) {
        let arguments = self.call.arguments;
        let succeeded = !failed(self.result);
        let interrupted = self.result == -i64::from(libc::EINTR) || RESTARTS.contains(&self.result);
        match effect {
            Effect::Descriptor(index) => self.channels.push(Channel::Descriptor(arguments[index] as i32)),
            Effect::System => self.channels.push(Channel::System),
            Effect::Reads(index, size) => self.reads.push(self.buffer(arguments[index], size)),
            Effect::Writes(index, size) if succeeded => self.writes.push(self.buffer(arguments[index], size)),
            Effect::Updates(index, size) => {
                self.apply(Effect::Reads(index, size));
                if succeeded || interrupted {
                    self.writes.push(self.buffer(arguments[index], size));
                }
            }
            Effect::WritesIfInterrupted(index, size) if interrupted => {
                self.writes.push(self.buffer(arguments[index], size));
            }
            Effect::Gathers if succeeded => self.vectors(arguments[1], arguments[2], self.result as u64, false),
            Effect::Scatters if succeeded => self.vectors(arguments[1], arguments[2], self.result as u64, true),
            Effect::Message { received } if succeeded => self.message(arguments[1], self.result as u64, received),
            Effect::Messages { received } if succeeded => {
                for header in (0..self.result as u64).map(|index| arguments[1] + 64 * index) {
                    self.message(header, word(self.memory, header + 56) & 0xffff_ffff, received);
                    self.writes.push(span(header + 56, 4));
                }
            }
            _ => {}
        }
    }

    fn buffer(&self, start: u64, size: Size) -> Range<u64> {
        let arguments = self.call.arguments;
        let count = |index: usize| u64::from(arguments[index] as u32);
        let bytes = match size {
            _ if start == 0 => 0,
            Size::Bytes(bytes) => bytes,
            Size::Text => self.text_bytes(start),
            // A failed call may have been given any length.
            Size::Argument(index, each) if failed(self.result) => (count(index) * each).min(MAX_STRING_BYTES),
            Size::Argument(index, each) => count(index) * each,
            Size::Result(each) => self.result.max(0) as u64 * each,
            Size::ResultUpTo(index) => (self.result.max(0) as u64).min(arguments[index]),
            Size::ResultPlus(bytes) => self.result.max(0) as u64 + bytes,
            Size::ArgumentPlus(index, bytes) => count(index) + bytes,
            Size::PointedAt(index) => word(self.memory, arguments[index]) & 0xffff_ffff,
            Size::Bits(index) => count(index).div_ceil(64) * 8,
            Size::Pages(index) => arguments[index].div_ceil(4096),
        };
        span(start, bytes)
    }

    fn text_bytes(&self, start: u64) -> u64 {
        let mut chunk = [0; 256];
        let mut length = 0;
        while length < MAX_STRING_BYTES {
            let read = self.memory.read(start.wrapping_add(length), &mut chunk);
            match chunk[..read].iter().position(|&byte| byte == 0) {
                Some(end) => return length + end as u64 + 1,
                None if read == 0 => break,
                None => length += read as u64,
            }
        }
        length
    }

    /// The first `bytes` bytes of a list of `iovec`.
    fn vectors(&mut self, list: u64, count: u64, mut bytes: u64, written: bool) {
        let count = count.min(MAX_VECTORS);
        self.reads.push(span(list, 16 * count));
        for vector in (0..count).map(|index| list + 16 * index) {
            let length = word(self.memory, vector + 8).min(bytes);
            bytes -= length;
            let buffer = span(word(self.memory, vector), length);
            if written { &mut self.writes } else { &mut self.reads }.push(buffer);
        }
    }

    /// A `msghdr`, and the address, data and control messages that it points to.
    fn message(&mut self, header: u64, bytes: u64, received: bool) {
        let [name, name_bytes, list, count, control, control_bytes] =
            std::array::from_fn(|field| word(self.memory, header + 8 * field as u64));
        self.reads.push(span(header, 48));
        self.vectors(list, count, bytes, received);
        let parts = [span(name, name_bytes & 0xffff_ffff), span(control, control_bytes)];
        if received {
            self.writes.extend(parts.into_iter().chain([span(header + 8, 4), span(header + 40, 12)]));
        } else {
            self.reads.extend(parts);
        }
    }
}
