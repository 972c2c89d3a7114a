//! The interpreter: one loop that runs a thread's frames.
//!
//! A call from Python to Python, or into a generator, switches frames without leaving the loop. The loop returns only
//! when a frame that native code started finishes or yields.

mod arithmetic;
mod call;
mod containers;
mod cursor;
mod unwind;

use krait_object::prelude::*;
use krait_object::runtime::pending;
use krait_object::runtime::thread::{self, ThreadState};

use crate::cache::{attribute, global};
use crate::frame::{Continuation, Frame, Home, binding, stack};
use crate::generator::Resumable;
use crate::objects::code::Code;
use crate::objects::function::Function;
use crate::program::{Kind, Op, seen};
use crate::tier::{self, Outcome};
pub use call::{call_with_receiver, plain_initializer, python_callee};
use cursor::Cursor;

/// Call a Python function from native code.
#[inline]
pub fn call_function(function: &Function, receiver: Option<&Object>, args: Args) -> PyResult<Obj> {
    execute(binding::enter(thread::current(), function, receiver, args, Continuation::Native)?)
}

/// Run code that has no parameters, with `namespace` for the names that are not variables.
pub fn evaluate(code: &Code, globals: &Dict, namespace: &Object, closure: Option<&Tuple>) -> PyResult<Obj> {
    let function = Function::new(code, globals);
    function.set_closure(closure)?;
    run_body(&function, namespace)
}

/// Call a function of no parameters as a module or class body.
pub fn run_body(function: &Function, namespace: &Object) -> PyResult<Obj> {
    let frame = binding::enter(thread::current(), function, None, Args::new(&[]), Continuation::Native)?;
    frame.namespace.set((!frame.code.is_optimized()).then(|| namespace.to_obj()));
    execute(frame)
}

/// Run the innermost frame, whose continuation is native, until it returns or yields.
#[inline(always)]
pub extern "C" fn execute(frame: &Frame) -> PyResult<Obj> {
    let op = frame.interpreted_op();
    match (op.kind == Kind::Enter).then(|| op.machine_code()).flatten() {
        // SAFETY: the frame is at that entry.
        Some(machine_code) if tier::has_stack() => conclude(frame, unsafe { machine_code(frame) }),
        _ => interpret(frame, op),
    }
}

/// Start interpreting at the frame's op. A call that only makes a generator needs no loop.
#[inline(never)]
fn interpret(frame: &Frame, mut op: &Op) -> PyResult<Obj> {
    if op.kind == Kind::CopyClosure && op.next().kind == Kind::MakeGenerator {
        if (Cursor { frame, op }).copy_closure().is_err() {
            return run(frame, true);
        }
        op = op.next();
        frame.op.set(op);
    }
    if op.kind == Kind::MakeGenerator {
        return Ok(start_generator(frame));
    }
    run(frame, thread::check_stack("").is_err())
}

/// Finish what machine code started in `frame`, whose continuation is native.
#[inline(always)]
pub extern "C" fn conclude(frame: &Frame, outcome: Outcome) -> PyResult<Obj> {
    let thread = thread::current();
    // SAFETY: this is the outcome's one use.
    let Some(value) = (unsafe { outcome.value() }) else {
        return run(Frame::newest(thread).unwrap_or(frame), outcome == Outcome::RAISED);
    };
    if frame.home.get() == Home::Generator && frame.op().kind == Kind::Yield {
        Resumable::of_frame(frame).suspend(thread);
    } else {
        retire(thread, frame, frame.code.variable_count());
    }
    Ok(value)
}

/// Throw the exception in flight into the innermost frame, whose continuation is native.
pub(crate) fn execute_raising(frame: &Frame) -> PyResult<Obj> {
    run(frame, true)
}

/// Go on with the innermost frame, whose continuation is native, from a yield whose delegate has returned or raised.
#[inline(never)]
pub(crate) fn execute_after_delegate(frame: &Frame, result: PyResult<Obj>) -> PyResult<Obj> {
    let yielded_at = frame.interpreted_op();
    let send = Cursor { frame, op: yielded_at.delegating_send().unwrap_or(yielded_at) };
    let is_raising = result.map(|value| send.store(value)).is_err();
    frame.op.set(if is_raising { send.op } else { send.jump() });
    run(frame, is_raising || thread::check_stack("").is_err())
}

/// Move the innermost frame, which has just started, into a new generator.
#[inline]
fn start_generator(frame: &Frame) -> Obj {
    let thread = thread::current();
    frame.unlink(thread);
    // SAFETY: the frame is unlinked, and only its space is used afterwards.
    let generator = unsafe { Resumable::adopt(frame) };
    stack::forget(thread, frame);
    generator
}

/// Dispose of the innermost frame, which has finished.
#[inline(always)]
fn retire(thread: &ThreadState, frame: &Frame, live_registers: usize) {
    if frame.home.get() == Home::Generator {
        return Resumable::of_frame(frame).finish(thread, live_registers);
    }
    frame.unlink(thread);
    // SAFETY: it is the newest frame, and unlinked.
    unsafe { stack::pop(thread, frame, live_registers) };
}

