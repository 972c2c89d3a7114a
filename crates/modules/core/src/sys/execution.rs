//! The functions of `sys` that look at running code, and set its limits.

use std::time::Duration;

use krait_object::heap::{lifecycle, memory};
use krait_object::prelude::*;
use krait_object::runtime::{gil, thread};
use krait_object::types::int::MAX_STR_DIGITS;
use krait_vm::{Frame, state, tier};

use super::facts::LEAST_MAX_DIGITS;

/// A dictionary from each thread's identifier to something about it.
fn by_thread(describe: impl Fn(&thread::ThreadState) -> Option<Obj>) -> PyResult<Ref<Dict>> {
    let mut entries = Vec::new();
    thread::for_each(|thread| entries.extend(describe(thread).map(|value| (thread.ident.get(), value))));
    let dict = Dict::new();
    entries.into_iter().try_for_each(|(ident, value)| dict.set(&ident.into_py(), &value)).map(|()| dict)
}

#[pyfunctions]
impl Functions {
    /// Give the frame that is this many calls out.
    #[sig(depth = 0, /)]
    fn _getframe(depth: i32) -> PyResult<Obj> {
        let frame = Frame::callers()
            .nth(depth.max(0) as usize)
            .ok_or_else(|| error!(ValueError, "call stack is not deep enough"))?
            .object();
        state::audit("sys._getframe", &[&frame]).map(|()| frame.into_obj())
    }

    /// Give the name of the module whose code is this many calls out.
    #[sig(depth = 0)]
    fn _getframemodulename(depth: i32) -> PyResult<Option<Obj>> {
        Frame::callers().nth(depth.max(0) as usize).map(|frame| frame.function.getattr(name!("__module__"))).transpose()
    }

    /// Give each thread's innermost frame.
    fn _current_frames() -> PyResult<Ref<Dict>> {
        by_thread(|thread| Some(Frame::innermost_of(thread)?.object().into_obj()))
    }

    /// Give the exception that each thread is handling.
    fn _current_exceptions() -> PyResult<Ref<Dict>> {
        by_thread(|thread| Some(thread.handled_exception().into_py()))
    }

    /// Give the exception being handled, or None.
    fn exception() -> Option<Ref<BaseException>> {
        thread::current().handled_exception()
    }

    /// Give the class, value and traceback of the exception being handled.
    fn exc_info() -> Obj {
        let describe =
            |exception: Ref<BaseException>| (exception.class(), &exception, exception.traceback.get()).into_py();
        Functions::exception().map_or_else(|| ((), (), ()).into_py(), describe)
    }

    /// Leave the interpreter, by raising SystemExit.
    #[sig(status = None, /)]
    fn exit(status: Option<&Object>) -> PyResult<()> {
        Err(exc::SystemExit.raise(status.and_then(Object::downcast).map_or(status.as_slice(), Tuple::as_slice)))
    }

    /// Give the most Python calls that may be nested.
    fn getrecursionlimit() -> i32 {
        thread::current().recursion_limit.get()
    }

    /// Set the most Python calls that may be nested.
    fn setrecursionlimit(limit: i32) -> PyResult<()> {
        let depth = Functions::getrecursionlimit() - thread::current().calls_left.get();
        if limit < 1 {
            raise!(ValueError, "recursion limit must be greater or equal than 1");
        }
        if depth >= limit {
            raise!(
                RecursionError,
                "cannot set the recursion limit to {limit} at the recursion depth {depth}: the limit is too low"
            );
        }
        thread::for_each(|thread| thread.set_recursion_limit(limit));
        Ok(())
    }

    /// Give how long, in seconds, a thread runs while another waits.
    fn getswitchinterval() -> f64 {
        gil::switch_interval().as_secs_f64()
    }

    /// Set how long, in seconds, a thread runs while another waits.
    fn setswitchinterval(interval: f64) -> PyResult<()> {
        if interval <= 0.0 {
            raise!(ValueError, "switch interval must be strictly positive");
        }
        gil::set_switch_interval(Duration::try_from_secs_f64(interval).unwrap_or(Duration::MAX));
        Ok(())
    }

    /// Give the most decimal digits that an int may be converted to or from.
    fn get_int_max_str_digits() -> usize {
        MAX_STR_DIGITS.get()
    }

    /// Set the most decimal digits that an int may be converted to or from; 0 is no limit.
    #[sig(maxdigits)]
    fn set_int_max_str_digits(limit: i32) -> PyResult<()> {
        let limit = usize::try_from(limit).ok().filter(|&limit| limit == 0 || limit >= LEAST_MAX_DIGITS);
        MAX_STR_DIGITS.set(
            limit.ok_or_else(|| error!(ValueError, "maxdigits must be >= {LEAST_MAX_DIGITS} or 0 for unlimited"))?,
        );
        Ok(())
    }

