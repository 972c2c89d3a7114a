//! The methods of `code`.

use krait_bytecode::location_table::Entries;
use krait_bytecode::{CodeFlags, Instructions, LocalKind, Opcode};
use krait_object::prelude::*;
use krait_object::runtime::hooks::{audit, warn};

use super::code::{Code, CodeParts};

/// The frame's variables, from the three lists in which programs give them. A parameter may also be a cell.
fn merge_variables(parts: &mut CodeParts, [locals, cells, free]: [&Tuple; 3]) -> PyResult<()> {
    let mut variables: Vec<(&Object, LocalKind)> = locals.iter().map(|name| (name, LocalKind::LOCAL)).collect();
    for cell in cells.iter() {
        match variables[..locals.len()].iter_mut().find(|(name, _)| name.downcast::<Str>() == cell.downcast()) {
            Some((_, kind)) => *kind |= LocalKind::CELL,
            None => variables.push((cell, LocalKind::CELL)),
        }
    }
    variables.extend(free.iter().map(|name| (name, LocalKind::FREE)));
    // The variables of comprehensions inlined into a module or class body are known only by how they are saved.
    let saved = Instructions::new(parts.bytecode.as_slice())
        .flatten()
        .filter(|instruction| instruction.opcode == Opcode::LoadFastAndClear);
    for index in saved.filter(|_| parts.flags & CodeFlags::OPTIMIZED.bits() == 0).map(|instruction| instruction.arg) {
        let variable = variables.get_mut(index as usize);
        variable.ok_or_else(|| error!(ValueError, "code: LOAD_FAST_AND_CLEAR oparg {index} out of range"))?.1 |=
            LocalKind::HIDDEN;
    }
    parts.variable_names = Tuple::collect(variables.iter().map(|(name, _)| *name));
    parts.variable_kinds = Bytes::new(&variables.iter().map(|(_, kind)| kind.bits()).collect::<Vec<_>>());
    Ok(())
}

fn count(what: &str, value: i32) -> PyResult<u32> {
    u32::try_from(value).map_err(|_| error!(ValueError, "{what} must not be negative"))
}

fn check_local_count(declared: u32, locals: &Tuple) -> PyResult<()> {
    if declared as usize == locals.len() {
        Ok(())
    } else {
        Err(error!(ValueError, "code: co_nlocals != len(co_varnames)"))
    }
}

/// Whether two constants can stand in for each other, which `1`, `1.0` and `True` cannot, nor `0.0` and `-0.0`.
fn is_same_constant(left: &Object, right: &Object) -> PyResult<bool> {
    krait_object::runtime::thread::check_stack(" in comparison")?;
    match (left.downcast::<Tuple>(), right.downcast::<Tuple>()) {
        _ if !left.class().is(right.class()) => Ok(false),
        (Some(left), Some(right)) if left.len() == right.len() => left
            .iter()
            .zip(right.iter())
            .try_fold(true, |same, (left, right)| Ok(same && is_same_constant(left, right)?)),
        _ if left.is_a::<Float>() || left.is_a::<krait_object::types::complex::Complex>() => {
            Ok(left.equals(right)? && *left.repr()? == *right.repr()?)
        }
        _ => left.equals(right),
    }
}

impl Code {
    fn variables_of_kind(&self, kind: LocalKind) -> Ref<Tuple> {
        let indices = (0..self.variable_count()).filter(|&index| self.variable_kind(index).intersects(kind));
        Tuple::collect(indices.map(|index| self.variable_name(index)).collect::<Vec<_>>())
    }

    fn locations(&self) -> Entries<'_> {
        Entries::new(self.location_table.as_slice(), self.first_line)
    }

    /// Everything that equality depends on but the constants.
    fn identity(&self) -> Obj {
        let numbers =
            (self.arg_count, self.positional_only_count, self.keyword_only_count, self.flags, self.first_line);
        let tables = (&self.bytecode, &self.location_table, &self.exception_table);
        (&self.name, numbers, tables, &self.names, &self.variable_names).into_py()
    }
}

