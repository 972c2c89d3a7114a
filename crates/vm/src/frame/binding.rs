//! Matching a call's arguments to a Python function's parameters.

use krait_bytecode::CodeFlags;
use krait_object::prelude::*;
use krait_object::protocol::suggestion::did_you_mean;
use krait_object::runtime::thread::ThreadState;

use super::{Continuation, Frame, stack};
use crate::objects::function::Function;

/// Push and link a frame for a call of `function`, with `receiver`, if there is one, before the arguments.
#[inline]
pub fn enter<'a>(
    thread: &ThreadState,
    function: &Function,
    receiver: Option<&Object>,
    args: Args,
    continuation: Continuation,
) -> PyResult<&'a Frame> {
    let code = function.code.get();
    code.program()?;
    // SAFETY: just translated; on failure the frame is still unlinked.
    unsafe {
        let frame = stack::push(thread, function.to_ref(), code, 0, continuation)?;
        match bind(frame, receiver, args).and_then(|()| frame.link(thread)) {
            Ok(()) => Ok(frame),
            Err(raised) => {
                stack::pop(thread, frame, frame.code.variable_count());
                Err(raised)
            }
        }
    }
}

#[inline(always)]
fn bind(frame: &Frame, receiver: Option<&Object>, args: Args) -> PyResult<()> {
    let (positional, skipped) = (args.positional(), usize::from(receiver.is_some()));
    let declared = frame.code.arg_count as usize;
    if skipped > declared {
        return args.with_first(receiver.into_py().as_object(), |args| bind_without_receiver(frame, args));
    }
    let registers = &frame.registers()[..declared];
    if let Some(receiver) = receiver {
        std::mem::forget(registers[0].replace(receiver.to_obj()));
    }
    for (register, value) in registers[skipped..].iter().zip(positional) {
        std::mem::forget(register.replace(value.to_obj()));
    }
    let given = skipped + positional.len();
    if frame.code.takes_exactly(given) && !args.has_keywords() { Ok(()) } else { bind_the_rest(frame, args, given) }
}

#[inline(never)]
fn bind_without_receiver(frame: &Frame, args: Args) -> PyResult<()> {
    bind(frame, None, args)
}

/// With the declared positional arguments in place: extra ones, keywords and defaults.
#[inline(never)]
fn bind_the_rest(frame: &Frame, args: Args, given: usize) -> PyResult<()> {
    let (code, registers) = (&frame.code, frame.registers());
    let declared = code.arg_count as usize;
    let named = declared + code.keyword_only_count as usize;
    let takes_extra = code.has_flag(CodeFlags::VARARGS);
    if takes_extra {
        let positional = args.positional();
        registers[named]
            .set(Tuple::from_slice(&positional[positional.len() - given.saturating_sub(declared)..]).into_obj());
    }
    let extra_keywords = code.has_flag(CodeFlags::VARKEYWORDS).then(Dict::new);
    if args.has_keywords() {
        bind_keywords(frame, args, extra_keywords.as_deref())?;
    }
    if let Some(keywords) = extra_keywords {
        registers[named + usize::from(takes_extra)].set(keywords.into_obj());
    }
    if given > declared && !takes_extra {
        return Err(too_many(frame, given));
    }
    if given < declared {
        let defaults = frame.function.defaults.get();
        let defaults = defaults.as_ref().map_or(&[][..], |defaults| defaults.as_slice());
        for (register, default) in registers[given..declared].iter().rev().zip(defaults.iter().rev()) {
            if !register.is_set() {
                register.set(default.to_obj());
            }
        }
        require(frame, given..declared, "positional")?;
    }
    if named > declared {
        let defaults = frame.function.keyword_defaults.get();
        for (register, name) in registers[..named].iter().zip(code.variable_names.iter()).skip(declared) {
            if let Some(defaults) = defaults.as_ref().filter(|_| !register.is_set()) {
                register.set(defaults.get(name)?);
            }
        }
        require(frame, declared..named, "keyword-only")?;
    }
    Ok(())
}

