//! What Python can do with an array.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::runtime::error::no_memory;
use krait_object::runtime::hooks::{audit, import_from, warn};
use krait_object::types::buffer::RawBuffer;
use krait_object::types::generic_alias::alias;
use krait_object::types::sequence::{Limit, Subscript};
use krait_object::types::slice::{Selection, position};

use super::item::{ItemType, Kind, character};
use super::{Array, ArrayIterator, ArrayIteratorFields};

/// `tofile` writes this many bytes at a time.
const BLOCK_SIZE: usize = 64 * 1024;

impl Array {
    pub(super) fn filled(class: &Type, item: &'static ItemType, source: &Object) -> PyResult<Ref<Array>> {
        let (array, other, code) = (Array::empty(class, item)?, source.downcast::<Array>(), char::from(item.code));
        match (source.downcast::<Str>(), other) {
            (Some(text), _) if item.kind == Kind::Character => array.fromunicode(text)?,
            (Some(_), _) => raise!(TypeError, "cannot use a str to initialize an array with typecode '{code}'"),
            (_, Some(other)) if other.item.code == item.code => array.extend(other)?,
            (_, Some(other)) if other.item.kind == Kind::Character && item.kind != Kind::Character => {
                raise!(TypeError, "cannot use a unicode array to initialize an array with typecode '{code}'")
            }
            _ if source.is_a::<Bytes>() || source.is_a::<ByteArray>() => array.frombytes(source.buffer()?)?,
            _ => source.for_each_item(|value| array.append(&value))?,
        }
        Ok(array)
    }

    fn find(&self, wanted: &Object, start: usize, stop: usize) -> PyResult<Option<usize>> {
        for index in start..stop {
            let Some(value) = self.value_at(index)? else { break };
            if value.equals(wanted)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    fn require_characters(&self, method: &str) -> PyResult<()> {
        if self.item.kind != Kind::Character {
            raise!(ValueError, "{method}() may only be called on unicode type arrays ('u' or 'w')");
        }
        Ok(())
    }

    /// Check the other operand of an operation that takes only arrays of the same type.
    fn same_kind<'a>(&self, other: &'a Object, complaint: impl FnOnce(String) -> String) -> PyResult<&'a Array> {
        match other.downcast::<Array>() {
            Some(other) if other.item.code == self.item.code => Ok(other),
            Some(_) => raise!(TypeError, "bad argument type for built-in operation"),
            None => Err(exc::TypeError.raise_with(complaint(other.type_name()))),
        }
    }

    fn select(&self, selection: Selection) -> PyResult<Ref<Array>> {
        let data = self.store.pin();
        if let Some(items) = selection.contiguous() {
            return self.with_data(&data[self.bytes_of(items)]);
        }
        let selected = self.with_data(&[])?;
        selected.store.resize(selection.len * self.item.size)?;
        for (out, index) in selected.store.pin().chunks_exact_mut(self.item.size).zip(selection.indices()) {
            out.copy_from_slice(&data[self.bytes_of(index..index + 1)]);
        }
        Ok(selected)
    }

    fn delete(&self, selection: Selection) -> PyResult<()> {
        let Some(lowest) = selection.indices().min() else { return Ok(()) };
        self.check_resizable()?;
        let (step, length) = (selection.step.unsigned_abs(), self.len());
        for gone in 0..selection.len {
            let index = lowest + gone * step;
            let end = if gone + 1 == selection.len { length } else { index + step };
            self.store.pin().copy_within(self.bytes_of(index + 1..end), (index - gone) * self.item.size);
        }
        self.store.resize((length - selection.len) * self.item.size)
    }

    fn assign(&self, selection: Selection, data: &[u8]) -> PyResult<()> {
        let (given, wanted) = (data.len() / self.item.size, selection.len);
        match selection.contiguous().filter(|_| selection.step == 1) {
            Some(items) => return self.splice(items, data),
            None if given == 0 => return self.delete(selection),
            None if given != wanted => {
                raise!(ValueError, "attempt to assign array of size {given} to extended slice of size {wanted}")
            }
            None => {}
        }
        for (index, bytes) in selection.indices().zip(data.chunks_exact(self.item.size)) {
            self.store.pin()[self.bytes_of(index..index + 1)].copy_from_slice(bytes);
        }
        Ok(())
    }
}

