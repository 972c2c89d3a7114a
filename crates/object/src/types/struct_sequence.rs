//! Tuples with named fields, such as `sys.flags` and `os.stat_result`.
//!
//! ```text
//! static TIMES: StructSequence = StructSequence::new(c"os.times", c"Times so far.", &["user", "system"]);
//! module.add("times", TIMES.class()?)?;
//! TIMES.make([user.into_py(), system.into_py()])
//! ```

use std::cell::{Cell, RefCell};
use std::ffi::CStr;

use crate::class::descriptors::MemberDescriptor;
use crate::native::ClassDef;
use crate::prelude::*;

/// The name of a field that can be reached only by its index.
pub const UNNAMED: &str = "";

/// The description of one such type.
pub struct StructSequence {
    name: &'static CStr,
    doc: &'static CStr,
    fields: &'static [&'static str],
    visible: usize,
    can_be_called: bool,
    takes_fields: bool,
    complete: fn(&mut [Obj]),
    class: Global<Cell<Option<&'static Type>>>,
}

/// Each description whose type has been made.
static IN_USE: Global<RefCell<Vec<&'static StructSequence>>> = Global(RefCell::new(Vec::new()));

impl StructSequence {
    /// `name` includes the module's.
    pub const fn new(name: &'static CStr, doc: &'static CStr, fields: &'static [&'static str]) -> StructSequence {
        let class = Global(Cell::new(None));
        StructSequence {
            name,
            doc,
            fields,
            visible: fields.len(),
            can_be_called: true,
            takes_fields: false,
            complete: |_| (),
            class,
        }
    }

    /// Only the first `count` fields are items of the tuple; the others are only attributes.
    pub const fn visible(self, count: usize) -> StructSequence {
        assert!(count <= self.fields.len());
        StructSequence { visible: count, ..self }
    }

    /// Python code cannot make instances.
    pub const fn internal(self) -> StructSequence {
        StructSequence { can_be_called: false, ..self }
    }

    /// Python code passes the fields themselves, by position or name, rather than a sequence of them.
    pub const fn called_with_fields(self) -> StructSequence {
        StructSequence { takes_fields: true, ..self }
    }

    /// When Python code makes an instance, `complete` may fill in the fields that were left `None`.
    pub const fn completed_by(self, complete: fn(&mut [Obj])) -> StructSequence {
        StructSequence { complete, ..self }
    }

    /// The type, made on first use.
    pub fn class(&'static self) -> PyResult<&'static Type> {
        self.class.get().map_or_else(|| self.make_class(), Ok)
    }

    #[cold]
    fn make_class(&'static self) -> PyResult<&'static Type> {
        let class = Builtin::leak(ClassDef { doc: self.doc, ..ClassDef::traced::<Record, Tuple>(self.name) });
        for (index, name) in self.fields.iter().enumerate().filter(|(_, name)| **name != UNNAMED) {
            let offset = (Tuple::ITEMS_OFFSET + index * size_of::<Obj>()) as isize;
            // SAFETY: only `make` creates instances, and gives them every field.
            class.define(name, unsafe { MemberDescriptor::read_only(class, &Str::interned(name), offset) }?)?;
        }
        class.define("n_sequence_fields", self.visible)?;
        class.define("n_fields", self.fields.len())?;
        class.define("n_unnamed_fields", self.fields.len() - named(self.fields).count())?;
        let visible_names: Vec<_> = named(&self.fields[..self.visible]).map(Str::interned).collect();
        class.define("__match_args__", Tuple::collect(visible_names))?;
        self.class.set(Some(class));
        IN_USE.borrow_mut().push(self);
        Ok(class)
    }

    /// An instance with these values, in the order of the fields. Fields beyond the values are `None`.
    pub fn make(&'static self, values: impl IntoIterator<Item = Obj>) -> PyResult<Ref<Tuple>> {
        let padded = values.into_iter().chain(std::iter::repeat_with(|| none().to_obj()));
        let values: smallvec::SmallVec<[Obj; 24]> = padded.take(self.fields.len()).collect();
        let tuple = Tuple::new_as(self.class()?, borrowed(&values))?;
        // SAFETY: it is new, and `Record` answers for the hidden fields.
        unsafe { tuple.hide_after(self.visible) };
        Ok(tuple)
    }

    fn of(class: &Type) -> PyResult<&'static StructSequence> {
        let found = IN_USE.borrow().iter().copied().find(|known| known.class.get().is_some_and(|own| own.is(class)));
        found.ok_or_else(|| error!(TypeError, "{} is not a struct sequence", class.full_name()))
    }

    fn check_length(&self, given: usize) -> PyResult<()> {
        let (name, least, most) = (self.name.to_string_lossy(), self.visible, self.fields.len());
        let wanted = match given {
            _ if (least..=most).contains(&given) => return Ok(()),
            _ if least == most => format!("a {least}"),
            _ if given < least => format!("an at least {least}"),
            _ => format!("an at most {most}"),
        };
        raise!(TypeError, "{name}() takes {wanted}-sequence ({given}-sequence given)")
    }
}

