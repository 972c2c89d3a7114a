//! Processes: making and awaiting them, and their ids, limits and scheduling.

use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};

use libc::{rlimit, rusage, sched_param, siginfo_t, sigset_t, timespec, tms, utsname};

use super::signals::Details;
use super::{Text, Zeroed};

// SAFETY: the signatures are C's on 64-bit Linux, and no pointer is kept. The C library keeps its allocator usable in
// the child of a `fork`, and the callers restore the interpreter's own state.
unsafe extern "C" {
    pub safe fn fork() -> i32;
    pub safe fn _exit(status: i32) -> !;
    pub safe fn system(command: Text) -> i32;
    pub safe fn wait4(process: i32, status: &mut i32, options: i32, usage: Option<&mut rusage>) -> i32;
    safe fn waitid(kind: i32, id: i32, info: &mut siginfo_t, options: i32) -> i32;
    pub safe fn unshare(flags: i32) -> i32;
    pub safe fn setns(fd: i32, kind: i32) -> i32;

    pub safe fn getpid() -> i32;
    pub safe fn getppid() -> i32;
    pub safe fn getpgid(process: i32) -> i32;
    pub safe fn setpgid(process: i32, group: i32) -> i32;
    pub safe fn getsid(process: i32) -> i32;
    pub safe fn setsid() -> i32;
    pub safe fn getresuid(real: &mut u32, effective: &mut u32, saved: &mut u32) -> i32;
    pub safe fn getresgid(real: &mut u32, effective: &mut u32, saved: &mut u32) -> i32;
    pub safe fn setuid(user: u32) -> i32;
    pub safe fn setgid(group: u32) -> i32;
    pub safe fn seteuid(user: u32) -> i32;
    pub safe fn setegid(group: u32) -> i32;
    pub safe fn setreuid(real: u32, effective: u32) -> i32;
    pub safe fn setregid(real: u32, effective: u32) -> i32;
    pub safe fn setresuid(real: u32, effective: u32, saved: u32) -> i32;
    pub safe fn setresgid(real: u32, effective: u32, saved: u32) -> i32;
    pub safe fn initgroups(user: Text, group: u32) -> i32;

    pub safe fn nice(increment: i32) -> i32;
    pub safe fn getpriority(which: i32, who: i32) -> i32;
    pub safe fn setpriority(which: i32, who: i32, priority: i32) -> i32;
    pub safe fn sched_yield() -> i32;
    pub safe fn sched_get_priority_max(policy: i32) -> i32;
    pub safe fn sched_get_priority_min(policy: i32) -> i32;
    pub safe fn sched_getscheduler(process: i32) -> i32;
    pub safe fn sched_setscheduler(process: i32, policy: i32, parameters: &sched_param) -> i32;
    pub safe fn sched_getparam(process: i32, parameters: &mut sched_param) -> i32;
    pub safe fn sched_setparam(process: i32, parameters: &sched_param) -> i32;
    pub safe fn sched_rr_get_interval(process: i32, interval: &mut timespec) -> i32;

    pub safe fn times(times: &mut tms) -> i64;
    pub safe fn uname(names: &mut utsname) -> i32;
    pub safe fn getrusage(who: i32, usage: &mut rusage) -> i32;
    pub safe fn prlimit(process: i32, resource: i32, new: Option<&rlimit>, old: &mut rlimit) -> i32;
}

pub fn wait_for_child(kind: i32, id: i32, options: i32, details: &mut Details) -> i32 {
    let mut info = siginfo_t::zeroed();
    let result = waitid(kind, id, &mut info, options);
    *details = Details::of(&info);
    result
}

pub fn pidfd_open(process: i32, flags: u32) -> i64 {
    // SAFETY: only numbers.
    unsafe { libc::syscall(libc::SYS_pidfd_open, process, flags) }
}

pub fn getgroups(groups: &mut [u32]) -> i32 {
    // SAFETY: the slice's own length.
    unsafe { libc::getgroups(groups.len() as i32, groups.as_mut_ptr()) }
}

pub fn setgroups(groups: &[u32]) -> i32 {
    // SAFETY: the slice's own length.
    unsafe { libc::setgroups(groups.len(), groups.as_ptr()) }
}

pub fn getgrouplist(user: Text, group: u32, groups: &mut [u32]) -> i32 {
    // SAFETY: a C string, and the slice's own length.
    unsafe { libc::getgrouplist(user.as_ptr(), group, groups.as_mut_ptr(), &mut (groups.len() as i32)) }
}

/// Fill `mask` with one bit for each processor.
pub fn get_affinity(process: i32, mask: &mut [u64]) -> i32 {
    // SAFETY: the slice's own size.
    unsafe { libc::sched_getaffinity(process, size_of_val(mask), mask.as_mut_ptr().cast()) }
}

pub fn set_affinity(process: i32, mask: &[u64]) -> i32 {
    // SAFETY: the slice's own size.
    unsafe { libc::sched_setaffinity(process, size_of_val(mask), mask.as_ptr().cast()) }
}

pub fn load_averages() -> Option<[f64; 3]> {
    let mut loads = [0.0; 3];
    // SAFETY: the array's own length.
    (unsafe { libc::getloadavg(loads.as_mut_ptr(), 3) } == 3).then_some(loads)
}

/// The size of the whole value, with its NUL; 0 if there is none.
pub fn confstr(name: i32, buffer: &mut [u8]) -> usize {
    // SAFETY: the buffer's own length.
    unsafe { libc::confstr(name, buffer.as_mut_ptr().cast(), buffer.len()) }
}

