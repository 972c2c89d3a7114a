//! The built-in functions that iterate.

use krait_object::class::slots;
use krait_object::prelude::*;
use krait_object::types::bytearray::ByteArray;
use krait_object::types::complex::Complex;
use krait_object::types::sequence_iterator::CallableIterator;
use krait_vm::generator::delegation::await_iterator;

/// Whether any item's truth is `wanted`.
fn finds(iterable: &Object, wanted: bool) -> PyResult<bool> {
    for item in iterable.iterate()? {
        if item?.is_true()? == wanted {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `min` or `max`: the first item that no later one `beats`.
#[inline(always)]
fn extreme(
    function: &str,
    beats: CompareOp,
    arguments: &[&Object],
    key: Option<&Object>,
    default: Option<Obj>,
) -> PyResult<Obj> {
    let mut best: Option<(Obj, Obj)> = None;
    let mut consider = |item: Obj| {
        let rank = key.map_or_else(|| Ok(item.clone()), |key| key.call(&[&item]))?;
        if best.as_ref().map_or(Ok(true), |(_, best)| rank.satisfies(beats, best))? {
            best = Some((item, rank));
        }
        Ok(())
    };
    match arguments {
        [] => raise!(TypeError, "{function} expected at least 1 argument, got 0"),
        [iterable] => iterable.for_each_item(consider)?,
        _ if default.is_some() => {
            raise!(TypeError, "Cannot specify a default for {function}() with multiple positional arguments")
        }
        _ => arguments.iter().try_for_each(|item| consider(item.to_obj()))?,
    }
    best.map(|(item, _)| item).or(default).ok_or_else(|| error!(ValueError, "{function}() iterable argument is empty"))
}

/// A sum of floats that also keeps what rounding has lost (Neumaier's method).
#[derive(Clone, Copy)]
struct Compensated(f64, f64);

impl Compensated {
    fn plus(self, term: f64) -> Compensated {
        let Compensated(sum, lost) = self;
        let (larger, smaller) = if sum.abs() >= term.abs() { (sum, term) } else { (term, sum) };
        Compensated(sum + term, lost + ((larger - (sum + term)) + smaller))
    }

    fn value(self) -> f64 {
        if self.1 != 0.0 && self.1.is_finite() { self.0 + self.1 } else { self.0 }
    }
}

/// A running `sum`, kept unboxed while it is a plain number.
enum Total {
    Int(i64),
    Float(Compensated),
    Complex(Compensated, Compensated),
    Other(Obj),
}

impl Total {
    fn of(value: Obj) -> Total {
        if let Some(int) = value.downcast_exact().and_then(Int::to_primitive) {
            Total::Int(int)
        } else if let Some(float) = value.downcast_exact::<Float>() {
            Total::Float(Compensated(float.value(), 0.0))
        } else if let Some(complex) = value.downcast_exact().map(Complex::value) {
            Total::Complex(Compensated(complex.real, 0.0), Compensated(complex.imag, 0.0))
        } else {
            Total::Other(value)
        }
    }

    fn value(&self) -> Obj {
        match self {
            Total::Int(sum) => (*sum).into_py(),
            Total::Float(sum) => sum.value().into_py(),
            Total::Complex(real, imaginary) => Complex::new(real.value(), imaginary.value()).into_obj(),
            Total::Other(sum) => sum.clone(),
        }
    }

    #[inline]
    fn add(&mut self, term: &Object) -> PyResult<()> {
        let int = term.downcast::<Int>().filter(|int| int.is_exactly::<Int>() || int.is_a::<Bool>());
        let is_real = int.is_some() || term.is_exactly::<Float>();
        match (&mut *self, term.downcast_exact().map(Complex::value)) {
            (Total::Int(sum), _) if let Some(next) = int.and_then(|int| sum.checked_add(int.to_primitive()?)) => {
                *sum = next
            }
            (Total::Float(sum) | Total::Complex(sum, _), _) if is_real => *sum = sum.plus(term.to_f64()?),
            (Total::Complex(real, imaginary), Some(term)) => {
                (*real, *imaginary) = (real.plus(term.real), imaginary.plus(term.imag))
            }
            _ => *self = Total::of(self.value().binary(BinaryOp::Add, term)?),
        }
        Ok(())
    }
}

/// What `anext` gives when it has a default: an awaitable that turns the end of the iteration into that value.
#[pyclass(name = "anext_awaitable", gc)]
struct NextOrDefault {
    awaitable: Obj,
    default: Obj,
}

impl NextOrDefault {
    fn forward(&self, method: &Str, arguments: &[&Object]) -> PyResult<Obj> {
        let iterator = await_iterator(&self.awaitable)?;
        let is_plain_step = *method == *"send" && arguments[0].is_none() && iterator.is_iterator();
        let outcome = if is_plain_step {
            iterator.call_method(name!("__next__"), &[])
        } else {
            iterator.call_method(method, arguments)
        };
        outcome.catching(exc::StopAsyncIteration)?.ok_or_else(|| exc::StopIteration.raise(&[&self.default]))
    }
}

#[pymethods]
impl NextOrDefault {
    fn __await__(&self) -> Obj {
        self.to_obj()
    }

    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        self.send(none()).map(Some)
    }

    fn send(&self, value: &Object) -> PyResult<Obj> {
        self.forward(name!("send"), &[value])
    }

    #[sig(*args)]
    fn throw(&self, arguments: &[&Object]) -> PyResult<Obj> {
        self.forward(name!("throw"), arguments)
    }

    fn close(&self) -> PyResult<Obj> {
        self.forward(name!("close"), &[])
    }
}

#[pyfunctions]
impl Functions {
    /// Tell whether every item is true.
    fn all(iterable: &Object) -> PyResult<bool> {
        Ok(!finds(iterable, false)?)
    }

    /// Tell whether any item is true.
    fn any(iterable: &Object) -> PyResult<bool> {
        finds(iterable, true)
    }

    /// Give an object's iterator, or one that calls it until it returns the sentinel.
    fn iter(object: &Object, sentinel: Option<&Object>) -> PyResult<Obj> {
        match sentinel {
            None => object.iterator(),
            Some(sentinel) if object.is_callable() => Ok(CallableIterator::new(object, sentinel).into_obj()),
            Some(_) => raise!(TypeError, "iter(v, w): v must be callable"),
        }
    }

    /// Give an iterator's next item; at its end, the default if there is one.
    fn next(iterator: &Object, default: Option<&Object>) -> PyResult<Obj> {
        match default {
            Some(default) => Ok(iterator.next_item()?.unwrap_or_else(|| default.to_obj())),
            None => iterator.next_or_stop()?.ok_or_else(|| exc::StopIteration.raise(&[])),
        }
    }

    /// Give an object's asynchronous iterator.
    fn aiter(async_iterable: &Object) -> PyResult<Obj> {
        match async_iterable.call_slot(slots::AITER)? {
            Some(iterator) if iterator.class().has_slot(slots::ANEXT) => Ok(iterator),
            Some(other) => raise!(TypeError, "aiter() returned not an async iterator of type '{}'", other.type_name()),
            None => raise!(TypeError, "'{}' object is not an async iterable", async_iterable.type_name()),
        }
    }

    /// Give an awaitable of an asynchronous iterator's next item; at its end, of the default if there is one.
    fn anext(aiterator: &Object, default: Option<Obj>) -> PyResult<Obj> {
        let Some(awaitable) = aiterator.call_slot(slots::ANEXT)? else {
            raise!(TypeError, "'{}' object is not an async iterator", aiterator.type_name());
        };
        Ok(default.map_or(awaitable.clone(), |default| NextOrDefaultFields { awaitable, default }.alloc().into_obj()))
    }

    /// Give the smallest item of an iterable, or the smallest of several arguments.
    #[sig(*args, key = None, default = _)]
    fn min(arguments: &[&Object], key: Option<&Object>, default: Option<Obj>) -> PyResult<Obj> {
        extreme("min", CompareOp::Lt, arguments, key, default)
    }

    /// Give the largest item of an iterable, or the largest of several arguments.
    #[sig(*args, key = None, default = _)]
    fn max(arguments: &[&Object], key: Option<&Object>, default: Option<Obj>) -> PyResult<Obj> {
        extreme("max", CompareOp::Gt, arguments, key, default)
    }

    /// Give a new list of the items in ascending order. Equal items keep their order.
    #[sig(iterable, /, *, key = None, reverse = False)]
    fn sorted(iterable: &Object, key: Option<&Object>, reverse: bool) -> PyResult<Ref<List>> {
        let list = iterable.to_list()?;
        list.sort(key, reverse).map(|()| list)
    }

    /// Add the items to the start, which is 0 unless given.
    #[sig(iterable, /, start = _)]
    fn sum(iterable: &Object, start: Option<Obj>) -> PyResult<Obj> {
        let mut total = match start {
            None => Total::Int(0),
            Some(start) if start.is_a::<Str>() => {
                raise!(TypeError, "sum() can't sum strings [use ''.join(seq) instead]")
            }
            Some(start) if start.is_a::<Bytes>() => {
                raise!(TypeError, "sum() can't sum bytes [use b''.join(seq) instead]")
            }
            Some(start) if start.is_a::<ByteArray>() => {
                raise!(TypeError, "sum() can't sum bytearray [use b''.join(seq) instead]")
            }
            Some(start) => Total::of(start),
        };
        iterable.for_each_item(|term| total.add(&term))?;
        Ok(total.value())
    }
}
