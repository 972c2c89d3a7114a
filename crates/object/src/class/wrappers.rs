//! A built-in type's slots, shown as special methods such as `int.__add__`.

use std::mem::transmute;

use super::descriptors::Descriptor;
use super::special::SpecialMethod;
use super::{Type, dispatch, slots};
use crate::native::{self, MethodDef, convention};
use crate::prelude::*;
use crate::runtime::error;
use crate::types::buffer;
use crate::types::builtin_function::BuiltinFunction;

/// How a special method's arguments and result map to its slot's.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Unary,
    Binary,
    Reflected,
    Power,
    ReflectedPower,
    Compare(CompareOp),
    Hash,
    Len,
    Truth,
    Next,
    Finalize,
    Call,
    Init,
    GetAttr,
    SetAttr,
    DelAttr,
    Bind,
    Set,
    Delete,
    Item,
    SetItem,
    DelItem,
    Repeat,
    Contains,
    Buffer,
    ReleaseBuffer,
}

impl Form {
    /// The fewest and most arguments, and their spelling in `__text_signature__`.
    fn parameters(self) -> (usize, usize, &'static str) {
        use Form::*;
        match self {
            Unary | Hash | Len | Truth | Next | Finalize => (0, 0, "/"),
            Binary | Reflected | Compare(_) | Repeat => (1, 1, "value, /"),
            Power | ReflectedPower => (1, 2, "value, mod=None, /"),
            GetAttr | DelAttr => (1, 1, "name, /"),
            SetAttr => (2, 2, "name, value, /"),
            Bind => (1, 2, "instance, owner=None, /"),
            Delete | Item | DelItem | Contains => (1, 1, "key, /"),
            Set | SetItem => (2, 2, "key, value, /"),
            Buffer => (1, 1, "flags, /"),
            ReleaseBuffer => (1, 1, "buffer, /"),
            Call | Init => (0, usize::MAX, "/, *args, **kwargs"),
        }
    }
}

#[pyclass(name = "wrapper_descriptor", gc, flags = flags::METHOD_DESCRIPTOR, export = "PyWrapperDescr_Type")]
pub struct SlotWrapper {
    descriptor: Descriptor,
    #[untraced]
    method: &'static SpecialMethod,
    #[untraced]
    function: *const (),
    #[untraced]
    form: Form,
}

impl SlotWrapper {
    pub(super) fn new(owner: &Type, method: &'static SpecialMethod, function: *const ()) -> Option<Ref<SlotWrapper>> {
        let descriptor = Descriptor::new(owner, method.name.get().to_ref());
        Some(SlotWrapperFields { descriptor, method, function, form: method.form? }.alloc())
    }

    pub fn owner(&self) -> &Type {
        &self.descriptor.owner
    }

    pub fn name(&self) -> &Str {
        &self.descriptor.name
    }

    pub fn function(&self) -> *const () {
        self.function
    }

