//! A hooked call, as the CUDA runtime sees it.

use std::io;
use std::ops::Range;

use fold_gpu_trace::{Host, Stream};
use fold_tracer::{Argument, Call, MAX_ARGUMENT_BYTES};
use memmap2::MmapMut;

/// All streams count as one, since work on one may use what another has left in the GPU's memory, where the trace does
/// not follow it.
pub const STREAM: &str = "a CUDA stream";

pub struct Caller<'a, 'b> {
    pub call: &'a mut Call<'b>,
    pub is_stream_reported: bool,
    pub calls_again: bool,
}

impl Caller<'_, '_> {
    fn symbol(&mut self, name: &str) -> io::Result<u64> {
        self.call.symbol(name).ok_or_else(|| io::Error::other(format!("the program has no `{name}`")))
    }
}

impl Host for Caller<'_, '_> {
    fn thread(&self) -> u64 {
        self.call.thread()
    }

    fn registers(&self) -> [u64; 6] {
        self.call.arguments()
    }

    fn stack(&self) -> u64 {
        self.call.stack()
    }

    fn has_function(&self, symbol: &str) -> bool {
        self.call.has_sibling(symbol)
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.call.read(address, bytes)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.call.write(address, bytes)
    }

    fn share(&mut self, bytes: u64) -> io::Result<(u64, MmapMut)> {
        self.call.share(bytes)
    }

    fn unshare(&mut self, address: u64, bytes: u64) -> io::Result<()> {
        self.call.unshare(address, bytes)
    }

    fn call_back(&mut self, function: u64, arguments: [u64; 3]) {
        self.call.call_back(function, arguments.map(Argument::Word).into());
    }

    fn call_again(&mut self) {
        self.calls_again = true;
    }

    fn print(&mut self, stream: Stream, text: &[u8]) -> io::Result<()> {
        let variable = self.symbol(if stream == Stream::Output { "stdout" } else { "stderr" })?;
        let (fwrite, mut file) = (self.symbol("fwrite")?, [0; 8]);
        self.call.read(variable, &mut file)?;
        for part in text.chunks(MAX_ARGUMENT_BYTES) {
            let [size, count, file] = [1, part.len() as u64, u64::from_le_bytes(file)].map(Argument::Word);
            self.call.call_back(fwrite, vec![Argument::Bytes(part.into()), size, count, file]);
        }
        Ok(())
    }

    fn uses_stream(&mut self, _handle: u64) {
        if !self.is_stream_reported {
            self.call.uses(STREAM);
        }
    }

    fn touches(&mut self, addresses: Range<u64>) {
        self.call.touches(addresses);
    }
}
