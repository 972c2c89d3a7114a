//! The entry through which Python calls a typed Rust function: argument binding, conversion and the result.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{Attribute, FnArg, ImplItemFn, PatType};

use crate::attributes::{c_string, doc};
use crate::signature::{self, Fallback, Kind, Parameter, is_named};

/// What the entry's first argument is.
#[derive(Clone, Copy, PartialEq)]
pub enum Receiver {
    Instance,
    Class,
    Static,
    Module,
}

pub struct Function<'a> {
    owner: &'a syn::Type,
    rust_name: &'a Ident,
    doc: String,
    receiver: Receiver,
    /// `None` when the function takes the call's `Args` as they are.
    parameters: Option<Vec<Parameter>>,
}

impl<'a> Function<'a> {
    pub fn new(
        owner: &'a syn::Type,
        item: &'a ImplItemFn,
        receiver: Receiver,
        sig: Option<&Attribute>,
    ) -> syn::Result<Self> {
        let skipped = usize::from(matches!(receiver, Receiver::Instance | Receiver::Class));
        let declared: Vec<&PatType> = (item.sig.inputs.iter().skip(skipped))
            .filter_map(|input| if let FnArg::Typed(typed) = input { Some(typed) } else { None })
            .collect();
        let raw = matches!(declared[..], [only] if is_named(&only.ty, "Args"));
        let parameters = if raw { None } else { Some(signature::parameters(&declared, sig)?) };
        Ok(Function { owner, rust_name: &item.sig.ident, doc: doc(&item.attrs), receiver, parameters })
    }

