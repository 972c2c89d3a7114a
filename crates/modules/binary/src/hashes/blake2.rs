//! BLAKE2b and BLAKE2s, which take a key and the parameters of tree hashing.

use std::ops::RangeInclusive;

use krait_object::prelude::*;

use super::engine::Engine;
use super::{Hash, Sizes, initial_data};

fn bounded(value: i32, name: &str, range: RangeInclusive<i32>, unit: &str) -> PyResult<u8> {
    if !range.contains(&value) {
        raise!(ValueError, "{name} must be between {} and {}{unit}", range.start(), range.end());
    }
    Ok(value as u8)
}

fn unsigned(value: Option<&Object>, name: &str, bits: u32) -> PyResult<u64> {
    match value.map_or(Ok(0), crate::scalar::wide_index)? {
        ..0 => raise!(ValueError, "Cannot convert negative int"),
        number if number >> bits != 0 => raise!(OverflowError, "{name} is too large"),
        number => Ok(number as u64),
    }
}

fn limited<'a>(data: &'a Option<Buffer>, name: &str, most: usize) -> PyResult<&'a [u8]> {
    match data.as_deref().unwrap_or_default() {
        data if data.len() > most => raise!(ValueError, "maximum {name} length is {most} bytes"),
        data => Ok(data),
    }
}

/// The two libraries have the same functions, but no trait in common.
macro_rules! blake2 {
    ($class:ident, $full_name:literal, $library:ident, $offset_bits:literal) => {
        impl Engine for $library::State {
            fn absorb(&mut self, data: &[u8]) {
                self.update(data);
            }

            fn digest_into(&self, out: &mut [u8]) {
                out.copy_from_slice(self.finalize().as_bytes());
            }

            fn duplicate(&self) -> Box<dyn Engine> {
                Box::new(self.clone())
            }
        }

        /// A BLAKE2 hash in progress.
        #[pyclass(name = $full_name, doc, base = Hash)]
        pub struct $class {}

        #[pymethods]
        impl $class {
            #[constant]
            #[name("MAX_DIGEST_SIZE")]
            fn max_digest_size() -> usize {
                $library::OUTBYTES
            }

            #[constant]
            #[name("MAX_KEY_SIZE")]
            fn max_key_size() -> usize {
                $library::KEYBYTES
            }

            #[constant]
            #[name("SALT_SIZE")]
            fn salt_size() -> usize {
                $library::SALTBYTES
            }

            #[constant]
            #[name("PERSON_SIZE")]
            fn person_size() -> usize {
                $library::PERSONALBYTES
            }

            #[sig(
                data = _, *, digest_size = _, key = _, salt = _, person = _, fanout = 1, depth = 1, leaf_size = _,
                node_offset = _, node_depth = 0, inner_size = 0, last_node = False, usedforsecurity = True, string = _
            )]
            #[expect(clippy::too_many_arguments, reason = "they are Python's")]
            fn __new__(
                class: &Type,
                data: Option<&Object>,
                digest_size: Option<i32>,
                key: Option<Buffer>,
                salt: Option<Buffer>,
                person: Option<Buffer>,
                fanout: i32,
                depth: i32,
                leaf_size: Option<&Object>,
                node_offset: Option<&Object>,
                node_depth: i32,
                inner_size: i32,
                last_node: bool,
                _used_for_security: bool,
                string: Option<&Object>,
            ) -> PyResult<Ref<Hash>> {
                let (data, most) = (initial_data(data, string)?, $library::OUTBYTES as i32);
                let digest = bounded(digest_size.unwrap_or(most), "digest_size", 1..=most, " bytes")?.into();
                let state = $library::Params::new()
                    .hash_length(digest)
                    .salt(limited(&salt, "salt", $library::SALTBYTES)?)
                    .personal(limited(&person, "person", $library::PERSONALBYTES)?)
                    .fanout(bounded(fanout, "fanout", 0..=255, "")?)
                    .max_depth(bounded(depth, "depth", 1..=255, "")?)
                    .max_leaf_length(unsigned(leaf_size, "leaf_size", 32)? as u32)
                    .node_offset(unsigned(node_offset, "node_offset", $offset_bits)?)
                    .node_depth(bounded(node_depth, "node_depth", 0..=255, "")?)
                    .inner_hash_length(bounded(inner_size, "inner_size", 0..=most, "")?.into())
                    .key(limited(&key, "key", $library::KEYBYTES)?)
                    .last_node(last_node)
                    .to_state();
                let sizes = Sizes { digest, block: $library::BLOCKBYTES };
                Hash::start(class, $class::NAME, sizes, Box::new(state), data)
            }
        }
    };
}

blake2!(Blake2b, "_blake2.blake2b", blake2b_simd, 64);
blake2!(Blake2s, "_blake2.blake2s", blake2s_simd, 48);

pub fn init(module: &Module) -> PyResult<()> {
    for (prefix, class) in [("BLAKE2B", Blake2b::type_object()), ("BLAKE2S", Blake2s::type_object())] {
        module.dict().set(&class.name(), class)?;
        for constant in ["SALT_SIZE", "PERSON_SIZE", "MAX_KEY_SIZE", "MAX_DIGEST_SIZE"] {
            module.add(&format!("{prefix}_{constant}"), class.getattr(&Str::interned(constant))?)?;
        }
    }
    super::add_threshold(module)
}
