//! One call in progress: its arguments, and the memory that they point to.

use crate::state::{State, Thread};
use crate::status::{Answer, Code};
use crate::{Error, Host};

const PAGE_BYTES: u64 = 4096;
/// Mangled names of templates reach tens of kilobytes.
const MOST_NAME_BYTES: usize = 1 << 20;

/// Some functions have other parameters in CUDA 13 than under the same name before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    UpTo12,
    From13,
}

pub struct Call<'a> {
    pub host: &'a mut dyn Host,
    pub state: &'a mut State,
    /// Whether the null stream is the thread's own, as under `--default-stream per-thread`.
    pub is_per_thread: bool,
}

impl Call<'_> {
    pub fn release(&self) -> Release {
        if self.host.has_function("cudaThreadExit") { Release::UpTo12 } else { Release::From13 }
    }

    pub fn thread(&mut self) -> &mut Thread {
        self.state.threads.entry(self.host.thread()).or_default()
    }

    /// The first words of the arguments. A `dim3` takes two, and the upper half of an `int`'s word is arbitrary.
    pub fn arguments<const N: usize>(&mut self) -> Answer<[u64; N]> {
        let registers = self.host.registers();
        let mut words = [0; N];
        for (index, word) in words.iter_mut().enumerate() {
            *word = match registers.get(index) {
                Some(register) => *register,
                None => self.read_word(self.host.stack() + 8 * (index - registers.len()) as u64)?,
            };
        }
        Ok(words)
    }

    /// Fails as CUDA does for a null pointer, also where CUDA would crash.
    pub fn read(&mut self, address: u64, bytes: &mut [u8]) -> Answer {
        Code::InvalidValue.unless(self.host.read(address, bytes).is_ok())
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Answer {
        Code::InvalidValue.unless(self.host.write(address, bytes).is_ok())
    }

    pub fn read_bytes(&mut self, address: u64, count: usize) -> Answer<Vec<u8>> {
        let mut bytes = vec![0; count];
        if count > 0 {
            self.read(address, &mut bytes)?;
        }
        Ok(bytes)
    }

    /// An array of pointers or sizes, whose length the program chose.
    pub fn read_list(&mut self, address: u64, count: u64) -> Answer<Vec<u64>> {
        Code::InvalidValue.unless(count <= 1 << 20)?;
        let bytes = self.read_bytes(address, 8 * count as usize)?;
        Ok(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }

    pub fn read_words<const N: usize>(&mut self, address: u64) -> Answer<[u64; N]> {
        let mut words = [[0; 8]; N];
        self.read(address, words.as_flattened_mut())?;
        Ok(words.map(u64::from_le_bytes))
    }

    pub fn read_ints<const N: usize>(&mut self, address: u64) -> Answer<[u32; N]> {
        let mut ints = [[0; 4]; N];
        self.read(address, ints.as_flattened_mut())?;
        Ok(ints.map(u32::from_le_bytes))
    }

    pub fn read_word(&mut self, address: u64) -> Answer<u64> {
        self.read_words(address).map(|[word]| word)
    }

    /// A C string. It is read a page at a time, since the page after its end may be unmapped.
    pub fn read_name(&mut self, mut address: u64) -> Answer<String> {
        let mut name = Vec::new();
        loop {
            let count = PAGE_BYTES - address % PAGE_BYTES;
            let page = self.read_bytes(address, count as usize)?;
            let end = page.iter().position(|byte| *byte == 0);
            name.extend(&page[..end.unwrap_or(page.len())]);
            if end.is_some() {
                return Ok(String::from_utf8_lossy(&name).into_owned());
            }
            Code::InvalidValue.unless(name.len() < MOST_NAME_BYTES)?;
            address += count;
        }
    }

    pub fn write_words(&mut self, address: u64, words: &[u64]) -> Answer {
        self.write(address, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
    }

    pub fn write_ints(&mut self, address: u64, ints: &[u32]) -> Answer {
        self.write(address, &ints.iter().flat_map(|int| int.to_le_bytes()).collect::<Vec<_>>())
    }

    pub fn write_word(&mut self, address: u64, word: u64) -> Answer {
        self.write_words(address, &[word])
    }

    pub fn write_int(&mut self, address: u64, int: u32) -> Answer {
        self.write_ints(address, &[int])
    }

    /// Gives the program the handle of a new object.
    pub fn write_new_handle(&mut self, address: u64) -> Answer<u64> {
        let handle = self.state.new_handle();
        self.write_word(address, handle)?;
        Ok(handle)
    }

    /// Waits for the device: what kernels printed comes out, and so does the error of one that failed.
    pub fn synchronize(&mut self) -> Answer {
        self.flush_output()?;
        let context = &mut self.state.context;
        context.known_fault = context.fault;
        context.fault.map_or(Ok(()), |code| Err(code.into()))
    }

    pub fn flush_output(&mut self) -> Result<(), Error> {
        for (stream, text) in std::mem::take(&mut self.state.context.output) {
            self.host.print(stream, &text).map_err(Error::Host)?;
        }
        Ok(())
    }
}

/// A `dim3` that was passed by value.
pub fn dimensions(x_and_y: u64, z: u64) -> [u32; 3] {
    [x_and_y as u32, (x_and_y >> 32) as u32, z as u32]
}

/// Fails unless an `int` names the one device.
pub fn check_device(ordinal: u64) -> Answer {
    Code::InvalidDevice.unless(ordinal as u32 == 0)
}

/// An `unsigned` of flags, with none but those of `known`.
pub fn checked_flags(word: u64, known: u32) -> Answer<u32> {
    Code::InvalidValue.unless(word as u32 & !known == 0)?;
    Ok(word as u32)
}
