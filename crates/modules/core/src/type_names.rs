//! `_types` and `_typing`: names for the built-in types that `builtins` does not have.

use krait_object::class::{descriptors, wrappers};
use krait_object::prelude::*;
use krait_object::types::{
    builtin_function, cell, generic_alias, mapping_proxy, method, namespace, singletons, typing, union,
};
use krait_vm::{Code, Function, frame, generator, objects};

pub const TYPES: NativeModule = NativeModule {
    name: "_types",
    doc: "Names for built-in types.",
    init: |module| NAMES.iter().try_for_each(|(name, class)| module.add(name, *class)),
};

const NAMES: &[(&str, Builtin)] = &[
    ("AsyncGeneratorType", generator::AsyncGenerator::BUILTIN),
    ("BuiltinFunctionType", builtin_function::BuiltinFunction::BUILTIN),
    ("BuiltinMethodType", builtin_function::BuiltinFunction::BUILTIN),
    ("CellType", cell::CellObject::BUILTIN),
    ("ClassMethodDescriptorType", descriptors::ClassMethodDescriptor::BUILTIN),
    ("CodeType", Code::BUILTIN),
    ("CoroutineType", generator::Coroutine::BUILTIN),
    ("EllipsisType", singletons::EllipsisType::BUILTIN),
    ("FrameType", frame::object::FrameObject::BUILTIN),
    ("FunctionType", Function::BUILTIN),
    ("GeneratorType", generator::Generator::BUILTIN),
    ("GenericAlias", generic_alias::GenericAlias::BUILTIN),
    ("GetSetDescriptorType", descriptors::GetSetDescriptor::BUILTIN),
    ("LambdaType", Function::BUILTIN),
    ("MappingProxyType", mapping_proxy::MappingProxy::BUILTIN),
    ("MemberDescriptorType", descriptors::MemberDescriptor::BUILTIN),
    ("MethodDescriptorType", descriptors::MethodDescriptor::BUILTIN),
    ("MethodType", method::Method::BUILTIN),
    ("MethodWrapperType", wrappers::MethodWrapper::BUILTIN),
    ("ModuleType", Module::BUILTIN),
    ("NoneType", singletons::NoneType::BUILTIN),
    ("NotImplementedType", singletons::NotImplementedType::BUILTIN),
    ("SimpleNamespace", namespace::Namespace::BUILTIN),
    ("TracebackType", objects::traceback::Traceback::BUILTIN),
    ("UnionType", union::Union::BUILTIN),
    ("WrapperDescriptorType", wrappers::SlotWrapper::BUILTIN),
    ("CapsuleType", krait_object::types::capsule::Capsule::BUILTIN),
];

pub const TYPING: NativeModule = NativeModule {
    name: "_typing",
    doc: "The native part of typing.",
    init: |module| {
        module.add_class::<typing::TypeVar>()?;
        module.add_class::<typing::TypeVarTuple>()?;
        module.add_class::<typing::ParamSpec>()?;
        module.add_class::<typing::ParamSpecArgs>()?;
        module.add_class::<typing::ParamSpecKwargs>()?;
        module.add_class::<typing::TypeAlias>()?;
        module.add_class::<union::Union>()?;
        module.add("Generic", typing::generic()?)?;
        module.add("NoDefault", typing::NoDefault::instance())?;
        module.add_functions(Functions::FUNCTIONS)
    },
};

#[pyfunctions]
impl Functions {
    /// Return the argument.
    fn _idfunc(x: Obj) -> Obj {
        x
    }
}
