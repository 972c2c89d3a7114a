//! The buffered layer. It holds either bytes that were read ahead or bytes that wait to be written, never both.
//!
//! A buffer is moved out of its cell for each call to the raw stream, so whatever runs meanwhile finds a valid state.

mod classes;
mod lock;
mod pair;
mod raw;

use std::cell::{Cell, RefCell};

use krait_object::prelude::*;
use krait_object::runtime::{error, hooks};

use crate::base::{BufferedIoBase, Limit, finally, require};
use crate::file::FileIo;
pub use classes::{BufferedRandom, BufferedReader, BufferedWriter};
use lock::{Held, Lock};
pub use pair::BufferedPair;

pub fn concatenate(head: &[u8], tail: &[u8]) -> PyResult<Ref<Bytes>> {
    Bytes::build(head.len() + tail.len(), |out| {
        out[..head.len()].copy_from_slice(head);
        out[head.len()..].copy_from_slice(tail);
        Ok(())
    })
}

fn would_block(written: usize) -> Raised {
    let message = "write could not complete without blocking";
    exc::BlockingIOError.raise(&[&libc::EAGAIN.into_py(), &message.into_py(), &written.into_py()])
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Access {
    #[default]
    Read,
    Write,
    Both,
}

/// The layout that the three buffered classes share. Python never sees this class.
#[pyclass(name = "_io._Buffered", base = BufferedIoBase, gc)]
#[derive(Default)]
pub struct Buffered {
    raw: Field,
    access: Cell<Access>,
    is_detached: Cell<bool>,
    is_finalizing: Cell<bool>,
    size: Cell<usize>,
    #[untraced]
    input: RefCell<Vec<u8>>,
    /// How much of `input` has been read.
    consumed: Cell<usize>,
    #[untraced]
    output: RefCell<Vec<u8>>,
    raw_position: Cell<Option<i64>>,
    #[untraced]
    lock: Lock,
}

#[pymethods]
impl Buffered {}

impl Buffered {
    /// A stream that is exactly of one of the three classes.
    #[inline]
    pub fn exact(stream: &Object) -> Option<&Buffered> {
        let writer = stream.downcast_exact::<BufferedWriter>().map(|writer| &**writer);
        let reader = || stream.downcast_exact::<BufferedReader>().map(|reader| &**reader);
        writer.or_else(reader).or_else(|| stream.downcast_exact::<BufferedRandom>().map(|random| &**random))
    }

    fn start(&self, raw: &Object, size: isize, access: Access) -> PyResult<()> {
        self.raw.clear();
        self.is_detached.set(false);
        let abilities =
            [(name!("seekable"), Access::Both), (name!("readable"), Access::Read), (name!("writable"), Access::Write)];
        for (ability, needed_by) in abilities {
            if access == needed_by || access == Access::Both {
                require(raw, ability)?;
            }
        }
        if size <= 0 {
            raise!(ValueError, "buffer size must be strictly positive");
        }
        self.discard_input();
        self.output.take();
        error::reserve(
            &mut if access == Access::Read { &self.input } else { &self.output }.borrow_mut(),
            size as usize,
        )?;
        self.size.set(size as usize);
        self.access.set(access);
        self.raw.set(raw.to_obj());
        self.raw_position.set(None);
        if !raw.is_exactly::<FileIo>() {
            self.raw_tell().ignoring_errors();
        }
        Ok(())
    }

    #[inline]
    fn attached(&self) -> PyResult<Obj> {
        self.raw.get().ok_or_else(|| match self.is_detached.get() {
            true => error!(ValueError, "raw stream has been detached"),
            false => error!(ValueError, "I/O operation on uninitialized object"),
        })
    }

    #[inline]
    pub fn is_closed(&self) -> PyResult<bool> {
        let raw = self.attached()?;
        raw.downcast_exact::<FileIo>().map_or_else(|| raw.getattr(name!("closed"))?.is_true(), |file| Ok(file.closed()))
    }

    #[inline]
    fn check_open(&self, action: &str) -> PyResult<()> {
        if self.is_closed()? && self.available() == 0 {
            raise!(ValueError, "{action} closed file");
        }
        Ok(())
    }

    pub fn can_write(&self) -> bool {
        self.access.get() != Access::Read
    }

    pub fn can_read(&self) -> bool {
        self.access.get() != Access::Write
    }

    #[inline]
    fn available(&self) -> usize {
        self.input.borrow().len().saturating_sub(self.consumed.get())
    }

    fn discard_input(&self) {
        self.input.borrow_mut().clear();
        self.consumed.set(0);
    }

    /// Pass `receive` up to `size` of the bytes that were read ahead.
    #[inline]
    fn consume<T>(&self, size: usize, receive: impl FnOnce(&[u8]) -> T) -> T {
        let (start, size) = (self.consumed.get(), size.min(self.available()));
        self.consumed.set(start + size);
        receive(self.input.borrow().get(start..start + size).unwrap_or_default())
    }

    fn consume_onto(&self, data: &mut Vec<u8>, size: usize) -> PyResult<()> {
        error::reserve(data, size.min(self.available()))?;
        self.consume(size, |ahead| data.extend_from_slice(ahead));
        Ok(())
    }

    /// Replace the input, which has all been consumed.
    fn refill(&self) -> PyResult<Option<usize>> {
        self.discard_input();
        let mut input = self.input.take();
        let count = self.raw_read(&mut input, self.size.get());
        self.input.replace(input);
        count
    }

    /// Take the lock, with nothing left to write.
    fn begin_reading(&self) -> PyResult<Held<'_>> {
        let held = self.lock.acquire(self)?;
        self.drain_output()?;
        Ok(held)
    }

    /// Move the raw stream back to the first byte that has not been consumed.
    fn unread(&self) -> PyResult<()> {
        if self.available() > 0 {
            self.raw_seek(-(self.available() as i64), libc::SEEK_CUR)?;
        }
        self.discard_input();
        Ok(())
    }

    /// Write from the front of `data` until at most `kept` bytes remain; false if that would block.
    fn write_down_to(&self, data: &mut &[u8], kept: usize) -> PyResult<bool> {
        while data.len() > kept {
            let Some(count) = self.raw_write(data)? else { return Ok(false) };
            *data = &data[count..];
            // A signal may have cut the write short, and the next one may block for ever.
            hooks::check_signals()?;
        }
        Ok(true)
    }

    fn try_drain_output(&self) -> PyResult<bool> {
        if self.output.borrow().is_empty() {
            return Ok(true);
        }
        let mut output = self.output.take();
        let mut rest = &output[..];
        let is_done = self.write_down_to(&mut rest, 0);
        let written = output.len() - rest.len();
        output.drain(..written);
        self.output.replace(output);
        is_done
    }

    fn drain_output(&self) -> PyResult<()> {
        if self.try_drain_output()? { Ok(()) } else { Err(would_block(0)) }
    }

    /// Keep as much of `data` as fits, and return how much that was.
    #[inline]
    fn store(&self, data: &[u8]) -> usize {
        let mut output = self.output.borrow_mut();
        let count = data.len().min(self.size.get().saturating_sub(output.len()));
        output.extend_from_slice(&data[..count]);
        count
    }

    pub fn write_from(&self, data: &[u8]) -> PyResult<usize> {
        self.attached()?;
        let _held = self.lock.acquire(self)?;
        if self.is_closed()? {
            raise!(ValueError, "write to closed file");
        }
        self.unread()?;
        let (mut rest, size) = (data, self.size.get());
        if self.output.borrow().len() + data.len() > size && self.try_drain_output()? {
            self.write_down_to(&mut rest, size)?;
        }
        let accepted = data.len() - rest.len() + self.store(rest);
        if accepted == data.len() { Ok(accepted) } else { Err(would_block(accepted)) }
    }

    pub fn flush_output(&self) -> PyResult<()> {
        self.check_open("flush of")?;
        let _held = self.begin_reading()?;
        self.unread()
    }

    fn read_everything(&self) -> PyResult<Obj> {
        let (_held, raw, mut data) = (self.begin_reading()?, self.attached()?, Vec::new());
        self.consume_onto(&mut data, usize::MAX)?;
        self.discard_input();
        self.raw_position.set(None);
        let read_all = raw.getattr_opt(name!("readall"))?;
        loop {
            let (method, more) = match &read_all {
                Some(read_all) => ("readall", read_all.call(&[])?),
                None => ("read", raw.call_method(name!("read"), &[])?),
            };
            let bytes = match more.downcast::<Bytes>() {
                Some(bytes) => bytes.as_slice(),
                None if more.is_none() => &[],
                None => raise!(TypeError, "{method}() should return bytes"),
            };
            if read_all.is_some() || bytes.is_empty() {
                return if data.is_empty() { Ok(more) } else { concatenate(&data, bytes).map(Ref::into_obj) };
            }
            error::reserve(&mut data, bytes.len())?;
            data.extend_from_slice(bytes);
        }
    }

    pub fn read_exactly(&self, size: Limit) -> PyResult<Obj> {
        self.check_open("read of")?;
        if size.is_none() {
            return self.read_everything();
        }
        if size.0 <= self.available() && self.lock.is_free() {
            return Ok(self.consume(size.0, |data| data.into_py()));
        }
        let (_held, mut data) = (self.begin_reading()?, Vec::new());
        loop {
            let wanted = size.0 - data.len();
            self.consume_onto(&mut data, wanted)?;
            let count = match (size.0 - data.len()) / self.size.get() {
                _ if data.len() == size.0 => Some(0),
                0 => self.refill()?,
                blocks => {
                    self.discard_input();
                    self.raw_read(&mut data, blocks * self.size.get())?
                }
            };
            match count {
                None if data.is_empty() => return Ok(().into_py()),
                None | Some(0) => return Ok(data[..].into_py()),
                Some(_) => {}
            }
        }
    }

    pub fn read_once(&self, size: usize) -> PyResult<Ref<Bytes>> {
        self.check_open("read of")?;
        let _held = self.begin_reading()?;
        if size == 0 || self.available() > 0 {
            return Ok(self.consume(size, Bytes::new));
        }
        self.discard_input();
        let mut data = Vec::new();
        self.raw_read(&mut data, size)?;
        Ok(Bytes::new(&data))
    }

    fn read_into(&self, buffer: &mut [u8], only_once: bool) -> PyResult<Option<usize>> {
        self.check_open("readinto of")?;
        let (_held, mut filled) = (self.begin_reading()?, 0);
        loop {
            filled += self.consume(buffer.len() - filled, |ahead| {
                buffer[filled..][..ahead.len()].copy_from_slice(ahead);
                ahead.len()
            });
            let rest = &mut buffer[filled..];
            let is_large = rest.len() > self.size.get();
            let count = match is_large {
                true => {
                    self.discard_input();
                    self.raw_read_into(rest)?.inspect(|count| filled += count)
                }
                false if rest.is_empty() || (only_once && filled > 0) => Some(0),
                false => self.refill()?,
            };
            match count {
                None if filled == 0 => return Ok(None),
                Some(1..) if !(is_large && only_once) => {}
                _ => return Ok(Some(filled)),
            }
        }
    }

    fn peek_ahead(&self) -> PyResult<Ref<Bytes>> {
        self.check_open("peek of")?;
        let _held = self.begin_reading()?;
        if self.available() == 0 {
            self.refill()?;
        }
        Ok(Bytes::new(self.input.borrow().get(self.consumed.get()..).unwrap_or_default()))
    }

    /// The length of the next line, if it or `limit` bytes of it have been read ahead.
    #[inline]
    fn buffered_line(&self, limit: usize) -> Option<usize> {
        let input = self.input.borrow();
        let ahead = input.get(self.consumed.get()..)?;
        let end = memchr::memchr(b'\n', &ahead[..limit.min(ahead.len())]);
        end.map(|end| end + 1).or((limit <= ahead.len()).then_some(limit))
    }

    fn read_line(&self, limit: Limit) -> PyResult<Ref<Bytes>> {
        self.check_open("readline of")?;
        if let Some(length) = self.buffered_line(limit.0).filter(|_| self.lock.is_free()) {
            return Ok(self.consume(length, Bytes::new));
        }
        let (_held, mut line) = (self.begin_reading()?, Vec::new());
        loop {
            let length = self.buffered_line(limit.0 - line.len());
            self.consume_onto(&mut line, length.unwrap_or(usize::MAX))?;
            if length.is_some() || self.refill()?.unwrap_or(0) == 0 {
                return Ok(Bytes::new(&line));
            }
        }
    }

    fn position(&self) -> PyResult<i64> {
        let raw_position = self.raw_tell()?;
        Ok(raw_position.saturating_add(self.output.borrow().len() as i64 - self.available() as i64).max(0))
    }

    /// Move within the bytes that were read ahead, if the target is there.
    fn seek_in_input(&self, offset: i64, whence: i32) -> PyResult<Option<i64>> {
        if self.available() == 0 || whence > libc::SEEK_CUR {
            return Ok(None);
        }
        let end = self.raw_position.get().map_or_else(|| self.raw_tell(), Ok)?;
        let start = end - self.input.borrow().len() as i64;
        let target = offset.saturating_add(if whence == libc::SEEK_CUR { end - self.available() as i64 } else { 0 });
        let is_inside = (start..=end).contains(&target);
        if is_inside {
            self.consumed.set((target - start) as usize);
        }
        Ok(is_inside.then_some(target.max(0)))
    }

    fn move_to(&self, target: &Object, whence: i32) -> PyResult<i64> {
        let raw = self.attached()?;
        if !(libc::SEEK_SET..=libc::SEEK_HOLE).contains(&whence) {
            raise!(ValueError, "whence value {whence} unsupported");
        }
        self.check_open("seek of")?;
        require(&raw, name!("seekable"))?;
        let offset = raw::offset_of(target)?;
        let _held = self.begin_reading()?;
        if let Some(position) = self.seek_in_input(offset, whence)? {
            return Ok(position);
        }
        let ahead = if whence == libc::SEEK_CUR { self.available() as i64 } else { 0 };
        let position = self.raw_seek(offset.saturating_sub(ahead), whence)?;
        self.discard_input();
        Ok(position)
    }

    fn warn_of_leak(&self, source: &Object) {
        self.raw.get().and_then(|raw| raw.call_method(name!("_dealloc_warn"), &[source]).ignoring_errors());
    }

    fn shut(&self) -> PyResult<()> {
        let raw = self.attached()?;
        drop(self.lock.acquire(self)?);
        if self.is_closed()? {
            return Ok(());
        }
        if self.is_finalizing.get() {
            self.warn_of_leak(self);
        }
        finally(self.call_method(name!("flush"), &[]).map(drop), || {
            let _held = self.lock.acquire(self)?;
            self.consumed.set(0);
            drop((self.input.take(), self.output.take()));
            raw.call_method(name!("close"), &[])
        })
    }

    fn forward(&self, method: &Str) -> PyResult<Obj> {
        self.attached()?.call_method(method, &[])
    }
}
