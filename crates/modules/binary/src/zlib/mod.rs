//! `zlib`: DEFLATE compression and its checksums, on zlib-rs.

mod objects;
mod stream;

use std::ffi::CStr;

use krait_object::native::Place;
use krait_object::prelude::*;
use krait_object::runtime::error::no_memory;
use libz_rs_sys as z;

use crate::error_class::ErrorClass;
use crate::lock::compute;
use objects::{BufferingDecompressor, Compressor, Decompressor};
use stream::{Failure, Stream};

pub const MODULE: NativeModule = NativeModule { name: "zlib", doc: "Compression in the formats of zlib.", init };

static ERROR: ErrorClass = ErrorClass::new("zlib.error", || exc::Exception);

const MEMORY_LEVEL: i32 = 8;
const DECOMPRESSING: &str = "while decompressing data";
const BAD_OPTION: &str = "Invalid initialization option";

const CONSTANTS: &[(&str, i32)] = &[
    ("MAX_WBITS", 15),
    ("DEFLATED", z::Z_DEFLATED),
    ("DEF_MEM_LEVEL", MEMORY_LEVEL),
    ("DEF_BUF_SIZE", 16384),
    ("Z_NO_COMPRESSION", z::Z_NO_COMPRESSION),
    ("Z_BEST_SPEED", z::Z_BEST_SPEED),
    ("Z_BEST_COMPRESSION", z::Z_BEST_COMPRESSION),
    ("Z_DEFAULT_COMPRESSION", z::Z_DEFAULT_COMPRESSION),
    ("Z_FILTERED", z::Z_FILTERED),
    ("Z_HUFFMAN_ONLY", z::Z_HUFFMAN_ONLY),
    ("Z_RLE", z::Z_RLE),
    ("Z_FIXED", z::Z_FIXED),
    ("Z_DEFAULT_STRATEGY", z::Z_DEFAULT_STRATEGY),
    ("Z_NO_FLUSH", z::Z_NO_FLUSH),
    ("Z_PARTIAL_FLUSH", z::Z_PARTIAL_FLUSH),
    ("Z_SYNC_FLUSH", z::Z_SYNC_FLUSH),
    ("Z_FULL_FLUSH", z::Z_FULL_FLUSH),
    ("Z_FINISH", z::Z_FINISH),
    ("Z_BLOCK", z::Z_BLOCK),
    ("Z_TREES", z::Z_TREES),
];

fn init(module: &Module) -> PyResult<()> {
    CONSTANTS.iter().try_for_each(|&(name, value)| module.add(name, value))?;
    // SAFETY: the version is a static C string.
    let version = unsafe { CStr::from_ptr(z::zlibVersion()) }.to_string_lossy();
    // zlib-rs follows zlib-ng, whose output differs from zlib's; programs look for that name.
    let version = format!("{}.zlib-ng", version.split('-').next().unwrap_or_default());
    module.add("ZLIB_VERSION", &*version)?;
    module.add("ZLIB_RUNTIME_VERSION", version)?;
    module.add("__version__", "1.0")?;
    module.add("error", ERROR.get()?)?;
    module.add_class::<BufferingDecompressor>()?;
    module.add_functions(Functions::FUNCTIONS)
}

fn raise_failure(failure: Failure) -> Raised {
    let Failure::Status(status, message, doing) = failure else { return no_memory() };
    let reason = match status {
        z::Z_BUF_ERROR => "incomplete or truncated stream",
        z::Z_STREAM_ERROR => "inconsistent stream state",
        z::Z_DATA_ERROR => message.as_deref().unwrap_or("invalid input data"),
        _ => return ERROR.raise(format!("Error {status} {doing}")),
    };
    ERROR.raise(format!("Error {status} {doing}: {reason}"))
}

/// Where zlib's complaint is about the caller's arguments, raise `ValueError`.
fn raise_setup_failure(failure: Failure, complaint: &str) -> Raised {
    match failure {
        Failure::Status(z::Z_STREAM_ERROR, ..) => exc::ValueError.raise_with(complaint),
        failure => raise_failure(failure),
    }
}

