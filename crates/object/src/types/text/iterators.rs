//! The iterators over a text's characters.

use std::cell::Cell;

use super::{Content, Text, code_at};
use crate::prelude::*;
use crate::runtime::hooks;

macro_rules! text_iterator {
    ($iterator:ident, $name:literal, $symbol:literal, $text:ident, $empty:expr) => {
        #[pyclass(name = $name, gc, export = $symbol)]
        pub struct $iterator {
            pub index: Cell<usize>,
            /// Empty once exhausted.
            pub text: Field<$text>,
        }

        impl $iterator {
            #[inline]
            pub fn over(text: &$text) -> Ref<$iterator> {
                type Fields = <$iterator as crate::Construct>::Fields;
                Fields { index: Cell::new(0), text: Field::new(text.to_ref()) }.alloc()
            }
        }

        #[pymethods]
        impl $iterator {
            fn __iter__(&self) -> Obj {
                self.to_obj()
            }

            #[inline]
            pub fn __next__(&self) -> PyResult<Option<Obj>> {
                Ok(advance(&self.text, &self.index))
            }

            fn __length_hint__(&self) -> usize {
                self.text.get().map_or(0, |text| text.content().length().saturating_sub(self.index.get()))
            }

            fn __reduce__(&self) -> PyResult<Obj> {
                let iter = hooks::builtin("iter")?;
                Ok(match self.text.get() {
                    Some(text) => (iter, (text,), self.index.get()).into_py(),
                    None => (iter, ($empty,)).into_py(),
                })
            }

            fn __setstate__(&self, index: isize) {
                if let Some(text) = self.text.get() {
                    self.index.set((index.max(0) as usize).min(text.content().length()));
                }
            }
        }
    };
}

#[inline(always)]
fn advance<T: Text>(text: &Field<T>, index: &Cell<usize>) -> Option<Obj> {
    // SAFETY: nothing runs before the borrow ends.
    let Some(code) = code_at(unsafe { text.peek() }?, index.get()) else {
        text.clear();
        return None;
    };
    index.set(index.get() + 1);
    Some(T::item(code))
}

text_iterator!(StrIterator, "str_iterator", "PyUnicodeIter_Type", Str, Str::empty());
text_iterator!(AsciiIterator, "str_ascii_iterator", "_PyUnicodeASCIIIter_Type", Str, Str::empty());
text_iterator!(BytesIterator, "bytes_iterator", "PyBytesIter_Type", Bytes, Tuple::empty());
text_iterator!(ByteArrayIterator, "bytearray_iterator", "PyByteArrayIter_Type", ByteArray, Tuple::empty());
