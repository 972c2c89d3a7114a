//! The descriptors through which a native type's methods and fields, and a class's `__slots__`, are reached.

use std::cell::Cell;
use std::ffi::c_char;

use super::Type;
use super::slots::VectorcallFn;
use crate::native::{self, GetSetDef, MethodDef, convention};
use crate::prelude::*;
use crate::protocol::attribute::missing_attribute;
use crate::types::builtin_function::{BuiltinFunction, split_doc};

/// What every kind of descriptor starts with.
#[repr(C)]
#[derive(Trace)]
pub struct Descriptor {
    pub(super) owner: Ref<Type>,
    pub(super) name: Ref<Str>,
    qualified_name: Field<Str>,
}

impl Descriptor {
    pub(super) fn new(owner: &Type, name: Ref<Str>) -> Descriptor {
        Descriptor { owner: owner.to_ref(), name, qualified_name: Field::empty() }
    }

    /// Refuse an object that is not an instance of the owner.
    #[inline]
    pub(super) fn check(&self, instance: &Object) -> PyResult<()> {
        if !instance.class().is_subtype(&self.owner) {
            let (name, owner, found) = (&self.name, self.owner.full_name(), instance.type_name());
            raise!(TypeError, "descriptor '{name}' for '{owner}' objects doesn't apply to a '{found}' object");
        }
        Ok(())
    }

    pub(super) fn describe(&self, kind: &str) -> String {
        format!("<{kind} '{}' of '{}' objects>", self.name, self.owner.full_name())
    }

    pub(super) fn qualified_name(&self) -> PyResult<Ref<Str>> {
        self.qualified_name.get_or_try_init(|| {
            let owner = self.owner.getattr(name!("__qualname__"))?;
            let Some(owner) = owner.downcast::<Str>() else {
                raise!(TypeError, "<descriptor>.__objclass__.__qualname__ is not a unicode object");
            };
            Ok(Str::new(&format!("{owner}.{}", self.name)))
        })
    }
}

/// The members that come from a class's `descriptor` field.
macro_rules! descriptor_members {
    ($class:ty) => {
        #[pymethods(part = descriptor)]
        impl $class {
            #[getter]
            fn __objclass__(&self) -> &Type {
                &self.descriptor.owner
            }

            #[getter]
            fn __name__(&self) -> &Str {
                &self.descriptor.name
            }

            #[getter]
            fn __qualname__(&self) -> PyResult<Ref<Str>> {
                self.descriptor.qualified_name()
            }

            fn __reduce__(&self) -> PyResult<Obj> {
                self.descriptor.owner.reduce_to_getattr(&self.descriptor.name)
            }
        }
    };
}

pub(super) use descriptor_members;

descriptor_members!(MethodDescriptor);
descriptor_members!(ClassMethodDescriptor);
descriptor_members!(GetSetDescriptor);
descriptor_members!(MemberDescriptor);

/// What goes into `owner`'s dictionary for one of its methods.
pub(super) fn method_descriptor(owner: &Type, definition: &'static MethodDef) -> Obj {
    let descriptor = Descriptor::new(owner, Str::interned(definition.name()));
    if definition.flags() & convention::CLASS != 0 {
        ClassMethodDescriptorFields { descriptor, definition }.alloc().into_obj()
    } else if definition.flags() & convention::STATIC != 0 {
        // SAFETY: a static method ignores its receiver.
        let function = unsafe { BuiltinFunction::new(definition, Some(owner), None) };
        crate::types::decorators::StaticMethod::bare(function.into_obj()).into_obj()
    } else {
        MethodDescriptorFields { descriptor, definition, vectorcall: call_method }.alloc().into_obj()
    }
}

#[pyclass(name = "method_descriptor", gc, flags = flags::METHOD_DESCRIPTOR, export = "PyMethodDescr_Type")]
pub struct MethodDescriptor {
    descriptor: Descriptor,
    #[untraced]
    definition: &'static MethodDef,
    #[vectorcall]
    vectorcall: VectorcallFn,
}

unsafe extern "C" fn call_method(
    this: &Object,
    values: *const &Object,
    count: usize,
    names: Option<&Tuple>,
) -> PyResult<Obj> {
    // SAFETY: the vectorcall protocol.
    unsafe { this.cast::<MethodDescriptor>().__call__(Args::from_raw(values, count, names)) }
}

impl MethodDescriptor {
    #[inline(always)]
    pub fn owner(&self) -> &Type {
        &self.descriptor.owner
    }

    #[inline(always)]
    pub fn definition(&self) -> &'static MethodDef {
        self.definition
    }
}

