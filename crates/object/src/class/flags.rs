//! The bits of `tp_flags`.

pub const STATIC_BUILTIN: u64 = 1 << 1;
/// Instances keep their attributes in [`InlineValues`](super::instance::InlineValues).
pub const INLINE_VALUES: u64 = 1 << 2;
pub const MANAGED_WEAKREF: u64 = 1 << 3;
pub const MANAGED_DICT: u64 = 1 << 4;
/// Matches sequence patterns.
pub const SEQUENCE: u64 = 1 << 5;
/// Matches mapping patterns.
pub const MAPPING: u64 = 1 << 6;
pub const DISALLOW_INSTANTIATION: u64 = 1 << 7;
pub const IMMUTABLETYPE: u64 = 1 << 8;
pub const HEAPTYPE: u64 = 1 << 9;
pub const BASETYPE: u64 = 1 << 10;
pub const HAVE_VECTORCALL: u64 = 1 << 11;
pub const READY: u64 = 1 << 12;
pub const HAVE_GC: u64 = 1 << 14;
/// Binding an instance and calling it is the same as calling it with the receiver in front.
pub const METHOD_DESCRIPTOR: u64 = 1 << 17;
pub const IS_ABSTRACT: u64 = 1 << 20;
/// A class pattern's one positional sub-pattern matches the subject itself.
pub const MATCH_SELF: u64 = 1 << 22;
pub const ITEMS_AT_END: u64 = 1 << 23;
pub const INT_SUBCLASS: u64 = 1 << 24;
pub const LIST_SUBCLASS: u64 = 1 << 25;
pub const TUPLE_SUBCLASS: u64 = 1 << 26;
pub const BYTES_SUBCLASS: u64 = 1 << 27;
pub const STR_SUBCLASS: u64 = 1 << 28;
pub const DICT_SUBCLASS: u64 = 1 << 29;
pub const EXCEPTION_SUBCLASS: u64 = 1 << 30;
pub const TYPE_SUBCLASS: u64 = 1 << 31;

/// The flags that decide what precedes an instance's header.
pub const LAYOUT: u64 = HAVE_GC | MANAGED_DICT | MANAGED_WEAKREF;
pub const COLLECTION: u64 = SEQUENCE | MAPPING;
/// The flags that a subclass takes from the base whose layout it extends.
pub const INHERITED: u64 = LAYOUT | MATCH_SELF | ITEMS_AT_END | (0xff << 24);
