//! The methods of `TextIOWrapper`.

use krait_object::codecs::{DEV_MODE, registry};
use krait_object::prelude::*;
use krait_object::runtime::thread::ReprGuard;

use super::codec::Codec;
use super::newline::Newline;
use super::{TextIoWrapper, TextIoWrapperFields};
use crate::base::{Limit, finally, refuse_pickling, unsupported};
use crate::open::default_encoding;

const CHUNK_SIZE: usize = 8192;

fn optional_name<'a>(value: Option<&'a Object>, function: &str, parameter: &str) -> PyResult<Option<&'a Str>> {
    let Some(value) = value.filter(|value| !value.is_none()) else { return Ok(None) };
    let Some(text) = value.downcast::<Str>() else {
        raise!(TypeError, "{function}() argument '{parameter}' must be str or None, not {}", value.type_name());
    };
    if text.as_utf8()?.contains('\0') {
        raise!(ValueError, "embedded null character");
    }
    Ok(Some(text))
}

fn parse_newline(value: Option<&Object>, function: &str) -> PyResult<Newline> {
    let Some(name) = optional_name(value, function, "newline")? else { return Ok(Newline::Translated) };
    Newline::named(name.as_utf8()?).ok_or_else(|| error!(ValueError, "illegal newline value: {name}"))
}

fn resolve_encoding(encoding: Ref<Str>) -> PyResult<Ref<Str>> {
    if *encoding != *"locale" {
        return Ok(encoding);
    }
    import("_locale")?.call_method(name!("getencoding"), &[])?.extract()
}

impl TextIoWrapper {
    fn install_codec(&self, buffer: &Object, encoding: Ref<Str>, errors: &Str, newline: Newline) -> PyResult<()> {
        let codec = Codec::new(buffer, resolve_encoding(encoding)?, errors.to_ref(), newline)?;
        self.is_seekable.set(buffer.call_method(name!("seekable"), &[])?.is_true()?);
        if self.is_seekable.get() && codec.has_encoder_state() && buffer.call_method(name!("tell"), &[])?.is_true()? {
            codec.restart_encoder(false)?;
        }
        self.is_telling.set(self.is_seekable.get());
        self.bytes_per_character.set(0.0);
        self.codec.set(codec);
        Ok(())
    }

    fn forward(&self, method: &Str) -> PyResult<Obj> {
        self.attached()?.call_method(method, &[])
    }
}

#[pymethods]
impl TextIoWrapper {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<TextIoWrapper>> {
        TextIoWrapperFields::default().alloc_as(class)
    }

    #[sig(buffer, encoding = None, errors = None, newline = None, line_buffering = False, write_through = False)]
    fn __init__(
        &self,
        buffer: &Object,
        encoding: Option<&Object>,
        errors: Option<&Object>,
        newline: Option<&Object>,
        line_buffering: bool,
        write_through: bool,
    ) -> PyResult<()> {
        self.codec.clear();
        self.buffer.clear();
        self.forget_input();
        self.pending.take();
        let encoding = optional_name(encoding, Self::NAME, "encoding")?;
        let encoding = encoding
            .map_or_else(|| default_encoding(1, "'encoding' argument not specified"), |name| Ok(name.to_ref()))?;
        let errors = optional_name(errors, Self::NAME, "errors")?.unwrap_or(name!("strict"));
        if DEV_MODE.get() {
            registry::error_handler(errors.as_utf8()?)?;
        }
        self.has_read1.set(buffer.getattr_opt(name!("read1"))?.is_some());
        self.install_codec(buffer, encoding, errors, parse_newline(newline, Self::NAME)?)?;
        self.chunk_size.set(CHUNK_SIZE);
        self.line_buffering.set(line_buffering);
        self.write_through.set(write_through);
        self.buffer.set(buffer.to_obj());
        Ok(())
    }

    /// Flush the stream, and change the settings that are given.
    #[sig(*, encoding = None, errors = None, newline = _, line_buffering = None, write_through = None)]
    fn reconfigure(
        &self,
        encoding: Option<&Object>,
        errors: Option<&Object>,
        newline: Option<&Object>,
        line_buffering: Option<i64>,
        write_through: Option<i64>,
    ) -> PyResult<()> {
        let encoding = optional_name(encoding, "reconfigure", "encoding")?;
        let errors = optional_name(errors, "reconfigure", "errors")?;
        let newline = newline.map(|newline| parse_newline(Some(newline), "reconfigure")).transpose()?;
        let changes_codec = encoding.is_some() || errors.is_some() || newline.is_some();
        if changes_codec && self.decoded.is_set() {
            return unsupported("It is not possible to set the encoding or newline of stream after the first read");
        }
        self.call_method(name!("flush"), &[])?;
        if changes_codec {
            let old = self.codec()?;
            let errors = errors.unwrap_or(if encoding.is_some() { name!("strict") } else { &old.errors });
            let encoding = encoding.unwrap_or(&old.encoding).to_ref();
            self.install_codec(&*self.attached()?, encoding, errors, newline.unwrap_or(old.newline))?;
        }
        self.line_buffering.update(|old| line_buffering.map_or(old, |new| new > 0));
        self.write_through.update(|old| write_through.map_or(old, |new| new > 0));
        Ok(())
    }

