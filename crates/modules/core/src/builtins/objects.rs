//! The built-in functions that ask one thing of an object.

use krait_object::prelude::*;
use krait_object::types::bytearray::ByteArray;

fn in_base(number: &Object, spec: &Str) -> PyResult<Ref<Str>> {
    number.to_index()?.to_exact().__format__(spec)
}

#[pyfunctions]
impl Functions {
    /// Give a number's absolute value.
    fn abs(x: &Object) -> PyResult<Obj> {
        x.unary(UnaryOp::Abs)
    }

    /// Give an object's repr, with everything beyond ASCII escaped.
    fn ascii(obj: &Object) -> PyResult<Ref<Str>> {
        obj.ascii()
    }

    /// Spell an integer in binary.
    fn bin(number: &Object) -> PyResult<Ref<Str>> {
        in_base(number, name!("#b"))
    }

    /// Spell an integer in octal.
    fn oct(number: &Object) -> PyResult<Ref<Str>> {
        in_base(number, name!("#o"))
    }

    /// Spell an integer in hexadecimal.
    fn hex(number: &Object) -> PyResult<Ref<Str>> {
        in_base(number, name!("#x"))
    }

    /// Tell whether an object can be called.
    fn callable(obj: &Object) -> bool {
        obj.is_callable()
    }

    /// Give the character with this code point.
    fn chr(i: &Object) -> PyResult<Ref<Str>> {
        let code = u32::try_from(i.to_clamped_isize()?).ok().filter(|&code| code <= u32::from(char::MAX));
        code.map(Str::from_char).ok_or_else(|| error!(ValueError, "chr() arg not in range(0x110000)"))
    }

    /// Give the code point of a character, or the value of a byte.
    fn ord(character: &Object) -> PyResult<u32> {
        let (len, first) = match character.downcast::<Str>() {
            Some(text) => (text.len(), text.char_at(0)),
            None if character.is_a::<Bytes>() || character.is_a::<ByteArray>() => {
                character.buffer().map(|data| (data.len(), data.first().map(|&byte| byte.into())))?
            }
            None => raise!(TypeError, "ord() expected string of length 1, but {} found", character.type_name()),
        };
        first
            .filter(|_| len == 1)
            .ok_or_else(|| error!(TypeError, "ord() expected a character, but string of length {len} found"))
    }

    /// Give an attribute by name, or the default if there is one and the attribute is missing.
    fn getattr(object: &Object, name: &Object, default: Option<&Object>) -> PyResult<Obj> {
        let name = name.as_attribute_name()?;
        default.map_or_else(
            || object.getattr(name),
            |default| Ok(object.getattr_opt(name)?.unwrap_or_else(|| default.to_obj())),
        )
    }

    /// Tell whether getting an attribute succeeds.
    fn hasattr(obj: &Object, name: &Object) -> PyResult<bool> {
        Ok(obj.getattr_opt(name.as_attribute_name()?)?.is_some())
    }

    /// Set an attribute by name.
    fn setattr(obj: &Object, name: &Object, value: &Object) -> PyResult<()> {
        obj.setattr(name.as_attribute_name()?, value)
    }

    /// Delete an attribute by name.
    fn delattr(obj: &Object, name: &Object) -> PyResult<()> {
        obj.delattr(name.as_attribute_name()?)
    }

    /// List an object's attributes, or the names in scope, in order.
    fn dir(object: Option<&Object>) -> PyResult<Ref<List>> {
        let names = match object {
            Some(object) => object
                .call_special_opt(name!("__dir__"), &[])?
                .ok_or_else(|| error!(TypeError, "object does not provide __dir__"))?
                .to_list()?,
            None => super::evaluation::Functions::locals()?.mapping_keys()?,
        };
        names.sort(None, false).map(|()| names)
    }

    /// Give an object's __dict__, or the names in scope.
    fn vars(object: Option<&Object>) -> PyResult<Obj> {
        let Some(object) = object else { return super::evaluation::Functions::locals() };
        object
            .getattr_opt(name!("__dict__"))?
            .ok_or_else(|| error!(TypeError, "vars() argument must have __dict__ attribute"))
    }

    /// Give the quotient, rounded down, and the remainder.
    fn divmod(x: &Object, y: &Object) -> PyResult<Obj> {
        x.binary(BinaryOp::DivMod, y)
    }

    /// Raise to a power, and reduce by the modulus if there is one.
    #[sig(base, exp, mod = None)]
    fn pow(base: &Object, exponent: &Object, modulus: Option<&Object>) -> PyResult<Obj> {
        base.power(exponent, modulus.unwrap_or(none()))
    }

    /// Round to a number of decimal places, or to an integer.
    #[sig(number, ndigits = None)]
    fn round(number: &Object, places: Option<&Object>) -> PyResult<Obj> {
        let rounded = number.call_special_opt(name!("__round__"), places.as_slice())?;
        rounded.ok_or_else(|| error!(TypeError, "type {} doesn't define __round__ method", number.type_name()))
    }

    /// Format a value by a specification.
    #[sig(value, format_spec = _, /)]
    fn format(value: &Object, spec: Option<&Str>) -> PyResult<Ref<Str>> {
        value.format(spec.unwrap_or(name!("")))
    }

    /// Give an object's hash. Equal objects have equal hashes.
    fn hash(obj: &Object) -> PyResult<isize> {
        obj.hash()
    }

    /// Give a number that no other object has while this one lives.
    fn id(obj: &Object) -> usize {
        obj.id()
    }

    /// Tell whether an object is an instance of a class, or of any in a tuple or union.
    fn isinstance(obj: &Object, class_or_tuple: &Object) -> PyResult<bool> {
        obj.is_instance(class_or_tuple)
    }

    /// Tell whether a class derives from another, or from any in a tuple or union.
    fn issubclass(cls: &Object, class_or_tuple: &Object) -> PyResult<bool> {
        cls.is_subclass(class_or_tuple)
    }

    /// Give the number of items in a container.
    fn len(obj: &Object) -> PyResult<usize> {
        obj.length()
    }

    /// Give the text that stands for an object.
    fn repr(obj: &Object) -> PyResult<Ref<Str>> {
        obj.repr()
    }
}
