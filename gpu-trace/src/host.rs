//! What the runtime needs of the process that calls it.

use std::io;
use std::ops::Range;

use memmap2::MmapMut;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

/// A thread of the program, stopped at the first instruction of a function of the runtime.
pub trait Host {
    /// Tells the program's threads apart.
    fn thread(&self) -> u64;
    /// The integer argument registers. Further arguments, and large structs, lie at [`Host::stack`].
    fn registers(&self) -> [u64; 6];
    /// The address of the first argument on the stack.
    fn stack(&self) -> u64;
    /// Whether the file that holds the called function also has this one, which [`crate::intercepts`] accepts.
    fn has_function(&self, symbol: &str) -> bool;
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> io::Result<()>;
    fn write(&mut self, address: u64, bytes: &[u8]) -> io::Result<()>;
    /// Maps zeroed memory into both processes, and gives its address in the program.
    fn share(&mut self, bytes: u64) -> io::Result<(u64, MmapMut)>;
    fn unshare(&mut self, address: u64, bytes: u64) -> io::Result<()>;
    /// Has the thread call a function of the program once the present call has been answered, before it returns.
    fn call_back(&mut self, function: u64, arguments: [u64; 3]);
    /// Has the thread make the present call once more, with the same arguments, when the functions given to
    /// [`Host::call_back`] have returned. The second answer is the one that the caller gets.
    fn call_again(&mut self);
    /// Writes to the program's C stream, so that the text keeps its order with the program's own.
    fn print(&mut self, stream: Stream, text: &[u8]) -> io::Result<()>;
    /// Says that the call is input or output on a CUDA stream, so that a loop around it is serial.
    fn uses_stream(&mut self, handle: u64);
    /// Says that a kernel may have read and written this memory of the program.
    fn touches(&mut self, addresses: Range<u64>);
}