#[pymethods]
impl Array {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<Array>> {
        if class.lookup(name!("__init__")).zip(Array::BUILTIN.lookup(name!("__init__"))).is_some_and(|(a, b)| a.is(&b))
        {
            args.without_keywords("array.array")?;
        }
        let given = Args::new(args.positional()).between("array", 1, 2)?;
        let item = ItemType::named(given[0], "array() argument 1")?;
        if item.code == b'u' {
            warn(exc::DeprecationWarning, "The 'u' type code is deprecated and will be removed in Python 3.16")?;
        }
        audit("array.__new__", &[given[0], given.get(1).copied().unwrap_or(none())])?;
        given.get(1).map_or_else(|| Array::empty(class, item), |source| Array::filled(class, item, source))
    }

    #[classmethod]
    fn __class_getitem__(class: &Type, arguments: &Object) -> PyResult<Obj> {
        alias(class, arguments)
    }

    #[getter]
    fn typecode(&self) -> Ref<Str> {
        Str::from_char(self.item.code.into())
    }

    #[getter]
    fn itemsize(&self) -> usize {
        self.item.size
    }

    fn __len__(&self) -> usize {
        self.len()
    }

    fn __iter__(&self) -> Ref<ArrayIterator> {
        ArrayIteratorFields { array: Field::new(self.to_ref()), index: Cell::new(0) }.alloc()
    }

    fn __item__(&self, index: isize) -> PyResult<Obj> {
        self.value_at(index as usize)?.ok_or_else(|| error!(IndexError, "array index out of range"))
    }

    fn __set_item__(&self, index: isize, value: Option<&Object>) -> PyResult<()> {
        match (value, index as usize) {
            (Some(value), index) => self.store_at(index, value),
            (None, index) if index < self.len() => self.splice(index..index + 1, &[]),
            (None, _) => raise!(IndexError, "array assignment index out of range"),
        }
    }

    fn __getitem__(&self, key: &Object) -> PyResult<Obj> {
        match Subscript::read(key, "array")? {
            Subscript::Index(index) => self.__item__(if index < 0 { index + self.len() as isize } else { index }),
            Subscript::Slice(bounds) => self.select(bounds.select(self.len())).map(Ref::into_obj),
        }
    }

    fn __setitem__(&self, key: &Object, value: Option<&Object>) -> PyResult<()> {
        let selection = match Subscript::read(key, "array")? {
            Subscript::Index(index @ ..0) => return self.__set_item__(index + self.len() as isize, value),
            Subscript::Index(index) => return self.__set_item__(index, value),
            Subscript::Slice(bounds) => bounds.select(self.len()),
        };
        let Some(value) = value else { return self.assign(selection, &[]) };
        let other = self.same_kind(value, |found| format!("can only assign array (not \"{found}\") to array slice"))?;
        self.using(other, |data| self.assign(selection, data))
    }

    fn __contains__(&self, value: &Object) -> PyResult<bool> {
        Ok(self.find(value, 0, usize::MAX)?.is_some())
    }

    fn __concat__(&self, other: &Object) -> PyResult<Ref<Array>> {
        let other = self.same_kind(other, |found| format!("can only append array (not \"{found}\") to array"))?;
        let joined = self.__copy__()?;
        joined.append_bytes(&other.store.pin()).map(|()| joined)
    }

    fn __iconcat__(&self, other: &Object) -> PyResult<Obj> {
        if !other.is_a::<Array>() {
            raise!(TypeError, "can only extend array with array (not \"{}\")", other.type_name());
        }
        self.extend(other).map(|()| self.to_obj())
    }

    fn __repeat__(&self, count: isize) -> PyResult<Ref<Array>> {
        let repeated = self.__copy__()?;
        repeated.repeat_in_place(count).map(|()| repeated)
    }

