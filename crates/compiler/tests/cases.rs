//! Compiles each program in `cases/` and compares the outcome with the listing under it, which is CPython 3.14's.
//!
//! A case is `=== title`, the source, `---` and the listing. Words in brackets after the title are options. In a
//! listing, `@line:column-line:column` is the location of the instructions that follow.

use std::fmt::Write;

use krait_bytecode::exception_table::Handlers;
use krait_bytecode::{Code, Constant, Location, location_table};
use krait_compiler::{Options, compile_source};
use krait_syntax::Mode;

fn constants(items: &[Constant]) -> String {
    items.iter().map(constant).collect::<Vec<_>>().join(", ")
}

fn constant(value: &Constant) -> String {
    match value {
        Constant::None => "None".to_owned(),
        Constant::Ellipsis => "...".to_owned(),
        Constant::Bool(value) => value.to_string(),
        Constant::Int(value) => value.to_string(),
        Constant::BigInt(value) => value.to_string(),
        Constant::Float(value) => format!("{value:?}"),
        Constant::Complex(real, imaginary) => format!("complex({real:?}, {imaginary:?})"),
        Constant::Str(text) => format!("'{}'", text.escape_ascii()),
        Constant::Bytes(bytes) => format!("b'{}'", bytes.escape_ascii()),
        Constant::Tuple(items) => format!("({})", constants(items)),
        Constant::FrozenSet(items) => format!("{{{}}}", constants(items)),
        Constant::Slice(parts) => format!("slice({})", constants(&**parts)),
        Constant::Code(code) => format!("<{}>", code.name),
    }
}

fn list(out: &mut String, code: &Code) -> std::fmt::Result {
    let Code { qualname, arg_count, posonly_arg_count, kwonly_arg_count, stack_size, .. } = code;
    write!(out, "code {qualname} flags={:#x} stack={stack_size} ", code.flags.bits())?;
    write!(out, "args={arg_count},{posonly_arg_count},{kwonly_arg_count} names=[{}] slots=[", code.names.join(" "))?;
    for (name, kind) in code.local_names.iter().zip(&code.local_kinds) {
        write!(out, " {name}:{:x}", kind.bits())?;
    }
    write!(out, " ] constants=[{}]", constants(&code.constants))?;
    let mut previous = None;
    for instruction in code.instructions().map(Result::unwrap) {
        let location = location_table::find(&code.location_table, code.first_line, instruction.offset);
        if previous.replace(location) != Some(location) {
            let Location { line, column, end_line, end_column } = location;
            if line < 0 { write!(out, " @none") } else { write!(out, " @{line}:{column}-{end_line}:{end_column}") }?;
        }
        write!(out, " {}", instruction.opcode.name())?;
        match instruction.target() {
            Some(target) => write!(out, ">{target}")?,
            None if instruction.opcode.has_arg() => write!(out, "({})", instruction.arg)?,
            None => {}
        }
    }
    for each in Handlers::new(&code.exception_table) {
        write!(out, " handler({}..{}>{},{},{})", each.start, each.end, each.target, each.depth, each.push_lasti)?;
    }
    for value in &code.constants {
        if let Constant::Code(inner) = value {
            out.push('\n');
            list(out, inner)?;
        }
    }
    Ok(())
}

fn outcome(title: &str, source: &str) -> String {
    let modes = [("[eval]", Mode::Eval), ("[single]", Mode::Single)];
    let mode = modes.into_iter().find(|(word, _)| title.contains(word)).map_or(Mode::Exec, |(_, mode)| mode);
    let optimize = if title.contains("[-OO]") { 2 } else { 0 };
    let options = Options { optimize, allow_top_level_await: title.contains("[await]"), ..Options::default() };
    let mut warnings = Vec::new();
    match compile_source(source, &krait_syntax::Options { mode, ..Default::default() }, &options, &mut warnings) {
        Err(error) => {
            format!("error {}:{}-{}:{} {}", error.line, error.offset, error.end_line, error.end_offset, error.message)
        }
        Ok(code) if warnings.is_empty() => {
            let mut listing = String::new();
            list(&mut listing, &code).unwrap();
            listing
        }
        Ok(_) => warnings.iter().map(|each| format!("warning {} {}\n", each.span.line, each.message)).collect(),
    }
}

fn check(file: &str) {
    assert!(file.starts_with("=== "));
    for case in file.split("=== ").skip(1) {
        let (title, rest) = case.split_once('\n').unwrap();
        let (source, expected) = rest.split_once("---\n").unwrap();
        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        assert_eq!(words(&outcome(title, source)), words(expected), "{title}");
    }
}

#[test]
fn code_objects_are_cpythons() {
    check(include_str!("cases/code.txt"));
}

#[test]
fn errors_and_warnings_are_cpythons() {
    check(include_str!("cases/diagnostics.txt"));
}
