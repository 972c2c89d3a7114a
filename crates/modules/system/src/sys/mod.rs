//! The C library, with safe signatures.
//!
//! A function whose pointers can be spelled as references or as [`Text`] is declared `safe` as it is; the others have
//! a thin wrapper. Results stay C's: -1 and `errno` on failure. A descriptor is a plain number, as it is in Python.

pub mod accounts;
pub mod clock;
pub mod files;
pub mod locale;
pub mod mapping;
pub mod polling;
pub mod process;
pub mod resolver;
pub mod semaphores;
pub mod signals;
pub mod sockets;
pub mod terminal;
pub mod threads;

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::ptr::NonNull;

/// A borrowed C string, as C passes it.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text<'a>(NonNull<c_char>, PhantomData<&'a CStr>);

// SAFETY: it stands for a `&CStr`.
unsafe impl Send for Text<'_> {}
// SAFETY: as above.
unsafe impl Sync for Text<'_> {}

impl<'a> Text<'a> {
    pub fn new(text: &'a CStr) -> Text<'a> {
        Text(NonNull::from(text).cast(), PhantomData)
    }

    fn as_ptr(self) -> *const c_char {
        self.0.as_ptr()
    }
}

/// A copy of a C string that the library owns.
///
/// # Safety
/// `text` must be null or a C string.
unsafe fn copy_text(text: *const c_char) -> Option<Vec<u8>> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes().to_vec())
}

/// The bytes of a buffer that C has filled, up to the first NUL.
pub fn until_nul(buffer: &[u8]) -> &[u8] {
    CStr::from_bytes_until_nul(buffer).map_or(buffer, CStr::to_bytes)
}

/// A C struct that the library fills in.
///
/// # Safety
/// All zeros must be a valid value.
pub unsafe trait Zeroed: Sized {
    fn zeroed() -> Self {
        // SAFETY: the trait's contract.
        unsafe { std::mem::zeroed() }
    }
}

macro_rules! zeroed {
    ($($name:ident)*) => {$(
        // SAFETY: it has only integers and raw pointers.
        unsafe impl Zeroed for libc::$name {}
    )*};
}

zeroed!(stat statvfs timespec itimerspec itimerval tm sigset_t sigaction siginfo_t rusage rlimit tms termios winsize);
zeroed!(utsname flock sched_param msghdr addrinfo hostent passwd group);

pub fn errno() -> i32 {
    std::io::Error::last_os_error().raw_os_error().unwrap_or(0)
}

pub fn set_errno(code: i32) {
    // SAFETY: each thread has one.
    unsafe { *libc::__errno_location() = code }
}

pub fn describe_error(code: i32) -> Vec<u8> {
    // SAFETY: any code has a description, which is copied at once.
    unsafe { copy_text(libc::strerror(code)) }.unwrap_or_default()
}

/// Each `NAME=value` of the environment.
pub fn environment() -> Vec<(Vec<u8>, Vec<u8>)> {
    std::env::vars_os().map(|(name, value)| (name.into_encoded_bytes(), value.into_encoded_bytes())).collect()
}

// SAFETY: the signatures are C's. The global lock keeps Python threads from changing the environment at once.
unsafe extern "C" {
    pub safe fn setenv(name: Text, value: Text, overwrite: i32) -> i32;
    pub safe fn unsetenv(name: Text) -> i32;
    pub safe fn sysconf(name: i32) -> i64;
}

/// Copies of the C strings in an array that ends with a null.
///
/// # Safety
/// `texts` must be such an array.
unsafe fn copy_texts(texts: *const *mut c_char) -> Vec<Vec<u8>> {
    // SAFETY: the caller's promise; this stops at the null.
    (0..).map_while(|index| unsafe { copy_text(texts.add(index).read_unaligned()) }).collect()
}