    fn __irepeat__(&self, count: isize) -> PyResult<Obj> {
        self.repeat_in_place(count).map(|()| self.to_obj())
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        let Some(other) = other.downcast::<Array>() else { return Ok(not_implemented().to_obj()) };
        let is_bitwise = self.item.code == other.item.code && self.item.kind != Kind::Float;
        if op.is_equality() && (is_bitwise || self.len() != other.len()) {
            return Ok(op.by_equality(Some(is_bitwise && *self.store.pin() == *other.store.pin())));
        }
        for (left, right) in self.values().zip(other.values()) {
            let (left, right) = (left?, right?);
            if !left.equals(&right)? {
                return left.compare(&right, op);
            }
        }
        Ok(op.holds(self.len().cmp(&other.len())).into_py())
    }

    fn __repr__(&self) -> PyResult<String> {
        let (class, code) = (self.class().name(), char::from(self.item.code));
        let content = match self.item.kind {
            _ if self.store.is_empty() => return Ok(format!("{class}('{code}')")),
            Kind::Character => self.tounicode()?.repr()?,
            _ => self.tolist()?.repr()?,
        };
        Ok(format!("{class}('{code}', {content})"))
    }

    fn __buffer__(&self, view: &mut RawBuffer, flags: i32) -> PyResult<()> {
        self.store.export(self, view, flags)?;
        view.describe_items(self.item.format, self.item.size, flags);
        Ok(())
    }

    fn __release_buffer__(&self, view: &mut RawBuffer) {
        self.store.release(view);
    }

    /// Add a value at the end.
    pub fn append(&self, value: &Object) -> PyResult<()> {
        self.item.with_bytes(self.item.encode(value)?, |bytes| self.append_bytes(bytes))
    }

    /// Add the items of an iterable, or of an array of the same type.
    fn extend(&self, items: &Object) -> PyResult<()> {
        match items.downcast::<Array>() {
            Some(other) if other.item.code == self.item.code => self.using(other, |data| self.append_bytes(data)),
            Some(_) => raise!(TypeError, "can only extend with array of same kind"),
            None => items.for_each_item(|value| self.append(&value)),
        }
    }

    /// Put a value before an index.
    fn insert(&self, index: isize, value: &Object) -> PyResult<()> {
        let bits = self.item.encode(value)?;
        let index = Limit(index).resolve(self.len()).min(self.len());
        self.item.with_bytes(bits, |bytes| self.splice(index..index, bytes))
    }

    /// Remove and give the item at an index.
    #[sig(i = -1, /)]
    fn pop(&self, index: isize) -> PyResult<Obj> {
        if self.store.is_empty() {
            raise!(IndexError, "pop from empty array");
        }
        let index = position(index, self.len()).ok_or_else(|| error!(IndexError, "pop index out of range"))?;
        let value = self.__item__(index as isize)?;
        self.splice(index..index + 1, &[]).map(|()| value)
    }

    /// Remove the first item that equals the value.
    fn remove(&self, value: &Object) -> PyResult<()> {
        match self.find(value, 0, usize::MAX)? {
            Some(index) if index < self.len() => self.splice(index..index + 1, &[]),
            Some(_) => Ok(()),
            None => raise!(ValueError, "array.remove(x): x not in array"),
        }
    }

    /// Remove every item.
    fn py_clear(&self) -> PyResult<()> {
        self.splice(0..self.len(), &[])
    }

    /// Give the number of items that equal the value.
    fn count(&self, value: &Object) -> PyResult<usize> {
        self.values().try_fold(0, |found, item| Ok(found + usize::from(item?.equals(value)?)))
    }

    /// Give the index of the first item that equals the value.
    fn index(&self, value: &Object, start: Option<Limit>, stop: Option<Limit>) -> PyResult<usize> {
        let resolve = |limit: Limit| limit.resolve(self.len());
        let found = self.find(value, start.map_or(0, resolve), stop.map_or(usize::MAX, resolve))?;
        found.ok_or_else(|| error!(ValueError, "array.index(x): x not in array"))
    }

    /// Reverse the order of the items.
    fn reverse(&self) {
        self.store.pin().reverse();
        self.byteswap();
    }

    /// Reverse the bytes of each item.
    pub fn byteswap(&self) {
        self.store.pin().chunks_exact_mut(self.item.size).for_each(<[u8]>::reverse);
    }

