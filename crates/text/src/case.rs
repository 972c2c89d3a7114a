//! The methods that change case.

use crate::unicode::{self, Case};
use crate::{Ascii, Class, Unit};

const CAPITAL_SIGMA: u32 = 'Σ' as u32;
const FINAL_SIGMA: u32 = 'ς' as u32;

/// A method that changes case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    Capitalize,
    Casefold,
    Lower,
    Swapcase,
    Title,
    Upper,
}

/// Whether the sigma at `index` ends a word: a cased letter comes before it and none after.
fn ends_word<U: Unit>(text: &[U], index: usize) -> bool {
    let counts = |unit: &&U| !unicode::is_case_ignorable(unit.code());
    let is_cased = |unit: &U| unicode::is_cased(unit.code());
    text[..index].iter().rfind(counts).is_some_and(is_cased)
        && !text[index + 1..].iter().find(counts).is_some_and(is_cased)
}

/// Feeds `sink` the converted text, which may be up to three times as long, and wider.
#[inline]
pub fn convert_case<C: Class, U: Unit>(text: &[U], conversion: Conversion, mut sink: impl FnMut(u32)) {
    let mut in_word = false;
    for (index, unit) in text.iter().enumerate() {
        let code = unit.code();
        let case = match conversion {
            Conversion::Casefold => Case::Fold,
            Conversion::Upper => Case::Upper,
            Conversion::Capitalize if index == 0 => Case::Title,
            Conversion::Title if !in_word => Case::Title,
            Conversion::Swapcase if unicode::is_lower(code) => Case::Upper,
            Conversion::Swapcase if !unicode::is_upper(code) => {
                sink(code);
                continue;
            }
            _ => Case::Lower,
        };
        in_word = conversion == Conversion::Title && C::test(code, unicode::is_cased);
        if code == CAPITAL_SIGMA && case == Case::Lower && ends_word(text, index) {
            sink(FINAL_SIGMA);
        } else {
            C::map_case(code, case, &mut sink);
        }
    }
}

/// Converts bytes, or an ASCII `str`, into `out`, which has the same length.
pub fn convert_ascii_case(text: &[u8], conversion: Conversion, out: &mut [u8]) {
    let pairs = out.iter_mut().zip(text);
    match conversion {
        Conversion::Lower | Conversion::Casefold => pairs.for_each(|(out, byte)| *out = byte.to_ascii_lowercase()),
        Conversion::Upper => pairs.for_each(|(out, byte)| *out = byte.to_ascii_uppercase()),
        _ => {
            let mut next = 0;
            convert_case::<Ascii, u8>(text, conversion, |code| {
                out[next] = code as u8;
                next += 1;
            });
        }
    }
}
