//! The errors of codecs.

use std::cell::Cell;

use crate::prelude::*;

/// What the three classes have in common.
#[repr(C)]
#[derive(Trace)]
pub struct Failure {
    encoding: Field,
    object: Field,
    start: Cell<isize>,
    end: Cell<isize>,
    reason: Field,
}

// SAFETY: zeros are empty fields and positions of zero.
unsafe impl crate::native::StartsZeroed for Failure {}

impl Failure {
    /// Take the constructor's arguments after the encoding.
    fn set(&self, object: Obj, [start, end, reason]: [&Object; 3]) -> PyResult<()> {
        self.start.set(start.extract()?);
        self.end.set(end.extract()?);
        self.reason.set(reason.extract::<&Str>()?.to_obj());
        self.object.set(object);
        Ok(())
    }

    fn message(&self, verb: &str) -> PyResult<String> {
        if !self.object.is_set() {
            return Ok(String::new());
        }
        let reason = self.reason.get().into_py().str()?;
        let codec = if verb == "translate" {
            String::new()
        } else {
            format!("'{}' codec ", self.encoding.get().into_py().str()?)
        };
        let object =
            self.object.get().ok_or_else(|| error!(TypeError, "UnicodeError 'object' attribute is not set"))?;
        let (start, end) = (self.start.get(), self.end.get());
        let only = usize::try_from(start).ok().filter(|_| start.checked_add(1) == Some(end));
        let (single, units) = match (object.downcast::<Bytes>(), object.downcast::<Str>(), verb == "decode") {
            (Some(data), _, true) => {
                (only.and_then(|index| data.as_slice().get(index)).map(|byte| format!("byte {byte:#04x}")), "bytes")
            }
            (_, Some(text), false) => {
                let escape = |code| match code {
                    ..0x100 => format!("character '\\x{code:02x}'"),
                    0x100..0x10000 => format!("character '\\u{code:04x}'"),
                    _ => format!("character '\\U{code:08x}'"),
                };
                (only.and_then(|index| text.char_at(index)).map(escape), "characters")
            }
            (.., true) => raise!(TypeError, "UnicodeError 'object' attribute must be a bytes"),
            (.., false) => raise!(TypeError, "UnicodeError 'object' attribute must be a string"),
        };
        Ok(match single {
            Some(what) => format!("{codec}can't {verb} {what} in position {start}: {reason}"),
            None => format!("{codec}can't {verb} {units} in position {start}-{}: {reason}", end.saturating_sub(1)),
        })
    }
}

fn exactly<'a, const N: usize>(exception: &BaseException, args: Args<'a>) -> PyResult<[&'a Object; N]> {
    exception.__init__(args)?;
    let given = args.positional();
    given.try_into().map_err(|_| error!(TypeError, "function takes exactly {N} arguments ({} given)", given.len()))
}

macro_rules! codec_error {
    ($class:ident, $name:literal, $verb:literal, $($attribute:ident $setter:ident $c_name:literal),*) => {
        #[doc = concat!("A codec could not ", $verb, " its input.")]
        #[pyclass(name = $name, base = BaseException, parent = exc::UnicodeError, subclassable, gc, inherits_new)]
        pub struct $class {
            failure: Failure,
        }

        #[pymethods(part = failure)]
        impl $class {
            fn __str__(&self) -> PyResult<String> {
                self.failure.message($verb)
            }

            $(
                #[getter]
                fn $attribute(&self) -> Obj {
                    crate::native::ReadableField::read(&self.failure.$attribute)
                }

                #[setter]
                fn $setter(&self, value: Option<&Object>) -> PyResult<()> {
                    crate::native::WritableField::write(&self.failure.$attribute, $c_name, value)
                }
            )*
        }
    };
    ($class:ident, $name:literal, $verb:literal) => {
        codec_error!(
            $class, $name, $verb, encoding set_encoding c"encoding", object set_object c"object",
            start set_start c"start", end set_end c"end", reason set_reason c"reason"
        );
    };
}

codec_error!(UnicodeEncodeError, "UnicodeEncodeError", "encode");
codec_error!(UnicodeDecodeError, "UnicodeDecodeError", "decode");
codec_error!(UnicodeTranslateError, "UnicodeTranslateError", "translate");

#[pymethods(with = [failure])]
impl UnicodeEncodeError {
    fn __init__(&self, args: Args) -> PyResult<()> {
        let [encoding, text, rest @ ..] = exactly::<5>(self, args)?;
        self.failure.encoding.set(encoding.extract::<&Str>()?.to_obj());
        self.failure.set(text.extract::<&Str>()?.to_obj(), rest)
    }
}

#[pymethods(with = [failure])]
impl UnicodeDecodeError {
    fn __init__(&self, args: Args) -> PyResult<()> {
        let [encoding, data, rest @ ..] = exactly::<5>(self, args)?;
        self.failure.encoding.set(encoding.extract::<&Str>()?.to_obj());
        self.failure
            .set(if data.is_a::<Bytes>() { data.to_obj() } else { Bytes::new(&data.buffer()?).into_obj() }, rest)
    }
}

#[pymethods(with = [failure])]
impl UnicodeTranslateError {
    fn __init__(&self, args: Args) -> PyResult<()> {
        let [text, rest @ ..] = exactly::<4>(self, args)?;
        self.failure.set(text.extract::<&Str>()?.to_obj(), rest)
    }
}
