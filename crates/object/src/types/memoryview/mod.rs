//! `memoryview`. Every view made from one export shares a [`Loan`], which ends when the last of them is released.

mod item;
mod methods;

use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, c_char};
use std::mem::offset_of;
use std::ptr::null_mut;

use super::buffer::{Order, RawBuffer, request};
use super::slice::Selection;
use super::weakref::WeakList;
use crate::heap::lifecycle;
use crate::prelude::*;

const MOST_DIMENSIONS: usize = 64;

/// Bits of `MemoryView::state`, with C's values.
mod state {
    pub const RELEASED: i32 = 1;
    pub const C_ORDER: i32 = 2;
    pub const FORTRAN_ORDER: i32 = 4;
    /// Its memory is about to go, so no other view may be made from it.
    pub const RESTRICTED: i32 = 0x20;
}

/// One export of an object's memory.
#[pyclass(name = "managedbuffer", manual_trace)]
struct Loan {
    _flags: i32,
    views: Cell<usize>,
    master: UnsafeCell<RawBuffer>,
}

#[pymethods]
impl Loan {}

impl Loan {
    fn empty() -> Ref<Loan> {
        LoanFields { _flags: 0, views: Cell::new(0), master: UnsafeCell::new(RawBuffer::empty()) }.alloc()
    }

    fn end(&self) {
        // SAFETY: no view uses the export any more. It is moved out first, since releasing it may run Python code.
        unsafe { self.master.get().replace(RawBuffer::empty()) }.release();
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.end();
    }
}

// SAFETY: the export owns one reference, to the exporter.
unsafe impl Trace for Loan {
    fn trace(&self, visitor: &mut Visitor) {
        // SAFETY: a visitor runs no Python code.
        unsafe { &*self.master.get() }.exporter.trace(visitor);
    }
}

/// A view of another object's memory.
#[pyclass(
    name = "memoryview", doc, manual_trace, export = "PyMemoryView_Type", flags = flags::SEQUENCE,
    item_size = 8, basic_size = size_of::<MemoryView>(),
)]
pub struct MemoryView {
    /// How many numbers follow the fields: a shape, strides and suboffsets.
    _numbers: usize,
    loan: Field<Loan>,
    /// -1 until computed.
    hash: Cell<isize>,
    state: Cell<i32>,
    exports: Cell<usize>,
    /// Its `exporter` is borrowed from the loan.
    view: std::mem::ManuallyDrop<RawBuffer>,
    #[weaklist]
    _weak_references: WeakList,
}

// SAFETY: a view owns one reference, to its loan.
unsafe impl Trace for MemoryView {
    fn trace(&self, visitor: &mut Visitor) {
        self.loan.trace(visitor);
    }

    fn break_cycles(&self) {
        if self.exports.get() == 0 {
            self.detach();
        }
    }
}

impl Drop for MemoryView {
    fn drop(&mut self) {
        crate::runtime::error::set_aside(|| self.detach());
    }
}

/// What a new view will show.
struct Layout {
    data: *mut u8,
    format: *const c_char,
    item_size: isize,
    read_only: bool,
    shape: super::buffer::Extents,
    strides: super::buffer::Extents,
    suboffsets: Option<super::buffer::Extents>,
}

impl Layout {
    fn of(view: &RawBuffer) -> Layout {
        Layout {
            data: view.data,
            format: view.format().as_ptr(),
            item_size: view.item_size,
            read_only: view.is_read_only(),
            shape: view.shape(),
            strides: view.strides(),
            suboffsets: view.suboffsets().map(Into::into),
        }
    }

    /// Keep only these indices of the first axis.
    fn select(mut self, selection: Selection) -> Layout {
        self.data = self.data.wrapping_offset(self.strides[0].wrapping_mul(selection.start as isize));
        self.shape[0] = selection.len as isize;
        self.strides[0] = self.strides[0].wrapping_mul(selection.step);
        self
    }
}

impl MemoryView {
    /// `memoryview(object)`.
    pub fn of(object: &Object) -> PyResult<Ref<MemoryView>> {
        MemoryView::with_request(object, request::FULL)
    }

    pub fn with_request(object: &Object, flags: i32) -> PyResult<Ref<MemoryView>> {
        if let Some(other) = object.downcast::<MemoryView>() {
            return other.derive(Layout::of(other.shareable()?));
        }
        if !object.has_buffer() {
            raise!(TypeError, "memoryview: a bytes-like object is required, not '{}'", object.type_name());
        }
        MemoryView::filled_by(|view| view.acquire(object, flags))
    }

    /// A view of the export that `fill` makes.
    pub(crate) fn filled_by(fill: impl FnOnce(&mut RawBuffer) -> PyResult<()>) -> PyResult<Ref<MemoryView>> {
        let loan = Loan::empty();
        // SAFETY: nothing else uses the loan yet.
        let master = unsafe { &mut *loan.master.get() };
        fill(master)?;
        MemoryView::new(&loan, Layout::of(master))
    }

    /// A view of someone else's export, from which no other can be made.
    ///
    /// # Safety
    /// It must be detached before that export ends.
    pub(crate) unsafe fn restricted(view: &RawBuffer) -> PyResult<Ref<MemoryView>> {
        MemoryView::new(&Loan::empty(), Layout::of(view))
            .inspect(|view| view.state.update(|bits| bits | state::RESTRICTED))
    }

    /// A view of plain bytes that no object owns.
    ///
    /// # Safety
    /// They must stay in place for as long as anything uses the view.
    pub unsafe fn of_memory(data: *mut u8, len: usize, read_only: bool) -> PyResult<Ref<MemoryView>> {
        // SAFETY: the caller's promise.
        MemoryView::filled_by(|view| unsafe { view.fill(None, data, len, read_only, request::FULL) })
    }

