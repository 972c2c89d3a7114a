//! The parts of `os.path` that are native for speed. They work on the text alone.

use krait_object::prelude::*;

use crate::path::fspath;

/// How many leading slashes are the root: POSIX lets exactly two mean something of their own.
fn root_length<U: Copy + PartialEq + From<u8>>(path: &[U]) -> usize {
    match path.iter().take(3).take_while(|&&unit| unit == b'/'.into()).count() {
        3 => 1,
        count => count,
    }
}

fn normalize<U: Copy + PartialEq + From<u8>>(path: &[U]) -> Vec<U> {
    let (slash, dot, root) = (U::from(b'/'), U::from(b'.'), root_length(path));
    let mut normal = Vec::with_capacity(path.len());
    normal.extend(&path[..root]);
    // No `..` can remove the root, or another `..`.
    let mut fixed = root;
    for part in path.split(|&unit| unit == slash).filter(|part| !part.is_empty() && *part != [dot]) {
        let goes_up = part == [dot, dot];
        if goes_up && (normal.len() > fixed || root > 0) {
            normal.truncate(fixed + normal[fixed..].iter().rposition(|&unit| unit == slash).unwrap_or(0));
            continue;
        }
        normal.extend((normal.len() > root).then_some(slash));
        normal.extend(part);
        fixed = if goes_up { normal.len() } else { fixed };
    }
    normal.extend(normal.is_empty().then_some(dot));
    normal
}

#[pyfunctions]
impl Functions {
    /// Return the str or bytes that a path-like object stands for.
    #[sig(path)]
    fn fspath(path: &Object) -> PyResult<Obj> {
        fspath(path)
    }

    /// Return a path without its needless slashes and dots.
    #[sig(path)]
    fn _path_normpath(path: &Object) -> PyResult<Obj> {
        let path = fspath(path)?;
        let Some(text) = path.downcast::<Str>() else {
            return Ok(normalize(path.extract::<&Bytes>()?.as_slice()).as_slice().into_py());
        };
        Ok(match text.as_ascii() {
            Some(ascii) => Str::from_units(&normalize(ascii.as_bytes())).into_obj(),
            None => Str::from_units(&normalize(&text.chars().collect::<Vec<_>>())).into_obj(),
        })
    }

    /// Split a path into its drive, which is empty, its root and the rest.
    #[sig(p)]
    fn _path_splitroot_ex(p: &Object) -> PyResult<Obj> {
        let path = fspath(p)?;
        let Some(text) = path.downcast::<Str>() else {
            let data = path.extract::<&Bytes>()?.as_slice();
            let (root, rest) = data.split_at(root_length(data));
            return Ok((&data[..0], root, rest).into_py());
        };
        let root = root_length(&text.chars().take(3).collect::<Vec<_>>());
        Ok(("", text.slice(0..root), text.slice(root..text.len())).into_py())
    }
}
