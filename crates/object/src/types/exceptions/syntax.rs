//! `SyntaxError`.

use crate::prelude::*;

/// Source code is not valid Python.
#[pyclass(name = "SyntaxError", doc, base = BaseException, parent = exc::Exception, subclassable, gc, inherits_new)]
pub struct SyntaxError {
    #[get_set]
    msg: Field,
    #[get_set]
    filename: Field,
    #[get_set]
    lineno: Field,
    #[get_set]
    offset: Field,
    #[get_set]
    end_lineno: Field,
    #[get_set]
    end_offset: Field,
    #[get_set]
    text: Field,
    #[get_set]
    print_file_and_line: Field,
    #[get_set("_metadata")]
    metadata: Field,
}

#[pymethods]
impl SyntaxError {
    fn __init__(&self, args: Args) -> PyResult<()> {
        BaseException::__init__(self, args)?;
        args.positional().first().inspect(|message| self.msg.set(message.to_obj()));
        let [_, details] = args.positional() else { return Ok(()) };
        let details = details.to_tuple()?;
        match details.len() {
            given @ ..=3 => raise!(TypeError, "function takes at least 4 arguments ({given} given)"),
            given @ 8.. => raise!(TypeError, "function takes at most 7 arguments ({given} given)"),
            5 => raise!(TypeError, "end_offset must be provided when end_lineno is provided"),
            4 | 6 | 7 => {}
        }
        let fields = [
            &self.filename,
            &self.lineno,
            &self.offset,
            &self.text,
            &self.end_lineno,
            &self.end_offset,
            &self.metadata,
        ];
        fields.iter().enumerate().for_each(|(index, field)| field.set(details.get(index).map(Object::to_obj)));
        Ok(())
    }

    fn __str__(&self) -> PyResult<Ref<Str>> {
        let path = self.filename.get().and_then(|path| path.downcast_into::<Str>().ok()).map(|path| path.to_string());
        let file = path.as_deref().and_then(|path| path.rsplit('/').next()).map(str::to_owned);
        let line = self
            .lineno
            .get()
            .filter(|line| line.is_exactly::<Int>())
            .map(|line| line.extract().ignoring_errors().unwrap_or(-1i64));
        let place: Vec<String> = file.into_iter().chain(line.map(|line| format!("line {line}"))).collect();
        let message = self.msg.get().into_py().str()?;
        if place.is_empty() {
            Ok(message)
        } else {
            Str::concat([&*message, &Str::new(&format!(" ({})", place.join(", ")))])
        }
    }
}
