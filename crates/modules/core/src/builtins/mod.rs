//! `builtins`.

mod classes;
mod console;
mod evaluation;
mod iteration;
mod objects;

use krait_object::prelude::*;
use krait_object::types::{adapters, bytearray, complex, decorators, exceptions, range, sequence_iterator, set, slice};
use krait_vm::objects::super_proxy::Super;

pub const MODULE: NativeModule =
    NativeModule { name: "builtins", doc: "The functions, types, exceptions and constants that need no import.", init };

const TYPES: &[Builtin] = &[
    Bool::BUILTIN,
    bytearray::ByteArray::BUILTIN,
    krait_object::types::memoryview::MemoryView::BUILTIN,
    Bytes::BUILTIN,
    decorators::ClassMethod::BUILTIN,
    complex::Complex::BUILTIN,
    Dict::BUILTIN,
    adapters::Enumerate::BUILTIN,
    adapters::Filter::BUILTIN,
    Float::BUILTIN,
    set::FrozenSet::BUILTIN,
    decorators::Property::BUILTIN,
    Int::BUILTIN,
    List::BUILTIN,
    adapters::Map::BUILTIN,
    Object::BUILTIN,
    range::Range::BUILTIN,
    sequence_iterator::Reversed::BUILTIN,
    set::Set::BUILTIN,
    slice::Slice::BUILTIN,
    decorators::StaticMethod::BUILTIN,
    Str::BUILTIN,
    Super::BUILTIN,
    Tuple::BUILTIN,
    Type::BUILTIN,
    adapters::Zip::BUILTIN,
];

fn init(module: &Module) -> PyResult<()> {
    let groups = [
        classes::Functions::FUNCTIONS,
        console::Functions::FUNCTIONS,
        evaluation::Functions::FUNCTIONS,
        iteration::Functions::FUNCTIONS,
        objects::Functions::FUNCTIONS,
    ];
    groups.into_iter().try_for_each(|functions| module.add_functions(functions))?;
    module.add("None", ())?;
    module.add("Ellipsis", ellipsis())?;
    module.add("NotImplemented", not_implemented())?;
    module.add("False", false)?;
    module.add("True", true)?;
    module.add("__debug__", krait_vm::state::config().optimize == 0)?;
    TYPES.iter().chain(exc::ALL).try_for_each(|class| module.add(&class.full_name(), *class))?;
    module.add("ExceptionGroup", exceptions::exception_group()?)?;
    module.add("EnvironmentError", exc::OSError)?;
    module.add("IOError", exc::OSError)
}