fn start_decompressing(window: i32, dictionary: Option<&Object>) -> PyResult<Stream> {
    if dictionary.is_some_and(|dictionary| !dictionary.has_buffer()) {
        raise!(TypeError, "zdict argument must support the buffer protocol");
    }
    let dictionary = dictionary.map(Object::buffer).transpose()?;
    Stream::decompressor(window, dictionary.as_deref()).map_err(|failure| raise_setup_failure(failure, BAD_OPTION))
}

/// Pass all of the data through a stream.
fn convert(mut stream: Stream, mut data: &[u8], doing: &'static str) -> PyResult<Ref<Bytes>> {
    match compute(data.len(), || stream.run(&mut data, z::Z_FINISH, usize::MAX)).map_err(raise_failure)? {
        (output, z::Z_STREAM_END) => Ok(Bytes::new(&output)),
        (_, status) => Err(raise_failure(stream.failure(status, doing))),
    }
}

/// The low 32 bits of any integer.
pub struct Checksum(pub u32);

impl FromPy<'_> for Checksum {
    fn from_py(object: &Object, _: Place) -> PyResult<Checksum> {
        Ok(Checksum(object.to_index()?.view().to_u64_wrapping() as u32))
    }
}

/// Checksums are so quick that only this much more data repays releasing the global lock.
const CHECKSUM_SPEED: usize = 32;

pub fn crc32(data: &[u8], start: Option<Checksum>) -> u32 {
    compute(data.len() / CHECKSUM_SPEED, || zlib_rs::crc32::crc32(start.map_or(0, |start| start.0), data))
}

#[pyfunctions]
impl Functions {
    /// Give or continue an Adler-32 checksum.
    fn adler32(data: Buffer, value: Option<Checksum>) -> u32 {
        let data: &[u8] = &data;
        compute(data.len() / CHECKSUM_SPEED, || zlib_rs::adler32::adler32(value.map_or(1, |start| start.0), data))
    }

    /// Give or continue a CRC-32 checksum.
    fn crc32(data: Buffer, value: Option<Checksum>) -> u32 {
        crc32(&data, value)
    }

    /// Compress the data, at a level from 0 to 9. wbits chooses the window and the container.
    #[sig(data, /, level = -1, wbits = 15)]
    fn compress(data: Buffer, level: i32, window: i32) -> PyResult<Ref<Bytes>> {
        match Stream::compressor(level, z::Z_DEFLATED, window, MEMORY_LEVEL, z::Z_DEFAULT_STRATEGY) {
            Ok(stream) => convert(stream, &data, "while compressing data"),
            Err(Failure::Memory) => Err(no_memory()),
            Err(_) => ERROR.fail("Bad compression level"),
        }
    }

    /// Decompress the data. wbits chooses the window and the container.
    #[sig(data, /, wbits = 15, bufsize = 16384)]
    fn decompress(data: Buffer, window: i32, buffer_size: isize) -> PyResult<Ref<Bytes>> {
        if buffer_size < 0 {
            raise!(ValueError, "bufsize must be non-negative");
        }
        convert(Stream::decompressor(window, None).map_err(raise_failure)?, &data, DECOMPRESSING)
    }

    /// Give an object that compresses a piece at a time.
    #[sig(level = -1, method = 8, wbits = 15, memLevel = 8, strategy = 0, zdict = _)]
    fn compressobj(
        level: i32,
        method: i32,
        window: i32,
        memory: i32,
        strategy: i32,
        dictionary: Option<Buffer>,
    ) -> PyResult<Ref<Compressor>> {
        let stream = Stream::compressor(level, method, window, memory, strategy);
        let mut stream = stream.map_err(|failure| raise_setup_failure(failure, BAD_OPTION))?;
        if let Some(dictionary) = dictionary {
            stream.set_dictionary(&dictionary).map_err(|failure| raise_setup_failure(failure, "Invalid dictionary"))?;
        }
        Ok(Compressor::new(stream))
    }

    /// Give an object that decompresses a piece at a time.
    #[sig(wbits = 15, zdict = _)]
    fn decompressobj(window: i32, dictionary: Option<&Object>) -> PyResult<Ref<Decompressor>> {
        start_decompressing(window, dictionary).map(Decompressor::new)
    }
}