#[pymethods(with = [descriptor])]
impl MethodDescriptor {
    fn __repr__(&self) -> String {
        self.descriptor.describe("method")
    }

    #[inline(always)]
    fn __call__(&self, args: Args) -> PyResult<Obj> {
        let Some((this, args)) = args.split_first() else {
            raise!(TypeError, "unbound method {} needs an argument", self.callable_name()?);
        };
        self.descriptor.check(this)?;
        // SAFETY: the receiver is an instance of the owner.
        unsafe { self.definition.call(self, Some(this), args) }
    }

    fn __get__(&self, instance: Option<&Object>, _class: Option<&Object>) -> PyResult<Obj> {
        let Some(instance) = instance else { return Ok(self.to_obj()) };
        self.descriptor.check(instance)?;
        // SAFETY: the receiver is an instance of the owner.
        Ok(unsafe { BuiltinFunction::new(self.definition, Some(instance), None) }.into_obj())
    }

    #[getter]
    fn __doc__(&self) -> Option<&str> {
        split_doc(self.definition).1
    }

    #[getter]
    fn __text_signature__(&self) -> Option<&str> {
        split_doc(self.definition).0
    }
}

#[pyclass(name = "classmethod_descriptor", gc, export = "PyClassMethodDescr_Type")]
pub struct ClassMethodDescriptor {
    descriptor: Descriptor,
    #[untraced]
    definition: &'static MethodDef,
}

#[pymethods(with = [descriptor])]
impl ClassMethodDescriptor {
    fn __repr__(&self) -> String {
        self.descriptor.describe("method")
    }

    fn __call__(&self, args: Args) -> PyResult<Obj> {
        let Descriptor { name, owner, .. } = &self.descriptor;
        let Some((class, args)) = args.split_first() else {
            raise!(TypeError, "descriptor '{name}' of '{}' object needs an argument", owner.full_name());
        };
        self.__get__(None, Some(class))?.call_with(args)
    }

    fn __get__(&self, instance: Option<&Object>, class: Option<&Object>) -> PyResult<Ref<BuiltinFunction>> {
        let Descriptor { name, owner, .. } = &self.descriptor;
        let class = class.or(instance.map(|instance| instance.class().as_object())).unwrap_or(none());
        let Some(class) = class.downcast::<Type>() else {
            let (owner, found) = (owner.full_name(), class.type_name());
            raise!(TypeError, "descriptor '{name}' for type '{owner}' needs a type, not a '{found}' as arg 2");
        };
        if !class.is_subtype(owner) {
            let (owner, found) = (owner.full_name(), class.full_name());
            raise!(TypeError, "descriptor '{name}' requires a subtype of '{owner}' but received '{found}'");
        }
        // SAFETY: the receiver is a subclass of the owner.
        Ok(unsafe { BuiltinFunction::new(self.definition, Some(class), None) })
    }

    #[getter]
    fn __doc__(&self) -> Option<&str> {
        split_doc(self.definition).1
    }

    #[getter]
    fn __text_signature__(&self) -> Option<&str> {
        split_doc(self.definition).0
    }
}

#[pyclass(name = "getset_descriptor", gc, export = "PyGetSetDescr_Type")]
pub struct GetSetDescriptor {
    descriptor: Descriptor,
    #[untraced]
    definition: &'static GetSetDef,
}

impl GetSetDescriptor {
    pub(super) fn new(owner: &Type, definition: &'static GetSetDef) -> Ref<GetSetDescriptor> {
        let descriptor = Descriptor::new(owner, Str::interned(definition.name()));
        GetSetDescriptorFields { descriptor, definition }.alloc()
    }
}

#[pymethods(with = [descriptor])]
impl GetSetDescriptor {
    fn __repr__(&self) -> String {
        self.descriptor.describe("attribute")
    }

    fn __get__(&self, instance: Option<&Object>, _class: Option<&Object>) -> PyResult<Obj> {
        type Getter = Option<extern "C" fn(&Object, usize) -> PyResult<Obj>>;
        let Some(instance) = instance else { return Ok(self.to_obj()) };
        self.descriptor.check(instance)?;
        let Descriptor { name, owner, .. } = &self.descriptor;
        // SAFETY: the definition's promise.
        match unsafe { std::mem::transmute::<*const (), Getter>(self.definition.getter) } {
            Some(get) => get(instance, self.definition.closure),
            None => raise!(AttributeError, "attribute '{name}' of '{}' objects is not readable", owner.full_name()),
        }
    }

