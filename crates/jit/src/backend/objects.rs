//! The instructions that know the layout of objects: counting references, and boxing and unboxing numbers.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use krait_object::heap::lifecycle;
use krait_object::heap::memory::{self, POOL_SIZE, Pool};
use krait_object::types::int::{DIGIT_BITS, SHARED, SHARED_RANGE, tag};
use krait_object::{Float, Int, Object, PyClass};

use super::lower::{Lowering, WORD};
use crate::helpers;
use crate::ir::Instruction;

impl Lowering<'_> {
    /// Add one or minus one to a count, without a branch, and give the new count. An immortal's top bit cancels it.
    pub(super) fn adjust_count(&mut self, object: clif::Value, step: i64) -> clif::Value {
        let count = self.load(types::I32, object, 0);
        let is_immortal = self.builder.ins().ushr_imm_u(count, 31);
        let stepped = self.builder.ins().iadd_imm_s(count, step);
        let count = if step > 0 {
            self.builder.ins().isub(stepped, is_immortal)
        } else {
            self.builder.ins().iadd(stepped, is_immortal)
        };
        self.store(count, object, 0);
        count
    }

    pub(super) fn object_operation(&mut self, instruction: &Instruction, input: clif::Value) -> Option<clif::Value> {
        match *instruction {
            Instruction::Retain(_) => _ = self.adjust_count(input, 1),
            Instruction::ReleaseInert(_) => {
                let count = self.adjust_count(input, -1);
                self.rarely(count, false, |this| _ = this.call(lifecycle::destroy as *const (), &[input], None));
            }
            Instruction::ReleaseFloat(_) => self.release_float(input),
            Instruction::BoxFloat(_) => {
                let done = self.join_block();
                let float = self.allocate::<Float>(done, helpers::box_float as *const (), input);
                self.store(input, float, Float::VALUE_OFFSET);
                return Some(self.arrive(done, float));
            }
            Instruction::BoxInt(_) => return Some(self.box_int(input)),
            Instruction::UnboxInt(_, exit) => {
                let exit = self.exit_block(exit);
                return Some(self.unbox_int(input, exit));
            }
            _ => unreachable!("the other instructions are lowered before this"),
        }
        None
    }

    fn join_block(&mut self) -> clif::Block {
        let block = self.builder.create_block();
        self.builder.append_block_param(block, WORD);
        block
    }

    /// Jump to a join block, and go on there.
    fn arrive(&mut self, join: clif::Block, value: clif::Value) -> clif::Value {
        self.builder.ins().jump(join, &[value.into()]);
        self.builder.switch_to_block(join);
        self.builder.block_params(join)[0]
    }

    /// Where the condition is as given, go to `join` with what `rare` computes out of line.
    fn rarely_instead(
        &mut self,
        condition: clif::Value,
        when: bool,
        join: clif::Block,
        rare: impl FnOnce(&mut Self) -> clif::Value,
    ) {
        let (cold, next) = (self.cold_block(), self.builder.create_block());
        let (yes, no) = if when { (cold, next) } else { (next, cold) };
        self.builder.ins().brif(condition, yes, &[], no, &[]);
        self.builder.switch_to_block(cold);
        let value = rare(self);
        self.builder.ins().jump(join, &[value.into()]);
        self.builder.switch_to_block(next);
    }

    fn count_block(&mut self, pool: clif::Value, step: i64) -> clif::Value {
        let used = self.load(types::I32, pool, offset_of!(Pool, used));
        let used = self.builder.ins().iadd_imm_s(used, step);
        self.store(used, pool, offset_of!(Pool, used));
        used
    }

    /// A new `T` with only its header set. If the pool is full, `make(number)` goes to `done` instead.
    fn allocate<T: PyClass>(&mut self, done: clif::Block, make: *const (), number: clif::Value) -> clif::Value {
        let current = self.word(memory::CURRENT.0[memory::size_class(size_of::<T>())].as_ptr().addr());
        let pool = self.load(WORD, current, 0);
        let object = self.load(WORD, pool, offset_of!(Pool, free));
        self.rarely_instead(object, false, done, |this| this.call_for_word(make, &[number]));
        let next = self.load(WORD, object, 0);
        self.store(next, pool, offset_of!(Pool, free));
        self.count_block(pool, 1);
        let (count, class) = (self.word(1), self.word(T::BUILTIN.address().addr()));
        self.store(count, object, 0);
        self.store(class, object, Object::CLASS_OFFSET);
        object
    }

    fn release_float(&mut self, float: clif::Value) {
        let (count, done) = (self.adjust_count(float, -1), self.builder.create_block());
        self.divert(count, true, done, &[]);
        let pool = self.builder.ins().band_imm_s(float, -(POOL_SIZE as i64));
        let next = self.load(WORD, pool, offset_of!(Pool, free));
        self.store(next, float, 0);
        self.store(float, pool, offset_of!(Pool, free));
        let used = self.count_block(pool, -1);
        let must_move = self.builder.ins().icmp_imm_s(IntCC::SignedLessThanOrEqual, used, 0);
        self.rarely(must_move, true, |this| _ = this.call(memory::relist as *const (), &[pool], None));
        self.builder.ins().jump(done, &[]);
        self.builder.switch_to_block(done);
    }

    fn box_int(&mut self, value: clif::Value) -> clif::Value {
        let (done, make) = (self.join_block(), helpers::box_int as *const ());
        let index = self.builder.ins().iadd_imm_s(value, -SHARED_RANGE.start());
        let is_shared = self.builder.ins().icmp_imm_u(IntCC::UnsignedLessThan, index, SHARED.0.len() as i64);
        let offset = self.builder.ins().imul_imm_s(index, size_of::<Int>() as i64);
        let shared = self.builder.ins().iadd_imm_s(offset, SHARED.0.as_ptr().addr() as i64);
        self.divert(is_shared, true, done, &[shared.into()]);
        // Only positive values of one digit are made here.
        let excess = self.builder.ins().ushr_imm_u(value, i64::from(DIGIT_BITS));
        self.rarely_instead(excess, true, done, |this| this.call_for_word(make, &[value]));
        let (int, one_digit) = (self.allocate::<Int>(done, make, value), self.word(1 << tag::COUNT_SHIFT));
        self.store(one_digit, int, Int::TAG_OFFSET);
        self.builder.ins().istore32(MemFlagsData::trusted(), value, int, Int::DIGITS_OFFSET as i32);
        self.arrive(done, int)
    }

    fn unbox_int(&mut self, int: clif::Value, exit: clif::Block) -> clif::Value {
        let (done, tag) = (self.join_block(), self.load(WORD, int, Int::TAG_OFFSET));
        let digit = |this: &mut Self, index: usize| {
            this.builder.ins().uload32(MemFlagsData::trusted(), int, (Int::DIGITS_OFFSET + 4 * index) as i32)
        };
        let (sign_bits, one) = (self.builder.ins().band_imm_s(tag, tag::SIGN_MASK as i64), self.word(1));
        let (sign, low) = (self.builder.ins().isub(one, sign_bits), digit(self, 0));
        let is_small = self.builder.ins().icmp_imm_u(IntCC::UnsignedLessThan, tag, tag::SMALL_LIMIT as i64);
        self.rarely_instead(is_small, false, done, |this| {
            let is_wider = this.builder.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, tag, 3 << tag::COUNT_SHIFT);
            this.divert(is_wider, true, exit, &[]);
            let high = digit(this, 1);
            let high = this.builder.ins().ishl_imm_u(high, i64::from(DIGIT_BITS));
            let magnitude = this.builder.ins().bor(high, low);
            this.builder.ins().imul(magnitude, sign)
        });
        let value = self.builder.ins().imul(low, sign);
        self.arrive(done, value)
    }
}
