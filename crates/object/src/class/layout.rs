//! The layout of a type object, and what can be read straight from it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};

use super::flags;
use super::instance::Shape;
use super::slots::{Table, VectorcallFn};
use crate::native::{Caller, ClassDef};
use crate::types::weakref::WeakList;
use crate::{Dict, Field, Global, Object, PyClass, Ref, Str, Trace, Tuple, Visitor, pyclass};

type Words<const N: usize> = [Cell<usize>; N];

/// type(object) -> the object's type
/// type(name, bases, dict, **kwds) -> a new type
#[pyclass(
    name = "type", doc, subclassable, manual_trace, export = "PyType_Type", subclass_flag = flags::TYPE_SUBCLASS,
    flags = flags::ITEMS_AT_END, item_size = 40, basic_size = size_of::<HeapType>(),
)]
pub struct Type {
    // The unnamed words are slots, reached through `Type::slot`.
    _size: Words<1>,
    pub(super) name: Cell<*const c_char>,
    pub(super) basic_size: Cell<usize>,
    pub(super) item_size: Cell<usize>,
    _dealloc: Words<1>,
    pub(super) vectorcall_offset: Cell<isize>,
    _getattr_to_buffer: Words<13>,
    pub(super) flags: Cell<u64>,
    pub(super) doc: Cell<*const c_char>,
    _traverse_to_richcompare: Words<3>,
    pub(super) weaklist_offset: Cell<isize>,
    _iter_to_getset: Words<5>,
    pub(super) base: Field<Type>,
    #[dict]
    pub(super) dict: Field<Dict>,
    _get_and_set: Words<2>,
    pub(super) dict_offset: Cell<isize>,
    _init_to_is_gc: Words<5>,
    pub(super) bases: Field<Tuple>,
    /// Empty only while the class is being created or freed.
    pub(super) mro: Field<Tuple>,
    /// In the place of `tp_cache`, which nothing uses.
    pub(super) details: Cell<*mut Details>,
    _subclasses: Words<1>,
    #[weaklist]
    weak_references: WeakList,
    _del: Words<1>,
    pub(super) version: Cell<u32>,
    _finalize: Words<1>,
    _vectorcall: Cell<Option<VectorcallFn>>,
    pub(super) watched: Cell<bool>,
    pub(super) versions_used: Cell<u16>,
}

/// `PyHeapTypeObject`: a class made at run time.
#[repr(C)]
pub struct HeapType {
    class: Type,
    tables: Words<55>,
    pub(super) name: Field<Str>,
    /// The sorted, mangled names of `__slots__`.
    pub(super) slot_names: Field<Tuple>,
    pub(super) qualified_name: Field<Str>,
    _keys_to_specializer_cache: Words<7>,
}

/// What Krait keeps for each type beyond C's layout.
#[derive(Default)]
pub(crate) struct Details {
    serial: u64,
    /// By serial number, and so in order of creation. They remove themselves when freed.
    subclasses: RefCell<BTreeMap<u64, *const Type>>,
    /// A built-in type's definition, from which its dictionary is made on first use.
    pub(super) definition: Option<ClassDef>,
    pub(crate) new: Cell<Option<Caller>>,
    pub(crate) init: Cell<Option<Caller>>,
    pub(crate) call: Cell<Option<Caller>>,
    pub(super) shape: Shape,
    /// The offsets of the `__slots__` of this class and its bases.
    pub(super) slot_offsets: Vec<isize>,
    /// The nearest base that is not defined in Python.
    pub(super) native_base: Cell<*const Type>,
    name_storage: Cell<CString>,
}

impl Details {
    pub(super) fn new(definition: Option<ClassDef>, slot_offsets: Vec<isize>) -> *mut Details {
        static SERIALS: Global<Cell<u64>> = Global(Cell::new(0));
        SERIALS.update(|serial| serial + 1);
        Box::into_raw(Box::new(Details { serial: SERIALS.get(), definition, slot_offsets, ..Details::default() }))
    }
}

impl Type {
    pub const FLAGS_OFFSET: usize = std::mem::offset_of!(Type, flags);
    pub const VERSION_OFFSET: usize = std::mem::offset_of!(Type, version);

    #[inline(always)]
    pub fn flags(&self) -> u64 {
        self.flags.get()
    }

    /// Whether any of these flags is set.
    #[inline(always)]
    pub fn has_flag(&self, flag: u64) -> bool {
        self.flags.get() & flag != 0
    }

    pub(crate) fn set_flag(&self, flag: u64, on: bool) {
        self.flags.update(|flags| if on { flags | flag } else { flags & !flag });
    }

