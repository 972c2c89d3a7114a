//! `#[derive(Trace)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Fields};

pub fn expand(item: TokenStream) -> syn::Result<TokenStream> {
    let item: DeriveInput = syn::parse2(item)?;
    let variants: Vec<(TokenStream, &Fields)> = match &item.data {
        Data::Struct(data) => vec![(quote!(Self), &data.fields)],
        Data::Enum(data) => {
            let path = |name| quote!(Self::#name);
            data.variants.iter().map(|variant| (path(&variant.ident), &variant.fields)).collect()
        }
        Data::Union(_) => return Err(syn::Error::new_spanned(&item, "a union cannot be traced")),
    };
    let each_field = |method: TokenStream, argument: TokenStream| {
        let arms = variants.iter().map(|(path, fields)| {
            let members: Vec<_> = (fields.iter().zip(fields.members()))
                .filter(|(field, _)| !field.attrs.iter().any(|attribute| attribute.path().is_ident("untraced")))
                .map(|(_, member)| member)
                .collect();
            let bindings: Vec<_> = (0..members.len()).map(|index| format_ident!("field{index}")).collect();
            quote!(#path { #(#members: #bindings,)* .. } => { #(::krait_object::Trace::#method(#bindings, #argument);)* })
        });
        quote!(match self { #(#arms)* })
    };
    let trace = each_field(quote!(trace), quote!(_visitor));
    let clear = each_field(quote!(break_cycles), quote!());
    let empty = each_field(quote!(drop_references), quote!());
    let name = &item.ident;
    let (generics, arguments, bounds) = item.generics.split_for_impl();
    Ok(quote! {
        unsafe impl #generics ::krait_object::Trace for #name #arguments #bounds {
            fn trace(&self, _visitor: &mut ::krait_object::Visitor) { #trace }
            fn break_cycles(&self) { #clear }
            fn drop_references(&mut self) { #empty }
        }
    })
}
