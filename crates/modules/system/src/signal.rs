//! `_signal`: the C handler only notes a signal; the main thread runs its Python handler at the next safe point.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};

use krait_object::native::Place;
use krait_object::prelude::*;
use krait_object::runtime::{hooks, pending, thread};
use krait_object::types::struct_sequence::StructSequence;
use krait_vm::Frame;
use libc::{itimerval, sigset_t, timeval};

use crate::arguments::{Bits, Id, Uid};
use crate::call::{ErrorClass, as_status, attempt, audit, blocking, check, os_error, succeed};
use crate::constants::{self, Constants};
use crate::sys::signals::{self, Action, Details};
use crate::sys::{self, Zeroed, clock, files};
use crate::timeout::{self, Deadline, SECOND, timeval_seconds};

pub const MODULE: NativeModule = NativeModule { name: "_signal", doc: "Handlers for the system's signals.", init };

const NSIG: i32 = 65;

const CONSTANTS: Constants = constants! {
    SIG_DFL SIG_IGN SIG_BLOCK SIG_UNBLOCK SIG_SETMASK ITIMER_REAL ITIMER_VIRTUAL ITIMER_PROF NSIG = NSIG
    SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGIOT SIGABRT SIGFPE SIGKILL SIGBUS SIGSEGV SIGSYS SIGPIPE SIGALRM SIGTERM
    SIGUSR1 SIGUSR2 SIGCLD = 17 SIGCHLD SIGPWR SIGIO SIGURG SIGWINCH SIGPOLL SIGSTOP SIGTSTP SIGCONT SIGTTIN
    SIGTTOU SIGVTALRM SIGPROF SIGXCPU SIGXFSZ SIGSTKFLT
};

/// Each signal's Python handler; empty until a program sets one.
static HANDLERS: Global<[Field; NSIG as usize]> = Global([const { Field::empty() }; NSIG as usize]);
/// One bit for each signal whose handler has yet to run.
static ARRIVED: AtomicU64 = AtomicU64::new(0);
static WAKEUP_FD: AtomicI32 = AtomicI32::new(-1);
static WARNS_WHEN_FULL: AtomicBool = AtomicBool::new(true);
/// The `errno` of a failed write to the wake-up descriptor, until it is reported.
static WAKEUP_FAILURE: AtomicI32 = AtomicI32::new(0);

static TIMER_ERROR: ErrorClass = ErrorClass::new("signal.ItimerError", exc::OSError);
static SIGINFO: StructSequence = StructSequence::new(
    c"signal.struct_siginfo",
    c"What is known of a signal that has arrived.",
    &["si_signo", "si_code", "si_errno", "si_pid", "si_uid", "si_status", "si_band"],
);

fn init(module: &Module) -> PyResult<()> {
    module.add_functions(Functions::FUNCTIONS)?;
    constants::add(module, CONSTANTS)?;
    module.add("SIGRTMIN", libc::SIGRTMIN())?;
    module.add("SIGRTMAX", libc::SIGRTMAX())?;
    module.add("ItimerError", TIMER_ERROR.get()?)?;
    module.add("struct_siginfo", SIGINFO.class()?)?;
    static HAS_STARTED: AtomicBool = AtomicBool::new(false);
    if !HAS_STARTED.swap(true, SeqCst) {
        krait_vm::pending::set_signal_dispatcher(run_handlers);
        signals::set_action(libc::SIGPIPE, Action::Ignore);
        signals::set_action(libc::SIGXFSZ, Action::Ignore);
        if signals::current_handler(libc::SIGINT) == Some(libc::SIG_DFL) {
            HANDLERS[libc::SIGINT as usize].set(module.getattr(name!("default_int_handler"))?);
            signals::set_action(libc::SIGINT, Action::Handle(note_arrival));
        }
    }
    Ok(())
}

extern "C" fn note_arrival(signal: i32) {
    let errno = sys::errno();
    ARRIVED.fetch_or(1 << (signal - 1), SeqCst);
    // Before the write, so that whoever it wakes finds the work.
    pending::request(pending::SIGNAL);
    let fd = WAKEUP_FD.load(SeqCst);
    if fd != -1
        && files::write(fd, &[signal as u8]) < 0
        && (WARNS_WHEN_FULL.load(SeqCst) || sys::errno() != libc::EAGAIN)
    {
        WAKEUP_FAILURE.store(sys::errno(), SeqCst);
        pending::request(pending::SIGNAL);
    }
    sys::set_errno(errno);
}

fn run_handlers() -> PyResult<()> {
    if let code @ 1.. = WAKEUP_FAILURE.swap(0, SeqCst) {
        os_error(code, None).report(|| Ok("Exception ignored while trying to write to the signal wakeup fd".into()));
    }
    for signal in 1..NSIG {
        let bit = 1 << (signal - 1);
        if ARRIVED.load(SeqCst) & bit == 0 || ARRIVED.fetch_and(!bit, SeqCst) & bit == 0 {
            continue;
        }
        let Some(handler) = callable_handler(signal) else {
            error!(OSError, "Signal {signal} ignored due to race condition")
                .report(|| Ok("Exception ignored while calling signal handler".into()));
            continue;
        };
        let frame = Frame::current().map(Frame::object).into_py();
        // If it raises, the other signals wait for the next safe point.
        handler.call(&[&signal.into_py(), &frame]).inspect_err(|_| pending::request(pending::SIGNAL))?;
    }
    Ok(())
}

