//! `code`: compiled Python, exactly as CPython 3.14 would hold it.

use std::cell::{Cell, OnceCell};
use std::ptr::null;

use krait_bytecode::{CodeFlags, LocalKind, Location, location_table};
use krait_object::prelude::*;
use krait_object::types::weakref::WeakList;

use crate::frame::Frame;
use crate::program::{self, Op, Program};

/// A compiled module, class body or function.
#[pyclass(name = "code", doc, export = "PyCode_Type")]
pub struct Code {
    // As CPython's `PyCodeObject`, up to the weak references.
    _size: usize,
    #[get("co_consts")]
    pub constants: Ref<Tuple>,
    /// Interned strings.
    #[get("co_names")]
    pub names: Ref<Tuple>,
    #[get("co_exceptiontable")]
    pub exception_table: Ref<Bytes>,
    #[get("co_flags")]
    pub flags: u32,
    #[get("co_argcount")]
    pub arg_count: u32,
    #[get("co_posonlyargcount")]
    pub positional_only_count: u32,
    #[get("co_kwonlyargcount")]
    pub keyword_only_count: u32,
    #[get("co_stacksize")]
    pub stack_size: u32,
    #[get("co_firstlineno")]
    pub first_line: i32,
    variable_count: u32,
    /// Zero until it is translated.
    register_count: Cell<u32>,
    #[get("co_nlocals")]
    local_count: u32,
    _cell_count: u32,
    free_count: u32,
    /// The one number of positional arguments that needs no more binding, once it is translated; else the largest.
    plain_arity: Cell<u32>,
    /// Interned strings.
    pub variable_names: Ref<Tuple>,
    /// A [`LocalKind`] for each name.
    pub variable_kinds: Ref<Bytes>,
    #[get("co_filename")]
    pub filename: Var<Str>,
    #[get("co_name")]
    pub name: Ref<Str>,
    #[get("co_qualname")]
    pub qualified_name: Ref<Str>,
    #[get("co_linetable")]
    pub location_table: Ref<Bytes>,
    #[weaklist]
    weak_references: WeakList,

    first_op: Cell<*const Op>,
    #[get("co_code")]
    pub bytecode: Ref<Bytes>,
    program: OnceCell<Box<Program>>,
}

/// What a code object is made from: the fields that `marshal` stores.
#[derive(Clone)]
pub struct CodeParts {
    pub arg_count: u32,
    pub positional_only_count: u32,
    pub keyword_only_count: u32,
    pub stack_size: u32,
    pub flags: u32,
    pub bytecode: Ref<Bytes>,
    pub constants: Ref<Tuple>,
    pub names: Ref<Tuple>,
    pub variable_names: Ref<Tuple>,
    pub variable_kinds: Ref<Bytes>,
    pub filename: Ref<Str>,
    pub name: Ref<Str>,
    pub qualified_name: Ref<Str>,
    pub first_line: i32,
    pub location_table: Ref<Bytes>,
    pub exception_table: Ref<Bytes>,
}

fn interned_names(names: Ref<Tuple>) -> PyResult<Ref<Tuple>> {
    if names.iter().all(|name| name.downcast::<Str>().is_some_and(Str::is_interned)) {
        return Ok(names);
    }
    Tuple::build(names.len(), |index| match names.get(index).and_then(Object::downcast::<Str>) {
        Some(name) => Ok(name.to_exact().intern().into_obj()),
        None => {
            raise!(TypeError, "name tuples must contain only strings, not '{}'", names.as_slice()[index].type_name())
        }
    })
}

impl CodeParts {
    /// Check what the frame's layout depends on. The bytecode itself is checked when it first runs.
    pub fn build(self) -> PyResult<Ref<Code>> {
        let kinds = self.variable_kinds.as_slice();
        let count = |kind: LocalKind| kinds.iter().filter(|&&bits| bits & kind.bits() != 0).count() as u32;
        let variadic = (self.flags & (CodeFlags::VARARGS | CodeFlags::VARKEYWORDS).bits()).count_ones();
        if self.positional_only_count > self.arg_count || kinds.len() != self.variable_names.len() {
            raise!(SystemError, "bad argument to internal function");
        }
        if !self.bytecode.len().is_multiple_of(2) {
            raise!(ValueError, "code: co_code is malformed");
        }
        if u64::from(self.arg_count) + u64::from(self.keyword_only_count) + u64::from(variadic)
            > count(LocalKind::LOCAL).into()
        {
            raise!(ValueError, "code: co_varnames is too small");
        }
        Ok(CodeFields {
            _size: self.bytecode.len() / 2,
            variable_count: kinds.len() as u32,
            local_count: count(LocalKind::LOCAL),
            _cell_count: count(LocalKind::CELL),
            free_count: count(LocalKind::FREE),
            constants: self.constants,
            names: interned_names(self.names)?,
            exception_table: self.exception_table,
            flags: self.flags,
            arg_count: self.arg_count,
            positional_only_count: self.positional_only_count,
            keyword_only_count: self.keyword_only_count,
            stack_size: self.stack_size,
            first_line: self.first_line,
            register_count: Cell::new(0),
            plain_arity: Cell::new(u32::MAX),
            variable_names: interned_names(self.variable_names)?,
            variable_kinds: self.variable_kinds,
            filename: Var::new(self.filename),
            name: self.name,
            qualified_name: self.qualified_name,
            location_table: self.location_table,
            weak_references: WeakList::default(),
            first_op: Cell::new(null()),
            bytecode: self.bytecode,
            program: OnceCell::new(),
        }
        .alloc())
    }
}

