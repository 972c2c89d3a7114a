//! The data in `sys`: what this interpreter is, and how it was started.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use krait_object::prelude::*;
use krait_object::types::int::{DIGIT_BITS, MAX_STR_DIGITS};
use krait_object::types::namespace::Namespace;
use krait_object::types::set::FrozenSet;
use krait_object::types::struct_sequence::StructSequence;
use krait_vm::config::{self, Config, KRAIT_VERSION, VERSION};
use krait_vm::state;

pub(crate) const MULTIARCH: [&str; 2] = [std::env::consts::ARCH, "-linux-gnu"];
pub(super) const DEFAULT_MAX_DIGITS: usize = 4300;
pub(super) const LEAST_MAX_DIGITS: usize = 640;

static VERSION_INFO: StructSequence = StructSequence::new(
    c"sys.version_info",
    c"The version of Python.",
    &["major", "minor", "micro", "releaselevel", "serial"],
)
.internal();

static FLAGS: StructSequence = StructSequence::new(
    c"sys.flags",
    c"The settings from the command line and the environment.",
    &[
        "debug",
        "inspect",
        "interactive",
        "optimize",
        "dont_write_bytecode",
        "no_user_site",
        "no_site",
        "ignore_environment",
        "verbose",
        "bytes_warning",
        "quiet",
        "hash_randomization",
        "isolated",
        "dev_mode",
        "utf8_mode",
        "warn_default_encoding",
        "safe_path",
        "int_max_str_digits",
        "gil",
        "thread_inherit_context",
        "context_aware_warnings",
    ],
)
.visible(18)
.internal();

static FLOAT_INFO: StructSequence = StructSequence::new(
    c"sys.float_info",
    c"The range and precision of floats.",
    &["max", "max_exp", "max_10_exp", "min", "min_exp", "min_10_exp", "dig", "mant_dig", "epsilon", "radix", "rounds"],
);

static INT_INFO: StructSequence = StructSequence::new(
    c"sys.int_info",
    c"How ints are stored.",
    &["bits_per_digit", "sizeof_digit", "default_max_str_digits", "str_digits_check_threshold"],
);

static HASH_INFO: StructSequence = StructSequence::new(
    c"sys.hash_info",
    c"How hashes are computed.",
    &["width", "modulus", "inf", "nan", "imag", "algorithm", "hash_bits", "seed_bits", "cutoff"],
);

static THREAD_INFO: StructSequence =
    StructSequence::new(c"sys.thread_info", c"How threads are implemented.", &["name", "lock", "version"]);

macro_rules! values {
    ($($value:expr),* $(,)?) => { [$($value.into_py()),*] };
}

fn text(path: impl AsRef<OsStr>) -> Ref<Str> {
    Str::from_os(path.as_ref().as_bytes())
}

fn texts(paths: &[impl AsRef<OsStr>]) -> Ref<List> {
    List::collect(paths.iter().map(text))
}

pub(super) fn add_to(module: &Module) -> PyResult<()> {
    add_identity(module)?;
    add_numbers(module)?;
    add_start_up(module, state::config())
}

fn add_identity(module: &Module) -> PyResult<()> {
    let (major, minor, micro) = VERSION;
    let version = VERSION_INFO.make(values![major, minor, micro, "final", 0])?;
    let packed = u32::from_be_bytes([major, minor, micro, 0xf0]);
    let implementation = Dict::new();
    // Installers and libraries choose wheels and code paths by this name, and it is CPython's ABI that Krait has.
    implementation.set_str("name", "cpython")?;
    implementation.set_str("cache_tag", "krait-314")?;
    implementation.set_str("version", &version)?;
    implementation.set_str("hexversion", packed)?;
    implementation.set_str("_multiarch", MULTIARCH.concat())?;
    implementation.set_str("supports_isolated_interpreters", false)?;
    implementation.set_str("_krait", KRAIT_VERSION)?;
    module.add("implementation", Namespace::new(implementation))?;
    module.add("version", config::version_text())?;
    module.add("version_info", version)?;
    module.add("hexversion", packed)?;
    module.add("api_version", 1013)?;
    module.add("_git", ("CPython", "", ""))?;
    module.add("_framework", "")?;
    module.add("abiflags", "")?;
    module.add("platform", "linux")?;
    module.add("platlibdir", "lib")?;
    module.add(
        "copyright",
        "Copyright (c) The Krait authors.\n\nThe standard library is copyright (c) Python Software Foundation.",
    )?;
    module.add("thread_info", THREAD_INFO.make(values!["pthread", "mutex+cond", ()])?)
}

