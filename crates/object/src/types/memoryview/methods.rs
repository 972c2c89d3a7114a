//! The methods of `memoryview`.

use std::cell::Cell;

use super::item::Item;
use super::{Layout, MOST_DIMENSIONS, MemoryView, plain_format, state};
use crate::prelude::*;
use crate::runtime::hooks;
use crate::types::buffer::{Extents, Order, RawBuffer, request};
use crate::types::slice::{Slice, position, slice_index};

/// What a subscript asks for.
enum Key<'a> {
    Indices(Extents),
    Slice(&'a Slice),
}

fn parse_key(key: &Object, is_assignment: bool) -> PyResult<Key<'_>> {
    let parts = key.downcast::<Tuple>().map_or(std::slice::from_ref(&key), Tuple::as_slice);
    match key.downcast::<Slice>() {
        Some(slice) => Ok(Key::Slice(slice)),
        None if parts.iter().all(|part| part.has_index()) => {
            parts.iter().map(|part| part.to_isize(exc::IndexError)).collect::<PyResult<_>>().map(Key::Indices)
        }
        None if !parts.iter().all(|part| part.is_a::<Slice>()) => raise!(TypeError, "memoryview: invalid slice key"),
        None if is_assignment => Err(only_one_axis()),
        None => raise!(NotImplementedError, "multi-dimensional slicing is not implemented"),
    }
}

fn only_one_axis() -> Raised {
    error!(NotImplementedError, "memoryview slice assignments are currently restricted to ndim = 1")
}

/// The nested lists of the items whose addresses come next.
///
/// # Safety
/// There must be such an item at each address.
unsafe fn nest(item: Item, shape: &[isize], addresses: &mut dyn Iterator<Item = *mut u8>) -> PyResult<Obj> {
    let Some((&extent, inner)) = shape.split_first() else {
        // SAFETY: the caller's promise.
        return Ok(addresses.next().map(|address| unsafe { item.read(address) }).into_py());
    };
    let list = List::new();
    list.reserve(extent as usize)?;
    // SAFETY: the caller's promise.
    (0..extent).try_for_each(|_| list.push(unsafe { nest(item, inner, addresses) }?))?;
    Ok(list.into_obj())
}

/// The value of an item in any format, which `struct` reads if it is not a simple one.
///
/// # Safety
/// `address` must be that of one of the view's items.
unsafe fn value_at(view: &RawBuffer, address: *const u8) -> PyResult<Obj> {
    // SAFETY: the caller's promise.
    let bytes = unsafe {
        match Item::try_of(view) {
            Some(item) => return Ok(item.read(address)),
            None => Bytes::new(std::slice::from_raw_parts(address, view.item_size())),
        }
    };
    let values = hooks::import_from("struct", "unpack")?.call(&[&Bytes::new(view.format().to_bytes()), &bytes])?;
    if values.length()? == 1 { values.get_at(0) } else { Ok(values) }
}

fn have_same_shape(ours: &RawBuffer, theirs: &RawBuffer) -> bool {
    let (ours, theirs) = (ours.shape(), theirs.shape());
    let counted = ours.iter().position(|&extent| extent == 0).map_or(ours.len(), |empty| empty + 1);
    ours.len() == theirs.len() && ours[..counted] == theirs[..counted]
}

