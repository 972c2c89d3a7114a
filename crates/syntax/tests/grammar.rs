//! Sources beside the trees, errors and annotation strings that CPython 3.14 gives for them.
//!
//! A case is a line `mode: source` and a line with the result. In a source, `⏎`, `␍` and `⇥` stand for a
//! line feed, a carriage return and a tab.

use krait_syntax::ast::reflect::Value;
use krait_syntax::ast::{Constant, Mod, Node};
use krait_syntax::{Arena, Mode, Options, parse, unparse};

fn show_constant(constant: Constant) -> String {
    let quoted = |bytes: &[u8]| {
        let show = |&byte: &u8| {
            if (32..127).contains(&byte) { char::from(byte).to_string() } else { format!("\\x{byte:02x}") }
        };
        format!("'{}'", bytes.iter().map(show).collect::<String>())
    };
    match constant {
        Constant::Str(text) => quoted(text),
        Constant::Bytes(bytes) => format!("b{}", quoted(bytes)),
        Constant::Bool(true) => "True".to_owned(),
        Constant::Bool(false) => "False".to_owned(),
        Constant::Float(value) => krait_numeric::float::repr(value),
        Constant::Complex { imag, .. } => krait_numeric::float::repr(imag) + "j",
        _ => constant.to_integer().map_or_else(|| format!("{constant:?}"), |value| value.to_string()),
    }
}

fn show(value: Value) -> String {
    let show_all = |values: Vec<Value>| values.into_iter().map(show).collect::<Vec<_>>().join(" ");
    match value {
        Value::None => "-".to_owned(),
        Value::Int(value) => value.to_string(),
        Value::Str(text) => text.to_owned(),
        Value::Constant(constant) => show_constant(constant),
        Value::List(items) => format!("[{}]", show_all(items)),
        Value::Node(node) => {
            let mut text = node.class_info().name.to_owned();
            if let Some(span) = node.span() {
                text += &format!("@{}:{}-{}:{}", span.line, span.col, span.end_line, span.end_col);
            }
            if !node.class_info().fields.is_empty() {
                text += &format!("({})", show_all(node.values()));
            }
            text
        }
    }
}

/// Copies a value through reflection, so that the cases cover building nodes as well as reading them.
fn rebuild<'a>(arena: &'a Arena, value: Value<'a>) -> Value<'a> {
    let rebuild_all = |values: Vec<Value<'a>>| values.into_iter().map(|value| rebuild(arena, value)).collect();
    match value {
        Value::List(items) => Value::List(rebuild_all(items)),
        Value::Node(node) => {
            let (node_type, class) = node.class();
            let copy = node_type.build(arena, class, rebuild_all(node.values()), node.span().unwrap_or_default());
            Value::Node(copy.expect("a node's own values have the right shapes"))
        }
        leaf => leaf,
    }
}

fn outcome(mode: &str, source: &str) -> String {
    let options = Options {
        mode: match mode {
            "eval" | "annotation" => Mode::Eval,
            "single" => Mode::Single,
            "func_type" => Mode::FuncType,
            _ => Mode::Exec,
        },
        type_comments: mode == "type_comments",
        ..Options::default()
    };
    let arena = Arena::new();
    let mut warnings = Vec::new();
    match parse(&arena, source, &options, &mut warnings) {
        Ok(Mod::Expression { body }) if mode == "annotation" => String::from_utf8(unparse(body)).unwrap(),
        Ok(tree) => {
            let tree = show(rebuild(&arena, Value::Node(Node::Mod(tree))));
            warnings.iter().fold(tree, |text, warning| format!("{text} !{}: {}", warning.span.line, warning.message))
        }
        Err(e) => format!("{:?} {}:{}-{}:{} {}", e.kind, e.line, e.offset, e.end_line, e.end_offset, e.message),
    }
}

fn check(cases: &str) {
    let mut failures = String::new();
    for case in cases.trim_end().split("\n\n") {
        let (input, expected) = case.split_once('\n').unwrap();
        let (mode, source) = input.split_once(": ").unwrap();
        let actual = outcome(mode, &source.replace('⏎', "\n").replace('␍', "\r").replace('⇥', "\t"));
        if actual != expected {
            failures += &format!("{input}\nexpected {expected}\n     got {actual}\n\n");
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn valid_source_gives_cpythons_tree_and_warnings() {
    check(include_str!("trees.txt"));
}

#[test]
fn invalid_source_gives_cpythons_message_and_range() {
    check(include_str!("errors.txt"));
}

#[test]
fn annotations_are_written_as_cpython_writes_them() {
    check(include_str!("unparse.txt"));
}
