//! The native modules that work on binary data: packing, arrays, encodings, hashes, compression and random bits.

mod array;
mod binascii;
mod error_class;
mod hashes;
mod lock;
mod random;
mod scalar;
mod structs;
mod unicodedata;
mod zlib;

use krait_object::NativeModule;

pub const MODULES: &[NativeModule] = &[
    array::MODULE,
    binascii::MODULE,
    hashes::BLAKE2,
    hashes::MD5,
    hashes::SHA1,
    hashes::SHA2,
    hashes::SHA3,
    random::MODULE,
    structs::MODULE,
    unicodedata::MODULE,
    zlib::MODULE,
];
