//! Concatenation, repetition and subscripts of constant strings, bytes and tuples.

use std::sync::Arc;

use krait_bytecode::{BinaryOp, Constant};

use super::numbers::integer;

// Repetitions beyond these sizes are left for run time.
const MAX_TEXT_LENGTH: usize = 4096;
const MAX_TUPLE_LENGTH: usize = 256;
const MAX_NESTED_ITEMS: usize = 1024;

pub fn binary(op: BinaryOp, left: &Constant, right: &Constant) -> Option<Constant> {
    match (op, left, right) {
        (BinaryOp::Add, Constant::Str(a), Constant::Str(b)) => Some(Constant::Str(join(a, b))),
        (BinaryOp::Add, Constant::Bytes(a), Constant::Bytes(b)) => Some(Constant::Bytes(join(a, b))),
        (BinaryOp::Add, Constant::Tuple(a), Constant::Tuple(b)) => Some(Constant::Tuple(join(a, b))),
        (BinaryOp::Multiply, ..) => repeat(left, right).or_else(|| repeat(right, left)),
        (BinaryOp::Subscr, ..) => subscript(left, right),
        _ => None,
    }
}

fn join<T: Clone>(first: &[T], second: &[T]) -> Arc<[T]> {
    [first, second].concat().into()
}

fn characters(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.chunk_by(|_, byte| byte & 0xc0 == 0x80)
}

fn nested_items(value: &Constant) -> usize {
    match value {
        Constant::Tuple(items) => items.len() + items.iter().map(nested_items).sum::<usize>(),
        _ => 0,
    }
}

fn repeat(sequence: &Constant, count: &Constant) -> Option<Constant> {
    let count = isize::try_from(integer(count)?).ok()?;
    let within = |length: usize, limit: usize| usize::try_from(count).ok().filter(|&count| count <= limit / length);
    match sequence {
        Constant::Str(_) | Constant::Bytes(_) | Constant::Tuple(_) if !sequence.is_true() => Some(sequence.clone()),
        Constant::Str(text) => {
            Some(Constant::Str(text.repeat(within(characters(text).count(), MAX_TEXT_LENGTH)?).into()))
        }
        Constant::Bytes(bytes) => Some(Constant::Bytes(bytes.repeat(within(bytes.len(), MAX_TEXT_LENGTH)?).into())),
        Constant::Tuple(items) => {
            let count = within(items.len(), MAX_TUPLE_LENGTH).and(within(nested_items(sequence), MAX_NESTED_ITEMS))?;
            Some(Constant::Tuple(items.iter().cycle().take(count * items.len()).cloned().collect()))
        }
        _ => None,
    }
}

fn subscript(sequence: &Constant, key: &Constant) -> Option<Constant> {
    let is_slice = matches!(key, Constant::Slice(_));
    Some(match sequence {
        Constant::Str(text) => Constant::Str(select(&characters(text).collect::<Vec<_>>(), key)?.concat().into()),
        Constant::Bytes(bytes) if is_slice => Constant::Bytes(select(bytes, key)?.into()),
        Constant::Bytes(bytes) => Constant::Int(select(bytes, key)?.pop()?.into()),
        Constant::Tuple(items) if is_slice => Constant::Tuple(select(items, key)?.into()),
        Constant::Tuple(items) => select(items, key)?.pop()?,
        _ => return None,
    })
}

/// The items that a slice selects, or the one that an index does.
fn select<T: Clone>(items: &[T], key: &Constant) -> Option<Vec<T>> {
    let length = items.len() as i64;
    let number = |value: &Constant| i64::try_from(integer(value)?).ok();
    let index = |value: &Constant| number(value).map(|index| if index < 0 { index + length } else { index });
    let Constant::Slice(parts) = key else {
        return Some(vec![items.get(usize::try_from(index(key)?).ok()?)?.clone()]);
    };
    let [start, stop, step] = &**parts;
    let step = if *step == Constant::None { 1 } else { number(step).filter(|&step| step != 0)? };
    let stride = usize::try_from(step.unsigned_abs()).ok()?;
    // A backward slice covers the positions after its stop, up to and including its start.
    let bound = |value: &Constant, default: i64| match value {
        Constant::None => Some(default as usize),
        _ => Some(index(value)?.saturating_add((step < 0).into()).clamp(0, length) as usize),
    };
    let (low, high) = if step > 0 { (start, stop) } else { (stop, start) };
    let range = items.get(bound(low, 0)?..bound(high, length)?).unwrap_or_default().iter().cloned();
    Some(if step > 0 { range.step_by(stride).collect() } else { range.rev().step_by(stride).collect() })
}
