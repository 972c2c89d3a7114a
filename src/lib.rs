//! Krait: Python 3.14, written in Rust. This package joins the crates into the `krait` command.

mod installation;
mod modules;
mod options;
mod program;
mod prompt;

use std::ffi::OsString;
use std::io::{self, Write};

use krait_vm::{lifetime, report};
use options::Request;

/// The status when standard output could not be flushed, as in CPython.
const OUTPUT_LOST: i32 = 120;

/// Do what `python` does with this command line, and return its exit status. A process can call this once.
pub fn run_command_line(arguments: Vec<OsString>) -> i32 {
    let mut invocation = match options::parse(arguments) {
        Ok(Request::Run(invocation)) => invocation,
        Ok(Request::Print(text)) => {
            // As in CPython, a stream that cannot take the text does not change the status.
            _ = writeln!(io::stdout(), "{text}");
            return 0;
        }
        Err(problem) => {
            _ = writeln!(io::stderr(), "{problem}\n{}\nTry `krait -h' for more information.", options::USAGE);
            return 2;
        }
    };
    if let Err(problem) = installation::describe(&mut invocation.config) {
        _ = writeln!(io::stderr(), "krait: cannot unpack the standard library in {problem}");
        return 1;
    }
    modules::add_to(&mut invocation.config);
    invocation.jit.into_iter().for_each(krait_jit::install);
    if let Err(raised) = lifetime::start(invocation.config) {
        _ = write!(
            io::stderr(),
            "Fatal Python error: the interpreter could not start\n{}",
            report::describe(&raised.catch())
        );
        return 1;
    }
    let ending = program::run(&invocation.program, invocation.skips_first_line);
    let is_flushed = lifetime::shut_down();
    if ending.is_interrupted {
        // A shell stops its script only if the command died of the signal.
        // SAFETY: both calls are always valid.
        unsafe {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            libc::kill(libc::getpid(), libc::SIGINT);
        }
    }
    if is_flushed { ending.status } else { OUTPUT_LOST }
}
