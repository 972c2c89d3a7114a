//! `array`: compact sequences of numbers or characters. This file has their storage, iterator and unpickling.

mod item;
mod methods;

use std::cell::Cell;
use std::ops::Range;

use krait_object::prelude::*;
use krait_object::runtime::hooks::import_from;
use krait_object::types::buffer::ByteStore;
use krait_object::types::sequence_iterator::{reduce_iterator, saved_index};

use crate::scalar::{NATIVE_IS_LITTLE, write_bits};
use item::{ItemType, Kind, MACHINE_FORMATS, TYPES};

pub const MODULE: NativeModule = NativeModule { name: "array", doc: "Compact sequences of basic values.", init };

fn init(module: &Module) -> PyResult<()> {
    module.add_class::<Array>()?;
    module.add("ArrayType", Array::BUILTIN)?;
    module.add("typecodes", TYPES.iter().map(|item| char::from(item.code)).collect::<String>())?;
    import_from("collections.abc", "MutableSequence")?.call_method(name!("register"), &[Array::type_object()])?;
    module.add_functions(Functions::FUNCTIONS)
}

/// A list of values of one C type, which a character from `typecodes` names, perhaps filled from an iterable or bytes.
#[pyclass(name = "array.array", doc, weakref, subclassable, unhashable, flags = flags::SEQUENCE)]
pub struct Array {
    #[untraced]
    item: &'static ItemType,
    store: ByteStore,
}

impl Array {
    fn empty(class: &Type, item: &'static ItemType) -> PyResult<Ref<Array>> {
        ArrayFields { item, store: ByteStore::default() }.alloc_as(class)
    }

    /// A plain array of the same type of item.
    fn with_data(&self, data: &[u8]) -> PyResult<Ref<Array>> {
        Ok(ArrayFields { item: self.item, store: ByteStore::copy_of(data)? }.alloc())
    }

    #[inline(always)]
    fn len(&self) -> usize {
        self.store.len() >> self.item.size.trailing_zeros()
    }

    #[inline(always)]
    fn bytes_of(&self, items: Range<usize>) -> Range<usize> {
        items.start * self.item.size..items.end * self.item.size
    }

    #[inline(always)]
    fn value_at(&self, index: usize) -> PyResult<Option<Obj>> {
        (index < self.len()).then(|| self.item.decode(&self.store.pin()[self.bytes_of(index..index + 1)])).transpose()
    }

    /// Each item, allowing for changes on the way.
    fn values(&self) -> impl Iterator<Item = PyResult<Obj>> {
        (0..).map_while(|index| self.value_at(index).transpose())
    }

    #[inline(always)]
    fn store_at(&self, index: usize, value: &Object) -> PyResult<()> {
        let out_of_range = || error!(IndexError, "array assignment index out of range");
        if index >= self.len() {
            return Err(out_of_range());
        }
        let bits = self.item.encode(value)?;
        let mut data = self.store.pin();
        write_bits(data.get_mut(self.bytes_of(index..index + 1)).ok_or_else(out_of_range)?, bits, NATIVE_IS_LITTLE);
        Ok(())
    }

    #[inline]
    fn check_resizable(&self) -> PyResult<()> {
        if self.store.is_exported() {
            raise!(BufferError, "cannot resize an array that is exporting buffers");
        }
        Ok(())
    }

    /// Put `data` in place of some items.
    fn splice(&self, items: Range<usize>, data: &[u8]) -> PyResult<()> {
        let bytes = self.bytes_of(items);
        if bytes.len() != data.len() {
            self.check_resizable()?;
        }
        self.store.splice(bytes, data)
    }

    #[inline]
    fn append_bytes(&self, data: &[u8]) -> PyResult<()> {
        if !data.is_empty() {
            self.check_resizable()?;
        }
        self.store.extend(data)
    }

    /// Pass `work` the bytes of `other`, or a copy if it is this array, which must stay free to resize.
    fn using<T>(&self, other: &Array, work: impl FnOnce(&[u8]) -> PyResult<T>) -> PyResult<T> {
        if self.is(other) {
            let copy = ByteStore::copy_of(&other.store.pin())?;
            return work(&copy.pin());
        }
        work(&other.store.pin())
    }

    fn repeat_in_place(&self, count: isize) -> PyResult<()> {
        let once = self.store.len();
        let total = krait_object::types::sequence::repeated_length(once, count)?;
        if total != once {
            self.check_resizable()?;
        }
        self.store.resize(total)?;
        let (mut data, mut done) = (self.store.pin(), once);
        while done < total {
            let more = done.min(total - done);
            data.copy_within(..more, done);
            done += more;
        }
        Ok(())
    }
}

#[pyclass(name = "array.arrayiterator", gc)]
struct ArrayIterator {
    /// Empty once exhausted.
    array: Field<Array>,
    index: Cell<usize>,
}

#[pymethods]
impl ArrayIterator {
    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let value = self.array.get().map_or(Ok(None), |array| array.value_at(self.index.get()))?;
        match value {
            Some(_) => self.index.update(|index| index + 1),
            None => self.array.clear(),
        }
        Ok(value)
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        reduce_iterator("iter", Tuple::empty(), || Some((self.array.get()?, self.index.get())))
    }

    fn __setstate__(&self, state: &Object) -> PyResult<()> {
        let index = saved_index(state)?.max(0) as usize;
        self.index.set(index.min(self.array.get().map_or(0, |array| array.len())));
        Ok(())
    }
}

#[pyfunctions]
impl Functions {
    /// Make an array again from the bytes in a pickle, which another kind of machine may have written.
    fn _array_reconstructor(class: &Object, typecode: &Object, format: i32, items: &Object) -> PyResult<Ref<Array>> {
        let Some(class) = class.downcast::<Type>() else {
            raise!(TypeError, "first argument must be a type object, not {}", class.type_name());
        };
        if !class.is_subtype(Array::type_object()) {
            raise!(TypeError, "{} is not a subtype of array.array", class.full_name());
        }
        let item = ItemType::named(typecode, "_array_reconstructor() argument 2")?;
        let Some(&(kind, size, is_little)) = MACHINE_FORMATS.get(format as usize) else {
            raise!(ValueError, "third argument must be a valid machine format code.");
        };
        let Some(data) = items.downcast().map(Bytes::as_slice) else {
            raise!(TypeError, "fourth argument should be bytes, not {}", items.type_name());
        };
        if data.len() % size != 0 {
            raise!(ValueError, "string length is not a multiple of itemsize");
        }
        if item.machine_format() == Some(format as usize) {
            return Array::filled(class, item, items);
        }
        if kind == Kind::Character {
            let encoding = format!("utf-{}-{}", size * 8, if is_little { "le" } else { "be" });
            return Array::filled(
                class,
                item,
                &*Str::BUILTIN.call(&[items, &Str::new(&encoding), name!("surrogatepass")])?,
            );
        }
        let stored = TYPES.iter().rfind(|stored| (stored.kind, stored.size) == (kind, size)).unwrap_or(item);
        let array = Array::filled(class, stored, items)?;
        if is_little != NATIVE_IS_LITTLE {
            array.byteswap();
        }
        // Integers keep their width, even if that changes the type code.
        if kind == Kind::Float { Array::filled(class, item, &array) } else { Ok(array) }
    }
}
