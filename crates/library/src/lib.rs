//! The Python half of the standard library.
//!
//! The binary carries it compressed, with the modules that start-up needs already compiled: `FROZEN` has each one's
//! name, its name in the library and its marshalled code, and `MODULES` names the top-level modules. Tools need real
//! files, so [`locate`] finds the library installed beside the binary, or unpacks it once into the user's cache.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

include!(concat!(env!("OUT_DIR"), "/generated.rs"));

const ARCHIVE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/library.tar.deflate"));
/// Where the library goes under an installation's prefix.
pub const FOLDER: &str = "lib/python3.14";

/// The library's folder, for a binary installed under `prefix`.
pub fn locate(prefix: &Path) -> io::Result<PathBuf> {
    // The prefix may be shared with CPython, whose library does not have this file.
    let installed = prefix.join(FOLDER);
    if installed.join("_krait_sysconfig.py").is_file() {
        return Ok(installed);
    }
    let home = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|cache| cache.is_absolute());
    let home = home.or_else(|| Some(std::env::home_dir()?.join(".cache"))).map(|cache| cache.join("krait"));
    let temporary = || std::env::temp_dir().join(format!("krait-{}", rustix::process::geteuid().as_raw()));
    match home.map(|home| unpacked_in(&home)) {
        Some(Ok(library)) => Ok(library),
        Some(Err(error)) => unpacked_in(&temporary()).map_err(|_| error),
        None => unpacked_in(&temporary()),
    }
}

fn unpacked_in(cache: &Path) -> io::Result<PathBuf> {
    let version = cache.join(FINGERPRINT);
    let find = || {
        if !version.is_dir() {
            DirBuilder::new().recursive(true).mode(0o700).create(cache)?;
        }
        check_private(cache)?;
        if !version.is_dir() {
            unpack(cache, &version)?;
        }
        Ok(version.join(FOLDER))
    };
    find().map_err(|error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", cache.display())))
}

/// Code must not be taken from a folder that someone else can change.
fn check_private(folder: &Path) -> io::Result<()> {
    let status = fs::metadata(folder)?;
    if status.uid() != rustix::process::geteuid().as_raw() || status.mode() & 0o022 != 0 {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "other users can write to it"));
    }
    Ok(())
}

/// Unpack beside `destination` and rename, so that it appears whole or not at all.
fn unpack(cache: &Path, destination: &Path) -> io::Result<()> {
    let staging = tempfile::tempdir_in(cache)?;
    let archive =
        miniz_oxide::inflate::decompress_to_vec(ARCHIVE).map_err(|error| io::Error::other(error.to_string()))?;
    let mut archive = tar::Archive::new(&archive[..]);
    archive.set_preserve_mtime(false);
    archive.unpack(staging.path().join(FOLDER))?;
    // If another process got there first, its copy is as good.
    fs::rename(staging.path(), destination).or_else(|error| if destination.is_dir() { Ok(()) } else { Err(error) })
}
