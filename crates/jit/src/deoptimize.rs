//! Leaving machine code.
//!
//! Machine code keeps a frame in its own form: numbers unboxed, references uncounted, inlined calls without frames.
//! Before anything that can run Python it points the frame at a [`Site`], which describes that form. Whoever needs the
//! real thing *reveals* the frame; the machine code sees that when it gets control back, and hands over to the
//! interpreter. The same happens when a guard fails, or when something that the code took as constant changes.

use krait_object::heap::lifecycle;
use krait_object::prelude::*;
use krait_object::runtime::thread::{self, ThreadState};
use krait_vm::frame::{Continuation, stack};
use krait_vm::program::{Kind, Op, Operand};
use krait_vm::tier::Outcome;
use krait_vm::{Frame, pending};
use smallvec::SmallVec;

use crate::helpers;
use crate::unit::{Meaning, Reason, Scope, Site};

/// What an interlude returns when machine code may carry on.
const CARRY_ON: Outcome = Outcome(2);

pub fn site_of<'a>(frame: &Frame) -> Option<&'a Site> {
    // SAFETY: whereabouts are the start of a site, whose unit outlives the frames that run it.
    frame.whereabouts().map(|whereabouts| unsafe { &*whereabouts.cast() })
}

fn word_of(frame: &Frame, scope: &Scope, slot: usize) -> *mut usize {
    std::ptr::from_ref(frame).cast_mut().wrapping_byte_add(scope.offset_of(slot)).cast()
}

/// Make every slot what the interpreter would have there. Runs no Python code.
fn rebuild_slots(frame: &Frame, site: &Site) {
    let unit = site.unit.upgrade().expect("a unit outlives the frames that run it");
    let constants = &unit.tables.borrow().constants;
    let word = |slot| word_of(frame, &site.scope, slot);
    let owned = |object: Option<&Object>| object.map_or(0, |object| object.to_obj().into_raw().addr());
    // SAFETY: the site says what each word is.
    unsafe {
        for (slot, meaning) in site.slots.iter().enumerate() {
            let word = word(slot);
            *word = match *meaning {
                Meaning::Owned | Meaning::Alias(_) => continue,
                Meaning::Empty => 0,
                Meaning::Borrowed => owned(*word.cast()),
                Meaning::Int => (*word as i64).into_py().into_raw().addr(),
                Meaning::Float => f64::from_bits(*word as u64).into_py().into_raw().addr(),
                Meaning::Constant(index) => owned(constants[usize::from(index)].as_ref()),
            };
        }
        for (slot, meaning) in site.slots.iter().enumerate() {
            if let Meaning::Alias(original) = *meaning {
                *word(slot) = owned(*word(original.into()).cast());
            }
        }
    }
}

/// Give the frame, which is one of `thread`'s, the form that the interpreter knows, with a frame for each inlined call.
pub fn reveal(thread: &ThreadState, frame: &Frame) {
    let Some(site) = site_of(frame) else { return };
    rebuild_slots(frame, site);
    let scopes: SmallVec<[&Scope; 4]> = site.scope.chain().collect();
    let mut innermost = frame;
    // SAFETY: each scope's place was kept free, its registers have just been rebuilt, and its function and code are
    // alive until the unit is invalidated, which reveals first.
    unsafe {
        for scope in scopes.iter().rev().skip(1) {
            innermost.set_op(&*scope.call);
            let continuation = if scope.is_constructor { Continuation::Constructor } else { Continuation::Caller };
            let place = std::ptr::from_ref(frame).byte_add(scope.offset).cast_mut();
            innermost = stack::insert_after(thread, innermost, place, &*scope.function, scope.code(), continuation);
        }
        innermost.set_op(&*site.op);
    }
    if site.reason != Reason::Call {
        thread.calls_left.update(|left| left - site.scope.depth as i32);
    }
}

/// Reveal the frame if that is still to do, and give back the room kept for inlined calls. Returns the innermost frame.
fn hand_over(frame: &Frame) -> &Frame {
    let thread = thread::current();
    reveal(thread, frame);
    let innermost = Frame::newest(thread).unwrap_or(frame);
    stack::trim(thread, innermost);
    innermost
}

/// # Safety
/// `tagged` must be a site of the unit that is running the frame, whose slots are as it says.
unsafe fn publish<'a>(frame: &Frame, tagged: usize) -> &'a Site {
    // SAFETY: the caller's promise.
    unsafe {
        frame.set_whereabouts(tagged);
        &*((tagged - 1) as *const Site)
    }
}

