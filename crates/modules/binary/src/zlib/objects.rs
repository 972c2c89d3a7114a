//! The objects that compress and decompress a piece at a time.

use std::sync::Mutex;

use krait_object::prelude::*;
use libz_rs_sys as z;

use super::stream::{Failure, Outcome, Stream};
use super::{DECOMPRESSING, raise_failure, raise_setup_failure};
use crate::lock::{RELEASE_SIZE, compute_with};

fn ended(doing: &'static str) -> Failure {
    Failure::Status(z::Z_STREAM_ERROR, None, doing)
}

fn into_bytes(outcome: Outcome<Vec<u8>>) -> PyResult<Ref<Bytes>> {
    outcome.map(|data| Bytes::new(&data)).map_err(raise_failure)
}

fn raise_copy_failure(failure: Failure) -> Raised {
    raise_setup_failure(failure, "Inconsistent stream state")
}

#[pyclass(name = "zlib.Compress")]
pub struct Compressor {
    /// Empty once the data has ended.
    stream: Mutex<Option<Stream>>,
}

impl Compressor {
    pub fn new(stream: Stream) -> Ref<Compressor> {
        CompressorFields { stream: Mutex::new(Some(stream)) }.alloc()
    }

    fn run(&self, mut data: &[u8], flush: i32, doing: &'static str) -> PyResult<Ref<Bytes>> {
        into_bytes(compute_with(&self.stream, data.len(), |slot| {
            let stream = slot.as_mut().ok_or_else(|| ended(doing))?;
            let (output, status) = stream.run(&mut data, flush, usize::MAX)?;
            match status {
                z::Z_STREAM_END => *slot = None,
                z::Z_OK | z::Z_BUF_ERROR => {}
                _ => return Err(stream.failure(status, doing)),
            }
            Ok(output)
        }))
    }
}

#[pymethods]
impl Compressor {
    /// Take more data, and give whatever output is ready.
    fn compress(&self, data: Buffer) -> PyResult<Ref<Bytes>> {
        self.run(&data, z::Z_NO_FLUSH, "while compressing data")
    }

    /// Give the output that is held back. With Z_FINISH, the default, this ends the data.
    #[sig(mode = 4, /)]
    fn flush(&self, mode: i32) -> PyResult<Ref<Bytes>> {
        match mode {
            z::Z_NO_FLUSH => Ok(Bytes::new(&[])),
            z::Z_PARTIAL_FLUSH..=z::Z_BLOCK => self.run(&[], mode, "while flushing"),
            _ => Err(raise_failure(ended("while flushing"))),
        }
    }

    /// Give an independent copy.
    fn py_copy(&self) -> PyResult<Ref<Compressor>> {
        let copy = compute_with(&self.stream, 0, |slot| slot.as_mut().ok_or_else(|| ended(""))?.duplicate());
        copy.map(Compressor::new).map_err(raise_copy_failure)
    }

    fn __copy__(&self) -> PyResult<Ref<Compressor>> {
        self.py_copy()
    }

    fn __deepcopy__(&self, _memo: &Object) -> PyResult<Ref<Compressor>> {
        self.py_copy()
    }
}

/// The state of both kinds of decompressor.
#[derive(Default)]
struct Inflation {
    stream: Option<Stream>,
    /// Input that a limit on the output has kept back, from `consumed` on.
    pending: Vec<u8>,
    consumed: usize,
    /// Input after the end of the data.
    unused: Vec<u8>,
    has_ended: bool,
    is_held_back: bool,
}

impl Inflation {
    fn new(stream: Stream) -> Mutex<Inflation> {
        Mutex::new(Inflation { stream: Some(stream), ..Inflation::default() })
    }

    /// Give the output, and leave in `input` what a later call must take. Flushing is silent about bad data.
    fn run(&mut self, input: &mut &[u8], flush: i32, limit: usize) -> Outcome<Vec<u8>> {
        let stream = self.stream.as_mut().ok_or_else(|| ended(DECOMPRESSING))?;
        let (output, status) = stream.run(input, flush, limit)?;
        match status {
            z::Z_STREAM_END => {
                self.has_ended = true;
                self.unused.extend_from_slice(std::mem::take(input));
            }
            z::Z_OK | z::Z_BUF_ERROR => {}
            _ if flush == z::Z_FINISH => {}
            _ => return Err(stream.failure(status, DECOMPRESSING)),
        }
        Ok(output)
    }

    fn run_and_keep_rest(&mut self, mut input: &[u8], flush: i32, limit: usize) -> Outcome<Vec<u8>> {
        let output = self.run(&mut input, flush, limit);
        (self.pending, self.consumed) = (input.to_vec(), 0);
        output
    }