impl Code {
    pub fn parts(&self) -> CodeParts {
        CodeParts {
            arg_count: self.arg_count,
            positional_only_count: self.positional_only_count,
            keyword_only_count: self.keyword_only_count,
            stack_size: self.stack_size,
            flags: self.flags,
            bytecode: self.bytecode.clone(),
            constants: self.constants.clone(),
            names: self.names.clone(),
            variable_names: self.variable_names.clone(),
            variable_kinds: self.variable_kinds.clone(),
            filename: self.filename.get(),
            name: self.name.clone(),
            qualified_name: self.qualified_name.clone(),
            first_line: self.first_line,
            location_table: self.location_table.clone(),
            exception_table: self.exception_table.clone(),
        }
    }

    /// Whether any of these flags is set.
    #[inline(always)]
    pub fn has_flag(&self, flag: CodeFlags) -> bool {
        self.flags & flag.bits() != 0
    }

    /// Whether its names are variables rather than entries of a namespace.
    #[inline(always)]
    pub fn is_optimized(&self) -> bool {
        self.has_flag(CodeFlags::OPTIMIZED)
    }

    #[inline(always)]
    pub fn is_resumable(&self) -> bool {
        self.has_flag(CodeFlags::RESUMABLE)
    }

    /// Locals, cells and free variables.
    #[inline(always)]
    pub fn variable_count(&self) -> usize {
        self.variable_count as usize
    }

    #[inline(always)]
    pub fn free_count(&self) -> usize {
        self.free_count as usize
    }

    /// The variables that a call binds, which come first.
    pub fn parameter_count(&self) -> usize {
        let variadic = self.flags & (CodeFlags::VARARGS | CodeFlags::VARKEYWORDS).bits();
        (self.arg_count + self.keyword_only_count + variadic.count_ones()) as usize
    }

    pub fn variable_name(&self, index: usize) -> &Str {
        self.variable_names.get(index).and_then(Object::downcast).unwrap_or(name!("?"))
    }

    pub fn variable_kind(&self, index: usize) -> LocalKind {
        LocalKind::from_bits_retain(self.variable_kinds.as_slice()[index])
    }

    /// The source range of the instruction at `position`, in code units.
    pub fn location_at(&self, position: u32) -> Location {
        location_table::find(self.location_table.as_slice(), self.first_line, position)
    }

    /// The form that runs, translated now if need be.
    #[inline]
    pub fn program(&self) -> PyResult<&Program> {
        self.program.get().map_or_else(|| self.translate(), |program| Ok(program))
    }

    #[cold]
    fn translate(&self) -> PyResult<&Program> {
        let program = Box::new(program::translate(self)?);
        let program = self.program.get_or_init(|| program);
        self.register_count.set(program.register_count as u32);
        self.first_op.set(program.ops().as_ptr());
        if self.keyword_only_count == 0
            && self.is_optimized()
            && !self.has_flag(CodeFlags::VARARGS | CodeFlags::VARKEYWORDS)
        {
            self.plain_arity.set(self.arg_count);
        }
        Ok(program)
    }

    /// The program, if the code has run.
    #[inline]
    pub fn program_if_translated(&self) -> Option<&Program> {
        self.program.get().map(Box::as_ref)
    }

    /// The program of code that has a frame.
    #[inline]
    pub fn translated(&self) -> &Program {
        self.program_if_translated().expect("code is translated before it gets a frame")
    }

    /// Whether it is translated, and this many positional arguments are exactly its parameters.
    #[inline(always)]
    pub fn takes_exactly(&self, count: usize) -> bool {
        self.plain_arity.get() as usize == count
    }

    #[inline(always)]
    pub(crate) fn first_op(&self) -> *const Op {
        self.first_op.get()
    }

    #[inline(always)]
    pub fn register_count(&self) -> usize {
        self.register_count.get() as usize
    }

    #[inline(always)]
    pub fn frame_size(&self) -> usize {
        Frame::REGISTERS_OFFSET + self.register_count() * size_of::<usize>()
    }
}
