//! Arithmetic operators, and conversion to numbers.

use crate::class::slots::{self, BinaryFn, IndexedFn, Slot, SlotId, TernaryFn, UnaryFn};
use crate::prelude::*;
use crate::runtime::hooks::warn;

macro_rules! binary_operators {
    ($($op:ident $symbol:literal $forward:literal $reflected:literal $slot:ident $in_place:ident,)*) => {
        /// In the order of `BINARY_OP`'s argument.
        #[repr(u8)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum BinaryOp { $($op,)* }

        impl BinaryOp {
            pub const ALL: &[BinaryOp] = &[$(BinaryOp::$op,)*];

            pub fn symbol(self) -> &'static str {
                [$($symbol,)*][self as usize]
            }

            /// The special method, and its reflection.
            #[inline]
            pub fn method_names(self) -> (&'static Str, &'static Str) {
                match self { $(BinaryOp::$op => (name!($forward), name!($reflected)),)* }
            }

            #[inline]
            pub fn slot_id(self) -> SlotId {
                const SLOTS: &[SlotId] = &[$(slots::$slot.id(),)*];
                SLOTS[self as usize]
            }

            #[inline]
            pub fn in_place_slot_id(self) -> SlotId {
                const SLOTS: &[SlotId] = &[$(slots::$in_place.id(),)*];
                SLOTS[self as usize]
            }
        }
    };
}

binary_operators! {
    Add "+" "__add__" "__radd__" ADD IADD,
    And "&" "__and__" "__rand__" AND IAND,
    FloorDiv "//" "__floordiv__" "__rfloordiv__" FLOORDIV IFLOORDIV,
    LShift "<<" "__lshift__" "__rlshift__" LSHIFT ILSHIFT,
    MatMul "@" "__matmul__" "__rmatmul__" MATMUL IMATMUL,
    Mul "*" "__mul__" "__rmul__" MUL IMUL,
    Mod "%" "__mod__" "__rmod__" MOD IMOD,
    Or "|" "__or__" "__ror__" OR IOR,
    Pow "**" "__pow__" "__rpow__" POW IPOW,
    RShift ">>" "__rshift__" "__rrshift__" RSHIFT IRSHIFT,
    Sub "-" "__sub__" "__rsub__" SUB ISUB,
    TrueDiv "/" "__truediv__" "__rtruediv__" TRUEDIV ITRUEDIV,
    Xor "^" "__xor__" "__rxor__" XOR IXOR,
    DivMod "divmod()" "__divmod__" "__rdivmod__" DIVMOD DIVMOD,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Neg,
    Pos,
    Invert,
    Abs,
}

/// Call an operator's slot; `None` if there is none, or it declines.
///
/// # Safety
/// `function` must be null or the slot for `op` of one of the operands.
#[inline(always)]
unsafe fn attempt(op: BinaryOp, function: *const (), operands: [&Object; 3]) -> PyResult<Option<Obj>> {
    let [left, right, modulus] = operands;
    // SAFETY: only the slots of `**` take three operands.
    let result = unsafe {
        match op {
            _ if function.is_null() => return Ok(None),
            BinaryOp::Pow => std::mem::transmute::<*const (), TernaryFn>(function)(left, right, modulus),
            _ => std::mem::transmute::<*const (), BinaryFn>(function)(left, right),
        }
    }?;
    Ok((!result.is_not_implemented()).then_some(result))
}

/// Offer the operation to each operand's numeric slot, a subclass before its base.
#[inline(always)]
fn negotiate(op: BinaryOp, operands: [&Object; 3]) -> PyResult<Option<Obj>> {
    let (left, right) = (operands[0].class(), operands[1].class());
    let (mut first, mut second) = (left.slot_address(op.slot_id()), right.slot_address(op.slot_id()));
    if first == second {
        second = std::ptr::null();
    } else if !second.is_null() && right.is_subtype(left) {
        (first, second) = (second, first);
    }
    // SAFETY: they are the operands' slots.
    unsafe {
        match attempt(op, first, operands)? {
            None => attempt(op, second, operands),
            result => Ok(result),
        }
    }
}

/// `+` and `*` as sequences mean them.
#[inline(never)]
fn sequence_operation(op: BinaryOp, left: &Object, right: &Object, in_place: bool) -> PyResult<Obj> {
    fn either<F: Copy>(object: &Object, in_place: Option<Slot<F>>, plain: Slot<F>) -> Option<F> {
        in_place.and_then(|slot| object.class().slot(slot)).or_else(|| object.class().slot(plain))
    }
    let repeat = |repeat: IndexedFn, sequence, count: &Object| {
        if !count.has_index() {
            raise!(TypeError, "can't multiply sequence by non-int of type '{}'", count.type_name());
        }
        // SAFETY: the slot belongs to the sequence's type.
        unsafe { repeat(sequence, count.to_isize(exc::OverflowError)?) }
    };
    if op == BinaryOp::Add
        && let Some(concat) = either(left, in_place.then_some(slots::ICONCAT), slots::CONCAT)
    {
        // SAFETY: the slot belongs to the left operand's type.
        return unsafe { concat(left, right) };
    }
    if op == BinaryOp::Mul {
        if let Some(slot) = either(left, in_place.then_some(slots::IREPEAT), slots::REPEAT) {
            return repeat(slot, left, right);
        } else if let Some(slot) = right.class().slot(slots::REPEAT) {
            return repeat(slot, right, left);
        }
    }
    let suffix = if in_place {
        "="
    } else if op == BinaryOp::Pow {
        " or pow()"
    } else {
        ""
    };
    let (symbol, left, right) = (op.symbol(), left.type_name(), right.type_name());
    raise!(TypeError, "unsupported operand type(s) for {symbol}{suffix}: '{left}' and '{right}'")
}

