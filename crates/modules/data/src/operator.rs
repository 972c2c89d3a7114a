//! `_operator`: the operators as functions, and the callables that fetch an item, an attribute or a method's result.

use krait_object::class::slots;
use krait_object::prelude::*;
use krait_object::runtime::hooks::import_from;
use krait_object::runtime::thread::ReprGuard;
use krait_object::types::sequence::push_reprs;

pub const MODULE: NativeModule = NativeModule { name: "_operator", doc: "Python's operators as functions.", init };

fn init(module: &Module) -> PyResult<()> {
    module.add_functions(Binary::FUNCTIONS)?;
    module.add_functions(Comparisons::FUNCTIONS)?;
    module.add_functions(Functions::FUNCTIONS)?;
    module.add_class::<ItemGetter>()?;
    module.add_class::<AttributeGetter>()?;
    module.add_class::<MethodCaller>()
}

macro_rules! binary {
    ($($plain:ident $in_place:ident $op:ident,)*) => {
        #[pyfunctions]
        impl Binary {$(
            /// Apply the operator of this name.
            fn $plain(a: &Object, b: &Object) -> PyResult<Obj> {
                a.binary(BinaryOp::$op, b)
            }

            /// Apply the in-place operator of this name.
            fn $in_place(a: &Object, b: &Object) -> PyResult<Obj> {
                a.binary_in_place(BinaryOp::$op, b)
            }
        )*}
    };
}

binary! {
    add iadd Add, sub isub Sub, mul imul Mul, matmul imatmul MatMul, truediv itruediv TrueDiv,
    floordiv ifloordiv FloorDiv, py_mod imod Mod, pow ipow Pow, lshift ilshift LShift, rshift irshift RShift,
    and_ iand And, or_ ior Or, xor ixor Xor,
}

macro_rules! comparisons {
    ($($function:ident $op:ident),*) => {
        #[pyfunctions]
        impl Comparisons {$(
            /// Apply the comparison of this name.
            fn $function(a: &Object, b: &Object) -> PyResult<Obj> {
                a.compare(b, CompareOp::$op)
            }
        )*}
    };
}

comparisons!(lt Lt, le Le, eq Eq, ne Ne, gt Gt, ge Ge);

/// Refuse a left operand that is no sequence.
fn concatenable<'a>(left: &'a Object, right: &Object) -> PyResult<&'a Object> {
    if !(left.class().has_slot(slots::CONCAT) || (left.is_sequence() && right.is_sequence())) {
        raise!(TypeError, "'{}' object can't be concatenated", left.type_name());
    }
    Ok(left)
}

/// Whether each item equals `value`.
fn comparisons_with(items: &Object, value: &Object) -> PyResult<impl Iterator<Item = PyResult<bool>>> {
    if !items.is_iterable() {
        raise!(TypeError, "argument of type '{}' is not iterable", items.type_name());
    }
    Ok(items.iterate()?.map(move |item| item?.equals(value)))
}

/// Equality in a time that depends only on the length of `right`.
fn equal_without_leaking(left: &[u8], right: &[u8]) -> bool {
    let same_length = left.len() == right.len();
    let left = std::hint::black_box(if same_length { left } else { right });
    let combine = |all: u8, (left, right): (&u8, &u8)| std::hint::black_box(all | (left ^ right));
    left.iter().zip(right).fold(u8::from(!same_length), combine) == 0
}

#[pyfunctions]
impl Functions {
    /// Give `-a`.
    fn neg(a: &Object) -> PyResult<Obj> {
        a.unary(UnaryOp::Neg)
    }

    /// Give `+a`.
    fn pos(a: &Object) -> PyResult<Obj> {
        a.unary(UnaryOp::Pos)
    }

    /// Give `abs(a)`.
    fn abs(a: &Object) -> PyResult<Obj> {
        a.unary(UnaryOp::Abs)
    }

    /// Give `~a`.
    fn inv(a: &Object) -> PyResult<Obj> {
        a.unary(UnaryOp::Invert)
    }

    /// Give `~a`.
    fn invert(a: &Object) -> PyResult<Obj> {
        a.unary(UnaryOp::Invert)
    }

    /// Give `bool(a)`.
    fn truth(a: bool) -> bool {
        a
    }

    /// Give `not a`.
    fn not_(a: bool) -> bool {
        !a
    }

    /// Give `a is b`.
    fn is_(a: &Object, b: &Object) -> bool {
        a.is(b)
    }

    /// Give `a is not b`.
    fn is_not(a: &Object, b: &Object) -> bool {
        !a.is(b)
    }

