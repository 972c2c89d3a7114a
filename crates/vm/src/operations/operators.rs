//! The operators that have ops of their own. Each records in its op which cases it has met.

use krait_object::prelude::*;
use krait_object::types::dict::missing_key;
use krait_object::types::list::ListIterator;
use krait_object::types::range::RangeIterator;
use krait_object::types::set::{FrozenSet, Set};
use krait_object::types::slice::{Bounds, Slice, position};
use krait_object::types::tuple::TupleIterator;

use super::{Inputs, done};
use crate::frame::Frame;
use crate::program::{Op, seen};

fn is_word(object: &Object) -> bool {
    object.downcast_exact::<Int>().is_some_and(|int| int.digits().len() <= 2)
}

fn classify(left: &Object, right: &Object) -> u8 {
    match (left.is_exactly::<Float>(), right.is_exactly::<Float>()) {
        (true, true) => seen::FLOATS,
        (true, false) if is_word(right) => seen::FLOAT_AND_INT,
        (false, true) if is_word(left) => seen::INT_AND_FLOAT,
        _ if is_word(left) && is_word(right) => seen::INTS,
        _ if left.is_exactly::<Str>() && right.is_exactly::<Str>() => seen::STRS,
        _ => seen::OTHER,
    }
}

/// `None` where the general code must decide. The operands have at most 30 bits.
#[inline(always)]
pub(crate) fn on_ints(operator: BinaryOp, left: i64, right: i64) -> Option<i64> {
    Some(match operator {
        BinaryOp::Add => left + right,
        BinaryOp::Sub => left - right,
        BinaryOp::Mul => left * right,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::FloorDiv if right > 0 => (left as i32).div_euclid(right as i32).into(),
        BinaryOp::Mod if right > 0 => (left as i32).rem_euclid(right as i32).into(),
        BinaryOp::LShift if (0..32).contains(&right) => left << right,
        BinaryOp::RShift if (0..64).contains(&right) => left >> right,
        _ => return None,
    })
}

#[inline(always)]
pub(crate) fn on_floats(operator: BinaryOp, left: f64, right: f64) -> Option<f64> {
    Some(match operator {
        BinaryOp::Add => left + right,
        BinaryOp::Sub => left - right,
        BinaryOp::Mul => left * right,
        BinaryOp::TrueDiv if right != 0.0 => left / right,
        _ => return None,
    })
}

/// The result for one-digit ints and floats in any mix, and the case that they are.
#[inline(always)]
fn on_numbers(operator: BinaryOp, left: &Object, right: &Object) -> Option<(Obj, u8)> {
    let (case, left, right) = match (left.downcast_exact::<Float>(), right.downcast_exact::<Float>()) {
        (Some(left), Some(right)) => (seen::FLOATS, left.value(), right.value()),
        (Some(left), None) => (seen::FLOAT_AND_INT, left.value(), right.as_small_int()? as f64),
        (None, Some(right)) => (seen::INT_AND_FLOAT, left.as_small_int()? as f64, right.value()),
        (None, None) => {
            return Some((on_ints(operator, left.as_small_int()?, right.as_small_int()?)?.into_py(), seen::INTS));
        }
    };
    Some((on_floats(operator, left, right)?.into_py(), case))
}

pub extern "C" fn binary(op: &Op, left: &Object, right: &Object) -> PyResult<Obj> {
    if let Some((result, case)) = on_numbers(op.operator(), left, right) {
        op.note(case);
        return Ok(result);
    }
    let case = classify(left, right);
    let result = match op.operator() {
        operator if op.sense() && case == seen::OTHER => left.binary_in_place(operator, right),
        operator if op.sense() => {
            left.binary(operator, right).or_else(|raised| retry_in_place(raised, op, left, right))
        }
        operator => left.binary(operator, right),
    };
    let is_expected = result.as_ref().is_ok_and(|result| match case {
        seen::INTS if op.operator() != BinaryOp::TrueDiv => {
            result.downcast::<Int>().is_some_and(|int| int.to_primitive::<i64>().is_some())
        }
        seen::STRS => true,
        _ => result.is_exactly::<Float>(),
    });
    op.note(if is_expected { case } else { seen::OTHER });
    result
}

/// Built-in numbers and strings have no augmented operators, but an error must name the one that was written.
#[cold]
fn retry_in_place(raised: Raised, op: &Op, left: &Object, right: &Object) -> PyResult<Obj> {
    raised.discard();
    left.binary_in_place(op.operator(), right)
}

