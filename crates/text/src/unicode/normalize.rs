//! The four normalization forms.

use unicode_normalization::{self as library, IsNormalized, UnicodeNormalization};

use super::{Version, parse_hex};
use crate::Unit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Nfc,
    Nfd,
    Nfkc,
    Nfkd,
}

impl Form {
    /// The form that Python calls `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        match name {
            "NFC" => Some(Self::Nfc),
            "NFD" => Some(Self::Nfd),
            "NFKC" => Some(Self::Nfkc),
            "NFKD" => Some(Self::Nfkd),
            _ => None,
        }
    }

    fn is_surely_normal(self, text: impl Iterator<Item = char>) -> bool {
        let answer = match self {
            Self::Nfc => library::is_nfc_quick(text),
            Self::Nfd => library::is_nfd_quick(text),
            Self::Nfkc => library::is_nfkc_quick(text),
            Self::Nfkd => library::is_nfkd_quick(text),
        };
        answer == IsNormalized::Yes
    }

    fn append(self, out: &mut Vec<u32>, text: impl Iterator<Item = char>) {
        match self {
            Self::Nfc => out.extend(text.nfc().map(u32::from)),
            Self::Nfd => out.extend(text.nfd().map(u32::from)),
            Self::Nfkc => out.extend(text.nfkc().map(u32::from)),
            Self::Nfkd => out.extend(text.nfkd().map(u32::from)),
        }
    }
}

impl Version {
    /// `unicodedata.normalize`. Gives `None` if the text is normalized already.
    pub fn normalize<U: Unit>(self, form: Form, text: &[U]) -> Option<Vec<u32>> {
        let codes = || text.iter().map(|unit| unit.code());
        let characters = codes().map(|code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
        if self == Self::Current && form.is_surely_normal(characters) {
            return None;
        }
        let mut out = Vec::with_capacity(text.len());
        let mut rest = codes().peekable();
        while rest.peek().is_some() {
            // Surrogates and unassigned code points combine with nothing, so each ends a run.
            let run = std::iter::from_fn(|| rest.next_if_map(|code| self.normalizable(code).ok_or(code)));
            form.append(&mut out, run);
            out.extend(rest.next());
        }
        (!codes().eq(out.iter().copied())).then_some(out)
    }

    fn normalizable(self, code: u32) -> Option<char> {
        let corrected = self.old_value("normalize", code).and_then(parse_hex).unwrap_or(code);
        char::from_u32(corrected).filter(|_| !self.predates(code))
    }
}
