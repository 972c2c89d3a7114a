//! `re.Match`.

use std::ops::Range;

use krait_object::prelude::*;
use smallvec::SmallVec;

use super::pattern::Pattern;
use super::subject::{Subject, Walk};
use super::substitution::{Output, Template};

/// Where a pattern and each of its groups matched.
#[pyclass(name = "re.Match", doc, gc)]
pub struct Match {
    #[get("re")]
    pattern: Ref<Pattern>,
    #[get]
    string: Obj,
    #[get]
    pos: usize,
    #[get]
    endpos: usize,
    #[get]
    lastindex: Option<usize>,
    /// The start and end of each group; -1 for one that took no part.
    #[untraced]
    spans: SmallVec<[(isize, isize); 4]>,
}

impl Match {
    pub fn new(pattern: &Pattern, string: &Object, walk: Walk, found: &krait_regex::Match) -> Ref<Match> {
        let span = |group| found.group(group).map_or((-1, -1), |span| (span.start as isize, span.end as isize));
        let spans = (0..pattern.groups + 1).map(span).collect();
        let (pattern, string, lastindex) = (pattern.to_ref(), string.to_obj(), found.last_index);
        MatchFields { pattern, string, pos: walk.pos, endpos: walk.endpos, lastindex, spans }.alloc()
    }

    fn range(&self, group: usize) -> Option<Range<usize>> {
        let &(start, end) = self.spans.get(group)?;
        (start >= 0).then_some(start as usize..end as usize)
    }

    /// The number of the group that a number or a name means.
    fn number(&self, group: Option<&Object>) -> PyResult<usize> {
        let number = match group {
            None => return Ok(0),
            Some(group) if group.has_index() => Some(group.to_clamped_isize()?),
            Some(_) if self.pattern.numbers.is_empty() => None,
            Some(name) => self.pattern.numbers.get(name)?.and_then(|number| number.downcast::<Int>()?.to_primitive()),
        };
        let number = number.map(|number| number as usize).filter(|&number| number < self.spans.len());
        number.ok_or_else(|| error!(IndexError, "no such group"))
    }

    fn text(&self, group: usize, default: Option<&Object>) -> PyResult<Obj> {
        self.range(group).map_or_else(|| Ok(default.into_py()), |range| Ok(Subject::of(&self.string)?.slice(range)))
    }
}

take_type_arguments!(Match);

#[pymethods(with = [generic])]
impl Match {
    /// Give the text of the match or of a group; for several groups, a tuple.
    #[sig(*args)]
    fn group(&self, groups: &[&Object]) -> PyResult<Obj> {
        match groups {
            [] => self.text(0, None),
            [only] => self.__getitem__(only),
            _ => Tuple::build(groups.len(), |index| self.__getitem__(groups[index])).map(Ref::into_obj),
        }
    }

    fn __getitem__(&self, group: &Object) -> PyResult<Obj> {
        self.text(self.number(Some(group))?, None)
    }

    /// Give the text of every group, with the default for those that took no part.
    #[sig(default=None)]
    fn groups(&self, default: Option<&Object>) -> PyResult<Ref<Tuple>> {
        Tuple::build(self.spans.len() - 1, |index| self.text(index + 1, default))
    }

    /// Give the text of each named group, with the default for those that took no part.
    #[sig(default=None)]
    fn groupdict(&self, default: Option<&Object>) -> PyResult<Ref<Dict>> {
        let texts = Dict::new();
        for (name, number) in self.pattern.numbers.iter() {
            texts.set(&name, &*self.text(self.number(Some(&number))?, default)?)?;
        }
        Ok(texts)
    }

    /// Give where the match or a group starts.
    fn start(&self, group: Option<&Object>) -> PyResult<isize> {
        Ok(self.span(group)?.0)
    }

    /// Give where the match or a group ends.
    fn end(&self, group: Option<&Object>) -> PyResult<isize> {
        Ok(self.span(group)?.1)
    }

    /// Give where the match or a group starts and ends.
    fn span(&self, group: Option<&Object>) -> PyResult<(isize, isize)> {
        Ok(self.spans[self.number(group)?])
    }

    /// Give what `sub` would replace this match by.
    #[sig(template)]
    fn expand(&self, template: &Object) -> PyResult<Obj> {
        let (template, subject) = (Template::compile(&self.pattern, template)?, Subject::of(&self.string)?);
        let mut output = Output::like(&subject);
        template.expand(&mut output, &subject, |group| self.range(group))?;
        output.finish()
    }

    /// The name of the group that matched last.
    #[getter]
    fn lastgroup(&self) -> Option<&Object> {
        self.pattern.names.get(self.lastindex?)
    }

    /// The start and end of every group.
    #[getter]
    fn regs(&self) -> Ref<Tuple> {
        Tuple::collect(self.spans.iter().copied())
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("<re.Match object; span={:?}, match={:.50}>", self.spans[0], self.text(0, None)?.repr()?))
    }

    fn __copy__(&self) -> Obj {
        self.to_obj()
    }

    fn __deepcopy__(&self, _memo: &Object) -> Obj {
        self.to_obj()
    }
}
