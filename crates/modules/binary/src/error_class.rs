//! A module's own exception class.

use krait_object::class::new_class;
use krait_object::prelude::*;

pub struct ErrorClass {
    name: &'static str,
    base: fn() -> Builtin,
    class: Global<Field<Type>>,
}

impl ErrorClass {
    pub const fn new(name: &'static str, base: fn() -> Builtin) -> ErrorClass {
        ErrorClass { name, base, class: Global(Field::empty()) }
    }

    pub fn get(&self) -> PyResult<Ref<Type>> {
        self.class.get_or_try_init(|| new_class(self.name, &[&(self.base)()], Dict::new()))
    }

    #[cold]
    pub fn raise(&self, message: impl AsRef<str>) -> Raised {
        self.get().map_or_else(|raised| raised, |class| class.raise_with(message.as_ref()))
    }

    #[cold]
    pub fn fail<T>(&self, message: impl AsRef<str>) -> PyResult<T> {
        Err(self.raise(message))
    }
}
