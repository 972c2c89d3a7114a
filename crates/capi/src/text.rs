//! `PyUnicode_*`.

use krait_object::prelude::*;

/// A string for the caller to fill in.
#[unsafe(no_mangle)]
unsafe extern "C" fn PyUnicode_New(size: isize, max_char: u32) -> PyResult<Ref<Str>> {
    match usize::try_from(size) {
        Ok(0) => Ok(Str::empty()),
        Ok(_) if max_char > u32::from(char::MAX) => {
            raise!(SystemError, "invalid maximum character passed to PyUnicode_New")
        }
        // SAFETY: this function's contract passes the duty on.
        Ok(size) => unsafe { Str::uninitialized(size, max_char) },
        Err(_) => raise!(SystemError, "Negative size passed to PyUnicode_New"),
    }
}
