//! Showing exceptions that nothing caught.

use std::io::Write;

use krait_object::prelude::*;
use krait_object::runtime::hooks::import_from;
use krait_object::types::exceptions::SystemExit;
use krait_object::types::struct_sequence::StructSequence;

use crate::frame::Frame;
use crate::objects::traceback::Traceback;
use crate::state;

pub static UNRAISABLE_ARGUMENTS: StructSequence = StructSequence::new(
    c"UnraisableHookArgs",
    c"What sys.unraisablehook is told.",
    &["exc_type", "exc_value", "exc_traceback", "err_msg", "object"],
);

/// Write to `sys.stderr`, or straight to the descriptor if that fails.
pub fn write_stderr(text: &str) {
    let stream = state::sys_attribute(name!("stderr"));
    if stream.as_ref().is_some_and(|stream| stream.is_none()) {
        return;
    }
    let written = stream.and_then(|stream| {
        stream.call_method(name!("write"), &[&text.into_py()]).ignoring_errors()?;
        Some(stream.call_method(name!("flush"), &[]).ignoring_errors())
    });
    if written.is_none() {
        _ = std::io::stderr().write_all(text.as_bytes());
    }
}

/// A traceback and message made without the library, for when that cannot be used.
pub fn describe(exception: &BaseException) -> String {
    let first = exception.traceback.get().and_then(|first| first.downcast_into::<Traceback>().ok());
    let mut text = if first.is_some() { "Traceback (most recent call last):\n".to_owned() } else { String::new() };
    for entry in std::iter::successors(first, |entry| entry.next.get()) {
        let (code, line) = (entry.frame.frame().code.clone(), entry.line().unwrap_or(-1));
        let file = code.filename.get().to_string();
        text += &format!("  File \"{file}\", line {line}, in {}\n", code.name);
        let source = std::fs::read_to_string(&file).unwrap_or_default();
        text.extend(source.lines().nth((line - 1) as usize).map(|line| format!("    {}\n", line.trim())));
    }
    let message =
        exception.str().ignoring_errors().map_or("<exception str() failed>".to_owned(), |message| message.to_string());
    format!("{text}{}{}{message}\n", exception.class().dotted_name(), if message.is_empty() { "" } else { ": " })
}

/// What `sys.__excepthook__` does.
pub fn display(exception: &Object) {
    // The library would print to standard output instead.
    if state::sys_attribute(name!("stderr")).is_some_and(|stream| stream.is_none()) {
        return;
    }
    if import_from("traceback", "_print_exception_bltin")
        .and_then(|print| print.call(&[exception]))
        .ignoring_errors()
        .is_none()
    {
        let complaint =
            || format!("TypeError: print_exception(): Exception expected for value, {} found\n", exception.type_name());
        write_stderr(&exception.downcast().map_or_else(complaint, describe));
    }
    write_stderr("");
}

/// The status that a `SystemExit` asks for. Anything but a number or `None` is printed.
fn exit_status(exit: &SystemExit) -> i32 {
    let code = exit.getattr(name!("code")).ignoring_errors().into_py();
    match code.downcast::<Int>() {
        Some(status) => status.to_primitive::<i64>().map_or(-1, |status| status as i32),
        None if code.is_none() => 0,
        None => {
            write_stderr(&format!("{}\n", code.str().ignoring_errors().unwrap_or_else(Str::empty)));
            1
        }
    }
}

/// Pass an exception that has left the main program to `sys.excepthook`. Returns a status if the process should
/// exit: on a `SystemExit`, if `may_exit`.
pub fn uncaught(raised: Raised, may_exit: bool) -> Option<i32> {
    let exception = raised.catch();
    if let Some(exit) = exception.downcast().filter(|_| may_exit) {
        return Some(exit_status(exit));
    }
    let details = [exception.class().to_obj(), exception.to_obj(), exception.traceback.get().into_py()];
    for (name, value) in
        ["last_type", "last_value", "last_traceback"].into_iter().zip(&details).chain([("last_exc", &details[1])])
    {
        state::set_sys_attribute(name, value).ignoring_errors();
    }
    match state::sys_attribute(name!("excepthook")).map(|hook| hook.call(borrowed(&details))) {
        Some(Ok(_)) => return None,
        Some(Err(raised)) => {
            let failure = raised.catch();
            if let Some(exit) = failure.downcast() {
                return Some(exit_status(exit));
            }
            write_stderr("Error in sys.excepthook:\n");
            display(&failure);
            write_stderr("\nOriginal exception was:\n");
        }
        None => write_stderr("sys.excepthook is missing\n"),
    }
    display(&exception);
    None
}

/// What `sys.__unraisablehook__` does.
pub fn display_unraisable(exception: Option<&BaseException>, message: Option<&str>, object: Option<&Object>) {
    let shown = object.map(|object| {
        object.repr().ignoring_errors().map_or("<object repr() failed>".to_owned(), |text| text.to_string())
    });
    let heading = match (message, shown) {
        (message, Some(shown)) => format!("{}: {shown}\n", message.unwrap_or("Exception ignored in")),
        (Some(message), None) => format!("{message}:\n"),
        (None, None) => String::new(),
    };
    write_stderr(&(heading + &exception.map(describe).unwrap_or_default()));
}

/// Pass an exception that has nowhere to go to `sys.unraisablehook`.
pub(crate) fn unraisable(exception: &BaseException, message: Option<&str>, object: Option<&Object>) {
    if let Some(frame) = Frame::current().filter(|_| !exception.traceback.is_set()) {
        Traceback::add(exception, frame);
    }
    let Some(hook) = state::sys_attribute(name!("unraisablehook")).filter(|hook| !hook.is_none()) else {
        return display_unraisable(Some(exception), message, object);
    };
    let details = [
        exception.class().to_obj(),
        exception.to_obj(),
        exception.traceback.get().into_py(),
        message.into_py(),
        object.into_py(),
    ];
    if let Err(raised) = UNRAISABLE_ARGUMENTS.make(details).and_then(|details| hook.call(&[&details])) {
        display_unraisable(Some(&raised.catch()), Some("Exception ignored in sys.unraisablehook"), Some(&hook));
    }
}
