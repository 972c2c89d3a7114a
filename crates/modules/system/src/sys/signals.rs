//! Signal handlers, masks and timers.

use libc::{itimerval, siginfo_t, sigset_t, timespec};

use super::{Zeroed, copy_text};

// SAFETY: the signatures are C's, and no pointer is kept.
unsafe extern "C" {
    pub safe fn alarm(seconds: u32) -> u32;
    pub safe fn pause() -> i32;
    pub safe fn raise(signal: i32) -> i32;
    pub safe fn kill(process: i32, signal: i32) -> i32;
    pub safe fn killpg(group: i32, signal: i32) -> i32;
    pub safe fn getitimer(which: i32, old: &mut itimerval) -> i32;
    pub safe fn setitimer(which: i32, new: &itimerval, old: &mut itimerval) -> i32;
    pub safe fn sigaddset(set: &mut sigset_t, signal: i32) -> i32;
    pub safe fn sigfillset(set: &mut sigset_t) -> i32;
    pub safe fn sigismember(set: &sigset_t, signal: i32) -> i32;
    pub safe fn sigpending(set: &mut sigset_t) -> i32;
    /// Returns the error's number.
    pub safe fn pthread_sigmask(how: i32, new: &sigset_t, old: &mut sigset_t) -> i32;
    /// Returns the error's number.
    pub safe fn sigwait(set: &sigset_t, signal: &mut i32) -> i32;
    pub safe fn siginterrupt(signal: i32, interrupts: i32) -> i32;
}

#[derive(Clone, Copy)]
pub enum Action {
    Default,
    Ignore,
    /// The function must do only what is allowed in a signal handler.
    Handle(extern "C" fn(i32)),
}

pub fn set_action(signal: i32, action: Action) -> i32 {
    let handler = match action {
        Action::Default => libc::SIG_DFL,
        Action::Ignore => libc::SIG_IGN,
        Action::Handle(function) => function as usize,
    };
    let action = libc::sigaction { sa_sigaction: handler, sa_flags: libc::SA_ONSTACK, ..Zeroed::zeroed() };
    // SAFETY: a complete action.
    unsafe { libc::sigaction(signal, &action, std::ptr::null_mut()) }
}

/// `SIG_DFL`, `SIG_IGN` or a function's address.
pub fn current_handler(signal: i32) -> Option<usize> {
    let mut action = libc::sigaction::zeroed();
    // SAFETY: this only asks.
    (unsafe { libc::sigaction(signal, std::ptr::null(), &mut action) } == 0).then_some(action.sa_sigaction)
}

pub fn describe(signal: i32) -> Option<Vec<u8>> {
    // SAFETY: the description is copied at once.
    unsafe { copy_text(libc::strsignal(signal)) }
}

pub fn kill_thread(native_id: u64, signal: i32) -> i64 {
    // SAFETY: only numbers.
    unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), native_id, signal) }
}

pub fn send_through_pidfd(pidfd: i32, signal: i32, flags: i32) -> i64 {
    // SAFETY: only numbers, and a null for the details.
    unsafe { libc::syscall(libc::SYS_pidfd_send_signal, pidfd, signal, 0usize, flags) }
}

/// What the kernel tells of a signal, or of a child's change of state.
#[derive(Default)]
pub struct Details {
    pub signal: i32,
    pub code: i32,
    pub errno: i32,
    pub process: i32,
    pub user: u32,
    pub status: i32,
    pub band: i64,
}

impl Details {
    pub(super) fn of(info: &siginfo_t) -> Details {
        // SAFETY: every member of the union is plain numbers; the band shares the place of the address.
        let (process, user, status, band) = unsafe { (info.si_pid(), info.si_uid(), info.si_status(), info.si_addr()) };
        let (signal, code, errno) = (info.si_signo, info.si_code, info.si_errno);
        Details { signal, code, errno, process, user, status, band: band as i64 }
    }
}

pub fn wait_for(set: &sigset_t, timeout: Option<timespec>, details: &mut Details) -> i32 {
    let mut info = siginfo_t::zeroed();
    // SAFETY: valid pointers; no timeout is a null.
    let result = unsafe { libc::sigtimedwait(set, &mut info, timeout.as_ref().map_or(std::ptr::null(), |time| time)) };
    *details = Details::of(&info);
    result
}
