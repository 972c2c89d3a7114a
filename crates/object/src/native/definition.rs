//! The static tables that describe a built-in function or type. Those with a C name have C's layout.

use std::ffi::{CStr, c_char};
use std::ptr::null;

use super::Args;
use crate::class::slots::{self, SlotId};
use crate::class::{Builtin, flags};
use crate::heap::lifecycle;
use crate::{Dict, Obj, Object, PyClass, PyResult, Trace, Tuple};

/// `PyMethodDef::ml_flags`: how a function takes its arguments, and what it binds to.
pub mod convention {
    pub const TUPLE: i32 = 0x1;
    pub const KEYWORDS: i32 = 0x2;
    pub const TUPLE_KEYWORDS: i32 = TUPLE | KEYWORDS;
    pub const NOARGS: i32 = 0x4;
    pub const ONE: i32 = 0x8;
    pub const FAST: i32 = 0x80;
    pub const FAST_KEYWORDS: i32 = FAST | KEYWORDS;
    pub const MASK: i32 = TUPLE | KEYWORDS | NOARGS | ONE | FAST;
    pub const CLASS: i32 = 0x10;
    pub const STATIC: i32 = 0x20;
}

fn text(pointer: *const c_char) -> &'static str {
    // SAFETY: a definition's strings are null or static, and end in NUL.
    if pointer.is_null() { "" } else { unsafe { CStr::from_ptr(pointer) }.to_str().unwrap_or_default() }
}

/// `PyMethodDef`.
#[repr(C)]
pub struct MethodDef {
    name: *const c_char,
    function: *const (),
    flags: i32,
    doc: *const c_char,
}

impl MethodDef {
    /// # Safety
    /// `function` must follow the convention in `flags`.
    pub const unsafe fn new(name: &'static CStr, doc: &'static CStr, flags: i32, function: *const ()) -> MethodDef {
        MethodDef { name: name.as_ptr(), function, flags, doc: doc.as_ptr() }
    }

    pub fn name(&self) -> &'static str {
        text(self.name)
    }

    /// With its signature in front.
    pub fn doc(&self) -> &'static str {
        text(self.doc)
    }

    #[inline(always)]
    pub fn flags(&self) -> i32 {
        self.flags
    }

    #[inline(always)]
    pub fn function(&self) -> *const () {
        self.function
    }

    /// Call the function; `callee` supplies its name in complaints about the arguments.
    ///
    /// # Safety
    /// `this` must be what the function expects as its receiver.
    #[inline(always)]
    pub unsafe fn call(&self, callee: &Object, this: Option<&Object>, args: Args) -> PyResult<Obj> {
        use std::mem::transmute;
        type This<'a> = Option<&'a Object>;
        type One = extern "C" fn(This, Option<&Object>) -> PyResult<Obj>;
        type Fast = extern "C" fn(This, *const &Object, usize, Option<&Tuple>) -> PyResult<Obj>;
        let function = self.function;
        // SAFETY: the flags say which signature the function has; C ignores a surplus argument.
        unsafe {
            match (self.flags & convention::MASK, args.values(), args.names()) {
                (convention::ONE, [only], None) => transmute::<*const (), One>(function)(this, Some(only)),
                (convention::NOARGS, [], None) => transmute::<*const (), One>(function)(this, None),
                (convention::FAST, values, names @ None) | (convention::FAST_KEYWORDS, values, names) => {
                    transmute::<*const (), Fast>(function)(this, values.as_ptr(), args.positional().len(), names)
                }
                _ => self.call_slowly(callee, this, args),
            }
        }
    }

    #[inline(never)]
    unsafe fn call_slowly(&self, callee: &Object, this: Option<&Object>, args: Args) -> PyResult<Obj> {
        type Packed = extern "C" fn(Option<&Object>, &Tuple, Option<&Dict>) -> PyResult<Obj>;
        let (style, given) = (self.flags & convention::MASK, args.positional().len());
        let complaint = match style {
            _ if args.has_keywords() && style & convention::KEYWORDS == 0 => "takes no keyword arguments".to_owned(),
            convention::NOARGS => format!("takes no arguments ({given} given)"),
            convention::ONE => format!("takes exactly one argument ({given} given)"),
            convention::TUPLE | convention::TUPLE_KEYWORDS => {
                // SAFETY: the flags say so.
                let function = unsafe { std::mem::transmute::<*const (), Packed>(self.function) };
                return function(this, &Tuple::from_slice(args.positional()), args.keyword_dict()?.as_deref());
            }
            _ => raise!(SystemError, "{}() method: bad call flags", self.name()),
        };
        raise!(TypeError, "{} {complaint}", callee.callable_name()?)
    }
}

/// `PyGetSetDef`.
#[repr(C)]
pub struct GetSetDef {
    name: *const c_char,
    pub(crate) getter: *const (),
    pub(crate) setter: *const (),
    doc: *const c_char,
    pub(crate) closure: usize,
}

impl GetSetDef {
    /// # Safety
    /// `getter` must be a C `getter` for the type that lists this definition.
    pub const unsafe fn new(name: &'static CStr, doc: &'static CStr, getter: *const ()) -> GetSetDef {
        GetSetDef { name: name.as_ptr(), getter, setter: null(), doc: doc.as_ptr(), closure: 0 }
    }