/// Machine code has taken an exit.
pub unsafe extern "C" fn leave(frame: &Frame, site: usize) -> Outcome {
    // SAFETY: the exit has stored what its site describes, whose ops are those of the innermost frame.
    unsafe {
        let site = publish(frame, site);
        hand_over(frame).set_op(&*site.resume);
        if let Reason::NewPath(direction) = site.reason {
            (*site.op).note(direction);
        }
        crate::JIT.note_departure(site);
    }
    Outcome::INTERPRET
}

/// Machine code has dropped the last reference to an object, whose finaliser may do anything.
pub unsafe extern "C" fn destroy(frame: &Frame, site: usize, object: *mut Object) -> Outcome {
    // SAFETY: as for `leave`; nothing refers to the object.
    unsafe {
        let site = publish(frame, site);
        lifecycle::destroy(object);
        if frame.whereabouts().is_some() {
            return CARRY_ON;
        }
        hand_over(frame).set_op(&*site.resume);
    }
    Outcome::INTERPRET
}

/// A loop has found pending work. What it has borrowed is held meanwhile, and must still have another owner after.
pub unsafe extern "C" fn poll(frame: &Frame, site: usize) -> Outcome {
    // SAFETY: as for `leave`.
    let site = unsafe { publish(frame, site) };
    let borrowed = site.slots.iter().enumerate().filter(|(_, meaning)| **meaning == Meaning::Borrowed);
    // SAFETY: the site says that these words are objects or null.
    let objects =
        borrowed.filter_map(|(slot, _)| unsafe { *word_of(frame, &site.scope, slot).cast::<Option<&Object>>() });
    let held: SmallVec<[Obj; 8]> = objects.map(Object::to_obj).collect();
    let outcome = pending::run();
    let is_orphaned = |object: &Obj| object.reference_count() <= held.iter().filter(|other| other.is(object)).count();
    if outcome.is_ok() && frame.whereabouts().is_some() && !held.iter().any(is_orphaned) {
        return CARRY_ON;
    }
    let innermost = hand_over(frame);
    if outcome.is_err() {
        return Outcome::RAISED;
    }
    // SAFETY: as for `leave`.
    unsafe { innermost.set_op(&*site.resume) };
    Outcome::INTERPRET
}

/// The call that an op made has raised, or has returned to a frame that was revealed meanwhile.
pub unsafe extern "C" fn finish(frame: &Frame, result: usize) -> Outcome {
    let receiver = helpers::RECEIVER.take();
    let innermost = hand_over(frame);
    if result == 0 {
        return Outcome::RAISED;
    }
    // SAFETY: the result is that of this op's helper.
    unsafe { innermost.set_op(complete(innermost, innermost.op(), result, receiver)) };
    Outcome::INTERPRET
}

/// Do what is left of an op once its helper has returned, and give the op that comes next. See [`helpers`] for what
/// each kind of op's helper returns.
unsafe fn complete<'a>(frame: &Frame, op: &'a Op, result: usize, receiver: Option<Obj>) -> &'a Op {
    // SAFETY: the operands are those of the frame's op.
    let register = |operand: Operand| unsafe { frame.register(operand) };
    op.inputs().filter(|input| input.is_consumed()).for_each(|input| register(input).clear());
    let has_ended = result & helpers::ENDED != 0;
    if result == helpers::ENDED {
        return op.target();
    }
    // SAFETY: anything else is an owned reference.
    let value = unsafe { Obj::from_raw((result & !helpers::ENDED) as *const Object) };
    let matches_sense = value.is(Bool::of(op.sense()));
    match op.kind {
        Kind::JumpIf | Kind::JumpIfCompare => return if matches_sense { op.target() } else { op.next() },
        Kind::Truth | Kind::Contains => register(op.dst).set(matches_sense.into_py()),
        Kind::StoreAttr | Kind::SetItem | Kind::Append => {}
        Kind::Unpack => {
            let items = value.downcast::<Tuple>().into_iter().flat_map(Tuple::iter);
            op.list().iter().zip(items).for_each(|(&target, item)| register(target).set(item.to_obj()));
        }
        _ if op.has_result() => register(op.dst).set(value),
        _ => {}
    }
    if let Some(receiver) = receiver {
        register(op.dst.following()).set(receiver);
    }
    if has_ended { op.target() } else { op.next() }
}