fn callable_handler(signal: i32) -> Option<Obj> {
    HANDLERS[signal as usize].get().filter(|handler| handler.is_callable())
}

/// Act as if the signal had arrived, if Python handles it.
pub fn simulate(signal: i32) -> PyResult<()> {
    if callable_handler(in_range(signal)?).is_some() {
        note_arrival(signal);
    }
    Ok(())
}

/// In the child of a `fork`: the signals that have arrived were the parent's.
pub fn forget_arrivals() {
    ARRIVED.store(0, SeqCst);
}

fn in_range(signal: i32) -> PyResult<i32> {
    if (1..NSIG).contains(&signal) { Ok(signal) } else { raise!(ValueError, "signal number out of range") }
}

fn require_main_thread(function: &str) -> PyResult<()> {
    if !thread::is_main() {
        raise!(ValueError, "{function} only works in main thread of the main interpreter");
    }
    Ok(())
}

/// An iterable of signal numbers going in, and a set of them coming out.
pub struct SignalSet(pub sigset_t);

impl FromPy<'_> for SignalSet {
    fn from_py(object: &Object, _: Place) -> PyResult<SignalSet> {
        let mut set = sigset_t::zeroed();
        object.for_each_item(|item| {
            let signal = item.to_index()?.to_primitive::<i64>().unwrap_or(-1);
            if !(1..NSIG.into()).contains(&signal) {
                raise!(ValueError, "signal number {signal} out of range [1; {}]", NSIG - 1);
            }
            if signals::sigaddset(&mut set, signal as i32) == 0 {
                return Ok(());
            }
            hooks::warn(exc::RuntimeWarning, &format!("invalid signal number {signal}, please use valid_signals()"))
        })?;
        Ok(SignalSet(set))
    }
}

fn members(set: &sigset_t) -> PyResult<Obj> {
    let members: Vec<i32> = (1..NSIG).filter(|&signal| signals::sigismember(set, signal) == 1).collect();
    krait_object::types::set::Set::type_object().call(&[&members.into_py()])
}

fn siginfo(details: Details) -> PyResult<Ref<Tuple>> {
    let Details { signal, code, errno, process, user, status, band } = details;
    let user: Uid = Id(user);
    let leading = [signal, code, errno, process].map(IntoPy::into_py);
    SIGINFO.make(leading.into_iter().chain([user.into_py(), status.into_py(), band.into_py()]))
}

fn timer_value(seconds: Option<&Object>) -> PyResult<timeval> {
    let nanoseconds = seconds.map_or(Ok(0), |seconds| timeout::nanoseconds(seconds, SECOND))?;
    let microseconds = -(-i128::from(nanoseconds)).div_euclid(1000) as i64;
    Ok(timeval { tv_sec: microseconds.div_euclid(1_000_000), tv_usec: microseconds.rem_euclid(1_000_000) })
}

fn timer_state(ask: impl FnOnce(&mut itimerval) -> i32) -> PyResult<(f64, f64)> {
    let mut state = itimerval::zeroed();
    if ask(&mut state) != 0 {
        return Err(TIMER_ERROR.raise_errno(sys::errno()));
    }
    Ok((timeval_seconds(state.it_value), timeval_seconds(state.it_interval)))
}

#[pyfunctions]
impl Functions {
    /// Raise KeyboardInterrupt: what SIGINT does at first.
    fn default_int_handler(_signalnum: i32, _frame: &Object) -> PyResult<()> {
        Err(exc::KeyboardInterrupt.raise(&[]))
    }

    /// Set a signal's handler, and return the previous one.
    fn signal(signalnum: i32, handler: &Object) -> PyResult<Obj> {
        require_main_thread("signal")?;
        let slot = &HANDLERS[in_range(signalnum)? as usize];
        let action = match handler.downcast_exact::<Int>().and_then(Int::to_primitive) {
            Some(libc::SIG_DFL) => Action::Default,
            Some(libc::SIG_IGN) => Action::Ignore,
            _ if handler.is_callable() => Action::Handle(note_arrival),
            _ => raise!(TypeError, "signal handler must be signal.SIG_IGN, signal.SIG_DFL, or a callable object"),
        };
        hooks::check_signals()?;
        let previous = Functions::getsignal(signalnum)?;
        check(signals::set_action(signalnum, action))?;
        slot.set(handler.to_obj());
        Ok(previous)
    }

    /// Return a signal's handler, or None if it was not set from Python.
    fn getsignal(signalnum: i32) -> PyResult<Obj> {
        let inherited = || signals::current_handler(signalnum).filter(|&handler| handler <= libc::SIG_IGN).into_py();
        Ok(HANDLERS[in_range(signalnum)? as usize].get().unwrap_or_else(inherited))
    }

