//! The text layer: it encodes writes and gathers them, and decodes reads a chunk at a time.

mod codec;
mod methods;
pub mod newline;
mod position;

use std::cell::{Cell, RefCell};

use krait_object::prelude::*;
use krait_object::runtime::error;
use krait_object::with_units;

use crate::base::{Limit, TextIoBase, call_retrying, unsupported};
use crate::buffered::{Buffered, concatenate};
use codec::Codec;
use newline::Newline;

/// A stream of text over a buffered stream of bytes.
#[pyclass(name = "_io.TextIOWrapper", doc, base = TextIoBase, subclassable, gc)]
#[derive(Default)]
pub struct TextIoWrapper {
    #[get]
    buffer: Field,
    codec: Field<Codec>,
    #[get]
    line_buffering: Cell<bool>,
    #[get]
    write_through: Cell<bool>,
    #[get_set("_finalizing")]
    is_finalizing: Cell<bool>,
    chunk_size: Cell<usize>,
    is_seekable: Cell<bool>,
    has_read1: Cell<bool>,
    /// Whether reads keep what `tell` needs. Iteration turns that off.
    is_telling: Cell<bool>,
    /// Bytes that the buffer has yet to receive.
    #[untraced]
    pending: RefCell<Vec<u8>>,
    /// The last chunk's text, of which `used` characters have been read.
    decoded: Field<Str>,
    used: Cell<usize>,
    /// The bytes that give `decoded` when fed to a decoder in the state `snapshot_flags`.
    snapshot: Field<Bytes>,
    snapshot_flags: Cell<u64>,
    bytes_per_character: Cell<f64>,
}

fn would_block() -> Raised {
    error!(BlockingIOError, "Read returned None.")
}

impl TextIoWrapper {
    #[inline]
    fn codec(&self) -> PyResult<Ref<Codec>> {
        self.codec.get().ok_or_else(|| error!(ValueError, "I/O operation on uninitialized object"))
    }

    #[inline]
    fn attached(&self) -> PyResult<Obj> {
        self.buffer.get().ok_or_else(|| match self.codec() {
            Ok(_) => error!(ValueError, "underlying buffer has been detached"),
            Err(uninitialized) => uninitialized,
        })
    }

    #[inline]
    fn open_buffer(&self) -> PyResult<Obj> {
        let buffer = self.attached()?;
        let is_closed = match Buffered::exact(&buffer) {
            Some(buffered) if self.is_exactly::<TextIoWrapper>() => buffered.is_closed()?,
            _ => self.getattr(name!("closed"))?.is_true()?,
        };
        if is_closed {
            raise!(ValueError, "I/O operation on closed file.");
        }
        Ok(buffer)
    }

    fn send(&self, data: &[u8]) -> PyResult<()> {
        let buffer = self.attached()?;
        match Buffered::exact(&buffer).filter(|buffered| buffered.can_write()) {
            Some(buffered) => buffered.write_from(data).map(drop),
            None => call_retrying(&buffer, name!("write"), &[&Bytes::new(data)]).map(drop),
        }
    }

    fn send_pending(&self) -> PyResult<()> {
        if self.pending.borrow().is_empty() {
            return Ok(());
        }
        let mut pending = self.pending.take();
        self.send(&pending)?;
        // Keep the allocation, unless something has been written meanwhile.
        if self.pending.borrow().is_empty() {
            pending.clear();
            self.pending.replace(pending);
        }
        Ok(())
    }

    #[inline]
    fn gather(&self, data: &[u8]) -> PyResult<()> {
        if data.len() >= self.chunk_size.get() {
            while !self.pending.borrow().is_empty() {
                self.send_pending()?;
            }
            return self.send(data);
        }
        self.pending.borrow_mut().extend_from_slice(data);
        let is_full = self.pending.borrow().len() >= self.chunk_size.get();
        if is_full || self.write_through.get() { self.send_pending() } else { Ok(()) }
    }

    /// What `write` does, whatever a subclass or an instance attribute says.
    pub fn write_text(&self, text: &Str) -> PyResult<()> {
        let (buffer, codec) = (self.open_buffer()?, self.codec()?);
        if !codec.can_write {
            return unsupported("not writable");
        }
        codec.encode(&*codec.newline.outgoing(text)?, |data| self.gather(data))?;
        if self.line_buffering.get() && (text.has_substring(name!("\n")) || text.has_substring(name!("\r"))) {
            self.send_pending()?;
            buffer.call_method(name!("flush"), &[])?;
        }
        if codec.can_read {
            self.forget_input();
            codec.reset_decoder()?;
        }
        Ok(())
    }

