//! Positions in a text stream. Each names a byte where decoding can start, and says how to get from there.

use krait_object::prelude::*;

use super::TextIoWrapper;
use super::codec::Codec;
use crate::base::{finally, unsupported};

/// What `tell` returns, packed into an `int` that is usually just `start`.
#[derive(Default)]
struct Cookie {
    start: u64,
    decoder_flags: u32,
    bytes_to_feed: u32,
    characters_to_skip: u32,
    /// The characters appear only once the decoder knows that the input has ended.
    needs_end: bool,
}

const COOKIE_SIZE: usize = 21;

impl Cookie {
    fn unpack(number: &Int) -> PyResult<Cookie> {
        let bytes = number.call_method(name!("to_bytes"), &[&COOKIE_SIZE.into_py(), name!("little")])?.buffer()?;
        let words = bytes.as_chunks().0;
        let word = |index: usize| u32::from_le_bytes(words[index]);
        let start = u64::from(word(1)) << 32 | u64::from(word(0));
        Ok(Cookie {
            start,
            decoder_flags: word(2),
            bytes_to_feed: word(3),
            characters_to_skip: word(4),
            needs_end: bytes[20] != 0,
        })
    }

    fn pack(&self) -> PyResult<Obj> {
        let words = [self.decoder_flags, self.bytes_to_feed, self.characters_to_skip, self.needs_end.into()];
        if words == [0; 4] {
            return Ok(self.start.into_py());
        }
        let bytes: Vec<u8> =
            self.start.to_le_bytes().into_iter().chain(words.into_iter().flat_map(u32::to_le_bytes)).collect();
        Int::BUILTIN.call_method(name!("from_bytes"), &[&Bytes::new(&bytes), name!("little")])
    }

    fn is_at_start(&self) -> bool {
        self.start == 0 && self.decoder_flags == 0
    }

    /// Put the decoder in the state that it has at `start`.
    fn prepare(&self, codec: &Codec) -> PyResult<()> {
        if self.is_at_start() {
            codec.reset_decoder()
        } else {
            codec.set_decoder_state((Bytes::new(&[]), self.decoder_flags.into()))
        }
    }

    /// Move `start` past a guessed number of bytes, or fewer, so that at most `wanted` characters are passed and the
    /// decoder holds nothing back. Return how many bytes and characters that was.
    fn leap(&mut self, codec: &Codec, input: &[u8], mut bytes: usize, wanted: usize) -> PyResult<(usize, usize)> {
        let mut retreat = 1;
        while bytes > 0 {
            self.prepare(codec)?;
            let characters = codec.decode(&Bytes::new(&input[..bytes]), false)?.len();
            if characters > wanted {
                (bytes, retreat) = (bytes.saturating_sub(retreat), retreat * 2);
                continue;
            }
            let (pending, flags) = codec.decoder_state()?;
            if pending.is_empty() {
                self.start = self.start.wrapping_add(bytes as u64);
                self.decoder_flags = flags as u32;
                return Ok((bytes, characters));
            }
            (bytes, retreat) = (bytes.saturating_sub(pending.len()), 1);
        }
        self.prepare(codec).map(|()| (0, 0))
    }

    /// Feed single bytes until `wanted` characters have come out, moving `start` to each clean point on the way.
    fn creep(&mut self, codec: &Codec, input: &[u8], mut wanted: usize) -> PyResult<()> {
        let (mut bytes, mut decoded) = (input.chunks(1), 0);
        while decoded < wanted {
            let Some(byte) = bytes.next() else {
                self.needs_end = true;
                if decoded + codec.decode(&Bytes::new(&[]), true)?.len() < wanted {
                    raise!(OSError, "can't reconstruct logical file position");
                }
                break;
            };
            decoded += codec.decode(&Bytes::new(byte), false)?.len();
            self.bytes_to_feed += 1;
            let (pending, flags) = codec.decoder_state()?;
            if pending.is_empty() && decoded <= wanted {
                self.start = self.start.wrapping_add(std::mem::take(&mut self.bytes_to_feed).into());
                self.decoder_flags = flags as u32;
                wanted -= std::mem::take(&mut decoded);
            }
        }
        self.characters_to_skip = wanted as u32;
        Ok(())
    }
}