impl Object {
    /// `self op other`.
    pub fn binary(&self, op: BinaryOp, other: &Object) -> PyResult<Obj> {
        negotiate(op, [self, other, none()])?.map_or_else(|| sequence_operation(op, self, other, false), Ok)
    }

    /// The value of `self op= other`.
    pub fn binary_in_place(&self, op: BinaryOp, other: &Object) -> PyResult<Obj> {
        let operands = [self, other, none()];
        // SAFETY: it is the left operand's slot.
        if let Some(result) = unsafe { attempt(op, self.class().slot_address(op.in_place_slot_id()), operands) }? {
            return Ok(result);
        }
        negotiate(op, operands)?.map_or_else(|| sequence_operation(op, self, other, true), Ok)
    }

    /// `pow(self, exponent, modulus)`.
    pub fn power(&self, exponent: &Object, modulus: &Object) -> PyResult<Obj> {
        if modulus.is_none() {
            return self.binary(BinaryOp::Pow, exponent);
        }
        let operands = [self, exponent, modulus];
        let [first, second, third] = operands.map(|operand| operand.class().slot_address(slots::POW.id()));
        let result = match negotiate(BinaryOp::Pow, operands)? {
            // SAFETY: it is the third operand's slot.
            None if third != first && third != second => unsafe { attempt(BinaryOp::Pow, third, operands) }?,
            result => result,
        };
        result.ok_or_else(|| {
            let [base, exponent, modulus] = operands.map(Object::type_name);
            error!(TypeError, "unsupported operand type(s) for ** or pow(): '{base}', '{exponent}', '{modulus}'")
        })
    }

    pub fn unary(&self, op: UnaryOp) -> PyResult<Obj> {
        let (slot, spelled) = match op {
            UnaryOp::Neg => (slots::NEG, "unary -"),
            UnaryOp::Pos => (slots::POS, "unary +"),
            UnaryOp::Invert => (slots::INVERT, "unary ~"),
            UnaryOp::Abs => (slots::ABS, "abs()"),
        };
        self.call_slot(slot)?.ok_or_else(|| error!(TypeError, "bad operand type for {spelled}: '{}'", self.type_name()))
    }

    /// The result of a slot that takes no argument, if the type has it.
    #[inline]
    pub fn call_slot(&self, slot: Slot<UnaryFn>) -> PyResult<Option<Obj>> {
        // SAFETY: the slot belongs to this object's type.
        self.class().slot(slot).map(|function| unsafe { function(self) }).transpose()
    }

    /// Whether it has `__index__`.
    #[inline]
    pub fn has_index(&self) -> bool {
        self.class().has_slot(slots::INDEX)
    }

    /// The `int` that it is, or that its `__index__` gives; perhaps of a subclass.
    #[inline]
    pub fn to_index(&self) -> PyResult<Ref<Int>> {
        match self.downcast::<Int>() {
            Some(int) => Ok(int.to_ref()),
            None => self
                .convert(slots::INDEX, "__index__")?
                .ok_or_else(|| error!(TypeError, "'{}' object cannot be interpreted as an integer", self.type_name())),
        }
    }

    /// Call `__index__`, `__int__` or `__float__`, if the type has it, and check what it returns.
    pub fn convert<T: PyClass>(&self, slot: Slot<UnaryFn>, method: &str) -> PyResult<Option<Ref<T>>> {
        let Some(result) = self.call_slot(slot)? else { return Ok(None) };
        if !result.is_exactly::<T>() {
            let (kind, found) = (T::NAME, result.type_name());
            let owner = if kind == "int" { String::new() } else { format!("{}.", self.type_name()) };
            let complaint = format!("{owner}{method} returned non-{kind} (type {found})");
            if !result.is_a::<T>() {
                raise!(TypeError, "{complaint}");
            }
            let advice = "is deprecated, and may be removed in a future version of Python.";
            warn(
                exc::DeprecationWarning,
                &format!("{complaint}.  The ability to return an instance of a strict subclass of {kind} {advice}"),
            )?;
        }
        Ok(result.downcast_into().ok())
    }

    /// Its `__index__` as a size, raising `overflow` if that does not fit.
    #[inline]
    pub fn to_isize(&self, overflow: Builtin) -> PyResult<isize> {
        if let Some(small) = self.as_small_int() {
            return Ok(small as isize);
        }
        let fitted = self.to_index()?.to_primitive();
        fitted.ok_or_else(|| {
            overflow.raise_with(format!("cannot fit '{}' into an index-sized integer", self.type_name()))
        })
    }

    /// Its `__index__` as a size, or the nearest one.
    #[inline]
    pub fn to_clamped_isize(&self) -> PyResult<isize> {
        let int = self.to_index()?;
        Ok(int.to_primitive().unwrap_or(if int.is_negative() { isize::MIN } else { isize::MAX }))
    }

    /// Its value as a real number, through `__float__` or `__index__`.
    #[inline]
    pub fn to_f64(&self) -> PyResult<f64> {
        self.downcast::<Float>().map_or_else(|| self.convert_to_f64(), |float| Ok(float.value()))
    }

    fn convert_to_f64(&self) -> PyResult<f64> {
        if let Some(small) = self.as_small_int() {
            return Ok(small as f64);
        }
        match self.convert::<Float>(slots::FLOAT, "__float__")? {
            Some(float) => Ok(float.value()),
            None if self.has_index() => self.to_index()?.to_exact().convert_to_f64(),
            None => raise!(TypeError, "must be real number, not {}", self.type_name()),
        }
    }
}
