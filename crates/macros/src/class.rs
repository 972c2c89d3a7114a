//! `#[pyclass]`: an object's layout, its type object, and the companion struct that creates instances.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::parse::Parser;
use syn::{Expr, Field, ItemStruct, LitStr};

use crate::attributes::{c_string, doc, string_argument, take};

#[derive(Default)]
struct Options {
    name: String,
    doc: bool,
    base: Option<syn::Type>,
    parent: Option<Expr>,
    variable_size: bool,
    subclassable: bool,
    gc: bool,
    manual_trace: bool,
    unhashable: bool,
    inherits_new: bool,
    flags: Vec<TokenStream>,
    subclass_flag: Option<Expr>,
    item_size: Option<Expr>,
    basic_size: Option<Expr>,
    export: Option<LitStr>,
}

impl Options {
    fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let mut options = Options::default();
        let parser = syn::meta::parser(|meta| {
            let key = meta.path.require_ident()?.to_string();
            options.gc |= matches!(key.as_str(), "gc" | "manual_trace" | "weakref" | "dict");
            match key.as_str() {
                "name" => options.name = meta.value()?.parse::<LitStr>()?.value(),
                "doc" => options.doc = true,
                "base" => options.base = Some(meta.value()?.parse()?),
                "parent" => options.parent = Some(meta.value()?.parse()?),
                "variable_size" => options.variable_size = true,
                "subclassable" => options.subclassable = true,
                "gc" => {}
                "manual_trace" => options.manual_trace = true,
                "inherits_new" => options.inherits_new = true,
                "unhashable" => options.unhashable = true,
                "weakref" => options.flags.push(quote!(flags::MANAGED_WEAKREF)),
                "dict" => options.flags.push(quote!(flags::MANAGED_DICT)),
                "flags" => {
                    let flags: Expr = meta.value()?.parse()?;
                    options.flags.push(quote!(#flags));
                }
                "subclass_flag" => options.subclass_flag = Some(meta.value()?.parse()?),
                "item_size" => options.item_size = Some(meta.value()?.parse()?),
                "basic_size" => options.basic_size = Some(meta.value()?.parse()?),
                "export" => options.export = Some(meta.value()?.parse()?),
                _ => return Err(meta.error("unknown option")),
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        options.variable_size |= options.item_size.is_some();
        options.flags.extend(options.gc.then(|| quote!(flags::HAVE_GC)));
        options.flags.extend(options.subclassable.then(|| quote!(flags::BASETYPE)));
        options.flags.extend(options.subclass_flag.as_ref().map(|flag| quote!(#flag)));
        Ok(options)
    }
}

/// What the markers on the fields ask for.
#[derive(Default)]
struct Markers {
    traced: Vec<Ident>,
    attributes: Vec<TokenStream>,
    offsets: Vec<TokenStream>,
}

impl Markers {
    fn read(&mut self, class: &Ident, field: &mut Field) -> syn::Result<()> {
        let name = field.ident.clone().ok_or_else(|| syn::Error::new_spanned(&field, "fields must be named"))?;
        let mut traced = take(&mut field.attrs, "untraced").is_none();
        for marker in ["dict", "weaklist", "vectorcall"] {
            if take(&mut field.attrs, marker).is_some() {
                let offset = format_ident!("{marker}_offset");
                self.offsets.push(quote!(#offset: ::std::mem::offset_of!(#class, #name) as isize));
                traced &= marker == "dict";
            }
        }
        for marker in ["get", "get_set"] {
            let Some(attribute) = take(&mut field.attrs, marker) else { continue };
            let python_name = c_string(&string_argument(&attribute)?.unwrap_or_else(|| name.to_string()));
            let setter = (marker == "get_set").then(|| {
                quote! {
                    .with_setter({
                        extern "C" fn set(this: &#class, value: Option<&Object>, _: usize) -> i32 {
                            native::status(native::WritableField::write(&this.#name, #python_name, value))
                        }
                        set as *const ()
                    })
                }
            });
            self.attributes.push(quote! {{
                extern "C" fn get(this: &#class, _: usize) -> PyResult<Obj> {
                    Ok(native::ReadableField::read(&this.#name))
                }
                unsafe { native::GetSetDef::new(#python_name, c"", get as *const ()) #setter }
            }});
        }
        self.traced.extend(traced.then_some(name));
        Ok(())
    }
}

pub fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let options = Options::parse(options)?;
    let mut item: ItemStruct = syn::parse2(item)?;
    let class = item.ident.clone();
    let mut markers = Markers::default();
    for field in &mut item.fields {
        markers.read(&class, field)?;
    }
    let derives = take(&mut item.attrs, "derive");
    let ItemStruct { attrs, vis, fields, .. } = &item;
    let fields: Vec<&Field> = fields.iter().collect();
    let base = options.base.as_ref().map_or(quote!(::krait_object::Object), |base| quote!(#base));

    let companion = (!options.variable_size).then(|| companion(&item, options.base.as_ref(), derives));
    let traced = &markers.traced;
    let trace = (options.gc && !options.manual_trace).then(|| {
        quote! {
            unsafe impl ::krait_object::Trace for #class {
                #[inline]
                fn trace(&self, visitor: &mut ::krait_object::Visitor) {
                    ::krait_object::Trace::trace(&self.header, visitor);
                    #(::krait_object::Trace::trace(&self.#traced, visitor);)*
                }
                fn break_cycles(&self) {
                    ::krait_object::Trace::break_cycles(&self.header);
                    #(::krait_object::Trace::break_cycles(&self.#traced);)*
                }
            }
        }
    });
    let type_object = type_object(&item, &options, &markers, &base);
    Ok(quote! {
        #(#attrs)*
        #[repr(C)]
        #vis struct #class { header: #base, #(#fields,)* }

        impl ::std::ops::Deref for #class {
            type Target = #base;
            #[inline(always)]
            fn deref(&self) -> &#base { &self.header }
        }
        #trace
        #companion
        #type_object
    })
}

fn companion(item: &ItemStruct, base: Option<&syn::Type>, derives: Option<syn::Attribute>) -> TokenStream {
    let ItemStruct { vis, ident: class, fields, .. } = item;
    let companion = format_ident!("{class}Fields");
    let names: Vec<_> = fields.iter().map(|field| &field.ident).collect();
    let fields = fields.iter();
    let base_field = base.map(|base| quote!(pub base: <#base as ::krait_object::Construct>::Fields,));
    let write_base = base.map(|base| quote!(<#base as ::krait_object::Construct>::write(_place.cast(), _fields.base);));
    quote! {
        #derives
        #vis struct #companion { #base_field #(#fields,)* }

        unsafe impl ::krait_object::Construct for #class {
            type Fields = #companion;
            #[inline(always)]
            unsafe fn write(_place: *mut Self, _fields: #companion) {
                unsafe { #write_base #((&raw mut (*_place).#names).write(_fields.#names);)* }
            }
        }

        #[allow(dead_code)]
        impl #companion {
            #[inline]
            pub fn alloc(self) -> ::krait_object::Ref<#class> { ::krait_object::native::construct(self) }
            #[inline]
            pub fn alloc_as(self, class: &::krait_object::Type) -> ::krait_object::PyResult<::krait_object::Ref<#class>> {
                ::krait_object::native::construct_as(class, self)
            }
        }
    }
}

fn type_object(item: &ItemStruct, options: &Options, markers: &Markers, base: &TokenStream) -> TokenStream {
    let class = &item.ident;
    let Options { flags, unhashable, variable_size, inherits_new, .. } = options;
    let Markers { attributes, offsets, .. } = markers;
    let name = c_string(&options.name);
    let short_name = options.name.rsplit('.').next();
    let doc = c_string(&if options.doc { doc(&item.attrs) } else { String::new() });
    let export = options.export.as_ref().map(|symbol| quote!(#[unsafe(export_name = #symbol)]));
    let item_size = options.item_size.as_ref().map(|size| quote!(const ITEM_SIZE: usize = #size;));
    let basic_size = options.basic_size.as_ref().map(|size| quote!(basic_size: #size,));
    let parent = options.parent.as_ref().map(|parent| quote!(bases: [Some(#parent), None],));
    let zeroed_types = item.fields.iter().map(|field| &field.ty).filter(|_| *inherits_new);
    let layout = if options.gc { quote!(traced) } else { quote!(plain) };
    let includes = match &options.subclass_flag {
        Some(flag) => quote!(class.has_flag(#flag)),
        None if options.subclassable => quote!(Self::BUILTIN.is(class) || class.is_subtype(Self::BUILTIN.get())),
        None => quote!(Self::BUILTIN.is(class)),
    };
    quote! {
        #[allow(unused_imports)]
        const _: () = {
            use ::krait_object::{Obj, Object, PyResult, class::flags, native};
            #export
            static STORAGE: native::TypeStorage = native::TypeStorage::new();
            fn define() -> native::ClassDef {
                #(native::starts_zeroed::<#zeroed_types>();)*
                const FIELDS: &[native::GetSetDef] = &[#(#attributes),*];
                native::ClassDef {
                    doc: #doc,
                    unhashable: #unhashable,
                    inherits_new: #inherits_new,
                    fields: FIELDS,
                    #basic_size
                    #parent
                    #(#offsets,)*
                    ..native::ClassDef::#layout::<#class, #base>(#name)
                }
            }
            unsafe impl ::krait_object::PyClass for #class {
                const BUILTIN: ::krait_object::Builtin = ::krait_object::Builtin::new(&STORAGE, define);
                const FLAGS: u64 = <#base as ::krait_object::PyClass>::FLAGS & flags::LAYOUT #(| #flags)*;
                const NAME: &str = #short_name;
                const VARIABLE_SIZE: bool = #variable_size;
                #item_size
                #[inline(always)]
                fn includes(class: &::krait_object::Type) -> bool { #includes }
            }
        };
    }
}
