//! From source to a code object: the compiler's data as objects, and its complaints as exceptions and warnings.

use std::borrow::Cow;

use krait_bytecode::{self as bytecode, CodeFlags, Constant, marshal};
use krait_object::prelude::*;
use krait_object::runtime::{error, hooks, thread};
use krait_object::types::complex::Complex;
use krait_object::types::set::FrozenSet;
use krait_object::types::slice::Slice;
use krait_syntax::{Decoded, ErrorKind, Mode, SyntaxError, Warning};
use rustc_hash::FxHashMap;

use crate::frame::Frame;
use crate::objects::code::{Code, CodeParts};
use crate::state;

/// The flags of `compile`, beside the future features.
pub mod flag {
    pub const DONT_IMPLY_DEDENT: u32 = 0x200;
    pub const ONLY_AST: u32 = 0x400;
    pub const TYPE_COMMENTS: u32 = 0x1000;
    pub const ALLOW_TOP_LEVEL_AWAIT: u32 = 0x2000;
    pub const ALLOW_INCOMPLETE_INPUT: u32 = 0x4000;
    pub const OPTIMIZED_AST: u32 = 0x8000 | ONLY_AST;
    pub const ALL: u32 =
        DONT_IMPLY_DEDENT | TYPE_COMMENTS | ALLOW_TOP_LEVEL_AWAIT | ALLOW_INCOMPLETE_INPUT | OPTIMIZED_AST;
}

/// One piece of source, and how to compile it.
pub struct Request<'a> {
    pub filename: &'a Str,
    pub mode: Mode,
    /// Future features and [`flag`]s.
    pub flags: u32,
    pub optimize: u8,
    pub feature_version: u32,
}

/// The future features of the running code.
pub fn inherited_flags() -> u32 {
    Frame::current().map_or(0, |frame| frame.code.flags & CodeFlags::FUTURES.bits())
}

impl<'a> Request<'a> {
    pub fn new(filename: &'a Str, mode: Mode) -> Request<'a> {
        Request { filename, mode, flags: 0, optimize: state::config().optimize, feature_version: 14 }
    }

    pub fn syntax_options(&self) -> krait_syntax::Options {
        krait_syntax::Options {
            mode: self.mode,
            type_comments: self.flags & flag::TYPE_COMMENTS != 0,
            allow_incomplete_input: self.flags & flag::ALLOW_INCOMPLETE_INPUT != 0,
            dont_imply_dedent: self.flags & flag::DONT_IMPLY_DEDENT != 0,
            barry_as_flufl: self.flags & CodeFlags::FUTURE_BARRY_AS_BDFL.bits() != 0,
            feature_version: self.feature_version,
            max_int_digits: krait_object::types::int::MAX_STR_DIGITS.get(),
            stack_budget: thread::stack_left(),
        }
    }

    /// The filename is left out: [`Request::finish`] gives each code object the original string.
    pub fn compiler_options(&self) -> krait_compiler::Options<'static> {
        krait_compiler::Options {
            filename: b"",
            optimize: self.optimize,
            futures: CodeFlags::from_bits_retain(self.flags) & CodeFlags::FUTURES,
            allow_top_level_await: self.flags & flag::ALLOW_TOP_LEVEL_AWAIT != 0,
            stack_budget: thread::stack_left(),
        }
    }

