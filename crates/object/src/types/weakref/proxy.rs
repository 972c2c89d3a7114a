//! Weak proxies: weak references that stand in for their referent.

use super::{WeakRef, WeakRefFields};
use crate::prelude::*;

/// A weak reference or a proxy, as the layout that they share.
pub(super) fn as_reference(object: &Object) -> Option<&WeakRef> {
    let proxied = || {
        object
            .downcast::<Proxy>()
            .map(|proxy| &**proxy)
            .or_else(|| object.downcast::<CallableProxy>().map(|proxy| &**proxy))
    };
    object.downcast().or_else(proxied)
}

/// `weakref.proxy(referent, callback)`.
pub fn new_proxy(referent: &Object, callback: Option<&Object>) -> PyResult<Obj> {
    let base: WeakRefFields = WeakRef::unlinked(callback);
    let class = if referent.is_callable() { CallableProxy::type_object() } else { Proxy::type_object() };
    if let Some(shared) = WeakRef::shared(referent, class)?.filter(|_| !base.callback.is_set()) {
        return Ok(shared.to_obj());
    }
    let proxy = if referent.is_callable() {
        CallableProxyFields { base }.alloc().into_obj()
    } else {
        ProxyFields { base }.alloc().into_obj()
    };
    as_reference(&proxy).inspect(|reference| reference.link(referent));
    Ok(proxy)
}

/// What a proxy stands for; any other object as it is.
fn resolve(object: &Object) -> PyResult<Obj> {
    crate::runtime::thread::check_stack("")?;
    match as_reference(object).filter(|_| !object.is_a::<WeakRef>()) {
        Some(reference) => {
            reference.upgrade().ok_or_else(|| error!(ReferenceError, "weakly-referenced object no longer exists"))
        }
        None => Ok(object.to_obj()),
    }
}

macro_rules! proxy {
    ($class:ident, $name:literal, $export:literal) => {
        proxy! {
            $class, $name, $export,
            Add __add__ __iadd__, Sub __sub__ __isub__, Mul __mul__ __imul__, MatMul __matmul__ __imatmul__,
            TrueDiv __truediv__ __itruediv__, FloorDiv __floordiv__ __ifloordiv__, Mod __mod__ __imod__,
            LShift __lshift__ __ilshift__, RShift __rshift__ __irshift__, And __and__ __iand__, Or __or__ __ior__,
            Xor __xor__ __ixor__;
            Neg __neg__, Pos __pos__, Abs __abs__, Invert __invert__
        }
    };
    ($class:ident, $name:literal, $export:literal, $($op:ident $method:ident $in_place:ident),*; $($unary:ident $unary_method:ident),*) => {
        #[pyclass(name = $name, base = WeakRef, parent = Object::BUILTIN, gc, export = $export)]
        pub struct $class {}

        #[pymethods(part = forwarding)]
        impl $class {
            $(
                fn $method(left: &Object, right: &Object) -> PyResult<Obj> {
                    resolve(left)?.binary(BinaryOp::$op, &*resolve(right)?)
                }

                fn $in_place(&self, other: &Object) -> PyResult<Obj> {
                    resolve(self)?.binary_in_place(BinaryOp::$op, &*resolve(other)?)
                }
            )*

            $(
                fn $unary_method(&self) -> PyResult<Obj> {
                    resolve(self)?.unary(UnaryOp::$unary)
                }
            )*

            fn __divmod__(left: &Object, right: &Object) -> PyResult<Obj> {
                resolve(left)?.binary(BinaryOp::DivMod, &*resolve(right)?)
            }

            fn __pow__(base: &Object, exponent: &Object, modulus: &Object) -> PyResult<Obj> {
                resolve(base)?.power(&*resolve(exponent)?, &*resolve(modulus)?)
            }

            fn __ipow__(&self, exponent: &Object, _modulus: &Object) -> PyResult<Obj> {
                resolve(self)?.binary_in_place(BinaryOp::Pow, &*resolve(exponent)?)
            }

            fn __int__(&self) -> PyResult<Obj> {
                Int::BUILTIN.call(&[&*resolve(self)?])
            }

            fn __float__(&self) -> PyResult<Obj> {
                Float::BUILTIN.call(&[&*resolve(self)?])
            }

            fn __index__(&self) -> PyResult<Ref<Int>> {
                resolve(self)?.to_index()
            }

            fn __bool__(&self) -> PyResult<bool> {
                resolve(self)?.is_true()
            }

            fn __str__(&self) -> PyResult<Ref<Str>> {
                resolve(self)?.str()
            }

            fn __repr__(&self) -> String {
                let target = self.upgrade().map(|referent| format!("to '{}' at {:#x}", referent.class().dotted_name(), referent.id()));
                format!("<weakproxy at {:#x}; {}>", self.id(), target.as_deref().unwrap_or("dead"))
            }

            fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
                resolve(self)?.compare(&*resolve(other)?, op)
            }

            fn __getattribute__(&self, name: &Str) -> PyResult<Obj> {
                resolve(self)?.getattr(name)
            }

            fn __setattr__(&self, name: &Str, value: Option<&Object>) -> PyResult<()> {
                resolve(self)?.set_or_delete_attribute(name, value)
            }

            fn __len__(&self) -> PyResult<usize> {
                resolve(self)?.length()
            }

            fn __contains__(&self, item: &Object) -> PyResult<bool> {
                resolve(self)?.has_item(item)
            }

            fn __getitem__(&self, key: &Object) -> PyResult<Obj> {
                resolve(self)?.get_item(&*resolve(key)?)
            }

            fn __setitem__(&self, key: &Object, value: Option<&Object>) -> PyResult<()> {
                resolve(self)?.set_or_delete_item(key, value)
            }

            fn __iter__(&self) -> PyResult<Obj> {
                resolve(self)?.iterator()
            }

            fn __next__(&self) -> PyResult<Option<Obj>> {
                let referent = resolve(self)?;
                if !referent.is_iterator() {
                    raise!(TypeError, "Weakref proxy referenced a non-iterator '{}' object", referent.type_name());
                }
                referent.next_or_stop()
            }

            fn __bytes__(&self) -> PyResult<Obj> {
                resolve(self)?.call_method(name!("__bytes__"), &[])
            }

            fn __reversed__(&self) -> PyResult<Obj> {
                resolve(self)?.call_method(name!("__reversed__"), &[])
            }
        }
    };
}

proxy!(Proxy, "weakref.ProxyType", "_PyWeakref_ProxyType");
proxy!(CallableProxy, "weakref.CallableProxyType", "_PyWeakref_CallableProxyType");

#[pymethods(with = [forwarding])]
impl Proxy {}

#[pymethods(with = [forwarding])]
impl CallableProxy {
    fn __call__(&self, args: Args) -> PyResult<Obj> {
        resolve(self)?.call_with(args)
    }
}
