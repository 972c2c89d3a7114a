//! `_suggestions`: the "Did you mean" of tracebacks.

use krait_object::prelude::*;
use krait_object::protocol::suggestion::nearest;

pub const MODULE: NativeModule = NativeModule {
    name: "_suggestions",
    doc: "Finds what a misspelt name may have meant.",
    init: |module| module.add_functions(Functions::FUNCTIONS),
};

#[pyfunctions]
impl Functions {
    /// Give the candidate that is nearest to the item, or None.
    fn _generate_suggestions(candidates: &Object, item: &str) -> PyResult<Obj> {
        let Some(candidates) = candidates.downcast_exact::<List>() else {
            raise!(TypeError, "candidates must be a list");
        };
        let candidates = candidates.snapshot()?;
        if !candidates.iter().all(Object::is_a::<Str>) {
            raise!(TypeError, "all elements in 'candidates' must be strings");
        }
        let names = candidates.iter().map(Object::extract).collect::<PyResult<Vec<&str>>>()?;
        Ok(nearest(item, names.into_iter()).into_py())
    }
}
