//! `_sre`: the objects of `re`, around the engine in `krait_regex`.

mod found;
mod pattern;
mod subject;
mod substitution;

use krait_object::prelude::*;
use krait_regex::Program;

use pattern::{Pattern, PatternFields};
use substitution::Template;

pub const MODULE: NativeModule = NativeModule { name: "_sre", doc: "The matching engine of the re module.", init };

fn init(module: &Module) -> PyResult<()> {
    module.add("MAGIC", krait_regex::MAGIC)?;
    module.add("CODESIZE", krait_regex::CODE_SIZE)?;
    module.add("MAXREPEAT", krait_regex::MAX_REPEAT)?;
    module.add("MAXGROUPS", krait_regex::MAX_GROUPS)?;
    module.add_functions(Functions::FUNCTIONS)
}

fn code_word(word: Obj) -> PyResult<u32> {
    let word = word.downcast::<Int>().ok_or_else(|| error!(TypeError, "an integer is required"))?.to_primitive();
    word.ok_or_else(|| error!(OverflowError, "regular expression code size limit exceeded"))
}

#[pyfunctions]
impl Functions {
    /// Make a pattern object from the code that `re._compiler` emits.
    #[sig(pattern, flags, code, groups, groupindex, indexgroup)]
    fn compile(
        pattern: Obj,
        flags: i32,
        code: &List,
        groups: usize,
        numbers: Ref<Dict>,
        names: Ref<Tuple>,
    ) -> PyResult<Ref<Pattern>> {
        let code = code.items().map(code_word).collect::<PyResult<Vec<_>>>()?;
        let is_bytes = if pattern.is_none() { None } else { Some(subject::Subject::of(&pattern)?.is_bytes()) };
        let program = Box::new(Program::new(&code, groups).map_err(|_| error!(RuntimeError, "invalid SRE code"))?);
        Ok(PatternFields { pattern, flags, groups, is_bytes, numbers, names, code, program }.alloc())
    }

    /// Make a replacement template from literals with group numbers between them.
    fn template(_pattern: &Object, items: &List) -> PyResult<Ref<Template>> {
        Template::new(items)
    }

    /// Give the bytes in a word of code.
    fn getcodesize() -> usize {
        krait_regex::CODE_SIZE
    }

    /// Tell whether the character is an ASCII letter.
    fn ascii_iscased(character: u32) -> bool {
        krait_regex::ascii_is_cased(character)
    }

    /// Tell whether the character has another case.
    fn unicode_iscased(character: u32) -> bool {
        krait_regex::unicode_is_cased(character)
    }

    /// Give the lower case of an ASCII letter, and any other character unchanged.
    fn ascii_tolower(character: u32) -> u32 {
        krait_regex::ascii_lower(character)
    }

    /// Give the character's lower case.
    fn unicode_tolower(character: u32) -> u32 {
        krait_regex::unicode_lower(character)
    }
}