    /// Go on with the pending input and then `data`.
    fn resume(&mut self, data: &[u8], limit: usize) -> Outcome<Vec<u8>> {
        if self.consumed == self.pending.len() {
            return self.run_and_keep_rest(data, z::Z_SYNC_FLUSH, limit);
        }
        let mut pending = std::mem::take(&mut self.pending);
        if !data.is_empty() {
            pending.drain(..std::mem::take(&mut self.consumed));
            pending.extend_from_slice(data);
        }
        let mut input = &pending[self.consumed..];
        let output = self.run(&mut input, z::Z_SYNC_FLUSH, limit);
        self.consumed = pending.len() - input.len();
        self.pending = pending;
        output
    }
}

fn read<T>(state: &Mutex<Inflation>, part: impl FnOnce(&mut Inflation) -> T + Send) -> T {
    compute_with(state, 0, part)
}

#[pyclass(name = "zlib.Decompress")]
pub struct Decompressor {
    state: Mutex<Inflation>,
}

impl Decompressor {
    pub fn new(stream: Stream) -> Ref<Decompressor> {
        DecompressorFields { state: Inflation::new(stream) }.alloc()
    }
}

#[pymethods]
impl Decompressor {
    #[getter]
    fn eof(&self) -> bool {
        read(&self.state, |state| state.has_ended)
    }

    #[getter]
    fn unused_data(&self) -> Ref<Bytes> {
        Bytes::new(&read(&self.state, |state| state.unused.clone()))
    }

    #[getter]
    fn unconsumed_tail(&self) -> Ref<Bytes> {
        Bytes::new(&read(&self.state, |state| state.pending.clone()))
    }

    /// Take more data, and give its output. Input that max_length keeps back goes to unconsumed_tail.
    #[sig(data, /, max_length = 0)]
    fn decompress(&self, data: Buffer, max_length: isize) -> PyResult<Ref<Bytes>> {
        let limit = match max_length {
            ..0 => raise!(ValueError, "max_length must be non-negative"),
            0 => usize::MAX,
            limit => limit as usize,
        };
        let data: &[u8] = &data;
        into_bytes(compute_with(&self.state, data.len(), |state| state.run_and_keep_rest(data, z::Z_SYNC_FLUSH, limit)))
    }

    /// Give the output of unconsumed_tail.
    #[sig(length = 16384, /)]
    fn flush(&self, length: isize) -> PyResult<Ref<Bytes>> {
        if length <= 0 {
            raise!(ValueError, "length must be greater than zero");
        }
        into_bytes(compute_with(&self.state, RELEASE_SIZE, |state| {
            if state.stream.is_none() {
                return Ok(Vec::new());
            }
            let pending = std::mem::take(&mut state.pending);
            let output = state.run_and_keep_rest(&pending, z::Z_FINISH, usize::MAX);
            state.stream.take_if(|_| state.has_ended);
            output
        }))
    }

    /// Give an independent copy.
    fn py_copy(&self) -> PyResult<Ref<Decompressor>> {
        let copy = read(&self.state, |state| {
            let stream = Some(state.stream.as_mut().ok_or_else(|| ended(""))?.duplicate()?);
            Ok(Inflation { stream, pending: state.pending.clone(), unused: state.unused.clone(), ..*state })
        });
        Ok(DecompressorFields { state: Mutex::new(copy.map_err(raise_copy_failure)?) }.alloc())
    }

    fn __copy__(&self) -> PyResult<Ref<Decompressor>> {
        self.py_copy()
    }

    fn __deepcopy__(&self, _memo: &Object) -> PyResult<Ref<Decompressor>> {
        self.py_copy()
    }
}

/// A decompressor that keeps its own unconsumed input, as those of bz2 and lzma do.
#[pyclass(name = "zlib._ZlibDecompressor", doc)]
pub struct BufferingDecompressor {
    state: Mutex<Inflation>,
}

#[pymethods]
impl BufferingDecompressor {
    #[sig(wbits = 15, zdict = _)]
    fn __new__(_class: &Type, window: i32, dictionary: Option<&Object>) -> PyResult<Ref<BufferingDecompressor>> {
        Ok(BufferingDecompressorFields { state: Inflation::new(super::start_decompressing(window, dictionary)?) }
            .alloc())
    }

    #[getter]
    fn eof(&self) -> bool {
        read(&self.state, |state| state.has_ended)
    }

    #[getter]
    fn unused_data(&self) -> Ref<Bytes> {
        Bytes::new(&read(&self.state, |state| state.unused.clone()))
    }

    #[getter]
    fn needs_input(&self) -> bool {
        read(&self.state, |state| !state.has_ended && !state.is_held_back)
    }

    /// Take more data, and give up to max_length bytes of output, or all if that is negative.
    #[sig(data, max_length = -1)]
    fn decompress(&self, data: Buffer, max_length: isize) -> PyResult<Ref<Bytes>> {
        if self.eof() {
            raise!(EOFError, "End of stream already reached");
        }
        let (data, limit): (&[u8], _) = (&data, usize::try_from(max_length).unwrap_or(usize::MAX));
        into_bytes(compute_with(&self.state, RELEASE_SIZE, |state| {
            let output = state.resume(data, limit);
            state.is_held_back = state.consumed < state.pending.len();
            output
        }))
    }
}
