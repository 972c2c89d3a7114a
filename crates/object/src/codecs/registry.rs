//! Finding codecs and error handlers by name.

use std::cell::Cell;

use crate::prelude::*;

static SEARCH_FUNCTIONS: Global<Field<List>> = Global(Field::empty());
static FOUND: Global<Field<Dict>> = Global(Field::empty());
static ERROR_HANDLERS: Global<Field<Dict>> = Global(Field::empty());
static HAS_IMPORTED_ENCODINGS: Global<Cell<bool>> = Global(Cell::new(false));

/// The search functions. The first is that of `encodings`, which is imported only when a codec is first needed.
fn search_functions() -> PyResult<Ref<List>> {
    if !HAS_IMPORTED_ENCODINGS.get() {
        import("encodings")?;
        HAS_IMPORTED_ENCODINGS.set(true);
    }
    Ok(SEARCH_FUNCTIONS.get_or_init(List::new))
}

pub fn register(search: &Object) -> PyResult<()> {
    if !search.is_callable() {
        raise!(TypeError, "argument must be callable");
    }
    search_functions()?.push(search)
}

pub fn unregister(search: &Object) -> PyResult<()> {
    let functions = search_functions()?;
    let Some(index) = functions.items().position(|function| function.is(search)) else { return Ok(()) };
    FOUND.clear();
    functions.del_item(&index.into_py())
}

/// In lower case, with one underscore for each run of punctuation between words.
fn normalize(encoding: &str) -> String {
    let words = encoding.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").to_ascii_lowercase()
}

/// The `CodecInfo` of an encoding.
pub fn lookup(encoding: &str) -> PyResult<Ref<Tuple>> {
    if encoding.contains('\0') {
        raise!(ValueError, "embedded null character");
    }
    let name = Str::interned(&normalize(encoding));
    if let Some(codec) = FOUND.get().and_then(|found| found.get_str(&name)) {
        return codec.extract();
    }
    let functions = search_functions()?;
    if functions.is_empty() {
        raise!(LookupError, "no codec search functions registered: can't find encoding");
    }
    for search in functions.items() {
        match search.call(&[&name])?.downcast_into::<Tuple>() {
            Ok(codec) if codec.len() == 4 => {
                FOUND.get_or_init(Dict::new).set(&name, &codec)?;
                return Ok(codec);
            }
            Err(other) if other.is_none() => {}
            _ => raise!(TypeError, "codec search functions must return 4-tuples"),
        }
    }
    raise!(LookupError, "unknown encoding: {encoding}")
}

/// As [`lookup`], refusing codecs such as `hex`, for which the message suggests `alternative`.
pub fn lookup_text_encoding(encoding: &str, alternative: Option<&str>) -> PyResult<Ref<Tuple>> {
    let codec = lookup(encoding)?;
    if let Some(is_text) = codec.getattr_opt(name!("_is_text_encoding"))?
        && !is_text.is_true()?
    {
        let hint = alternative.map_or(String::new(), |other| format!("; use {other} to handle arbitrary codecs"));
        raise!(LookupError, "'{encoding}' is not a text encoding{hint}");
    }
    Ok(codec)
}

/// In the order of a `CodecInfo`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Encode,
    Decode,
}

impl Direction {
    pub(super) fn verb(self) -> &'static str {
        if self == Direction::Encode { "encode" } else { "decode" }
    }

    /// Call one half of a codec from [`lookup`].
    pub fn run(self, codec: &Tuple, input: &Object, encoding: &str, errors: Option<&str>) -> PyResult<Obj> {
        let function = codec.as_slice()[self as usize];
        let result = match errors {
            Some(errors) => function.call(&[input, &Str::new(errors)]),
            None => function.call(&[input]),
        };
        let note = || format!("{}ing with '{encoding}' codec failed", self.verb().trim_end_matches('e'));
        let result = result.map_err(|raised| raised.with_note(&note()))?;
        match result.downcast::<Tuple>().map(Tuple::as_slice) {
            Some([output, _]) => Ok(output.to_obj()),
            _ if self == Direction::Encode => raise!(TypeError, "encoder must return a tuple (object, integer)"),
            _ => raise!(TypeError, "decoder must return a tuple (object,integer)"),
        }
    }
}

fn error_handlers() -> PyResult<Ref<Dict>> {
    ERROR_HANDLERS.get_or_try_init(super::handlers::standard)
}

pub fn error_handler(name: &str) -> PyResult<Obj> {
    let handler = error_handlers()?.get(&Str::new(name))?;
    handler.ok_or_else(|| error!(LookupError, "unknown error handler name '{name}'"))
}

pub fn register_error_handler(name: &str, handler: &Object) -> PyResult<()> {
    if !handler.is_callable() {
        raise!(TypeError, "handler must be callable");
    }
    error_handlers()?.set_str(name, handler)
}

/// Whether there was one.
pub fn unregister_error_handler(name: &str) -> PyResult<bool> {
    if super::handlers::is_standard(name) {
        raise!(ValueError, "cannot un-register built-in error handler '{name}'");
    }
    Ok(error_handlers()?.remove(&Str::new(name))?.is_some())
}
