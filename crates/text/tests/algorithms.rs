//! The text algorithms: against Rust's own `str` methods on seeded inputs, and on Python's special cases.

use std::ops::Range;

use krait_text::unicode::{self, Form, Version};
use krait_text::*;

fn codes(text: &str) -> Vec<u32> {
    text.chars().map(u32::from).collect()
}

fn string(codes: &[u32]) -> String {
    codes.iter().map(|&code| char::from_u32(code).unwrap()).collect()
}

fn pieces(text: &str, ranges: impl IntoIterator<Item = Range<usize>>) -> Vec<String> {
    ranges.into_iter().map(|range| string(&codes(text)[range])).collect()
}

fn check_search<U: Unit>(text: &str, needle: &str, limit: usize) {
    let widen = |text: &str| u8::tag(text.as_bytes()).to_width::<U>().unwrap().to_vec();
    let (wide, old) = (widen(text), widen(needle));
    assert_eq!(find(&wide, &old), text.find(needle));
    assert_eq!(rfind(&wide, &old), text.rfind(needle));
    assert_eq!(count(&wide, &old), text.matches(needle).count());
    assert!(split(&wide, &old, limit).map(|range| &text[range]).eq(text.splitn(limit + 1, needle)));
    if !needle.is_empty() {
        assert!(rsplit(&wide, &old, limit).map(|range| &text[range]).eq(text.rsplitn(limit + 1, needle)));
    }
    for new in ["", "é", "€uro"] {
        let times = replacement_count(&wide, &old, limit);
        let mut out = vec![0; replaced_length(wide.len(), old.len(), codes(new).len(), times).unwrap()];
        replace_into(&wide, &old, &codes(new), times, &mut out);
        assert_eq!(string(&out), text.replacen(needle, new, limit));
    }
}

#[test]
fn searching_agrees_with_std_at_every_width() {
    let mut state = 1u64;
    let mut random = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    for _ in 0..3000 {
        let (rarity, needle_bound) = (2 + random(30), [3, 6, 60][random(3)]);
        let [text, needle] = [random(400), random(needle_bound)]
            .map(|length| (0..length).map(|_| if random(rarity) == 0 { 'b' } else { 'a' }).collect::<String>());
        let limit = [0, 2, 40, 1000][random(4)];
        check_search::<u8>(&text, &needle, limit);
        check_search::<u16>(&text, &needle, limit);
    }
}

#[test]
fn white_space_depends_on_the_class() {
    let text = " a\x1cb  c ";
    assert_eq!(pieces(text, split_whitespace::<Unicode, _>(text.as_bytes(), usize::MAX)), ["a", "b", "c"]);
    assert_eq!(pieces(text, split_whitespace::<Ascii, _>(text.as_bytes(), 1)), ["a\x1cb", "c "]);
    assert_eq!(pieces(text, rsplit_whitespace::<Unicode, _>(text.as_bytes(), 1)), ["c", " a\x1cb"]);
    assert_eq!(strip_whitespace::<Ascii, _>(text.as_bytes(), Side::Both), 1..7);
    assert_eq!(strip(text.as_bytes(), &codes("€c "), Side::Right), 0..4);
    let text = "a\r\n\rb\x0cc\n";
    assert_eq!(pieces(text, split_lines::<Unicode, _>(text.as_bytes(), false)), ["a", "", "b", "c"]);
    assert_eq!(pieces(text, split_lines::<Ascii, _>(text.as_bytes(), true)), ["a\r\n", "\r", "b\x0cc\n"]);
}

#[test]
fn windows_partitions_and_tabs_follow_python() {
    assert_eq!(search_window(3, Some(-9), Some(-1)), Some(0..2));
    assert_eq!(search_window(3, Some(4), None), None);
    assert_eq!(partition(b"a=b=c", b"=", Side::Right), [0..3, 3..4, 4..5]);
    assert_eq!(partition(b"abc", b"=", Side::Right), [0..0, 0..0, 0..3]);
    assert!(expand_tabs(b"ab\tcde\nf\t\tg", 4).map(|(_, spaces)| spaces).eq([2, 3, 4, 0]));
}

#[test]
fn case_conversions_expand_and_know_final_sigma() {
    for (conversion, text, expected) in [
        (Conversion::Lower, "ΟΔΟΣ. Σ İ", "οδος. σ i\u{307}"),
        (Conversion::Upper, "straße ÿ", "STRASSE Ÿ"),
        (Conversion::Title, "ǆa ﬁN it's", "ǅa Fin It'S"),
        (Conversion::Capitalize, "ßAΣ", "Ssaς"),
        (Conversion::Swapcase, "aǅB", "Aǅb"),
        (Conversion::Casefold, "ẞςµ", "ssσμ"),
    ] {
        let mut out = Vec::new();
        convert_case::<Unicode, _>(&codes(text), conversion, |code| out.push(code));
        assert_eq!(string(&out), expected);
    }
    assert!(satisfies::<Unicode, _>(&codes("ǅa Éb"), Predicate::Title));
    assert!(!satisfies::<Ascii, _>(b"\xe9", Predicate::Alpha));
}

#[test]
fn the_database_is_unicode_16() {
    assert_eq!([0x1c89, 0xa7ce].map(|code| Version::Current.category(code)), ["Lu", "Cn"]);
    assert_eq!(Version::V3_2.category(0x20b9), "Cn");
    assert_eq!(['½', '万', '²'].map(|c| unicode::numeric(c.into())), [0.5, 1e4, 2.0].map(Some));
    assert_eq!(Version::Current.decomposition(0xbd), "<fraction> 0031 2044 0032");
    assert_eq!(
        Version::Current.normalize(Form::Nfc, &[0x65u16, 0x301, 0xd800, 0x301]),
        Some(vec![0xe9, 0xd800, 0x301])
    );
    assert_eq!(["em dash", "EMDASH", "NBSP", "-"].map(unicode::lookup), [Some(0x2014), None, Some(0xa0), None]);
    assert_eq!(unicode::lookup_sequence("KEYCAP DIGIT ONE"), Some(vec![0x31, 0xfe0f, 0x20e3]));
}