fn are_equal(ours: &RawBuffer, theirs: &RawBuffer) -> PyResult<bool> {
    if !have_same_shape(ours, theirs) {
        return Ok(false);
    }
    if let (Some(left), Some(right)) = (Item::try_of(ours), Item::try_of(theirs))
        && (left.format == right.format && left.compares_by_bytes())
        && (ours.is_contiguous(Order::C) && theirs.is_contiguous(Order::C))
    {
        // SAFETY: both are contiguous.
        return Ok(unsafe { ours.bytes().as_ref() == theirs.bytes().as_ref() });
    }
    for (left, right) in ours.addresses(Order::C).zip(theirs.addresses(Order::C)) {
        // SAFETY: each address comes from its own view.
        let values = unsafe { value_at(ours, left).and_then(|left| Ok((left, value_at(theirs, right)?))) };
        // A format that `struct` does not know equals nothing.
        match values.catching(exc::Exception)? {
            Some((left, right)) if left.satisfies(CompareOp::Eq, &right)? => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

fn parse_shape(shape: &Object) -> PyResult<Extents> {
    if !shape.is_a::<List>() && !shape.is_a::<Tuple>() {
        raise!(TypeError, "shape must be a list or a tuple");
    }
    let shape = shape.to_tuple()?;
    if shape.len() > MOST_DIMENSIONS {
        raise!(ValueError, "memoryview: number of dimensions must not exceed {MOST_DIMENSIONS}");
    }
    let extent = |extent: &Object| match extent.is_a::<Int>().then(|| extent.extract()).transpose()? {
        Some(extent @ 1..) => Ok(extent),
        Some(_) => raise!(ValueError, "memoryview.cast(): elements of shape must be integers > 0"),
        None => raise!(TypeError, "memoryview.cast(): elements of shape must be integers"),
    };
    shape.iter().map(extent).collect()
}

impl MemoryView {
    /// The kind and the address of the item with these indices.
    fn locate(&self, indices: &mut [isize]) -> PyResult<(Item, *mut u8)> {
        let view = self.live()?;
        let (item, shape, given) = (Item::of(view)?, view.shape(), indices.len());
        match shape.len() {
            0 if given > 0 => raise!(TypeError, "invalid indexing of 0-dim memory"),
            axes if axes < given => raise!(TypeError, "cannot index {axes}-dimension view with {given}-element tuple"),
            2.. if given == 1 => raise!(NotImplementedError, "multi-dimensional sub-views are not implemented"),
            axes if axes > given => raise!(NotImplementedError, "sub-views are not implemented"),
            _ => {}
        }
        for (axis, index) in indices.iter_mut().enumerate() {
            let Some(position) = position(*index, shape[axis] as usize) else {
                raise!(IndexError, "index out of bounds on dimension {}", axis + 1);
            };
            *index = position as isize;
        }
        // SAFETY: there is an index for each axis, and each is in range.
        Ok((item, unsafe { view.locate(indices, &view.strides()) }))
    }

    fn item_at(&self, indices: &mut [isize]) -> PyResult<Obj> {
        // SAFETY: `locate` gives the address of such an item.
        self.locate(indices).map(|(item, address)| unsafe { item.read(address) })
    }

    fn sliced(&self, slice: &Slice) -> PyResult<Ref<MemoryView>> {
        let Some(&extent) = self.live()?.shape().first() else { raise!(TypeError, "invalid indexing of 0-dim memory") };
        // The whole is taken first, since reading the slice may release this view.
        let whole = if slice_is_plain(slice) { self.to_ref() } else { MemoryView::of(self)? };
        let selection = slice.bounds()?.select(extent as usize);
        whole.derive(Layout::of(whole.live()?).select(selection))
    }

    fn assign_slice(&self, slice: &Slice, value: &Object) -> PyResult<()> {
        if self.live()?.dimensions() > 1 {
            return Err(only_one_axis());
        }
        let (source, part) = (value.buffer_view(request::FULL)?, self.sliced(slice)?);
        self.live()?;
        let target = part.live()?;
        let is_alike =
            plain_format(target.format()) == plain_format(source.format()) && target.item_size == source.item_size;
        if !is_alike || !have_same_shape(target, &source) {
            raise!(ValueError, "memoryview assignment: lvalue and rvalue have different structures");
        }
        if target.is_contiguous(Order::C) && source.is_contiguous(Order::C) {
            // SAFETY: both are contiguous, and have the same size.
            unsafe { target.bytes().cast::<u8>().copy_from(source.bytes().cast(), target.byte_len()) };
            return Ok(());
        }
        let copy = source.to_bytes(Order::C)?;
        for (address, item) in target.addresses(Order::C).zip(copy.as_slice().chunks(target.item_size().max(1))) {
            // SAFETY: the target has an item of that size at each address.
            unsafe { address.copy_from_nonoverlapping(item.as_ptr(), item.len()) };
        }
        Ok(())
    }

    /// The positions in a range whose items equal `value`.
    fn matches(&self, value: &Object, range: std::ops::Range<isize>) -> impl Iterator<Item = PyResult<isize>> {
        let test = move |index| Ok(self.item_at(&mut [index])?.equals(value)?.then_some(index));
        range.map(test).filter_map(Result::transpose)
    }
}

/// Whether reading the slice runs no Python code.
fn slice_is_plain(slice: &Slice) -> bool {
    [&slice.start, &slice.stop, &slice.step].iter().all(|bound| bound.is_none() || bound.is_a::<Int>())
}

#[pymethods]
impl MemoryView {
    #[sig(object)]
    fn __new__(_class: &Type, object: &Object) -> PyResult<Ref<MemoryView>> {
        MemoryView::of(object)
    }

    /// Return a view that asks `object` for its memory with these flags.
    #[classmethod]
    #[sig(object, flags)]
    fn _from_flags(_class: &Type, object: &Object, flags: i32) -> PyResult<Ref<MemoryView>> {
        MemoryView::with_request(object, flags)
    }

    #[classmethod]
    fn __class_getitem__(class: &Type, item: &Object) -> PyResult<Obj> {
        crate::types::generic_alias::alias(class, item)
    }

    fn __repr__(&self) -> String {
        format!("<{}memory at {:#x}>", if self.is_released() { "released " } else { "" }, self.id())
    }

    fn __buffer__(&self, view: &mut RawBuffer, flags: i32) -> PyResult<()> {
        self.export(view, flags)
    }

    pub(crate) fn __release_buffer__(&self, _view: &mut RawBuffer) {
        self.exports.update(|count| count - 1);
    }

    fn __enter__(&self) -> PyResult<Obj> {
        self.live().map(|_| self.to_obj())
    }

    #[sig(*exc_info)]
    fn __exit__(&self, _exc_info: &[&Object]) -> PyResult<()> {
        self.py_release()
    }

    /// Give the memory back to its owner.
    pub fn py_release(&self) -> PyResult<()> {
        match self.exports.get() {
            0 => self.detach(),
            1 => raise!(BufferError, "memoryview has 1 exported buffer"),
            count => raise!(BufferError, "memoryview has {count} exported buffers"),
        }
        Ok(())
    }

    fn __len__(&self) -> PyResult<usize> {
        let extent = self.live()?.shape().first().map(|&extent| extent as usize);
        extent.ok_or_else(|| error!(TypeError, "0-dim memory has no length"))
    }

    fn __item__(&self, index: isize) -> PyResult<Obj> {
        self.item_at(&mut [index])
    }

    fn __getitem__(&self, key: &Object) -> PyResult<Obj> {
        if let Some(index) = key.as_small_int() {
            return self.item_at(&mut [index as isize]);
        }
        if self.live()?.dimensions() == 0 && key.is(ellipsis()) {
            return Ok(self.to_obj());
        }
        match parse_key(key, false)? {
            Key::Indices(mut indices) => self.item_at(&mut indices),
            Key::Slice(slice) => self.sliced(slice).map(Ref::into_obj),
        }
    }

    fn __setitem__(&self, key: &Object, value: Option<&Object>) -> PyResult<()> {
        let view = self.live()?;
        let item = Item::of(view)?;
        if view.is_read_only() {
            raise!(TypeError, "cannot modify read-only memory");
        }
        let Some(value) = value else { raise!(TypeError, "cannot delete memory") };
        let is_whole = view.dimensions() == 0 && key.is(ellipsis());
        let mut indices = match if is_whole { Key::Indices(Extents::new()) } else { parse_key(key, true)? } {
            Key::Indices(indices) => indices,
            Key::Slice(slice) => return self.assign_slice(slice, value),
        };
        let (address, bits) = (self.locate(&mut indices)?.1, item.pack(value)?);
        // SAFETY: the address is that of such an item, for as long as the view is not released.
        self.live().map(|_| unsafe { item.write(address, bits) })
    }

    fn __iter__(&self) -> PyResult<Ref<MemoryIterator>> {
        match self.live()?.dimensions() {
            0 => raise!(TypeError, "invalid indexing of 0-dim memory"),
            1 => Item::of(self.live()?)?,
            _ => raise!(NotImplementedError, "multi-dimensional sub-views are not implemented"),
        };
        Ok(MemoryIteratorFields { view: Field::new(self.to_ref()), index: Cell::new(0), len: self.__len__()? }.alloc())
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        if !op.is_equality() || self.is_released() || other.downcast().is_some_and(MemoryView::is_released) {
            return Ok(op.by_equality(Some(self.is(other))));
        }
        let equal = self.pinned(|ours| match other.downcast::<MemoryView>() {
            Some(other) => other.pinned(|theirs| are_equal(ours, theirs)).map(Some),
            None => {
                other.buffer_view(request::FULL).ignoring_errors().map(|theirs| are_equal(ours, &theirs)).transpose()
            }
        });
        Ok(op.by_equality(equal?))
    }

    fn __hash__(&self) -> PyResult<isize> {
        if self.hash.get() == -1 {
            self.hash.set(self.pinned(|view| {
                if !view.is_read_only() {
                    raise!(ValueError, "cannot hash writable memoryview object");
                }
                if !Item::try_of(view).is_some_and(Item::is_byte) {
                    raise!(ValueError, "memoryview: hashing is restricted to formats 'B', 'b' or 'c'");
                }
                view.exporter().map(Object::hash).transpose()?;
                Ok(view.to_bytes(Order::C)?.content_hash())
            })?);
        }
        Ok(self.hash.get())
    }

    /// Return a copy of the items, in C's order ('C'), Fortran's ('F'), or that of the memory ('A').
    #[sig(order = None)]
    fn tobytes(&self, order: Option<&str>) -> PyResult<Ref<Bytes>> {
        self.live()?.to_bytes(match order {
            Some("F") => Order::Fortran,
            Some("A") if self.has(state::FORTRAN_ORDER) => Order::Fortran,
            None | Some("A" | "C") => Order::C,
            Some(_) => raise!(ValueError, "order must be 'C', 'F' or 'A'"),
        })
    }

    /// Return two hexadecimal digits for each byte, with `sep` between groups of `bytes_per_sep`.
    #[sig(sep = _, bytes_per_sep = 1)]
    fn hex(&self, sep: Option<&Object>, bytes_per_sep: i32) -> PyResult<Ref<Str>> {
        self.pinned(|view| crate::types::bytes::to_hex(view.to_bytes(Order::C)?.as_slice(), sep, bytes_per_sep))
    }

    /// Return the items as a list, nested once for each further dimension.
    fn tolist(&self) -> PyResult<Obj> {
        // SAFETY: the addresses are those of the view's items.
        self.pinned(|view| unsafe { nest(Item::of(view)?, &view.shape(), &mut view.addresses(Order::C)) })
    }

    /// Return a view of the same memory that cannot be written to.
    fn toreadonly(&self) -> PyResult<Ref<MemoryView>> {
        self.derive(Layout { read_only: true, ..Layout::of(self.live()?) })
    }

    /// Return a view of the same bytes in another format, and perhaps another shape.
    #[sig(format, shape = _)]
    fn py_cast(&self, format: &Str, shape: Option<&Object>) -> PyResult<Ref<MemoryView>> {
        let old_shape = self.shareable()?.shape();
        if !self.has(state::C_ORDER) {
            raise!(TypeError, "memoryview: casts are restricted to C-contiguous views");
        }
        if (shape.is_some() || old_shape.len() != 1) && old_shape.contains(&0) {
            raise!(TypeError, "memoryview: cannot cast view with zeros in shape or strides");
        }
        let shape = shape.map(parse_shape).transpose()?;
        if old_shape.len() != 1 && shape.as_ref().is_some_and(|shape| shape.len() != 1) {
            raise!(TypeError, "memoryview: cast must be 1D -> ND or ND -> 1D");
        }
        let (format, view) = (format.encode("ascii", "strict")?, self.live()?);
        let code = format.as_slice().strip_prefix(b"@");
        let Some(item) = Item::named(code.unwrap_or(format.as_slice())) else {
            raise!(
                ValueError,
                "memoryview: destination format must be a native single character format prefixed with an optional '@'"
            );
        };
        if !item.is_byte() && !Item::try_of(view).is_some_and(Item::is_byte) {
            raise!(TypeError, "memoryview: cannot cast between two non-byte formats");
        }
        let item_size = item.size as isize;
        if view.len % item_size != 0 {
            raise!(TypeError, "memoryview: length is not a multiple of itemsize");
        }
        let shape = shape.unwrap_or_else(|| Extents::from_slice(&[view.len / item_size]));
        match shape.iter().try_fold(item_size, |len, &extent| len.checked_mul(extent)) {
            None => raise!(ValueError, "memoryview.cast(): product(shape) > SSIZE_MAX"),
            Some(len) if len != view.len => raise!(TypeError, "memoryview: product(shape) * itemsize != buffer size"),
            Some(_) => {}
        }
        let (format, strides) =
            (item.format[usize::from(code.is_none())..].as_ptr(), Order::C.strides(&shape, item_size));
        self.derive(Layout { format, item_size, shape, strides, suboffsets: None, ..Layout::of(view) })
    }

    /// Return the number of items equal to `value`.
    fn count(&self, value: &Object) -> PyResult<usize> {
        let len = self.__iter__()?.len;
        self.matches(value, 0..len as isize).try_fold(0, |count, found| found.map(|_| count + 1))
    }

    /// Return the first position of `value` within `[start:stop]`, or raise ValueError.
    fn index(&self, value: &Object, start: Option<&Object>, stop: Option<&Object>) -> PyResult<isize> {
        let (start, stop) =
            (slice_index(start.unwrap_or(none()), 0)?, slice_index(stop.unwrap_or(none()), isize::MAX)?);
        let len = match self.live()?.shape()[..] {
            [] => raise!(TypeError, "invalid lookup on 0-dim memory"),
            [len] => len,
            _ => raise!(NotImplementedError, "multi-dimensional lookup is not implemented"),
        };
        let clamp = |index: isize| if index < 0 { index + len } else { index }.clamp(0, len);
        let found = self.matches(value, clamp(start)..clamp(stop)).next();
        found.unwrap_or_else(|| raise!(ValueError, "memoryview.index(x): x not found"))
    }

    /// The object whose memory this is.
    #[getter]
    fn obj(&self) -> PyResult<Option<Obj>> {
        self.live().map(|view| view.exporter().map(crate::types::buffer::original_exporter))
    }

    /// The size of all the items together.
    #[getter]
    fn nbytes(&self) -> PyResult<usize> {
        self.live().map(|view| view.byte_len())
    }

    /// Whether writing is refused.
    #[getter]
    fn readonly(&self) -> PyResult<bool> {
        self.live().map(|view| view.is_read_only())
    }

    /// The size of one item.
    #[getter]
    fn itemsize(&self) -> PyResult<usize> {
        self.live().map(|view| view.item_size())
    }

    /// The `struct` format of one item.
    #[getter]
    fn py_format(&self) -> PyResult<Ref<Str>> {
        self.live().map(|view| Str::from_os(view.format().to_bytes()))
    }

    /// The number of dimensions.
    #[getter]
    fn ndim(&self) -> PyResult<usize> {
        self.live().map(|view| view.dimensions())
    }

    /// The number of items along each dimension.
    #[getter]
    fn shape(&self) -> PyResult<Ref<Tuple>> {
        self.live().map(|view| Tuple::collect(view.shape()))
    }

    /// The bytes from one item to the next, along each dimension.
    #[getter]
    fn strides(&self) -> PyResult<Ref<Tuple>> {
        self.live().map(|view| Tuple::collect(view.strides()))
    }

    /// For an array of pointers, what to add to each.
    #[getter]
    fn suboffsets(&self) -> PyResult<Ref<Tuple>> {
        self.live().map(|view| Tuple::collect(view.suboffsets().unwrap_or_default().iter().copied()))
    }

    /// Whether the items lie in C's order, without gaps.
    #[getter]
    fn c_contiguous(&self) -> PyResult<bool> {
        self.live().map(|_| self.has(state::C_ORDER))
    }

    /// Whether the items lie in Fortran's order, without gaps.
    #[getter]
    fn f_contiguous(&self) -> PyResult<bool> {
        self.live().map(|_| self.has(state::FORTRAN_ORDER))
    }

    /// Whether the items lie in either order, without gaps.
    #[getter]
    fn contiguous(&self) -> PyResult<bool> {
        self.live().map(|_| self.has(state::C_ORDER | state::FORTRAN_ORDER))
    }
}

#[pyclass(name = "memory_iterator", gc)]
pub struct MemoryIterator {
    view: Field<MemoryView>,
    index: Cell<usize>,
    len: usize,
}

#[pymethods]
impl MemoryIterator {
    fn __iter__(&self) -> Obj {
        self.to_obj()
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        if self.index.get() == self.len {
            self.view.clear();
        }
        let next = |view: Ref<MemoryView>| view.item_at(&mut [self.index.replace(self.index.get() + 1) as isize]);
        self.view.get().map(next).transpose()
    }
}