    /// Give how many frames a new coroutine records of where it was made.
    fn get_coroutine_origin_tracking_depth() -> i32 {
        thread::current().coroutine_origin_depth.get()
    }

    /// Set how many frames a new coroutine records of where it was made.
    #[sig(depth)]
    fn set_coroutine_origin_tracking_depth(depth: i32) -> PyResult<()> {
        if depth < 0 {
            raise!(ValueError, "depth must be >= 0");
        }
        thread::current().coroutine_origin_depth.set(depth);
        Ok(())
    }

    /// Give the number of references to an object.
    fn getrefcount(object: &Object) -> usize {
        object.reference_count()
    }

    /// Give an object's size in bytes, or the default if it cannot say.
    #[sig(object, default = _)]
    fn getsizeof(object: &Object, default: Option<Obj>) -> PyResult<Obj> {
        let measure = || {
            let size = object.call_special_opt(name!("__sizeof__"), &[])?;
            let size =
                size.ok_or_else(|| error!(TypeError, "Type {} doesn't define __sizeof__", object.type_name()))?;
            let size = size
                .downcast::<Int>()
                .ok_or_else(|| error!(TypeError, "an integer is required"))?
                .extract::<isize>()?;
            let size = usize::try_from(size).map_err(|_| error!(ValueError, "__sizeof__() should return >= 0"))?;
            let is_static = object.is_a::<Type>() && object.is_immortal();
            Ok((size + if is_static { 0 } else { lifecycle::prefix_size(object.class().flags()) }).into_py())
        };
        default.map_or_else(measure, |default| Ok(measure().catching(exc::TypeError)?.unwrap_or(default)))
    }

    /// Give the number of small memory blocks in use.
    fn getallocatedblocks() -> usize {
        memory::blocks_in_use()
    }

    /// Give the one shared string with this text.
    fn intern(string: Ref<Str>) -> PyResult<Ref<Str>> {
        if string.is_exactly::<Str>() {
            Ok(string.intern())
        } else {
            Err(error!(TypeError, "can't intern subclass of string"))
        }
    }

    /// Tell whether a string is interned.
    fn _is_interned(string: &Str) -> bool {
        string.is_interned()
    }

    /// Tell whether an object is never freed.
    fn _is_immortal(op: &Object) -> bool {
        op.is_immortal()
    }

    /// Tell whether the global interpreter lock is in use.
    fn _is_gil_enabled() -> bool {
        true
    }

    /// Tell whether the interpreter is shutting down.
    fn is_finalizing() -> bool {
        gil::is_finalizing()
    }

    /// Drop what has been cached about classes.
    fn _clear_internal_caches() {
        Object::type_object().modified();
    }

    /// Remove the __dict__ and __weakref__ descriptors of a class, which refer back to it.
    fn _clear_type_descriptors(class: &Type) -> PyResult<()> {
        if class.has_flag(krait_object::class::flags::IMMUTABLETYPE) {
            raise!(TypeError, "argument is immutable");
        }
        class.modified();
        [name!("__dict__"), name!("__weakref__")].into_iter().try_for_each(|name| class.dict().remove(name).map(drop))
    }

    /// Give the encoding that str.encode and bytes.decode use unless told.
    fn getdefaultencoding() -> &'static str {
        "utf-8"
    }

    /// Give the encoding of file names.
    fn getfilesystemencoding() -> &'static str {
        "utf-8"
    }

    /// Give the error handler for file names.
    fn getfilesystemencodeerrors() -> &'static str {
        "surrogateescape"
    }

    /// Give the number of processors that the interpreter was told to report, or -1.
    fn _get_cpu_count_config() -> i32 {
        let option = state::config()
            .x_options
            .iter()
            .find_map(|option| option.to_str()?.strip_prefix("cpu_count=")?.parse().ok());
        option.unwrap_or(-1)
    }
}

#[pyfunctions]
impl Jit {
    /// Tell whether this executable has a JIT.
    fn is_available() -> bool {
        true
    }

    /// Tell whether the JIT is turned on.
    fn is_enabled() -> bool {
        tier::compiler().is_some()
    }

    /// Tell whether machine code is running the calling frame.
    fn is_active() -> bool {
        Frame::current().is_some_and(|frame| frame.whereabouts().is_some())
    }
}
