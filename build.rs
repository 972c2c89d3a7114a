//! Exports the C API from the binary, and nothing else: a wheel's own copy of a library must not be overridden by ours.

fn main() {
    println!("cargo::rerun-if-changed=exports.list");
    println!("cargo::rustc-link-arg-bins=-Wl,--dynamic-list={}/exports.list", env!("CARGO_MANIFEST_DIR"));
}
