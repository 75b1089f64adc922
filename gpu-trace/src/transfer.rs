//! Copies and fills of boxes of bytes. A plain range is a box of one row.

use std::iter;

use crate::allocations::{Allocation, Kind};
use crate::call::Call;
use crate::status::{Answer, Code};

/// The most that is held in fold at a time. It is a multiple of every element's size.
const CHUNK_BYTES: u64 = 1 << 18;

/// The bytes of a row, the rows of a slice, and the slices.
pub type Extent = [u64; 3];

/// Where a box lies.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub address: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub to: Layout,
    pub from: Layout,
    pub extent: Extent,
}

#[derive(Clone, Debug)]
pub struct Fill {
    pub to: Layout,
    pub extent: Extent,
    pub element: Vec<u8>,
}

/// Who is asked for the bytes. Memory that both can reach goes through the host, whose loops depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Host,
    Device,
}

impl Layout {
    pub fn row(address: u64) -> Self {
        Layout::rows(address, u64::MAX)
    }

    pub fn rows(address: u64, row_pitch: u64) -> Self {
        Layout { address, row_pitch, slice_pitch: 0 }
    }

    /// The box at `position` of a `cudaPitchedPtr`.
    pub fn pitched(pointer: [u64; 4], position: [u64; 3], extent: Extent) -> Answer<Self> {
        let ([base, row_pitch, _, rows], [x, y, z]) = (pointer, position);
        let is_flat = z == 0 && extent[2] <= 1;
        Code::InvalidValue.unless(is_flat || y.saturating_add(extent[1]) <= rows)?;
        let slice_pitch = row_pitch.saturating_mul(rows);
        let address = base.saturating_add(offset([x, y, z], row_pitch, slice_pitch));
        Ok(Layout { address, row_pitch, slice_pitch })
    }

    /// From its first byte to its last, which saturates.
    fn span(&self, [width, height, depth]: Extent) -> u64 {
        offset([width, height - 1, depth - 1], self.row_pitch, self.slice_pitch)
    }

    fn at(&self, position: [u64; 3]) -> u64 {
        self.address + offset(position, self.row_pitch, self.slice_pitch)
    }
}

fn offset([x, y, z]: [u64; 3], row_pitch: u64, slice_pitch: u64) -> u64 {
    x.saturating_add(y.saturating_mul(row_pitch)).saturating_add(z.saturating_mul(slice_pitch))
}

/// The position and length of each piece of a box.
fn chunks([width, height, depth]: Extent) -> impl Iterator<Item = ([u64; 3], usize)> {
    let rows = (0..depth).flat_map(move |z| iter::zip(0..height, iter::repeat(z)));
    rows.flat_map(move |(y, z)| {
        (0..width).step_by(CHUNK_BYTES as usize).map(move |x| ([x, y, z], CHUNK_BYTES.min(width - x) as usize))
    })
}

impl Call<'_> {
    /// Checks a box that is not empty. The program may have said that it is in memory that the device can reach.
    pub fn side_of(&self, layout: Layout, extent: Extent, is_said_on_device: bool) -> Answer<Side> {
        Code::InvalidPitchValue.unless(extent[0] <= layout.row_pitch)?;
        let span = layout.span(extent);
        Code::InvalidValue.unless(layout.address != 0 && layout.address.checked_add(span).is_some())?;
        let Some(allocation) = self.state.context.allocations.find(layout.address) else {
            return Code::InvalidValue.unless(!is_said_on_device).map(|()| Side::Host);
        };
        Code::InvalidValue.unless(allocation.holds(layout.address, span))?;
        Ok(if allocation.kind == Kind::Device { Side::Device } else { Side::Host })
    }

    pub fn transfer(&mut self, &Transfer { to, from, extent }: &Transfer) -> Answer {
        let (to_side, from_side) = (self.side_of(to, extent, false)?, self.side_of(from, extent, false)?);
        let mut buffer = vec![0; CHUNK_BYTES.min(extent[0]) as usize];
        for (position, count) in chunks(extent) {
            self.read_from(from_side, from.at(position), &mut buffer[..count])?;
            self.write_to(to_side, to.at(position), &buffer[..count])?;
        }
        Ok(())
    }

    pub fn fill(&mut self, Fill { to, extent, element }: &Fill) -> Answer {
        let side = self.side_of(*to, *extent, true)?;
        let buffer = element.repeat(CHUNK_BYTES.min(extent[0]) as usize / element.len());
        chunks(*extent).try_for_each(|(position, count)| self.write_to(side, to.at(position), &buffer[..count]))
    }

    /// Brings each mirror of registered memory up to date, and gives their addresses and contents.
    pub fn refresh_mirrors(&mut self) -> Answer<Vec<(u64, Vec<u8>)>> {
        let mut contents = Vec::new();
        for Allocation { address, bytes, kind, .. } in self.state.context.allocations.on_host() {
            // A program may unmap memory that it never unregisters.
            if let Kind::Registered { is_mirrored: true, .. } = kind
                && let Ok(content) = self.read_bytes(address, bytes as usize)
            {
                self.state.device.write(address, &content)?;
                contents.push((address, content));
            }
        }
        Ok(contents)
    }

    /// Gives the host only the bytes that a kernel changed in a mirror, since its other threads may have changed others.
    pub fn write_back(&mut self, address: u64, content: &[u8]) -> Answer {
        for (address, before) in
            iter::zip((address..).step_by(CHUNK_BYTES as usize), content.chunks(CHUNK_BYTES as usize))
        {
            let mut after = vec![0; before.len()];
            self.state.device.read(address, &mut after)?;
            if after != before {
                let on_host = self.read_bytes(address, before.len())?;
                let merged =
                    iter::zip(before, after).zip(on_host).map(|((old, new), own)| if *old == new { own } else { new });
                self.write(address, &merged.collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }

    fn read_from(&mut self, side: Side, address: u64, bytes: &mut [u8]) -> Answer {
        match side {
            Side::Host => self.read(address, bytes),
            Side::Device => Ok(self.state.device.read(address, bytes)?),
        }
    }

    fn write_to(&mut self, side: Side, address: u64, bytes: &[u8]) -> Answer {
        match side {
            Side::Host => self.write(address, bytes),
            Side::Device => Ok(self.state.device.write(address, bytes)?),
        }
    }
}
