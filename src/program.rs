//! Running the main program: a script, a string, a module or standard input.

use std::ffi::OsStr;
use std::io::{IsTerminal, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use krait_object::prelude::*;
use krait_object::runtime::hooks::import_from;
use krait_object::types::exceptions::os_error;
use krait_object::types::module::SCRIPT_FOLDER;
use krait_syntax::Mode;
use krait_vm::compile::Request;
use krait_vm::{Code, evaluate, lifetime, marshal, report, state};

use crate::options::Program;
use crate::prompt;

const PYC_HEADER_SIZE: usize = 16;

#[derive(Default)]
pub struct Ending {
    pub status: i32,
    /// Whether a `KeyboardInterrupt` ended it.
    pub is_interrupted: bool,
}

pub fn run(program: &Program, skips_first_line: bool) -> Ending {
    let is_interactive = std::io::stdin().is_terminal() || state::config().interactive;
    let prompts_after = state::config().inspect && is_interactive;
    let outcome = match program {
        Program::Command(code) => run_command(code),
        Program::Module(name) => run_module(name),
        Program::Path(path) => run_path(path, skips_first_line),
        Program::StandardInput if is_interactive => {
            return conclude(search_first("").and_then(|()| prompt::greet()).and_then(|()| prompt::interact()), true);
        }
        Program::StandardInput => run_standard_input(),
    };
    let ending = conclude(outcome, !prompts_after);
    if prompts_after { conclude(prompt::interact(), true) } else { ending }
}

fn conclude(outcome: PyResult<()>, may_exit: bool) -> Ending {
    let Err(raised) = outcome else { return Ending::default() };
    let is_interrupted = raised.matches(exc::KeyboardInterrupt);
    // What the program printed comes before its traceback.
    krait_object::runtime::error::set_aside(|| lifetime::flush_quietly(name!("stdout")));
    Ending { status: report::uncaught(raised, may_exit).unwrap_or(1), is_interrupted }
}

fn text(path: impl AsRef<OsStr>) -> Ref<Str> {
    Str::from_os(path.as_ref().as_bytes())
}

pub fn main_names() -> PyResult<Ref<Dict>> {
    import("__main__")?.getattr(name!("__dict__"))?.extract()
}

pub fn execute(code: &Code) -> PyResult<()> {
    let names = main_names()?;
    evaluate(code, &names, &names, None).map(drop)
}

fn insert_into_path(folder: &OsStr) -> PyResult<()> {
    state::required_sys_attribute(name!("path"))?.call_method(name!("insert"), &[&0.into_py(), &text(folder)]).map(drop)
}

/// Put the program's own folder first on `sys.path`, unless that has been turned off.
fn search_first(folder: impl AsRef<OsStr>) -> PyResult<()> {
    if state::config().safe_path {
        return Ok(());
    }
    let current = || std::env::current_dir().unwrap_or_default().into_os_string();
    SCRIPT_FOLDER.0.get_or_init(|| {
        Some(folder.as_ref().to_owned())
            .filter(|folder| !folder.is_empty())
            .unwrap_or_else(current)
            .to_string_lossy()
            .into_owned()
    });
    insert_into_path(folder.as_ref())
}

/// Let tracebacks quote source that is in no file.
pub fn remember_source(code: &Code, source: &Str, name: &Str) -> PyResult<()> {
    import_from("linecache", "_register_code")?.call(&[code, source, name]).map(drop)
}

fn run_command(command: &OsStr) -> PyResult<()> {
    search_first("")?;
    let mut source = text(command);
    if source
        .chars()
        .find(|&code| code != u32::from('\n'))
        .is_some_and(|code| code == u32::from(' ') || code == u32::from('\t'))
    {
        source = import_from("textwrap", "dedent")?.call(&[&source])?.extract()?;
    }
    let code = Request::new(name!("<string>"), Mode::Exec).compile(&format!("{}\n", source.as_utf8()?))?;
    remember_source(&code, &source, name!("<string>"))?;
    execute(&code)
}

fn run_as_main(module: &Str, sets_argv: bool) -> PyResult<()> {
    import_from("runpy", "_run_module_as_main")?.call(&[module, Bool::of(sets_argv)]).map(drop)
}

fn run_module(name: &OsStr) -> PyResult<()> {
    std::env::current_dir().map_or(Ok(()), search_first)?;
    run_as_main(&text(name), true)
}

/// Whether a path hook takes it: a folder or a zip file.
fn is_importable(path: &Str) -> PyResult<bool> {
    let hooks = state::required_sys_attribute(name!("path_hooks"))?;
    hooks
        .iterate()?
        .try_fold(false, |found, hook| Ok(found || hook?.call(&[path]).catching(exc::ImportError)?.is_some()))
}

fn run_path(given: &Path, skips_first_line: bool) -> PyResult<()> {
    let path = std::env::current_dir().unwrap_or_default().join(given);
    let filename = text(&path);
    // Asking the hooks about a pipe would take bytes out of it.
    if (path.is_file() || path.is_dir() || !path.exists()) && is_importable(&filename)? {
        insert_into_path(path.as_os_str())?;
        return run_as_main(name!("__main__"), false);
    }
    search_first(path.canonicalize().unwrap_or_else(|_| path.clone()).parent().unwrap_or(Path::new("")))?;
    let content = std::fs::read(&path).or_else(|error| {
        let reason = os_error(error.raw_os_error().unwrap_or(libc::EIO), None).catch().str()?;
        let program = text(state::config().original_argv.first().map_or(OsStr::new("krait"), |program| program));
        report::write_stderr(&format!("{program}: can't open file {}: {reason}\n", filename.repr()?));
        Err(exc::SystemExit.raise_with(2))
    })?;
    let is_compiled = path.extension().is_some_and(|extension| extension == "pyc");
    let loader = import_from(
        "_frozen_importlib_external",
        if is_compiled { "SourcelessFileLoader" } else { "SourceFileLoader" },
    )?;
    main_names()?.set_str("__loader__", loader.call(&[name!("__main__"), &filename])?)?;
    if is_compiled {
        let code = content.strip_prefix(&krait_bytecode::marshal::MAGIC).and(content.get(PYC_HEADER_SIZE..));
        let code = marshal::loads(code.ok_or_else(|| error!(RuntimeError, "Bad magic number in .pyc file"))?, true)?;
        return run_file(
            code.downcast().ok_or_else(|| error!(RuntimeError, "Bad code object in .pyc file"))?,
            &filename,
        );
    }
    let start =
        if skips_first_line { content.iter().position(|&byte| byte == b'\n').unwrap_or(content.len()) } else { 0 };
    run_source(&content[start..], &filename)
}

fn run_standard_input() -> PyResult<()> {
    search_first("")?;
    let mut content = Vec::new();
    std::io::stdin()
        .read_to_end(&mut content)
        .map_err(|error| os_error(error.raw_os_error().unwrap_or(libc::EIO), None))?;
    run_source(&content, name!("<stdin>"))
}

fn run_source(content: &[u8], filename: &Str) -> PyResult<()> {
    let request = Request::new(filename, Mode::Exec);
    run_file(&*request.compile(&request.decode(content, true)?)?, filename)
}

fn run_file(code: &Code, filename: &Str) -> PyResult<()> {
    main_names()?.set_str("__file__", filename)?;
    main_names()?.set_str("__cached__", ())?;
    execute(code)
}
