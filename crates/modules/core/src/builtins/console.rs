//! `print`, `input` and `breakpoint`.

use krait_object::prelude::*;
use krait_vm::state::{audit, required_sys_attribute};

fn separator<'a>(parameter: &str, given: Option<&'a Object>, default: &'a Str) -> PyResult<&'a Object> {
    match given {
        Some(other) if !other.is_a::<Str>() => {
            raise!(TypeError, "{parameter} must be None or a string, not {}", other.type_name())
        }
        given => Ok(given.unwrap_or(default)),
    }
}

fn write(file: &Object, value: &Object) -> PyResult<()> {
    file.call_method(name!("write"), &[&*value.str()?]).map(drop)
}

fn standard_stream(name: &Str) -> PyResult<Obj> {
    Some(required_sys_attribute(name)?)
        .filter(|stream| !stream.is_none())
        .ok_or_else(|| error!(RuntimeError, "lost sys.{name}"))
}

#[pyfunctions]
impl Functions {
    /// Write the values to a text file, sys.stdout unless given, with a space between them and a newline after.
    #[sig(*args, sep = None, end = None, file = None, flush = False)]
    fn print(
        values: &[&Object],
        sep: Option<&Object>,
        end: Option<&Object>,
        file: Option<Obj>,
        flush: bool,
    ) -> PyResult<()> {
        let file = file.map_or_else(|| required_sys_attribute(name!("stdout")), Ok)?;
        if file.is_none() {
            return Ok(());
        }
        let (sep, end) = (separator("sep", sep, name!(" "))?, separator("end", end, name!("\n"))?);
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                write(&file, sep)?;
            }
            write(&file, value)?;
        }
        write(&file, end)?;
        if flush { file.call_method(name!("flush"), &[]).map(drop) } else { Ok(()) }
    }

    /// Show the prompt, and read a line from sys.stdin without its newline. At the end of the input, raise EOFError.
    fn input(prompt: Option<&Object>) -> PyResult<Obj> {
        let (input, output) = (standard_stream(name!("stdin"))?, standard_stream(name!("stdout"))?);
        audit("builtins.input", &[prompt.unwrap_or(none())])?;
        standard_stream(name!("stderr"))?.call_method(name!("flush"), &[]).ignoring_errors();
        prompt.map_or(Ok(()), |prompt| write(&output, prompt))?;
        output.call_method(name!("flush"), &[]).ignoring_errors();
        let line = input.call_method(name!("readline"), &[])?;
        let newline = match line.downcast::<Bytes>() {
            Some(_) => b"\n"[..].into_py(),
            None if line.is_a::<Str>() => name!("\n").to_obj(),
            None => raise!(TypeError, "object.readline() returned non-string"),
        };
        if line.length()? == 0 {
            raise!(EOFError, "EOF when reading a line");
        }
        line.call_method(name!("removesuffix"), &[&newline])
    }

    /// Call sys.breakpointhook, which starts pdb unless it has been replaced.
    fn breakpoint(args: Args) -> PyResult<Obj> {
        let hook = required_sys_attribute(name!("breakpointhook"))?;
        audit("builtins.breakpoint", &[&hook])?;
        hook.call_with(args)
    }
}