/// The argument for each of `names`, of which the first `required` must be given.
fn bind(function: &str, names: &[&str], required: usize, args: Args) -> PyResult<Vec<Option<Obj>>> {
    let named = |name: &str| args.keywords().find(|(key, _)| **key == *name).map(|(_, value)| value);
    let find = |(index, name): (usize, &&str)| args.positional().get(index).copied().or_else(|| named(name));
    let bound: Vec<_> = names.iter().enumerate().map(find).map(|value| value.map(Object::to_obj)).collect();
    if let Some(index) = bound[..required].iter().position(Option::is_none) {
        raise!(TypeError, "{function}() missing required argument '{}' (pos {})", names[index], index + 1);
    }
    if bound.iter().flatten().count() != args.values().len() {
        raise!(TypeError, "{function}() takes only the arguments {}", names.join(", "));
    }
    Ok(bound)
}

fn named(fields: &'static [&'static str]) -> impl Iterator<Item = &'static str> {
    fields.iter().copied().filter(|name| *name != UNNAMED)
}

/// The layout and the methods of every such type. The hidden fields follow the items, and a null follows them.
#[pyclass(name = "structseq", base = Tuple, manual_trace, variable_size)]
struct Record {}

impl Record {
    fn hidden(&self) -> impl Iterator<Item = &Field> {
        let offsets = (self.len()..).map(|index| (Tuple::ITEMS_OFFSET + index * size_of::<Obj>()) as isize);
        // SAFETY: a subclass's instance is allocated with one zeroed item to spare, where this stops.
        offsets.map(|offset| unsafe { self.at_offset::<Field>(offset) }).take_while(|field| field.is_set())
    }

    fn values(&self) -> impl Iterator<Item = Obj> {
        self.iter().map(Object::to_obj).chain(self.hidden().filter_map(Field::get))
    }
}

// SAFETY: it owns its items and its hidden fields.
unsafe impl Trace for Record {
    fn trace(&self, visitor: &mut Visitor) {
        Tuple::trace(self, visitor);
        self.hidden().for_each(|field| field.trace(visitor));
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        self.hidden().for_each(Field::clear);
    }
}

#[pymethods]
impl Record {
    fn __new__(class: &Type, args: Args) -> PyResult<Ref<Tuple>> {
        let (description, name) = (StructSequence::of(class)?, class.full_name());
        if !description.can_be_called {
            raise!(TypeError, "cannot create '{name}' instances");
        }
        if description.takes_fields {
            return description
                .make(bind(&name, description.fields, description.fields.len(), args)?.into_iter().flatten());
        }
        let bound = bind("structseq", &["sequence", "dict"], 1, args)?;
        let (sequence, dict) = (bound[0].as_deref().unwrap_or(none()), bound[1].as_deref());
        if !sequence.is_iterable() {
            raise!(TypeError, "constructor requires a sequence");
        }
        let mut values = sequence.to_tuple()?.to_vec();
        let Some(unused) = dict.map_or(Some(Ok(Dict::new())), |dict| dict.downcast().map(Dict::copy)).transpose()?
        else {
            raise!(TypeError, "{name}() takes a dict as second arg, if any");
        };
        description.check_length(values.len())?;
        for field in &description.fields[values.len()..] {
            values.push(unused.remove(&Str::new(field))?.into_py());
        }
        if !unused.is_empty() {
            raise!(TypeError, "{name}() got duplicate or unexpected field name(s)");
        }
        (description.complete)(&mut values);
        description.make(values)
    }

    fn __repr__(&self) -> PyResult<Ref<Str>> {
        let mut text = StrBuilder::new();
        text.push(&(self.type_name() + "("));
        for (index, (name, item)) in named(StructSequence::of(self.class())?.fields).zip(self.iter()).enumerate() {
            text.push(&format!("{}{name}=", if index > 0 { ", " } else { "" }));
            text.push_repr(item)?;
        }
        text.push(")");
        text.finish()
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        if StructSequence::of(self.class())?.takes_fields {
            return Ok((self.class(), Tuple::from_slice(self.as_slice())).into_py());
        }
        let hidden = Dict::new();
        for (name, value) in StructSequence::of(self.class())?.fields.iter().zip(self.values()).skip(self.len()) {
            hidden.set_str(name, value)?;
        }
        Ok((self.class(), (Tuple::from_slice(self.as_slice()), hidden)).into_py())
    }

    /// Give a copy with new values for the named fields.
    fn __replace__(&self, args: Args) -> PyResult<Ref<Tuple>> {
        let description = StructSequence::of(self.class())?;
        if !args.positional().is_empty() {
            raise!(TypeError, "__replace__() takes no positional arguments");
        }
        if description.fields.contains(&UNNAMED) {
            raise!(
                TypeError,
                "__replace__() is not supported for {} because it has unnamed field(s)",
                self.type_name()
            );
        }
        let (mut values, mut unknown): (Vec<Obj>, Vec<&Str>) = (self.values().collect(), Vec::new());
        for (name, value) in args.keywords() {
            match description.fields.iter().position(|field| name == *field) {
                Some(index) => values[index] = value.to_obj(),
                None => unknown.push(name),
            }
        }
        if !unknown.is_empty() {
            raise!(TypeError, "got unexpected field name(s): {}", unknown.into_py().repr()?);
        }
        description.make(values)
    }
}