    /// # Safety
    /// `setter` must be a C `setter` for the same type.
    pub const unsafe fn with_setter(self, setter: *const ()) -> GetSetDef {
        GetSetDef { setter, ..self }
    }

    pub fn name(&self) -> &'static str {
        text(self.name)
    }

    pub fn doc(&self) -> &'static str {
        text(self.doc)
    }
}

pub struct SlotDef {
    pub(crate) id: SlotId,
    pub(crate) function: *const (),
}

impl SlotDef {
    /// # Safety
    /// `function` must have the slot's signature, for the type that lists this definition.
    pub const unsafe fn new(id: SlotId, function: *const ()) -> SlotDef {
        SlotDef { id, function }
    }
}

/// `tp_new`, `tp_init` or `tp_call` without the tuple and the dictionary.
pub type Entry = unsafe fn(&Object, Args) -> PyResult<Obj>;

/// One of those three slots and its [`Entry`], which may stand in for it in any type whose slot has that value.
#[derive(Clone, Copy)]
pub struct Caller {
    pub(crate) slot: *const (),
    entry: *const (),
    pub(crate) signature: &'static str,
}

impl Caller {
    /// # Safety
    /// The two must do the same, each with its own signature.
    pub const unsafe fn new(slot: *const (), entry: *const (), signature: &'static str) -> Caller {
        Caller { slot, entry, signature }
    }

    #[inline(always)]
    pub(crate) fn entry(&self) -> Entry {
        // SAFETY: promised to `new`.
        unsafe { std::mem::transmute::<*const (), Entry>(self.entry) }
    }
}

/// Call an entry with C's tuple and dictionary.
///
/// # Safety
/// `this` must be what the entry expects.
pub unsafe fn call_packed(entry: Entry, this: &Object, args: &Tuple, kwargs: Option<&Dict>) -> PyResult<Obj> {
    // SAFETY: the caller's promise.
    Args::unpack(args.as_slice(), kwargs, |args| unsafe { entry(this, args) })
}

/// A class attribute's name, and the function that makes its value.
type Constant = (&'static str, fn() -> PyResult<Obj>);

/// What one `#[pymethods]` block declares.
pub struct Members {
    pub methods: &'static [MethodDef],
    pub attributes: &'static [GetSetDef],
    pub slots: &'static [SlotDef],
    pub constants: &'static [Constant],
    pub new: Option<Caller>,
    pub init: Option<Caller>,
    pub call: Option<Caller>,
}

impl Members {
    pub const NONE: Members =
        Members { methods: &[], attributes: &[], slots: &[], constants: &[], new: None, init: None, call: None };
}

/// A field type that `inherits_new` allows.
///
/// # Safety
/// All zeros must be a valid value.
pub unsafe trait StartsZeroed {}

// SAFETY: zeros are an empty field.
unsafe impl<T: PyClass> StartsZeroed for crate::Field<T> {}

pub const fn starts_zeroed<T: StartsZeroed>() {}

pub trait HasMembers {
    const MEMBERS: &[Members];
}

/// All that is needed to make a built-in type's type object.
pub struct ClassDef {
    pub name: &'static CStr,
    pub doc: &'static CStr,
    pub bases: [Option<Builtin>; 2],
    /// Zero for the base's.
    pub basic_size: usize,
    pub item_size: usize,
    pub flags: u64,
    pub dict_offset: isize,
    pub weaklist_offset: isize,
    pub vectorcall_offset: isize,
    pub unhashable: bool,
    /// Whether zeros are a valid start for what it adds to its base.
    pub inherits_new: bool,
    /// `tp_dealloc`, `tp_traverse` and `tp_clear`.
    pub lifecycle: Vec<SlotDef>,
    pub fields: &'static [GetSetDef],
    pub members: &'static [Members],
}

impl ClassDef {
    /// A subclass that adds nothing but a name, like most exceptions.
    pub fn derived(name: &'static CStr, doc: &'static CStr, base: Builtin) -> ClassDef {
        ClassDef {
            name,
            doc,
            bases: [Some(base), None],
            basic_size: 0,
            item_size: 0,
            flags: flags::BASETYPE,
            dict_offset: 0,
            weaklist_offset: 0,
            vectorcall_offset: 0,
            unhashable: false,
            inherits_new: false,
            lifecycle: Vec::new(),
            fields: &[],
            members: &[],
        }
    }

    pub fn plain<T: PyClass + HasMembers, Base: PyClass>(name: &'static CStr) -> ClassDef {
        ClassDef {
            basic_size: size_of::<T>(),
            item_size: T::ITEM_SIZE,
            flags: T::FLAGS,
            lifecycle: vec![SlotDef { id: slots::DEALLOC.id(), function: lifecycle::deallocate::<T> as *const () }],
            members: T::MEMBERS,
            ..ClassDef::derived(name, c"", Base::BUILTIN)
        }
    }

    pub fn traced<T: PyClass + HasMembers + Trace, Base: PyClass>(name: &'static CStr) -> ClassDef {
        let mut definition = ClassDef::plain::<T, Base>(name);
        definition.lifecycle.extend([
            SlotDef { id: slots::TRAVERSE.id(), function: lifecycle::traverse::<T> as *const () },
            SlotDef { id: slots::CLEAR.id(), function: lifecycle::clear::<T> as *const () },
        ]);
        definition
    }
}
