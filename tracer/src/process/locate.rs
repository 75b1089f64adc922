//! Finds a program as `execvp` would, and says what is wrong with one that cannot be traced.

use std::env;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::unistd::{AccessFlags, access};

use crate::Error;

/// The file that `program` names, if it is not built for another machine.
pub fn locate(program: &Path) -> Result<PathBuf, Error> {
    let Some(file) = search(program) else {
        let program = program.to_owned();
        return Err(if program.is_file() { Error::NotOnPath { program } } else { Error::NotFound { program } });
    };
    match header(&file).as_deref().and_then(foreign_architecture) {
        Some(architecture) => Err(Error::OtherArchitecture { program: program.into(), architecture }),
        None => Ok(file),
    }
}

fn search(program: &Path) -> Option<PathBuf> {
    if program.as_os_str().as_bytes().contains(&b'/') {
        return Some(program.into());
    }
    let path = env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
    let files: Vec<_> = env::split_paths(&path).map(|folder| folder.join(program)).filter(|f| f.is_file()).collect();
    files.iter().find(|file| access(*file, AccessFlags::X_OK).is_ok()).or(files.first()).cloned()
}

fn header(file: &Path) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    // Opening a pipe could block.
    file.is_file().then(|| File::open(file).ok())??.take(128).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

fn foreign_architecture(header: &[u8]) -> Option<String> {
    let &[0x7f, b'E', b'L', b'F', class, order, .., first, second] = header.get(..20)? else { return None };
    let machine = if order == 2 { u16::from_be_bytes([first, second]) } else { u16::from_le_bytes([first, second]) };
    let name = match machine {
        62 if class == 2 => return None,
        62 => "x32",
        3 => "32-bit x86",
        8 => "MIPS",
        20 | 21 => "PowerPC",
        22 => "s390",
        40 => "32-bit ARM",
        183 => "AArch64",
        243 => "RISC-V",
        258 => "LoongArch",
        _ => return Some(format!("ELF machine {machine}")),
    };
    Some(name.into())
}

/// Whether `execvp` would hand this file to the shell: text without a `#!` line.
pub fn is_bare_script(file: &Path) -> bool {
    header(file).is_some_and(|bytes| !bytes.starts_with(b"\x7fELF") && !bytes.contains(&0))
}

/// Puts a failure of `execve` into words.
pub fn explain(program: &Path, file: &Path, errno: Errno) -> Error {
    let reason = match errno {
        Errno::ENOENT | Errno::ENOTDIR if !file.exists() => return Error::NotFound { program: program.into() },
        Errno::ENOENT => "its interpreter or dynamic loader is missing".into(),
        Errno::EACCES if file.is_dir() => "it is a directory".into(),
        Errno::EACCES if file.exists() => "it is not executable (permission denied)".into(),
        Errno::ENOEXEC => "it is not in an executable format".into(),
        _ => errno.desc().to_lowercase(),
    };
    Error::NotExecutable { program: program.into(), reason }
}
