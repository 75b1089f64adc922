//! The driver lives in fold's process, and the program in another. This makes up for that.
//!
//! Kernels get the program's pointers to pinned and managed memory, so fold maps that memory at the same addresses.
//! The driver takes its device addresses from fold's free ones, and they must be none of the program's. Both processes
//! place their mappings downwards from a random point near the top, so a *fence* of unusable addresses, put up before
//! the driver starts, keeps it below all that.
#![expect(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::os::fd::AsFd;
use std::{mem, ptr, slice};

use memmap2::MmapMut;
use nix::libc;
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::unistd::dup2_stdout;

pub const PAGE_BYTES: u64 = 4096;
/// Twice the range over which Linux varies that point by default.
const FENCE_BYTES: u64 = 2 << 40;

/// It stands until fold ends. It is empty where a limit on addresses forbids it.
pub struct Fence(Range<u64>);

/// Whole pages at addresses of the program's.
pub struct Window(Range<u64>);

impl Fence {
    pub fn new() -> Fence {
        Fence(reserve(&(0..FENCE_BYTES), 0).map_or(0..0, |start| start..start + FENCE_BYTES))
    }

    /// Moves `mapping` to the page at `start`, unless fold uses those addresses or one of the `open` windows does.
    pub fn open<'a>(
        &self,
        start: u64,
        mut mapping: MmapMut,
        mut open: impl Iterator<Item = &'a Window>,
    ) -> io::Result<Window> {
        let pages = start..start + (mapping.len() as u64).next_multiple_of(PAGE_BYTES);
        if open.any(|Window(other)| other.start < pages.end && pages.start < other.end) {
            return Err(io::Error::other("it shares a page with other such memory"));
        }
        if !self.holds(&pages) {
            reserve(&pages, libc::MAP_FIXED_NOREPLACE)
                .map_err(|_| io::Error::other("fold uses that address itself"))?;
        }
        let (bytes, flags) = (mapping.len(), libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED);
        // SAFETY: the target is fence or has just been reserved, and the source is forgotten once it has moved.
        mapped(unsafe { libc::mremap(mapping.as_mut_ptr().cast(), bytes, bytes, flags, start as *mut c_void) })?;
        mem::forget(mapping);
        Ok(Window(pages))
    }

    pub fn close(&self, Window(pages): Window) {
        if self.holds(&pages) {
            let _ = reserve(&pages, libc::MAP_FIXED);
        } else {
            // SAFETY: the pages were the window's alone.
            unsafe { libc::munmap(pages.start as *mut c_void, (pages.end - pages.start) as usize) };
        }
    }

    fn holds(&self, pages: &Range<u64>) -> bool {
        self.0.start <= pages.start && pages.end <= self.0.end
    }
}

impl Window {
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the pages are mapped for as long as the window lives, and no kernel runs between launches.
        unsafe { slice::from_raw_parts_mut(self.0.start as *mut u8, (self.0.end - self.0.start) as usize) }
    }
}

fn reserve(pages: &Range<u64>, placement: c_int) -> io::Result<u64> {
    let (start, bytes) = (pages.start as *mut c_void, (pages.end - pages.start) as usize);
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | placement;
    // SAFETY: it replaces memory only for `Fence::close`, which owns that memory.
    mapped(unsafe { libc::mmap(start, bytes, libc::PROT_NONE, flags, -1, 0) })
}

fn mapped(result: *mut c_void) -> io::Result<u64> {
    if result == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(result as u64) }
}

/// Also gives what the driver writes to our standard output meanwhile, which belongs in the program's.
pub fn capturing<T>(action: impl FnOnce() -> T) -> io::Result<(T, Vec<u8>)> {
    let mut file = File::from(memfd_create("output", MFdFlags::MFD_CLOEXEC)?);
    let original = io::stdout().as_fd().try_clone_to_owned()?;
    dup2_stdout(&file)?;
    let (result, mut text) = (action(), Vec::new());
    // SAFETY: null stands for all streams.
    unsafe { libc::fflush(ptr::null_mut()) };
    dup2_stdout(original)?;
    file.rewind()?;
    file.read_to_end(&mut text)?;
    Ok((result, text))
}
