//! The memory and the resources that each system call of x86-64 Linux uses.
//!
//! Numbers are positions of arguments, from 0. A null pointer stands for no memory. Calls that only synchronise
//! threads, or tell what never changes, use no resource.

use nix::libc::*;

use self::Effect::*;
use self::Size::*;
use super::Call;

#[derive(Clone, Copy)]
pub enum Effect {
    Descriptor(usize),
    System,
    Reads(usize, Size),
    /// If the call succeeds.
    Writes(usize, Size),
    /// Reads, and writes if the call succeeds or is interrupted.
    Updates(usize, Size),
    WritesIfInterrupted(usize, Size),
    /// Reads the buffers of the `iovec` list in arguments 1 and 2.
    Gathers,
    /// Writes them.
    Scatters,
    /// Argument 1 is a `msghdr`.
    Message {
        received: bool,
    },
    /// Argument 1 is a list of `mmsghdr`.
    Messages {
        received: bool,
    },
}

#[derive(Clone, Copy)]
pub enum Size {
    Bytes(u64),
    /// Up to and including a zero byte.
    Text,
    /// As many elements of this size as an argument says.
    Argument(usize, u64),
    /// As many elements of this size as the result says.
    Result(u64),
    /// The result, but no more than an argument.
    ResultUpTo(usize),
    /// The result, after a header of this size.
    ResultPlus(u64),
    /// An argument, after a header of this size.
    ArgumentPlus(usize, u64),
    /// The 32-bit number that an argument points to.
    PointedAt(usize),
    /// Whole words that hold as many bits as an argument says.
    Bits(usize),
    /// One byte for each page in as many bytes as an argument says.
    Pages(usize),
}

const FD: Effect = Descriptor(0);
const INT: Size = Bytes(4);
const WORD: Size = Bytes(8);
const TIME: Size = Bytes(16);
const TIMER: Size = Bytes(32);
const SIGNAL_INFO: Size = Bytes(128);
const STAT: Size = Bytes(144);
const USAGE: Size = Bytes(144);
const SYS_CLOSE_RANGE: i64 = 436;
const SYS_FCHMODAT2: i64 = 452;

const fn path(index: usize) -> Effect {
    Reads(index, Text)
}

/// Nothing for a call that is not known. Those that change the address space are not here.
pub fn describe(call: &Call) -> Option<Vec<Effect>> {
    descriptors(call).or_else(|| files(call)).or_else(|| processes(call)).or_else(|| threads_and_time(call))
}