fn bind_keywords(frame: &Frame, args: Args, extra: Option<&Dict>) -> PyResult<()> {
    let code = &frame.code;
    let first = code.positional_only_count as usize;
    let names = &code.variable_names.as_slice()[first..(code.arg_count + code.keyword_only_count) as usize];
    for (keyword, value) in args.keywords() {
        let mut index = names.iter().position(|name| name.is(keyword));
        // The names are interned, so an interned keyword is one of them or differs from all.
        if index.is_none() && !keyword.is_interned() {
            for (position, name) in names.iter().enumerate().rev() {
                index = keyword.equals(name)?.then_some(position).or(index);
            }
        }
        match (index.map(|index| &frame.registers()[first + index]), extra) {
            (Some(register), _) if register.is_set() => {
                raise!(
                    TypeError,
                    "{}() got multiple values for argument '{keyword}'",
                    frame.function.qualified_name.get()
                );
            }
            (Some(register), _) => register.set(value.to_obj()),
            (None, Some(extra)) => extra.set(keyword, value)?,
            (None, None) => return Err(unexpected(frame, args, keyword)),
        }
    }
    Ok(())
}

#[cold]
fn unexpected(frame: &Frame, args: Args, keyword: &Str) -> Raised {
    let (code, function) = (&frame.code, frame.function.qualified_name.get());
    let names: Vec<String> = (0..(code.arg_count + code.keyword_only_count) as usize)
        .map(|index| code.variable_name(index).to_string())
        .collect();
    let (positional_only, others) = names.split_at(code.positional_only_count as usize);
    let is_given = |name: &&String| args.keywords().any(|(keyword, _)| *keyword == ***name);
    let misused: Vec<&str> = positional_only.iter().filter(is_given).map(String::as_str).collect();
    if !misused.is_empty() {
        return error!(
            TypeError,
            "{function}() got some positional-only arguments passed as keyword arguments: '{}'",
            misused.join(", ")
        );
    }
    let hint = did_you_mean(&keyword.to_string(), others.iter().map(String::as_str));
    error!(TypeError, "{function}() got an unexpected keyword argument '{keyword}'{hint}")
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

#[inline]
fn require(frame: &Frame, parameters: std::ops::Range<usize>, kind: &str) -> PyResult<()> {
    if frame.registers()[parameters.clone()].iter().all(Field::is_set) {
        Ok(())
    } else {
        Err(missing(frame, parameters, kind))
    }
}

#[cold]
fn missing(frame: &Frame, parameters: std::ops::Range<usize>, kind: &str) -> Raised {
    let absent = parameters.filter(|&index| !frame.registers()[index].is_set());
    let names: Vec<String> = absent.map(|index| format!("'{}'", frame.code.variable_name(index))).collect();
    let listed = match &names[..] {
        [first, second] => format!("{first} and {second}"),
        [others @ .., last] if !others.is_empty() => format!("{}, and {last}", others.join(", ")),
        _ => names.concat(),
    };
    let (function, count) = (frame.function.qualified_name.get(), names.len());
    error!(TypeError, "{function}() missing {count} required {kind} argument{}: {listed}", plural(count))
}

#[cold]
fn too_many(frame: &Frame, given: usize) -> Raised {
    let declared = frame.code.arg_count as usize;
    let keyword_only = &frame.registers()[declared..][..frame.code.keyword_only_count as usize];
    let keywords = keyword_only.iter().filter(|register| register.is_set()).count();
    let takes = match frame.function.defaults.get().map_or(0, |defaults| defaults.len()) {
        0 => format!("{declared} positional argument{}", plural(declared)),
        defaults => format!("from {} to {declared} positional arguments", declared as isize - defaults as isize),
    };
    let got = match keywords {
        0 => format!("{given} {}", if given == 1 { "was" } else { "were" }),
        _ => format!(
            "{given} positional argument{} (and {keywords} keyword-only argument{}) were",
            plural(given),
            plural(keywords)
        ),
    };
    error!(TypeError, "{}() takes {takes} but {got} given", frame.function.qualified_name.get())
}
