//! Carrying an exception to its handler.

use krait_object::prelude::*;
use krait_object::runtime::error;
use krait_object::runtime::thread::ThreadState;

use super::retire;
use crate::frame::{Continuation, Frame};
use crate::objects::traceback::Traceback;
use crate::program::{Kind, Op, detail};

/// For a `RERAISE` that restores the frame's place: the op at which the exception first left its block.
fn original_place<'a>(frame: &'a Frame, op: &Op) -> Option<&'a Op> {
    let distance = (op.pointer.get() == crate::operations::reraise as *const ())
        .then(|| op.y.get() as usize)
        .filter(|&n| n > 0)?;
    let saved = op.list()[op.list().len() - 1 - distance];
    // SAFETY: it is a register of this frame's op.
    let saved = (!saved.is_constant()).then(|| unsafe { frame.register(saved) }.get())??;
    frame.code.translated().ops().get(usize::try_from(saved.as_small_int()?).ok()?)
}

/// Unwind from the innermost frame's op. Returns the frame that now stands at a handler, or the exception itself once
/// it leaves a frame that native code started.
#[inline(never)]
pub(super) fn unwind<'a>(thread: &ThreadState, mut frame: &'a Frame) -> PyResult<&'a Frame> {
    let exception = Raised::assume().catch();
    loop {
        let (program, op) = (frame.code.translated(), frame.op());
        let is_reraised = op.kind == Kind::Routine && op.detail & detail::RERAISES != 0;
        if !is_reraised {
            Traceback::add(&exception, frame);
        }
        let place = is_reraised.then(|| original_place(frame, op)).flatten().unwrap_or(op);
        let handler = program.handler_of(op);
        let floor = handler.map_or(frame.code.variable_count(), |handler| handler.floor as usize);
        frame.registers()[floor..].iter().rev().for_each(Field::clear);

        if let Some(handler) = handler {
            let saved = handler.saves_place.then(|| program.index_of(place).into_py());
            for (register, value) in
                frame.registers()[floor..].iter().zip(saved.into_iter().chain([exception.into_obj()]))
            {
                register.set(value);
            }
            frame.op.set(&program.ops()[handler.target as usize]);
            return Ok(frame);
        }
        frame.op.set(place);
        let caller = frame.linked_previous().filter(|_| frame.continuation.get() != Continuation::Native);
        if frame.continuation.get() == Continuation::Constructor {
            frame.namespace.clear();
        }
        retire(thread, frame, floor);
        match caller {
            Some(caller) => frame = caller,
            None => return Err(error::restore(exception)),
        }
    }
}
