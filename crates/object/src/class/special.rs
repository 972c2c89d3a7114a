//! The table that pairs slots with special methods, and keeping a class's slots in step with its methods.

use std::ptr::null;

use super::slots::{self, SlotId};
use super::wrappers::{Form, SlotWrapper, is_new_wrapper};
use super::{Type, dispatch, flags};
use crate::types::str::Name;
use crate::{BinaryOp, CompareOp, Global, Object, PyClass, Str};

pub struct SpecialMethod {
    pub(super) name: Name,
    pub(super) slot: SlotId,
    /// How the method's arguments reach the slot; `None` if a built-in type does not show it as a method.
    pub(super) form: Option<Form>,
    /// The slot function that calls the method. Null where Python classes use the numeric slot of the same name.
    dispatcher: *const (),
}

const fn row(name: &'static str, slot: SlotId, form: Option<Form>, dispatcher: *const ()) -> SpecialMethod {
    SpecialMethod { name: Name::new(name), slot, form, dispatcher }
}

macro_rules! special_methods {
    (
        unary { $($unary:literal $unary_slot:ident,)* }
        operators { $($operator:ident $forward:literal $reflected:literal $slot:ident $($in_place:literal $in_place_slot:ident)?,)* }
        others { $($name:literal $other_slot:ident $form:expr => $dispatcher:expr,)* }
    ) => {
        Global([
            $(row($unary, slots::$unary_slot.id(), Some(Form::Unary), {
                extern "C" fn call(this: &Object) -> crate::PyResult<crate::Obj> {
                    this.call_special(name!($unary), &[])
                }
                call as *const ()
            }),)*
            $(
                row($forward, slots::$slot.id(), Some(Form::Binary), dispatch::operator::<{ BinaryOp::$operator as u8 }> as _),
                row($reflected, slots::$slot.id(), Some(Form::Reflected), dispatch::operator::<{ BinaryOp::$operator as u8 }> as _),
                $(row($in_place, slots::$in_place_slot.id(), Some(Form::Binary), {
                    extern "C" fn call(this: &Object, other: &Object) -> crate::PyResult<crate::Obj> {
                        this.call_special(name!($in_place), &[other])
                    }
                    call as *const ()
                }),)?
            )*
            $(row($name, slots::$other_slot.id(), $form, $dispatcher as *const ()),)*
        ])
    };
}

const NO_DISPATCHER: *const () = null();

pub(super) static METHODS: Global<[SpecialMethod; 90]> = special_methods! {
    unary {
        "__repr__" REPR, "__str__" STR, "__await__" AWAIT, "__aiter__" AITER, "__anext__" ANEXT,
        "__neg__" NEG, "__pos__" POS, "__abs__" ABS, "__invert__" INVERT,
        "__int__" INT, "__float__" FLOAT, "__index__" INDEX,
    }
    operators {
        Add "__add__" "__radd__" ADD "__iadd__" IADD,
        Sub "__sub__" "__rsub__" SUB "__isub__" ISUB,
        Mul "__mul__" "__rmul__" MUL "__imul__" IMUL,
        MatMul "__matmul__" "__rmatmul__" MATMUL "__imatmul__" IMATMUL,
        TrueDiv "__truediv__" "__rtruediv__" TRUEDIV "__itruediv__" ITRUEDIV,
        FloorDiv "__floordiv__" "__rfloordiv__" FLOORDIV "__ifloordiv__" IFLOORDIV,
        Mod "__mod__" "__rmod__" MOD "__imod__" IMOD,
        LShift "__lshift__" "__rlshift__" LSHIFT "__ilshift__" ILSHIFT,
        RShift "__rshift__" "__rrshift__" RSHIFT "__irshift__" IRSHIFT,
        And "__and__" "__rand__" AND "__iand__" IAND,
        Or "__or__" "__ror__" OR "__ior__" IOR,
        Xor "__xor__" "__rxor__" XOR "__ixor__" IXOR,
        DivMod "__divmod__" "__rdivmod__" DIVMOD,
    }
    others {
        "__pow__" POW Some(Form::Power) => dispatch::power,
        "__rpow__" POW Some(Form::ReflectedPower) => dispatch::power,
        "__ipow__" IPOW Some(Form::Power) => dispatch::power_in_place,
        "__hash__" HASH Some(Form::Hash) => dispatch::hash,
        "__call__" CALL Some(Form::Call) => dispatch::call,
        "__getattribute__" GETATTRIBUTE Some(Form::GetAttr) => dispatch::get_attribute,
        "__getattr__" GETATTRIBUTE None => dispatch::get_attribute,
        "__setattr__" SETATTR Some(Form::SetAttr) => dispatch::set_attribute,
        "__delattr__" SETATTR Some(Form::DelAttr) => dispatch::set_attribute,
        "__lt__" RICHCMP Some(Form::Compare(CompareOp::Lt)) => dispatch::compare,
        "__le__" RICHCMP Some(Form::Compare(CompareOp::Le)) => dispatch::compare,
        "__eq__" RICHCMP Some(Form::Compare(CompareOp::Eq)) => dispatch::compare,
        "__ne__" RICHCMP Some(Form::Compare(CompareOp::Ne)) => dispatch::compare,
        "__gt__" RICHCMP Some(Form::Compare(CompareOp::Gt)) => dispatch::compare,
        "__ge__" RICHCMP Some(Form::Compare(CompareOp::Ge)) => dispatch::compare,
        "__iter__" ITER Some(Form::Unary) => dispatch::iter,
        "__next__" NEXT Some(Form::Next) => dispatch::next,
        "__get__" GET Some(Form::Bind) => dispatch::bind,
        "__set__" SET Some(Form::Set) => dispatch::descriptor_set,
        "__delete__" SET Some(Form::Delete) => dispatch::descriptor_set,
        "__init__" INIT Some(Form::Init) => dispatch::init,
        "__new__" NEW None => dispatch::new,
        "__del__" DEL Some(Form::Finalize) => dispatch::finalize,
        "__bool__" BOOL Some(Form::Truth) => dispatch::truth,
        "__len__" MAPPING_LEN Some(Form::Len) => dispatch::len,
        "__len__" LEN Some(Form::Len) => dispatch::len,
        "__getitem__" GETITEM Some(Form::Binary) => dispatch::get_item,
        "__setitem__" SETITEM Some(Form::Set) => dispatch::set_item,
        "__delitem__" SETITEM Some(Form::Delete) => dispatch::set_item,
        "__getitem__" ITEM Some(Form::Item) => dispatch::get_at,
        "__setitem__" SET_ITEM Some(Form::SetItem) => dispatch::set_at,
        "__delitem__" SET_ITEM Some(Form::DelItem) => dispatch::set_at,
        "__contains__" CONTAINS Some(Form::Contains) => dispatch::contains,
        "__add__" CONCAT Some(Form::Binary) => NO_DISPATCHER,
        "__iadd__" ICONCAT Some(Form::Binary) => NO_DISPATCHER,
        "__mul__" REPEAT Some(Form::Repeat) => NO_DISPATCHER,
        "__rmul__" REPEAT Some(Form::Repeat) => NO_DISPATCHER,
        "__imul__" IREPEAT Some(Form::Repeat) => NO_DISPATCHER,
        "__buffer__" BUFFER Some(Form::Buffer) => crate::types::buffer::get_from_method,
        "__release_buffer__" RELEASE_BUFFER Some(Form::ReleaseBuffer) => crate::types::buffer::release_by_method,
    }
};

