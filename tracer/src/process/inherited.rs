//! What our caller gave us, and Rust's runtime changes before `main`: it ignores `SIGPIPE`, and opens `/dev/null` in
//! place of a closed standard stream. The program must inherit the original state, so a constructor looks first.
#![expect(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, ptr};

use nix::libc;

static IGNORED_SIGPIPE: AtomicBool = AtomicBool::new(false);

// SAFETY: the C library calls each entry of this section once, and this one ignores its arguments.
#[unsafe(link_section = ".init_array")]
#[used]
static CONSTRUCTOR: extern "C" fn() = before_runtime;

extern "C" fn before_runtime() {
    // SAFETY: the action is plain data that outlives the call, and no descriptor has an owner yet.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(libc::SIGPIPE, ptr::null(), &mut action);
        IGNORED_SIGPIPE.store(action.sa_sigaction == libc::SIG_IGN, Ordering::Relaxed);
        for stream in 0..3 {
            if libc::fcntl(stream, libc::F_GETFD) == -1 {
                // This takes the lowest free number. The runtime is content, and `exec` closes it again.
                libc::open(c"/dev/null".as_ptr(), libc::O_RDWR | libc::O_CLOEXEC);
            }
        }
    }
}

/// Gives `SIGPIPE` the action that this process started with. It is async-signal-safe.
pub fn restore_sigpipe() {
    let action = if IGNORED_SIGPIPE.load(Ordering::Relaxed) { libc::SIG_IGN } else { libc::SIG_DFL };
    // SAFETY: neither action runs code of ours.
    unsafe { libc::signal(libc::SIGPIPE, action) };
}