    /// Give `a is None`.
    fn is_none(a: &Object) -> bool {
        a.is_none()
    }

    /// Give `a is not None`.
    fn is_not_none(a: &Object) -> bool {
        !a.is_none()
    }

    /// Give the integer that `a` stands for.
    fn index(a: &Object) -> PyResult<Ref<Int>> {
        Ok(a.to_index()?.to_exact())
    }

    /// Give `a + b`, for sequences.
    fn concat(a: &Object, b: &Object) -> PyResult<Obj> {
        concatenable(a, b)?.binary(BinaryOp::Add, b)
    }

    /// Give the result of `a += b`, for sequences.
    fn iconcat(a: &Object, b: &Object) -> PyResult<Obj> {
        concatenable(a, b)?.binary_in_place(BinaryOp::Add, b)
    }

    /// Give `b in a`.
    fn contains(a: &Object, b: &Object) -> PyResult<bool> {
        a.has_item(b)
    }

    /// Give the number of items of `a` that equal `b`.
    fn countOf(a: &Object, b: &Object) -> PyResult<usize> {
        comparisons_with(a, b)?.map(|is_equal| is_equal.map(usize::from)).sum()
    }

    /// Give the position of the first item of `a` that equals `b`.
    fn indexOf(a: &Object, b: &Object) -> PyResult<usize> {
        for (index, is_equal) in comparisons_with(a, b)?.enumerate() {
            if is_equal? {
                return Ok(index);
            }
        }
        raise!(ValueError, "sequence.index(x): x not in sequence")
    }

    /// Give `a[b]`.
    fn getitem(a: &Object, b: &Object) -> PyResult<Obj> {
        a.get_item(b)
    }

    /// Do `a[b] = c`.
    fn setitem(a: &Object, b: &Object, c: &Object) -> PyResult<()> {
        a.set_item(b, c)
    }

    /// Do `del a[b]`.
    fn delitem(a: &Object, b: &Object) -> PyResult<()> {
        a.del_item(b)
    }

    /// Give the object's length, its own estimate of it, or the default.
    #[sig(obj, default=0, /)]
    fn length_hint(obj: &Object, default: isize) -> PyResult<isize> {
        Ok(obj.length_hint()?.map_or(default, |hint| hint as isize))
    }

    /// Give `obj(*args, **kwargs)`.
    #[sig(obj, /, *args, **kwargs)]
    fn call(obj: &Object, args: &[&Object], kwargs: Option<Ref<Dict>>) -> PyResult<Obj> {
        obj.call_with_dict(args, kwargs.as_deref())
    }

    /// Give `a == b`, in a time that does not reveal where they differ.
    fn _compare_digest(a: &Object, b: &Object) -> PyResult<bool> {
        if let Some((a, b)) = a.downcast::<Str>().zip(b.downcast::<Str>()) {
            let Some((a, b)) = a.as_ascii().zip(b.as_ascii()) else {
                raise!(TypeError, "comparing strings with non-ASCII characters is not supported");
            };
            return Ok(equal_without_leaking(a.as_bytes(), b.as_bytes()));
        }
        if !a.has_buffer() && !b.has_buffer() {
            let (a, b) = (a.type_name(), b.type_name());
            raise!(TypeError, "unsupported operand types(s) or combination of types: '{a}' and '{b}'");
        }
        Ok(equal_without_leaking(&a.buffer()?, &b.buffer()?))
    }
}

/// The call that would make `object`.
fn repr(object: &Object, arguments: &Tuple, keywords: Option<&Dict>) -> PyResult<Ref<Str>> {
    let class = object.type_name();
    let Some(_guard) = ReprGuard::enter(object) else { return Ok(Str::new(&format!("{class}(...)"))) };
    let mut text = StrBuilder::new();
    text.push(&(class + "("));
    push_reprs(&mut text, arguments)?;
    for (name, value) in keywords.into_iter().flat_map(Dict::iter) {
        text.push(&format!(", {}=", name.str()?));
        text.push_repr(&value)?;
    }
    text.push(")");
    text.finish()
}

/// The result for a lone selector, or a tuple with the result for each.
#[inline(always)]
fn fetch_each<T>(selectors: &[T], fetch: impl Fn(&T) -> PyResult<Obj>) -> PyResult<Obj> {
    match selectors {
        [only] => fetch(only),
        _ => Tuple::build(selectors.len(), |index| fetch(&selectors[index])).map(Ref::into_obj),
    }
}

