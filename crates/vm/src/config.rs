//! What the interpreter is started with.

use std::ffi::OsString;
use std::path::PathBuf;

use krait_object::{NativeModule, Obj, Object, PyResult};

pub const VERSION: (u8, u8, u8) = (3, 14, 8);
pub const KRAIT_VERSION: &str = env!("CARGO_PKG_VERSION");

/// A module that was compiled when Krait was built.
pub struct Frozen {
    pub name: &'static str,
    /// Its name in the library, when that differs.
    pub original_name: &'static str,
    pub marshalled: &'static [u8],
}

/// The two steps of importing a module from a shared library.
pub struct ExtensionLoader {
    /// Takes the module's spec.
    pub create: fn(&Object) -> PyResult<Obj>,
    pub execute: fn(&Object) -> PyResult<()>,
}

#[derive(Default)]
pub struct Config {
    pub native_modules: Vec<NativeModule>,
    pub frozen_modules: Vec<Frozen>,
    /// The names of the library's top-level modules.
    pub library_modules: &'static [&'static str],
    pub extension_loader: Option<&'static ExtensionLoader>,

    pub executable: PathBuf,
    pub base_executable: PathBuf,
    pub prefix: PathBuf,
    pub base_prefix: PathBuf,
    /// The folder of the standard library.
    pub library: PathBuf,
    /// `sys.path`, before `site` and without the script's folder.
    pub search_path: Vec<PathBuf>,
    pub pycache_prefix: Option<PathBuf>,

    pub argv: Vec<OsString>,
    pub original_argv: Vec<OsString>,
    pub warning_options: Vec<OsString>,
    pub x_options: Vec<OsString>,

    pub optimize: u8,
    pub verbose: u8,
    pub bytes_warning: u8,
    pub quiet: bool,
    pub inspect: bool,
    pub interactive: bool,
    pub isolated: bool,
    pub ignore_environment: bool,
    pub no_site: bool,
    pub no_user_site: bool,
    pub safe_path: bool,
    pub dont_write_bytecode: bool,
    pub unbuffered: bool,
    pub dev_mode: bool,
    pub utf8_mode: bool,
    pub warn_default_encoding: bool,
    /// `None` for a random one.
    pub hash_seed: Option<u32>,
    pub max_int_digits: Option<usize>,
    pub check_hash_based_pycs: Option<String>,
    pub stdio_encoding: Option<String>,
    pub stdio_errors: Option<String>,
}

/// `sys.version`.
pub fn version_text() -> String {
    let (major, minor, micro) = VERSION;
    format!("{major}.{minor}.{micro} (krait-{KRAIT_VERSION}) [Krait {KRAIT_VERSION}]")
}
