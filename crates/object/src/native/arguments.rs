//! A call's arguments, and their binding to a built-in's parameters.

use smallvec::SmallVec;

use crate::{Dict, Obj, Object, PyResult, Ref, Str, Tuple, borrowed};

/// Arguments being gathered for a call.
pub type ArgumentList<'a> = SmallVec<[&'a Object; 8]>;

/// The arguments of a call, as the vectorcall protocol passes them.
#[derive(Clone, Copy)]
pub struct Args<'a> {
    /// The positional values, then one for each name.
    values: &'a [&'a Object],
    /// Distinct strings; never empty.
    names: Option<&'a Tuple>,
}

impl<'a> Args<'a> {
    #[inline(always)]
    pub fn new(positional: &'a [&'a Object]) -> Args<'a> {
        Args { values: positional, names: None }
    }

    /// The last of `values` go by `names`, which are strings.
    pub fn with_names(values: &'a [&'a Object], names: &'a Tuple) -> Args<'a> {
        assert!(names.len() <= values.len() && names.iter().all(Object::is_a::<Str>));
        Args { values, names: (!names.is_empty()).then_some(names) }
    }

    /// # Safety
    /// The three must be as vectorcall specifies: `count` positional values, then one for each name.
    #[inline(always)]
    pub unsafe fn from_raw(values: *const &'a Object, count: usize, names: Option<&'a Tuple>) -> Args<'a> {
        let names = names.filter(|names| !names.is_empty());
        let total = (count & isize::MAX as usize) + names.map_or(0, Tuple::len);
        // SAFETY: the caller's promise; C may pass null for no values.
        Args { values: if total == 0 { &[] } else { unsafe { std::slice::from_raw_parts(values, total) } }, names }
    }

    #[inline(always)]
    pub fn values(&self) -> &'a [&'a Object] {
        self.values
    }

    #[inline(always)]
    pub fn names(&self) -> Option<&'a Tuple> {
        self.names
    }

    #[inline(always)]
    pub fn positional(&self) -> &'a [&'a Object] {
        // SAFETY: there is a value for each name.
        unsafe { self.values.get_unchecked(..self.values.len() - self.names.map_or(0, Tuple::len)) }
    }

    #[inline(always)]
    pub fn has_keywords(&self) -> bool {
        self.names.is_some()
    }

    pub fn keywords(&self) -> impl Iterator<Item = (&'a Str, &'a Object)> + use<'a> {
        // SAFETY: the names are strings.
        let names = self.names.map_or(&[][..], Tuple::as_slice).iter().map(|name| unsafe { name.cast() });
        names.zip(self.values[self.positional().len()..].iter().copied())
    }

    /// The keyword arguments in a new dictionary, if there are any.
    pub fn keyword_dict(&self) -> PyResult<Option<Ref<Dict>>> {
        let Some(names) = self.names else { return Ok(None) };
        let dict = Dict::with_capacity(names.len())?;
        for (name, value) in self.keywords() {
            dict.set(name, value)?;
        }
        Ok(Some(dict))
    }

    /// The first positional argument, and the others.
    #[inline(always)]
    pub fn split_first(&self) -> Option<(&'a Object, Args<'a>)> {
        let first = self.positional().first()?;
        Some((first, Args { values: &self.values[1..], names: self.names }))
    }

    /// Pass `call` these arguments with `first` in front.
    #[inline]
    pub fn with_first<T>(&self, first: &Object, call: impl FnOnce(Args) -> T) -> T {
        const INLINE: usize = 8;
        let (mut inline, spilled);
        let values = if self.values.len() < INLINE {
            inline = [first; INLINE];
            for (slot, value) in inline[1..].iter_mut().zip(self.values) {
                *slot = value;
            }
            &inline[..=self.values.len()]
        } else {
            spilled = [&[first], self.values].concat();
            &spilled[..]
        };
        call(Args { values, names: self.names })
    }

    /// Pass `call` the arguments of `f(*positional, **keywords)`.
    pub fn unpack<T>(
        positional: &[&Object],
        keywords: Option<&Dict>,
        call: impl FnOnce(Args) -> PyResult<T>,
    ) -> PyResult<T> {
        let Some(keywords) = keywords.filter(|keywords| !keywords.is_empty()) else {
            return call(Args::new(positional));
        };
        let (names, named): (SmallVec<[Obj; 8]>, SmallVec<[Obj; 8]>) = keywords.iter().unzip();
        if !names.iter().all(|name| name.is_a::<Str>()) {
            raise!(TypeError, "keywords must be strings");
        }
        let names = Tuple::collect(names);
        let mut values = ArgumentList::from_slice(positional);
        values.extend_from_slice(borrowed(&named));
        call(Args { values: &values, names: Some(&names) })
    }

    /// Refuse keyword arguments, in the name of `function`.
    #[inline]
    pub fn without_keywords(&self, function: &str) -> PyResult<&'a [&'a Object]> {
        if self.has_keywords() {
            raise!(TypeError, "{function}() takes no keyword arguments");
        }
        Ok(self.values)
    }

    /// Refuse keywords, and fewer than `least` or more than `most` arguments.
    #[inline]
    pub fn between(&self, function: &str, least: usize, most: usize) -> PyResult<&'a [&'a Object]> {
        let values = self.without_keywords(function)?;
        if (least..=most).contains(&values.len()) {
            Ok(values)
        } else {
            Err(miscount(function, least, most, values.len()))
        }
    }
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

