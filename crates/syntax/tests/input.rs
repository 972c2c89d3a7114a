//! Source as it arrives: encoded, unfinished, a line at a time, or nested beyond reason.

use krait_syntax::tokenizer::{Extras, Kind, Source, Tokenizer};
use krait_syntax::{Arena, Decoded, ErrorKind, Mode, Options, SyntaxError, decode, parse};

fn error(source: &str, options: Options) -> Option<Box<SyntaxError>> {
    parse(&Arena::new(), source, &options, &mut Vec::new()).err()
}

/// Parses a module on the stack that the parser promises to stay within.
fn error_on_small_stack(source: String) -> Option<ErrorKind> {
    let thread = std::thread::Builder::new().stack_size(Options::default().stack_budget + (128 << 10));
    thread.spawn(move || Some(error(&source, Options::default())?.kind)).unwrap().join().unwrap()
}

#[test]
fn the_mark_and_the_declaration_choose_the_encoding() {
    let text = |text: &'static str| Ok(Decoded::Text(text.into()));
    assert_eq!(decode(b"\xef\xbb\xbf'\xc3\xa9'", None), text("'é'"));
    assert_eq!(decode(b"#!x\r# coding: Latin_1-unix\r'\xe9'", None), text("#!x\r# coding: Latin_1-unix\r'é'"));
    assert_eq!(decode(b"# vim: fileencoding=cp1252 :\n", None), Ok(Decoded::NeedsCodec { encoding: "cp1252" }));
    assert_eq!(decode(b"x\n# coding: cp1252\n", None), text("x\n# coding: cp1252\n"));
}

#[test]
fn undecodable_source_is_refused_with_the_cause() {
    let conflict = decode(b"\xef\xbb\xbf# coding: latin-1\n", None).unwrap_err();
    assert_eq!(conflict.message, "encoding problem: iso-8859-1 with BOM");
    let invalid = decode(b"x\r\n'\xff'", Some("a.py")).unwrap_err();
    assert!(invalid.message.starts_with(r"Non-UTF-8 code starting with '\xff' in file a.py on line 2,"));
    let nul = error("a\nb\0", Options::default()).unwrap();
    assert_eq!((nul.message.as_str(), nul.line), ("source code cannot contain null bytes", 2));
}

#[test]
fn unfinished_input_is_told_from_invalid_input() {
    let options =
        Options { mode: Mode::Single, allow_incomplete_input: true, dont_imply_dedent: true, ..Options::default() };
    let kind = |source| error(source, options).map(|error| error.kind);
    for source in ["if a:\n", "if a:\n  b", "(a,\n", "'''a\n", "a + \\\n", "@a\n", "try:\n  a\n"] {
        assert_eq!(kind(source), Some(ErrorKind::IncompleteInput), "{source:?}");
    }
    for source in ["a +\n", "'a\n", "a b\n"] {
        assert_eq!(kind(source), Some(ErrorKind::Syntax), "{source:?}");
    }
    assert_eq!(kind("if a:\n  b\n"), None);
}

#[test]
fn options_limit_versions_and_digits() {
    let old = error("(a := 1)", Options { feature_version: 7, ..Options::default() }).unwrap();
    assert_eq!(old.message, "Assignment expressions are only supported in Python 3.8 and greater");
    let digits = "9".repeat(4301);
    assert!(error(&digits, Options::default()).unwrap().message.starts_with("Exceeds the limit (4300 digits)"));
    assert_eq!(error(&digits, Options { max_int_digits: 0, ..Options::default() }), None);
}

#[test]
fn an_error_knows_the_last_whole_compound_statement() {
    let error = error("def f():\n  if a: pass\n  b c", Options::default()).unwrap();
    assert_eq!(error.last_statement, (2, 2));
}

#[test]
fn deep_recursion_is_refused() {
    for link in ["-", "not ", "a ** ", "lambda: ", "lambda a=", "lambda *a, b=", "a if b else "] {
        assert_eq!(error_on_small_stack(link.repeat(20_000) + "a"), Some(ErrorKind::TooComplex), "{link}");
    }
    for link in ["a ", "print ", "pass if a else ", "a + not ", "a {b} "] {
        assert_eq!(error_on_small_stack(link.repeat(20_000)), Some(ErrorKind::Syntax), "{link}");
    }
}

#[test]
fn long_chains_are_accepted_up_to_the_tree_depth() {
    for (first, link) in [("a", " + a"), ("a", ".a"), ("a", "()"), ("a", "[0]"), ("if a: b", "\nelif a: b")] {
        assert_eq!(error_on_small_stack(first.to_owned() + &link.repeat(5_000)), None, "{link}");
        assert_eq!(error_on_small_stack(first.to_owned() + &link.repeat(7_000)), Some(ErrorKind::TooDeep), "{link}");
    }
}

/// Any exponential backtracking would keep this from finishing.
#[test]
fn nested_brackets_parse_and_fail_in_reasonable_steps() {
    let brackets = [
        ("(", ")"),
        ("[*", "]"),
        ("{a: ", "}"),
        ("f(a, b=", ")"),
        ("a[b:", "]"),
        ("(a or b and c < d | e + f * -", ")"),
        ("[a for a in ", "]"),
        ("[a for a[", "] in b]"),
        ("(a if ", " else b)"),
        ("(lambda a=", ": b)"),
        ("f'{", "}'"),
    ];
    for (open, close) in brackets {
        for (core, expected) in [("a", None), ("a +", Some(ErrorKind::Syntax)), ("?", Some(ErrorKind::Syntax))] {
            let source = open.repeat(99) + core + &close.repeat(99);
            assert_eq!(error_on_small_stack(source.clone()), expected, "{open}{core}");
            assert_eq!(error_on_small_stack(source + "\n?"), Some(ErrorKind::Syntax), "{open}{core}");
        }
    }
}

struct LineByLine {
    text: String,
    lines: std::str::SplitInclusive<'static, char>,
}

impl Source for LineByLine {
    fn text(&self) -> &str {
        &self.text
    }

    fn read_line(&mut self) -> bool {
        self.lines.next().map(|line| self.text += line).is_some()
    }
}

#[test]
fn tokens_with_trivia_need_no_later_lines() {
    let lines = "if a: # b\r\n\n  f'''{{\n{c}'''\n".split_inclusive('\n');
    let mut tokenizer = Tokenizer::new(LineByLine { text: String::new(), lines }, Extras::Trivia);
    let mut tokens = Vec::new();
    loop {
        let token = tokenizer.next_token().unwrap();
        let text = tokenizer.source().text();
        assert_eq!(text.lines().count() as i32, token.span.end_line);
        tokens.push(format!("{:?}<{}>", token.kind, token.text(text)));
        if token.kind == Kind::EndMarker {
            break;
        }
    }
    let expected = "Name<if> Name<a> Colon<:> Comment<# b> Newline<\r\n> Nl<\n> Indent<  > FStringStart<f'''> \
        FStringMiddle<{> FStringMiddle<\n> LBrace<{> Name<c> RBrace<}> FStringEnd<'''> Newline<\n> Dedent<> EndMarker<>";
    assert_eq!(tokens.join(" "), expected);
}
