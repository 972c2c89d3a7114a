//! The basic interactive prompt: read a statement, run it, show its value.

use krait_object::prelude::*;
use krait_object::runtime::hooks::import_from;
use krait_vm::{Code, config, lifetime, report, state};

use crate::program::{execute, remember_source};

pub fn greet() -> PyResult<()> {
    if !state::config().quiet {
        let advice = "Type \"help\", \"copyright\", \"credits\" or \"license\" for more information.";
        report::write_stderr(&format!("Python {} on linux\n{advice}\n", config::version_text()));
    }
    Ok(())
}

/// Show `sys.ps1` or `sys.ps2`, and read a line, which is empty at the end of the input.
fn read_line(prompt: &Str) -> PyResult<Ref<Str>> {
    lifetime::flush_quietly(name!("stdout"));
    let prompt = state::sys_attribute(prompt).and_then(|prompt| prompt.str().ignoring_errors());
    report::write_stderr(&prompt.map(|prompt| prompt.to_string()).unwrap_or_default());
    state::required_sys_attribute(name!("stdin"))?.call_method(name!("readline"), &[])?.extract()
}

/// Read lines until they make a statement, and compile it; `None` at the end of the input.
fn read_statement(compiler: &Object, filename: &Str) -> PyResult<Option<Ref<Code>>> {
    let mut source = Str::empty();
    loop {
        let line = read_line(if source.is_empty() { name!("ps1") } else { name!("ps2") })?;
        if line.is_empty() {
            report::write_stderr("\n");
            if source.is_empty() {
                return Ok(None);
            }
        }
        source.append(if line.is_empty() { name!("\n") } else { &line })?;
        let typed = source.call_method(name!("removesuffix"), &[name!("\n")])?;
        let code = compiler.call(&[&typed, filename, name!("single")])?;
        if let Some(code) = code.downcast::<Code>() {
            return remember_source(code, &source, name!("<stdin>")).map(|()| Some(code.to_ref()));
        }
        if line.is_empty() {
            raise!(SyntaxError, "unexpected EOF while parsing");
        }
    }
}

pub fn interact() -> PyResult<()> {
    for (name, prompt) in [("ps1", ">>> "), ("ps2", "... ")] {
        state::set_sys_attribute(name, state::sys_attribute(&Str::interned(name)).unwrap_or_else(|| prompt.into_py()))?;
    }
    // It remembers `from __future__` imports, and knows an unfinished statement from a wrong one.
    let compiler = import_from("codeop", "CommandCompiler")?.call(&[])?;
    for count in 0usize.. {
        let outcome = match read_statement(&compiler, &Str::new(&format!("<stdin-{count}>"))) {
            Ok(Some(code)) => execute(&code),
            Ok(None) => break,
            // Input that cannot be read now never will be.
            Err(raised)
                if !raised.matches(exc::SyntaxError)
                    && !raised.matches(exc::UnicodeError)
                    && raised.matches(exc::Exception) =>
            {
                return Err(raised);
            }
            Err(raised) => {
                let exception = raised.catch();
                exception.traceback.clear();
                Err(krait_object::runtime::error::restore(exception))
            }
        };
        match outcome {
            Err(raised) if raised.matches(exc::SystemExit) => return Err(raised),
            Err(raised) => _ = report::uncaught(raised, false),
            Ok(()) => {}
        }
    }
    Ok(())
}