/// Where control goes after a frame returns or yields.
enum Transfer<'a> {
    To(&'a Frame, &'a Op),
    Raised(&'a Frame),
    Native(Obj),
}

#[inline(always)]
fn return_from<'a>(thread: &ThreadState, frame: &Frame, mut value: Obj) -> Transfer<'a> {
    let (caller, continuation) = (frame.linked_previous(), frame.continuation.get());
    let instance = (continuation == Continuation::Constructor).then(|| frame.namespace.take());
    retire(thread, frame, frame.code.variable_count());
    let Some(frame) = caller.filter(|_| continuation != Continuation::Native) else { return Transfer::Native(value) };
    if let Some(instance) = instance {
        if krait_object::class::dispatch::check_init_result(&value).is_err() {
            return Transfer::Raised(frame);
        }
        value = instance.into_py();
    }
    let caller = Cursor { frame, op: frame.interpreted_op() };
    match caller.op.kind {
        Kind::ForIter => Transfer::To(frame, caller.jump()),
        Kind::Send => {
            caller.store(value);
            Transfer::To(frame, caller.jump())
        }
        _ => {
            caller.store(value);
            Transfer::To(frame, caller.op.next())
        }
    }
}

#[inline(always)]
fn yield_from<'a>(thread: &ThreadState, frame: &Frame, value: Obj) -> Transfer<'a> {
    let (caller, continuation) = (frame.linked_previous(), frame.continuation.get());
    Resumable::of_frame(frame).suspend(thread);
    let Some(frame) = caller.filter(|_| continuation != Continuation::Native) else { return Transfer::Native(value) };
    let caller = Cursor { frame, op: frame.interpreted_op() };
    caller.store(value);
    Transfer::To(frame, caller.fall_through())
}

/// Return the frame's new generator to its caller.
#[inline(never)]
fn make_generator<'a>(frame: &Frame) -> Transfer<'a> {
    let (caller, continuation) = (frame.linked_previous(), frame.continuation.get());
    let generator = start_generator(frame);
    let Some(frame) = caller.filter(|_| continuation != Continuation::Native) else {
        return Transfer::Native(generator);
    };
    let caller = Cursor { frame, op: frame.interpreted_op() };
    caller.store(generator);
    Transfer::To(frame, caller.op.next())
}

/// Count a visit to an entry; true if there is more to do than go on.
#[inline(always)]
fn needs_attention(op: &Op) -> bool {
    op.x.update(|left| left.wrapping_sub(1));
    op.x.get() == 0 || pending::any() || !op.pointer.get().is_null()
}

/// Do pending work, and let machine code take over if there is any; `None` to go on interpreting.
#[inline(never)]
fn attend<'a>(thread: &ThreadState, frame: &'a Frame, op: &'a Op) -> Option<Transfer<'a>> {
    if !op.sense() && pending::any() && crate::pending::run().is_err() {
        op.x.update(|left| left.max(1));
        return Some(Transfer::Raised(frame));
    }
    if op.x.get() == 0 && op.machine_code().is_none() {
        tier::compiler().inspect(|compiler| compiler.became_hot(frame, op));
    }
    let machine_code = op.machine_code().filter(|_| tier::has_stack())?;
    // SAFETY: the frame is at that entry, and this is the outcome's one use.
    let (outcome, value) = unsafe {
        let outcome = machine_code(frame);
        (outcome, outcome.value())
    };
    let innermost = Frame::newest(thread).unwrap_or(frame);
    Some(match value {
        Some(value) if frame.op().kind == Kind::Yield => yield_from(thread, frame, value),
        Some(value) => return_from(thread, frame, value),
        None if outcome == Outcome::RAISED => Transfer::Raised(innermost),
        // Machine code that gave up before its first step must not be entered again at once.
        None if std::ptr::eq(innermost.op(), op) && std::ptr::eq(innermost, frame) => return None,
        None => Transfer::To(innermost, innermost.op()),
    })
}

