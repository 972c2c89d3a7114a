//! Packs the library into one compressed archive, and compiles the modules that start-up needs.

mod corrections;

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use corrections::{CORRECTIONS, DROPPED};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;
/// Each file's content, by its path within the library.
type Files = BTreeMap<String, Vec<u8>>;

/// A frozen module's name, and its name in the library.
const FROZEN: &[(&str, &str)] = &[
    ("_frozen_importlib", "importlib._bootstrap"),
    ("_frozen_importlib_external", "importlib._bootstrap_external"),
    ("zipimport", "zipimport"),
    ("abc", "abc"),
    ("codecs", "codecs"),
    ("io", "io"),
    ("_collections_abc", "_collections_abc"),
    ("_sitebuiltins", "_sitebuiltins"),
    ("genericpath", "genericpath"),
    ("posixpath", "posixpath"),
    ("os", "os"),
    ("site", "site"),
    ("stat", "stat"),
    ("importlib.util", "importlib.util"),
    ("importlib.machinery", "importlib.machinery"),
    ("runpy", "runpy"),
    ("__hello__", "__hello__"),
];

fn read_tree(root: &Path, files: &mut Files) -> Result {
    let is_kept = |entry: &walkdir::DirEntry| {
        let is_dropped = entry.depth() == 1 && DROPPED.iter().any(|dropped| entry.file_name() == *dropped);
        !is_dropped && entry.file_name() != "__pycache__"
    };
    for entry in walkdir::WalkDir::new(root).into_iter().filter_entry(is_kept) {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.insert(entry.path().strip_prefix(root)?.to_string_lossy().into_owned(), fs::read(entry.path())?);
        }
    }
    Ok(())
}

fn correct(files: &mut Files) -> Result {
    for correction in CORRECTIONS {
        let content = files.get_mut(correction.file).ok_or(correction.file)?;
        let corrected = correction.apply(str::from_utf8(content)?);
        *content =
            corrected.ok_or_else(|| format!("{} no longer has {:?}", correction.file, correction.from))?.into_bytes();
    }
    Ok(())
}

fn archive(files: &Files) -> Result<Vec<u8>> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        builder.append_data(&mut header, path, &content[..])?;
    }
    Ok(miniz_oxide::deflate::compress_to_vec(&builder.into_inner()?, 6))
}

fn freeze(files: &Files, module: &str) -> Result<Vec<u8>> {
    let source = str::from_utf8(files.get(&(module.replace('.', "/") + ".py")).ok_or(module)?)?;
    let filename = format!("<frozen {module}>");
    let options = krait_compiler::Options { filename: filename.as_bytes(), ..Default::default() };
    let code = krait_compiler::compile_source(source, &Default::default(), &options, &mut Vec::new())?;
    Ok(krait_bytecode::marshal::dump(&code))
}

fn main() -> Result {
    println!("cargo::rerun-if-changed=python");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut files = Files::new();
    read_tree(Path::new(rustpython_pylib::LIB_PATH), &mut files)?;
    correct(&mut files)?;
    read_tree(Path::new("python"), &mut files)?;
    fs::write(out.join("library.tar.deflate"), archive(&files)?)?;

    // Cached bytecode lives beside the unpacked files, so another compiler's output gets another folder too.
    let mut fingerprint = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), &files).hash(&mut fingerprint);
    let mut generated = "pub const FROZEN: &[(&str, &str, &[u8])] = &[".to_owned();
    for (name, original) in FROZEN {
        let marshalled = freeze(&files, original)?;
        marshalled.hash(&mut fingerprint);
        fs::write(out.join(name), marshalled)?;
        write!(generated, "({name:?}, {original:?}, include_bytes!({:?})),", out.join(name))?;
    }
    let modules = files.keys().filter_map(|path| path.strip_suffix(".py")?.split('/').next());
    let modules: Vec<&str> = modules.collect::<BTreeSet<_>>().into_iter().collect();
    write!(generated, "]; pub const MODULES: &[&str] = &{modules:?};")?;
    write!(generated, "const FINGERPRINT: &str = \"{:016x}\";", fingerprint.finish())?;
    Ok(fs::write(out.join("generated.rs"), generated)?)
}
