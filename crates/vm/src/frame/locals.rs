//! A frame's variables by name: `locals()`, and the `f_locals` that writes through.

use krait_bytecode::LocalKind;
use krait_object::prelude::*;
use krait_object::runtime::thread::ReprGuard;
use krait_object::types::cell::CellObject;

use super::Frame;
use super::object::FrameObject;

impl Frame {
    /// The cell of the variable at `index`, if it has one by now.
    fn cell(&self, index: usize) -> Option<Ref<CellObject>> {
        let is_shared = self.code.variable_kind(index).intersects(LocalKind::CELL | LocalKind::FREE);
        self.variables()[index].get().filter(|_| is_shared)?.downcast_into().ok()
    }

    /// The value of the variable at `index`, through its cell if it has one.
    pub fn variable(&self, index: usize) -> Option<Obj> {
        self.cell(index).map_or_else(|| self.variables()[index].get(), |cell| cell.content.get())
    }

    fn is_hidden(&self, index: usize) -> bool {
        self.code.variable_kind(index).contains(LocalKind::HIDDEN)
    }

    /// Whether a comprehension is running in this module or class body.
    pub(super) fn has_hidden_variables(&self) -> bool {
        (0..self.code.variable_count()).any(|index| self.is_hidden(index) && self.variable(index).is_some())
    }

    /// The bound variables, in a new dictionary.
    fn snapshot(&self) -> PyResult<Ref<Dict>> {
        let names = Dict::new();
        for index in 0..self.code.variable_count() {
            if let Some(value) = self.variable(index) {
                names.set_default(self.code.variable_name(index), &value)?;
            }
        }
        if let Some(extra) = self.object.get().and_then(|object| object.extra_locals.get()) {
            names.merge_dict(&extra)?;
        }
        Ok(names)
    }

    /// What `locals()` returns. Only for a frame that is running, and so stays where it is.
    pub fn locals(&self) -> PyResult<Obj> {
        match self.namespace() {
            None => Ok(self.snapshot()?.into_obj()),
            Some(namespace) if !self.has_hidden_variables() => Ok(namespace),
            Some(namespace) => {
                let names = Dict::new();
                names.merge(&namespace)?;
                names.merge_dict(&*self.snapshot()?)?;
                Ok(names.into_obj())
            }
        }
    }
}

/// The variables of a frame, as a mapping that reads and writes them in place.
#[pyclass(name = "FrameLocalsProxy", doc, gc, flags = flags::MAPPING)]
pub struct LocalsProxy {
    frame: Ref<FrameObject>,
}

impl LocalsProxy {
    pub(super) fn of(frame: &FrameObject) -> Ref<LocalsProxy> {
        LocalsProxyFields { frame: frame.to_ref() }.alloc()
    }

    fn snapshot(&self) -> PyResult<Ref<Dict>> {
        self.frame.frame().snapshot()
    }