/// The loop. It starts at the frame's op, or by unwinding from it.
#[inline(never)]
fn run(mut frame: &Frame, mut is_raising: bool) -> PyResult<Obj> {
    let thread = thread::current();
    loop {
        if is_raising {
            frame = unwind::unwind(thread, frame)?;
        }
        is_raising = true;
        let mut op = frame.op();
        loop {
            frame.op.set(op);
            let at = Cursor { frame, op };

            /// The value of a result, or else start unwinding.
            macro_rules! attempt {
                ($result:expr) => {
                    match $result {
                        Ok(value) => value,
                        Err(_) => break,
                    }
                };
            }
            macro_rules! transfer {
                ($transfer:expr) => {
                    match $transfer {
                        Transfer::To(next_frame, next_op) => {
                            (frame, op) = (next_frame, next_op);
                            continue;
                        }
                        Transfer::Raised(raising) => {
                            frame = raising;
                            break;
                        }
                        Transfer::Native(value) => return Ok(value),
                    }
                };
            }
            macro_rules! jump_if {
                ($condition:expr) => {{
                    op = if $condition { at.jump() } else { at.fall_through() };
                    continue;
                }};
            }
            /// Switch to the frame that an op has started, if it has.
            macro_rules! enter {
                ($callee:expr) => {
                    if let Some(callee) = $callee {
                        (frame, op) = (callee, callee.interpreted_op());
                        continue;
                    }
                };
            }

            match op.kind {
                Kind::Enter => {
                    if needs_attention(op)
                        && let Some(transfer) = attend(thread, frame, op)
                    {
                        transfer!(transfer);
                    }
                }
                Kind::Loop => {
                    if needs_attention(op)
                        && let Some(transfer) = attend(thread, frame, op)
                    {
                        transfer!(transfer);
                    }
                    op = op.target();
                    continue;
                }
                Kind::Jump => {
                    op = op.target();
                    continue;
                }
                Kind::JumpIf => jump_if!(attempt!(at.truth()) == op.sense()),
                Kind::JumpIfSame => jump_if!(at.is_same() == op.sense()),
                Kind::JumpIfCompare => jump_if!(attempt!(at.comparison_holds()) == op.sense()),
                Kind::ForIter => {
                    enter!(attempt!(at.resume_iterator(thread)));
                    jump_if!(!attempt!(at.advance_iterator()));
                }
                Kind::Send => {
                    enter!(attempt!(at.resume_delegate(thread)));
                    jump_if!(attempt!(at.send()));
                }
                Kind::Move => at.copy(),
                Kind::Swap => at.swap(),
                Kind::Clear => at.register(op.dst).clear(),
                Kind::CheckBound => attempt!(at.check_bound()),
                Kind::CopyClosure => attempt!(at.copy_closure()),
                Kind::LoadCell => attempt!(at.load_cell()),
                Kind::StoreCell => attempt!(at.store_cell()),
                Kind::LoadGlobal => at.store(attempt!(global::load(&frame.function, op))),
                Kind::LoadAttr => at.finish_unary(attempt!(attribute::load(op, at.read(op.a)))),
                Kind::LoadMethod => attempt!(at.load_method()),
                Kind::LoadSuper => attempt!(at.load_super()),
                Kind::StoreAttr => {
                    attempt!(attribute::store(op, at.read(op.a), at.take(op.dst)));
                    at.consume(op.a);
                }
                Kind::Add => attempt!(at.arithmetic(BinaryOp::Add)),
                Kind::Subtract => attempt!(at.arithmetic(BinaryOp::Sub)),
                Kind::Multiply => attempt!(at.arithmetic(BinaryOp::Mul)),
                Kind::Binary => attempt!(at.arithmetic(op.operator())),
                Kind::Unary => at.finish_unary(attempt!(crate::operations::unary(op, at.read(op.a)))),
                Kind::Compare => {
                    at.finish_binary(attempt!(crate::operations::compare(op, at.read(op.a), at.read(op.b))))
                }
                Kind::Truth => at.store((attempt!(at.truth()) == op.sense()).into_py()),
                Kind::Same => at.store((at.is_same() == op.sense()).into_py()),
                Kind::Contains => {
                    let is_found = attempt!(crate::operations::contains(op, at.read(op.a), at.read(op.b)));
                    at.finish_binary((is_found == op.sense()).into_py());
                }
                Kind::GetItem => {
                    at.finish_binary(attempt!(crate::operations::get_item(op, at.read(op.a), at.read(op.b))))
                }
                Kind::SetItem => {
                    attempt!(crate::operations::set_item(op, at.read(op.a), at.read(op.b), at.take(op.dst)));
                    at.consume(op.a);
                    at.consume(op.b);
                }
                Kind::GetIter => at.finish_unary(attempt!(at.read(op.a).iterator())),
                Kind::Unpack => attempt!(at.unpack()),
                Kind::BuildTuple => at.store(Tuple::collect(op.list().iter().map(|&item| at.take(item))).into_obj()),
                Kind::BuildList => at.store(List::collect(op.list().iter().map(|&item| at.take(item))).into_obj()),
                Kind::Append => attempt!(at.append()),
                Kind::Call => enter!(attempt!(at.call(thread))),
                Kind::CallUnpacking => enter!(attempt!(at.call_unpacking(thread))),
                Kind::Routine => attempt!(at.routine()),
                Kind::Return => transfer!(return_from(thread, frame, at.take(op.a))),
                Kind::MakeGenerator => transfer!(make_generator(frame)),
                Kind::Yield => {
                    op.note(seen::OTHER);
                    transfer!(yield_from(thread, frame, at.take(op.a)));
                }
            }
            op = op.next();
        }
    }
}