    /// Return the system's description of a signal.
    fn strsignal(signalnum: i32) -> PyResult<Option<Ref<Str>>> {
        let description = signals::describe(in_range(signalnum)?);
        Ok(description.filter(|text| !text.starts_with(b"Unknown signal")).map(|text| Str::from_os(&text)))
    }

    /// Send a signal to this process.
    fn raise_signal(signalnum: i32) -> PyResult<()> {
        check(signals::raise(signalnum))?;
        hooks::check_signals()
    }

    /// Send a signal to a thread.
    fn pthread_kill(thread_id: &Int, signalnum: i32) -> PyResult<()> {
        audit("signal.pthread_kill", (thread_id, signalnum))?;
        let native_id = crate::thread::native_id_of(thread_id.extract::<Bits>()?.0)?;
        check(signals::kill_thread(native_id, signalnum))?;
        hooks::check_signals()
    }

    /// Send a signal to the process that a descriptor refers to.
    #[sig(pidfd, signalnum, siginfo=None, flags=0, /)]
    fn pidfd_send_signal(pidfd: i32, signalnum: i32, siginfo: Option<&Object>, flags: i32) -> PyResult<()> {
        if siginfo.is_some() {
            raise!(TypeError, "siginfo must be None");
        }
        check(signals::send_through_pidfd(pidfd, signalnum, flags))?;
        hooks::check_signals()
    }

    /// Have each signal's number written to a descriptor, and return the previous descriptor.
    #[sig(fd, /, *, warn_on_full_buffer=True)]
    fn set_wakeup_fd(fd: i32, warn_on_full_buffer: bool) -> PyResult<i32> {
        require_main_thread("set_wakeup_fd")?;
        if fd != -1 && check(files::control(fd, libc::F_GETFL, 0))? & libc::O_NONBLOCK == 0 {
            raise!(ValueError, "the fd {fd} must be in non-blocking mode");
        }
        WARNS_WHEN_FULL.store(warn_on_full_buffer, SeqCst);
        Ok(WAKEUP_FD.swap(fd, SeqCst))
    }

    /// Choose whether a signal interrupts system calls.
    fn siginterrupt(signalnum: i32, flag: i32) -> PyResult<()> {
        succeed(signals::siginterrupt(in_range(signalnum)?, flag))
    }

    /// Have SIGALRM sent after some seconds.
    fn alarm(seconds: i32) -> u32 {
        signals::alarm(seconds as u32)
    }

    /// Start a timer, and return its previous delay and interval.
    fn setitimer(which: i32, seconds: &Object, interval: Option<&Object>) -> PyResult<(f64, f64)> {
        let new = itimerval { it_value: timer_value(Some(seconds))?, it_interval: timer_value(interval)? };
        timer_state(|old| signals::setitimer(which, &new, old))
    }

    /// Return a timer's delay and interval.
    fn getitimer(which: i32) -> PyResult<(f64, f64)> {
        timer_state(|state| signals::getitimer(which, state))
    }

    /// Wait until a signal arrives.
    fn pause() -> PyResult<()> {
        without_gil(|| signals::pause());
        hooks::check_signals()
    }

    /// Change which signals this thread blocks, and return those that it did.
    fn pthread_sigmask(how: i32, mask: SignalSet) -> PyResult<Obj> {
        let mut previous = sigset_t::zeroed();
        check(as_status(signals::pthread_sigmask(how, &mask.0, &mut previous)))?;
        hooks::check_signals()?;
        members(&previous)
    }

    /// Return the blocked signals that wait for this thread.
    fn sigpending() -> PyResult<Obj> {
        let mut set = sigset_t::zeroed();
        check(signals::sigpending(&mut set))?;
        members(&set)
    }

    /// Return every signal number that a program may use.
    fn valid_signals() -> PyResult<Obj> {
        let mut set = sigset_t::zeroed();
        check(signals::sigfillset(&mut set))?;
        members(&set)
    }

    /// Wait for one of the signals, and return its number.
    fn sigwait(sigset: SignalSet) -> PyResult<i32> {
        let mut signal = 0;
        blocking(|| as_status(signals::sigwait(&sigset.0, &mut signal)))?;
        Ok(signal)
    }

    /// Wait for one of the signals, and return what is known of it.
    fn sigwaitinfo(sigset: SignalSet) -> PyResult<Ref<Tuple>> {
        let mut details = Details::default();
        blocking(|| signals::wait_for(&sigset.0, None, &mut details))?;
        siginfo(details)
    }

    /// As sigwaitinfo, but return None after the timeout.
    fn sigtimedwait(sigset: SignalSet, timeout: &Object) -> PyResult<Option<Ref<Tuple>>> {
        let Some(timeout) = timeout::duration(timeout, SECOND)? else {
            raise!(ValueError, "timeout must be non-negative");
        };
        let (deadline, mut details) = (Deadline::after(Some(timeout)), Details::default());
        match attempt(|| signals::wait_for(&sigset.0, deadline.left().map(clock::timespec), &mut details))? {
            Ok(_) => siginfo(details).map(Some),
            Err(libc::EAGAIN) => Ok(None),
            Err(code) => Err(os_error(code, None)),
        }
    }
}
