//! The functions that machine code calls: the runtime's operations, in a form that fits registers.
//!
//! Those that can run Python return null if they raise, and otherwise an owned reference: the op's result; for a test,
//! `True` or `False`; for an op without a result, `None`; for an unpacking, a tuple. The rest are *pure*: they run no
//! Python code, and raise nothing.

use krait_object::class::slots;
use krait_object::prelude::*;
use krait_object::runtime::thread;
use krait_object::types::builtin_function::BuiltinFunction;
use krait_object::types::range::{RangeIterator, count_between};
use krait_vm::cache::attribute::{self, Callee};
use krait_vm::frame::{Continuation, binding, stack};
use krait_vm::generator::{self, Generator, Step};
use krait_vm::program::Op;
use krait_vm::{Frame, Function, interpreter, operations, pending};

/// The result of an iteration that has ended, or a bit of the result of a delegate that has returned.
pub const ENDED: usize = 1;
/// What a pure test answers when it would have to run Python code.
pub const UNDECIDED: i64 = -1;

/// The second result of a helper that loads a method, which machine code takes at once.
pub static RECEIVER: Global<Field> = Global(Field::empty());

pub extern "C" fn box_int(value: i64) -> Obj {
    value.into_py()
}

pub extern "C" fn box_float(value: f64) -> Obj {
    value.into_py()
}

pub extern "C" fn release(object: Option<Obj>) {
    drop(object);
}

pub extern "C" fn power(base: f64, exponent: f64) -> f64 {
    base.powf(exponent)
}

pub extern "C" fn truth(object: &Object) -> PyResult<Obj> {
    object.is_true().map(IntoPy::into_py)
}

/// The truth of an object whose class is native or does not define one.
pub extern "C" fn plain_truth(object: &Object) -> i64 {
    operations::plain_truth(object).map_or(UNDECIDED, i64::from)
}

pub extern "C" fn plain_length(object: &Object) -> i64 {
    operations::plain_length(object).map_or(UNDECIDED, |length| length as i64)
}

/// `isinstance`, for a class whose metaclass leaves that to `type`, or a tuple of such.
pub extern "C" fn plain_instance_check(object: &Object, classes: &Object) -> i64 {
    let own = object.class();
    let mut decided = true;
    for class in classes.downcast::<Tuple>().map_or(std::slice::from_ref(&classes), Tuple::as_slice) {
        match class.downcast::<Type>().filter(|_| class.is_plain_class()) {
            Some(class) if own.is_subtype(class) && decided => return 1,
            Some(_) => {}
            None => decided = false,
        }
    }
    if decided && own.reports_true_class() { 0 } else { UNDECIDED }
}

/// Whether an instance dictionary, if there is one, is sure not to have this name.
pub extern "C" fn lacks_name(dict: Option<&Dict>, name: &Str) -> i64 {
    dict.is_none_or(|dict| dict.has_only_names() && dict.position_of_str(name).is_none()).into()
}

pub extern "C" fn strings_equal(left: &Str, right: &Str) -> i64 {
    (left == right).into()
}

pub extern "C" fn comparison(op: &Op, left: &Object, right: &Object) -> PyResult<Obj> {
    operations::comparison_holds(op, left, right).map(IntoPy::into_py)
}

pub extern "C" fn contains(item: &Object, container: &Object) -> PyResult<Obj> {
    container.has_item(item).map(IntoPy::into_py)
}

/// Pure. Null if there is no memory, with the register as it was.
pub extern "C" fn append_text(register: &Field, tail: &Str) -> Option<Obj> {
    operations::append_in_place(register, tail).ignoring_errors()
}

/// Pure. Null if there is no such character.
pub extern "C" fn character(text: &Str, index: isize) -> Option<Ref<Str>> {
    text.char_at(krait_object::types::slice::position(index, text.len())?).map(Str::from_char)
}

pub extern "C" fn set_item(op: &Op, container: &Object, key: &Object, value: Obj) -> PyResult<Obj> {
    operations::set_item(op, container, key, value).map(IntoPy::into_py)
}

/// Pure. Zero if there is no memory.
pub extern "C" fn grow_list(list: &List) -> i64 {
    list.reserve(1).ignoring_errors().is_some().into()
}

pub extern "C" fn iterator(iterable: &Object) -> PyResult<Obj> {
    iterable.iterator()
}

/// Pure. Null if the range is too long for it.
pub extern "C" fn range_iterator(start: i64, stop: i64, step: i64) -> Option<Ref<RangeIterator>> {
    let count = (step != 0).then(|| count_between(start, stop, step))?;
    Some(RangeIterator::new(start, step, count.try_into().ok()?))
}

fn owned_word(result: PyResult<Obj>) -> usize {
    result.map_or(0, |object| object.into_raw().addr())
}

pub extern "C" fn next(iterator: &Object) -> usize {
    match iterator.downcast::<Generator>().map(|generator| generator.state.send(none())) {
        Some(Ok(Step::Yielded(item))) => owned_word(Ok(item)),
        Some(step) => step.map_or(0, |_| ENDED),
        None => iterator.next_item().transpose().map_or(ENDED, owned_word),
    }
}

pub extern "C" fn send(delegate: &Object, value: &Object) -> usize {
    match generator::send_to(delegate, value) {
        Ok(Step::Yielded(item)) => owned_word(Ok(item)),
        Ok(Step::Returned(result)) => owned_word(Ok(result)) | ENDED,
        Err(_) => 0,
    }
}

