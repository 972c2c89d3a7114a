//! A function's Python signature, from its Rust parameters and its optional `#[sig(...)]`.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Attribute, Expr, Pat, PatType, Token};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    PositionalOnly,
    Either,
    KeywordOnly,
    ExtraPositional,
    ExtraKeywords,
}

pub enum Fallback {
    Required,
    /// An `Option` that is empty when the argument is left out.
    Absent,
    /// An `Option` that is also empty for Python's `None`.
    PythonNone,
    Value {
        rust: TokenStream,
        python: String,
    },
}

pub struct Parameter {
    pub name: String,
    pub kind: Kind,
    pub fallback: Fallback,
}

/// Whether the last segment of a type's path is `name`.
pub fn is_named(ty: &syn::Type, name: &str) -> bool {
    matches!(ty, syn::Type::Path(path) if path.path.segments.last().is_some_and(|segment| segment.ident == name))
}

pub fn parameters(declared: &[&PatType], sig: Option<&Attribute>) -> syn::Result<Vec<Parameter>> {
    let Some(sig) = sig else {
        return Ok(declared.iter().map(|parameter| implied(parameter)).collect());
    };
    let parameters = sig.parse_args_with(parse)?;
    if parameters.len() != declared.len() {
        return Err(syn::Error::new_spanned(sig, "the signature must list each parameter, in order"));
    }
    Ok(parameters)
}

fn implied(parameter: &PatType) -> Parameter {
    let name = match &*parameter.pat {
        Pat::Ident(pattern) => pattern.ident.unraw().to_string().trim_start_matches('_').to_owned(),
        _ => "object".to_owned(),
    };
    let fallback = if is_named(&parameter.ty, "Option") { Fallback::Absent } else { Fallback::Required };
    Parameter { name, kind: Kind::PositionalOnly, fallback }
}

fn parse(input: ParseStream) -> syn::Result<Vec<Parameter>> {
    let mut parameters: Vec<Parameter> = Vec::new();
    let mut named_kind = Kind::Either;
    while !input.is_empty() {
        let mut stars = 0;
        while input.parse::<Option<Token![*]>>()?.is_some() {
            stars += 1;
            named_kind = Kind::KeywordOnly;
        }
        if input.parse::<Option<Token![/]>>()?.is_some() {
            parameters.iter_mut().for_each(|parameter| parameter.kind = Kind::PositionalOnly);
        } else if input.peek(Ident::peek_any) {
            let name = Ident::parse_any(input)?.unraw().to_string();
            let kind = [named_kind, Kind::ExtraPositional, Kind::ExtraKeywords][stars.min(2)];
            let fallback = match input.parse::<Option<Token![=]>>()? {
                Some(_) => fallback(&input.parse()?),
                None => Fallback::Required,
            };
            parameters.push(Parameter { name, kind, fallback });
        }
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(parameters)
}

fn fallback(value: &Expr) -> Fallback {
    let text = value.to_token_stream().to_string();
    let rust = match text.as_str() {
        "_" => return Fallback::Absent,
        "None" => return Fallback::PythonNone,
        "True" => quote!(true),
        "False" => quote!(false),
        _ => quote!(#value),
    };
    let is_literal = matches!(value, Expr::Lit(_) | Expr::Unary(_)) || text == "True" || text == "False";
    let python = if is_literal { text.replace("- ", "-").replace('"', "'") } else { UNREPRESENTABLE.to_owned() };
    Fallback::Value { rust, python }
}

const UNREPRESENTABLE: &str = "<unrepresentable>";

/// The parameter list as `__text_signature__` spells it.
pub fn text(receiver: Option<&str>, parameters: &[Parameter]) -> String {
    let mut parts: Vec<String> = receiver.map(str::to_owned).into_iter().collect();
    let mut previous = if receiver.is_some() { Kind::PositionalOnly } else { Kind::Either };
    for Parameter { name, kind, fallback } in parameters {
        if previous == Kind::PositionalOnly && *kind != Kind::PositionalOnly {
            parts.push("/".to_owned());
        }
        if *kind == Kind::KeywordOnly && !matches!(previous, Kind::KeywordOnly | Kind::ExtraPositional) {
            parts.push("*".to_owned());
        }
        parts.push(match (kind, fallback) {
            (Kind::ExtraPositional, _) => format!("*{name}"),
            (Kind::ExtraKeywords, _) => format!("**{name}"),
            (_, Fallback::Required) => name.clone(),
            (_, Fallback::Absent) => format!("{name}={UNREPRESENTABLE}"),
            (_, Fallback::PythonNone) => format!("{name}=None"),
            (_, Fallback::Value { python, .. }) => format!("{name}={python}"),
        });
        previous = *kind;
    }
    if previous == Kind::PositionalOnly {
        parts.push("/".to_owned());
    }
    format!("({})", parts.join(", "))
}
