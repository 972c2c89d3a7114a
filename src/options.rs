//! The command line and the `PYTHON*` variables.

use std::ffi::OsString;
use std::path::PathBuf;

use krait_vm::config::{self, Config};
use lexopt::Arg::{Long, Short, Value};
use lexopt::ValueExt;

pub const USAGE: &str = "usage: krait [option] ... [-c cmd | -m mod | file | -] [arg] ...";

const HELP: &str = "
-c cmd    run a string of code
-m mod    run a module as a script
file      run a script, a folder or a zip file
-         run standard input (the default; interactive on a terminal)

-b        warn about str(bytes) and comparing bytes with str; -bb makes those errors
-B        write no .pyc files (PYTHONDONTWRITEBYTECODE)
-E        ignore the PYTHON* variables
-i        go on to the prompt afterwards (PYTHONINSPECT)
-I        isolate from the user's environment: -E, -P and -s
-O        drop assertions; -OO also drops docstrings (PYTHONOPTIMIZE)
-P        put no unsafe folder first on sys.path (PYTHONSAFEPATH)
-q        print no banner
-s        leave out the user's site-packages (PYTHONNOUSERSITE)
-S        do not import site
-u        do not buffer standard output and error (PYTHONUNBUFFERED)
-v        report imports (PYTHONVERBOSE)
-V        print the version; -VV prints more
-W arg    add a warning filter (PYTHONWARNINGS)
-x        skip the script's first line
-X opt    jit=off|eager|log (KRAIT_JIT), dev, utf8, int_max_str_digits=N, pycache_prefix=PATH
--check-hash-based-pycs always|default|never";

pub enum Program {
    Command(OsString),
    Module(OsString),
    Path(PathBuf),
    StandardInput,
}

pub struct Invocation {
    pub config: Config,
    pub program: Program,
    pub skips_first_line: bool,
    /// `None` if the JIT is off.
    pub jit: Option<krait_jit::Settings>,
}

pub enum Request {
    Run(Box<Invocation>),
    Print(String),
}

pub fn parse(arguments: Vec<OsString>) -> Result<Request, lexopt::Error> {
    let mut parser = lexopt::Parser::from_iter(&arguments);
    let mut config = Config { original_argv: arguments, ..Config::default() };
    let (mut version_detail, mut skips_first_line) = (0, false);
    let (program, shown) = loop {
        match parser.next()? {
            None => break (Program::StandardInput, "".into()),
            Some(Value(path)) if path == "-" => break (Program::StandardInput, path),
            Some(Value(path)) => break (Program::Path(path.clone().into()), path),
            Some(Short('c')) => break (Program::Command(parser.value()?), "-c".into()),
            Some(Short('m')) => break (Program::Module(parser.value()?), "-m".into()),
            Some(Short('h' | '?') | Long("help")) => return Ok(Request::Print(format!("{USAGE}\n{HELP}"))),
            Some(Short('V') | Long("version")) => version_detail += 1,
            Some(Short('b')) => config.bytes_warning = config.bytes_warning.saturating_add(1),
            Some(Short('B')) => config.dont_write_bytecode = true,
            Some(Short('E')) => config.ignore_environment = true,
            Some(Short('i')) => (config.inspect, config.interactive) = (true, true),
            Some(Short('I')) => {
                [config.isolated, config.ignore_environment, config.safe_path, config.no_user_site] = [true; 4]
            }
            Some(Short('O')) => config.optimize = config.optimize.saturating_add(1),
            Some(Short('P')) => config.safe_path = true,
            Some(Short('q')) => config.quiet = true,
            Some(Short('s')) => config.no_user_site = true,
            Some(Short('S')) => config.no_site = true,
            Some(Short('u')) => config.unbuffered = true,
            Some(Short('v')) => config.verbose = config.verbose.saturating_add(1),
            Some(Short('x')) => skips_first_line = true,
            Some(Short('W')) => config.warning_options.push(parser.value()?),
            Some(Short('X')) => config.x_options.push(parser.value()?),
            Some(Long("check-hash-based-pycs")) => config.check_hash_based_pycs = Some(parser.value()?.string()?),
            // CPython accepts these, and on Linux does nothing for them.
            Some(Short('d' | 'R' | 't')) => {}
            Some(Short(unknown)) => return Err(format!("Unknown option: -{unknown}").into()),
            Some(Long(unknown)) => return Err(format!("Unknown option: --{unknown}").into()),
        }
    };
    if version_detail > 0 {
        let version = config::version_text();
        return Ok(Request::Print(format!(
            "Python {}",
            if version_detail > 1 { &version } else { version.split(' ').next().unwrap_or_default() }
        )));
    }
    config.argv = std::iter::once(shown).chain(parser.raw_args()?).collect();
    read_flags_from_environment(&mut config);
    read_settings(&mut config)?;
    Ok(Request::Run(Box::new(Invocation { jit: jit_settings(&config)?, config, program, skips_first_line })))
}

/// An environment variable that is set to something, unless the environment is being ignored.
fn variable(config: &Config, name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty() && !config.ignore_environment)
}

/// The value of `-X option=value`, which is empty for a bare `-X option`.
fn x_option(config: &Config, option: &str) -> Option<String> {
    config.x_options.iter().rev().map(|given| given.to_string_lossy()).find_map(|given| {
        let (key, value) = given.split_once('=').unwrap_or((&given, ""));
        (key == option).then(|| value.to_owned())
    })
}