    #[inline(always)]
    pub fn basic_size(&self) -> usize {
        self.basic_size.get()
    }

    #[inline(always)]
    pub fn item_size(&self) -> usize {
        self.item_size.get()
    }

    /// Zero if instances have no dictionary; -1 if it is managed.
    #[inline(always)]
    pub fn dict_offset(&self) -> isize {
        self.dict_offset.get()
    }

    /// Zero if instances take no weak references.
    #[inline(always)]
    pub fn weaklist_offset(&self) -> isize {
        self.weaklist_offset.get()
    }

    #[inline(always)]
    pub(crate) fn vectorcall_offset(&self) -> isize {
        self.vectorcall_offset.get()
    }

    #[inline(always)]
    pub(crate) fn details(&self) -> &Details {
        // SAFETY: set before the type is first used, and freed with it.
        unsafe { &*self.details.get() }
    }

    /// A number that no other type ever has.
    pub fn serial(&self) -> u64 {
        self.details().serial
    }

    pub(super) fn heap(&self) -> Option<&HeapType> {
        // SAFETY: the flag says so.
        self.has_flag(flags::HEAPTYPE).then(|| unsafe { self.cast() })
    }

    /// `tp_name`: with its module for a built-in type, and bare for a class.
    pub fn full_name(&self) -> String {
        // SAFETY: always a live C string.
        unsafe { CStr::from_ptr(self.name.get()) }.to_string_lossy().into_owned()
    }

    pub(super) fn set_full_name(&self, name: CString) {
        self.name.set(name.as_ptr());
        self.details().name_storage.set(name);
    }

    /// The base whose layout this type extends.
    pub fn base(&self) -> Option<Ref<Type>> {
        self.base.get()
    }

    pub fn bases(&self) -> Ref<Tuple> {
        self.bases.get().unwrap_or_else(Tuple::empty)
    }

    pub fn mro(&self) -> Ref<Tuple> {
        self.mro.get().unwrap_or_else(Tuple::empty)
    }

    /// Whether `other` is in the method resolution order.
    #[inline]
    pub fn is_subtype(&self, other: &Type) -> bool {
        // SAFETY: nothing runs before the borrow ends.
        match unsafe { self.mro.peek() } {
            _ if self.is(other) => true,
            Some(mro) => mro.iter().any(|class| class.is(other)),
            None => self.extends(other),
        }
    }

    /// Whether `other` is on the chain of `__base__`, so that instances start with its layout.
    pub fn extends(&self, other: &Type) -> bool {
        // SAFETY: nothing runs before the borrows end.
        std::iter::successors(Some(self), |class| unsafe { class.base.peek() }).any(|class| class.is(other))
    }

    /// The direct subclasses, oldest first.
    pub fn subclasses(&self) -> Vec<Ref<Type>> {
        let subclasses = self.details().subclasses.borrow();
        // SAFETY: a class leaves the table before it is freed.
        let classes = subclasses.values().map(|&class| unsafe { &*class });
        classes.filter(|class| class.reference_count() > 0).map(Type::to_ref).collect()
    }

    /// Enter or leave each base's table of subclasses.
    pub(super) fn register_with_bases(&self, present: bool) {
        for base in self.bases().iter().filter_map(Object::downcast::<Type>) {
            let mut subclasses = base.details().subclasses.borrow_mut();
            if present {
                subclasses.insert(self.details().serial, self);
            } else {
                subclasses.remove(&self.details().serial);
            }
        }
    }
}

impl HeapType {
    /// Point the type at its own tables of slots.
    pub(super) fn link_tables(&self) {
        let mut start = 0;
        for table in Table::INDIRECT {
            self.class.table_pointer(table).set(self.tables[start..].as_ptr().cast());
            start += table.words();
        }
    }
}

// SAFETY: these are the fields that may lead back to the type.
unsafe impl Trace for Type {
    fn trace(&self, visitor: &mut Visitor) {
        self.dict.trace(visitor);
        self.mro.trace(visitor);
        self.bases.trace(visitor);
        self.base.trace(visitor);
    }

    fn break_cycles(&self) {
        self.modified();
        self.dict.get().inspect(|dict| dict.clear());
        self.mro.clear();
    }
}

impl Drop for Type {
    fn drop(&mut self) {
        if !self.details.get().is_null() {
            self.modified();
            self.register_with_bases(false);
            // SAFETY: nothing else owns it.
            drop(unsafe { Box::from_raw(self.details.get()) });
        }
        if let Some(heap) = self.heap() {
            heap.name.clear();
            heap.qualified_name.clear();
            heap.slot_names.clear();
        }
    }
}
