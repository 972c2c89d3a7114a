//! The special methods that fill a type's slots, and the Rust form of each.
//!
//! | method | form |
//! |---|---|
//! | `__repr__ __str__ __iter__ __await__ __aiter__ __anext__` | `(&self) -> value` |
//! | `__neg__ __pos__ __abs__ __invert__ __int__ __float__ __index__` | `(&self) -> value` |
//! | `__next__` | `(&self) -> PyResult<Option<T>>` |
//! | `__hash__`, `__len__`, `__bool__` | `(&self) -> isize`, `usize`, `bool`, each bare or in a `PyResult` |
//! | `__richcmp__` | `(&self, other: &Object, op: CompareOp) -> value` |
//! | `__add__` and the other operators, `__divmod__` | `(left: &Object, right: &Object) -> value`; either may be ours |
//! | `__pow__` | `(base: &Object, exponent: &Object, modulus: &Object) -> value` |
//! | `__iadd__` and the like, `__concat__ __iconcat__ __getitem__` | `(&self, other: &Object) -> value` |
//! | `__repeat__ __irepeat__ __item__` (the sequence slots) | `(&self, n: isize) -> value` |
//! | `__setitem__`, `__set__` | `(&self, key: &Object, value: Option<&Object>) -> PyResult<()>`; `None` deletes |
//! | `__set_item__` | `(&self, index: isize, value: Option<&Object>) -> PyResult<()>` |
//! | `__contains__` | `(&self, item: &Object) -> PyResult<bool>` |
//! | `__getattribute__` | `(&self, name: &Str) -> value` |
//! | `__setattr__` | `(&self, name: &Str, value: Option<&Object>) -> PyResult<()>` |
//! | `__get__` | `(&self, instance: Option<&Object>, class: Option<&Object>) -> value` |
//! | `__del__` | `(&self) -> PyResult<()>` |
//! | `__buffer__` | `(&self, view: &mut RawBuffer, flags: i32) -> PyResult<()>` |
//! | `__release_buffer__` | `(&self, view: &mut RawBuffer)` |

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

const OPERATORS: [&str; 13] =
    ["add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "lshift", "rshift", "and", "or", "xor", "divmod"];

enum Output {
    Value,
    Next,
    Status,
    Truth,
    Size,
    Hash,
    Unraisable,
    Nothing,
}

/// The `SlotDef`s for the special method `name`, or `None` if it fills no slot.
pub fn definitions(owner: &syn::Type, rust_name: &Ident, name: &str) -> Option<Vec<TokenStream>> {
    let name = name.strip_prefix("__")?.strip_suffix("__")?;
    let this = quote!(&#owner);
    let object = quote!(&Object);
    let optional = quote!(Option<&Object>);
    let text = quote!(&::krait_object::Str);
    let view = quote!(&mut ::krait_object::class::slots::RawBuffer);
    let in_place = name.strip_prefix('i').is_some_and(|operator| OPERATORS.contains(&operator));
    let (inputs, output) = match name {
        "repr" | "str" | "iter" | "await" | "aiter" | "anext" => (vec![this], Output::Value),
        "neg" | "pos" | "abs" | "invert" | "int" | "float" | "index" => (vec![this], Output::Value),
        "next" => (vec![this], Output::Next),
        "hash" => (vec![this], Output::Hash),
        "len" => (vec![this], Output::Size),
        "bool" => (vec![this], Output::Truth),
        "del" => (vec![this], Output::Unraisable),
        "richcmp" => (vec![this, object, quote!(::krait_object::CompareOp)], Output::Value),
        "pow" => (vec![object; 3], Output::Value),
        "ipow" => (vec![this, object.clone(), object], Output::Value),
        _ if OPERATORS.contains(&name) => (vec![object; 2], Output::Value),
        _ if in_place => (vec![this, object], Output::Value),
        "concat" | "iconcat" | "getitem" => (vec![this, object], Output::Value),
        "repeat" | "irepeat" | "item" => (vec![this, quote!(isize)], Output::Value),
        "setitem" | "set" => (vec![this, object, optional], Output::Status),
        "set_item" => (vec![this, quote!(isize), optional], Output::Status),
        "contains" => (vec![this, object], Output::Truth),
        "getattribute" => (vec![this, text], Output::Value),
        "setattr" => (vec![this, text, optional], Output::Status),
        "get" => (vec![this, optional.clone(), optional], Output::Value),
        "buffer" => (vec![this, view, quote!(i32)], Output::Status),
        "release_buffer" => (vec![this, view], Output::Nothing),
        _ => return None,
    };
    let names: Vec<_> = (0..inputs.len()).map(|index| format_ident!("argument{index}")).collect();
    let call = quote!(<#owner>::#rust_name(#(#names),*));
    let (output, body) = match output {
        Output::Value => (quote!(PyResult<Obj>), quote!(native::IntoResult::into_result(#call))),
        Output::Next => (quote!(Option<Obj>), quote!(native::next_item(#call))),
        Output::Status => (quote!(i32), quote!(native::status::<()>(#call))),
        Output::Truth => (quote!(i32), quote!(native::truth(#call))),
        Output::Size => (quote!(isize), quote!(native::size(#call))),
        Output::Hash => (quote!(isize), quote!(native::hash(#call))),
        Output::Unraisable => (quote!(()), quote!(native::finalizer(argument0, || #call))),
        Output::Nothing => (quote!(()), call),
    };
    let slot = format_ident!("{}", name.to_uppercase());
    let mut slots = vec![slot];
    slots.extend((name == "len").then(|| format_ident!("MAPPING_LEN")));
    let definition = |slot| {
        quote! {{
            extern "C" fn entry(#(#names: #inputs),*) -> #output { #body }
            unsafe { native::SlotDef::new(::krait_object::class::slots::#slot.id(), entry as *const ()) }
        }}
    };
    Some(slots.iter().map(definition).collect())
}