fn add_numbers(module: &Module) -> PyResult<()> {
    module.add("byteorder", if cfg!(target_endian = "little") { "little" } else { "big" })?;
    module.add("maxsize", isize::MAX)?;
    module.add("maxunicode", u32::from(char::MAX))?;
    module.add("float_repr_style", "short")?;
    let largest = values![f64::MAX, f64::MAX_EXP, f64::MAX_10_EXP, f64::MIN_POSITIVE, f64::MIN_EXP, f64::MIN_10_EXP];
    let precision = values![f64::DIGITS, f64::MANTISSA_DIGITS, f64::EPSILON, f64::RADIX, 1];
    module.add("float_info", FLOAT_INFO.make(largest.into_iter().chain(precision))?)?;
    module
        .add("int_info", INT_INFO.make(values![DIGIT_BITS, size_of::<u32>(), DEFAULT_MAX_DIGITS, LEAST_MAX_DIGITS])?)?;
    module.add(
        "hash_info",
        HASH_INFO.make(values![isize::BITS, (1i64 << 61) - 1, 314_159, 0, 1_000_003, "siphash13", 64, 128, 0])?,
    )
}

fn add_start_up(module: &Module, config: &Config) -> PyResult<()> {
    let level = |on: bool| i32::from(on);
    let flags = values![
        0,
        level(config.inspect),
        level(config.interactive),
        config.optimize,
        level(config.dont_write_bytecode),
        level(config.no_user_site),
        level(config.no_site),
        level(config.ignore_environment),
        config.verbose,
        config.bytes_warning,
        level(config.quiet),
        level(config.hash_seed != Some(0)),
        level(config.isolated),
        config.dev_mode,
        level(config.utf8_mode),
        level(config.warn_default_encoding),
        config.safe_path,
        MAX_STR_DIGITS.get(),
        (),
        0,
        0,
    ];
    module.add("flags", FLAGS.make(flags)?)?;
    module.add("dont_write_bytecode", config.dont_write_bytecode)?;
    module.add("pycache_prefix", config.pycache_prefix.as_ref().map(text))?;
    module.add("argv", texts(&config.argv))?;
    module.add("orig_argv", texts(&config.original_argv))?;
    module.add("warnoptions", texts(&config.warning_options))?;
    let options = Dict::new();
    for option in &config.x_options {
        let mut parts = option.as_bytes().splitn(2, |&byte| byte == b'=').map(|part| Str::from_os(part).into_obj());
        options.set(&parts.next().into_py(), &parts.next().unwrap_or_else(|| true.into_py()))?;
    }
    module.add("_xoptions", options)?;

    module.add("executable", text(&config.executable))?;
    module.add("_base_executable", text(&config.base_executable))?;
    for (name, base) in [("prefix", "base_prefix"), ("exec_prefix", "base_exec_prefix")] {
        module.add(name, text(&config.prefix))?;
        module.add(base, text(&config.base_prefix))?;
    }
    module.add("_stdlib_dir", text(&config.library))?;
    module.add("path", texts(&config.search_path))?;
    module.add("modules", state::modules())?;
    module.add("meta_path", List::new())?;
    module.add("path_hooks", List::new())?;
    module.add("path_importer_cache", Dict::new())?;
    let mut natives: Vec<&str> = config.native_modules.iter().map(|native| native.name).collect();
    natives.sort_unstable();
    module.add("builtin_module_names", Tuple::collect(natives.iter().copied()))?;
    natives.extend(config.library_modules);
    module.add("stdlib_module_names", FrozenSet::from_iterable(&Tuple::collect(natives))?)
}
