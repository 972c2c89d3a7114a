//! `_json`: the scanner and the encoder under `json`.

mod decode;
mod encode;

use krait_object::prelude::*;
use krait_object::with_units;

pub const MODULE: NativeModule = NativeModule { name: "_json", doc: "The fast parts of json.", init };

fn init(module: &Module) -> PyResult<()> {
    module.add("make_scanner", decode::Scanner::BUILTIN)?;
    module.add("make_encoder", encode::Encoder::BUILTIN)?;
    module.add_functions(Functions::FUNCTIONS)?;
    encode::remember_quoters(module);
    Ok(())
}

fn string_argument(value: &Object) -> PyResult<&Str> {
    value.downcast().ok_or_else(|| error!(TypeError, "first argument must be a string, not {}", value.type_name()))
}

fn quoted(value: &Object, only_ascii: bool) -> PyResult<Ref<Str>> {
    let mut out = StrBuilder::new();
    encode::push_quoted(&mut out, string_argument(value)?, only_ascii);
    out.finish()
}

#[pyfunctions]
impl Functions {
    /// Read the string whose opening quote precedes the index end. Give it, and the index after it.
    #[sig(string, end, strict = True, /)]
    fn scanstring(string: &Object, end: isize, strict: bool) -> PyResult<(Ref<Str>, usize)> {
        let (source, mut at) = (string_argument(string)?, end as usize);
        if at > source.len() {
            raise!(ValueError, "end is out of bounds");
        }
        Ok((with_units!(source.units(), |text| decode::string(source, text, &mut at, strict))?, at))
    }

    /// Give a string as JSON.
    fn encode_basestring(string: &Object) -> PyResult<Ref<Str>> {
        quoted(string, false)
    }

    /// Give a string as JSON that is all ASCII.
    fn encode_basestring_ascii(string: &Object) -> PyResult<Ref<Str>> {
        quoted(string, true)
    }
}