#[expect(non_upper_case_globals)]
fn descriptors(call: &Call) -> Option<Vec<Effect>> {
    Some(match call.number {
        SYS_read | SYS_pread64 | SYS_getdents | SYS_getdents64 => vec![FD, Writes(1, Result(1))],
        SYS_write | SYS_pwrite64 => vec![FD, Reads(1, Result(1))],
        SYS_readv | SYS_preadv | SYS_preadv2 => vec![FD, Scatters],
        SYS_writev | SYS_pwritev | SYS_pwritev2 | SYS_vmsplice => vec![FD, Gathers],
        SYS_lseek | SYS_fsync | SYS_fdatasync | SYS_syncfs | SYS_sync_file_range | SYS_fadvise64 | SYS_readahead
        | SYS_listen | SYS_shutdown | SYS_inotify_rm_watch => vec![FD],
        SYS_close | SYS_dup | SYS_flock | SYS_ftruncate | SYS_fallocate | SYS_fchdir | SYS_fchmod | SYS_fchown => {
            vec![FD, System]
        }
        SYS_dup2 | SYS_dup3 | SYS_tee => vec![FD, Descriptor(1), System],
        SYS_fstat => vec![FD, Writes(1, STAT)],
        SYS_fstatfs => vec![FD, Writes(1, Bytes(120))],
        SYS_sendfile => vec![FD, Descriptor(1), Updates(2, WORD)],
        SYS_splice | SYS_copy_file_range => vec![FD, Descriptor(2), Updates(1, WORD), Updates(3, WORD)],
        SYS_ioctl => return device_control(call.arguments[1] as u32),
        SYS_fcntl => match call.arguments[1] as i32 {
            F_GETLK | F_OFD_GETLK => vec![FD, Updates(2, Bytes(32))],
            F_SETLK | F_SETLKW | F_OFD_SETLK | F_OFD_SETLKW => vec![FD, System, Reads(2, Bytes(32))],
            _ => vec![FD],
        },
        SYS_pipe | SYS_pipe2 => vec![System, Writes(0, WORD)],
        SYS_socketpair => vec![System, Writes(3, WORD)],
        SYS_socket | SYS_eventfd | SYS_eventfd2 | SYS_epoll_create | SYS_epoll_create1 | SYS_timerfd_create
        | SYS_inotify_init | SYS_inotify_init1 | SYS_pidfd_open | SYS_CLOSE_RANGE => vec![System],
        SYS_bind | SYS_connect => vec![FD, System, Reads(1, Argument(2, 1))],
        SYS_accept | SYS_accept4 | SYS_getsockname | SYS_getpeername => {
            vec![FD, Updates(2, INT), Writes(1, PointedAt(2))]
        }
        SYS_sendto => vec![FD, Reads(1, Result(1)), Reads(4, Argument(5, 1))],
        SYS_recvfrom => vec![FD, Writes(1, ResultUpTo(2)), Updates(5, INT), Writes(4, PointedAt(5))],
        SYS_sendmsg | SYS_recvmsg => vec![FD, Message { received: call.number == SYS_recvmsg }],
        SYS_sendmmsg | SYS_recvmmsg => vec![FD, Messages { received: call.number == SYS_recvmmsg }],
        SYS_setsockopt => vec![FD, Reads(3, Argument(4, 1))],
        SYS_getsockopt => vec![FD, Updates(4, INT), Writes(3, PointedAt(4))],
        SYS_poll => vec![System, Updates(0, Argument(1, 8))],
        SYS_ppoll => vec![System, Updates(0, Argument(1, 8)), Updates(2, TIME), Reads(3, WORD)],
        SYS_select | SYS_pselect6 => {
            vec![System, Updates(1, Bits(0)), Updates(2, Bits(0)), Updates(3, Bits(0)), Updates(4, TIME)]
        }
        SYS_epoll_ctl => vec![FD, Reads(3, Bytes(12))],
        SYS_epoll_wait => vec![FD, Writes(1, Result(12))],
        SYS_epoll_pwait => vec![FD, Writes(1, Result(12)), Reads(4, WORD)],
        SYS_epoll_pwait2 => vec![FD, Writes(1, Result(12)), Reads(3, TIME), Reads(4, WORD)],
        SYS_timerfd_settime => vec![FD, Reads(2, TIMER), Writes(3, TIMER)],
        SYS_timerfd_gettime => vec![FD, Writes(1, TIMER)],
        SYS_signalfd | SYS_signalfd4 => vec![System, Reads(1, WORD)],
        SYS_inotify_add_watch => vec![FD, path(1)],
        _ => return None,
    })
}

fn device_control(request: u32) -> Option<Vec<Effect>> {
    // A newer request holds its direction and size. The terminal's are older.
    let size = Bytes((request >> 16 & 0x3fff).into());
    Some(match (request.into(), request >> 30) {
        (TCGETS, _) => vec![FD, Writes(2, Bytes(36))],
        (TCSETS | TCSETSW | TCSETSF, _) => vec![FD, Reads(2, Bytes(36))],
        (TIOCGWINSZ, _) => vec![FD, Writes(2, WORD)],
        (TIOCSWINSZ, _) => vec![FD, Reads(2, WORD)],
        (TIOCGPGRP | TIOCGSID | TIOCOUTQ | FIONREAD, _) => vec![FD, Writes(2, INT)],
        (TIOCSPGRP | FIONBIO | FIOASYNC, _) => vec![FD, Reads(2, INT)],
        (FIOCLEX | FIONCLEX | TCSBRK | TCXONC | TCFLSH | TIOCSCTTY | TIOCNOTTY | TIOCGPTPEER | FICLONE, _) => vec![FD],
        (_, 1) => vec![FD, Reads(2, size)],
        (_, 2) => vec![FD, Writes(2, size)],
        (_, 3) => vec![FD, Updates(2, size)],
        _ => return None,
    })
}

