//! The attributes that turn typed Rust into Python's built-in functions and types.
//!
//! Each expands to static tables and thin `extern "C"` entries; the logic that they call lives in
//! `krait_object::native`.

mod attributes;
mod class;
mod function;
mod members;
mod signature;
mod slots;
mod trace;

use proc_macro::TokenStream;

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Declare a struct as the layout of a Python type.
///
/// The object header (or the `base` type's struct) becomes the first field, and the struct derefs to it. Instances
/// exist only on Python's heap: fill in the companion `…Fields` struct, then call its `alloc()`, or `alloc_as(class)`
/// in `__new__`. A `#[derive]` on the struct goes to that companion. The doc comment is `__doc__` only with `doc`.
///
/// | option | meaning |
/// |---|---|
/// | `name = "module.Name"` | `tp_name` |
/// | `doc` | expose the doc comment |
/// | `base = Type` | extend another native layout; the companion gains a `base` field |
/// | `parent = builtin` | the Python base class, when it is not `base`; it must have no more than `base`'s layout |
/// | `subclassable` | Python classes may derive from it |
/// | `gc` | may be part of a cycle; each field is traced unless marked `#[untraced]` |
/// | `manual_trace` | as `gc`, with a hand-written `Trace` |
/// | `weakref`, `dict` | instances take weak references, or attributes; both imply `gc` |
/// | `inherits_new` | the base's `__new__` makes instances, with this type's own fields empty |
/// | `unhashable` | `__hash__` is `None` |
/// | `flags = expr` | further `class::flags` |
/// | `subclass_flag = expr` | the flag that marks its subclasses, for quick type checks |
/// | `item_size = n` or `variable_size`, `basic_size = n` | a variable-sized layout; there is no companion |
/// | `export = "PyFoo_Type"` | the type object's symbol in the C API |
///
/// On a field: `#[get]` or `#[get_set]` (optionally `("name")`) expose it as an attribute; `#[dict]`, `#[weaklist]` and
/// `#[vectorcall]` mark a field whose place the C ABI fixes.
#[proc_macro_attribute]
pub fn pyclass(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(class::expand(options.into(), item.into()))
}

/// Expose every function of an `impl` block as a member of the type. Each `#[pyclass]` has exactly one plain
/// `#[pymethods]`; `#[pymethods(with = [a, b])]` also pulls in blocks marked `#[pymethods(part = a)]`.
///
/// The Python name is the Rust name less a leading `py_`, or `#[name("...")]`. Parameters are any `FromPy` type and
/// results any `IntoPy` type, bare or in a `PyResult`. Parameters are positional-only, and an `Option` may be left
/// out, unless `#[sig(a, /, b=None, *args, c=0, d=_, **kwargs)]` says otherwise:
///
/// - `=None` needs an `Option`, which is `None` when the argument is left out or is Python's `None`;
/// - `=_` needs an `Option`, which is `None` only when it is left out; any other default is a Rust expression;
/// - `*args` is a `&[&Object]` and `**kwargs` an `Option<Ref<Dict>>`; a lone `Args` parameter takes the call as it is.
///
/// | marker | form |
/// |---|---|
/// | `#[getter]` | `fn name(&self)` |
/// | `#[setter]` | `fn set_name(&self, value: T)`; with `Option<T>`, `None` is deletion |
/// | `#[classmethod]` | `fn name(class: &Type, ...)` |
/// | `#[staticmethod]` | `fn name(...)` |
/// | `#[constant]` | `fn name()`, a class attribute |
///
/// `__new__(class: &Type, ...)`, `__init__` and `__call__` take parameters like any method. The other special methods
/// fill a slot and have that slot's fixed form, listed in this crate's `slots.rs`. `#[method]` makes a special name
/// an ordinary method instead.
#[proc_macro_attribute]
pub fn pymethods(options: TokenStream, item: TokenStream) -> TokenStream {
    finish(members::expand_methods(options.into(), item.into()))
}

/// Declare the unit struct that an `impl` block names, and collect the block's functions in its `FUNCTIONS`, for
/// `Module::add_functions`. Names and parameters are as for [`macro@pymethods`].
#[proc_macro_attribute]
pub fn pyfunctions(_options: TokenStream, item: TokenStream) -> TokenStream {
    finish(members::expand_functions(item.into()))
}

/// Let the collector see the references in a plain struct or enum. Mark fields that hold none `#[untraced]`.
#[proc_macro_derive(Trace, attributes(untraced))]
pub fn derive_trace(item: TokenStream) -> TokenStream {
    finish(trace::expand(item.into()))
}
