//! `_md5`, `_sha1`, `_sha2`, `_sha3` and `_blake2`: one kind of object over many hash functions.

mod blake2;
mod engine;

use std::sync::Mutex;

use krait_object::prelude::*;

use crate::binascii::hex;
use crate::lock::{RELEASE_SIZE, compute_with};
use engine::{Engine, Extendable, Fixed};

pub const BLAKE2: NativeModule = NativeModule { name: "_blake2", doc: "The BLAKE2 hashes.", init: blake2::init };
pub const MD5: NativeModule = NativeModule { name: "_md5", doc: "The MD5 hash.", init: Md5::add_to };
pub const SHA1: NativeModule = NativeModule { name: "_sha1", doc: "The SHA-1 hash.", init: Sha1::add_to };
pub const SHA2: NativeModule = NativeModule { name: "_sha2", doc: "The SHA-2 hashes.", init: init_sha2 };
pub const SHA3: NativeModule = NativeModule { name: "_sha3", doc: "The SHA-3 and SHAKE hashes.", init: init_sha3 };

const LONGEST_DIGEST: isize = 1 << 29;
const KECCAK_BITS: usize = 1600;

fn add_threshold(module: &Module) -> PyResult<()> {
    module.add("_GIL_MINSIZE", RELEASE_SIZE)
}

/// In bytes. A digest of any length has the size 0.
#[derive(Clone, Copy)]
struct Sizes {
    digest: usize,
    block: usize,
}

/// What every hash object is.
#[pyclass(name = "_hashes.Hash")]
pub struct Hash {
    #[get]
    name: &'static str,
    sizes: Sizes,
    engine: Mutex<Box<dyn Engine>>,
}

fn initial_data<'a>(data: Option<&'a Object>, string: Option<&'a Object>) -> PyResult<Option<&'a Object>> {
    if data.is_some() && string.is_some() {
        raise!(
            TypeError,
            "'data' and 'string' are mutually exclusive and support for 'string' keyword parameter \
             is slated for removal in a future version."
        );
    }
    Ok(data.or(string))
}

impl Hash {
    fn start(
        class: &Type,
        name: &'static str,
        sizes: Sizes,
        engine: Box<dyn Engine>,
        data: Option<&Object>,
    ) -> PyResult<Ref<Hash>> {
        let hash = HashFields { name, sizes, engine: Mutex::new(engine) }.alloc_as(class)?;
        data.map_or(Ok(()), |data| hash.update(data)).map(|()| hash)
    }

    fn finish(&self, length: usize) -> PyResult<Ref<Bytes>> {
        Bytes::build(length, |out| {
            compute_with(&self.engine, length, |engine| engine.digest_into(out));
            Ok(())
        })
    }

    fn finish_at(&self, length: isize) -> PyResult<Ref<Bytes>> {
        match length {
            ..0 => raise!(ValueError, "Cannot convert negative int"),
            LONGEST_DIGEST.. => raise!(ValueError, "length is too large"),
            _ => self.finish(length as usize),
        }
    }
}

#[pymethods]
impl Hash {
    #[getter]
    fn digest_size(&self) -> usize {
        self.sizes.digest
    }

    #[getter]
    fn block_size(&self) -> usize {
        self.sizes.block
    }

    /// Hash some more bytes.
    fn update(&self, data: &Object) -> PyResult<()> {
        if data.is_a::<Str>() {
            raise!(TypeError, "Strings must be encoded before hashing");
        }
        if !data.has_buffer() {
            raise!(TypeError, "object supporting the buffer API required");
        }
        let data: &[u8] = &data.buffer()?;
        compute_with(&self.engine, data.len(), |engine| engine.absorb(data));
        Ok(())
    }

    /// Give the digest of the bytes so far.
    fn digest(&self) -> PyResult<Ref<Bytes>> {
        self.finish(self.sizes.digest)
    }

    /// Give the digest of the bytes so far, in hexadecimal.
    fn hexdigest(&self) -> PyResult<Ref<Str>> {
        hex::to_str(self.digest()?.as_slice())
    }

    /// Give an independent copy.
    fn py_copy(&self) -> PyResult<Ref<Hash>> {
        let engine = compute_with(&self.engine, 0, |engine| engine.duplicate());
        Hash::start(self.class(), self.name, self.sizes, engine, None)
    }
}

