//! Starts a program under ptrace.
//!
//! `std::process::Command` cannot do it: a process has to wait between `fork` and `exec` to be seized, and only a
//! seized process obeys job control.
#![expect(unsafe_code)]

use std::ffi::{CString, OsStr, OsString, c_char};
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use nix::errno::Errno;
use nix::libc;
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{ForkResult, fork};

use super::inherited::restore_sigpipe;
use super::locate::{explain, is_bare_script, locate};
use super::{Stop, Tid, wait_any};
use crate::Error;

/// Kills the process when dropped, unless it has ended. So does the kernel if fold dies.
pub struct Child {
    pub id: Tid,
    pub ended: bool,
}

impl Child {
    /// Returns with the process at its [`Stop::Executed`]. Only the calling thread can trace it.
    pub fn launch(command: &[OsString]) -> Result<Self, Error> {
        let program = Path::new(command.first().map_or(OsStr::new(""), OsString::as_os_str));
        let file = locate(program)?;
        let failed = |error: io::Error| Error::system("start the program", error);
        let words = [OsStr::new("/bin/sh"), file.as_os_str()].into_iter().chain(command.iter().map(|word| &**word));
        let words: Vec<_> =
            words.map(|word| CString::new(word.as_bytes())).collect::<Result<_, _>>().map_err(|e| failed(e.into()))?;
        let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).chain([ptr::null()]).collect();
        let (path, arguments) = (pointers[1], &pointers[2..]);
        let through_shell = is_bare_script(&file).then(|| [&pointers[..2], &arguments[1..]].concat());
        let (gate, mut open_gate) = io::pipe().map_err(failed)?;
        let (mut failure, report_failure) = io::pipe().map_err(failed)?;

        // SAFETY: the new process makes only async-signal-safe calls.
        let mut child = match unsafe { fork() }.map_err(|errno| failed(errno.into()))? {
            ForkResult::Parent { child } => Self { id: Tid(child.as_raw()), ended: false },
            ForkResult::Child => {
                drop(open_gate);
                execute(gate.as_raw_fd(), report_failure.as_raw_fd(), path, arguments, through_shell.as_deref())
            }
        };
        drop(report_failure);
        let options = Options::PTRACE_O_EXITKILL
            | Options::PTRACE_O_TRACESYSGOOD
            | Options::PTRACE_O_TRACEEXEC
            | Options::PTRACE_O_TRACECLONE
            | Options::PTRACE_O_TRACEFORK
            | Options::PTRACE_O_TRACEVFORK;
        ptrace::seize(child.id.pid(), options).map_err(|errno| match errno {
            Errno::EPERM | Errno::EACCES | Errno::ENOSYS => Error::PtraceForbidden,
            _ => Error::system("trace the program", errno),
        })?;
        open_gate.write_all(&[0]).map_err(failed)?;
        let end = loop {
            match child.id.wait()? {
                Stop::Executed => return Ok(child),
                end @ (Stop::Exited(_) | Stop::Killed(_)) => break end,
                Stop::Signal(signal) => child.id.run(signal)?,
                _ => child.id.run(0)?,
            }
        };
        child.ended = true;
        // This is how `execve` fails once it has discarded the old program.
        if matches!(end, Stop::Killed(libc::SIGSEGV)) {
            let reason = "the kernel cannot load it; it may be truncated, or too large for the memory limit".into();
            return Err(Error::NotExecutable { program: program.into(), reason });
        }
        let mut errno = [0; 4];
        failure.read_exact(&mut errno).map_err(|_| failed(io::ErrorKind::Interrupted.into()))?;
        Err(explain(program, &file, Errno::from_raw(i32::from_ne_bytes(errno))))
    }
}

/// The new process: waits for a byte on `gate`, then becomes the program or writes `errno` to `failure`.
fn execute(
    gate: RawFd,
    failure: RawFd,
    path: *const c_char,
    arguments: &[*const c_char],
    through_shell: Option<&[*const c_char]>,
) -> ! {
    restore_sigpipe();
    // SAFETY: the lists end in null and point to strings that the caller keeps, and the buffers outlive the calls.
    unsafe {
        let mut byte = 0_u8;
        if libc::read(gate, (&raw mut byte).cast(), 1) == 1 {
            libc::execv(path, arguments.as_ptr());
            if let (Errno::ENOEXEC, Some(arguments)) = (Errno::last(), through_shell) {
                libc::execv(arguments[0], arguments.as_ptr());
            }
            let errno = Errno::last_raw().to_ne_bytes();
            libc::write(failure, errno.as_ptr().cast(), errno.len());
        }
        libc::_exit(127)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if self.ended {
            return;
        }
        let _ = kill(self.id.pid(), Signal::SIGKILL);
        // The first thread is reported only after the others have been collected.
        while let Ok((thread, stop)) = wait_any() {
            if thread == self.id && matches!(stop, Stop::Exited(_) | Stop::Killed(_)) {
                break;
            }
        }
    }
}