#[expect(non_upper_case_globals)]
fn files(call: &Call) -> Option<Vec<Effect>> {
    let mut effects = match call.number {
        SYS_open | SYS_creat | SYS_access | SYS_truncate | SYS_chdir | SYS_chroot | SYS_mkdir | SYS_rmdir
        | SYS_unlink | SYS_chmod | SYS_chown | SYS_lchown | SYS_mknod | SYS_memfd_create => vec![path(0)],
        SYS_openat | SYS_faccessat | SYS_faccessat2 | SYS_mkdirat | SYS_unlinkat | SYS_fchmodat | SYS_FCHMODAT2
        | SYS_fchownat | SYS_mknodat | SYS_fremovexattr => vec![path(1)],
        SYS_openat2 => vec![path(1), Reads(2, Argument(3, 1))],
        SYS_rename | SYS_link | SYS_symlink | SYS_removexattr | SYS_lremovexattr => vec![path(0), path(1)],
        SYS_renameat | SYS_renameat2 | SYS_linkat => vec![path(1), path(3)],
        SYS_symlinkat => vec![path(0), path(2)],
        SYS_stat | SYS_lstat => vec![path(0), Writes(1, STAT)],
        SYS_newfstatat => vec![path(1), Writes(2, STAT)],
        SYS_statx => vec![path(1), Writes(4, Bytes(256))],
        SYS_statfs => vec![path(0), Writes(1, Bytes(120))],
        SYS_readlink | SYS_listxattr | SYS_llistxattr => vec![path(0), Writes(1, ResultUpTo(2))],
        SYS_readlinkat => vec![path(1), Writes(2, Result(1))],
        SYS_getcwd => vec![Writes(0, Result(1))],
        SYS_utime => vec![path(0), Reads(1, TIME)],
        SYS_utimes => vec![path(0), Reads(1, TIMER)],
        SYS_utimensat | SYS_futimesat => vec![path(1), Reads(2, TIMER)],
        SYS_getxattr | SYS_lgetxattr => vec![path(0), path(1), Writes(2, ResultUpTo(3))],
        SYS_fgetxattr => vec![path(1), Writes(2, ResultUpTo(3))],
        SYS_flistxattr => vec![Writes(1, ResultUpTo(2))],
        SYS_setxattr | SYS_lsetxattr => vec![path(0), path(1), Reads(2, Argument(3, 1))],
        SYS_fsetxattr => vec![path(1), Reads(2, Argument(3, 1))],
        SYS_msync => vec![Reads(0, Argument(1, 1))],
        SYS_sync | SYS_umask => Vec::new(),
        _ => return None,
    };
    effects.push(System);
    Some(effects)
}

#[expect(non_upper_case_globals)]
fn processes(call: &Call) -> Option<Vec<Effect>> {
    Some(match call.number {
        SYS_getpid | SYS_getppid | SYS_getuid | SYS_geteuid | SYS_getgid | SYS_getegid | SYS_getpgrp | SYS_getpgid
        | SYS_getsid | SYS_getpriority | SYS_mlock | SYS_mlock2 | SYS_munlock | SYS_mlockall | SYS_munlockall
        | SYS_mbind | SYS_set_mempolicy | SYS_pkey_alloc | SYS_pkey_free => Vec::new(),
        SYS_fork | SYS_vfork | SYS_kill | SYS_tkill | SYS_tgkill | SYS_setuid | SYS_setgid | SYS_setreuid
        | SYS_setregid | SYS_setresuid | SYS_setresgid | SYS_setfsuid | SYS_setfsgid | SYS_setpgid | SYS_setsid
        | SYS_setpriority | SYS_personality | SYS_unshare | SYS_shmget | SYS_semget | SYS_msgget | SYS_pause => {
            vec![System]
        }
        SYS_clone if call.arguments[0] as i32 & (CLONE_PARENT_SETTID | CLONE_PIDFD) != 0 => {
            vec![System, Writes(2, INT)]
        }
        SYS_clone => vec![System],
        SYS_clone3 => vec![System, Reads(0, Argument(1, 1))],
        // Only a failed one returns.
        SYS_execve => vec![System, path(0)],
        SYS_execveat => vec![System, path(1)],
        SYS_wait4 => vec![System, Writes(1, INT), Writes(3, USAGE)],
        SYS_waitid => vec![System, Writes(2, SIGNAL_INFO), Writes(4, USAGE)],
        SYS_uname => vec![Writes(0, Bytes(390))],
        SYS_sysinfo => vec![System, Writes(0, Bytes(112))],
        SYS_getrandom => vec![System, Writes(0, Result(1))],
        SYS_getrlimit => vec![System, Writes(1, TIME)],
        SYS_setrlimit => vec![System, Reads(1, TIME)],
        SYS_prlimit64 => vec![System, Reads(2, TIME), Writes(3, TIME)],
        SYS_getresuid | SYS_getresgid => vec![Writes(0, INT), Writes(1, INT), Writes(2, INT)],
        SYS_getgroups if call.arguments[0] as i32 == 0 => Vec::new(),
        SYS_getgroups => vec![Writes(1, Result(4))],
        SYS_setgroups => vec![System, Reads(1, Argument(0, 4))],
        SYS_capget => vec![Updates(0, WORD), Writes(1, Bytes(24))],
        SYS_capset => vec![System, Reads(0, WORD), Reads(1, Bytes(24))],
        SYS_mincore => vec![Writes(2, Pages(1))],
        SYS_get_mempolicy => vec![Writes(0, INT), Writes(1, Bits(2))],
        SYS_prctl => match call.arguments[0] as i32 {
            PR_SET_NAME => vec![System, path(1)],
            PR_GET_NAME => vec![System, Writes(1, Bytes(16))],
            PR_GET_PDEATHSIG | PR_GET_CHILD_SUBREAPER => vec![System, Writes(1, INT)],
            _ => vec![System],
        },
        SYS_shmctl => match call.arguments[1] as i32 {
            IPC_STAT => vec![System, Writes(2, Bytes(112))],
            IPC_SET => vec![System, Reads(2, Bytes(112))],
            IPC_RMID => vec![System],
            _ => return None,
        },
        SYS_semop => vec![System, Reads(1, Argument(2, 6))],
        SYS_semtimedop => vec![System, Reads(1, Argument(2, 6)), Reads(3, TIME)],
        SYS_msgsnd => vec![System, Reads(1, ArgumentPlus(2, 8))],
        SYS_msgrcv => vec![System, Writes(1, ResultPlus(8))],
        SYS_rt_sigaction => vec![System, Reads(1, Bytes(32)), Writes(2, Bytes(32))],
        SYS_rt_sigprocmask => vec![Reads(1, WORD), Writes(2, WORD)],
        SYS_rt_sigpending => vec![System, Writes(0, WORD)],
        SYS_rt_sigsuspend => vec![System, Reads(0, WORD)],
        SYS_rt_sigtimedwait => vec![System, Reads(0, WORD), Writes(1, SIGNAL_INFO), Reads(2, TIME)],
        SYS_rt_sigqueueinfo | SYS_pidfd_send_signal => vec![System, Reads(2, SIGNAL_INFO)],
        SYS_rt_tgsigqueueinfo => vec![System, Reads(3, SIGNAL_INFO)],
        SYS_sigaltstack => vec![Reads(0, Bytes(24)), Writes(1, Bytes(24))],
        _ => return None,
    })
}