/// Declare hashes that a function makes: the class, the function's holder, and the function.
macro_rules! made_by_functions {
    ($($class:ident $full_name:literal, $functions:ident $name:ident, $engine:ty, $digest:literal $block:literal;)*) => {$(
        #[pyclass(name = $full_name, base = Hash)]
        struct $class {}

        #[pymethods]
        impl $class {}

        #[pyfunctions]
        impl $functions {
            /// Start a hash, perhaps with some bytes.
            #[sig(data = _, *, usedforsecurity = True, string = _)]
            fn $name(data: Option<&Object>, _for_security: bool, string: Option<&Object>) -> PyResult<Ref<Hash>> {
                let (sizes, engine) = (Sizes { digest: $digest, block: $block }, Box::<Fixed<$engine>>::default());
                Hash::start($class::type_object(), stringify!($name), sizes, engine, initial_data(data, string)?)
            }
        }

        impl $class {
            fn add_to(module: &Module) -> PyResult<()> {
                module.add(&format!("{}Type", stringify!($name).to_uppercase()), Self::BUILTIN)?;
                module.add_functions($functions::FUNCTIONS)?;
                add_threshold(module)
            }
        }
    )*};
}

made_by_functions! {
    Md5 "_md5.md5", NewMd5 md5, md5::Md5, 16 64;
    Sha1 "_sha1.sha1", NewSha1 sha1, sha1::Sha1, 20 64;
    Sha224 "_sha2.SHA224Type", NewSha224 sha224, sha2::Sha224, 28 64;
    Sha256 "_sha2.SHA256Type", NewSha256 sha256, sha2::Sha256, 32 64;
    Sha384 "_sha2.SHA384Type", NewSha384 sha384, sha2::Sha384, 48 128;
    Sha512 "_sha2.SHA512Type", NewSha512 sha512, sha2::Sha512, 64 128;
}

/// What the SHA-3 family adds.
#[pyclass(name = "_sha3.Keccak", base = Hash)]
struct Keccak {}

#[pymethods]
impl Keccak {
    #[getter]
    fn _rate_bits(&self) -> usize {
        self.sizes.block * 8
    }

    #[getter]
    fn _capacity_bits(&self) -> usize {
        KECCAK_BITS - self._rate_bits()
    }

    #[getter]
    fn _suffix(&self) -> &'static [u8] {
        if self.sizes.digest == 0 { b"\x1f" } else { b"\x06" }
    }
}

/// A hash whose digest has any length.
#[pyclass(name = "_sha3.Shake", base = Keccak)]
struct Shake {}

#[pymethods]
impl Shake {
    /// Give a digest of this many bytes.
    #[sig(length)]
    fn digest(&self, length: isize) -> PyResult<Ref<Bytes>> {
        self.finish_at(length)
    }

    /// Give a digest of this many bytes, in hexadecimal.
    #[sig(length)]
    fn hexdigest(&self, length: isize) -> PyResult<Ref<Str>> {
        hex::to_str(self.finish_at(length)?.as_slice())
    }
}

/// Declare hashes whose class is their constructor.
macro_rules! made_by_classes {
    ($($class:ident $full_name:literal: $base:ident, $engine:ty, $digest:literal $block:literal;)*) => {$(
        /// A hash of the SHA-3 family, in progress.
        #[pyclass(name = $full_name, doc, base = $base)]
        struct $class {}

        #[pymethods]
        impl $class {
            #[sig(data = _, *, usedforsecurity = True, string = _)]
            fn __new__(class: &Type, data: Option<&Object>, _for_security: bool, string: Option<&Object>) -> PyResult<Ref<Hash>> {
                let sizes = Sizes { digest: $digest, block: $block };
                Hash::start(class, $class::NAME, sizes, Box::<$engine>::default(), initial_data(data, string)?)
            }
        }
    )*

        fn init_sha3(module: &Module) -> PyResult<()> {
            $(module.add_class::<$class>()?;)*
            module.add("implementation", "RustCrypto")?;
            add_threshold(module)
        }
    };
}

made_by_classes! {
    Keccak224 "_sha3.sha3_224": Keccak, Fixed<sha3::Sha3_224>, 28 144;
    Keccak256 "_sha3.sha3_256": Keccak, Fixed<sha3::Sha3_256>, 32 136;
    Keccak384 "_sha3.sha3_384": Keccak, Fixed<sha3::Sha3_384>, 48 104;
    Keccak512 "_sha3.sha3_512": Keccak, Fixed<sha3::Sha3_512>, 64 72;
    Shake128 "_sha3.shake_128": Shake, Extendable<sha3::Shake128>, 0 168;
    Shake256 "_sha3.shake_256": Shake, Extendable<sha3::Shake256>, 0 136;
}

fn init_sha2(module: &Module) -> PyResult<()> {
    [Sha224::add_to, Sha256::add_to, Sha384::add_to, Sha512::add_to].iter().try_for_each(|add_to| add_to(module))
}
