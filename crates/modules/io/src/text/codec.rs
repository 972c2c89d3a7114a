//! The incremental codec of a text stream. UTF-8, ASCII and Latin-1 need neither the registry nor any Python code.

use krait_object::codecs::{Native, registry};
use krait_object::prelude::*;

use super::newline::{Newline, Tracker, decoded_text, split_state};
use crate::buffered::concatenate;

/// A stream's settings, and the state of its encoder and decoder. Reconfiguring a stream gives it a new one.
#[pyclass(name = "_io._TextCodec", gc)]
pub struct Codec {
    pub encoding: Ref<Str>,
    pub errors: Ref<Str>,
    #[untraced]
    pub newline: Newline,
    pub can_read: bool,
    pub can_write: bool,
    #[untraced]
    pub native: Option<Native>,
    /// For a native codec, the start of an incomplete character.
    undecoded: Var<Bytes>,
    /// For any other, its incremental halves.
    decoder: Option<Obj>,
    encoder: Option<Obj>,
    #[untraced]
    pub tracker: Option<Tracker>,
}

#[pymethods]
impl Codec {}

/// What a decoder has consumed but not yet decoded, and the number that stands for the rest of its state.
pub type DecoderState = (Ref<Bytes>, u64);

impl Codec {
    pub fn new(buffer: &Object, encoding: Ref<Str>, errors: Ref<Str>, newline: Newline) -> PyResult<Ref<Codec>> {
        let name = encoding.as_utf8()?;
        let native = Native::named(name).filter(|native| native.extends_ascii());
        let registered = native.is_none().then(|| registry::lookup_text_encoding(name, None)).transpose()?;
        let half = |ability: &Str, factory: &Str| -> PyResult<(bool, Option<Obj>)> {
            let is_able = buffer.call_method(ability, &[])?.is_true()?;
            let codec = registered.as_ref().filter(|_| is_able);
            Ok((is_able, codec.map(|codec| codec.call_method(factory, &[&errors])).transpose()?))
        };
        let (can_read, decoder) = half(name!("readable"), name!("incrementaldecoder"))?;
        let (can_write, encoder) = half(name!("writable"), name!("incrementalencoder"))?;
        let (undecoded, tracker) = (Var::new(Bytes::new(&[])), newline.tracker());
        Ok(CodecFields { encoding, errors, newline, can_read, can_write, native, undecoded, decoder, encoder, tracker }
            .alloc())
    }

    /// Pass `receive` the bytes of `text`.
    #[inline]
    pub fn encode<T>(&self, text: &Str, receive: impl FnOnce(&[u8]) -> PyResult<T>) -> PyResult<T> {
        if let Some(native) = self.native {
            return receive(&native.encode(text, self.errors.as_utf8()?)?);
        }
        let bytes = self.encoder.as_deref().unwrap_or(none()).call_method(name!("encode"), &[text])?;
        match bytes.downcast::<Bytes>() {
            Some(bytes) => receive(bytes.as_slice()),
            None => raise!(TypeError, "encoder should return a bytes object, not '{}'", bytes.type_name()),
        }
    }

    /// Whether the encoder has to know where it is, as for a byte order mark.
    pub fn has_encoder_state(&self) -> bool {
        self.encoder.is_some()
    }

    pub fn restart_encoder(&self, is_at_start: bool) -> PyResult<()> {
        match &self.encoder {
            Some(encoder) if is_at_start => encoder.call_method(name!("reset"), &[]).map(drop),
            Some(encoder) => encoder.call_method(name!("setstate"), &[&0.into_py()]).map(drop),
            None => Ok(()),
        }
    }

    /// Decode a bytes-like object.
    pub fn decode(&self, input: &Object, is_final: bool) -> PyResult<Ref<Str>> {
        let text = match self.native {
            Some(native) => {
                let (mut data, earlier) = (input.buffer()?, self.undecoded.get());
                if !earlier.is_empty() {
                    data = concatenate(earlier.as_slice(), &data)?.buffer()?;
                }
                let (text, used) = native.decode(&data, self.errors.as_utf8()?, is_final)?;
                self.undecoded.set(Bytes::new(data.get(used..).unwrap_or_default()));
                text
            }
            None => {
                let decoder = self.decoder.as_deref().unwrap_or(none());
                decoded_text(decoder.call_method(name!("decode"), &[input, Bool::of(is_final)])?)?
            }
        };
        match &self.tracker {
            Some(tracker) => tracker.feed(text, is_final),
            None => Ok(text),
        }
    }

    pub fn decoder_state(&self) -> PyResult<DecoderState> {
        let (pending, flags) = match &self.decoder {
            Some(decoder) => split_state(&*decoder.call_method(name!("getstate"), &[])?, "illegal decoder state")?,
            None => (self.undecoded.get().into_obj(), 0),
        };
        let pending = pending.downcast_into().map_err(|other| {
            let found = other.type_name();
            error!(TypeError, "illegal decoder state: the first item should be a bytes object, not '{found}'")
        })?;
        Ok((pending, self.tracker.as_ref().map_or(flags, |tracker| flags << 1 | u64::from(tracker.has_pending.get()))))
    }

    pub fn set_decoder_state(&self, (pending, mut flags): DecoderState) -> PyResult<()> {
        if let Some(tracker) = &self.tracker {
            tracker.has_pending.set(flags & 1 != 0);
            flags >>= 1;
        }
        match &self.decoder {
            Some(decoder) => drop(decoder.call_method(name!("setstate"), &[&(pending, flags).into_py()])?),
            None => self.undecoded.set(pending),
        }
        Ok(())
    }

    pub fn reset_decoder(&self) -> PyResult<()> {
        self.tracker.as_ref().inspect(|tracker| tracker.reset());
        self.undecoded.set(Bytes::new(&[]));
        self.decoder.as_ref().map_or(Ok(()), |decoder| decoder.call_method(name!("reset"), &[]).map(drop))
    }
}
