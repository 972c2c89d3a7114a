//! A safe wrapper of a zlib stream. It touches no objects, so it runs without the global lock.

use std::ffi::{CStr, c_int};

use libz_rs_sys as z;

/// Why a call failed.
pub enum Failure {
    Memory,
    /// zlib's status and message, and what was being done.
    Status(c_int, Option<String>, &'static str),
}

pub type Outcome<T> = Result<T, Failure>;

const FIRST_OUTPUT_SIZE: usize = 16 * 1024;
const STREAM_SIZE: c_int = size_of::<z::z_stream>() as c_int;

pub struct Stream {
    /// Boxed, since zlib's state may point back at it.
    raw: Box<z::z_stream>,
    compresses: bool,
    /// What to offer if the data asks for a dictionary.
    dictionary: Option<Vec<u8>>,
}

// SAFETY: the stream owns its state, and its pointers to input and output are used only within `run`.
unsafe impl Send for Stream {}

impl Stream {
    fn blank(compresses: bool) -> Stream {
        Stream { raw: Box::default(), compresses, dictionary: None }
    }

    pub fn failure(&self, status: c_int, doing: &'static str) -> Failure {
        // SAFETY: a message is a static C string.
        let message = (!self.raw.msg.is_null()).then(|| unsafe { CStr::from_ptr(self.raw.msg) });
        match status {
            z::Z_MEM_ERROR => Failure::Memory,
            _ => Failure::Status(status, message.map(|message| message.to_string_lossy().into_owned()), doing),
        }
    }

    fn check(&self, status: c_int, doing: &'static str) -> Outcome<()> {
        if status == z::Z_OK { Ok(()) } else { Err(self.failure(status, doing)) }
    }

    pub fn compressor(level: i32, method: i32, window: i32, memory: i32, strategy: i32) -> Outcome<Stream> {
        let mut stream = Stream::blank(true);
        // SAFETY: the stream is new.
        let status = unsafe {
            z::deflateInit2_(&mut *stream.raw, level, method, window, memory, strategy, z::zlibVersion(), STREAM_SIZE)
        };
        stream.check(status, "while creating compression object").map(|()| stream)
    }

    pub fn decompressor(window: i32, dictionary: Option<&[u8]>) -> Outcome<Stream> {
        let mut stream = Stream::blank(false);
        // SAFETY: the stream is new.
        let status = unsafe { z::inflateInit2_(&mut *stream.raw, window, z::zlibVersion(), STREAM_SIZE) };
        stream.check(status, "while preparing to decompress data")?;
        match dictionary {
            // Raw data has no header with which to ask.
            Some(dictionary) if window < 0 => stream.set_dictionary(dictionary)?,
            _ => stream.dictionary = dictionary.map(<[u8]>::to_vec),
        }
        Ok(stream)
    }

    pub fn set_dictionary(&mut self, dictionary: &[u8]) -> Outcome<()> {
        let set = if self.compresses { z::deflateSetDictionary } else { z::inflateSetDictionary };
        let length = dictionary.len().try_into().map_err(|_| Failure::Memory)?;
        // SAFETY: the function suits the stream, and copies the bytes.
        let status = unsafe { set(&mut *self.raw, dictionary.as_ptr(), length) };
        self.check(status, "while setting zdict")
    }

    pub fn duplicate(&mut self) -> Outcome<Stream> {
        let mut copy = Stream::blank(self.compresses);
        copy.dictionary.clone_from(&self.dictionary);
        // zlib will not copy a stream that has no output, so give it an empty one.
        (self.raw.next_out, self.raw.avail_out) = (std::ptr::dangling_mut(), 0);
        // SAFETY: the function suits the source, and the copy is new.
        let status = unsafe {
            if self.compresses {
                z::deflateCopy(&mut *copy.raw, &mut *self.raw)
            } else {
                z::inflateCopy(&mut *copy.raw, &*self.raw)
            }
        };
        self.check(status, "while copying").map(|()| copy)
    }

    /// One call of zlib, which consumes some of `input` and adds up to `room` bytes to `output`.
    fn step(&mut self, input: &mut &[u8], output: &mut Vec<u8>, room: u32, flush: c_int) -> Outcome<c_int> {
        output.try_reserve_exact(room as usize).map_err(|_| Failure::Memory)?;
        let offered = u32::try_from(input.len()).unwrap_or(u32::MAX);
        let flush = if offered as usize == input.len() { flush } else { z::Z_NO_FLUSH };
        (self.raw.next_in, self.raw.avail_in) = (input.as_ptr(), offered);
        (self.raw.next_out, self.raw.avail_out) = (output.spare_capacity_mut().as_mut_ptr().cast(), room);
        // SAFETY: the function suits the stream, both ranges are valid, and zlib says how much it has written.
        let status = unsafe {
            let status =
                if self.compresses { z::deflate(&mut *self.raw, flush) } else { z::inflate(&mut *self.raw, flush) };
            output.set_len(output.len() + (room - self.raw.avail_out) as usize);
            status
        };
        *input = &input[(offered - self.raw.avail_in) as usize..];
        self.raw.avail_in = 0;
        Ok(status)
    }

    /// Go on until the input or the data ends, or there are `limit` bytes. Gives those, and zlib's last status.
    pub fn run(&mut self, input: &mut &[u8], flush: c_int, limit: usize) -> Outcome<(Vec<u8>, c_int)> {
        let mut output = Vec::new();
        loop {
            let room = output.len().max(FIRST_OUTPUT_SIZE).min(limit - output.len()).min(1 << 30);
            match self.step(input, &mut output, room as u32, flush)? {
                z::Z_NEED_DICT if let Some(dictionary) = self.dictionary.take() => self.set_dictionary(&dictionary)?,
                z::Z_OK | z::Z_BUF_ERROR if output.len() < limit && (self.raw.avail_out == 0 || !input.is_empty()) => {
                    if self.raw.avail_out as usize == room && input.len() <= u32::MAX as usize {
                        return Ok((output, z::Z_BUF_ERROR));
                    }
                }
                status => return Ok((output, status)),
            }
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the function suits the stream, and refuses one that never started.
        unsafe { if self.compresses { z::deflateEnd(&mut *self.raw) } else { z::inflateEnd(&mut *self.raw) } };
    }
}
