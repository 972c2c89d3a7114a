//! The fast paths of arithmetic and comparison: one-digit ints, floats, and growing a string in its variable.

use krait_object::prelude::*;

use super::cursor::Cursor;
use crate::operations::{self, on_floats, on_ints};
use crate::program::seen;

impl Cursor<'_> {
    /// A `T` that this op is about to drop the last reference to, and that can hold the result instead.
    #[inline(always)]
    fn spare_box<T: PyClass>(self) -> Option<Ref<T>> {
        let (a, b) = (self.op.a, self.op.b);
        let register = self.register(if a.is_consumed() {
            a
        } else if b.is_consumed() {
            b
        } else {
            self.op.dst
        });
        // SAFETY: nothing runs before the borrow ends, and the cast has just been checked.
        unsafe {
            let is_spare = register.peek().is_some_and(|old| old.reference_count() == 1 && old.is_exactly::<T>());
            is_spare.then(|| register.take().unwrap_unchecked().cast_into())
        }
    }

    #[inline(always)]
    pub fn arithmetic(self, operator: BinaryOp) -> PyResult<()> {
        let op = self.op;
        let (left, right) = (self.read(op.a), self.read(op.b));
        let result = if let (Some(left), Some(right)) = (left.as_small_int(), right.as_small_int())
            && let Some(result) = on_ints(operator, left, right)
        {
            op.note(seen::INTS);
            // SAFETY: a spare box has no other reference.
            self.spare_box::<Int>()
                .filter(|int| unsafe { int.overwrite(result) })
                .unwrap_or_else(|| Int::new(result))
                .into_obj()
        } else if let (Some(left), Some(right)) = (left.downcast_exact::<Float>(), right.downcast_exact::<Float>())
            && let Some(result) = on_floats(operator, left.value(), right.value())
        {
            op.note(seen::FLOATS);
            // SAFETY: a spare box has no other reference.
            self.spare_box::<Float>()
                .inspect(|float| unsafe { float.overwrite(result) })
                .unwrap_or_else(|| Float::new(result))
                .into_obj()
        } else {
            self.general_arithmetic()?
        };
        self.finish_binary(result);
        Ok(())
    }

    #[inline(never)]
    fn general_arithmetic(self) -> PyResult<Obj> {
        let op = self.op;
        let (left, right) = (self.read(op.a), self.read(op.b));
        if op.operator() == BinaryOp::Add
            && (op.a.is_consumed() || op.a == op.dst)
            && left.is_exactly::<Str>()
            && let Some(tail) = right.downcast_exact::<Str>().filter(|tail| !tail.is(left))
        {
            op.note(seen::STRS);
            return operations::append_in_place(self.register(op.a), tail);
        }
        operations::binary(op, left, right)
    }

    #[inline(always)]
    pub fn comparison_holds(self) -> PyResult<bool> {
        let op = self.op;
        let holds = operations::comparison_holds(op, self.read(op.a), self.read(op.b))?;
        self.consume(op.a);
        self.consume(op.b);
        Ok(holds)
    }
}
