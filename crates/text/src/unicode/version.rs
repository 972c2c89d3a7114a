//! The properties that `unicodedata` reports, for Unicode 16.0 and for the 3.2 that IDNA is defined on.

use std::collections::HashMap;
use std::sync::LazyLock;

use unicode_normalization::char::{canonical_combining_class, decompose_canonical};

use super::{VALUE_NAMES, flag, has_any, parse_hex, record, rows};

/// The first and last code point of a run, and its value.
type Run = (u32, u32, &'static str);

/// For each property, the sorted runs in which Unicode 3.2 differs.
static OLD_VALUES: LazyLock<HashMap<&str, Vec<Run>>> = LazyLock::new(|| {
    let parse = |row: &'static str| {
        let mut fields = row.split(';');
        Some((fields.next()?, (parse_hex(fields.next()?)?, parse_hex(fields.next()?)?, fields.next()?)))
    };
    let mut values = HashMap::<_, Vec<_>>::new();
    for (property, run) in rows(include_str!("../../data/version-3.2.txt")).filter_map(parse) {
        values.entry(property).or_default().push(run);
    }
    values
});

static DECOMPOSITIONS: LazyLock<HashMap<u32, &str>> = LazyLock::new(|| {
    let pairs = rows(include_str!("../../data/decomposition.txt")).filter_map(|row| row.split_once(';'));
    pairs.filter_map(|(code, mapping)| Some((parse_hex(code)?, mapping))).collect()
});

/// A version of the database. Each method is the function of that name in `unicodedata`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    Current,
    /// `unicodedata.ucd_3_2_0`
    V3_2,
}

impl Version {
    pub fn unidata_version(self) -> &'static str {
        match self {
            Self::Current => "16.0.0",
            Self::V3_2 => "3.2.0",
        }
    }

    /// This version's value of a property, if it is not the current one.
    pub(super) fn old_value(self, property: &str, code: u32) -> Option<&'static str> {
        if self == Self::Current {
            return None;
        }
        let runs = OLD_VALUES.get(property)?;
        let &(first, _, value) = runs.get(runs.partition_point(|run| run.1 < code))?;
        (first <= code).then_some(value)
    }

    /// Whether this is an old version in which the code point was unassigned.
    pub fn predates(self, code: u32) -> bool {
        self != Self::Current && self.old_value("assigned", code).is_none()
    }

    fn named_value(self, property: &str, code: u32, current: u8, unassigned: &'static str) -> &'static str {
        if self.predates(code) && super::is_assigned(code) {
            return unassigned;
        }
        self.old_value(property, code).unwrap_or(VALUE_NAMES[usize::from(current)])
    }

    pub fn category(self, code: u32) -> &'static str {
        self.named_value("category", code, record(code).category, "Cn")
    }

    pub fn bidirectional(self, code: u32) -> &'static str {
        self.named_value("bidirectional", code, record(code).bidirectional, "")
    }

    pub fn east_asian_width(self, code: u32) -> &'static str {
        self.named_value("east_asian_width", code, record(code).east_asian_width, "N")
    }

    pub fn mirrored(self, code: u32) -> bool {
        !self.predates(code) && self.old_value("mirrored", code).map_or(has_any(code, flag::MIRRORED), |old| old == "1")
    }

    pub fn combining(self, code: u32) -> u8 {
        char::from_u32(code).filter(|_| !self.predates(code)).map_or(0, canonical_combining_class)
    }

    pub fn decimal(self, code: u32) -> Option<u8> {
        let value = self.old_value("decimal", code).map_or(super::decimal(code), |old| old.parse().ok());
        value.filter(|_| !self.predates(code))
    }

    pub fn numeric(self, code: u32) -> Option<f64> {
        let value = self.old_value("numeric", code).map_or(super::numeric(code), |old| old.parse().ok());
        value.filter(|_| !self.predates(code))
    }

    pub fn name(self, code: u32) -> Option<String> {
        super::name(code).filter(|_| !self.predates(code))
    }

    pub fn decomposition(self, code: u32) -> String {
        match char::from_u32(code) {
            _ if self.predates(code) => String::new(),
            Some(syllable @ '\u{ac00}'..='\u{d7a3}') => {
                let mut letters = Vec::new();
                decompose_canonical(syllable, |letter| letters.push(format!("{:04X}", u32::from(letter))));
                letters.join(" ")
            }
            _ => DECOMPOSITIONS.get(&code).copied().unwrap_or_default().to_owned(),
        }
    }
}
