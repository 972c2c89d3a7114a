//! Starting the binary under test.

use std::process::{Command, Stdio};

/// `krait`, with none of the caller's Python settings, and with its library unpacked inside the build folder.
pub fn krait() -> Command {
    // A shell's background job ignores SIGINT, and its children would inherit that.
    let mut command = Command::new("env");
    command.args(["--default-signal", env!("CARGO_BIN_EXE_krait")]).stdin(Stdio::null());
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PYTHON")) {
        command.env_remove(name);
    }
    command.env_remove("KRAIT_JIT").env("LC_ALL", "C.UTF-8").env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}
