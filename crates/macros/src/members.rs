//! `#[pymethods]` and `#[pyfunctions]`: sorting an `impl` block's functions into the tables of a type or a module.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Expr, FnArg, ImplItem, ImplItemFn, ItemImpl, Stmt, Token};

use crate::attributes::{c_string, doc, string_argument, take};
use crate::function::{Function, Receiver};
use crate::signature::is_named;
use crate::slots;

/// Parse an `impl` block of functions, passing their bodies through unparsed: that is most of the text, and parsing
/// it here would slow down every build.
fn parse_block(item: TokenStream) -> syn::Result<ItemImpl> {
    let mut bodies = Vec::new();
    let mut hollow = |token| match token {
        TokenTree::Group(body) if body.delimiter() == Delimiter::Brace => {
            let mut empty = Group::new(Delimiter::Brace, TokenStream::new());
            empty.set_span(body.span());
            bodies.push(body.stream());
            empty.into()
        }
        other => other,
    };
    let outline = item.into_iter().map(|token| match token {
        TokenTree::Group(block) if block.delimiter() == Delimiter::Brace => {
            Group::new(Delimiter::Brace, block.stream().into_iter().map(&mut hollow).collect()).into()
        }
        other => other,
    });
    let mut block: ItemImpl = syn::parse2(outline.collect())?;
    for (item, body) in block.items.iter_mut().zip(bodies) {
        let ImplItem::Fn(function) = item else {
            return Err(syn::Error::new_spanned(item, "only functions belong in this block"));
        };
        function.block.stmts = vec![Stmt::Expr(Expr::Verbatim(body), None)];
    }
    Ok(block)
}

fn functions(block: &mut ItemImpl) -> impl Iterator<Item = &mut ImplItemFn> {
    block.items.iter_mut().filter_map(|item| if let ImplItem::Fn(function) = item { Some(function) } else { None })
}

fn python_name(item: &mut ImplItemFn) -> syn::Result<String> {
    let chosen = take(&mut item.attrs, "name").map(|attribute| string_argument(&attribute)).transpose()?.flatten();
    let rust_name = item.sig.ident.unraw().to_string();
    Ok(chosen.unwrap_or_else(|| rust_name.strip_prefix("py_").unwrap_or(&rust_name).to_owned()))
}

