//! Compiling and running code, and the names that it sees.

use krait_bytecode::CodeFlags;
use krait_frontend::source::{source_name, source_text};
use krait_object::prelude::*;
use krait_object::types::cell::CellObject;
use krait_syntax::Mode;
use krait_vm::compile::{Request, flag, inherited_flags};
use krait_vm::{Code, Frame, evaluate, state};

fn calling_frame<'a>() -> PyResult<&'a Frame> {
    Frame::current().ok_or_else(|| error!(SystemError, "there is no current frame"))
}

/// The part that `eval` and `exec` share, once the namespaces' types are checked.
fn run(
    mode: Mode,
    source: &Object,
    globals: Option<&Dict>,
    locals: Option<Obj>,
    closure: Option<&Tuple>,
) -> PyResult<Obj> {
    let (globals, locals) = match globals {
        Some(globals) => (globals, locals.unwrap_or_else(|| globals.to_obj())),
        None => (calling_frame()?.globals(), locals.map_or_else(Functions::locals, Ok)?),
    };
    globals.set_default(name!("__builtins__"), &state::current_builtins())?;
    let code = source.downcast().map(Code::to_ref).map_or_else(
        || {
            let request = Request { flags: inherited_flags(), ..Request::new(name!("<string>"), mode) };
            let text = source_text(
                source,
                &request,
                if mode == Mode::Eval { "eval" } else { "exec" },
                "string, bytes or code",
            )?;
            state::audit("compile", &[source, request.filename])?;
            request.compile(if mode == Mode::Eval { text.trim_start_matches([' ', '\t']) } else { &text })
        },
        Ok,
    )?;
    state::audit("exec", &[&code])?;
    evaluate(&code, globals, &locals, closure)
}

#[pyfunctions]
impl Functions {
    /// Import a module, as the import statement does. importlib.import_module is easier to use.
    #[sig(name, globals = None, locals = None, fromlist = None, level = 0)]
    fn __import__(
        name: &Object,
        globals: Option<&Object>,
        _locals: Option<&Object>,
        from_list: Option<&Object>,
        level: isize,
    ) -> PyResult<Obj> {
        let name = name.downcast().ok_or_else(|| error!(TypeError, "module name must be a string"))?;
        krait_vm::import::import_module_level(name, globals, from_list, level)
    }

    /// Compile source or a tree, as a module ('exec'), an expression ('eval') or an interactive statement ('single').
    #[sig(source, filename, mode, flags = 0, dont_inherit = False, optimize = -1, *, _feature_version = -1)]
    fn compile(
        source: &Object,
        filename: &Object,
        mode: &str,
        flags: i32,
        dont_inherit: bool,
        optimize: i32,
        feature_version: i32,
    ) -> PyResult<Obj> {
        let filename = source_name(filename)?;
        let flags = flags as u32;
        let wants_tree = flags & flag::ONLY_AST != 0;
        if flags & !(flag::ALL | (CodeFlags::FUTURES | CodeFlags::NESTED).bits()) != 0 {
            raise!(ValueError, "compile(): unrecognised flags");
        }
        let mode = match mode {
            _ if !(-1..=2).contains(&optimize) => raise!(ValueError, "compile(): invalid optimize value"),
            _ if mode.contains('\0') || filename.chars().any(|code| code == 0) => {
                raise!(ValueError, "embedded null character")
            }
            "exec" => Mode::Exec,
            "eval" => Mode::Eval,
            "single" => Mode::Single,
            "func_type" if wants_tree => Mode::FuncType,
            "func_type" => raise!(ValueError, "compile() mode 'func_type' requires flag PyCF_ONLY_AST"),
            _ if wants_tree => raise!(ValueError, "compile() mode must be 'exec', 'eval', 'single' or 'func_type'"),
            _ => raise!(ValueError, "compile() mode must be 'exec', 'eval' or 'single'"),
        };
        let usual = Request::new(&filename, mode);
        let request = Request {
            flags: flags | if dont_inherit { 0 } else { inherited_flags() },
            optimize: u8::try_from(optimize).unwrap_or(usual.optimize),
            feature_version: u32::try_from(feature_version)
                .ok()
                .filter(|_| wants_tree)
                .unwrap_or(usual.feature_version),
            ..usual
        };
        state::audit("compile", &[source, &filename])?;
        krait_frontend::ast::compile(source, &request)
    }

    /// Give the value of an expression or of code, in these namespaces or the caller's.
    #[sig(source, /, globals = None, locals = None)]
    fn eval(source: &Object, globals: Option<&Object>, locals: Option<Obj>) -> PyResult<Obj> {
        if locals.as_ref().is_some_and(|locals| !locals.is_mapping()) {
            raise!(TypeError, "locals must be a mapping");
        }
        match globals.filter(|globals| !globals.is_a::<Dict>()) {
            Some(other) if other.is_mapping() => {
                raise!(TypeError, "globals must be a real dict; try eval(expr, {{}}, mapping)")
            }
            Some(_) => raise!(TypeError, "globals must be a dict"),
            None if source.downcast::<Code>().is_some_and(|code| code.free_count() > 0) => {
                raise!(TypeError, "code object passed to eval() may not contain free variables")
            }
            None => run(Mode::Eval, source, globals.and_then(Object::downcast), locals, None),
        }
    }

    /// Run statements or code, in these namespaces or the caller's.
    #[sig(source, /, globals = None, locals = None, *, closure = None)]
    fn exec(source: &Object, globals: Option<&Object>, locals: Option<Obj>, closure: Option<&Object>) -> PyResult<()> {
        if let Some(other) = globals.filter(|globals| !globals.is_a::<Dict>()) {
            raise!(TypeError, "exec() globals must be a dict, not {}", other.type_name());
        }
        if let Some(other) = locals.as_ref().filter(|locals| !locals.is_mapping()) {
            raise!(TypeError, "locals must be a mapping or None, not {}", other.type_name());
        }
        let cells = closure
            .and_then(Object::downcast_exact::<Tuple>)
            .filter(|cells| cells.iter().all(Object::is_a::<CellObject>));
        match source.downcast().map(Code::free_count) {
            None if closure.is_some() => raise!(TypeError, "closure can only be used when source is a code object"),
            Some(0) if closure.is_some() => raise!(TypeError, "cannot use a closure with this code object"),
            Some(count) if count != cells.map_or(0, Tuple::len) => {
                raise!(TypeError, "code object requires a closure of exactly length {count}")
            }
            _ => run(Mode::Exec, source, globals.and_then(Object::downcast), locals, cells).map(drop),
        }
    }

    /// Give the dictionary of the caller's global names.
    fn globals() -> PyResult<Obj> {
        Ok(calling_frame()?.globals().to_obj())
    }

    /// Give the caller's local names. In a function, this is a copy.
    pub fn locals() -> PyResult<Obj> {
        calling_frame()?.locals()
    }
}