/// C strings in an array that ends with a null, as `exec` takes them.
pub struct TextArray {
    pointers: Vec<*const c_char>,
    _owners: Vec<CString>,
}

// SAFETY: the pointers are to the strings that it owns, which never change.
unsafe impl Sync for TextArray {}

impl TextArray {
    pub fn new(texts: Vec<CString>) -> TextArray {
        TextArray { pointers: texts.iter().map(|text| text.as_ptr()).chain([null()]).collect(), _owners: texts }
    }
}

unsafe extern "C" {
    static environ: *const *const c_char;
}

fn variables(environment: Option<&TextArray>) -> *const *const c_char {
    // SAFETY: only the pointer is read.
    environment.map_or_else(|| unsafe { environ }, |variables| variables.pointers.as_ptr())
}

/// Returns only on failure.
pub fn execute(path: Text, arguments: &TextArray, environment: Option<&TextArray>) -> i32 {
    // SAFETY: a C string and arrays of them.
    unsafe { libc::execve(path.as_ptr(), arguments.pointers.as_ptr(), variables(environment)) }
}

pub fn execute_open_file(fd: i32, arguments: &TextArray, environment: &TextArray) -> i32 {
    // SAFETY: arrays of C strings.
    unsafe { libc::fexecve(fd, arguments.pointers.as_ptr(), environment.pointers.as_ptr()) }
}

/// Run `child` in a new process that borrows this one's memory, and wait until it has called `exec` or ended. That
/// costs the same however large this process is. Signals must be blocked, and `child` may only make system calls.
pub fn run_borrowing_memory(child: &(dyn Fn() + Sync)) -> i32 {
    extern "C" fn start(child: *mut c_void) -> i32 {
        // SAFETY: the parent waits, so its reference is still there.
        unsafe { (*child.cast::<&dyn Fn()>())() };
        _exit(255)
    }
    let (mut stack, child): (_, &dyn Fn()) = (Vec::<u128>::with_capacity(4096), child);
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: the child has a stack of its own, which outlives its use of it.
    unsafe { libc::clone(start, top.cast(), flags, (&raw const child).cast_mut().cast()) }
}

pub enum FileAction {
    Open { fd: i32, path: CString, flags: i32, mode: u32 },
    Close(i32),
    Duplicate(i32, i32),
}

/// What `posix_spawn` does in the child before it starts the program.
#[derive(Default)]
pub struct Spawn {
    pub actions: Vec<FileAction>,
    pub flags: i32,
    pub group: Option<i32>,
    pub blocked: Option<sigset_t>,
    pub defaulted: Option<sigset_t>,
    pub policy: Option<i32>,
    pub priority: Option<sched_param>,
}

impl Spawn {
    /// The child's id, or the error's number.
    pub fn run(&self, path: Text, search: bool, argv: &TextArray, env: Option<&TextArray>) -> Result<i32, i32> {
        let spawn = if search { libc::posix_spawnp } else { libc::posix_spawn };
        let (mut flags, mut child, mut code) = (self.flags, 0, 0);
        let mut note = |flag: i32, outcome: i32| {
            flags |= flag;
            code = if code == 0 { outcome } else { code };
        };
        // SAFETY: both objects are initialised before use and destroyed after; every pointer outlives the call.
        unsafe {
            let (mut actions, mut options) = std::mem::zeroed();
            note(0, libc::posix_spawn_file_actions_init(&mut actions));
            note(0, libc::posix_spawnattr_init(&mut options));
            for action in &self.actions {
                let outcome = match *action {
                    FileAction::Open { fd, ref path, flags, mode } => {
                        libc::posix_spawn_file_actions_addopen(&mut actions, fd, path.as_ptr(), flags, mode)
                    }
                    FileAction::Close(fd) => libc::posix_spawn_file_actions_addclose(&mut actions, fd),
                    FileAction::Duplicate(fd, to) => libc::posix_spawn_file_actions_adddup2(&mut actions, fd, to),
                };
                note(0, outcome);
            }
            if let Some(group) = self.group {
                note(libc::POSIX_SPAWN_SETPGROUP, libc::posix_spawnattr_setpgroup(&mut options, group));
            }
            if let Some(set) = &self.blocked {
                note(libc::POSIX_SPAWN_SETSIGMASK, libc::posix_spawnattr_setsigmask(&mut options, set));
            }
            if let Some(set) = &self.defaulted {
                note(libc::POSIX_SPAWN_SETSIGDEF, libc::posix_spawnattr_setsigdefault(&mut options, set));
            }
            if let Some(policy) = self.policy {
                note(libc::POSIX_SPAWN_SETSCHEDULER, libc::posix_spawnattr_setschedpolicy(&mut options, policy));
            }
            if let Some(priority) = &self.priority {
                note(libc::POSIX_SPAWN_SETSCHEDPARAM, libc::posix_spawnattr_setschedparam(&mut options, priority));
            }
            if code == 0 {
                libc::posix_spawnattr_setflags(&mut options, flags as i16);
                let (argv, env) = (argv.pointers.as_ptr().cast(), variables(env).cast());
                code = spawn(&mut child, path.as_ptr(), &actions, &options, argv, env);
            }
            libc::posix_spawn_file_actions_destroy(&mut actions);
            libc::posix_spawnattr_destroy(&mut options);
        }
        if code == 0 { Ok(child) } else { Err(code) }
    }
}

/// As `fork`, with the child on a new terminal whose other end goes to `master`.
pub fn fork_with_terminal(master: &mut i32) -> i32 {
    // SAFETY: as for `fork`; the other results are optional.
    unsafe { libc::forkpty(master, null_mut(), null(), null()) }
}