/// # Safety
/// There must be `count` owned references at `items`, which this takes.
unsafe fn taken(items: *const Obj, count: usize) -> impl ExactSizeIterator<Item = Obj> {
    // SAFETY: the caller's promise.
    (0..count).map(move |index| unsafe { items.add(index).read() })
}

/// Pure.
pub unsafe extern "C" fn build_tuple(items: *const Obj, count: usize) -> Ref<Tuple> {
    // SAFETY: machine code passes them so.
    Tuple::collect(unsafe { taken(items, count) })
}

/// Pure.
pub unsafe extern "C" fn build_list(items: *const Obj, count: usize) -> Ref<List> {
    // SAFETY: machine code passes them so.
    List::collect(unsafe { taken(items, count) })
}

/// Pure. Null if there is no memory.
pub unsafe extern "C" fn allocate_instance(class: &Type) -> Option<Obj> {
    // SAFETY: the unit watches the class, which has `object`'s `__new__`.
    unsafe { class.allocate_plain() }.ignoring_errors()
}

pub extern "C" fn store_attribute(op: &Op, object: &Object, value: Obj) -> PyResult<Obj> {
    attribute::store(op, object, value).map(IntoPy::into_py)
}

fn split(callee: PyResult<Callee>) -> PyResult<Obj> {
    callee.map(|(callable, receiver)| {
        std::mem::forget(RECEIVER.replace(receiver));
        callable
    })
}

pub extern "C" fn load_method(op: &Op, object: &Object) -> PyResult<Obj> {
    split(if op.sense() { attribute::load_special(op, object) } else { attribute::load_method(op, object) })
}

pub extern "C" fn load_super(op: &Op, inputs: &[&Object; 4]) -> PyResult<Obj> {
    split(attribute::load_super(op, *inputs))
}

pub unsafe extern "C" fn routine(frame: &Frame, op: &Op, inputs: *const Option<&Object>) -> PyResult<Obj> {
    // SAFETY: machine code passes a value for each of the list.
    operations::run_routine(frame, op, unsafe { std::slice::from_raw_parts(inputs, op.list().len()) })
}

pub extern "C" fn call_unpacking(callable: &Object, positional: &Object, keywords: Option<&Object>) -> PyResult<Obj> {
    operations::unpack_arguments(callable, positional, keywords, |args| callable.call_with(args))
}

/// A call op. `values` has the values of its list, and this takes the reference of each whose bit is set in `owned`.
pub unsafe extern "C" fn call(
    op: &Op,
    callable: &Object,
    values: *const Option<&Object>,
    count: usize,
    owned: u64,
) -> PyResult<Obj> {
    let thread = thread::current();
    // SAFETY: machine code passes them so, and only the first may be null.
    unsafe {
        let values = std::slice::from_raw_parts(values, count);
        let first = usize::from(values.get_unchecked(0).is_none());
        let Some(function) = callable.downcast::<Function>() else {
            return call_generally(op, callable, values, owned);
        };
        let code = function.code.peek();
        if !code.takes_exactly(count - first)
            || op.keyword_names().is_some()
            || thread.calls_left.get() <= 0
            || krait_object::runtime::pending::any()
        {
            return call_generally(op, callable, values, owned);
        }
        let Ok(frame) = stack::push(thread, function.to_ref(), code.to_ref(), count - first, Continuation::Native)
        else {
            return call_generally(op, callable, values, owned);
        };
        let registers = std::ptr::from_ref(frame).add(1).cast::<&Object>().cast_mut();
        for index in first..count {
            let value = values.get_unchecked(index).unwrap_unchecked();
            if owned >> index & 1 == 0 {
                value.retain();
            }
            registers.add(index - first).write(value);
        }
        frame.link(thread).unwrap_unchecked();
        interpreter::execute(frame)
    }
}

#[inline(never)]
unsafe fn call_generally(op: &Op, callable: &Object, values: &[Option<&Object>], owned: u64) -> PyResult<Obj> {
    let release_owned = || {
        let mut remaining = owned;
        while remaining != 0 {
            let index = remaining.ilog2();
            remaining ^= 1 << index;
            // SAFETY: these references are ours.
            values[index as usize].inspect(|&value| unsafe { Object::release(value) });
        }
    };
    let begin = |args: Args| match interpreter::python_callee(callable) {
        Some((function, receiver)) => {
            binding::enter(thread::current(), function, receiver, args, Continuation::Native).map(Err)
        }
        None => match callable
            .downcast::<Type>()
            .filter(|class| class.class().shares_slot(slots::CALL, Type::type_object()) && !Type::BUILTIN.is(class))
        {
            Some(class) => thread::check_stack("").and_then(|()| class.instantiate(args)).map(Ok),
            None => match callable.downcast::<BuiltinFunction>() {
                Some(function) => function.invoke(args).map(Ok),
                None => callable.call_with(args).map(Ok),
            },
        },
    };
    // SAFETY: the caller's promise.
    let begun = pending::after_native_call()
        .and_then(|()| unsafe { interpreter::call_with_receiver(values, op.keyword_names(), begin) });
    // A Python callee has its own references by now, and may want to be the last to drop them.
    release_owned();
    match begun? {
        Ok(result) => pending::after_native_call().map(|()| result),
        Err(frame) => interpreter::execute(frame),
    }
}
