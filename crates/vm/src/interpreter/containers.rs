//! Iterating, unpacking and delegating.

use krait_object::prelude::*;
use krait_object::runtime::thread::ThreadState;

use super::cursor::Cursor;
use crate::frame::{Continuation, Frame};
use crate::generator::{self, Generator, Resumable, Step};
use crate::operations;
use crate::program::seen;

impl<'a> Cursor<'a> {
    /// Start the next step of a generator in this same loop, if that is what the iterator is.
    #[inline(always)]
    pub fn resume_iterator(self, thread: &ThreadState) -> PyResult<Option<&'a Frame>> {
        let generator = self
            .read(self.op.a)
            .downcast::<Generator>()
            .filter(|generator| generator.state.is_resumable() && generator.state.suspended_delegate().is_none());
        let Some(generator) = generator else { return Ok(None) };
        self.op.note(seen::GENERATOR);
        generator.state.resume(thread, ().into_py(), Continuation::Caller).map(Some)
    }

    /// Store the iterator's next item; false at the end.
    #[inline(always)]
    pub fn advance_iterator(self) -> PyResult<bool> {
        let item = operations::next(self.op, self.read(self.op.a))?;
        Ok(item.map(|item| self.store(item)).is_some())
    }

    /// As `resume_iterator`, for `yield from` and `await`.
    #[inline(always)]
    pub fn resume_delegate(self, thread: &ThreadState) -> PyResult<Option<&'a Frame>> {
        let delegate = Resumable::of_delegate(self.read(self.op.a))
            .filter(|delegate| delegate.accepts(self.read(self.op.b)) && delegate.suspended_delegate().is_none());
        let Some(delegate) = delegate else { return Ok(None) };
        self.op.note(seen::GENERATOR);
        delegate.resume(thread, self.take(self.op.b), Continuation::Caller).map(Some)
    }

    /// Store what the delegate yields or returns; true if it returned.
    #[inline(never)]
    pub fn send(self) -> PyResult<bool> {
        self.op.note(seen::OTHER);
        let step = generator::send_to(self.read(self.op.a), self.read(self.op.b))?;
        let has_returned = matches!(step, Step::Returned(_));
        let (Step::Yielded(value) | Step::Returned(value)) = step;
        self.consume(self.op.b);
        self.store(value);
        Ok(has_returned)
    }

    #[inline(always)]
    pub fn unpack(self) -> PyResult<()> {
        let (op, targets) = (self.op, self.op.list());
        let source = self.take(op.a);
        if let Some(list) =
            source.downcast_exact::<List>().filter(|list| list.len() == targets.len() && list.len() <= 4)
        {
            op.note(seen::LIST);
            // Storing one item may drop an object whose finaliser changes the list.
            let items = [list.get(0), list.get(1), list.get(2), list.get(3)];
            targets.iter().zip(items).for_each(|(&target, item)| self.register(target).set(item));
            return Ok(());
        }
        let items = match source.downcast_exact::<Tuple>() {
            Some(tuple) if tuple.len() == targets.len() => {
                op.note(seen::TUPLE);
                // SAFETY: just checked.
                unsafe { source.cast_into() }
            }
            _ => operations::unpack(op, &source)?,
        };
        for (&target, item) in targets.iter().zip(items.iter()) {
            self.register(target).set(item.to_obj());
        }
        Ok(())
    }

    #[inline(always)]
    pub fn append(self) -> PyResult<()> {
        self.read(self.op.b).extract::<&List>()?.push(self.take(self.op.a))
    }
}
