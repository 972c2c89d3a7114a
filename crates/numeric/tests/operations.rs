//! Runs `operations.tsv`: each line is an operation, its operands, and Python's result or error message.

use krait_numeric::format::{Locale, Piece, Rendered, Spec};
use krait_numeric::{ByteOrder, Complex, Error, Int, IntRef, Result, float};

fn int(text: &str) -> Int {
    Int::parse(text.as_bytes(), 0, 0).unwrap()
}

fn real(text: &str) -> f64 {
    float::parse(text.as_bytes()).unwrap()
}

fn complex(text: &str) -> Complex {
    Complex::parse(text.as_bytes()).unwrap()
}

fn spec(text: &str) -> Result<Spec> {
    let units: Vec<u32> = text.chars().map(u32::from).collect();
    Spec::parse(&units, |code| Some(char::from_u32(code)?.to_digit(10)? as u8))
}

fn flatten(rendered: &Rendered) -> String {
    let show = |piece| match piece {
        Piece::Text(text) => text.to_owned(),
        Piece::Repeat(code, count) => char::from_u32(code).unwrap().to_string().repeat(count),
    };
    rendered.pieces().map(show).concat()
}

fn int_operation(name: &str, a: IntRef, b: IntRef) -> Result<String> {
    let value = match name {
        "+" => a + b,
        "-" => a - b,
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "*" => a.multiply(b)?,
        "//" => a.floor_divide(b)?,
        "%" => a.modulo(b)?,
        "<<" => a.shift_left(b)?,
        ">>" => a.shift_right(b)?,
        "**" => a.pow(b)?,
        "gcd" => a.gcd(b),
        "round" => a.round(b)?,
        "/" => return Ok(float::repr(a.true_divide(b)?)),
        _ => panic!("unknown operation {name}"),
    };
    value.view().repr(0)
}

fn run(fields: &[&str]) -> Result<String> {
    let invalid = || "invalid".to_owned();
    Ok(match *fields {
        ["int", text, base] => {
            Int::parse(text.as_bytes(), base.parse().unwrap(), 0).map_or(invalid(), |value| value.view().to_string())
        }
        ["float", text] => float::parse(text.as_bytes()).map_or_else(invalid, float::repr),
        ["complex", text] => Complex::parse(text.as_bytes()).map_or_else(invalid, |value| value.to_string()),
        ["powmod", a, b, m] => int(a).view().pow_mod(int(b).view(), int(m).view())?.view().to_string(),
        ["isqrt", a] => int(a).view().isqrt()?.view().to_string(),
        ["hash", a] => int(a).view().hash().to_string(),
        ["tofloat", a] => float::repr(int(a).view().to_f64()?),
        ["compare", a, b] => int(a).view().compare_f64(real(b)).map_or_else(invalid, |order| (order as i8).to_string()),
        ["bytes", a, length] => {
            let mut bytes = vec![0; length.parse().unwrap()];
            int(a).view().to_bytes(&mut bytes, ByteOrder::Big, true)?;
            assert_eq!(Int::from_bytes(&bytes, ByteOrder::Big, true), int(a));
            bytes.iter().map(|byte| format!("{byte:02x}")).collect()
        }
        ["format", a, text] => flatten(&spec(text)?.render_int(int(a).view(), &Locale::C, 0)?),
        ["f.format", a, text] => flatten(&spec(text)?.render_float(real(a), &Locale::C)?),
        ["c.format", a, text] => flatten(&spec(text)?.render_complex(complex(a), &Locale::C)?),
        ["f.int", a] => Int::from_f64(real(a))?.view().to_string(),
        ["f.hash", a] => float::hash(real(a)).unwrap().to_string(),
        ["f.hex", a] => float::to_hex(real(a)),
        ["f.fromhex", a] => float::repr(float::from_hex(a.as_bytes())?),
        ["f.half", a] => float::repr(float::unpack_half(float::pack_half(real(a))?)),
        ["f.round", a, places] => float::repr(float::round(real(a), places.parse().unwrap())?),
        ["f.//", a, b] => float::repr(float::floor_divide(real(a), real(b))?),
        ["f.%", a, b] => float::repr(float::modulo(real(a), real(b))?),
        ["f.**", a, b] => float::pow(real(a), real(b))?.map_or_else(invalid, float::repr),
        ["c.*", a, b] => (complex(a) * complex(b)).to_string(),
        ["c./", a, b] => complex(a).divide(complex(b))?.to_string(),
        ["c.r/", a, b] => Complex::divide_real(real(a), complex(b))?.to_string(),
        ["c.**", a, b] => complex(a).pow(complex(b))?.to_string(),
        [name, a, b] => int_operation(name, int(a).view(), int(b).view())?,
        _ => panic!("malformed case {fields:?}"),
    })
}

#[test]
fn operations_give_pythons_results() {
    let table = std::fs::read_to_string("tests/operations.tsv").unwrap();
    let mut failures = Vec::new();
    for line in table.lines() {
        let fields: Vec<_> = line.split('\t').collect();
        let (expected, case) = fields.split_last().unwrap();
        let found = run(case).unwrap_or_else(|error| error.to_string());
        if format!("={found};") != *expected {
            failures.push(format!("{line}\tbut got {found}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn huge_results_are_refused() {
    assert_eq!(IntRef::ONE.shift_left_by(1 << 62), Err(Error::OutOfMemory));
    assert_eq!(IntRef::ONE.shift_left_by(u64::MAX), Err(Error::TooManyDigits));
    assert_eq!(int("3").view().pow(Int::from(1i64 << 60).view()), Err(Error::OutOfMemory));
}

#[test]
fn the_digit_limit_is_exact() {
    let nines = "9".repeat(640);
    assert_eq!(Int::parse(nines.as_bytes(), 10, 640).unwrap().view().repr(640).as_ref(), Ok(&nines));
    assert_eq!((int(&nines).view() + IntRef::ONE).view().repr(640), Err(Error::DigitLimit(640)));
    assert!(Int::parse(format!("{nines}9").as_bytes(), 10, 640).is_err());
}

#[test]
fn type_n_follows_the_locale() {
    let indian = Locale { decimal_point: ",", separator: "\u{202f}", grouping: &[3, 2] };
    let rendered = spec(">12.9n").unwrap().render_float(1234567.5, &indian).unwrap();
    assert_eq!(flatten(&rendered), " 12\u{202f}34\u{202f}567,5");
}
