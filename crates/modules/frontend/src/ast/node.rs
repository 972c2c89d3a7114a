//! `ast.AST`: what all nodes can do, driven by their class's `_fields`, `_attributes` and `_field_types`.

use krait_object::prelude::*;
use krait_object::runtime::hooks::warn;
use krait_object::runtime::thread::ReprGuard;
use krait_object::types::generic_alias::GenericAlias;
use krait_object::types::union::Union;
use krait_syntax::ast::{ExprContext, NodeType};

use super::Classes;

/// How many levels of a tree its `repr` shows.
const REPR_DEPTH: u32 = 3;

#[pyclass(name = "ast.AST", dict, subclassable)]
pub struct Ast {}

fn deprecate(problem: String) -> PyResult<()> {
    warn(exc::DeprecationWarning, &format!("{problem} in Python 3.15."))
}

fn position(names: &[&Object], wanted: &Object) -> PyResult<Option<usize>> {
    for (index, name) in names.iter().enumerate() {
        if name.is(wanted) || name.equals(wanted)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

fn push_repr(text: &mut StrBuilder, value: &Object, depth: u32) -> PyResult<()> {
    match value.downcast::<Ast>() {
        Some(node) => node.push_repr(text, depth),
        None => text.push_repr(value),
    }
}

/// Show a field's value; of a sequence, only the first and last items.
fn push_field_repr(text: &mut StrBuilder, value: &Object, depth: u32) -> PyResult<()> {
    if !value.is_a::<List>() && !value.is_a::<Tuple>() {
        return push_repr(text, value, depth);
    }
    let items = value.to_tuple()?;
    let Some((first, rest)) = items.as_slice().split_first() else { return text.push_repr(value) };
    text.push(if value.is_a::<List>() { "[" } else { "(" });
    push_repr(text, first, depth)?;
    if let Some(last) = rest.last() {
        text.push(if rest.len() > 1 { ", ..., " } else { ", " });
        push_repr(text, last, depth)?;
    }
    text.push(if value.is_a::<List>() { "]" } else { ")" });
    Ok(())
}

impl Ast {
    /// A node with no fields set.
    pub fn blank(class: &Type) -> PyResult<Obj> {
        AstFields {}.alloc_as(class).map(Ref::into_obj)
    }

    /// The class's `_fields` or `_attributes`.
    fn names(&self, listing: &Str) -> PyResult<Ref<Tuple>> {
        self.class().to_ref().getattr(listing)?.to_tuple()
    }

    fn field_types(&self) -> PyResult<Option<Obj>> {
        self.class().to_ref().getattr_opt(name!("_field_types"))
    }

    /// Give a field that the constructor did not get its default, if it has one.
    fn default_field(&self, name: &Object, types: &Object) -> PyResult<()> {
        let Some(annotation) = types.get_item_opt(name)? else {
            let (name, class) = (name.repr()?, self.type_name());
            return deprecate(format!("Field {name} is missing from {class}._field_types. This will become an error"));
        };
        let contexts = Classes::get()?.family(NodeType::ExprContext);
        let value = match &contexts.classes[ExprContext::Load as usize].singleton {
            _ if annotation.is_a::<Union>() => return Ok(()),
            _ if annotation.is_a::<GenericAlias>() => List::new().into_obj(),
            Some(load) if annotation.is(&contexts.base) => load.clone(),
            _ => {
                let (name, class) = (name.repr()?, self.type_name());
                let problem = format!("{class}.__init__ missing 1 required positional argument: {name}");
                return deprecate(format!("{problem}. This will become an error"));
            }
        };
        self.setattr(name.as_attribute_name()?, &value)
    }

    fn push_repr(&self, text: &mut StrBuilder, depth: u32) -> PyResult<()> {
        text.push(&self.type_name());
        let Some(_guard) = ReprGuard::enter(self).filter(|_| depth > 0) else {
            text.push("(...)");
            return Ok(());
        };
        text.push("(");
        for (index, name) in self.names(name!("_fields"))?.iter().enumerate() {
            let name = name.as_attribute_name()?;
            text.push(if index > 0 { ", " } else { "" });
            text.push_str(name);
            text.push("=");
            push_field_repr(text, &*self.getattr(name)?, depth - 1)?;
        }
        text.push(")");
        Ok(())
    }
}

#[pymethods]
impl Ast {
    #[constant]
    fn _fields() -> Ref<Tuple> {
        Tuple::empty()
    }

    #[constant]
    fn __match_args__() -> Ref<Tuple> {
        Tuple::empty()
    }

    #[constant]
    fn _attributes() -> Ref<Tuple> {
        Tuple::empty()
    }

    fn __new__(class: &Type, _args: Args) -> PyResult<Obj> {
        Ast::blank(class)
    }

    fn __init__(&self, args: Args) -> PyResult<()> {
        let (fields, given) = (self.names(name!("_fields"))?, args.positional());
        if given.len() > fields.len() {
            let (class, count) = (self.class().name(), fields.len());
            let (bound, plural) = (if count == 0 { "" } else { "at most " }, if count == 1 { "" } else { "s" });
            raise!(TypeError, "{class} constructor takes {bound}{count} positional argument{plural}");
        }
        fields.iter().zip(given).try_for_each(|(name, value)| self.setattr(name.as_attribute_name()?, value))?;
        let mut is_set: Vec<bool> = (0..fields.len()).map(|index| index < given.len()).collect();
        for (name, value) in args.keywords() {
            match position(fields.as_slice(), name)? {
                Some(index) if is_set[index] => {
                    raise!(TypeError, "{} got multiple values for argument {}", self.type_name(), name.repr()?)
                }
                Some(index) => is_set[index] = true,
                None if position(self.names(name!("_attributes"))?.as_slice(), name)?.is_some() => {}
                None => deprecate(format!(
                    "{}.__init__ got an unexpected keyword argument {}. \
                     Support for arbitrary keyword arguments is deprecated and will be removed",
                    self.type_name(),
                    name.repr()?
                ))?,
            }
            self.setattr(name, value)?;
        }
        if is_set.contains(&false)
            && let Some(types) = self.field_types()?
        {
            let mut missing = fields.iter().zip(is_set).filter(|(_, is_set)| !is_set);
            missing.try_for_each(|(name, _)| self.default_field(name, &types))?;
        }
        Ok(())
    }

    fn __repr__(&self) -> PyResult<Ref<Str>> {
        let mut text = StrBuilder::new();
        self.push_repr(&mut text, REPR_DEPTH)?;
        text.finish()
    }

    /// The constructor gets a `None` for each field that the state will replace, so that it does not warn.
    fn __reduce__(&self) -> PyResult<Obj> {
        let (state, mut placeholders) = (self.getattr(name!("__dict__"))?, Vec::new());
        for name in self.names(name!("_fields"))?.iter() {
            if !state.has_item(name)? {
                break;
            }
            placeholders.push(none());
        }
        Ok((self.class(), Tuple::from_slice(&placeholders), state).into_py())
    }

    /// Give a copy with some fields or attributes replaced.
    #[sig(**changes)]
    fn __replace__(&self, changes: Option<Ref<Dict>>) -> PyResult<Obj> {
        let (fields, attributes) = (self.names(name!("_fields"))?, self.names(name!("_attributes"))?);
        let (known, class) = ([fields.as_slice(), attributes.as_slice()].concat(), self.type_name());
        let (state, arguments) = (self.getattr(name!("__dict__"))?, Dict::new());
        for name in &known {
            state.get_item_opt(name)?.map_or(Ok(()), |value| arguments.set(name, &value))?;
        }
        for (name, value) in changes.unwrap_or_else(Dict::new).iter() {
            if position(&known, &name)?.is_none() {
                raise!(TypeError, "{class}.__replace__ got an unexpected keyword argument {}.", name.repr()?);
            }
            arguments.set(&name, &value)?;
        }
        let (types, mut missing) = (self.field_types()?.unwrap_or_else(|| Dict::new().into_obj()), Vec::new());
        for name in fields.iter() {
            if !arguments.contains(name)? && !types.get_item_opt(name)?.is_some_and(|kind| kind.is_a::<Union>()) {
                missing.push(name.repr()?.to_string());
            }
        }
        if !missing.is_empty() {
            missing.sort();
            let (count, plural) = (missing.len(), if missing.len() == 1 { "" } else { "s" });
            raise!(TypeError, "{class}.__replace__ missing {count} keyword argument{plural}: {}.", missing.join(", "));
        }
        self.class().to_ref().call_with_dict(&[], Some(&arguments))
    }
}
