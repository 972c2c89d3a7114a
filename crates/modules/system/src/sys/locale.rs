//! The C library's locale. Every result is copied at once, under the global lock.

use std::ffi::c_char;

use super::{Text, copy_text, until_nul};

/// A C string that the library owns, or null.
#[repr(transparent)]
struct Answer(*const c_char);

impl Answer {
    fn copy(self) -> Option<Vec<u8>> {
        // SAFETY: only the functions below make one.
        unsafe { copy_text(self.0) }
    }
}

mod c {
    use super::{Answer, Text};

    // SAFETY: the signatures are C's, and no pointer is kept.
    unsafe extern "C" {
        pub safe fn setlocale(category: i32, name: Option<Text>) -> Answer;
        pub safe fn nl_langinfo(item: i32) -> Answer;
        pub safe fn dcgettext(domain: Option<Text>, message: Text, category: i32) -> Answer;
        pub safe fn textdomain(domain: Option<Text>) -> Answer;
        pub safe fn bindtextdomain(domain: Text, directory: Option<Text>) -> Answer;
        pub safe fn bind_textdomain_codeset(domain: Text, codeset: Option<Text>) -> Answer;
        pub fn wcscoll(left: *const u32, right: *const u32) -> i32;
        pub fn wcsxfrm(key: *mut u32, text: *const u32, room: usize) -> usize;
        pub fn mbstowcs(wide: *mut u32, text: Text, room: usize) -> isize;
    }
}

pub fn set(category: i32, name: Option<Text>) -> Option<Vec<u8>> {
    c::setlocale(category, name).copy()
}

/// `item` must be one whose value is text.
pub fn information(item: i32) -> Vec<u8> {
    c::nl_langinfo(item).copy().unwrap_or_default()
}

/// The first `most` strings of an item that is a run of them, up to an empty one.
pub fn information_list(item: i32, most: usize) -> Vec<Vec<u8>> {
    let mut next = c::nl_langinfo(item).0;
    let following = || {
        let text = Answer(next).copy().filter(|text| !text.is_empty())?;
        next = next.wrapping_add(text.len() + 1);
        Some(text)
    };
    std::iter::from_fn(following).take(most).collect()
}

pub fn era_count() -> usize {
    const ERA_ENTRIES: i32 = 0x20032;
    // This item is a number, in the place of the pointer.
    c::nl_langinfo(ERA_ENTRIES).0 as u32 as usize
}

pub fn translate(domain: Option<Text>, message: Text, category: i32) -> Option<Vec<u8>> {
    c::dcgettext(domain, message, category).copy()
}

pub fn set_domain(domain: Option<Text>) -> Option<Vec<u8>> {
    c::textdomain(domain).copy()
}

pub fn bind_directory(domain: Text, directory: Option<Text>) -> Option<Vec<u8>> {
    c::bindtextdomain(domain, directory).copy()
}

pub fn bind_codeset(domain: Text, codeset: Option<Text>) -> Option<Vec<u8>> {
    c::bind_textdomain_codeset(domain, codeset).copy()
}

/// The code points of text in the encoding of `LC_CTYPE`.
pub fn widen(text: &[u8]) -> Option<Vec<u32>> {
    let (text, mut wide) = (std::ffi::CString::new(until_nul(text)).ok()?, vec![0; text.len()]);
    // SAFETY: the vector's own length.
    let length = unsafe { c::mbstowcs(wide.as_mut_ptr(), Text::new(&text), wide.len()) };
    wide.truncate(length.try_into().ok()?);
    Some(wide)
}

pub fn collate(left: &[u32], right: &[u32]) -> i32 {
    let [left, right] = [left, right].map(|text| [text, &[0]].concat());
    // SAFETY: both end with a NUL.
    unsafe { c::wcscoll(left.as_ptr(), right.as_ptr()) }
}

pub fn collation_key(text: &[u32]) -> Vec<u32> {
    let text = [text, &[0]].concat();
    // SAFETY: the text ends with a NUL; the first call only measures.
    unsafe {
        let mut key = vec![0; c::wcsxfrm(std::ptr::null_mut(), text.as_ptr(), 0) + 1];
        c::wcsxfrm(key.as_mut_ptr(), text.as_ptr(), key.len());
        key.pop();
        key
    }
}