/// Python, not Rust's conventions, dictates these functions' names and parameter lists.
fn allowances() -> TokenStream {
    quote!(#[allow(non_snake_case, clippy::too_many_arguments, clippy::wrong_self_convention, clippy::should_implement_trait)])
}

fn imports() -> TokenStream {
    quote! {
        #[allow(unused_imports)]
        use ::krait_object::{Obj, Object, PyResult, native};
    }
}

pub fn expand_functions(item: TokenStream) -> syn::Result<TokenStream> {
    let mut block = parse_block(item)?;
    let owner = (*block.self_ty).clone();
    let mut definitions = Vec::new();
    for item in functions(&mut block) {
        let name = python_name(item)?;
        let sig = take(&mut item.attrs, "sig");
        definitions.push(Function::new(&owner, item, Receiver::Module, sig.as_ref())?.definition(&name));
    }
    let (allowances, imports) = (allowances(), imports());
    Ok(quote! {
        pub struct #owner;
        #allowances
        #block
        impl #owner {
            pub const FUNCTIONS: &[::krait_object::native::MethodDef] = { #imports &[#(#definitions),*] };
        }
    })
}

#[derive(Default)]
struct Tables {
    methods: Vec<TokenStream>,
    slots: Vec<TokenStream>,
    constants: Vec<TokenStream>,
    callers: Vec<TokenStream>,
    getters: Vec<(String, TokenStream)>,
    setters: Vec<(String, TokenStream)>,
}

impl Tables {
    fn add(&mut self, owner: &syn::Type, item: &mut ImplItemFn) -> syn::Result<()> {
        let name = python_name(item)?;
        let sig = take(&mut item.attrs, "sig");
        let markers = ["getter", "setter", "constant", "classmethod", "staticmethod", "method"];
        let marker = markers.into_iter().find(|marker| take(&mut item.attrs, marker).is_some());
        let rust_name = &item.sig.ident;
        let function = |receiver| Function::new(owner, item, receiver, sig.as_ref());
        match (marker, name.as_str()) {
            (Some("getter"), _) => {
                let (c_name, doc) = (c_string(&name), c_string(&doc(&item.attrs)));
                let getter = quote! {
                    native::GetSetDef::new(#c_name, #doc, {
                        extern "C" fn get(this: &#owner, _: usize) -> PyResult<Obj> {
                            native::IntoResult::into_result(<#owner>::#rust_name(this))
                        }
                        get as *const ()
                    })
                };
                self.getters.push((name, getter));
            }
            (Some("setter"), _) => {
                let name = name.strip_prefix("set_").unwrap_or(&name);
                self.setters.push((name.to_owned(), setter(owner, item, name)));
            }
            (Some("constant"), _) => {
                self.constants.push(quote!((#name, || native::IntoResult::into_result(<#owner>::#rust_name()))));
            }
            (Some("classmethod"), _) => self.methods.push(function(Receiver::Class)?.definition(&name)),
            (Some("staticmethod"), _) => self.methods.push(function(Receiver::Static)?.definition(&name)),
            (None, "__new__" | "__init__" | "__call__") => {
                let receiver = if name == "__new__" { Receiver::Class } else { Receiver::Instance };
                let field = format_ident!("{}", name.trim_matches('_'));
                let caller = function(receiver)?.caller(name == "__init__");
                self.callers.push(quote!(#field: #caller));
            }
            _ => match slots::definitions(owner, rust_name, &name).filter(|_| marker.is_none()) {
                Some(definitions) => self.slots.extend(definitions),
                None => self.methods.push(function(Receiver::Instance)?.definition(&name)),
            },
        }
        Ok(())
    }
}

fn setter(owner: &syn::Type, item: &ImplItemFn, name: &str) -> TokenStream {
    let rust_name = &item.sig.ident;
    let convert = quote!(native::FromPy::from_py(value, native::Place::attribute(&#name))?);
    let deletable = matches!(item.sig.inputs.last(), Some(FnArg::Typed(value)) if is_named(&value.ty, "Option"));
    let value = if deletable {
        quote!(match value { Some(value) => Some(#convert), None => None })
    } else {
        quote!({ let value = native::not_deleted(value, #name)?; #convert })
    };
    quote! {
        .with_setter({
            fn convert(this: &#owner, value: Option<&Object>) -> PyResult<Obj> {
                native::IntoResult::into_result(<#owner>::#rust_name(this, #value))
            }
            extern "C" fn set(this: &#owner, value: Option<&Object>, _: usize) -> i32 {
                native::status(convert(this, value))
            }
            set as *const ()
        })
    }
}

pub fn expand_methods(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let part_constant = |part: &Ident| format_ident!("{}_MEMBERS", part.to_string().to_uppercase());
    let (mut part, mut parts) = (None, Vec::new());
    let parser = syn::meta::parser(|meta| {
        let value = meta.value()?;
        if meta.path.is_ident("part") {
            part = Some(part_constant(&value.parse()?));
        } else {
            let list;
            syn::bracketed!(list in value);
            parts.extend(Punctuated::<Ident, Token![,]>::parse_terminated(&list)?.iter().map(part_constant));
        }
        Ok(())
    });
    parser.parse2(options)?;

    let mut block = parse_block(item)?;
    let owner = (*block.self_ty).clone();
    let mut tables = Tables::default();
    for item in functions(&mut block) {
        tables.add(&owner, item)?;
    }
    let Tables { methods, slots, constants, callers, getters, setters } = tables;
    if let Some((name, _)) = setters.iter().find(|(name, _)| getters.iter().all(|(other, _)| other != name)) {
        return Err(syn::Error::new_spanned(&owner, format!("the setter of `{name}` has no getter in this block")));
    }
    let attributes = getters.iter().map(|(name, getter)| {
        let setter = setters.iter().find(|(other, _)| other == name).map(|(_, setter)| setter);
        quote!(unsafe { #getter #setter })
    });
    let (allowances, imports) = (allowances(), imports());
    let members = quote! {{
        #imports
        native::Members {
            methods: &[#(#methods),*],
            attributes: &[#(#attributes),*],
            slots: &[#(#slots),*],
            constants: &[#(#constants),*],
            #(#callers,)*
            ..native::Members::NONE
        }
    }};
    let table = match part {
        Some(part) => quote!(impl #owner { pub(crate) const #part: ::krait_object::native::Members = #members; }),
        None => quote! {
            impl ::krait_object::native::HasMembers for #owner {
                const MEMBERS: &[::krait_object::native::Members] = &[#members, #(Self::#parts),*];
            }
        },
    };
    Ok(quote!(#allowances #block #[allow(clippy::needless_update)] #table))
}
