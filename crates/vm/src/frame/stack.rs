//! A thread's stack of frames.
//!
//! It is a chain of chunks, each aligned to its size, and one pointer to the first free byte. A push that would cross
//! the end of a chunk starts in the next; a pop only moves the pointer back to the frame, whichever chunk that is in.

use std::cell::Cell;
use std::ptr::null;

use krait_object::prelude::*;
use krait_object::runtime::error;
use krait_object::runtime::thread::ThreadState;

use super::{Continuation, Frame, Home};
use crate::objects::code::Code;
use crate::objects::function::Function;

pub const CHUNK_SIZE: usize = 1 << 20;
/// A chunk starts with a pointer to the next.
const CHUNK_HEADER: usize = 16;
pub const MOST_REGISTERS: usize = (CHUNK_SIZE - 3 * CHUNK_HEADER - size_of::<Frame>()) / size_of::<usize>();

/// The start of the chunk after the one that the thread is using.
#[cold]
fn next_chunk(thread: &ThreadState) -> PyResult<*mut u8> {
    let top = thread.frame_top.get();
    // SAFETY: a chunk's first word is its link.
    let link = if top.is_null() {
        &thread.frame_chunk
    } else {
        unsafe { &*top.map_addr(|top| top & !(CHUNK_SIZE - 1)).cast() }
    };
    if link.get().is_null() {
        // SAFETY: the size is a multiple of the alignment, and the link is within the chunk.
        unsafe {
            let chunk = libc::aligned_alloc(CHUNK_SIZE, CHUNK_SIZE);
            if chunk.is_null() {
                return Err(error::no_memory());
            }
            chunk.cast::<usize>().write(0);
            link.set(chunk);
        }
    }
    Ok(link.get().cast::<u8>().wrapping_add(CHUNK_HEADER))
}

/// A new frame, not yet linked, whose first `arguments` registers the caller must initialise.
///
/// # Safety
/// `code` must have been translated, and have that many registers.
#[inline(always)]
pub unsafe fn push<'a>(
    thread: &ThreadState,
    function: Ref<Function>,
    code: Ref<Code>,
    arguments: usize,
    continuation: Continuation,
) -> PyResult<&'a Frame> {
    let size = code.frame_size();
    let mut start = thread.frame_top.get();
    // One less, so that a thread with no chunk yet also seems to be at the end of one.
    if (start.addr().wrapping_sub(1) ^ (start.addr() + size + size_of::<usize>())) >= CHUNK_SIZE {
        start = next_chunk(thread)?;
    }
    // SAFETY: the chunk has `size` free bytes from `start`, and some after them.
    unsafe {
        thread.frame_top.set(start.add(size));
        let frame = start.cast::<Frame>();
        // Two at a time and through a barrier, since for so few words a call to `memset` costs more.
        let mut register = frame.add(1).cast::<usize>().add(arguments);
        while register < start.add(size).cast() {
            register.cast::<[usize; 2]>().write([0; 2]);
            register = register.add(2);
            std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
        }
        frame.write(Frame::new(function, code, continuation));
        Ok(&*frame)
    }
}

/// Dispose of the newest frame, in which only the first `live_registers` may hold anything.
///
/// # Safety
/// It must be unlinked.
#[inline(always)]
pub unsafe fn pop(thread: &ThreadState, frame: &Frame, live_registers: usize) {
    // SAFETY: the caller's promise. Finalisers that run meanwhile push their frames above this one.
    unsafe { frame.dispose(live_registers) };
    forget(thread, frame);
}

/// Free the space of the newest frame, whose content has gone elsewhere.
#[inline(always)]
pub(crate) fn forget(thread: &ThreadState, frame: *const Frame) {
    thread.frame_top.set(frame.cast_mut().cast());
}

/// Make the frame of a call that machine code had inlined, and link it in after its caller's.
///
/// # Safety
/// `place` must have been kept free on the thread's stack, with its registers, and for a constructor its instance,
/// already in it. `caller` must be one of the thread's frames.
pub unsafe fn insert_after<'a>(
    thread: &ThreadState,
    caller: &Frame,
    place: *mut Frame,
    function: &Function,
    code: &Code,
    continuation: Continuation,
) -> &'a Frame {
    match Frame::linked_in(thread).find(|frame| std::ptr::eq(frame.previous.get(), caller)) {
        Some(callee) => callee.previous.set(place),
        None => thread.frame.set(place.cast()),
    }
    // SAFETY: the caller's promise.
    unsafe {
        let instance = (continuation == Continuation::Constructor).then(|| (&raw const (*place).namespace).read());
        place.write(Frame {
            previous: Cell::new(caller),
            namespace: instance.unwrap_or_default(),
            ..Frame::new(function.to_ref(), code.to_ref(), continuation)
        });
        &*place
    }
}

/// Free whatever room has been kept above the innermost frame.
pub fn trim(thread: &ThreadState, innermost: &Frame) {
    if innermost.home.get() == Home::Thread {
        forget(thread, std::ptr::from_ref(innermost).wrapping_byte_add(innermost.code.frame_size()));
    }
}

impl Frame {
    #[inline(always)]
    fn new(function: Ref<Function>, code: Ref<Code>, continuation: Continuation) -> Frame {
        Frame {
            function,
            op: Cell::new(code.first_op()),
            code,
            previous: Cell::new(null()),
            object: Field::empty(),
            namespace: Field::empty(),
            continuation: Cell::new(continuation),
            home: Cell::new(Home::Thread),
        }
    }
}
