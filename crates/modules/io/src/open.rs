//! The module `_io`, and its `open`, which stacks the layers.

use krait_object::prelude::*;
use krait_object::runtime::hooks;

use crate::base::{BufferedIoBase, DEFAULT_BUFFER_SIZE, IoBase, RawIoBase, TextIoBase, finally, unsupported_class};
use crate::buffered::{BufferedPair, BufferedRandom, BufferedReader, BufferedWriter};
use crate::bytes_io::BytesIo;
use crate::file::{FileIo, file_system_path};
use crate::string_io::StringIo;
use crate::text::TextIoWrapper;
use crate::text::newline::NewlineDecoder;

pub const MODULE: NativeModule = NativeModule { name: "_io", doc: "Streams: raw, buffered and of text.", init };

const LARGEST_DEFAULT_BUFFER: usize = 8 << 20;

fn init(module: &Module) -> PyResult<()> {
    let bases = [IoBase::BUILTIN, RawIoBase::BUILTIN, BufferedIoBase::BUILTIN, TextIoBase::BUILTIN];
    let buffered = [BufferedReader::BUILTIN, BufferedWriter::BUILTIN, BufferedRandom::BUILTIN, BufferedPair::BUILTIN];
    let others =
        [FileIo::BUILTIN, BytesIo::BUILTIN, StringIo::BUILTIN, TextIoWrapper::BUILTIN, NewlineDecoder::BUILTIN];
    for class in bases.into_iter().chain(buffered).chain(others) {
        module.add(&class.name().to_lossy(), class)?;
    }
    module.add("DEFAULT_BUFFER_SIZE", DEFAULT_BUFFER_SIZE)?;
    module.add("UnsupportedOperation", unsupported_class()?)?;
    module.add("BlockingIOError", exc::BlockingIOError)?;
    module.add_functions(Functions::FUNCTIONS)
}

/// The encoding of a text stream that was given none, with a warning if that was asked for.
pub fn default_encoding(stack_level: isize, warning: &str) -> PyResult<Ref<Str>> {
    let flags = hooks::import_from("sys", "flags")?;
    if flags.getattr(name!("warn_default_encoding"))?.is_true()? {
        hooks::warn_at(exc::EncodingWarning, warning, stack_level, None)?;
    }
    Ok(if flags.getattr(name!("utf8_mode"))?.is_true()? { name!("utf-8") } else { name!("locale") }.to_ref())
}

fn check_mode(mode: &str) -> PyResult<()> {
    let is_bad = |(index, letter): (usize, char)| !"rwxa+tb".contains(letter) || mode[..index].contains(letter);
    if mode.char_indices().any(is_bad) {
        raise!(ValueError, "invalid mode: '{mode}'");
    }
    if mode.contains('t') && mode.contains('b') {
        raise!(ValueError, "can't have text and binary mode at once");
    }
    if mode.matches(['r', 'w', 'x', 'a']).count() > 1 {
        raise!(ValueError, "must have exactly one of create/read/write/append mode");
    }
    Ok(())
}

/// Put the other layers on `raw`. `top` is always the outermost one that exists.
fn stack(raw: &FileIo, top: &mut Obj, mode: &Str, buffering: i32, text_settings: [Option<&Str>; 3]) -> PyResult<()> {
    let has = |letter| mode.chars().any(|code| code == u32::from(letter));
    let by_line = buffering == 1 || (buffering < 0 && raw._isatty_open_only()?);
    let size = match buffering {
        0 if has(b'b') => return Ok(()),
        0 => raise!(ValueError, "can't have unbuffered text I/O"),
        2.. => buffering as usize,
        _ => raw._blksize().clamp(DEFAULT_BUFFER_SIZE, LARGEST_DEFAULT_BUFFER),
    };
    let class = match (has(b'+'), has(b'r')) {
        (true, _) => BufferedRandom::BUILTIN,
        (false, true) => BufferedReader::BUILTIN,
        (false, false) => BufferedWriter::BUILTIN,
    };
    *top = class.call(&[raw, &size.into_py()])?;
    if has(b'b') {
        return Ok(());
    }
    let [encoding, errors, newline] = text_settings.map(IntoPy::into_py);
    *top = TextIoWrapper::BUILTIN.call(&[top, &encoding, &errors, &newline, Bool::of(by_line)])?;
    top.setattr(name!("mode"), mode)
}

#[pyfunctions]
impl Functions {
    /// Open a file, given its path or descriptor, and return a stream.
    ///
    /// `mode` has one of 'r' (read), 'w' (empty it, then write), 'x' (create it, then write) and 'a' (append); perhaps
    /// '+' to both read and write; and 'b' for bytes or 't', the default, for text. `buffering` is 0 for none, 1 to
    /// flush text at each line, or a size in bytes.
    #[sig(file, mode = "r", buffering = -1, encoding = None, errors = None, newline = None, closefd = True, opener = None)]
    fn open(
        file: &Object,
        mode: &str,
        buffering: i32,
        encoding: Option<&Str>,
        errors: Option<&Str>,
        newline: Option<&Str>,
        closefd: bool,
        opener: Option<&Object>,
    ) -> PyResult<Obj> {
        let file = if file.has_index() || file.is_a::<Float>() { file.to_obj() } else { file_system_path(file)? };
        check_mode(mode)?;
        let settings = [encoding, errors, newline];
        if mode.contains('b') {
            if let Some(index) = settings.iter().position(Option::is_some) {
                raise!(
                    ValueError,
                    "binary mode doesn't take {} argument",
                    ["an encoding", "an errors", "a newline"][index]
                );
            }
            if buffering == 1 {
                let message =
                    "line buffering (buffering=1) isn't supported in binary mode, the default buffer size will be used";
                hooks::warn(exc::RuntimeWarning, message)?;
            }
        }
        let raw_mode: String = "xrwa+".chars().filter(|&letter| mode.contains(letter)).collect();
        let raw = FileIo::open(&file, &raw_mode, closefd, opener)?;
        let mut top = raw.to_obj();
        match stack(&raw, &mut top, &Str::new(mode), buffering, settings) {
            Ok(()) => Ok(top),
            Err(raised) => finally(Err(raised), || top.call_method(name!("close"), &[])),
        }
    }

    /// Open a file that holds code to be run, as bytes.
    #[sig(path)]
    fn open_code(path: &Str) -> PyResult<Obj> {
        Functions::open(path, "rb", -1, None, None, None, true, None)
    }

    /// Return `encoding`, or if it is None the default for text streams.
    #[sig(encoding, stacklevel = 2, /)]
    fn text_encoding(encoding: Obj, stacklevel: isize) -> PyResult<Obj> {
        if !encoding.is_none() {
            return Ok(encoding);
        }
        default_encoding(stacklevel, "'encoding' argument not specified").map(Ref::into_obj)
    }
}