/// `register + tail` for the string in a register that is about to be overwritten, which can then grow where it is.
pub extern "C" fn append_in_place(register: &Field, tail: &Str) -> PyResult<Obj> {
    let mut text: Ref<Str> =
        register.take().into_py().downcast_into().map_err(|_| error!(SystemError, "expected a string"))?;
    match text.append(tail) {
        Ok(()) => Ok(text.into_obj()),
        Err(raised) => {
            register.set(text.into_obj());
            Err(raised)
        }
    }
}

pub extern "C" fn unary(op: &Op, operand: &Object) -> PyResult<Obj> {
    op.note(classify(operand, operand));
    operand.unary(op.unary_operator())
}

#[inline(always)]
fn compare_numbers(op: &Op, left: &Object, right: &Object) -> Option<bool> {
    if let (Some(left), Some(right)) = (left.as_small_int(), right.as_small_int()) {
        op.note(seen::INTS);
        return Some(op.comparison().holds(left.cmp(&right)));
    }
    let (left, right) = (left.downcast_exact::<Float>()?, right.downcast_exact::<Float>()?);
    op.note(seen::FLOATS);
    Some(op.comparison().holds(left.value().partial_cmp(&right.value())))
}

#[inline(always)]
pub fn comparison_holds(op: &Op, left: &Object, right: &Object) -> PyResult<bool> {
    #[inline(never)]
    fn generally(op: &Op, left: &Object, right: &Object) -> PyResult<bool> {
        op.note(classify(left, right));
        left.satisfies(op.comparison(), right)
    }
    compare_numbers(op, left, right).map_or_else(|| generally(op, left, right), Ok)
}

#[inline(never)]
pub extern "C" fn compare(op: &Op, left: &Object, right: &Object) -> PyResult<Obj> {
    if op.sense() || classify(left, right) != seen::OTHER {
        return comparison_holds(op, left, right).map(IntoPy::into_py);
    }
    op.note(seen::OTHER);
    left.compare(right, op.comparison())
}

/// The length of one of the common built-in containers.
#[inline]
pub fn plain_length(object: &Object) -> Option<usize> {
    (object.downcast_exact().map(List::len))
        .or_else(|| object.downcast_exact().map(Str::len))
        .or_else(|| object.downcast_exact().map(Tuple::len))
        .or_else(|| object.downcast_exact().map(Dict::len))
        .or_else(|| object.downcast_exact().map(Bytes::len))
        .or_else(|| object.downcast_exact::<Set>().map(|set| set.len()))
        .or_else(|| object.downcast_exact::<FrozenSet>().map(|set| set.len()))
}

/// An object's truth, where finding it is sure to run no Python code.
#[inline]
pub fn plain_truth(object: &Object) -> Option<bool> {
    match object.downcast::<Int>() {
        _ if object.is_none() => Some(false),
        Some(int) if int.is_exactly::<Bool>() || int.is_exactly::<Int>() => Some(!int.is_zero()),
        _ => (plain_length(object).map(|length| length > 0))
            .or_else(|| object.downcast_exact::<Float>().map(|float| float.value() != 0.0))
            .or_else(|| (!object.class().has_truth()).then_some(true)),
    }
}

#[inline(always)]
pub fn truth(op: &Op, object: &Object) -> PyResult<bool> {
    #[inline(never)]
    fn generally(op: &Op, object: &Object) -> PyResult<bool> {
        if let Some(int) = object.downcast_exact::<Int>() {
            op.note(seen::INTS);
            return Ok(!int.is_zero());
        }
        let plain = plain_truth(object);
        op.note(if object.is_none() { seen::NONE } else { plain.map_or(seen::OTHER, |_| seen::PLAIN) });
        plain.map_or_else(|| object.is_true(), Ok)
    }
    if !object.is_exactly::<Bool>() {
        return generally(op, object);
    }
    op.note(seen::BOOL);
    Ok(object.is(Bool::of(true)))
}

#[inline]
pub fn contains(op: &Op, item: &Object, container: &Object) -> PyResult<bool> {
    op.note(seen::OTHER);
    container.has_item(item)
}

#[inline(always)]
pub extern "C" fn get_item(op: &Op, container: &Object, key: &Object) -> PyResult<Obj> {
    if let (Some(list), Some(index)) = (container.downcast_exact::<List>(), key.as_small_int())
        && let Some(item) = position(index as isize, list.len()).and_then(|position| list.get(position))
    {
        op.note(seen::LIST);
        return Ok(item);
    }
    get_other_item(op, container, key)
}

