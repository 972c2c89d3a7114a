//! `re.Pattern`, and the scanner that steps through its matches.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::types::buffer::Buffer;
use krait_object::types::mapping_proxy::MappingProxy;
use krait_object::types::sequence_iterator::CallableIterator;
use krait_regex::{Mode, Program};

use super::found::Match;
use super::subject::{Subject, Walk};
use super::substitution::substitute;

const UNICODE: i32 = 32;
const LOCALE: i32 = 4;
const ASCII: i32 = 256;
const FLAG_NAMES: [(i32, &str); 8] = [
    (2, "re.IGNORECASE"),
    (LOCALE, "re.LOCALE"),
    (8, "re.MULTILINE"),
    (16, "re.DOTALL"),
    (UNICODE, "re.UNICODE"),
    (64, "re.VERBOSE"),
    (128, "re.DEBUG"),
    (ASCII, "re.ASCII"),
];

/// A compiled regular expression.
#[pyclass(name = "re.Pattern", doc, weakref)]
pub struct Pattern {
    #[get]
    pub pattern: Obj,
    #[get]
    pub flags: i32,
    #[get]
    pub groups: usize,
    /// `None` if it takes either kind of text.
    pub is_bytes: Option<bool>,
    /// The number of each named group.
    pub numbers: Ref<Dict>,
    /// The name of each group, or `None`.
    pub names: Ref<Tuple>,
    #[untraced]
    pub code: Vec<u32>,
    #[untraced]
    pub program: Box<Program>,
}

impl Pattern {
    fn find(&self, string: &Object, pos: isize, endpos: isize, mode: Mode) -> PyResult<Option<Ref<Match>>> {
        let subject = Subject::of(string)?;
        let mut walk = Walk::new(self, &subject, pos, endpos)?;
        let limits = walk;
        walk.step(self, &subject, mode, |found| Ok(Match::new(self, string, limits, found)))
    }
}

take_type_arguments!(Pattern);

#[pymethods(with = [generic])]
impl Pattern {
    /// Match at the start of the text, or give None.
    #[sig(string, pos = 0, endpos = 9223372036854775807)]
    fn py_match(&self, string: &Object, pos: isize, endpos: isize) -> PyResult<Option<Ref<Match>>> {
        self.find(string, pos, endpos, Mode::Match)
    }

    /// Match the whole text, or give None.
    #[sig(string, pos = 0, endpos = 9223372036854775807)]
    fn fullmatch(&self, string: &Object, pos: isize, endpos: isize) -> PyResult<Option<Ref<Match>>> {
        self.find(string, pos, endpos, Mode::FullMatch)
    }

    /// Give the first match anywhere in the text, or None.
    #[sig(string, pos = 0, endpos = 9223372036854775807)]
    fn search(&self, string: &Object, pos: isize, endpos: isize) -> PyResult<Option<Ref<Match>>> {
        self.find(string, pos, endpos, Mode::Search)
    }

    /// List the text of each match, or of its groups if the pattern has any.
    #[sig(string, pos = 0, endpos = 9223372036854775807)]
    fn findall(&self, string: &Object, pos: isize, endpos: isize) -> PyResult<Ref<List>> {
        let (subject, all) = (Subject::of(string)?, List::new());
        let mut walk = Walk::new(self, &subject, pos, endpos)?;
        let record = |found: &krait_regex::Match| {
            let text = |group| subject.slice(found.group(group).unwrap_or_default());
            match self.groups {
                only @ (0 | 1) => all.push(text(only)),
                count => all.push(Tuple::collect((1..count + 1).map(text))),
            }
        };
        while walk.step(self, &subject, Mode::Search, record)?.is_some() {}
        Ok(all)
    }

    /// Iterate over the matches.
    #[sig(string, pos = 0, endpos = 9223372036854775807)]
    fn finditer(&self, string: &Object, pos: isize, endpos: isize) -> PyResult<Ref<CallableIterator>> {
        Ok(CallableIterator::new(&*self.scanner(string, pos, endpos)?.getattr(name!("search"))?, none()))
    }

    /// Give an object whose `match` and `search` each go on from the last match.
    #[sig(string, pos = 0, endpos = 9223372036854775807)]
    fn scanner(&self, string: &Object, pos: isize, endpos: isize) -> PyResult<Ref<Scanner>> {
        let subject = Subject::of(string)?;
        let walk = Cell::new(Some(Walk::new(self, &subject, pos, endpos)?));
        let _export = if let Subject::Buffer(buffer) = subject { Some(buffer) } else { None };
        Ok(ScannerFields { pattern: self.to_ref(), string: string.to_obj(), walk, _export }.alloc())
    }