#[expect(non_upper_case_globals)]
fn threads_and_time(call: &Call) -> Option<Vec<Effect>> {
    const ARCH_GET_FS: u64 = 0x1003;
    const ARCH_GET_GS: u64 = 0x1004;
    Some(match call.number {
        SYS_gettid
        | SYS_set_tid_address
        | SYS_set_robust_list
        | SYS_sched_yield
        | SYS_membarrier
        | SYS_sched_getscheduler
        | SYS_sched_get_priority_max
        | SYS_sched_get_priority_min
        | SYS_restart_syscall
        | SYS_rseq => Vec::new(),
        SYS_futex => match call.arguments[1] as i32 & FUTEX_CMD_MASK {
            FUTEX_WAKE | FUTEX_WAKE_BITSET | FUTEX_REQUEUE => Vec::new(),
            FUTEX_WAIT | FUTEX_WAIT_BITSET => vec![Reads(0, INT), Reads(3, TIME)],
            FUTEX_CMP_REQUEUE => vec![Reads(0, INT)],
            FUTEX_WAKE_OP | FUTEX_WAIT_REQUEUE_PI | FUTEX_CMP_REQUEUE_PI => vec![Reads(0, INT), Updates(4, INT)],
            _ => vec![Updates(0, INT)],
        },
        SYS_arch_prctl if matches!(call.arguments[0], ARCH_GET_FS | ARCH_GET_GS) => vec![Writes(1, WORD)],
        SYS_arch_prctl => Vec::new(),
        SYS_sched_getaffinity => vec![Writes(2, Result(1))],
        SYS_sched_setaffinity => vec![System, Reads(2, Argument(1, 1))],
        SYS_sched_getparam => vec![Writes(1, INT)],
        SYS_sched_setparam => vec![System, Reads(1, INT)],
        SYS_sched_setscheduler => vec![System, Reads(2, INT)],
        SYS_getcpu => vec![Writes(0, INT), Writes(1, INT)],
        SYS_time => vec![System, Writes(0, WORD)],
        SYS_gettimeofday => vec![System, Writes(0, TIME), Writes(1, WORD)],
        SYS_clock_gettime => vec![System, Writes(1, TIME)],
        SYS_clock_getres => vec![Writes(1, TIME)],
        SYS_times => vec![System, Writes(0, TIMER)],
        SYS_getrusage => vec![System, Writes(1, USAGE)],
        SYS_nanosleep => vec![System, Reads(0, TIME), WritesIfInterrupted(1, TIME)],
        SYS_clock_nanosleep => vec![System, Reads(2, TIME), WritesIfInterrupted(3, TIME)],
        SYS_alarm | SYS_timer_delete | SYS_timer_getoverrun => vec![System],
        SYS_getitimer | SYS_timer_gettime => vec![System, Writes(1, TIMER)],
        SYS_setitimer => vec![System, Reads(1, TIMER), Writes(2, TIMER)],
        SYS_timer_create => vec![System, Reads(1, Bytes(64)), Writes(2, INT)],
        SYS_timer_settime => vec![System, Reads(2, TIMER), Writes(3, TIMER)],
        _ => return None,
    })
}