/// A callable that gives its argument's item for the key, or a tuple for several keys.
#[pyclass(name = "operator.itemgetter", doc, gc)]
struct ItemGetter {
    keys: Ref<Tuple>,
}

#[pymethods]
impl ItemGetter {
    #[sig(item, /, *items)]
    fn __new__(_class: &Type, item: &Object, items: &[&Object]) -> Ref<ItemGetter> {
        ItemGetterFields { keys: Tuple::from_slice(&[&[item], items].concat()) }.alloc()
    }

    fn __call__(&self, obj: &Object) -> PyResult<Obj> {
        fetch_each(self.keys.as_slice(), |key| obj.get_item(key))
    }

    fn __repr__(&self) -> PyResult<Ref<Str>> {
        repr(self, &self.keys, None)
    }

    fn __reduce__(&self) -> Obj {
        (self.class(), &self.keys).into_py()
    }

    #[getter]
    fn __text_signature__(&self) -> &'static str {
        "(obj, /)"
    }
}

/// A callable that gives its argument's attribute of that dotted name, or a tuple for several names.
#[pyclass(name = "operator.attrgetter", doc, gc)]
struct AttributeGetter {
    names: Ref<Tuple>,
    paths: Vec<Vec<Ref<Str>>>,
}

#[pymethods]
impl AttributeGetter {
    #[sig(attr, /, *attrs)]
    fn __new__(_class: &Type, attr: &Object, attrs: &[&Object]) -> PyResult<Ref<AttributeGetter>> {
        let names = Tuple::from_slice(&[&[attr], attrs].concat());
        let split = |name: &Object| {
            let name = name.downcast::<Str>().ok_or_else(|| error!(TypeError, "attribute name must be a string"))?;
            let codes: Vec<u32> = name.chars().collect();
            let part = |codes| Str::from_units::<u32>(codes);
            let intern = |part: Ref<Str>| part.as_ascii().map_or(part.clone(), Str::interned);
            Ok(codes.split(|&code| code == u32::from('.')).map(part).map(intern).collect())
        };
        let paths = names.iter().map(split).collect::<PyResult<_>>()?;
        Ok(AttributeGetterFields { names, paths }.alloc())
    }

    fn __call__(&self, obj: &Object) -> PyResult<Obj> {
        fetch_each(&self.paths, |path| path.iter().try_fold(obj.to_obj(), |object, name| object.getattr(name)))
    }

    fn __repr__(&self) -> PyResult<Ref<Str>> {
        repr(self, &self.names, None)
    }

    fn __reduce__(&self) -> Obj {
        (self.class(), &self.names).into_py()
    }

    #[getter]
    fn __text_signature__(&self) -> &'static str {
        "(obj, /)"
    }
}

/// A callable that calls its argument's method of that name, with the other arguments given here.
#[pyclass(name = "operator.methodcaller", doc, gc)]
struct MethodCaller {
    name: Ref<Str>,
    arguments: Ref<Tuple>,
    keywords: Option<Ref<Dict>>,
}

impl MethodCaller {
    fn name_and_arguments(&self) -> Ref<Tuple> {
        Tuple::from_slice(&[&[self.name.as_object()], self.arguments.as_slice()].concat())
    }
}

#[pymethods]
impl MethodCaller {
    #[sig(name, /, *args, **kwargs)]
    fn __new__(_class: &Type, name: &Object, args: &[&Object], keywords: Option<Ref<Dict>>) -> PyResult<Ref<Self>> {
        let name = name.downcast::<Str>().ok_or_else(|| error!(TypeError, "method name must be a string"))?.to_ref();
        Ok(MethodCallerFields { name, arguments: Tuple::from_slice(args), keywords }.alloc())
    }

    fn __call__(&self, obj: &Object) -> PyResult<Obj> {
        match &self.keywords {
            None => obj.call_method(&self.name, self.arguments.as_slice()),
            Some(keywords) => obj.getattr(&self.name)?.call_with_dict(self.arguments.as_slice(), Some(keywords)),
        }
    }

    fn __repr__(&self) -> PyResult<Ref<Str>> {
        repr(self, &self.name_and_arguments(), self.keywords.as_deref())
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        let Some(keywords) = &self.keywords else { return Ok((self.class(), self.name_and_arguments()).into_py()) };
        let maker = import_from("functools", "partial")?.call_with_dict(&[self.class(), &self.name], Some(keywords))?;
        Ok((maker, &self.arguments).into_py())
    }

    #[getter]
    fn __text_signature__(&self) -> &'static str {
        "(obj, /)"
    }
}
