//! The function pointers of a type object, each with its place and its C signature.
//!
//! A slot that has a special method is named after it.

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::marker::PhantomData;

use super::Type;
use crate::heap::trace::VisitFn;
use crate::{CompareOp, Dict, Obj, Object, PyResult, Str, Tuple};

pub type DeallocFn = unsafe extern "C" fn(*mut Object);
pub type UnaryFn = unsafe extern "C" fn(&Object) -> PyResult<Obj>;
pub type BinaryFn = unsafe extern "C" fn(&Object, &Object) -> PyResult<Obj>;
pub type TernaryFn = unsafe extern "C" fn(&Object, &Object, &Object) -> PyResult<Obj>;
pub type InquiryFn = unsafe extern "C" fn(&Object) -> i32;
pub type SizeFn = unsafe extern "C" fn(&Object) -> isize;
pub type IndexedFn = unsafe extern "C" fn(&Object, isize) -> PyResult<Obj>;
pub type SetIndexedFn = unsafe extern "C" fn(&Object, isize, Option<&Object>) -> i32;
pub type SetFn = unsafe extern "C" fn(&Object, &Object, Option<&Object>) -> i32;
pub type ContainsFn = unsafe extern "C" fn(&Object, &Object) -> i32;
pub type NextFn = unsafe extern "C" fn(&Object) -> Option<Obj>;
pub type CompareFn = unsafe extern "C" fn(&Object, &Object, CompareOp) -> PyResult<Obj>;
pub type GetAttrFn = unsafe extern "C" fn(&Object, &Str) -> PyResult<Obj>;
pub type SetAttrFn = unsafe extern "C" fn(&Object, &Str, Option<&Object>) -> i32;
pub type BindFn = unsafe extern "C" fn(&Object, Option<&Object>, Option<&Object>) -> PyResult<Obj>;
pub type CallFn = unsafe extern "C" fn(&Object, &Tuple, Option<&Dict>) -> PyResult<Obj>;
pub type InitFn = unsafe extern "C" fn(&Object, &Tuple, Option<&Dict>) -> i32;
pub type AllocFn = unsafe extern "C" fn(&Type, isize) -> PyResult<Obj>;
pub type FinalizeFn = unsafe extern "C" fn(&Object);
pub type TraverseFn = unsafe extern "C" fn(&Object, VisitFn, *mut c_void) -> i32;
pub type GetBufferFn = unsafe extern "C" fn(&Object, &mut RawBuffer, i32) -> i32;
pub type ReleaseBufferFn = unsafe extern "C" fn(&Object, &mut RawBuffer);
pub type VectorcallFn = unsafe extern "C" fn(&Object, *const &Object, usize, Option<&Tuple>) -> PyResult<Obj>;

/// `Py_buffer`.
#[repr(C)]
pub struct RawBuffer {
    pub(crate) data: *mut u8,
    pub(crate) exporter: Option<Obj>,
    pub(crate) len: isize,
    pub(crate) item_size: isize,
    pub(crate) read_only: i32,
    pub(crate) dimensions: i32,
    pub(crate) format: *const c_char,
    pub(crate) shape: *mut isize,
    pub(crate) strides: *mut isize,
    pub(crate) suboffsets: *mut isize,
    pub(crate) internal: *mut c_void,
}

/// The type object itself, or one of the tables that it points to. The value is the word that points to the table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Table {
    Main = 0,
    Async = 10,
    Number = 12,
    Sequence = 13,
    Mapping = 14,
    Buffer = 20,
}

impl Table {
    /// In the order of `PyHeapTypeObject`.
    pub(crate) const INDIRECT: [Table; 5] =
        [Table::Async, Table::Number, Table::Mapping, Table::Sequence, Table::Buffer];

    pub(crate) const fn words(self) -> usize {
        match self {
            Table::Main => 0,
            Table::Async => 4,
            Table::Number => 36,
            Table::Sequence => 10,
            Table::Mapping => 3,
            Table::Buffer => 2,
        }
    }
}

/// A slot's place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SlotId {
    table: Table,
    word: u8,
}

/// A slot's place, and the type of its function.
pub struct Slot<F>(SlotId, PhantomData<F>);

impl<F> Clone for Slot<F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<F> Copy for Slot<F> {}

impl<F> Slot<F> {
    pub const fn id(self) -> SlotId {
        self.0
    }
}

macro_rules! slots {
    ($($table:ident { $($word:literal $name:ident: $signature:ty,)* })*) => {
        $($(pub const $name: Slot<$signature> = Slot(SlotId { table: Table::$table, word: $word }, PhantomData);)*)*
        pub(crate) const ALL: &[SlotId] = &[$($($name.id(),)*)*];
    };
}

