//! Everything that is built into the binary for `import` to find.

use krait_object::NativeModule;
use krait_vm::config::{Config, Frozen};

const NATIVE: &[&[NativeModule]] = &[
    // One line for each crate under `crates/modules`.
    krait_binary::MODULES,
    krait_core::MODULES,
    krait_ctypes::MODULES,
    krait_data::MODULES,
    krait_frontend::MODULES,
    krait_io::MODULES,
    krait_system::MODULES,
];

pub fn add_to(config: &mut Config) {
    let frozen = |&(name, original_name, marshalled)| Frozen { name, original_name, marshalled };
    config.native_modules = NATIVE.concat();
    config.frozen_modules = krait_library::FROZEN.iter().map(frozen).collect();
    config.extension_loader = Some(&krait_capi::LOADER);
    config.library_modules = krait_library::MODULES;
}
