//! Calling an object.

use crate::class::flags;
use crate::class::slots::{self, VectorcallFn};
use crate::prelude::*;

impl Object {
    #[inline]
    pub fn call(&self, arguments: &[&Object]) -> PyResult<Obj> {
        self.call_with(Args::new(arguments))
    }

    #[inline]
    pub fn call_with(&self, args: Args) -> PyResult<Obj> {
        let class = self.class();
        // SAFETY: the flag says where the function is; either slot belongs to this object's type.
        unsafe {
            if class.has_flag(flags::HAVE_VECTORCALL)
                && let Some(call) = self.at_offset::<Option<VectorcallFn>>(class.vectorcall_offset())
            {
                return call(self, args.values().as_ptr(), args.positional().len(), args.names());
            }
            self.call_through_slot(args)
        }
    }

    #[inline(never)]
    fn call_through_slot(&self, args: Args) -> PyResult<Obj> {
        // SAFETY: it is an instance of its own class.
        unsafe { self.class().call_slot(self, args) }
    }

    /// `self(*positional, **keywords)`.
    pub fn call_with_dict(&self, positional: &[&Object], keywords: Option<&Dict>) -> PyResult<Obj> {
        Args::unpack(positional, keywords, |args| self.call_with(args))
    }

    /// `self(*positional, name=value, ...)`.
    pub fn call_with_keywords(&self, positional: &[&Object], keywords: &[(&Str, &Object)]) -> PyResult<Obj> {
        let names = Tuple::collect(keywords.iter().map(|(name, _)| *name));
        let values: Vec<&Object> = positional.iter().copied().chain(keywords.iter().map(|(_, value)| *value)).collect();
        self.call_with(Args::with_names(&values, &names))
    }

    /// `self.name(*arguments)`.
    pub fn call_method(&self, name: &Str, arguments: &[&Object]) -> PyResult<Obj> {
        match self.method(name)? {
            (method, true) => Args::new(arguments).with_first(self, |args| method.call_with(args)),
            (method, false) => method.call(arguments),
        }
    }

    #[inline]
    pub fn is_callable(&self) -> bool {
        self.class().has_slot(slots::CALL)
    }

    /// `module.qualname()`, as complaints about arguments name a function.
    pub fn callable_name(&self) -> PyResult<String> {
        let Some(name) = self.getattr_opt(name!("__qualname__"))? else { return Ok(self.str()?.to_string()) };
        match self.getattr_opt(name!("__module__"))? {
            Some(module) if !module.is_none() && !module.equals(name!("builtins"))? => {
                Ok(format!("{}.{}()", module.str()?, name.str()?))
            }
            _ => Ok(format!("{}()", name.str()?)),
        }
    }
}
