//! `super`.

use krait_object::prelude::*;
use krait_object::protocol::attribute::generic_getattr;

use crate::frame::Frame;

/// super() -> same as super(__class__, <first argument>)
/// super(type, object_or_type)
///
/// A proxy that finds attributes in the classes that come after `type` in the object's method resolution order.
#[pyclass(name = "super", doc, subclassable, gc, export = "PySuper_Type")]
#[derive(Default)]
pub struct Super {
    #[get("__thisclass__")]
    after: Field<Type>,
    #[get("__self__")]
    this: Field,
    #[get("__self_class__")]
    start: Field<Type>,
}

/// The class whose method resolution order `super(after, this)` searches.
pub fn starting_class(after: &Type, this: &Object) -> PyResult<Ref<Type>> {
    let derived = |class: &Object| class.downcast::<Type>().filter(|class| class.is_subtype(after)).map(Type::to_ref);
    if let Some(class) = derived(this).or_else(|| derived(this.class())) {
        return Ok(class);
    }
    this.getattr_opt(name!("__class__"))?.and_then(|claimed| derived(&claimed)).ok_or_else(|| {
        let found = this
            .downcast::<Type>()
            .map_or_else(|| format!("instance of {}", this.type_name()), |class| format!("type {}", class.full_name()));
        error!(
            TypeError,
            "super(type, obj): obj ({found}) is not an instance or subtype of type ({}).",
            after.full_name()
        )
    })
}

/// The arguments that `super()` takes from the calling method.
fn implicit_arguments() -> PyResult<(Ref<Type>, Obj)> {
    let Some(frame) = Frame::current() else { raise!(RuntimeError, "super(): no current frame") };
    let code = &frame.code;
    if code.arg_count == 0 {
        raise!(RuntimeError, "super(): no arguments");
    }
    let this = frame.variable(0).ok_or_else(|| error!(RuntimeError, "super(): arg[0] deleted"))?;
    let mut free = code.variable_count() - code.free_count()..code.variable_count();
    let Some(index) = free.find(|&index| *code.variable_name(index) == *"__class__") else {
        raise!(RuntimeError, "super(): __class__ cell not found");
    };
    let class = frame.variable(index).ok_or_else(|| error!(RuntimeError, "super(): empty __class__ cell"))?;
    let class = class
        .downcast_into()
        .map_err(|other| error!(RuntimeError, "super(): __class__ is not a type ({})", other.type_name()))?;
    Ok((class, this))
}

#[pymethods]
impl Super {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<Super>> {
        SuperFields::default().alloc_as(class)
    }

    fn __init__(&self, args: Args) -> PyResult<()> {
        let arguments = args.without_keywords("super")?;
        let (after, this) = match arguments {
            [] => implicit_arguments()?,
            [after] | [after, _] => match after.downcast::<Type>() {
                Some(after) => (after.to_ref(), arguments.get(1).copied().into_py()),
                None => raise!(TypeError, "super() argument 1 must be a type, not {}", after.type_name()),
            },
            _ => raise!(TypeError, "super() expected at most 2 arguments, got {}", arguments.len()),
        };
        let this = Some(this).filter(|this| !this.is_none());
        self.start.set(this.as_ref().map(|this| starting_class(&after, this)).transpose()?);
        self.after.set(after);
        self.this.set(this);
        Ok(())
    }

    fn __getattribute__(&self, name: &Str) -> PyResult<Obj> {
        if let (Some(after), Some(this), Some(start)) = (self.after.get(), self.this.get(), self.start.get())
            && *name != *"__class__"
            && let Some(found) = start.lookup_after(&after, name)
        {
            return found.bind(Some(&*this).filter(|this| !this.is(&start)), &start);
        }
        generic_getattr(self, name)
    }

    fn __get__(&self, instance: Option<&Object>, _class: Option<&Object>) -> PyResult<Obj> {
        match instance.filter(|instance| !instance.is_none() && !self.this.is_set()) {
            Some(instance) => self.class().call(&[&self.after.get().into_py(), instance]),
            None => Ok(self.to_obj()),
        }
    }

    fn __repr__(&self) -> String {
        let after = self.after.get().map_or("NULL".to_owned(), |after| after.full_name());
        let start = self.start.get().map_or("NULL".to_owned(), |start| format!("<{} object>", start.full_name()));
        format!("<super: <class '{after}'>, {start}>")
    }
}