slots! {
    Main {
        6 DEALLOC: DeallocFn, 11 REPR: UnaryFn, 15 HASH: SizeFn, 16 CALL: CallFn, 17 STR: UnaryFn,
        18 GETATTRIBUTE: GetAttrFn, 19 SETATTR: SetAttrFn, 23 TRAVERSE: TraverseFn, 24 CLEAR: InquiryFn,
        25 RICHCMP: CompareFn, 27 ITER: UnaryFn, 28 NEXT: NextFn, 34 GET: BindFn, 35 SET: SetFn, 37 INIT: InitFn,
        38 ALLOC: AllocFn, 39 NEW: CallFn, 40 FREE: DeallocFn, 49 DEL: FinalizeFn,
    }
    Async { 0 AWAIT: UnaryFn, 1 AITER: UnaryFn, 2 ANEXT: UnaryFn, }
    Number {
        0 ADD: BinaryFn, 1 SUB: BinaryFn, 2 MUL: BinaryFn, 3 MOD: BinaryFn, 4 DIVMOD: BinaryFn, 5 POW: TernaryFn,
        6 NEG: UnaryFn, 7 POS: UnaryFn, 8 ABS: UnaryFn, 9 BOOL: InquiryFn, 10 INVERT: UnaryFn,
        11 LSHIFT: BinaryFn, 12 RSHIFT: BinaryFn, 13 AND: BinaryFn, 14 XOR: BinaryFn, 15 OR: BinaryFn,
        16 INT: UnaryFn, 18 FLOAT: UnaryFn, 19 IADD: BinaryFn, 20 ISUB: BinaryFn, 21 IMUL: BinaryFn,
        22 IMOD: BinaryFn, 23 IPOW: TernaryFn, 24 ILSHIFT: BinaryFn, 25 IRSHIFT: BinaryFn, 26 IAND: BinaryFn,
        27 IXOR: BinaryFn, 28 IOR: BinaryFn, 29 FLOORDIV: BinaryFn, 30 TRUEDIV: BinaryFn, 31 IFLOORDIV: BinaryFn,
        32 ITRUEDIV: BinaryFn, 33 INDEX: UnaryFn, 34 MATMUL: BinaryFn, 35 IMATMUL: BinaryFn,
    }
    Sequence {
        0 LEN: SizeFn, 1 CONCAT: BinaryFn, 2 REPEAT: IndexedFn, 3 ITEM: IndexedFn, 5 SET_ITEM: SetIndexedFn,
        7 CONTAINS: ContainsFn, 8 ICONCAT: BinaryFn, 9 IREPEAT: IndexedFn,
    }
    Mapping { 0 MAPPING_LEN: SizeFn, 1 GETITEM: BinaryFn, 2 SETITEM: SetFn, }
    Buffer { 0 BUFFER: GetBufferFn, 1 RELEASE_BUFFER: ReleaseBufferFn, }
}

type Word = Cell<*const ()>;

impl Type {
    #[inline(always)]
    pub(crate) fn table_pointer(&self, table: Table) -> &Cell<*const Word> {
        // SAFETY: the table's value is the index of that word of a type object.
        unsafe { self.at_offset(table as isize * 8) }
    }

    #[inline(always)]
    fn word(&self, id: SlotId) -> Option<&Word> {
        let table = if id.table == Table::Main { self.as_ptr().cast() } else { self.table_pointer(id.table).get() };
        // SAFETY: a table that exists has all of its words.
        (id.table == Table::Main || !table.is_null()).then(|| unsafe { &*table.add(id.word.into()) })
    }

    /// The slot's function as an address, which is null if it has none.
    #[inline(always)]
    pub fn slot_address(&self, id: SlotId) -> *const () {
        self.word(id).map_or(std::ptr::null(), Cell::get)
    }

    #[inline(always)]
    pub fn slot<F: Copy>(&self, slot: Slot<F>) -> Option<F> {
        // SAFETY: the word is null or a function of the slot's type.
        unsafe { std::mem::transmute_copy(&self.slot_address(slot.0)) }
    }

    #[inline(always)]
    pub fn has_slot<F>(&self, slot: Slot<F>) -> bool {
        !self.slot_address(slot.0).is_null()
    }

    /// Whether this type's slot does what `other`'s does.
    #[inline(always)]
    pub fn shares_slot<F>(&self, slot: Slot<F>, other: &Type) -> bool {
        self.slot_address(slot.0) == other.slot_address(slot.0)
    }

    /// # Safety
    /// `function` must be null, or have the slot's signature and accept this type's instances.
    pub(crate) unsafe fn set_slot(&self, id: SlotId, function: *const ()) {
        if self.word(id).is_none() && !function.is_null() {
            // Only a static type lacks a table, and it lives for ever.
            let table = vec![Word::new(std::ptr::null()); id.table.words()].leak();
            self.table_pointer(id.table).set(table.as_ptr());
        }
        self.word(id).inspect(|word| word.set(function));
    }
}