    fn forget_input(&self) {
        self.decoded.clear();
        self.used.set(0);
        self.snapshot.clear();
    }

    /// Up to `size` of the characters that have been decoded.
    #[inline]
    fn take_decoded(&self, size: usize) -> Ref<Str> {
        let Some(decoded) = self.decoded.get() else { return Str::empty() };
        let taken = decoded.slice(self.used.get()..self.used.get().saturating_add(size));
        self.used.update(|used| used + taken.len());
        taken
    }

    /// Replace the decoded text, aiming for at least `wanted` characters; false at the end of the stream.
    fn read_chunk(&self, codec: &Codec, wanted: usize) -> PyResult<bool> {
        let before = self.is_telling.get().then(|| codec.decoder_state()).transpose()?;
        let estimate = (self.bytes_per_character.get().max(1.0) * wanted as f64) as usize;
        let (size, buffer) = (self.chunk_size.get().max(estimate.min(1 << 24)), self.attached()?);
        let method = if self.has_read1.get() { name!("read1") } else { name!("read") };
        let input = match Buffered::exact(&buffer).filter(|buffered| buffered.can_read()) {
            Some(buffered) => buffered.read_once(size)?.into_obj(),
            None => call_retrying(&buffer, method, &[&size.into_py()])?,
        };
        if input.is_none() {
            return Err(would_block());
        }
        let Some(data) = input.buffer().ignoring_errors() else {
            raise!(
                TypeError,
                "underlying {method}() should have returned a bytes-like object, not '{}'",
                input.type_name()
            );
        };
        let text = codec.decode(&input, data.is_empty())?;
        let has_more = !(data.is_empty() && text.is_empty());
        self.bytes_per_character.set(if text.is_empty() { 0.0 } else { data.len() as f64 / text.len() as f64 });
        self.decoded.set(text);
        self.used.set(0);
        if let Some((undecoded, flags)) = before {
            self.snapshot.set(concatenate(undecoded.as_slice(), &data)?);
            self.snapshot_flags.set(flags);
        }
        Ok(has_more)
    }

    #[inline]
    fn begin_reading(&self) -> PyResult<Ref<Codec>> {
        self.open_buffer()?;
        let codec = self.codec()?;
        if !codec.can_read {
            return unsupported("not readable");
        }
        self.send_pending().map(|()| codec)
    }

    fn read_text(&self, size: Limit) -> PyResult<Ref<Str>> {
        let codec = self.begin_reading()?;
        if size.is_none() {
            let input = self.attached()?.call_method(name!("read"), &[])?;
            if input.is_none() {
                return Err(would_block());
            }
            let rest = codec.decode(&input, true)?;
            let text = self.take_decoded(usize::MAX).__concat__(&rest);
            if self.snapshot.is_set() {
                self.forget_input();
            }
            return text;
        }
        let mut text = self.take_decoded(size.0);
        while text.len() < size.0 && self.read_chunk(&codec, size.0 - text.len())? {
            text.append(&self.take_decoded(size.0 - text.len()))?;
        }
        Ok(text)
    }

    /// The length of the next line, if it or `limit` characters of it have been decoded.
    #[inline]
    fn decoded_line(&self, newline: Newline, limit: usize) -> Option<usize> {
        let decoded = self.decoded.get().unwrap_or_else(Str::empty);
        with_units!(decoded.units(), |units| {
            let rest = units.get(self.used.get()..)?;
            newline.line_length(&rest[..limit.min(rest.len())]).or((limit <= rest.len()).then_some(limit))
        })
    }

    fn read_line(&self, limit: Limit) -> PyResult<Ref<Str>> {
        let codec = self.begin_reading()?;
        if let Some(length) = self.decoded_line(codec.newline, limit.0) {
            return Ok(self.take_decoded(length));
        }
        let mut parts = vec![self.take_decoded(usize::MAX)];
        let mut room = limit.0 - parts[0].len();
        loop {
            if !self.read_chunk(&codec, 0)? {
                self.forget_input();
                break;
            }
            let last = parts.iter().rev().find_map(|part| part.chars().next_back());
            let next = self.decoded.get().and_then(|decoded| decoded.char_at(0));
            let completes_ending =
                codec.newline == Newline::Exactly("\r\n") && (last, next) == (Some(0x0d), Some(0x0a));
            let length = if completes_ending { Some(1) } else { self.decoded_line(codec.newline, room) };
            let part = self.take_decoded(length.unwrap_or(room));
            room -= part.len();
            error::reserve(&mut parts, 1)?;
            parts.push(part);
            if length.is_some() {
                break;
            }
        }
        Str::concat(parts.iter().map(|part| &**part))
    }
}
