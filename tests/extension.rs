//! C code sees CPython's layouts, and finds the C API and nothing else in the binary.

mod support;

use std::process::Command;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/extension");

#[test]
fn an_extension_module_reads_objects_at_cpythons_offsets() {
    let scratch = tempfile::tempdir().unwrap();
    let mut compile = Command::new("cc");
    compile.args(["-shared", "-fPIC", &format!("{FOLDER}/probe.c"), "-o"]).arg(scratch.path().join("probe.so"));
    assert!(compile.status().unwrap().success());
    let output =
        support::krait().arg(format!("{FOLDER}/layouts.py")).env("PYTHONPATH", scratch.path()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert_eq!(String::from_utf8_lossy(&output.stdout), include_str!("extension/layouts.out"));
}

#[test]
fn only_the_c_api_is_exported() {
    let listing =
        Command::new("nm").args(["-D", "--defined-only", "-j", env!("CARGO_BIN_EXE_krait")]).output().unwrap();
    let symbols = String::from_utf8(listing.stdout).unwrap();
    assert!(symbols.lines().any(|symbol| symbol == "PyUnicode_New"));
    // Those with a version are the C library's variables, copied in by the loader.
    let is_foreign = |symbol: &&str| !symbol.starts_with("Py") && !symbol.starts_with("_Py") && !symbol.contains('@');
    assert_eq!(symbols.lines().filter(is_foreign).collect::<Vec<_>>(), [""; 0]);
}
