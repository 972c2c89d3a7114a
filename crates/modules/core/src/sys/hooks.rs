//! The replaceable functions of `sys`, and the hooks that can be installed through it.

use krait_object::prelude::*;
use krait_object::runtime::hooks::warn;
use krait_object::runtime::thread;
use krait_object::types::struct_sequence::StructSequence;
use krait_vm::{report, state};

static ASYNC_GENERATOR_HOOKS: StructSequence = StructSequence::new(
    c"asyncgen_hooks",
    c"The event loop's hooks for asynchronous generators.",
    &["firstiter", "finalizer"],
);

fn refuse_tracing(function: &str, tracer: &Object) -> PyResult<()> {
    if tracer.is_none() {
        Ok(())
    } else {
        Err(error!(NotImplementedError, "sys.{function}() is not implemented in Krait yet"))
    }
}

#[pyfunctions]
impl Functions {
    /// Print a value that is not None, and keep it as _.
    fn displayhook(object: &Object) -> PyResult<()> {
        if object.is_none() {
            return Ok(());
        }
        state::builtins().set_str("_", ())?;
        let output = state::required_sys_attribute(name!("stdout"))?;
        let text = object.repr()?;
        if output.call_method(name!("write"), &[&text]).catching(exc::UnicodeEncodeError)?.is_none() {
            let encoding = output.getattr(name!("encoding"))?;
            let escaped = text.call_method(name!("encode"), &[&encoding, name!("backslashreplace")])?;
            output.call_method(name!("write"), &[&*escaped.call_method(name!("decode"), &[&encoding])?])?;
        }
        output.call_method(name!("write"), &[name!("\n")])?;
        state::builtins().set_str("_", object)
    }

    /// Print an exception with its traceback to sys.stderr.
    fn excepthook(_exctype: &Object, value: &Object, traceback: &Object) {
        let is_traceback = traceback.is_a::<krait_vm::objects::traceback::Traceback>();
        if let Some(exception) =
            value.downcast::<BaseException>().filter(|exception| is_traceback && !exception.traceback.is_set())
        {
            exception.traceback.set(traceback.to_obj());
        }
        report::display(value);
    }

    /// Print an exception that could not be raised to sys.stderr.
    fn unraisablehook(unraisable: &Object) -> PyResult<()> {
        let details = unraisable
            .downcast::<Tuple>()
            .filter(|details| report::UNRAISABLE_ARGUMENTS.class().is_ok_and(|class| details.class().is(class)));
        let Some([_, exception, _, message, object]) = details.map(Tuple::as_slice) else {
            raise!(TypeError, "sys.unraisablehook argument type must be UnraisableHookArgs");
        };
        let message = (!message.is_none()).then(|| message.str()).transpose()?.map(|message| message.to_string());
        report::display_unraisable(
            exception.downcast(),
            message.as_deref(),
            Some(*object).filter(|object| !object.is_none()),
        );
        Ok(())
    }

    /// Call the function that PYTHONBREAKPOINT names, or pdb.set_trace.
    fn breakpointhook(args: Args) -> PyResult<Obj> {
        let setting = std::env::var("PYTHONBREAKPOINT")
            .ok()
            .filter(|setting| !setting.is_empty() && !state::config().ignore_environment);
        let target = setting.as_deref().unwrap_or("pdb.set_trace");
        if target == "0" {
            return Ok(().into_py());
        }
        let (module, function) = target.rsplit_once('.').unwrap_or(("builtins", target));
        let module = (!module.is_empty()).then(|| import(module)).transpose().catching(exc::ImportError)?.flatten();
        match module.map(|module| module.getattr_opt(&Str::new(function))).transpose()?.flatten() {
            Some(hook) => hook.call_with(args),
            None => warn(exc::RuntimeWarning, &format!("Ignoring unimportable $PYTHONBREAKPOINT: \"{target}\""))
                .map(IntoPy::into_py),
        }
    }

    /// Pass an event to the auditing hooks.
    #[sig(event, /, *args)]
    fn audit(event: &str, arguments: &[&Object]) -> PyResult<()> {
        state::audit(event, arguments)
    }

    /// Add a function to be called with each auditing event.
    #[sig(hook)]
    fn addaudithook(hook: &Object) -> PyResult<()> {
        state::audit("sys.addaudithook", &[]).catching(exc::Exception)?.map_or(Ok(()), |()| state::add_audit_hook(hook))
    }

    /// Set this thread's trace function.
    fn settrace(function: &Object) -> PyResult<()> {
        refuse_tracing("settrace", function)
    }

    /// Set every thread's trace function.
    fn _settraceallthreads(function: &Object) -> PyResult<()> {
        refuse_tracing("settrace", function)
    }

    /// Set every thread's profile function.
    fn _setprofileallthreads(function: &Object) -> PyResult<()> {
        refuse_tracing("setprofile", function)
    }

    /// Give this thread's trace function.
    fn gettrace() -> Option<Obj> {
        thread::current().tracer.get()
    }

    /// Set this thread's profile function.
    fn setprofile(function: &Object) -> PyResult<()> {
        refuse_tracing("setprofile", function)
    }

    /// Give this thread's profile function.
    fn getprofile() -> Option<Obj> {
        thread::current().profiler.get()
    }

    /// Give the functions that are told when an asynchronous generator starts, and when it is dropped.
    fn get_asyncgen_hooks() -> PyResult<Ref<Tuple>> {
        let thread = thread::current();
        ASYNC_GENERATOR_HOOKS
            .make([thread.async_generator_first_iter.get().into_py(), thread.async_generator_finalizer.get().into_py()])
    }

    /// Set the functions that are told when an asynchronous generator starts, and when it is dropped.
    #[sig(firstiter = _, finalizer = _)]
    fn set_asyncgen_hooks(first_iter: Option<&Object>, finalizer: Option<&Object>) -> PyResult<()> {
        let thread = thread::current();
        let changes = [
            ("finalizer", finalizer, &thread.async_generator_finalizer),
            ("firstiter", first_iter, &thread.async_generator_first_iter),
        ];
        let changes = changes.iter().filter_map(|(role, hook, field)| Some((role, (*hook)?, field)));
        if let Some((role, hook, _)) = changes.clone().find(|(_, hook, _)| !hook.is_none() && !hook.is_callable()) {
            raise!(TypeError, "callable {role} expected, got {}", hook.type_name());
        }
        changes.for_each(|(_, hook, field)| field.set((!hook.is_none()).then(|| hook.to_obj())));
        Ok(())
    }
}