impl TextIoWrapper {
    fn check_seekable(&self) -> PyResult<Obj> {
        let buffer = self.open_buffer()?;
        if self.is_seekable.get() { Ok(buffer) } else { unsupported("underlying stream is not seekable") }
    }

    pub(super) fn position(&self) -> PyResult<Obj> {
        let (buffer, codec) = (self.check_seekable()?, self.codec()?);
        if !self.is_telling.get() {
            raise!(OSError, "telling position disabled by 'next()' call");
        }
        self.send_pending()?;
        self.call_method(name!("flush"), &[])?;
        let end = buffer.call_method(name!("tell"), &[])?;
        let Some(input) = self.snapshot.get() else { return Ok(end) };
        let start = end.extract::<i64>()?.wrapping_sub(input.len() as i64) as u64;
        let mut cookie = Cookie { start, decoder_flags: self.snapshot_flags.get() as u32, ..Cookie::default() };
        let (input, used) = (input.as_slice(), self.used.get());
        if used > 0 {
            let saved = codec.decoder_state()?;
            let guess = input.len().min((self.bytes_per_character.get() * used as f64) as usize);
            let leapt = cookie.leap(&codec, input, guess, used);
            let found = leapt.and_then(|(bytes, characters)| cookie.creep(&codec, &input[bytes..], used - characters));
            finally(found, || codec.set_decoder_state(saved))?;
        }
        cookie.pack()
    }

    pub(super) fn move_to(&self, target: &Object, whence: i32) -> PyResult<Obj> {
        let (buffer, codec, zero) = (self.check_seekable()?, self.codec()?, 0.into_py());
        match whence {
            libc::SEEK_SET => self.restore(&buffer, &codec, target),
            libc::SEEK_CUR if !target.equals(&zero)? => unsupported("can't do nonzero cur-relative seeks"),
            libc::SEEK_CUR => self.restore(&buffer, &codec, &*self.call_method(name!("tell"), &[])?),
            libc::SEEK_END if !target.equals(&zero)? => unsupported("can't do nonzero end-relative seeks"),
            libc::SEEK_END => {
                self.call_method(name!("flush"), &[])?;
                self.forget_input();
                codec.reset_decoder()?;
                let end = buffer.call_method(name!("seek"), &[&zero, &whence.into_py()])?;
                codec.restart_encoder(end.equals(&zero)?).map(|()| end)
            }
            _ => raise!(ValueError, "invalid whence ({whence}, should be 0, 1 or 2)"),
        }
    }

    fn restore(&self, buffer: &Object, codec: &Codec, target: &Object) -> PyResult<Obj> {
        if target.satisfies(CompareOp::Lt, &0.into_py())? {
            raise!(ValueError, "negative seek position {}", target.repr()?);
        }
        self.call_method(name!("flush"), &[])?;
        let cookie = Cookie::unpack(&target.to_int()?.to_exact())?;
        buffer.call_method(name!("seek"), &[&(cookie.start as i64).into_py()])?;
        self.forget_input();
        cookie.prepare(codec)?;
        self.snapshot_flags.set(cookie.decoder_flags.into());
        self.snapshot.set(codec.can_read.then(|| Bytes::new(&[])));
        if cookie.characters_to_skip > 0 {
            let input = buffer.call_method(name!("read"), &[&cookie.bytes_to_feed.into_py()])?;
            let input = input.downcast_into::<Bytes>().map_err(|other| {
                error!(TypeError, "underlying read() should have returned a bytes object, not '{}'", other.type_name())
            })?;
            let text = codec.decode(&input, cookie.needs_end)?;
            if text.len() < cookie.characters_to_skip as usize {
                raise!(OSError, "can't restore logical file position");
            }
            self.snapshot.set(input);
            self.decoded.set(text);
            self.used.set(cookie.characters_to_skip as usize);
        }
        codec.restart_encoder(cookie.is_at_start()).map(|()| target.to_obj())
    }
}