    /// List the text between the matches, and that of their groups.
    #[sig(string, maxsplit = 0)]
    fn split(&self, string: &Object, maxsplit: isize) -> PyResult<Ref<List>> {
        let (subject, parts) = (Subject::of(string)?, List::new());
        let mut walk = Walk::new(self, &subject, 0, isize::MAX)?;
        let mut start = 0;
        let mut record = |found: &krait_regex::Match| {
            parts.push(subject.slice(std::mem::replace(&mut start, found.span.end)..found.span.start))?;
            (1..=self.groups).try_for_each(|group| parts.push(found.group(group).map(|span| subject.slice(span))))
        };
        for _ in 0..if maxsplit == 0 { isize::MAX } else { maxsplit } {
            if walk.step(self, &subject, Mode::Search, &mut record)?.is_none() {
                break;
            }
        }
        parts.push(subject.slice(start..walk.endpos))?;
        Ok(parts)
    }

    /// Replace the matches by a template, or by what a function makes of each.
    #[sig(repl, string, count = 0)]
    fn sub(&self, repl: &Object, string: &Object, count: isize) -> PyResult<Obj> {
        Ok(substitute(self, repl, string, count)?.0)
    }

    /// As `sub`, with the number of replacements as well.
    #[sig(repl, string, count = 0)]
    fn subn(&self, repl: &Object, string: &Object, count: isize) -> PyResult<(Obj, isize)> {
        substitute(self, repl, string, count)
    }

    /// The number of each named group.
    #[getter]
    fn groupindex(&self) -> Obj {
        if self.numbers.is_empty() { Dict::new().into_obj() } else { MappingProxy::of(&self.numbers).into_obj() }
    }

    fn __repr__(&self) -> PyResult<String> {
        let is_implied = self.is_bytes == Some(false) && self.flags & (LOCALE | UNICODE | ASCII) == UNICODE;
        let flags = if is_implied { self.flags & !UNICODE } else { self.flags };
        let named = FLAG_NAMES.iter().filter(|(flag, _)| flags & flag != 0);
        let unknown = named.clone().fold(flags, |rest, (flag, _)| rest & !flag);
        let mut names: Vec<String> = named.map(|(_, name)| name.to_string()).collect();
        names.extend((unknown != 0).then(|| format!("{unknown:#x}")));
        let separator = if names.is_empty() { "" } else { ", " };
        Ok(format!("re.compile({:.200}{separator}{})", self.pattern.repr()?, names.join("|")))
    }

    fn __hash__(&self) -> PyResult<isize> {
        Ok(self.pattern.hash()? ^ self.flags as isize ^ isize::from(self.is_bytes == Some(true)))
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        let equal = other.downcast::<Pattern>().map(|other| {
            let is_alike = (self.flags, self.is_bytes, &self.code) == (other.flags, other.is_bytes, &other.code);
            Ok(is_alike && self.pattern.equals(&other.pattern)?)
        });
        Ok(op.by_equality(equal.transpose()?))
    }

    fn __copy__(&self) -> Obj {
        self.to_obj()
    }

    fn __deepcopy__(&self, _memo: &Object) -> Obj {
        self.to_obj()
    }
}

#[pyclass(name = "_sre.SRE_Scanner", gc)]
pub struct Scanner {
    #[get]
    pattern: Ref<Pattern>,
    string: Obj,
    /// `None` after the last match.
    walk: Cell<Option<Walk>>,
    /// Keeps a `bytearray` from being resized.
    #[untraced]
    _export: Option<Buffer>,
}

impl Scanner {
    fn advance(&self, mode: Mode) -> PyResult<Option<Ref<Match>>> {
        let Some(mut walk) = self.walk.get() else { return Ok(None) };
        let limits = walk;
        let read = |found: &krait_regex::Match| Ok(Match::new(&self.pattern, &self.string, limits, found));
        let found = walk.step(&self.pattern, &Subject::of(&self.string)?, mode, read)?;
        self.walk.set(found.is_some().then_some(walk));
        Ok(found)
    }
}

#[pymethods]
impl Scanner {
    /// Match right after the last match.
    fn py_match(&self) -> PyResult<Option<Ref<Match>>> {
        self.advance(Mode::Match)
    }

    /// Give the next match.
    fn search(&self) -> PyResult<Option<Ref<Match>>> {
        self.advance(Mode::Search)
    }
}
