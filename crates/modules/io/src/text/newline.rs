//! Line endings: finding, recording and translating them.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::types::str::{Unit, Units};
use krait_object::with_units;
use krait_text::find_unit;

const CR: u32 = 0x0d;
const LF: u32 = 0x0a;

/// The `newline` argument.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Newline {
    /// `None`: any ending is read as `\n`.
    #[default]
    Translated,
    /// `''`: any ending ends a line, and is read as it is.
    Any,
    Exactly(&'static str),
}

impl Newline {
    pub fn named(name: &str) -> Option<Newline> {
        let exact = ["\n", "\r", "\r\n"].into_iter().find(|&ending| ending == name);
        exact.map(Newline::Exactly).or(name.is_empty().then_some(Newline::Any))
    }

    pub fn name(self) -> Option<&'static str> {
        match self {
            Newline::Translated => None,
            Newline::Any => Some(""),
            Newline::Exactly(ending) => Some(ending),
        }
    }

    /// What watches the text that is read, if every kind of ending counts.
    pub fn tracker(self) -> Option<Tracker> {
        (!matches!(self, Newline::Exactly(_))).then(|| Tracker::new(self == Newline::Translated))
    }

    /// The text as it is written.
    #[inline]
    pub fn outgoing(self, text: &Str) -> PyResult<Ref<Str>> {
        match self {
            Newline::Exactly(ending) if ending.starts_with('\r') => text.py_replace(name!("\n"), &Str::new(ending), -1),
            _ => Ok(text.to_ref()),
        }
    }

    /// The length of the first line, if it has an ending.
    #[inline]
    pub fn line_length<U: Unit>(self, text: &[U]) -> Option<usize> {
        let ending = [CR, LF].map(U::truncate);
        match self {
            Newline::Translated | Newline::Exactly("\n") => find_unit(text, ending[1]).map(|end| end + 1),
            Newline::Exactly("\r") => find_unit(text, ending[0]).map(|end| end + 1),
            Newline::Exactly(_) => krait_text::find(text, &ending).map(|end| end + 2),
            Newline::Any => {
                let end = match U::tag(text) {
                    Units::One(bytes) => memchr::memchr2(b'\r', b'\n', bytes),
                    _ => text.iter().position(|unit| ending.contains(unit)),
                }?;
                Some(end + if text[end..].starts_with(&ending) { 2 } else { 1 })
            }
        }
    }
}

/// Records the endings in a stream of text, keeps each `\r\n` in one piece, and perhaps turns all into `\n`.
#[derive(Default)]
pub struct Tracker {
    translates: Cell<bool>,
    /// A `\r` has been held back, since a `\n` may follow.
    pub has_pending: Cell<bool>,
    /// For `\r`, `\n` and `\r\n`.
    seen: Cell<[bool; 3]>,
}

impl Tracker {
    fn new(translates: bool) -> Tracker {
        Tracker { translates: Cell::new(translates), ..Tracker::default() }
    }

    pub fn reset(&self) {
        self.has_pending.take();
        self.seen.take();
    }

    pub fn feed(&self, mut text: Ref<Str>, is_final: bool) -> PyResult<Ref<Str>> {
        if (is_final || !text.is_empty()) && self.has_pending.take() {
            text = Str::concat([name!("\r"), &text])?;
        }
        if !is_final && text.chars().next_back() == Some(CR) {
            text = text.slice(0..text.len() - 1);
            self.has_pending.set(true);
        }
        let [mut returns, mut feeds, mut pairs] = self.seen.get();
        if !text.has_substring(name!("\r")) {
            self.seen.set([returns, feeds || text.has_substring(name!("\n")), pairs]);
            return Ok(text);
        }
        let count = |ending: &[u8]| {
            with_units!(text.units(), |units| Units::One(ending)
                .to_width()
                .map_or(0, |ending| krait_text::count(units, &ending)))
        };
        let paired = count(b"\r\n");
        returns |= count(b"\r") > paired;
        feeds |= count(b"\n") > paired;
        pairs |= paired > 0;
        self.seen.set([returns, feeds, pairs]);
        if !self.translates.get() {
            return Ok(text);
        }
        text.py_replace(name!("\r\n"), name!("\n"), -1)?.py_replace(name!("\r"), name!("\n"), -1)
    }

