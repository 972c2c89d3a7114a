//! Runs `matching.tsv`: a pattern, its group count and compiled code, then texts with what Python finds in each.

use krait_regex::{Host, MAX_REPEAT, MatchError, Matcher, Mode, PlainHost, Program, Request};
use krait_text::Unit;

const SEARCH: Request = Request { mode: Mode::Search, pos: 0, endpos: usize::MAX, must_advance: false };

fn words(code: &str) -> Vec<u32> {
    code.split(' ').map(|word| word.parse().unwrap()).collect()
}

/// Describes `match` at 1, `fullmatch`, and each result of `finditer`.
fn describe<U: Unit>(program: &Program, text: &[U]) -> String {
    let mut matcher = Matcher::default();
    let mut results = Vec::new();
    let mut run = |request| {
        let found = matcher.run(program, text, request, &PlainHost).unwrap();
        results.push(found.as_ref().map_or("no".to_owned(), |found| {
            let show = |index| found.group(index).map_or("-".to_owned(), |span| format!("{span:?}"));
            let groups: Vec<_> = (0..=program.groups()).map(show).collect();
            format!("{}#{}", groups.join(","), found.last_index.unwrap_or(0))
        }));
        found.map(|found| found.span)
    };
    run(Request { mode: Mode::Match, pos: text.len().min(1), ..SEARCH });
    run(Request { mode: Mode::FullMatch, ..SEARCH });
    let mut request = SEARCH;
    while let Some(span) = run(request) {
        request = Request { pos: span.end, must_advance: span.is_empty(), ..SEARCH };
    }
    results.join(" ")
}

fn cases() -> String {
    std::fs::read_to_string("tests/matching.tsv").unwrap()
}

#[test]
fn matches_agree_with_python_at_every_width() {
    let mut failures = Vec::new();
    for line in cases().lines() {
        let fields: Vec<_> = line.split('\t').collect();
        let program = Program::new(&words(fields[2]), fields[1].parse().unwrap()).expect(line);
        for [text, expected] in fields[3..].as_chunks().0 {
            let codes: Vec<u32> = text.replace("\\n", "\n").chars().map(u32::from).collect();
            let narrow = u32::tag(&codes).to_width::<u8>().map(|bytes| describe(&program, &bytes));
            if let Some(found) = narrow.into_iter().chain([describe(&program, &codes)]).find(|found| found != expected)
            {
                failures.push(format!("{} on {text:?}: expected {expected}, found {found}", fields[0]));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

struct Impatient;

impl Host for Impatient {
    fn interrupted(&self) -> bool {
        true
    }
}

#[test]
fn damaged_programs_are_refused_or_run_safely() {
    let mut refused = 0;
    for line in cases().lines().take(100) {
        let fields: Vec<_> = line.split('\t').collect();
        let code = words(fields[2]);
        for index in 0..code.len() {
            for word in [0, 1, 15, code[index].wrapping_add(1), code[index].wrapping_sub(1), u32::MAX] {
                let mut damaged = code.clone();
                damaged[index] = word;
                match Program::new(&damaged, fields[1].parse().unwrap()) {
                    Ok(program) => drop(Matcher::default().run(&program, b"aab ab", SEARCH, &Impatient)),
                    Err(_) => refused += 1,
                }
            }
        }
    }
    assert!(refused > 1000);
}

#[test]
fn long_texts_need_no_native_stack_and_slow_matches_can_be_interrupted() {
    // (?:a+)*b
    let code = [23, 10, 0, MAX_REPEAT, 24, 6, 1, MAX_REPEAT, 16, 97, 1, 18, 16, 98, 1];
    let outcome = Matcher::default().run(&Program::new(&code, 0).unwrap(), &[b'a'; 99], SEARCH, &Impatient).map(drop);
    assert_eq!(outcome, Err(MatchError::Interrupted));
    // (a)*
    let program = Program::new(&[23, 9, 0, MAX_REPEAT, 17, 0, 16, 97, 17, 1, 18, 1], 1).unwrap();
    let mut matcher = Matcher::default();
    let found = matcher.run(&program, &vec![b'a'; 500_000], SEARCH, &PlainHost).unwrap().unwrap();
    assert_eq!(found.group(1), Some(499_999..500_000));
}