    /// Call the slot on `this`, an instance of the owner.
    fn invoke(&self, this: &Object, args: Args) -> PyResult<Obj> {
        let function = self.function;
        match self.form {
            // SAFETY: the function is the owner's `tp_call`.
            Form::Call => return unsafe { self.owner().call_slot(this, args) },
            // SAFETY: the function is the owner's `tp_init`.
            Form::Init => return unsafe { self.owner().init_slot(this, args) }.map(IntoPy::into_py),
            _ if args.has_keywords() => raise!(TypeError, "wrapper {}() takes no keyword arguments", self.name()),
            _ => {}
        }
        let (least, most, _) = self.form.parameters();
        let arguments = args.between(if most == 2 { self.method.name.text() } else { "" }, least, most)?;
        let first = arguments.first().copied().unwrap_or(none());
        let second = arguments.get(1).copied();
        let done = |status| native::from_status(status).map(IntoPy::into_py);
        let truth = |truth| native::from_truth(truth).map(IntoPy::into_py);
        // SAFETY: the form names the function's signature.
        unsafe {
            let binary = transmute::<*const (), slots::BinaryFn>(function);
            let ternary = transmute::<*const (), slots::TernaryFn>(function);
            let size = transmute::<*const (), slots::SizeFn>(function);
            let indexed = transmute::<*const (), slots::IndexedFn>(function);
            let set = transmute::<*const (), slots::SetFn>(function);
            match self.form {
                Form::Unary => transmute::<*const (), slots::UnaryFn>(function)(this),
                Form::Binary => binary(this, first),
                Form::Reflected => binary(first, this),
                Form::Power => ternary(this, first, second.unwrap_or(none())),
                Form::ReflectedPower => ternary(first, this, second.unwrap_or(none())),
                Form::Compare(op) => transmute::<*const (), slots::CompareFn>(function)(this, first, op),
                Form::Hash | Form::Len => match size(this) {
                    -1 => Err(Raised::assume()),
                    value => Ok(value.into_py()),
                },
                Form::Truth => truth(transmute::<*const (), slots::InquiryFn>(function)(this)),
                Form::Contains => truth(transmute::<*const (), slots::ContainsFn>(function)(this, first)),
                Form::Next => transmute::<*const (), slots::NextFn>(function)(this)
                    .ok_or_else(|| error::check().err().unwrap_or_else(|| exc::StopIteration.raise(&[]))),
                Form::Finalize => {
                    transmute::<*const (), slots::FinalizeFn>(function)(this);
                    Ok(().into_py())
                }
                Form::GetAttr => binary(this, first.as_attribute_name()?),
                Form::SetAttr | Form::DelAttr => {
                    self.check_not_bypassing(this)?;
                    done(set(this, first.as_attribute_name()?, second))
                }
                Form::Bind => match (Some(first).filter(|x| !x.is_none()), second.filter(|x| !x.is_none())) {
                    (None, None) => raise!(TypeError, "__get__(None, None) is invalid"),
                    (instance, class) => transmute::<*const (), slots::BindFn>(function)(this, instance, class),
                },
                Form::Set | Form::Delete => done(set(this, first, second)),
                Form::Repeat => indexed(this, first.to_isize(exc::OverflowError)?),
                Form::Item => indexed(this, this.wrap_index(first.to_isize(exc::OverflowError)?)?),
                Form::SetItem | Form::DelItem => {
                    let index = this.wrap_index(first.to_isize(exc::OverflowError)?)?;
                    done(transmute::<*const (), slots::SetIndexedFn>(function)(this, index, second))
                }
                Form::Buffer => {
                    buffer::get_as_method(this, transmute::<*const (), slots::GetBufferFn>(function), first)
                }
                Form::ReleaseBuffer => buffer::release_as_method(this, first),
                Form::Call | Form::Init => unreachable!("handled above"),
            }
        }
    }

    /// Refuse `object.__setattr__(some_type, ...)`, which would get round the checks that keep types consistent.
    fn check_not_bypassing(&self, this: &Object) -> PyResult<()> {
        if this.is_a::<Type>() && this.class().native_base().slot_address(slots::SETATTR.id()) != self.function {
            raise!(TypeError, "can't apply this {} to {} object", self.name(), this.type_name());
        }
        Ok(())
    }
}

#[pymethods(with = [descriptor])]
impl SlotWrapper {
    fn __repr__(&self) -> String {
        self.descriptor.describe("slot wrapper")
    }

    fn __call__(&self, args: Args) -> PyResult<Obj> {
        let (name, owner) = (self.name(), self.owner());
        let Some((this, args)) = args.split_first() else {
            raise!(TypeError, "descriptor '{name}' of '{}' object needs an argument", owner.full_name());
        };
        if !this.class().is_subtype(owner) {
            let (owner, found) = (owner.full_name(), this.type_name());
            raise!(TypeError, "descriptor '{name}' requires a '{owner}' object but received a '{found}'");
        }
        self.invoke(this, args)
    }

    fn __get__(&self, instance: Option<&Object>, _class: Option<&Object>) -> PyResult<Obj> {
        let Some(instance) = instance else { return Ok(self.to_obj()) };
        self.descriptor.check(instance)?;
        Ok(MethodWrapperFields { wrapper: self.to_ref(), this: instance.to_obj() }.alloc().into_obj())
    }

    #[getter]
    fn __doc__(&self) -> String {
        format!("The built-in implementation of {}.", self.name())
    }