    /// The `newlines` attribute.
    pub fn report(&self) -> Obj {
        let endings = ["\r", "\n", "\r\n"].into_iter().zip(self.seen.get());
        let seen: Vec<&str> = endings.filter_map(|(ending, is_seen)| is_seen.then_some(ending)).collect();
        if seen.len() > 1 { Tuple::collect(seen).into_obj() } else { seen.first().copied().into_py() }
    }
}

pub fn decoded_text(result: Obj) -> PyResult<Ref<Str>> {
    let text = result.downcast_into();
    text.map_err(|other| error!(TypeError, "decoder should return a string result, not '{}'", other.type_name()))
}

/// The two halves of a decoder's state.
pub fn split_state(state: &Object, complaint: &str) -> PyResult<(Obj, u64)> {
    match state.downcast::<Tuple>().map(Tuple::as_slice) {
        Some([pending, flags]) => Ok((pending.to_obj(), flags.extract()?)),
        _ => raise!(TypeError, "{complaint}"),
    }
}

/// Wraps an incremental decoder, or None, to record line endings and perhaps turn each into a line feed.
#[pyclass(name = "_io.IncrementalNewlineDecoder", doc, subclassable, gc)]
#[derive(Default)]
pub struct NewlineDecoder {
    decoder: Field,
    #[untraced]
    tracker: Tracker,
}

impl NewlineDecoder {
    fn inner(&self) -> PyResult<Option<Obj>> {
        let Some(decoder) = self.decoder.get() else {
            raise!(ValueError, "IncrementalNewlineDecoder.__init__() not called");
        };
        Ok((!decoder.is_none()).then_some(decoder))
    }
}

#[pymethods]
impl NewlineDecoder {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<NewlineDecoder>> {
        NewlineDecoderFields::default().alloc_as(class)
    }

    #[sig(decoder, translate, errors = None)]
    fn __init__(&self, decoder: Obj, translate: bool, _errors: Option<&Object>) {
        self.decoder.set(decoder);
        self.tracker.translates.set(translate);
        self.tracker.reset();
    }

    #[sig(input, final = False)]
    fn decode(&self, input: &Object, is_final: bool) -> PyResult<Ref<Str>> {
        let text = match self.inner()? {
            Some(decoder) => decoder.call_method(name!("decode"), &[input, Bool::of(is_final)])?,
            None => input.to_obj(),
        };
        self.tracker.feed(decoded_text(text)?, is_final)
    }

    fn getstate(&self) -> PyResult<(Obj, u64)> {
        let (pending, flags) = match self.inner()? {
            Some(decoder) => split_state(&*decoder.call_method(name!("getstate"), &[])?, "illegal decoder state")?,
            None => (Bytes::new(&[]).into_obj(), 0),
        };
        Ok((pending, flags << 1 | u64::from(self.tracker.has_pending.get())))
    }

    fn setstate(&self, state: &Object) -> PyResult<()> {
        let decoder = self.inner()?;
        let (pending, flags) = split_state(state, "state argument must be a tuple")?;
        self.tracker.has_pending.set(flags & 1 != 0);
        decoder.map_or(Ok(()), |decoder| {
            decoder.call_method(name!("setstate"), &[&(pending, flags >> 1).into_py()]).map(drop)
        })
    }

    fn reset(&self) -> PyResult<()> {
        let decoder = self.inner()?;
        self.tracker.reset();
        decoder.map_or(Ok(()), |decoder| decoder.call_method(name!("reset"), &[]).map(drop))
    }

    #[getter]
    fn newlines(&self) -> PyResult<Obj> {
        self.inner().map(|_| self.tracker.report())
    }
}
