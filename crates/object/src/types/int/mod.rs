//! `int` and `bool`: a sign and base-2³⁰ digits, least significant first.

pub(crate) mod convert;
mod methods;
mod operators;

use std::cell::Cell;
use std::mem::offset_of;

use krait_numeric::IntRef;

use crate::heap::lifecycle;
use crate::prelude::*;
pub use convert::MAX_STR_DIGITS;
pub use operators::{floor_divide, modulo};

pub const DIGIT_BITS: u32 = 30;
const DIGIT_MASK: u32 = (1 << DIGIT_BITS) - 1;
/// The ints that exist once, in [`SHARED`].
pub const SHARED_RANGE: std::ops::RangeInclusive<i64> = -5..=256;

/// The tag is the digit count above three bits, of which the low two are the sign.
pub mod tag {
    pub const COUNT_SHIFT: u32 = 3;
    pub const SIGN_MASK: usize = 3;
    pub const ZERO: usize = 1;
    pub const NEGATIVE: usize = 2;
    /// Tags below this have at most one digit.
    pub const SMALL_LIMIT: usize = 2 << COUNT_SHIFT;
}

/// int([x]) -> integer
/// int(x, base=10) -> integer
///
/// An integer of any size, from a number (rounded towards zero) or from its digits in a base from 2 to 36.
#[pyclass(
    name = "int", doc, subclassable, export = "PyLong_Type", subclass_flag = flags::INT_SUBCLASS,
    flags = flags::MATCH_SELF, item_size = 4, basic_size = Int::DIGITS_OFFSET,
)]
pub struct Int {
    tag: Cell<usize>,
    /// Even zero has one.
    first_digit: Cell<u32>,
}

/// True when the argument is true, and False otherwise. These two are the only instances.
#[pyclass(name = "bool", doc, base = Int, export = "PyBool_Type", item_size = 4, basic_size = Int::DIGITS_OFFSET)]
pub struct Bool {}

const fn small_tag(value: i64) -> usize {
    if value == 0 { tag::ZERO } else { 1 << tag::COUNT_SHIFT | if value < 0 { tag::NEGATIVE } else { 0 } }
}

const fn constant(class: Builtin, value: i64) -> Int {
    let first_digit = Cell::new(value.unsigned_abs() as u32);
    Int { header: Object::immortal(class), tag: Cell::new(small_tag(value)), first_digit }
}

pub static SHARED: Global<[Int; 262]> = {
    let mut ints = [const { constant(Int::BUILTIN, 0) }; 262];
    let mut index = 0;
    while index < ints.len() {
        ints[index] = constant(Int::BUILTIN, index as i64 + *SHARED_RANGE.start());
        index += 1;
    }
    Global(ints)
};

#[unsafe(export_name = "_Py_FalseStruct")]
static FALSE: Global<Bool> = Global(Bool { header: constant(Bool::BUILTIN, 0) });
#[unsafe(export_name = "_Py_TrueStruct")]
static TRUE: Global<Bool> = Global(Bool { header: constant(Bool::BUILTIN, 1) });

impl Bool {
    #[inline(always)]
    pub fn of(value: bool) -> &'static Bool {
        if value { &TRUE } else { &FALSE }
    }
}

/// A Rust integer type.
pub trait Primitive: Copy + TryFrom<i64> + TryFrom<i128> + TryInto<i64> + TryInto<i128> {
    /// What C, and so an `OverflowError`, calls it.
    const C_NAME: &str;

    #[inline]
    fn from_index(object: &Object) -> PyResult<Self> {
        if let Some(value) = object.as_small_int().and_then(|small| Self::try_from(small).ok()) {
            return Ok(value);
        }
        let int = object.to_index()?;
        int.to_primitive().ok_or_else(|| out_of_range(&int, Self::C_NAME, Self::try_from(-1i64).is_ok()))
    }
}

#[cold]
fn out_of_range(int: &Int, c_name: &str, is_signed: bool) -> Raised {
    if int.is_negative() && !is_signed {
        return error!(OverflowError, "can't convert negative int to unsigned");
    }
    error!(OverflowError, "Python int too large to convert to C {c_name}")
}

macro_rules! primitives {
    ($($integer:ty => $c_name:literal,)*) => {$(
        impl Primitive for $integer {
            const C_NAME: &str = $c_name;
        }
    )*};
}

primitives! {
    i8 => "signed char", i16 => "short", i32 => "int", i64 => "long", i128 => "__int128", isize => "ssize_t",
    u8 => "unsigned char", u16 => "unsigned short", u32 => "unsigned int", u64 => "unsigned long", usize => "size_t",
}

impl Int {
    pub const TAG_OFFSET: usize = offset_of!(Int, tag);
    pub const DIGITS_OFFSET: usize = offset_of!(Int, first_digit);

    #[inline(always)]
    pub fn new(value: impl Primitive) -> Ref<Int> {
        match TryInto::<i64>::try_into(value) {
            Ok(value) if SHARED_RANGE.contains(&value) => {
                // SAFETY: an immortal object needs no count.
                unsafe { Ref::from_raw(&SHARED[(value - SHARED_RANGE.start()) as usize]) }
            }
            Ok(value) if value.unsigned_abs() <= u64::from(DIGIT_MASK) => {
                let int = lifecycle::allocate_exact::<Int>(size_of::<Int>());
                // SAFETY: these are all of its fields.
                unsafe {
                    (&raw mut (*int).tag).write(Cell::new(small_tag(value)));
                    (&raw mut (*int).first_digit).write(Cell::new(value.unsigned_abs() as u32));
                    Ref::from_raw(int)
                }
            }
            _ => Int::wide(TryInto::<i128>::try_into(value).unwrap_or_default()),
        }
    }

