//! The methods that `str`, `bytes` and `bytearray` all have.

use krait_text::{Conversion, Predicate, Side};

use super::{Bound, ByteNeedle, Content, Text, edit, item_at, percent, search, split, subscript};
use crate::prelude::*;

fn or_minus_one(position: Option<usize>) -> isize {
    position.map_or(-1, |position| position as isize)
}

macro_rules! text_methods {
    ($text:ident, needle: $needle:ty, operand: $operand:ty) => {
        #[pymethods(part = text)]
        impl $text {
            fn __len__(&self) -> usize {
                self.content().length()
            }

            fn __item__(&self, index: isize) -> PyResult<Obj> {
                item_at(self, usize::try_from(index).ok())
            }

            #[inline]
            pub fn __getitem__(&self, key: &Object) -> PyResult<Obj> {
                subscript(self, key)
            }

            pub fn __repeat__(&self, count: isize) -> PyResult<Ref<$text>> {
                edit::repeat(self, count)
            }

            pub fn __mod__(template: &Object, values: &Object) -> PyResult<Obj> {
                match template.downcast::<$text>() {
                    Some(template) => percent::format(template, values).map(Ref::into_obj),
                    None => Ok(not_implemented().to_obj()),
                }
            }

            /// Return the first position of `sub` within `[start:end]`, or -1.
            #[sig(sub, start = None, end = None, /)]
            fn py_find(&self, sub: $needle, start: Option<Bound>, end: Option<Bound>) -> isize {
                or_minus_one(search::find(self, &sub, (start, end), Side::Left))
            }

            /// Return the last position of `sub` within `[start:end]`, or -1.
            #[sig(sub, start = None, end = None, /)]
            fn py_rfind(&self, sub: $needle, start: Option<Bound>, end: Option<Bound>) -> isize {
                or_minus_one(search::find(self, &sub, (start, end), Side::Right))
            }

            /// Like `find`, but raise ValueError if `sub` is absent.
            #[sig(sub, start = None, end = None, /)]
            fn py_index(&self, sub: $needle, start: Option<Bound>, end: Option<Bound>) -> PyResult<usize> {
                search::index(self, &sub, (start, end), Side::Left)
            }

            /// Like `rfind`, but raise ValueError if `sub` is absent.
            #[sig(sub, start = None, end = None, /)]
            fn py_rindex(&self, sub: $needle, start: Option<Bound>, end: Option<Bound>) -> PyResult<usize> {
                search::index(self, &sub, (start, end), Side::Right)
            }

            /// Return how often `sub` occurs within `[start:end]`, without overlaps.
            #[sig(sub, start = None, end = None, /)]
            fn py_count(&self, sub: $needle, start: Option<Bound>, end: Option<Bound>) -> usize {
                search::count(self, &sub, (start, end)).unwrap_or(0)
            }

            /// Return whether `[start:end]` begins with `prefix`, or with any of a tuple of them.
            #[sig(prefix, start = None, end = None, /)]
            fn py_startswith(&self, prefix: &Object, start: Option<Bound>, end: Option<Bound>) -> PyResult<bool> {
                search::has_any_affix(self, prefix, (start, end), Side::Left)
            }

            /// Return whether `[start:end]` ends with `suffix`, or with any of a tuple of them.
            #[sig(suffix, start = None, end = None, /)]
            fn py_endswith(&self, suffix: &Object, start: Option<Bound>, end: Option<Bound>) -> PyResult<bool> {
                search::has_any_affix(self, suffix, (start, end), Side::Right)
            }

            /// Return a copy without `prefix`, if it begins with that.
            fn py_removeprefix(&self, prefix: $operand) -> PyResult<Ref<$text>> {
                search::remove_affix(self, &prefix, Side::Left)
            }

            /// Return a copy without `suffix`, if it ends with that.
            fn py_removesuffix(&self, suffix: $operand) -> PyResult<Ref<$text>> {
                search::remove_affix(self, &suffix, Side::Right)
            }

            /// Return the pieces between the first `maxsplit` separators, which by default are runs of white space.
            #[sig(sep = None, maxsplit = -1)]
            fn py_split(&self, sep: Option<&Object>, maxsplit: isize) -> PyResult<Ref<List>> {
                split::split(self, sep, maxsplit, Side::Left)
            }

            /// Like `split`, counting separators from the end.
            #[sig(sep = None, maxsplit = -1)]
            fn py_rsplit(&self, sep: Option<&Object>, maxsplit: isize) -> PyResult<Ref<List>> {
                split::split(self, sep, maxsplit, Side::Right)
            }

            /// Return the lines, with their endings if `keepends` is true.
            #[sig(keepends = False)]
            fn py_splitlines(&self, keepends: bool) -> PyResult<Ref<List>> {
                split::lines(self, keepends)
            }

            /// Return what precedes the first `sep`, that separator, and what follows it.
            fn py_partition(&self, sep: &Object) -> PyResult<Ref<Tuple>> {
                split::partition(self, sep, Side::Left)
            }

            /// Return what precedes the last `sep`, that separator, and what follows it.
            fn py_rpartition(&self, sep: &Object) -> PyResult<Ref<Tuple>> {
                split::partition(self, sep, Side::Right)
            }

            /// Return a copy with no white space, or none of `chars`, at either end.
            #[sig(chars = None, /)]
            fn py_strip(&self, chars: Option<&Object>) -> PyResult<Ref<$text>> {
                split::strip(self, chars, Side::Both)
            }

            /// Return a copy with no white space, or none of `chars`, at the start.
            #[sig(chars = None, /)]
            fn py_lstrip(&self, chars: Option<&Object>) -> PyResult<Ref<$text>> {
                split::strip(self, chars, Side::Left)
            }

            /// Return a copy with no white space, or none of `chars`, at the end.
            #[sig(chars = None, /)]
            fn py_rstrip(&self, chars: Option<&Object>) -> PyResult<Ref<$text>> {
                split::strip(self, chars, Side::Right)
            }

            /// Return a copy padded on both sides to `width`, with spaces or `fillchar`.
            fn py_center(&self, width: isize, fillchar: Option<&Object>) -> PyResult<Ref<$text>> {
                edit::justify(self, width, fillchar, Side::Both)
            }

            /// Return a copy padded on the right to `width`, with spaces or `fillchar`.
            fn py_ljust(&self, width: isize, fillchar: Option<&Object>) -> PyResult<Ref<$text>> {
                edit::justify(self, width, fillchar, Side::Left)
            }

            /// Return a copy padded on the left to `width`, with spaces or `fillchar`.
            fn py_rjust(&self, width: isize, fillchar: Option<&Object>) -> PyResult<Ref<$text>> {
                edit::justify(self, width, fillchar, Side::Right)
            }

            /// Return a copy padded to `width` with zeros, which follow any sign.
            fn py_zfill(&self, width: isize) -> PyResult<Ref<$text>> {
                edit::zero_fill(self, width)
            }

            /// Return a copy with spaces up to the next tab stop in place of each tab.
            #[sig(tabsize = 8)]
            fn py_expandtabs(&self, tabsize: i32) -> PyResult<Ref<$text>> {
                edit::expand_tabs(self, tabsize)
            }

            /// Return a copy in lower case.
            fn py_lower(&self) -> PyResult<Ref<$text>> {
                edit::convert_case(self, Conversion::Lower)
            }

            /// Return a copy in upper case.
            fn py_upper(&self) -> PyResult<Ref<$text>> {
                edit::convert_case(self, Conversion::Upper)
            }

            /// Return a copy in lower case, but for its first character.
            fn py_capitalize(&self) -> PyResult<Ref<$text>> {
                edit::convert_case(self, Conversion::Capitalize)
            }

            /// Return a copy in which only the first letter of each word is a capital.
            fn py_title(&self) -> PyResult<Ref<$text>> {
                edit::convert_case(self, Conversion::Title)
            }

            /// Return a copy with upper and lower case exchanged.
            fn py_swapcase(&self) -> PyResult<Ref<$text>> {
                edit::convert_case(self, Conversion::Swapcase)
            }

            /// Return whether it is all letters, and not empty.
            fn py_isalpha(&self) -> bool {
                edit::satisfies(self, Predicate::Alpha)
            }

            /// Return whether it is all letters and digits, and not empty.
            fn py_isalnum(&self) -> bool {
                edit::satisfies(self, Predicate::Alphanumeric)
            }

            /// Return whether it is all digits, and not empty.
            fn py_isdigit(&self) -> bool {
                edit::satisfies(self, Predicate::Digit)
            }

            /// Return whether it is all white space, and not empty.
            fn py_isspace(&self) -> bool {
                edit::satisfies(self, Predicate::Space)
            }

            /// Return whether it has cased letters, all in lower case.
            fn py_islower(&self) -> bool {
                edit::satisfies(self, Predicate::Lower)
            }

            /// Return whether it has cased letters, all in upper case.
            fn py_isupper(&self) -> bool {
                edit::satisfies(self, Predicate::Upper)
            }

            /// Return whether it has words, each with only its first letter a capital.
            fn py_istitle(&self) -> bool {
                edit::satisfies(self, Predicate::Title)
            }
        }
    };
}

text_methods!(Str, needle: &Str, operand: &Str);
text_methods!(Bytes, needle: ByteNeedle, operand: Buffer);
text_methods!(ByteArray, needle: ByteNeedle, operand: Buffer);
