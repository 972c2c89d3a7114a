//! An op and its frame: reading operands, storing results, and the ops that do little else.
//!
//! An op reads its operands, computes, consumes the operands and then stores. If it raises, they stay in their
//! registers for unwinding to drop.

use krait_object::prelude::*;
use krait_object::types::cell::CellObject;
use smallvec::SmallVec;

use crate::cache::attribute::{self, Callee};
use crate::frame::Frame;
use crate::operations;
use crate::program::{Op, Operand, seen};

/// The op belongs to the frame's program, so its operands are valid there.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub frame: &'a Frame,
    pub op: &'a Op,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn register(self, operand: Operand) -> &'a Field {
        // SAFETY: see the struct.
        unsafe { self.frame.register(operand) }
    }

    /// A variable's value stays alive even if `f_locals` replaces it, so the borrow lasts for the whole op.
    #[inline(always)]
    pub fn read_nullable(self, operand: Operand) -> Option<&'a Object> {
        let (frame, op) = (std::ptr::from_ref(self.frame).cast::<u8>(), std::ptr::from_ref(self.op).cast::<u8>());
        let base = std::hint::select_unpredictable(operand.is_constant(), op, frame);
        // SAFETY: see the struct.
        unsafe { *base.add(operand.offset()).cast() }
    }

    #[inline(always)]
    pub fn read(self, operand: Operand) -> &'a Object {
        // SAFETY: the compiler checks a variable wherever it may be unbound.
        unsafe { self.read_nullable(operand).unwrap_unchecked() }
    }

    /// The operand's value as an owned reference, which consumes it.
    #[inline(always)]
    pub fn take(self, operand: Operand) -> Obj {
        // SAFETY: as in `read`.
        if operand.is_consumed() {
            unsafe { self.register(operand).take().unwrap_unchecked() }
        } else {
            self.read(operand).to_obj()
        }
    }

    #[inline(always)]
    pub fn consume(self, operand: Operand) {
        if operand.is_consumed() {
            self.register(operand).clear();
        }
    }

    #[inline(always)]
    pub fn store(self, value: Obj) {
        self.register(self.op.dst).set(value);
    }

    #[inline(always)]
    pub fn finish_unary(self, result: Obj) {
        self.consume(self.op.a);
        self.store(result);
    }

    #[inline(always)]
    pub fn finish_binary(self, result: Obj) {
        self.consume(self.op.a);
        self.consume(self.op.b);
        self.store(result);
    }

    #[inline(always)]
    pub fn jump(self) -> &'a Op {
        self.op.note(seen::JUMPED);
        self.op.target()
    }

    #[inline(always)]
    pub fn fall_through(self) -> &'a Op {
        self.op.note(seen::FELL_THROUGH);
        self.op.next()
    }

    #[inline(always)]
    pub fn copy(self) {
        let source = self.op.a;
        let value = if source.is_consumed() {
            self.register(source).take()
        } else {
            self.read_nullable(source).map(Object::to_obj)
        };
        self.register(self.op.dst).set(value);
    }

    #[inline(always)]
    pub fn swap(self) {
        let (first, second) = (self.register(self.op.dst), self.register(self.op.a));
        std::mem::forget(first.replace(second.replace(first.take())));
    }

    #[inline(always)]
    pub fn is_same(self) -> bool {
        let is_same = self.read(self.op.a).is(self.read(self.op.b));
        self.consume(self.op.a);
        self.consume(self.op.b);
        is_same
    }

    #[inline(always)]
    pub fn truth(self) -> PyResult<bool> {
        let is_true = operations::truth(self.op, self.read(self.op.a))?;
        self.consume(self.op.a);
        Ok(is_true)
    }

    #[inline(always)]
    pub fn check_bound(self) -> PyResult<()> {
        if self.register(self.op.dst).is_set() {
            Ok(())
        } else {
            Err(operations::unbound(self.frame, self.op.dst.index()))
        }
    }

    #[inline(always)]
    pub fn copy_closure(self) -> PyResult<()> {
        let closure = self.frame.function.closure.get().filter(|closure| closure.len() == self.frame.code.free_count());
        let closure = closure.ok_or_else(|| error!(SystemError, "a function lacks its closure"))?;
        let mut register = self.op.dst;
        for cell in closure.iter() {
            self.register(register).set(cell.to_obj());
            register = register.following();
        }
        Ok(())
    }

    #[inline(always)]
    fn cell(self, operand: Operand) -> PyResult<&'a CellObject> {
        self.read_nullable(operand)
            .and_then(Object::downcast)
            .ok_or_else(|| error!(SystemError, "a variable lacks its cell"))
    }

    #[inline(always)]
    pub fn load_cell(self) -> PyResult<()> {
        let content = self.cell(self.op.a)?.content.get();
        self.store(content.ok_or_else(|| operations::unbound(self.frame, self.op.a.index()))?);
        Ok(())
    }

    #[inline(always)]
    pub fn store_cell(self) -> PyResult<()> {
        self.cell(self.op.b)?.content.set(self.take(self.op.a));
        Ok(())
    }

    #[inline(always)]
    fn store_callee(self, (callable, receiver): Callee) {
        // Both registers are temporaries, and so empty.
        std::mem::forget(self.register(self.op.dst).replace(callable));
        std::mem::forget(self.register(self.op.dst.following()).replace(receiver));
    }

    #[inline(always)]
    pub fn load_method(self) -> PyResult<()> {
        let (op, object) = (self.op, self.read(self.op.a));
        let callee = if op.sense() {
            attribute::load_special(op, object)?
        } else if let Some(method) = attribute::cached_method(op, object) {
            self.store_callee((method.to_obj(), Some(self.take(op.a))));
            return Ok(());
        } else {
            attribute::load_method(op, object)?
        };
        self.consume(op.a);
        self.store_callee(callee);
        Ok(())
    }

    #[inline(never)]
    pub fn load_super(self) -> PyResult<()> {
        let list = self.op.list();
        let callee = attribute::load_super(self.op, std::array::from_fn(|index| self.read(list[index])))?;
        list.iter().for_each(|&operand| self.consume(operand));
        if self.op.sense() {
            self.store_callee(callee)
        } else {
            self.store(callee.0)
        }
        Ok(())
    }

    #[inline(never)]
    pub fn routine(self) -> PyResult<()> {
        let list = self.op.list();
        let mut few = [None; 4];
        let many: SmallVec<[Option<&Object>; 16]>;
        let inputs = if list.len() <= few.len() {
            few.iter_mut().zip(list).for_each(|(input, &operand)| *input = self.read_nullable(operand));
            &few[..list.len()]
        } else {
            many = list.iter().map(|&operand| self.read_nullable(operand)).collect();
            &many[..]
        };
        let result = operations::run_routine(self.frame, self.op, inputs)?;
        list.iter().for_each(|&operand| self.consume(operand));
        if self.op.has_result() {
            self.store(result);
        }
        Ok(())
    }
}