#[cold]
fn miscount(function: &str, least: usize, most: usize, given: usize) -> crate::Raised {
    let (bound, wanted) = match given < least {
        _ if least == most => ("", least),
        true => ("at least ", least),
        false => ("at most ", most),
    };
    let space = if function.is_empty() { "" } else { " " };
    error!(TypeError, "{function}{space}expected {bound}{wanted} argument{}, got {given}", plural(wanted))
}

/// A built-in's parameters.
pub struct Signature {
    pub function: &'static str,
    /// All but `*args` and `**kwargs`, in order.
    pub names: &'static [&'static str],
    pub positional_only: usize,
    pub positional: usize,
    /// A bit for each name that has no default.
    pub required: u32,
    pub extra_positional: bool,
    pub extra_keywords: bool,
}

impl Signature {
    /// Put each argument at its parameter's place in `bound`, and return what `**kwargs` receives.
    #[inline(always)]
    pub fn bind<'a>(&self, args: Args<'a>, bound: &mut [Option<&'a Object>]) -> PyResult<Option<Ref<Dict>>> {
        let given = args.values.len();
        let least = (u32::BITS - self.required.leading_zeros()) as usize;
        let fits = given >= least && least <= self.positional && (given <= self.positional || self.extra_positional);
        if args.has_keywords() || !fits {
            return self.bind_generally(args, bound);
        }
        for (index, slot) in bound.iter_mut().enumerate().take(self.positional) {
            *slot = args.values.get(index).copied();
        }
        Ok(None)
    }

    #[inline(never)]
    fn bind_generally<'a>(&self, args: Args<'a>, bound: &mut [Option<&'a Object>]) -> PyResult<Option<Ref<Dict>>> {
        let function = self.function;
        let positional = args.positional();
        self.check_counts(args)?;
        for (slot, value) in bound[..self.positional].iter_mut().zip(positional) {
            *slot = Some(value);
        }
        let (mut extra, mut unexpected, mut repeated) = (None, None, None);
        for (name, value) in args.keywords() {
            match (self.positional_only..self.names.len()).find(|&index| *name == *self.names[index]) {
                Some(index) if bound[index].is_some() => repeated = Some(index),
                Some(index) => bound[index] = Some(value),
                None if self.extra_keywords => extra.get_or_insert_with(Dict::new).set(name, value)?,
                None => unexpected = unexpected.or(Some(name)),
            }
        }
        if let Some(index) = (0..bound.len()).find(|&index| bound[index].is_none() && self.required >> index & 1 != 0) {
            raise!(TypeError, "{function}() missing required argument '{}' (pos {})", self.names[index], index + 1);
        }
        if let Some(index) = repeated {
            let name = self.names[index];
            raise!(TypeError, "argument for {function}() given by name ('{name}') and position ({})", index + 1);
        }
        if let Some(name) = unexpected {
            let candidates = self.names[self.positional_only..].iter().copied();
            let hint = crate::protocol::suggestion::did_you_mean(&name.to_string(), candidates);
            raise!(TypeError, "{function}() got an unexpected keyword argument '{name}'{hint}");
        }
        Ok(extra)
    }

    fn check_counts(&self, args: Args) -> PyResult<()> {
        let function = self.function;
        let given = args.positional().len();
        let least = (self.required.trailing_ones() as usize).min(self.positional);
        let most = if self.extra_positional { usize::MAX } else { self.positional };
        if self.positional_only == self.names.len() && !self.extra_keywords {
            return args.between(function, least, most).map(drop);
        }
        let total = self.names.len();
        if args.values.len() > total && !self.extra_positional && !self.extra_keywords {
            let kind = if given == 0 { "keyword " } else { "" };
            let all = args.values.len();
            raise!(TypeError, "{function}() takes at most {total} {kind}argument{} ({all} given)", plural(total));
        }
        let needed = least.min(self.positional_only);
        let (bound, wanted) = match given {
            _ if given > most && most == 0 => raise!(TypeError, "{function}() takes no positional arguments"),
            _ if given > most => (if least < most { "at most" } else { "exactly" }, most),
            _ if given < needed => (if needed < most { "at least" } else { "exactly" }, needed),
            _ => return Ok(()),
        };
        raise!(TypeError, "{function}() takes {bound} {wanted} positional argument{} ({given} given)", plural(wanted))
    }
}