/// The special methods of a slot.
pub(super) fn methods_of(slot: SlotId) -> impl Iterator<Item = &'static SpecialMethod> {
    METHODS.iter().filter(move |method| method.slot == slot)
}

/// `tp_hash` of a type whose `__hash__` is `None`.
pub extern "C" fn unhashable(object: &Object) -> isize {
    crate::native::hash(Err(error!(TypeError, "unhashable type: '{}'", object.type_name())))
}

impl Type {
    /// Set a slot from the special methods that the class now has. If they all wrap one native function, the slot
    /// gets that function, and calls skip the look-up.
    fn refresh_slot(&self, slot: SlotId) {
        let mut chosen: Option<*const ()> = None;
        for method in methods_of(slot) {
            let Some(found) = self.lookup(method.name.get()) else { continue };
            let function = match found.downcast::<SlotWrapper>() {
                Some(wrapper) if wrapper.name().is(method.name.get()) && self.is_subtype(wrapper.owner()) => {
                    wrapper.owner().slot_address(slot)
                }
                _ if slot == slots::HASH.id() && found.is_none() => unhashable as *const (),
                _ if slot == slots::NEW.id() && is_new_wrapper(&found) => self.native_base().slot_address(slot),
                _ => method.dispatcher,
            };
            if !function.is_null() || method.dispatcher.is_null() {
                chosen =
                    Some(if chosen.is_none_or(|earlier| earlier == function) { function } else { method.dispatcher });
            }
        }
        // SAFETY: a dispatcher takes any object, and a wrapper's function takes instances of its owner's subclasses.
        unsafe { self.set_slot(slot, chosen.unwrap_or(null())) };
        if slot == slots::CALL.id() {
            let native = self.native_base();
            let is_inherited = native.has_flag(flags::HAVE_VECTORCALL) && self.shares_slot(slots::CALL, native);
            self.set_flag(flags::HAVE_VECTORCALL, is_inherited);
        }
    }

    pub(super) fn refresh_all_slots(&self) {
        for &slot in slots::ALL.iter().filter(|&&slot| methods_of(slot).next().is_some()) {
            self.refresh_slot(slot);
        }
    }

    /// Refresh the slots that depend on the attribute `name`; false if none does.
    pub(super) fn refresh_slots_named(&self, name: &Str) -> bool {
        let Some(name) = name.as_ascii().filter(|name| name.starts_with("__")) else { return false };
        let mut is_special = false;
        for method in METHODS.iter().filter(|method| method.name.text() == name) {
            self.refresh_slot(method.slot);
            is_special = true;
        }
        is_special
    }

    /// After a change to the attribute `name`, refresh the slots here and in the subclasses that inherit it.
    pub(super) fn propagate_change(&self, name: &Str) {
        let mut affected = vec![self.to_ref()];
        while let Some(class) = affected.pop() {
            if class.has_flag(flags::HEAPTYPE) && class.refresh_slots_named(name) {
                class.modified();
                affected.extend(class.subclasses().into_iter().filter(|class| class.dict().get_str(name).is_none()));
            }
        }
    }
}
