//! The memory of a traced process.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use fold_x86::Memory;

use super::Tid;
use crate::Error;

/// Reaches every mapped page, whatever its protection, until the process replaces its program.
pub struct RemoteMemory(File);

impl RemoteMemory {
    pub fn open(process: Tid) -> Result<Self, Error> {
        let file = File::options().read(true).write(true).open(format!("/proc/{}/mem", process.0));
        file.map(Self).map_err(|error| Error::system("open the program's memory", error))
    }

    pub(super) fn write(&self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all_at(bytes, address)
    }
}

impl Memory for RemoteMemory {
    fn read(&self, address: u64, into: &mut [u8]) -> usize {
        self.0.read_at(into, address).unwrap_or(0)
    }
}
