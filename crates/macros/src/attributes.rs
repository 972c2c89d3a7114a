//! Reading and removing the marker attributes and doc comments of an item.

use std::ffi::CString;

use proc_macro2::Literal;
use syn::{Attribute, Expr, ExprLit, Lit, LitStr, Meta};

/// Remove the attribute called `name`, and return it.
pub fn take(attributes: &mut Vec<Attribute>, name: &str) -> Option<Attribute> {
    let index = attributes.iter().position(|attribute| attribute.path().is_ident(name))?;
    Some(attributes.remove(index))
}

/// The string in `#[marker("string")]`, if there is one.
pub fn string_argument(attribute: &Attribute) -> syn::Result<Option<String>> {
    match attribute.meta {
        Meta::Path(_) => Ok(None),
        _ => Ok(Some(attribute.parse_args::<LitStr>()?.value())),
    }
}

pub fn doc(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter(|attribute| attribute.path().is_ident("doc")).filter_map(|attribute| {
        let Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) = &attribute.meta.require_name_value().ok()?.value else {
            return None;
        };
        let line = line.value();
        Some(line.strip_prefix(' ').unwrap_or(&line).to_owned())
    });
    lines.collect::<Vec<_>>().join("\n")
}

pub fn c_string(text: &str) -> Literal {
    Literal::c_string(&CString::new(text).expect("names and doc comments hold no NUL"))
}
