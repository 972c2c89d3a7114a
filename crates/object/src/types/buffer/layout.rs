//! Where the items of an exported array lie.

use std::ffi::CStr;

use smallvec::SmallVec;

use super::RawBuffer;
use crate::prelude::*;

/// Which index varies fastest in memory: the last in C, the first in Fortran.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    C,
    Fortran,
}

pub(crate) type Extents = SmallVec<[isize; 4]>;

impl Order {
    /// The axes, fastest first.
    fn axes(self, count: usize) -> impl Iterator<Item = usize> {
        (0..count).map(move |axis| if self == Order::C { count - 1 - axis } else { axis })
    }

    /// The strides of an array that has no gaps.
    pub(crate) fn strides(self, shape: &[isize], item_size: isize) -> Extents {
        let mut strides = Extents::from_elem(0, shape.len());
        let mut stride = item_size;
        for axis in self.axes(shape.len()) {
            strides[axis] = stride;
            stride = stride.wrapping_mul(shape[axis]);
        }
        strides
    }
}

impl RawBuffer {
    pub fn exporter(&self) -> Option<&Object> {
        self.exporter.as_deref()
    }

    pub fn address(&self) -> *mut u8 {
        self.data
    }

    /// The size of all the items together.
    pub fn byte_len(&self) -> usize {
        self.len as usize
    }

    pub fn item_size(&self) -> usize {
        self.item_size as usize
    }

    pub fn is_read_only(&self) -> bool {
        self.read_only != 0
    }

    pub fn dimensions(&self) -> usize {
        self.dimensions as usize
    }

    pub fn format(&self) -> &CStr {
        // SAFETY: the exporter keeps the text while the view lasts.
        if self.format.is_null() { c"B" } else { unsafe { CStr::from_ptr(self.format) } }
    }

    fn per_axis(&self, values: *const isize) -> Option<&[isize]> {
        // SAFETY: each of a view's arrays is null, or has an entry for each axis.
        (!values.is_null()).then(|| unsafe { std::slice::from_raw_parts(values, self.dimensions()) })
    }

    pub fn shape(&self) -> Extents {
        let count = || Extents::from_elem(self.len / self.item_size.max(1), self.dimensions().min(1));
        self.per_axis(self.shape).map_or_else(count, Extents::from_slice)
    }

    pub fn strides(&self) -> Extents {
        self.per_axis(self.strides).map_or_else(|| Order::C.strides(&self.shape(), self.item_size), Extents::from_slice)
    }

    pub fn suboffsets(&self) -> Option<&[isize]> {
        self.per_axis(self.suboffsets)
    }

    pub fn is_contiguous(&self, order: Order) -> bool {
        let (shape, strides) = (self.shape(), self.strides());
        let tight = order.strides(&shape, self.item_size);
        self.suboffsets.is_null()
            && (self.len == 0 || (0..shape.len()).all(|axis| shape[axis] <= 1 || strides[axis] == tight[axis]))
    }

    /// The address of the item with these indices.
    ///
    /// # Safety
    /// There must be an index and a stride for each axis, and each index must be in range.
    #[inline]
    pub(crate) unsafe fn locate(&self, indices: &[isize], strides: &[isize]) -> *mut u8 {
        let mut address = self.data;
        for (axis, (index, stride)) in indices.iter().zip(strides).enumerate() {
            address = address.wrapping_offset(index * stride);
            if let Some(&offset @ 0..) = self.suboffsets().map(|offsets| &offsets[axis]) {
                // SAFETY: an axis with a suboffset holds pointers.
                address = unsafe { address.cast::<*mut u8>().read_unaligned().offset(offset) };
            }
        }
        address
    }

    /// The address of each item.
    pub(crate) fn addresses(&self, order: Order) -> impl Iterator<Item = *mut u8> {
        let (shape, strides) = (self.shape(), self.strides());
        let mut indices = Extents::from_elem(0, shape.len());
        (0..shape.iter().fold(1, |count: isize, &extent| count.saturating_mul(extent))).map(move |_| {
            // SAFETY: the indices count through the shape.
            let address = unsafe { self.locate(&indices, &strides) };
            for axis in order.axes(shape.len()) {
                indices[axis] += 1;
                if indices[axis] < shape[axis] {
                    break;
                }
                indices[axis] = 0;
            }
            address
        })
    }

    /// A copy of the items.
    pub fn to_bytes(&self, order: Order) -> PyResult<Ref<Bytes>> {
        Bytes::build(self.byte_len(), |out| {
            // SAFETY: a contiguous view has that many bytes, and any other has an item at each address.
            unsafe {
                if self.is_contiguous(order) {
                    out.copy_from_slice(self.bytes().as_ref());
                    return Ok(());
                }
                for (out, item) in out.chunks_exact_mut(self.item_size().max(1)).zip(self.addresses(order)) {
                    item.copy_to_nonoverlapping(out.as_mut_ptr(), out.len());
                }
            }
            Ok(())
        })
    }
}
