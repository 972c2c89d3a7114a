//! Character names. Look-ups ignore case but, unlike Unicode's loose matching, nothing else.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{parse_hex, rows};

/// Aliases and named sequences, each with its code points in hexadecimal.
static OTHER_NAMES: LazyLock<HashMap<&str, &str>> =
    LazyLock::new(|| rows(include_str!("../../data/names.txt")).filter_map(|row| row.split_once(';')).collect());

/// `unicodedata.name`.
pub fn name(code: u32) -> Option<String> {
    Some(unicode_names2::name(char::from_u32(code)?)?.to_string())
}

/// The character with this name or alias, as `\N{...}` finds it.
pub fn lookup(name: &str) -> Option<u32> {
    match lookup_sequence(name)?[..] {
        [code] => Some(code),
        _ => None,
    }
}

/// `unicodedata.lookup`, which also knows named sequences.
pub fn lookup_sequence(wanted: &str) -> Option<Vec<u32>> {
    // The library assumes that a name does not start with a hyphen.
    if !wanted.starts_with(|first: char| first.is_ascii_alphabetic()) {
        return None;
    }
    let wanted = wanted.to_ascii_uppercase();
    match unicode_names2::character(&wanted).map(u32::from) {
        Some(code) if name(code).as_ref() == Some(&wanted) => Some(vec![code]),
        _ => OTHER_NAMES.get(&*wanted)?.split(' ').map(parse_hex).collect(),
    }
}
