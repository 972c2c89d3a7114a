//! The `krait` command.
//!
//! It has C's entry point because Rust's opens `/dev/null` in place of a closed standard stream, which Python programs
//! must see as closed.

#![no_main]

use krait_object::heap::system::Rescuing;

#[global_allocator]
static ALLOCATOR: Rescuing = Rescuing;

// SAFETY: nothing else in the program has this name.
#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    krait::run_command_line(std::env::args_os().collect())
}