#[pymethods]
impl Code {
    fn __new__(
        _class: &Type,
        argcount: i32,
        posonlyargcount: i32,
        kwonlyargcount: i32,
        nlocals: i32,
        stacksize: i32,
        flags: i32,
        codestring: Ref<Bytes>,
        constants: Ref<Tuple>,
        names: Ref<Tuple>,
        varnames: &Tuple,
        filename: Ref<Str>,
        name: Ref<Str>,
        qualname: Ref<Str>,
        firstlineno: i32,
        linetable: Ref<Bytes>,
        exceptiontable: Ref<Bytes>,
        freevars: Option<&Tuple>,
        cellvars: Option<&Tuple>,
    ) -> PyResult<Ref<Code>> {
        audit("code.__new__", &[&codestring, &filename, &name])?;
        let empty = Tuple::empty();
        let mut parts = CodeParts {
            arg_count: count("code: argcount", argcount)?,
            positional_only_count: count("code: posonlyargcount", posonlyargcount)?,
            keyword_only_count: count("code: kwonlyargcount", kwonlyargcount)?,
            stack_size: count("code: stacksize", stacksize)?,
            flags: count("code: flags", flags)?,
            bytecode: codestring,
            constants,
            names,
            variable_names: empty.clone(),
            variable_kinds: Bytes::new(&[]),
            filename,
            name,
            qualified_name: qualname,
            first_line: firstlineno,
            location_table: linetable,
            exception_table: exceptiontable,
        };
        check_local_count(count("code: nlocals", nlocals)?, varnames)?;
        merge_variables(&mut parts, [varnames, cellvars.unwrap_or(&empty), freevars.unwrap_or(&empty)])?;
        parts.build()
    }

