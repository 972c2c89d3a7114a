//! `_ast`: the syntax tree as Python objects, and the part of `compile` that takes or gives one.

mod classes;
mod export;
mod import;
mod node;
mod validate;

use krait_object::prelude::*;
use krait_syntax::Arena;
use krait_syntax::ast::{Mod, Node};
use krait_vm::compile::{Request, flag};

use crate::source::source_text;
use classes::Classes;
use node::Ast;

pub const MODULE: NativeModule = NativeModule { name: "_ast", doc: "The classes of the syntax tree.", init };

fn init(module: &Module) -> PyResult<()> {
    module.add("PyCF_ALLOW_TOP_LEVEL_AWAIT", flag::ALLOW_TOP_LEVEL_AWAIT)?;
    module.add("PyCF_ONLY_AST", flag::ONLY_AST)?;
    module.add("PyCF_OPTIMIZED_AST", flag::OPTIMIZED_AST)?;
    module.add("PyCF_TYPE_COMMENTS", flag::TYPE_COMMENTS)?;
    module.add_class::<Ast>()?;
    Classes::get()?.all().try_for_each(|class| module.dict().set(&class.name(), class))
}

pub(crate) fn parse<'a>(arena: &'a Arena, text: &'a str, request: &Request) -> PyResult<&'a Mod<'a>> {
    let mut warnings = Vec::new();
    let tree = krait_syntax::parse(arena, text, &request.syntax_options(), &mut warnings);
    request.conclude(tree, &warnings, text)
}

/// Turn text or a tree into code, or into a tree if the request's flags say so.
pub fn compile(source: &Object, request: &Request) -> PyResult<Obj> {
    let (is_tree, wants_tree) = (source.is_a::<Ast>(), request.flags & flag::ONLY_AST != 0);
    let text = if is_tree { String::new() } else { source_text(source, request, "compile", "string, bytes or AST")? };
    if !is_tree && !wants_tree {
        return request.compile(&text).map(Ref::into_obj);
    }
    let arena = Arena::new();
    let mut tree = if is_tree { import::tree(&arena, source, request.mode)? } else { parse(&arena, &text, request)? };
    if is_tree {
        validate::tree(tree)?;
    }
    if !wants_tree {
        let mut warnings = Vec::new();
        let code = krait_compiler::compile_tree(&arena, tree, &request.compiler_options(), &mut warnings);
        return request.finish(&request.conclude(code, &warnings, &text)?).map(Ref::into_obj);
    }
    if request.flags & flag::OPTIMIZED_AST == flag::OPTIMIZED_AST {
        let optimized = krait_compiler::optimize_tree(&arena, tree, &request.compiler_options());
        tree = request.conclude(optimized, &[], &text)?;
    }
    export::node(Classes::get()?, Node::Mod(tree))
}