    /// The entry's first parameter, and what is passed on for it.
    fn receiver(&self) -> (TokenStream, TokenStream) {
        let owner = self.owner;
        match self.receiver {
            Receiver::Instance => (quote!(this: &#owner), quote!(this,)),
            Receiver::Class => (quote!(this: &::krait_object::Type), quote!(this,)),
            Receiver::Static | Receiver::Module => (quote!(_: usize), quote!()),
        }
    }

    fn invoke(&self, arguments: &[TokenStream]) -> TokenStream {
        let Function { owner, rust_name, .. } = self;
        let (_, this) = self.receiver();
        quote!(native::IntoResult::into_result(<#owner>::#rust_name(#this #(#arguments),*)))
    }

    /// A `MethodDef`, in the cheapest calling convention that fits the signature.
    pub fn definition(&self, name: &str) -> TokenStream {
        let (this, _) = self.receiver();
        let (convention, inputs, body) = match self.parameters.as_deref() {
            Some([]) => (quote!(NOARGS), quote!(_: usize), self.invoke(&[])),
            Some([Parameter { kind: Kind::PositionalOnly, fallback: Fallback::Required, .. }]) => {
                let argument = quote!(native::FromPy::from_py(argument, native::Place::sole(&#name))?);
                (quote!(ONE), quote!(argument: &Object), self.invoke(&[argument]))
            }
            Some(all) if all.iter().all(|p| matches!(p.kind, Kind::PositionalOnly | Kind::ExtraPositional)) => {
                let bound = self.bind(quote!(#name));
                let body = quote!(let args = unsafe { native::Args::from_raw(values, count, None) }; #bound);
                (quote!(FAST), quote!(values: *const &Object, count: usize), body)
            }
            _ => {
                let bound = self.bind(quote!(#name));
                let body = quote!(let args = unsafe { native::Args::from_raw(values, count, names) }; #bound);
                let inputs = quote!(values: *const &Object, count: usize, names: Option<&::krait_object::Tuple>);
                (quote!(FAST_KEYWORDS), inputs, body)
            }
        };
        let (binding, shown) = match self.receiver {
            Receiver::Instance => (None, Some("$self")),
            Receiver::Class => (Some(quote!(| native::convention::CLASS)), Some("$type")),
            Receiver::Static => (Some(quote!(| native::convention::STATIC)), None),
            Receiver::Module => (None, Some("$module")),
        };
        let doc = c_string(&match &self.parameters {
            Some(parameters) => format!("{name}{}\n--\n\n{}", signature::text(shown, parameters), self.doc),
            None => self.doc.clone(),
        });
        let name = c_string(name);
        quote! {{
            extern "C" fn entry(#this, #inputs) -> PyResult<Obj> { #body }
            unsafe { native::MethodDef::new(#name, #doc, native::convention::#convention #binding, entry as *const ()) }
        }}
    }

    /// A `Caller` for `__new__`, `__init__` or `__call__`: the slot in C's convention, and an entry that needs no tuple.
    pub fn caller(&self, returns_status: bool) -> TokenStream {
        let owner = self.owner;
        let (this, _) = self.receiver();
        let body = self.bind(quote!(<#owner as ::krait_object::PyClass>::NAME));
        let packed =
            quote!(unsafe { native::call_packed(::std::mem::transmute(entry as *const ()), this, args, kwargs) });
        let (output, packed) = if returns_status {
            (quote!(i32), quote!(native::status(#packed)))
        } else {
            (quote!(PyResult<Obj>), packed)
        };
        let signature = self.parameters.as_deref().map_or(String::new(), |all| signature::text(None, all));
        quote! {{
            fn entry(#this, args: native::Args) -> PyResult<Obj> { #body }
            #[allow(clippy::missing_transmute_annotations)]
            extern "C" fn slot(this: &Object, args: &::krait_object::Tuple, kwargs: Option<&::krait_object::Dict>) -> #output {
                #packed
            }
            Some(unsafe { native::Caller::new(slot as *const (), entry as *const (), #signature) })
        }}
    }

    /// Statements that bind `args` to the parameters and call the function.
    fn bind(&self, shown_name: TokenStream) -> TokenStream {
        let Some(parameters) = &self.parameters else {
            return self.invoke(&[quote!(args)]);
        };
        let count = |kind| parameters.iter().filter(|parameter| parameter.kind == kind).count();
        let positional_only = count(Kind::PositionalOnly);
        let positional = positional_only + count(Kind::Either);
        let extra_positional = count(Kind::ExtraPositional) > 0;
        let extra_keywords = count(Kind::ExtraKeywords) > 0;
        let (mut names, mut arguments, mut required) = (Vec::new(), Vec::new(), 0u32);
        for parameter in parameters {
            let index = names.len();
            let place = quote!(native::Place::parameter(&SIGNATURE, #index));
            let convert = quote!(native::FromPy::from_py(value, #place)?);
            arguments.push(match (parameter.kind, &parameter.fallback) {
                (Kind::ExtraPositional, _) => quote!(args.positional().get(#positional..).unwrap_or_default()),
                (Kind::ExtraKeywords, _) => quote!(_keywords),
                (_, Fallback::Required) => {
                    required |= 1 << index;
                    quote!({ let value = unsafe { bound[#index].unwrap_unchecked() }; #convert })
                }
                (_, Fallback::Absent) => quote!(match bound[#index] { Some(value) => Some(#convert), None => None }),
                (_, Fallback::PythonNone) => {
                    quote!(match bound[#index] { Some(value) if !value.is_none() => Some(#convert), _ => None })
                }
                (_, Fallback::Value { rust, .. }) => {
                    quote!(match bound[#index] { Some(value) => #convert, None => #rust })
                }
            });
            if !matches!(parameter.kind, Kind::ExtraPositional | Kind::ExtraKeywords) {
                names.push(&parameter.name);
            }
        }
        let total = names.len();
        let call = self.invoke(&arguments);
        quote! {
            static SIGNATURE: native::Signature = native::Signature {
                function: #shown_name,
                names: &[#(#names),*],
                positional_only: #positional_only,
                positional: #positional,
                required: #required,
                extra_positional: #extra_positional,
                extra_keywords: #extra_keywords,
            };
            let mut bound = [None; #total];
            let _keywords = SIGNATURE.bind(args, &mut bound)?;
            #call
        }
    }
}