    #[inline(never)]
    fn wide(value: i128) -> Ref<Int> {
        let magnitude = value.unsigned_abs();
        let count = (u128::BITS - magnitude.leading_zeros()).div_ceil(DIGIT_BITS) as usize;
        let digits: [u32; 5] =
            std::array::from_fn(|index| (magnitude >> (index as u32 * DIGIT_BITS)) as u32 & DIGIT_MASK);
        // SAFETY: there is room for the digits.
        unsafe { Int::fill(lifecycle::allocate_exact(Int::DIGITS_OFFSET + 4 * count), value < 0, &digits[..count]) }
    }

    /// # Safety
    /// `int` must be new, with room for the digits and at least one.
    #[inline]
    unsafe fn fill(int: *mut Int, negative: bool, digits: &[u32]) -> Ref<Int> {
        let sign = if digits.is_empty() { tag::ZERO } else { usize::from(negative) * tag::NEGATIVE };
        // SAFETY: the caller's promise.
        unsafe {
            (&raw mut (*int).tag).write(Cell::new(digits.len() << tag::COUNT_SHIFT | sign));
            let first = (&raw mut (*int).first_digit).cast::<u32>();
            first.write(0);
            first.copy_from_nonoverlapping(digits.as_ptr(), digits.len());
            lifecycle::finish(int)
        }
    }

    pub fn from_view(value: IntRef) -> PyResult<Ref<Int>> {
        let IntRef { negative, digits } = value;
        match *digits {
            [] => Ok(Int::new(0)),
            [digit] => Ok(Int::new(if negative { -i64::from(digit) } else { digit.into() })),
            // SAFETY: there is room for the digits.
            _ => Ok(unsafe {
                Int::fill(lifecycle::try_allocate_exact(Int::DIGITS_OFFSET, digits.len(), 4)?, negative, digits)
            }),
        }
    }

    /// The same value as an instance of `class`, a subclass of `int`.
    pub fn copy_as(&self, class: &Type) -> PyResult<Ref<Int>> {
        if Int::BUILTIN.is(class) {
            return Ok(self.to_exact());
        }
        let int = lifecycle::allocate_subclass(Int::type_object(), class, self.digits().len())?;
        // SAFETY: there is room for one more than the digits.
        Ok(unsafe { Int::fill(int.cast(), self.is_negative(), self.digits()) })
    }

    /// The same value as a plain `int`.
    pub fn to_exact(&self) -> Ref<Int> {
        match self.as_small() {
            _ if self.is_exactly::<Int>() => self.to_ref(),
            Some(small) => Int::new(small),
            // SAFETY: there is room for the digits.
            None => unsafe {
                let int = lifecycle::allocate_exact(Int::DIGITS_OFFSET + size_of_val(self.digits()));
                Int::fill(int, self.is_negative(), self.digits())
            },
        }
    }

    #[inline(always)]
    pub fn digits(&self) -> &[u32] {
        // SAFETY: the tag counts the digits, which never change while anyone else refers to the int.
        unsafe { std::slice::from_raw_parts(self.first_digit.as_ptr(), self.tag.get() >> tag::COUNT_SHIFT) }
    }

    /// The form that `krait_numeric` computes on.
    #[inline(always)]
    pub fn view(&self) -> IntRef<'_> {
        IntRef { negative: self.is_negative(), digits: self.digits() }
    }

    #[inline(always)]
    pub fn is_negative(&self) -> bool {
        self.tag.get() & tag::SIGN_MASK == tag::NEGATIVE
    }

    #[inline(always)]
    pub fn is_zero(&self) -> bool {
        self.tag.get() & tag::SIGN_MASK == tag::ZERO
    }

    /// The value, if it has at most one digit: so sums and products of two cannot overflow.
    #[inline(always)]
    pub fn as_small(&self) -> Option<i64> {
        let tag = self.tag.get();
        (tag < tag::SMALL_LIMIT).then(|| (1 - (tag & tag::SIGN_MASK) as i64) * i64::from(self.first_digit.get()))
    }

    /// The value, if it fits.
    #[inline]
    pub fn to_primitive<T: Primitive>(&self) -> Option<T> {
        match self.as_small() {
            Some(small) => T::try_from(small).ok(),
            None => T::try_from(self.to_i128()?).ok(),
        }
    }

    fn to_i128(&self) -> Option<i128> {
        let append =
            |high: i128, &digit| (high >> (127 - DIGIT_BITS) == 0).then(|| high << DIGIT_BITS | i128::from(digit));
        let magnitude = self.digits().iter().rev().try_fold(0, append)?;
        Some(if self.is_negative() { -magnitude } else { magnitude })
    }

    /// Give an int a new value in place; false if the value needs another object.
    ///
    /// # Safety
    /// The caller must hold the only reference.
    #[inline(always)]
    pub unsafe fn overwrite(&self, value: i64) -> bool {
        let fits = value.unsigned_abs() <= u64::from(DIGIT_MASK) && !SHARED_RANGE.contains(&value);
        if fits {
            self.tag.set(small_tag(value));
            self.first_digit.set(value.unsigned_abs() as u32);
        }
        fits
    }
}

impl Object {
    /// The value of a plain `int` of at most one digit.
    #[inline(always)]
    pub fn as_small_int(&self) -> Option<i64> {
        self.downcast_exact::<Int>()?.as_small()
    }
}
