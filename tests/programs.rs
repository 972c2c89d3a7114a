//! Runs each `programs/NAME.py` with the JIT off, on and eager, and compares what it prints with `NAME.out`, which
//! CPython 3.14 wrote.

mod support;

use std::fs;
use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};

fn check(program: &Path, jit: &str) -> Result<(), Failed> {
    let scratch = tempfile::tempdir()?;
    let output = support::krait().arg(program).env("KRAIT_JIT", jit).current_dir(&scratch).output()?;
    let (printed, expected) =
        (String::from_utf8_lossy(&output.stdout), fs::read_to_string(program.with_extension("out"))?);
    if output.status.success() && printed == expected {
        return Ok(());
    }
    Err(format!(
        "{}\n--- expected\n{expected}--- printed\n{printed}--- errors\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    )
    .into())
}

fn main() -> std::io::Result<()> {
    let mut trials = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs"))? {
        let program = entry?.path();
        let Some(name) = program.file_name().and_then(|name| name.to_str()?.strip_suffix(".py")) else { continue };
        for jit in ["off", "on", "eager"] {
            let program = program.clone();
            trials.push(Trial::test(format!("{name}::jit_{jit}"), move || check(&program, jit)));
        }
    }
    trials.sort_by(|first, second| first.name().cmp(second.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}