    fn new(loan: &Loan, layout: Layout) -> PyResult<Ref<MemoryView>> {
        let Layout { data, format, item_size, read_only, shape, strides, suboffsets } = layout;
        let axes = shape.len();
        if axes > MOST_DIMENSIONS {
            raise!(ValueError, "memoryview: number of dimensions must not exceed {MOST_DIMENSIONS}");
        }
        // SAFETY: zeros are valid for every field, and the three arrays fit in the numbers that follow them.
        let this = unsafe {
            let this = lifecycle::allocate_zeroed(MemoryView::type_object(), 3 * axes)?.cast::<MemoryView>();
            let place = |index: usize, values: Option<&[isize]>| {
                let array = this.add(1).cast::<isize>().add(index * axes);
                let values = values.filter(|values| !values.is_empty());
                values.inspect(|values| array.copy_from(values.as_ptr(), axes)).map_or(null_mut(), |_| array)
            };
            this.byte_add(offset_of!(MemoryView, view)).cast::<RawBuffer>().write(RawBuffer {
                data,
                exporter: (&raw const (*loan.master.get()).exporter).read(),
                len: shape.iter().fold(item_size, |len, &extent| len.wrapping_mul(extent)),
                item_size,
                read_only: read_only.into(),
                dimensions: axes as i32,
                format,
                shape: place(0, Some(&shape)),
                strides: place(1, Some(&strides)),
                suboffsets: place(2, suboffsets.as_deref()),
                internal: null_mut(),
            });
            lifecycle::finish(this)
        };
        let bit = |order, bit| if this.view.is_contiguous(order) { bit } else { 0 };
        this.state.set(bit(Order::C, state::C_ORDER) | bit(Order::Fortran, state::FORTRAN_ORDER));
        this.hash.set(-1);
        this.loan.set(loan.to_ref());
        loan.views.update(|count| count + 1);
        Ok(this)
    }

    /// Another view of the same loan.
    fn derive(&self, layout: Layout) -> PyResult<Ref<MemoryView>> {
        self.shareable()?;
        MemoryView::new(&*self.loan.get().ok_or_else(released)?, layout)
    }

    #[inline]
    fn has(&self, bits: i32) -> bool {
        self.state.get() & bits != 0
    }

    pub fn is_released(&self) -> bool {
        self.has(state::RELEASED)
    }

    /// The view's memory. Python code may release it, so ask again after running any.
    #[inline]
    fn live(&self) -> PyResult<&RawBuffer> {
        if self.is_released() { Err(released()) } else { Ok(&self.view) }
    }

    fn shareable(&self) -> PyResult<&RawBuffer> {
        if self.has(state::RESTRICTED) && !self.is_released() {
            raise!(ValueError, "cannot create new view on a restricted memoryview");
        }
        self.live()
    }

    pub(crate) fn exporter(&self) -> Option<&Object> {
        self.view.exporter().filter(|_| !self.is_released())
    }

    pub(crate) fn detach(&self) {
        self.state.update(|bits| bits | state::RELEASED);
        if let Some(loan) = self.loan.take() {
            loan.views.update(|count| count - 1);
            if loan.views.get() == 0 {
                loan.end();
            }
        }
    }

    /// Run `work`, during which the view cannot be released.
    fn pinned<T>(&self, work: impl FnOnce(&RawBuffer) -> PyResult<T>) -> PyResult<T> {
        let view = self.live()?;
        self.exports.update(|count| count + 1);
        let result = work(view);
        self.exports.update(|count| count - 1);
        result
    }

    fn export(&self, out: &mut RawBuffer, flags: i32) -> PyResult<()> {
        let view = self.shareable()?;
        let wants = |wanted| request::includes(flags, wanted);
        let fault = match () {
            () if wants(request::WRITABLE) && view.is_read_only() => "underlying buffer is not writable",
            () if wants(request::F_CONTIGUOUS) && !self.has(state::FORTRAN_ORDER) => {
                "underlying buffer is not Fortran contiguous"
            }
            () if wants(request::ANY_CONTIGUOUS) && !self.has(state::C_ORDER | state::FORTRAN_ORDER) => {
                "underlying buffer is not contiguous"
            }
            () if !wants(request::INDIRECT) && view.suboffsets().is_some() => "underlying buffer requires suboffsets",
            () if (wants(request::C_CONTIGUOUS) || !wants(request::STRIDES)) && !self.has(state::C_ORDER) => {
                "underlying buffer is not C-contiguous"
            }
            () if wants(request::FORMAT) && !wants(request::SHAPE) => {
                "cannot cast to unsigned bytes if the format flag is present"
            }
            () => "",
        };
        if !fault.is_empty() {
            raise!(BufferError, "memoryview: {fault}");
        }
        let export = RawBuffer {
            exporter: Some(self.to_obj()),
            format: if wants(request::FORMAT) { view.format } else { std::ptr::null() },
            dimensions: if wants(request::SHAPE) { view.dimensions } else { 1 },
            shape: if wants(request::SHAPE) { view.shape } else { null_mut() },
            strides: if wants(request::STRIDES) { view.strides } else { null_mut() },
            ..*view
        };
        // SAFETY: a reference is valid to write to. C passes uninitialised views, so the old value is not dropped.
        unsafe { std::ptr::write(out, export) };
        self.exports.update(|count| count + 1);
        Ok(())
    }
}

#[cold]
fn released() -> Raised {
    error!(ValueError, "operation forbidden on released memoryview object")
}

/// A format without the `@` that means nothing.
fn plain_format(format: &CStr) -> &[u8] {
    format.to_bytes().strip_prefix(b"@").unwrap_or(format.to_bytes())
}