    /// Give the address of the items and their number.
    fn buffer_info(&self) -> (usize, usize) {
        (if self.store.is_empty() { 0 } else { self.store.pin().as_ptr().addr() }, self.len())
    }

    /// Add the items whose machine form is these bytes.
    fn frombytes(&self, buffer: Buffer) -> PyResult<()> {
        if buffer.item_size() != 1 {
            raise!(TypeError, "a bytes-like object is required");
        }
        if !buffer.len().is_multiple_of(self.item.size) {
            raise!(ValueError, "bytes length not a multiple of item size");
        }
        self.append_bytes(&buffer)
    }

    /// Give the machine form of the items.
    fn tobytes(&self) -> Ref<Bytes> {
        Bytes::new(&self.store.pin())
    }

    /// Add n items from a binary file.
    fn fromfile(&self, f: &Object, n: isize) -> PyResult<()> {
        let count = usize::try_from(n).map_err(|_| error!(ValueError, "negative count"))?;
        let size =
            count.checked_mul(self.item.size).filter(|&size| size <= isize::MAX as usize).ok_or_else(no_memory)?;
        let data = f.call_method(name!("read"), &[&size.into_py()])?;
        let Some(data) = data.downcast::<Bytes>() else { raise!(TypeError, "read() didn't return bytes") };
        self.frombytes(data.buffer()?)?;
        if data.len() != size {
            raise!(EOFError, "read() didn't return enough bytes");
        }
        Ok(())
    }

    /// Write the machine form of the items to a binary file.
    fn tofile(&self, f: &Object) -> PyResult<()> {
        for start in (0..self.store.len()).step_by(BLOCK_SIZE) {
            let end = self.store.len().min(start + BLOCK_SIZE);
            let Some(block) = self.store.pin().get(start..end).map(Bytes::new) else { break };
            f.call_method(name!("write"), &[&block])?;
        }
        Ok(())
    }

    /// Add all the items of a list, or none if one does not fit.
    fn fromlist(&self, list: &Object) -> PyResult<()> {
        let Some(list) = list.downcast::<List>() else { raise!(TypeError, "arg must be list") };
        let (added, count) = (self.with_data(&[])?, list.len());
        for value in list.items() {
            added.append(&value)?;
            if list.len() != count {
                raise!(RuntimeError, "list changed size during iteration");
            }
        }
        self.extend(&added)
    }

    /// Give the items as a list.
    fn tolist(&self) -> PyResult<Ref<List>> {
        let list = List::with_capacity(self.len())?;
        self.values().try_for_each(|value| list.push(value?)).map(|()| list)
    }

    /// Add the characters of a string.
    fn fromunicode(&self, text: &Str) -> PyResult<()> {
        self.require_characters("fromunicode")?;
        self.append_bytes(&text.chars().flat_map(u32::to_ne_bytes).collect::<Vec<_>>())
    }

    /// Give the characters as a string.
    fn tounicode(&self) -> PyResult<Ref<Str>> {
        self.require_characters("tounicode")?;
        let codes = self.store.pin().chunks_exact(self.item.size).map(character).collect::<PyResult<Vec<_>>>()?;
        Ok(Str::from_units(&codes))
    }

    fn __copy__(&self) -> PyResult<Ref<Array>> {
        self.with_data(&self.store.pin())
    }

    fn __deepcopy__(&self, _memo: &Object) -> PyResult<Ref<Array>> {
        self.__copy__()
    }

    fn __sizeof__(&self) -> usize {
        self.class().basic_size() + self.store.allocated().saturating_sub(1)
    }

    fn __reduce_ex__(&self, protocol: &Int) -> PyResult<Obj> {
        let state = self.getattr_opt(name!("__dict__"))?;
        // Older protocols are for Python 2, which cannot read bytes as bytes.
        if protocol.extract::<i64>()? < 3 {
            return Ok((self.class(), (self.typecode(), self.tolist()?), state).into_py());
        }
        let arguments = (self.class(), self.typecode(), self.item.machine_format(), self.tobytes());
        Ok((import_from("array", "_array_reconstructor")?, arguments, state).into_py())
    }
}