    /// The first variable with this name that `is_wanted` accepts.
    fn find(&self, key: &Object, is_wanted: impl Fn(&Frame, usize) -> bool) -> PyResult<Option<usize>> {
        let (hash, code) = (key.hash()?, self.frame.frame().code.clone());
        for (index, name) in code.variable_names.iter().enumerate() {
            if name.hash()? == hash && name.equals(key)? && is_wanted(self.frame.frame(), index) {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    fn lookup(&self, key: &Object) -> PyResult<Option<Obj>> {
        match self.find(key, |frame, index| frame.variable(index).is_some())? {
            Some(index) => Ok(self.frame.frame().variable(index)),
            None => self.frame.extra_locals.get().map_or(Ok(None), |extra| extra.get(key)),
        }
    }

    fn remove(&self, key: &Object) -> PyResult<Option<Obj>> {
        if self.find(key, |frame, index| !frame.is_hidden(index))?.is_some() {
            raise!(ValueError, "cannot remove local variables from FrameLocalsProxy");
        }
        self.frame.extra_locals.get().map_or(Ok(None), |extra| extra.remove(key))
    }

    fn as_dict(operand: &Object) -> Option<PyResult<Ref<Dict>>> {
        operand
            .downcast::<LocalsProxy>()
            .map(LocalsProxy::snapshot)
            .or_else(|| Some(Ok(operand.downcast::<Dict>()?.to_ref())))
    }
}

#[pymethods]
impl LocalsProxy {
    fn __new__(_class: &Type, frame: &Object) -> PyResult<Ref<LocalsProxy>> {
        frame
            .downcast()
            .map(LocalsProxy::of)
            .ok_or_else(|| error!(TypeError, "expect frame, not {}", frame.type_name()))
    }

    fn __getitem__(&self, key: &Object) -> PyResult<Obj> {
        match self.lookup(key)? {
            Some(value) => Ok(value),
            None => raise!(KeyError, "local variable '{}' is not defined", key.repr()?),
        }
    }

    fn __setitem__(&self, key: &Object, value: Option<&Object>) -> PyResult<()> {
        let Some(value) = value else { return self.remove(key)?.map(drop).ok_or_else(|| exc::KeyError.raise(&[key])) };
        let Some(index) = self.find(key, |frame, index| !frame.is_hidden(index))? else {
            return self.frame.extra_locals.get_or_init(Dict::new).set(key, value);
        };
        if let Some(cell) = self.frame.frame().cell(index) {
            cell.content.set(value.to_obj());
            return Ok(());
        }
        let overwritten = self.frame.overwritten.get_or_init(List::new);
        overwritten.reserve(1)?;
        let old = self.frame.frame().variables()[index].replace(value.to_obj());
        old.filter(|old| !old.is(value)).map_or(Ok(()), |old| overwritten.push(old))
    }

    fn __contains__(&self, key: &Object) -> PyResult<bool> {
        Ok(self.lookup(key)?.is_some())
    }

    fn __len__(&self) -> PyResult<usize> {
        Ok(self.snapshot()?.len())
    }

    fn __iter__(&self) -> PyResult<Obj> {
        self.keys()?.iterator()
    }

    fn __repr__(&self) -> PyResult<Ref<Str>> {
        ReprGuard::enter(self).map_or_else(|| Ok(Str::new("{...}")), |_printing| self.snapshot()?.repr())
    }

    fn __richcmp__(&self, other: &Object, op: CompareOp) -> PyResult<Obj> {
        match other.downcast::<LocalsProxy>() {
            None if other.is_a::<Dict>() => self.snapshot()?.compare_one_way(other, op),
            other => Ok(op.by_equality(other.map(|other| other.frame.is(&self.frame)))),
        }
    }

    fn __or__(left: &Object, right: &Object) -> PyResult<Obj> {
        let (Some(left), Some(right)) = (LocalsProxy::as_dict(left), LocalsProxy::as_dict(right)) else {
            return Ok(not_implemented().to_obj());
        };
        let union = left?.copy()?;
        union.merge(&*right?)?;
        Ok(union.into_obj())
    }

    fn __ior__(&self, other: &Object) -> PyResult<Obj> {
        if !other.is_a::<Dict>() && !other.is_a::<LocalsProxy>() {
            return Ok(not_implemented().to_obj());
        }
        self.update(other).map(|()| self.to_obj())
    }

    fn __reversed__(&self) -> PyResult<Vec<Obj>> {
        Ok(self.keys()?.snapshot()?.iter().rev().map(Object::to_obj).collect())
    }

    fn copy(&self) -> PyResult<Ref<Dict>> {
        self.snapshot()
    }

    fn keys(&self) -> PyResult<Ref<List>> {
        Ok(self.snapshot()?.keys())
    }

    fn values(&self) -> PyResult<Vec<Obj>> {
        Ok(self.snapshot()?.iter().map(|(_, value)| value).collect())
    }

    fn items(&self) -> PyResult<Vec<(Obj, Obj)>> {
        Ok(self.snapshot()?.iter().collect())
    }

    fn get(&self, key: &Object, default: Option<Obj>) -> PyResult<Option<Obj>> {
        Ok(self.lookup(key)?.or(default))
    }

    fn pop(&self, key: &Object, default: Option<Obj>) -> PyResult<Obj> {
        self.remove(key)?.or(default).ok_or_else(|| exc::KeyError.raise(&[key]))
    }

    fn setdefault(&self, key: &Object, default: Option<Obj>) -> PyResult<Obj> {
        let default = default.into_py();
        self.lookup(key)?.map_or_else(|| self.__setitem__(key, Some(&default)).map(|()| default.clone()), Ok)
    }

    fn update(&self, other: &Object) -> PyResult<()> {
        if !other.is_a::<Dict>() && !other.is_a::<LocalsProxy>() {
            raise!(TypeError, "update() argument must be dict or another FrameLocalsProxy");
        }
        other.mapping_keys()?.items().try_for_each(|key| self.__setitem__(&key, Some(&*other.get_item(&key)?)))
    }
}