/// The value of an `-X` option, or else of the variable that means the same.
fn setting(config: &Config, option: &str, name: &str) -> Option<String> {
    x_option(config, option).or_else(|| Some(variable(config, name)?.to_string_lossy().into_owned()))
}

fn read_flags_from_environment(config: &mut Config) {
    // Anything but a number counts as 1.
    let level = |name| variable(config, name).map_or(0, |value| value.parse().unwrap_or(1));
    let names = [
        "PYTHONOPTIMIZE",
        "PYTHONVERBOSE",
        "PYTHONINSPECT",
        "PYTHONDONTWRITEBYTECODE",
        "PYTHONNOUSERSITE",
        "PYTHONUNBUFFERED",
    ];
    let [optimize, verbose, inspect, dont_write_bytecode, no_user_site, unbuffered]: [u8; 6] = names.map(level);
    config.optimize = config.optimize.max(optimize);
    config.verbose = config.verbose.max(verbose);
    config.inspect |= inspect > 0;
    config.dont_write_bytecode |= dont_write_bytecode > 0;
    config.no_user_site |= no_user_site > 0;
    config.unbuffered |= unbuffered > 0;
    config.safe_path |= variable(config, "PYTHONSAFEPATH").is_some();
}

fn read_settings(config: &mut Config) -> Result<(), lexopt::Error> {
    config.dev_mode = setting(config, "dev", "PYTHONDEVMODE").is_some();
    config.warn_default_encoding = setting(config, "warn_default_encoding", "PYTHONWARNDEFAULTENCODING").is_some();
    config.pycache_prefix =
        setting(config, "pycache_prefix", "PYTHONPYCACHEPREFIX").filter(|prefix| !prefix.is_empty()).map(PathBuf::from);
    if let Some(digits) = setting(config, "int_max_str_digits", "PYTHONINTMAXSTRDIGITS") {
        let digits = digits.parse().ok().filter(|&digits| digits == 0 || digits >= 640);
        config.max_int_digits =
            Some(digits.ok_or("int_max_str_digits: invalid limit; must be >= 640 or 0 for unlimited.")?);
    }
    if let Some(seed) = variable(config, "PYTHONHASHSEED").filter(|seed| seed != "random") {
        config.hash_seed =
            Some(seed.parse().or(Err("PYTHONHASHSEED must be \"random\" or an integer in range [0; 4294967295]"))?);
    }
    if let Some(folders) = variable(config, "PYTHONPATH") {
        let absolute =
            |folder: PathBuf| std::path::absolute(&folder).or_else(|_| std::env::current_dir()).unwrap_or(folder);
        config.search_path = std::env::split_paths(&folders).map(absolute).collect();
    }
    read_encodings(config);

    let from_environment = variable(config, "PYTHONWARNINGS").unwrap_or_default().to_string_lossy().into_owned();
    let mut filters: Vec<OsString> = config.dev_mode.then(|| "default".into()).into_iter().collect();
    filters.extend(from_environment.split(',').map(str::trim).filter(|filter| !filter.is_empty()).map(OsString::from));
    filters.append(&mut config.warning_options);
    filters.extend(
        (config.bytes_warning > 0)
            .then(|| if config.bytes_warning > 1 { "error::BytesWarning" } else { "default::BytesWarning" }.into()),
    );
    config.warning_options = filters;
    Ok(())
}

fn read_encodings(config: &mut Config) {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|locale| !locale.is_empty()));
    let locale = locale.as_deref().unwrap_or("C");
    // SAFETY: no other thread is running yet.
    let is_known = !unsafe { libc::setlocale(libc::LC_CTYPE, c"".as_ptr()) }.is_null();
    let is_bare = !is_known || matches!(locale, "C" | "POSIX");
    config.utf8_mode = setting(config, "utf8", "PYTHONUTF8").map_or(is_bare, |value| value != "0");
    let stdio = variable(config, "PYTHONIOENCODING").unwrap_or_default().to_string_lossy().into_owned();
    let (encoding, errors) = stdio.split_once(':').unwrap_or((&stdio, ""));
    let is_lenient = encoding.is_empty() && (config.utf8_mode || is_bare || locale.starts_with("C."));
    let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    config.stdio_encoding = given(encoding);
    config.stdio_errors = given(errors).or_else(|| is_lenient.then(|| "surrogateescape".to_owned()));
}

/// `KRAIT_JIT` is not a `PYTHON*` variable, so it reaches even a child that ignores those.
fn jit_settings(config: &Config) -> Result<Option<krait_jit::Settings>, lexopt::Error> {
    let is_refused = || variable(config, "PYTHON_JIT").is_some_and(|value| value == "0").then(|| "off".to_owned());
    let mut settings = krait_jit::Settings::default();
    for word in x_option(config, "jit")
        .or_else(|| std::env::var("KRAIT_JIT").ok())
        .or_else(is_refused)
        .unwrap_or_default()
        .split(',')
    {
        match word {
            "off" => return Ok(None),
            "eager" => settings.is_eager = true,
            "log" => settings.is_verbose = true,
            "on" | "" => {}
            unknown => return Err(format!("-X jit and KRAIT_JIT take on, off, eager or log, not {unknown:?}").into()),
        }
    }
    Ok(Some(settings))
}