    fn __set__(&self, instance: &Object, value: Option<&Object>) -> PyResult<()> {
        type Setter = Option<extern "C" fn(&Object, Option<&Object>, usize) -> i32>;
        self.descriptor.check(instance)?;
        let Descriptor { name, owner, .. } = &self.descriptor;
        // SAFETY: the definition's promise.
        match unsafe { std::mem::transmute::<*const (), Setter>(self.definition.setter) } {
            Some(set) => native::from_status(set(instance, value, self.definition.closure)),
            None if owner.exposes_field(self.definition) => raise!(AttributeError, "readonly attribute"),
            None => raise!(AttributeError, "attribute '{name}' of '{}' objects is not writable", owner.full_name()),
        }
    }

    #[getter]
    fn __doc__(&self) -> Option<&str> {
        Some(self.definition.doc()).filter(|doc| !doc.is_empty())
    }
}

impl Type {
    /// Whether the attribute is a plain field rather than a computed one.
    fn exposes_field(&self, attribute: &GetSetDef) -> bool {
        let definition = self.details().definition.as_ref();
        definition.is_some_and(|definition| definition.fields.as_ptr_range().contains(&std::ptr::from_ref(attribute)))
    }
}

/// `PyMemberDef`.
#[repr(C)]
struct MemberDef {
    name: *const c_char,
    kind: i32,
    offset: isize,
    flags: i32,
    doc: *const c_char,
}

/// `Py_T_OBJECT_EX`: a reference that reads as `AttributeError` while it is empty.
const OBJECT_MEMBER: i32 = 16;
/// `Py_READONLY`.
const READ_ONLY: i32 = 1;

/// One of a class's `__slots__`.
#[pyclass(name = "member_descriptor", gc, export = "PyMemberDescr_Type")]
pub struct MemberDescriptor {
    descriptor: Descriptor,
    #[untraced]
    definition: Box<MemberDef>,
    #[get("__doc__")]
    doc: Cell<()>,
}

impl MemberDescriptor {
    /// # Safety
    /// The owner's instances must have a [`Field`] at `offset`.
    pub(super) unsafe fn new(owner: &Type, name: &Str, offset: isize) -> PyResult<Ref<MemberDescriptor>> {
        // SAFETY: the caller's promise.
        unsafe { MemberDescriptor::with_flags(owner, name, offset, 0) }
    }

    /// # Safety
    /// As for `new`.
    pub(crate) unsafe fn read_only(owner: &Type, name: &Str, offset: isize) -> PyResult<Ref<MemberDescriptor>> {
        // SAFETY: the caller's promise.
        unsafe { MemberDescriptor::with_flags(owner, name, offset, READ_ONLY) }
    }

    /// # Safety
    /// As for `new`.
    unsafe fn with_flags(owner: &Type, name: &Str, offset: isize, flags: i32) -> PyResult<Ref<MemberDescriptor>> {
        let descriptor = Descriptor::new(owner, name.to_ref());
        let name = descriptor.name.as_utf8()?.as_ptr().cast();
        let definition = Box::new(MemberDef { name, kind: OBJECT_MEMBER, offset, flags, doc: std::ptr::null() });
        Ok(MemberDescriptorFields { descriptor, definition, doc: Cell::new(()) }.alloc())
    }

    /// The field's offset in instances of `class`, if they have it and it can be assigned.
    pub fn offset_in(&self, class: &Type) -> Option<isize> {
        (self.definition.flags != READ_ONLY && class.is_subtype(&self.descriptor.owner))
            .then_some(self.definition.offset)
    }

    fn field<'a>(&self, instance: &'a Object) -> PyResult<&'a Field> {
        self.descriptor.check(instance)?;
        // SAFETY: promised to `new`.
        Ok(unsafe { instance.at_offset(self.definition.offset) })
    }
}

#[pymethods(with = [descriptor])]
impl MemberDescriptor {
    fn __repr__(&self) -> String {
        self.descriptor.describe("member")
    }

    fn __get__(&self, instance: Option<&Object>, _class: Option<&Object>) -> PyResult<Obj> {
        let Some(instance) = instance else { return Ok(self.to_obj()) };
        self.field(instance)?.get().ok_or_else(|| missing_attribute(instance, &self.descriptor.name))
    }

    fn __set__(&self, instance: &Object, value: Option<&Object>) -> PyResult<()> {
        if self.definition.flags == READ_ONLY {
            raise!(AttributeError, "readonly attribute");
        }
        let old = self.field(instance)?.replace(value.map(Object::to_obj));
        if old.is_none() && value.is_none() {
            return Err(exc::AttributeError.raise(&[&self.descriptor.name]));
        }
        Ok(())
    }
}