#[inline(never)]
fn get_other_item(op: &Op, container: &Object, key: &Object) -> PyResult<Obj> {
    if let Some(dict) = container.downcast_exact::<Dict>() {
        op.note(seen::DICT);
        return dict.get(key)?.ok_or_else(|| missing_key(key));
    }
    if let Some(index) = key.as_small_int().map(|index| index as isize) {
        if let Some(item) =
            container.downcast_exact::<Tuple>().and_then(|tuple| tuple.get(position(index, tuple.len())?))
        {
            op.note(seen::TUPLE);
            return Ok(item.to_obj());
        }
        if let Some(code) =
            container.downcast_exact::<Str>().and_then(|text| text.char_at(position(index, text.len())?))
        {
            op.note(seen::STR);
            return Ok(Str::from_char(code).into_obj());
        }
    }
    op.note(seen::OTHER);
    op.x.set(container.class().version());
    if let (Some(list), Some(slice)) = (container.downcast_exact::<List>(), key.downcast_exact::<Slice>()) {
        let bounds = slice.bounds()?;
        return Ok(list.select(bounds.select(list.len())).into_obj());
    }
    container.get_item(key)
}

#[inline(always)]
pub fn set_item(op: &Op, container: &Object, key: &Object, value: Obj) -> PyResult<()> {
    #[inline(never)]
    fn generally(op: &Op, container: &Object, key: &Object, value: Obj) -> PyResult<()> {
        let dict = container.downcast_exact::<Dict>();
        op.note(if dict.is_some() { seen::DICT } else { seen::OTHER });
        dict.map_or_else(|| container.set_item(key, &value), |dict| dict.set(key, &value))
    }
    if let (Some(list), Some(index)) = (container.downcast_exact::<List>(), key.as_small_int())
        && let Some(position) = position(index as isize, list.len())
    {
        op.note(seen::LIST);
        list.replace(position, value);
        return Ok(());
    }
    generally(op, container, key, value)
}

pub(super) fn get_slice(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let (container, start, stop) = (inputs.get(0), inputs.get(1), inputs.get(2));
    if let Some(text) = container.downcast_exact::<Str>() {
        let selection = Bounds::new(start, stop, none())?.select(text.len());
        return Ok(text.slice(selection.start..selection.start + selection.len).into_obj());
    }
    if let Some(list) = container.downcast_exact::<List>() {
        let bounds = Bounds::new(start, stop, none())?;
        return Ok(list.select(bounds.select(list.len())).into_obj());
    }
    if let Some(tuple) = container.downcast_exact::<Tuple>() {
        return Ok(tuple.select(Bounds::new(start, stop, none())?.select(tuple.len())).into_obj());
    }
    container.get_item(&Slice::new(start.to_obj(), stop.to_obj(), ().into_py()))
}

pub(super) fn set_slice(_: &Frame, inputs: Inputs) -> PyResult<Obj> {
    if let Some(list) = inputs.get(1).downcast_exact::<List>() {
        return done(list.assign_slice(Bounds::new(inputs.get(2), inputs.get(3), none())?, Some(inputs.get(0))));
    }
    let slice = Slice::new(inputs.get(2).to_obj(), inputs.get(3).to_obj(), ().into_py());
    done(inputs.get(1).set_item(&slice, inputs.get(0)))
}

#[inline(always)]
pub fn next(op: &Op, iterator: &Object) -> PyResult<Option<Obj>> {
    // Each quick case leaves the end to the iterator's own method, which lets go of the sequence.
    if let Some(iterator) = iterator.downcast_exact::<ListIterator>() {
        op.note(seen::LIST);
        // SAFETY: nothing runs before the borrow ends.
        if let Some(item) = unsafe { iterator.list.peek() }.and_then(|list| list.get(iterator.index.get())) {
            iterator.index.update(|index| index + 1);
            return Ok(Some(item));
        }
    } else if let Some(iterator) = iterator.downcast_exact::<RangeIterator>() {
        op.note(seen::RANGE);
        if iterator.remaining.get() > 0 {
            iterator.remaining.update(|remaining| remaining - 1);
            return Ok(Some(iterator.next.replace(iterator.next.get().wrapping_add(iterator.step.get())).into_py()));
        }
    } else if let Some(iterator) = iterator.downcast_exact::<TupleIterator>() {
        op.note(seen::TUPLE);
        // SAFETY: nothing runs before the borrow ends.
        if let Some(item) = unsafe { iterator.tuple.peek() }.and_then(|tuple| tuple.get(iterator.index.get())) {
            iterator.index.update(|index| index + 1);
            return Ok(Some(item.to_obj()));
        }
    } else {
        op.note(seen::OTHER);
    }
    iterator.next_item()
}
