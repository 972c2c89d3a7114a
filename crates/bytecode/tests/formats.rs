//! The side tables and `marshal` primitives against bytes from CPython, and the decoders against arbitrary bytes.

use krait_bytecode::exception_table::{self, Handlers};
use krait_bytecode::location_table::{Encoder, Entries};
use krait_bytecode::{BadOpcode, Code, Constant, Handler, Instructions, Location, Opcode, marshal};

#[test]
fn prefixes_are_folded_and_caches_skipped() {
    let bytes = [69, 1, 100, 2, 0, 0, 75, 5, 0, 0, 3, 0];
    let decoded: Vec<_> =
        Instructions::new(&bytes).map(|each| Ok((each?.opcode, each?.start, each?.target()))).collect();
    let bad = Err(BadOpcode { byte: 3, offset: 5 });
    assert_eq!(decoded, [Ok((Opcode::PopJumpIfFalse, 0, Some(261))), Ok((Opcode::JumpBackward, 3, Some(0))), bad]);
}

#[test]
fn every_form_of_location_survives_encoding() {
    let at = |line, end_line, column, end_column| Location { line, end_line, column, end_column };
    let locations = [at(5, 5, 9, 12), at(6, 6, 90, 99), Location::NONE, Location::line_only(2), at(900, 903, 200, 1)];
    let mut encoder = Encoder::new(5, 0);
    locations.iter().for_each(|&location| encoder.push(location, 1));
    let table = encoder.finish();
    assert_eq!(table[..8], [0x88, 0x13, 0xd8, 90, 99, 0xf8, 0xe8, 9]);
    assert_eq!(Entries::new(&table, 5).map(|entry| entry.location).collect::<Vec<_>>(), locations);
}

#[test]
fn bisection_finds_the_covering_handler() {
    let handler = |n: u32| Handler { start: n * 9, end: n * 9 + 5, target: n * 700, depth: n, push_lasti: n > 7 };
    let mut table = Vec::new();
    (0..50).for_each(|n| handler(n).encode(&mut table));
    assert_eq!(table[..9], [0x80, 5, 0, 0, 0x89, 5, 0x4a, 60, 2]);
    for position in 0..460 {
        let expected = (position < 450 && position % 9 < 5).then(|| handler(position / 9));
        assert_eq!(exception_table::find(&table, position), expected);
    }
}

#[test]
fn decoders_finish_on_arbitrary_bytes() {
    let mut state = 1u64;
    for length in (0..40).cycle().take(20_000) {
        let mut next = || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 56) as u8
        };
        let mask = next();
        let bytes: Vec<u8> = (0..length).map(|_| next() | mask).collect();
        assert!(Instructions::new(&bytes).flatten().filter_map(|each| each.target()).count() <= length);
        assert!(Entries::new(&bytes, i32::MAX).count() <= length);
        assert!(Handlers::new(&bytes).count() <= length);
        assert!(exception_table::find(&bytes, 70).is_none_or(|handler| (handler.start..handler.end).contains(&70)));
    }
}

#[test]
fn marshal_writes_long_digits_and_refers_back_to_strings() {
    let constants = vec![Constant::Int(-(1 << 40)), "ab".into(), "ab".into()];
    let bytes = marshal::dump(&Code { constants, ..Code::default() });
    let expected = b")\x03l\xfd\xff\xff\xff\0\0\0\0\0\x04\xda\x02abr\0\0\0\0";
    assert_eq!(bytes[26..26 + expected.len()], *expected);
}