    /// Source bytes as text, by their byte-order mark or encoding declaration. `is_file` picks the wording of errors.
    pub fn decode<'s>(&self, source: &'s [u8], is_file: bool) -> PyResult<Cow<'s, str>> {
        let encoding = match krait_syntax::decode(source, is_file.then(|| self.filename.to_lossy()).as_deref()) {
            Ok(Decoded::Text(text)) => return Ok(text),
            Ok(Decoded::NeedsCodec { encoding }) => encoding,
            Err(problem) => return Err(self.raise(&problem, "")),
        };
        let decoded = Str::BUILTIN
            .call(&[&source.into_py(), &encoding.into_py()])
            .and_then(|text| Ok(text.extract::<&str>()?.to_owned()));
        decoded.map(Cow::Owned).or_else(|raised| {
            if !raised.matches(exc::LookupError) && !raised.matches(exc::ValueError) {
                return Err(raised);
            }
            let message = raised.catch().str()?;
            Err(exc::SyntaxError.raise(&[&message, &(self.filename, 0, -1, ()).into_py()]))
        })
    }

    pub fn compile(&self, source: &str) -> PyResult<Ref<Code>> {
        let mut warnings = Vec::new();
        let compiled =
            krait_compiler::compile_source(source, &self.syntax_options(), &self.compiler_options(), &mut warnings);
        self.finish(&self.conclude(compiled, &warnings, source)?)
    }

    /// Issue a stage's warnings, then give its result or raise its error.
    pub fn conclude<T>(&self, result: Result<T, Box<SyntaxError>>, warnings: &[Warning], source: &str) -> PyResult<T> {
        warnings.iter().try_for_each(|warning| self.warn(warning, source))?;
        result.map_err(|problem| self.raise(&problem, source))
    }

    pub fn finish(&self, code: &bytecode::Code) -> PyResult<Ref<Code>> {
        Materializer { filename: self.filename, made: FxHashMap::default() }.code(code)
    }

    fn warn(&self, warning: &Warning, source: &str) -> PyResult<()> {
        let span = warning.span;
        let arguments: [&Object; 4] =
            [&Str::new(&warning.message), &exc::SyntaxWarning, self.filename, &span.line.into_py()];
        if hooks::import_from("_warnings", "warn_explicit")?.call(&arguments).catching(exc::SyntaxWarning)?.is_some() {
            return Ok(());
        }
        // A filter made it an error, and a `SyntaxError` says more.
        let line = source.lines().nth((span.line as usize).saturating_sub(1)).unwrap_or_default();
        let offset = |column| krait_syntax::character_offset(line, column + 1);
        let place =
            (self.filename, span.line, offset(span.col), format!("{line}\n"), span.end_line, offset(span.end_col));
        Err(exc::SyntaxError.raise(&[&Str::new(&warning.error_message), &place.into_py()]))
    }

    #[cold]
    pub fn raise(&self, problem: &SyntaxError, source: &str) -> Raised {
        let class = match problem.kind {
            ErrorKind::Syntax => exc::SyntaxError,
            ErrorKind::Indentation => exc::IndentationError,
            ErrorKind::Tab => exc::TabError,
            ErrorKind::IncompleteInput => exc::_IncompleteInputError,
            ErrorKind::TooComplex => return exc::MemoryError.raise_with(&*problem.message),
            ErrorKind::TooDeep => return exc::RecursionError.raise_with(&*problem.message),
        };
        // As in CPython, an error found after parsing quotes its line only if that is in a file.
        let from_file = || {
            let line = source.split_inclusive('\n').nth(usize::try_from(problem.line - 1).ok()?)?;
            std::path::Path::new(&*self.filename.to_lossy()).is_file().then_some(line)
        };
        let text = problem.text.as_deref().or_else(from_file);
        let place = (self.filename, problem.line, problem.offset, text, problem.end_line, problem.end_offset);
        let exception = class.raise(&[&Str::new(&problem.message), &place.into_py()]).catch();
        if problem.text.is_some() {
            let (line, column) = problem.last_statement;
            exception.setattr(name!("_metadata"), &(line, column, source).into_py()).ignoring_errors();
        }
        error::restore(exception)
    }
}

/// Makes the objects for one compilation, in which equal constants are one object.
struct Materializer<'a> {
    filename: &'a Str,
    made: FxHashMap<&'a Constant, Obj>,
}

impl<'a> Materializer<'a> {
    fn code(&mut self, code: &'a bytecode::Code) -> PyResult<Ref<Code>> {
        let names = |names: &[bytecode::Name]| Tuple::collect(names.iter().map(|name| Str::interned(name)));
        let parts = CodeParts {
            arg_count: code.arg_count,
            positional_only_count: code.posonly_arg_count,
            keyword_only_count: code.kwonly_arg_count,
            stack_size: code.stack_size,
            flags: code.flags.bits(),
            bytecode: Bytes::new(&code.bytecode),
            constants: self.tuple(&code.constants)?,
            names: names(&code.names),
            variable_names: names(&code.local_names),
            variable_kinds: Bytes::new(&code.local_kinds.iter().map(|kind| kind.bits()).collect::<Vec<_>>()),
            filename: self.filename.to_ref(),
            name: Str::interned(&code.name),
            qualified_name: Str::interned(&code.qualname),
            first_line: code.first_line,
            location_table: Bytes::new(&code.location_table),
            exception_table: Bytes::new(&code.exception_table),
        };
        parts.build()
    }

    fn tuple(&mut self, items: &'a [Constant]) -> PyResult<Ref<Tuple>> {
        thread::check_stack(" during compilation")?;
        Tuple::build(items.len(), |index| self.constant(&items[index]))
    }

    fn constant(&mut self, constant: &'a Constant) -> PyResult<Obj> {
        if let Some(made) = self.made.get(constant) {
            return Ok(made.clone());
        }
        let object = match constant {
            Constant::Code(code) => return self.code(code).map(Ref::into_obj),
            Constant::None => ().into_py(),
            Constant::Ellipsis => ellipsis().to_obj(),
            Constant::Bool(value) => (*value).into_py(),
            Constant::Int(value) => (*value).into_py(),
            Constant::BigInt(value) => {
                let value =
                    krait_numeric::Int::from_bytes(&value.to_le_bytes(), krait_numeric::ByteOrder::Little, true);
                Int::from_view(value.view())?.into_obj()
            }
            Constant::Float(value) => (*value).into_py(),
            Constant::Complex(real, imaginary) => Complex::new(*real, *imaginary).into_obj(),
            Constant::Str(text) if marshal::is_name_like(text) => Str::from_surrogate_utf8(text)?.intern().into_obj(),
            Constant::Str(text) => Str::from_surrogate_utf8(text)?.into_obj(),
            Constant::Bytes(data) => Bytes::new(data).into_obj(),
            Constant::Tuple(items) => self.tuple(items)?.into_obj(),
            Constant::FrozenSet(items) => FrozenSet::from_iterable(&*self.tuple(items)?)?.into_obj(),
            Constant::Slice(parts) => {
                Slice::new(self.constant(&parts[0])?, self.constant(&parts[1])?, self.constant(&parts[2])?).into_obj()
            }
        };
        self.made.insert(constant, object.clone());
        Ok(object)
    }
}