    /// Copy the code object with some fields changed.
    #[sig(
        *, co_argcount = _, co_posonlyargcount = _, co_kwonlyargcount = _, co_nlocals = _, co_stacksize = _, co_flags = _,
        co_firstlineno = _, co_code = _, co_consts = _, co_names = _, co_varnames = _, co_freevars = _, co_cellvars = _,
        co_filename = _, co_name = _, co_qualname = _, co_linetable = _, co_exceptiontable = _
    )]
    fn replace(
        &self,
        arg_count: Option<i32>,
        positional_only: Option<i32>,
        keyword_only: Option<i32>,
        local_count: Option<i32>,
        stack_size: Option<i32>,
        flags: Option<i32>,
        first_line: Option<i32>,
        bytecode: Option<Ref<Bytes>>,
        constants: Option<Ref<Tuple>>,
        names: Option<Ref<Tuple>>,
        locals: Option<Ref<Tuple>>,
        free: Option<Ref<Tuple>>,
        cells: Option<Ref<Tuple>>,
        filename: Option<Ref<Str>>,
        name: Option<Ref<Str>>,
        qualified_name: Option<Ref<Str>>,
        location_table: Option<Ref<Bytes>>,
        exception_table: Option<Ref<Bytes>>,
    ) -> PyResult<Ref<Code>> {
        let number = |field: &str, new: Option<i32>, old: u32| {
            new.map_or(Ok(old), |new| {
                u32::try_from(new).map_err(|_| error!(ValueError, "{field} must be a positive integer"))
            })
        };
        let old = self.parts();
        let mut parts = CodeParts {
            arg_count: number("co_argcount", arg_count, old.arg_count)?,
            positional_only_count: number("co_posonlyargcount", positional_only, old.positional_only_count)?,
            keyword_only_count: number("co_kwonlyargcount", keyword_only, old.keyword_only_count)?,
            stack_size: number("co_stacksize", stack_size, old.stack_size)?,
            flags: number("co_flags", flags, old.flags)?,
            first_line: number("co_firstlineno", first_line, old.first_line as u32)? as i32,
            bytecode: bytecode.unwrap_or(old.bytecode),
            constants: constants.unwrap_or(old.constants),
            names: names.unwrap_or(old.names),
            filename: filename.unwrap_or(old.filename),
            name: name.unwrap_or(old.name),
            qualified_name: qualified_name.unwrap_or(old.qualified_name),
            location_table: location_table.unwrap_or(old.location_table),
            exception_table: exception_table.unwrap_or(old.exception_table),
            ..old
        };
        let has_new_variables = locals.is_some() || cells.is_some() || free.is_some();
        let locals = locals.unwrap_or_else(|| self.co_varnames());
        check_local_count(number("co_nlocals", local_count, self.co_varnames().len() as u32)?, &locals)?;
        if has_new_variables {
            merge_variables(
                &mut parts,
                [&locals, &cells.unwrap_or_else(|| self.co_cellvars()), &free.unwrap_or_else(|| self.co_freevars())],
            )?;
        }
        parts.build()
    }

    /// The same as replace().
    fn __replace__(&self, args: Args) -> PyResult<Obj> {
        self.getattr(name!("replace"))?.call_with(args)
    }

    fn __repr__(&self) -> String {
        format!(
            "<code object {} at {:#x}, file \"{}\", line {}>",
            self.name,
            self.id(),
            self.filename.get(),
            self.first_line
        )
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        let is_equal = |other: &Code| {
            Ok(self.identity().equals(&other.identity())? && is_same_constant(&self.constants, &other.constants)?)
        };
        Ok(op.by_equality(other.downcast().filter(|_| op.is_equality()).map(is_equal).transpose()?))
    }

    fn __hash__(&self) -> PyResult<isize> {
        (self.identity(), &self.constants).into_py().hash()
    }

    /// Iterate over (start, end, line) for each range of the bytecode that is on one line.
    fn co_lines(&self) -> PyResult<Obj> {
        let mut ranges: Vec<(u32, u32, Option<i32>)> = Vec::new();
        for entry in self.locations() {
            let line = Some(entry.location.line).filter(|&line| line >= 0);
            match ranges.last_mut().filter(|last| last.2 == line) {
                Some(last) => last.1 = entry.end * 2,
                None => ranges.push((entry.start * 2, entry.end * 2, line)),
            }
        }
        ranges.into_py().iterator()
    }

    /// Iterate over (line, end line, column, end column) for each code unit.
    fn co_positions(&self) -> PyResult<Obj> {
        let known = |number: i32| Some(number).filter(|&number| number >= 0);
        let positions = self.locations().flat_map(|entry| {
            let place = entry.location;
            let position = (known(place.line), known(place.end_line), known(place.column), known(place.end_column));
            std::iter::repeat_n(position.into_py(), (entry.end - entry.start) as usize)
        });
        positions.collect::<Vec<_>>().into_py().iterator()
    }

    /// Give the name of the variable that an instruction's argument means.
    #[sig(oparg)]
    fn _varname_from_oparg(&self, index: isize) -> PyResult<&Object> {
        self.variable_names.get(index as usize).ok_or_else(|| error!(IndexError, "tuple index out of range"))
    }

    #[getter]
    fn co_varnames(&self) -> Ref<Tuple> {
        self.variables_of_kind(LocalKind::LOCAL)
    }

    #[getter]
    fn co_cellvars(&self) -> Ref<Tuple> {
        self.variables_of_kind(LocalKind::CELL)
    }

    #[getter]
    fn co_freevars(&self) -> Ref<Tuple> {
        self.variables_of_kind(LocalKind::FREE)
    }

    /// Krait specialises its own form of the code, so the bytecode never changes.
    #[getter]
    fn _co_code_adaptive(&self) -> &Bytes {
        &self.bytecode
    }

    /// The line table as Python 3.9 had it: pairs of steps in the bytecode and in the source.
    #[getter]
    fn co_lnotab(&self) -> PyResult<Ref<Bytes>> {
        warn(exc::DeprecationWarning, "co_lnotab is deprecated, use co_lines instead.")?;
        let (mut table, mut offset, mut line) = (Vec::new(), 0, self.first_line);
        for entry in self.locations().filter(|entry| entry.location.line >= 0) {
            while line != entry.location.line {
                let forward = (entry.start * 2 - offset).min(255);
                offset += forward;
                let down = if offset == entry.start * 2 {
                    entry.location.line.saturating_sub(line).clamp(-128, 127)
                } else {
                    0
                };
                line += down;
                table.extend([forward as u8, down as u8]);
            }
        }
        Ok(Bytes::new(&table))
    }
}
