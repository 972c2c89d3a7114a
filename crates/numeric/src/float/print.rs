//! Writing floats: find the decimal digits, then lay them out with or without an exponent.

use std::fmt::{self, Write};

use smallvec::SmallVec;

use super::{FRACTION_BITS, FRACTION_MASK, decompose};
use crate::Result;

/// No float has a non-zero digit this far after its point or its first digit.
const EXACT_PLACES: usize = 1100;
/// `repr` uses an exponent once a number has more whole digits than this.
const REPR_WHOLE_DIGITS: i64 = 16;

/// Which digits to show; the number is the precision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Notation {
    /// The fewest digits that read back as the same float.
    #[default]
    Shortest,
    /// `e`
    Scientific(usize),
    /// `f`
    Fixed(usize),
    /// `g`
    General(usize),
}

/// How to [`write`] a float.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub notation: Notation,
    /// `E`, `INF` and `NAN`.
    pub uppercase: bool,
    /// `#`: keep the point, and the trailing zeros of `g`.
    pub alternate: bool,
    /// Add `.0` to what would look like an integer.
    pub dot_zero: bool,
    /// `z`: drop the sign of a result that shows as zero.
    pub positive_zero: bool,
}

/// The magnitude `0.DIGITS * 10 ** point`. The digits neither start nor end with zero; for zero, `point` is 1.
struct Decimal {
    digits: SmallVec<[u8; 32]>,
    point: i64,
}

/// Collects the output of Rust's formatter without allocating.
#[derive(Default)]
struct Scratch(SmallVec<[u8; 64]>);

impl Write for Scratch {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.extend_from_slice(text.as_bytes());
        Ok(())
    }
}

impl Decimal {
    fn new(magnitude: f64, notation: Notation) -> Self {
        let mut text = Scratch::default();
        // Writing to `Scratch` cannot fail.
        _ = match notation {
            Notation::Shortest => text.write_str(ryu::Buffer::new().format_finite(magnitude)),
            Notation::Fixed(places) => write!(text, "{magnitude:.*}", places.min(EXACT_PLACES)),
            Notation::Scientific(places) => write!(text, "{magnitude:.*e}", places.min(EXACT_PLACES)),
            Notation::General(count) => write!(text, "{magnitude:.*e}", count.clamp(1, EXACT_PLACES) - 1),
        };
        Self::read(&text.0)
    }

    fn read(text: &[u8]) -> Self {
        let mut parts = text.split(|&byte| byte == b'e');
        let mantissa = parts.next().unwrap_or_default();
        let exponent: i64 = parts.next().and_then(|text| str::from_utf8(text).ok()?.parse().ok()).unwrap_or(0);
        let is_significant = |byte: &u8| *byte > b'0';
        let (Some(first), Some(last)) =
            (mantissa.iter().position(is_significant), mantissa.iter().rposition(is_significant))
        else {
            return Self { digits: SmallVec::new(), point: 1 };
        };
        let dot = mantissa.iter().position(|&byte| byte == b'.').unwrap_or(mantissa.len());
        let digits = mantissa[first..=last].iter().copied().filter(|&byte| byte != b'.').collect();
        Self { digits, point: exponent + dot as i64 - first as i64 + i64::from(first > dot) }
    }

    /// Appends the digits at these positions, counted from the first significant one.
    fn write_range(&self, out: &mut String, positions: std::ops::Range<i64>) {
        out.extend(positions.map(|at| char::from(self.digits.get(at as usize).copied().unwrap_or(b'0'))));
    }
}

/// Appends `value` in the given style, with a sign only if it is negative.
pub fn write(out: &mut String, value: f64, style: Style) -> Result<()> {
    if !value.is_finite() {
        let name = if value.is_nan() { "nan" } else { &"-inf"[usize::from(value > 0.0)..] };
        out.extend(name.chars().map(|c| if style.uppercase { c.to_ascii_uppercase() } else { c }));
        return Ok(());
    }
    let decimal = Decimal::new(value.abs(), style.notation);
    let (count, point) = (decimal.digits.len() as i64, decimal.point);
    let (scientific, shown) = match style.notation {
        Notation::Shortest => (!(-3..=REPR_WHOLE_DIGITS).contains(&point), count),
        Notation::Scientific(places) => (true, places as i64 + 1),
        Notation::Fixed(places) => (false, point + places as i64),
        Notation::General(precision) => {
            let precision = precision.max(1) as i64;
            let fixed_range = -3..=precision - i64::from(style.dot_zero);
            (!fixed_range.contains(&point), if style.alternate { precision } else { count })
        }
    };
    let whole = if scientific { 1 } else { point };
    let end = shown.max(whole + i64::from(style.dot_zero && !scientific));
    out.try_reserve((end - whole.min(0)) as usize + 8)?;
    if value.is_sign_negative() && !(style.positive_zero && count == 0) {
        out.push('-');
    }
    decimal.write_range(out, (whole - 1).min(0)..whole);
    if end > whole || style.alternate {
        out.push('.');
    }
    decimal.write_range(out, whole..end);
    if scientific {
        // Writing to a `String` cannot fail.
        _ = write!(out, "{}{:+03}", if style.uppercase { 'E' } else { 'e' }, point - 1);
    }
    Ok(())
}

/// Appends `repr(value)`.
pub fn write_repr(out: &mut String, value: f64) {
    if (1e-4..1e16).contains(&value.abs()) {
        // In this range `ryu` lays the digits out as Python does.
        return out.push_str(ryu::Buffer::new().format_finite(value));
    }
    // Only a huge precision makes this fail.
    _ = write(out, value, Style { dot_zero: true, ..Style::default() });
}

/// `repr(value)`.
pub fn repr(value: f64) -> String {
    let mut text = String::new();
    write_repr(&mut text, value);
    text
}

/// `float.hex`.
pub fn to_hex(value: f64) -> String {
    if !value.is_finite() {
        return repr(value);
    }
    let sign = if value.is_sign_negative() { "-" } else { "" };
    if value == 0.0 {
        return format!("{sign}0x0.0p+0");
    }
    let (mantissa, exponent) = decompose(value);
    let (whole, fraction) = (mantissa >> FRACTION_BITS, mantissa & FRACTION_MASK);
    format!("{sign}0x{whole}.{fraction:013x}p{:+}", exponent + i64::from(FRACTION_BITS))
}
