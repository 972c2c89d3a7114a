//! `atexit`.

use krait_object::prelude::*;

pub const MODULE: NativeModule = NativeModule {
    name: "atexit",
    doc: "Call functions when the interpreter exits.",
    init: |module| module.add_functions(Functions::FUNCTIONS),
};

#[derive(Clone)]
struct Registration {
    function: Obj,
    positional: Ref<Tuple>,
    keywords: Option<Ref<Dict>>,
}

static REGISTERED: Global<Guarded<Vec<Registration>>> = Global(Guarded::new(Vec::new()));

#[pyfunctions]
impl Functions {
    /// Have a function called with these arguments at exit, and return the function.
    fn register(args: Args) -> PyResult<Obj> {
        let Some((function, rest)) = args.split_first() else {
            raise!(TypeError, "register() takes at least 1 argument (0 given)")
        };
        if !function.is_callable() {
            raise!(TypeError, "the first argument must be callable");
        }
        let registration = Registration {
            function: function.to_obj(),
            positional: Tuple::from_slice(rest.positional()),
            keywords: rest.keyword_dict()?,
        };
        REGISTERED.write()?.push(registration);
        Ok(function.to_obj())
    }

    /// Forget every registration of a function.
    fn unregister(func: &Object) -> PyResult<()> {
        let registered = REGISTERED.read()?.clone();
        for registration in &registered {
            if registration.function.equals(func)? {
                REGISTERED.write()?.retain(|other| !other.function.is(&registration.function));
            }
        }
        Ok(())
    }

    /// Call the registered functions, the latest first, and forget them.
    fn _run_exitfuncs() -> PyResult<()> {
        let registered = REGISTERED.read()?.clone();
        for Registration { function, positional, keywords } in registered.iter().rev() {
            if let Err(raised) = function.call_with_dict(positional.as_slice(), keywords.as_deref()) {
                raised.report(|| Ok(format!("Exception ignored in atexit callback {}", function.repr()?)));
            }
        }
        Functions::_clear()
    }

    /// Forget the registered functions.
    fn _clear() -> PyResult<()> {
        let forgotten = std::mem::take(&mut *REGISTERED.write()?);
        drop(forgotten);
        Ok(())
    }

    /// Count the registered functions.
    fn _ncallbacks() -> PyResult<usize> {
        Ok(REGISTERED.read()?.len())
    }
}
