//! The call ops. A Python function, a method of one, or a class that one initialises gets a frame in the same loop.

use krait_object::class::{flags, slots};
use krait_object::prelude::*;
use krait_object::runtime::thread::ThreadState;
use krait_object::types::builtin_function::BuiltinFunction;
use krait_object::types::method::Method;

use super::cursor::Cursor;
use crate::frame::{Continuation, Frame, binding, stack};
use crate::objects::function::Function;
use crate::operations;
use crate::program::seen;

enum Called<'a> {
    Finished(Obj),
    Started(&'a Frame),
}

/// The `__init__` of a class whose call does nothing but make a bare instance and run that Python function.
#[inline]
pub fn plain_initializer(class: &Type) -> Option<Ref<Function>> {
    let is_plain = class.class().shares_slot(slots::CALL, Type::type_object())
        && class.shares_slot(slots::NEW, Object::type_object())
        && !class.has_flag(flags::IS_ABSTRACT);
    let initializer = is_plain.then(|| class.lookup(name!("__init__")))??.downcast_into::<Function>().ok()?;
    let code = initializer.code.get();
    (code.is_optimized() && !code.is_resumable()).then_some(initializer)
}

/// The Python function that a call of this object comes to, and the receiver that goes before the arguments.
#[inline(always)]
pub fn python_callee(callable: &Object) -> Option<(&Function, Option<&Object>)> {
    match callable.downcast::<Method>() {
        Some(method) => Some((method.function.downcast()?, Some(&method.this))),
        None => Some((callable.downcast()?, None)),
    }
}

#[inline(always)]
fn begin<'a>(thread: &ThreadState, callable: &Object, args: Args) -> PyResult<Called<'a>> {
    if let Some(function) = callable.downcast::<BuiltinFunction>() {
        function.invoke(args).map(Called::Finished)
    } else if let Some((function, receiver)) = python_callee(callable) {
        binding::enter(thread, function, receiver, args, Continuation::Caller).map(Called::Started)
    } else if let Some((class, initializer)) =
        callable.downcast::<Type>().and_then(|class| Some((class, plain_initializer(class)?)))
    {
        // SAFETY: the class has `object`'s `__new__`.
        let instance = unsafe { class.allocate_plain() }?;
        let frame = binding::enter(thread, &initializer, Some(&instance), args, Continuation::Constructor)?;
        frame.namespace.set(instance);
        Ok(Called::Started(frame))
    } else {
        callable.call_with(args).map(Called::Finished)
    }
}

/// Call `callable` with the values of a call op's list, of which the first is a receiver or null.
///
/// # Safety
/// The others must be objects, at least one for each name.
#[inline(always)]
pub unsafe fn call_with_receiver<T>(
    values: &[Option<&Object>],
    names: Option<&Tuple>,
    call: impl FnOnce(Args) -> T,
) -> T {
    // SAFETY: the caller's promise.
    unsafe {
        let values = values.get_unchecked(usize::from(values.get_unchecked(0).is_none())..);
        call(Args::from_raw(values.as_ptr().cast(), values.len() - names.map_or(0, Tuple::len), names))
    }
}

impl<'a> Cursor<'a> {
    /// The callee's frame, or `None` if the result is already stored.
    #[inline(always)]
    pub fn call(self, thread: &ThreadState) -> PyResult<Option<&'a Frame>> {
        let (op, list) = (self.op, self.op.list());
        let Some(function) = self.read(op.a).downcast::<Function>() else { return self.call_generally(thread) };
        // SAFETY: a call's list starts with the receiver; the code is owned before anything else runs.
        let (operands, code) = unsafe {
            (
                list.get_unchecked(usize::from(self.read_nullable(*list.get_unchecked(0)).is_none())..),
                function.code.peek(),
            )
        };
        if !code.takes_exactly(operands.len()) || op.keyword_names().is_some() || thread.calls_left.get() <= 0 {
            return self.call_generally(thread);
        }
        op.note(seen::FUNCTION);
        // SAFETY: the code is translated, and each of its parameters is initialised here.
        unsafe {
            let callee =
                stack::push(thread, self.take(op.a).cast_into(), code.to_ref(), operands.len(), Continuation::Caller)?;
            let registers = std::ptr::from_ref(callee).add(1).cast::<Obj>().cast_mut();
            for (index, &operand) in operands.iter().enumerate() {
                registers.add(index).write(self.take(operand));
            }
            callee.link(thread).unwrap_unchecked();
            Ok(Some(callee))
        }
    }

    #[inline(never)]
    fn call_generally(self, thread: &ThreadState) -> PyResult<Option<&'a Frame>> {
        let (op, list) = (self.op, self.op.list());
        op.note(seen::OTHER);
        let mut few = [None; 8];
        let many: Vec<Option<&Object>>;
        let values = if list.len() <= few.len() {
            few.iter_mut().zip(list).for_each(|(value, &operand)| *value = self.read_nullable(operand));
            &few[..list.len()]
        } else {
            many = list.iter().map(|&operand| self.read_nullable(operand)).collect();
            &many[..]
        };
        // SAFETY: the translator checked the names, and only the receiver may be null.
        let called =
            unsafe { call_with_receiver(values, op.keyword_names(), |args| begin(thread, self.read(op.a), args)) }?;
        list.iter().rev().for_each(|&operand| self.consume(operand));
        self.finish_call(called)
    }

    #[inline(always)]
    fn finish_call(self, called: Called<'a>) -> PyResult<Option<&'a Frame>> {
        self.consume(self.op.a);
        match called {
            Called::Started(frame) => Ok(Some(frame)),
            Called::Finished(result) => {
                crate::pending::after_native_call()?;
                self.store(result);
                Ok(None)
            }
        }
    }

    #[inline(never)]
    pub fn call_unpacking(self, thread: &ThreadState) -> PyResult<Option<&'a Frame>> {
        let (op, callable) = (self.op, self.read(self.op.a));
        let called = operations::unpack_arguments(callable, self.read(op.b), self.read_nullable(op.third()), |args| {
            begin(thread, callable, args)
        })?;
        self.consume(op.third());
        self.consume(op.b);
        self.finish_call(called)
    }
}