    #[getter]
    fn __text_signature__(&self) -> String {
        format!("($self, {})", self.form.parameters().2)
    }
}

super::descriptors::descriptor_members!(SlotWrapper);

/// A slot wrapper bound to an instance.
#[pyclass(name = "method-wrapper", gc, export = "_PyMethodWrapper_Type")]
pub struct MethodWrapper {
    wrapper: Ref<SlotWrapper>,
    #[get("__self__")]
    this: Obj,
}

#[pymethods]
impl MethodWrapper {
    fn __repr__(&self) -> String {
        format!(
            "<method-wrapper '{}' of {} object at {:#x}>",
            self.wrapper.name(),
            self.this.type_name(),
            self.this.id()
        )
    }

    fn __call__(&self, args: Args) -> PyResult<Obj> {
        self.wrapper.invoke(&self.this, args)
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> Obj {
        op.by_equality(
            other.downcast::<Self>().map(|other| self.wrapper.is(&other.wrapper) && self.this.is(&other.this)),
        )
    }

    fn __hash__(&self) -> isize {
        self.this.identity_hash() ^ self.wrapper.identity_hash()
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        self.this.reduce_to_getattr(self.wrapper.name())
    }

    #[getter]
    fn __objclass__(&self) -> &Type {
        self.wrapper.owner()
    }

    #[getter]
    fn __name__(&self) -> &Str {
        self.wrapper.name()
    }

    #[getter]
    fn __qualname__(&self) -> PyResult<Ref<Str>> {
        self.wrapper.descriptor.qualified_name()
    }

    #[getter]
    fn __doc__(&self) -> String {
        self.wrapper.__doc__()
    }

    #[getter]
    fn __text_signature__(&self) -> String {
        self.wrapper.__text_signature__()
    }
}

/// `owner.__new__(class, ...)`, refused where it would leave part of `class`'s layout uninitialised.
unsafe extern "C" fn call_new(
    owner: &Type,
    values: *const &Object,
    count: usize,
    names: Option<&Tuple>,
) -> PyResult<Obj> {
    // SAFETY: the convention in `NEW`.
    let Some((first, args)) = unsafe { Args::from_raw(values, count, names) }.split_first() else {
        raise!(TypeError, "{}.__new__(): not enough arguments", owner.full_name());
    };
    let Some(class) = first.downcast::<Type>() else {
        raise!(TypeError, "{}.__new__(X): X is not a type object ({})", owner.full_name(), first.type_name());
    };
    if !class.is_subtype(owner) {
        let (owner, class) = (owner.full_name(), class.full_name());
        raise!(TypeError, "{owner}.__new__({class}): {class} is not a subtype of {owner}");
    }
    if !class.has_slot(slots::NEW) {
        raise!(TypeError, "cannot create '{}' instances", class.full_name());
    }
    let native = class.native_base();
    if !native.shares_slot(slots::NEW, owner) {
        let dispatches = |class: &Ref<Type>| class.slot_address(slots::NEW.id()) == dispatch::new as *const ();
        let proper = std::iter::successors(Some(class.to_ref()), |class| class.base()).find(|class| !dispatches(class));
        let (owner, class, proper) =
            (owner.full_name(), class.full_name(), proper.as_deref().unwrap_or(native).full_name());
        raise!(TypeError, "{owner}.__new__({class}) is not safe, use {proper}.__new__()");
    }
    // SAFETY: the class's layout is one that the owner's `tp_new` initialises.
    unsafe { owner.new_slot(class, args) }
}

// SAFETY: the function follows that convention.
const NEW: &MethodDef = &unsafe {
    let doc = c"__new__($type, *args, **kwargs)\n--\n\nMake an instance of the given class.";
    MethodDef::new(c"__new__", doc, convention::FAST_KEYWORDS, call_new as *const ())
};

pub(super) fn new_wrapper(owner: &Type) -> Ref<BuiltinFunction> {
    // SAFETY: the receiver is a type.
    unsafe { BuiltinFunction::new(NEW, Some(owner), None) }
}

pub(super) fn is_new_wrapper(object: &Object) -> bool {
    object.downcast::<BuiltinFunction>().is_some_and(|function| function.definition().function() == NEW.function())
}