    fn __repr__(&self) -> PyResult<String> {
        let (codec, class) = (self.codec()?, self.type_name());
        let Some(_guard) = ReprGuard::enter(self) else {
            raise!(RuntimeError, "reentrant call inside {class}.__repr__");
        };
        let mut details = String::new();
        for attribute in [name!("name"), name!("mode")] {
            if let Some(value) = self.getattr_opt(attribute).catching(exc::ValueError)?.flatten() {
                details += &format!(" {attribute}={}", value.repr()?);
            }
        }
        Ok(format!("<{class}{details} encoding={}>", codec.encoding.repr()?))
    }

    fn __getstate__(&self) -> PyResult<()> {
        refuse_pickling(self)
    }

    fn __next__(&self) -> PyResult<Option<Ref<Str>>> {
        self.is_telling.set(false);
        let line = match self.is_exactly::<TextIoWrapper>() {
            true => self.read_line(Limit::NONE)?,
            false => self.call_method(name!("readline"), &[])?.downcast_into().map_err(|other| {
                error!(OSError, "readline() should have returned a str object, not '{}'", other.type_name())
            })?,
        };
        if line.is_empty() {
            self.snapshot.clear();
            self.is_telling.set(self.is_seekable.get());
        }
        Ok((!line.is_empty()).then_some(line))
    }

    /// Write `text`, and return its length.
    fn write(&self, text: &Str) -> PyResult<usize> {
        self.write_text(text).map(|()| text.len())
    }

    /// Read `size` characters, or everything.
    #[sig(size = Limit::NONE, /)]
    fn read(&self, size: Limit) -> PyResult<Ref<Str>> {
        self.read_text(size)
    }

    /// Read one line, or `size` characters of it.
    #[sig(size = -1, /)]
    fn readline(&self, size: isize) -> PyResult<Ref<Str>> {
        self.read_line(usize::try_from(size).map_or(Limit::NONE, Limit))
    }

    /// Pass on whatever has been written.
    fn flush(&self) -> PyResult<Obj> {
        self.open_buffer()?;
        self.is_telling.set(self.is_seekable.get());
        self.send_pending()?;
        self.forward(name!("flush"))
    }

    /// Flush the stream, and close its buffer.
    fn close(&self) -> PyResult<()> {
        let buffer = self.attached()?;
        if buffer.getattr(name!("closed"))?.is_true()? {
            return Ok(());
        }
        if self.is_finalizing.get() {
            buffer.call_method(name!("_dealloc_warn"), &[self]).ignoring_errors();
        }
        finally(self.call_method(name!("flush"), &[]).map(drop), || buffer.call_method(name!("close"), &[]))
    }

    /// Flush, give up the buffer, and return it.
    fn detach(&self) -> PyResult<Obj> {
        self.attached()?;
        self.call_method(name!("flush"), &[])?;
        self.attached().inspect(|_| self.buffer.clear())
    }

    /// Move to a position that `tell` gave, or with `seek(0, 2)` to the end; return the new position.
    #[sig(cookie, whence = 0, /)]
    fn seek(&self, cookie: &Object, whence: i32) -> PyResult<Obj> {
        self.move_to(cookie, whence)
    }

    /// Return the current position, as a number that only `seek` understands.
    fn tell(&self) -> PyResult<Obj> {
        self.position()
    }

    /// Make the file `pos` bytes long, by default up to the buffer's position.
    #[sig(pos = None, /)]
    fn truncate(&self, pos: Option<&Object>) -> PyResult<Obj> {
        self.attached()?;
        self.call_method(name!("flush"), &[])?;
        self.attached()?.call_method(name!("truncate"), &[pos.unwrap_or(none())])
    }

    /// Return the buffer's file descriptor.
    fn fileno(&self) -> PyResult<Obj> {
        self.forward(name!("fileno"))
    }

    /// Return whether the position can be changed.
    fn seekable(&self) -> PyResult<Obj> {
        self.forward(name!("seekable"))
    }

    /// Return whether the stream can be read.
    fn readable(&self) -> PyResult<Obj> {
        self.forward(name!("readable"))
    }

    /// Return whether the stream can be written.
    fn writable(&self) -> PyResult<Obj> {
        self.forward(name!("writable"))
    }

    /// Return whether the stream is a terminal.
    fn isatty(&self) -> PyResult<Obj> {
        self.forward(name!("isatty"))
    }

    #[getter]
    fn name(&self) -> PyResult<Obj> {
        self.attached()?.getattr(name!("name"))
    }

    #[getter]
    fn closed(&self) -> PyResult<Obj> {
        self.attached()?.getattr(name!("closed"))
    }

    #[getter]
    fn encoding(&self) -> Option<Ref<Str>> {
        self.codec.get().map(|codec| codec.encoding.clone())
    }

    #[getter]
    fn errors(&self) -> PyResult<Ref<Str>> {
        Ok(self.codec()?.errors.clone())
    }

    #[getter]
    fn newlines(&self) -> PyResult<Option<Obj>> {
        Ok(self.codec()?.tracker.as_ref().map(|tracker| tracker.report()))
    }

    #[getter]
    fn _CHUNK_SIZE(&self) -> PyResult<usize> {
        self.attached().map(|_| self.chunk_size.get())
    }

    #[setter]
    fn set__CHUNK_SIZE(&self, size: Option<&Object>) -> PyResult<()> {
        self.attached()?;
        let Some(size) = size else { raise!(AttributeError, "cannot delete attribute") };
        let size @ 1.. = size.to_isize(exc::ValueError)? else {
            raise!(ValueError, "a strictly positive integer is required");
        };
        self.chunk_size.set(size as usize);
        Ok(())
    }
}
