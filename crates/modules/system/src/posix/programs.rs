//! Starting other programs: `exec`, `posix_spawn` and `system`.

use std::ffi::CString;

use krait_object::prelude::*;

use super::scheduling::Priority;
use crate::arguments::each;
use crate::call::{audit, last_error};
use crate::path::{OsText, Path, PathOrFd};
use crate::signal::SignalSet;
use crate::sys;
use crate::sys::process::{self, FileAction, Spawn, TextArray};

pub const OPEN: i32 = 0;
pub const CLOSE: i32 = 1;
pub const DUP2: i32 = 2;

pub fn c_strings(items: &Object) -> PyResult<Vec<CString>> {
    Ok(each::<OsText>(items)?.into_iter().map(|text| text.0).collect())
}

/// `what` names the parameter in messages.
fn arguments(what: &str, argv: &Object) -> PyResult<TextArray> {
    if !argv.is_a::<List>() && !argv.is_a::<Tuple>() {
        raise!(TypeError, "{what} must be a tuple or list");
    }
    let arguments = c_strings(argv)?;
    match arguments.first() {
        None => raise!(ValueError, "{what} must not be empty"),
        Some(first) if first.is_empty() => raise!(ValueError, "{what} first element cannot be empty"),
        Some(_) => Ok(TextArray::new(arguments)),
    }
}

fn environment(function: &str, mapping: &Object) -> PyResult<TextArray> {
    if !mapping.is_mapping() {
        raise!(TypeError, "{function}: environment must be a mapping object");
    }
    let names = mapping.call_method(name!("keys"), &[])?.to_tuple()?;
    let values = mapping.call_method(name!("values"), &[])?.to_tuple()?;
    let join = |(name, value): (&Object, &Object)| {
        let (name, value) = (name.extract::<OsText>()?, value.extract::<OsText>()?);
        if name.bytes().get(1..).is_none_or(|rest| rest.contains(&b'=')) {
            raise!(ValueError, "illegal environment variable name");
        }
        Ok(OsText::new([name.bytes(), b"=", value.bytes()].concat())?.0)
    };
    names.iter().zip(values.iter()).map(join).collect::<PyResult<_>>().map(TextArray::new)
}

fn file_action(action: &Object) -> PyResult<FileAction> {
    let Some([kind, details @ ..]) = action.downcast().map(Tuple::as_slice) else {
        raise!(TypeError, "Each file_actions element must be a non-empty tuple");
    };
    Ok(match (kind.extract()?, details) {
        (OPEN, [fd, path, flags, mode]) => {
            let path = path.extract::<OsText>()?.0;
            FileAction::Open { fd: fd.extract()?, path, flags: flags.extract()?, mode: mode.extract()? }
        }
        (CLOSE, [fd]) => FileAction::Close(fd.extract()?),
        (DUP2, [fd, target]) => FileAction::Duplicate(fd.extract()?, target.extract()?),
        (OPEN, _) => raise!(TypeError, "An open file_action tuple must have 5 elements"),
        (CLOSE, _) => raise!(TypeError, "A close file_action tuple must have 2 elements"),
        (DUP2, _) => raise!(TypeError, "A dup2 file_action tuple must have 3 elements"),
        _ => raise!(TypeError, "Unknown file_actions identifier"),
    })
}

fn spawn_options(function: &str, keywords: Option<Ref<Dict>>) -> PyResult<Spawn> {
    let mut spawn = Spawn::default();
    for (name, value) in keywords.iter().flat_map(|keywords| keywords.iter()) {
        match name.extract::<&str>()? {
            "file_actions" | "setpgroup" | "scheduler" if value.is_none() => {}
            "file_actions" => spawn.actions = value.to_tuple()?.iter().map(file_action).collect::<PyResult<_>>()?,
            "setpgroup" => spawn.group = Some(value.extract()?),
            "resetids" => spawn.flags |= libc::POSIX_SPAWN_RESETIDS * i32::from(value.is_true()?),
            "setsid" => spawn.flags |= i32::from(libc::POSIX_SPAWN_SETSID) * i32::from(value.is_true()?),
            "setsigmask" => spawn.blocked = Some(value.extract::<SignalSet>()?.0),
            "setsigdef" => spawn.defaulted = Some(value.extract::<SignalSet>()?.0),
            "scheduler" => {
                let Some([policy, priority]) = value.downcast().map(Tuple::as_slice) else {
                    raise!(TypeError, "{function}: scheduler must be a tuple or None");
                };
                spawn.priority = Some(priority.extract::<Priority>()?.0);
                spawn.policy = if policy.is_none() { None } else { Some(policy.extract()?) };
            }
            other => raise!(TypeError, "{function}() got an unexpected keyword argument '{other}'"),
        }
    }
    Ok(spawn)
}

fn spawn(function: &str, path: Path, argv: &Object, env: &Object, keywords: Option<Ref<Dict>>) -> PyResult<i32> {
    let arguments = arguments(&format!("{function}: argv"), argv)?;
    let variables = if env.is_none() { None } else { Some(environment(function, env)?) };
    let options = spawn_options(function, keywords)?;
    audit("os.posix_spawn", (&path.object, argv, env))?;
    options.run(path.text(), function.ends_with('p'), &arguments, variables.as_ref()).map_err(|code| path.error(code))
}

#[pyfunctions]
impl Functions {
    /// Replace this process's program.
    fn execv(path: Path, argv: &Object) -> PyResult<()> {
        let arguments = arguments("execv() arg 2", argv)?;
        audit("os.exec", (&path.object, argv, ()))?;
        process::execute(path.text(), &arguments, None);
        Err(last_error())
    }

    /// Replace this process's program and its environment.
    #[sig(path, argv, env)]
    fn execve(path: PathOrFd, argv: &Object, env: &Object) -> PyResult<()> {
        let (arguments, variables) = (arguments("execve: argv", argv)?, environment("execve", env)?);
        audit("os.exec", (&path.object, argv, env))?;
        match path.fd {
            Some(fd) => process::execute_open_file(fd, &arguments, &variables),
            None => process::execute(path.text(), &arguments, Some(&variables)),
        };
        Err(path.error(sys::errno()))
    }

    /// Start a program, and return its process's id.
    #[sig(path, argv, env, /, **options)]
    fn posix_spawn(path: Path, argv: &Object, env: &Object, options: Option<Ref<Dict>>) -> PyResult<i32> {
        spawn("posix_spawn", path, argv, env, options)
    }

    /// As posix_spawn, looking for the program in PATH.
    #[sig(path, argv, env, /, **options)]
    fn posix_spawnp(path: Path, argv: &Object, env: &Object, options: Option<Ref<Dict>>) -> PyResult<i32> {
        spawn("posix_spawnp", path, argv, env, options)
    }

    /// Run a command in a shell, and return its wait status.
    #[sig(command)]
    fn system(command: OsText) -> PyResult<i32> {
        audit("os.system", (command.bytes(),))?;
        Ok(without_gil(|| process::system(command.text())))
    }

    /// End this process at once, with no clean-up.
    #[sig(status)]
    fn _exit(status: i32) {
        process::_exit(status)
    }

    /// End this process with SIGABRT.
    fn abort() {
        std::process::abort()
    }
}
