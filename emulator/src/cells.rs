//! Memory that several threads may read and write at once.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use memmap2::{MmapMut, MmapRaw};

pub const PAGE_BYTES: u64 = 4096;

/// A mapping that is plain bytes to its owner, and [`Cells`] during a launch.
#[derive(Debug)]
pub struct Pages(MmapRaw);

impl Pages {
    pub fn new(mapping: MmapMut) -> Pages {
        Pages(mapping.into())
    }

    /// No launch runs meanwhile, since a launch borrows all memory mutably.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping is readable and lives as long as `self`.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr(), self.0.len()) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is writable too, and `self` is borrowed mutably.
        unsafe { std::slice::from_raw_parts_mut(self.0.as_mut_ptr(), self.0.len()) }
    }

    pub fn cells(&self) -> Cells<'_> {
        // The system maps whole pages.
        Cells {
            start: self.0.as_mut_ptr(),
            bytes: self.0.len().next_multiple_of(PAGE_BYTES as usize),
            life: PhantomData,
        }
    }
}

/// Zeroed memory of a block or warp.
#[derive(Debug, Default)]
pub struct Buffer(Vec<AtomicU64>);

impl Buffer {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn grow_to(&mut self, bytes: u64) {
        self.0.resize_with(self.0.len().max(bytes.div_ceil(8) as usize), AtomicU64::default);
    }

    pub fn cells(&self) -> Cells<'_> {
        Cells { start: self.0.as_ptr().cast_mut().cast(), bytes: 8 * self.0.len(), life: PhantomData }
    }
}

/// Bytes that start at a multiple of 8, and are only accessed atomically.
#[derive(Clone, Copy, Debug)]
pub struct Cells<'a> {
    start: *mut u8,
    bytes: usize,
    life: PhantomData<&'a [AtomicU64]>,
}

// SAFETY: it is a slice of atomics.
unsafe impl Send for Cells<'_> {}

impl<'a> Cells<'a> {
    #[inline(always)]
    pub fn units<U: Unit>(self) -> &'a [U] {
        // SAFETY: each `Unit` is an atomic integer of at most 8 bytes, and the bytes are aligned and writable for `'a`.
        unsafe { std::slice::from_raw_parts(self.start.cast(), self.bytes / size_of::<U>()) }
    }

    /// `offset` is a multiple of `bytes`.
    pub fn load(self, offset: u64, bytes: u64) -> u64 {
        with_unit!(bytes, U => self.units::<U>()[offset as usize / size_of::<U>()].get())
    }

    pub fn store(self, offset: u64, bytes: u64, value: u64) {
        with_unit!(bytes, U => self.units::<U>()[offset as usize / size_of::<U>()].set(value));
    }
}

/// Implemented only here.
pub trait Unit {
    fn get(&self) -> u64;
    fn set(&self, value: u64);
}

macro_rules! units {
    ($($atomic:ty: $integer:ty),*) => {$(
        impl Unit for $atomic {
            #[inline(always)]
            fn get(&self) -> u64 {
                self.load(Relaxed).into()
            }

            #[inline(always)]
            fn set(&self, value: u64) {
                self.store(value as $integer, Relaxed);
            }
        }
    )*};
}

units!(AtomicU8: u8, AtomicU16: u16, AtomicU32: u32, AtomicU64: u64);

/// Evaluates `$body` with `$name` as the [`Unit`] of that size.
macro_rules! with_unit {
    ($bytes:expr, $name:ident => $body:expr) => {
        with_unit!($bytes, $name => $body; 1, AtomicU8; 2, AtomicU16; 4, AtomicU32; _, AtomicU64)
    };
    ($bytes:expr, $name:ident => $body:expr; $($size:pat, $atomic:ident);*) => {
        match $bytes {
            $($size => {
                type $name = std::sync::atomic::$atomic;
                $body
            })*
        }
    };
}
pub(crate) use with_unit;
