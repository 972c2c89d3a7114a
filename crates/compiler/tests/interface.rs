//! What the compiler offers besides code objects, and its behaviour on very deep or long programs.

use krait_compiler::scopes::{Binding, ScopeId, ScopeKind};
use krait_compiler::{Options, compile_source, optimize_tree, symbol_table};
use krait_syntax::ast::Mod;
use krait_syntax::{Arena, ErrorKind, Mode, parse, unparse};

#[test]
fn a_captured_parameter_is_a_cell_outside_and_free_inside() {
    let arena = Arena::new();
    let tree = parse(&arena, "def f(a, b): return lambda: a + c", &Default::default(), &mut Vec::new()).unwrap();
    let table = symbol_table(&arena, tree, &Options::default()).unwrap();
    let children = &table[ScopeId::MODULE].children;
    assert_eq!(table[children[0]].kind, ScopeKind::Annotation);
    let function = &table[children[1]];
    assert_eq!(["a", "b"].map(|name| function.symbol(name).binding), [Binding::Cell, Binding::Local]);
    let lambda = &table[function.children[0]];
    assert_eq!(["a", "c"].map(|name| lambda.symbol(name).binding), [Binding::Free, Binding::GlobalImplicit]);
}

#[test]
fn the_optimised_tree_has_f_strings_and_no_debug_name() {
    let arena = Arena::new();
    let syntax = krait_syntax::Options { mode: Mode::Eval, ..Default::default() };
    let tree = parse(&arena, "f('%5s%%' % (__debug__,), '%d' % (x,))", &syntax, &mut Vec::new()).unwrap();
    let optimized = optimize_tree(&arena, tree, &Options { optimize: 1, ..Options::default() }).unwrap();
    let Mod::Expression { body } = optimized else { panic!("the mode changed") };
    assert_eq!(String::from_utf8(unparse(body)).unwrap(), "f(f'{False!s:>5}%', '%d' % (x,))");
}

#[test]
fn a_tree_too_deep_for_the_stack_budget_is_an_error() {
    let options = Options { stack_budget: 32 << 10, ..Options::default() };
    for link in ["+a", ".a", "()", "[0]"] {
        let source = format!("a{}", link.repeat(3000));
        let error = compile_source(&source, &Default::default(), &options, &mut Vec::new()).unwrap_err();
        assert_eq!(error.kind, ErrorKind::TooDeep, "{link}");
    }
}

#[test]
fn a_long_elif_chain_needs_little_stack_and_its_far_jumps_land_on_instructions() {
    let source = format!("while a:\n if a: b\n{} c\n c\n", " elif a: b\n".repeat(500));
    let options = Options { stack_budget: 32 << 10, ..Options::default() };
    let code = compile_source(&source, &Default::default(), &options, &mut Vec::new()).unwrap();
    let instructions: Vec<_> = code.instructions().map(Result::unwrap).collect();
    assert!(instructions.iter().any(|each| each.opcode.is_jump() && each.start < each.offset));
    for target in instructions.iter().filter_map(|each| each.target()) {
        assert!(instructions.binary_search_by_key(&target, |each| each.start).is_ok());
    }
}
