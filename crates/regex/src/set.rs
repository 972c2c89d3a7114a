//! Sets of characters. Every test of a single character, from `.` to a case-blind class, becomes a [`Set`].

use krait_text::unicode::{self, Case};
use krait_text::{Ascii, Class, Unit, find_unit};

use crate::code::{InvalidCode, Reader, Result, opcode, require};
use crate::{Host, PlainHost};

/// `_sre.ascii_tolower`.
pub fn ascii_lower(code: u32) -> u32 {
    u8::try_from(code).map_or(code, |byte| byte.to_ascii_lowercase().into())
}

/// `_sre.ascii_iscased`.
pub fn ascii_is_cased(code: u32) -> bool {
    u8::try_from(code).is_ok_and(|byte| byte.is_ascii_alphabetic())
}

/// `_sre.unicode_tolower`.
pub fn unicode_lower(code: u32) -> u32 {
    unicode::simple_case(code, Case::Lower)
}

/// `_sre.unicode_iscased`.
pub fn unicode_is_cased(code: u32) -> bool {
    unicode_lower(code) != code || unicode::simple_case(code, Case::Upper) != code
}

/// Whose idea of letters and case applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alphabet {
    Ascii,
    Locale,
    Unicode,
}

impl Alphabet {
    pub fn lower(self, code: u32, host: &dyn Host) -> u32 {
        match self {
            Self::Ascii => ascii_lower(code),
            Self::Locale => u8::try_from(code).map_or(code, |byte| host.locale_lower(byte).into()),
            Self::Unicode => unicode_lower(code),
        }
    }

    #[inline]
    pub fn is_word(self, code: u32, host: &dyn Host) -> bool {
        let alphanumeric = match self {
            Self::Ascii => code < 0x80 && unicode::is_alphanumeric(code),
            Self::Locale => u8::try_from(code).is_ok_and(|byte| host.locale_is_alphanumeric(byte)),
            Self::Unicode => unicode::is_alphanumeric(code),
        };
        alphanumeric | (code == u32::from('_'))
    }
}

/// Separates an opcode from the way that it ignores case.
pub fn split_case(word: u32) -> (u32, Option<Alphabet>) {
    let index = word.wrapping_sub(opcode::FIRST_IGNORING) as usize;
    match [Alphabet::Ascii, Alphabet::Locale, Alphabet::Unicode].get(index / opcode::IGNORING.len()) {
        Some(&alphabet) => (opcode::IGNORING[index % opcode::IGNORING.len()], Some(alphabet)),
        None => (word, None),
    }
}

#[derive(Clone, Copy, Debug)]
enum Category {
    Digit,
    Space,
    Word(Alphabet),
    Newline,
    UnicodeDigit,
    UnicodeSpace,
    UnicodeLineBreak,
}

/// In the order of `CHCODES`, where each is followed by its complement.
const CATEGORIES: [Category; 9] = [
    Category::Digit,
    Category::Space,
    Category::Word(Alphabet::Ascii),
    Category::Newline,
    Category::Word(Alphabet::Locale),
    Category::UnicodeDigit,
    Category::UnicodeSpace,
    Category::Word(Alphabet::Unicode),
    Category::UnicodeLineBreak,
];

impl Category {
    #[inline]
    fn contains(self, code: u32, host: &dyn Host) -> bool {
        match self {
            Self::Digit => (0x30..=0x39).contains(&code),
            Self::Space => Ascii::is_space(code),
            Self::Word(alphabet) => alphabet.is_word(code, host),
            Self::Newline => code == u32::from('\n'),
            Self::UnicodeDigit => unicode::is_decimal(code),
            Self::UnicodeSpace => unicode::is_space(code),
            Self::UnicodeLineBreak => unicode::is_line_break(code),
        }
    }
}

/// The words in a bitmap of 256 characters.
const BLOCK_WORDS: usize = 8;

#[derive(Debug)]
enum Item {
    Range(u32, u32),
    /// Also contains the characters whose upper case is in the range.
    CaselessRange(u32, u32),
    Category {
        category: Category,
        negated: bool,
    },
    /// For each 256 characters from the first, the index of their bitmap.
    Bitmap {
        block_of: Box<[u8]>,
        blocks: Box<[u32]>,
    },
}

impl Item {
    fn read(word: u32, reader: &mut Reader) -> Result<Self> {
        Ok(match word {
            opcode::LITERAL => reader.word().map(|code| Self::Range(code, code))?,
            opcode::RANGE => Self::Range(reader.word()?, reader.word()?),
            opcode::RANGE_UNI_IGNORE => Self::CaselessRange(reader.word()?, reader.word()?),
            opcode::CATEGORY => {
                let index = reader.word()? as usize;
                Self::Category { category: *CATEGORIES.get(index / 2).ok_or(InvalidCode)?, negated: index % 2 == 1 }
            }
            opcode::CHARSET => Self::Bitmap { block_of: [0].into(), blocks: reader.words(BLOCK_WORDS)?.into() },
            opcode::BIGCHARSET => {
                let count = reader.word()? as usize;
                let block_of: Box<[u8]> = reader.words(64)?.iter().flat_map(|word| word.to_ne_bytes()).collect();
                require(block_of.iter().all(|&block| usize::from(block) < count))?;
                Self::Bitmap { block_of, blocks: reader.words(count * BLOCK_WORDS)?.into() }
            }
            _ => return Err(InvalidCode),
        })
    }

    #[inline]
    fn contains(&self, code: u32, host: &dyn Host) -> bool {
        match *self {
            Self::Range(low, high) => (low..=high).contains(&code),
            Self::CaselessRange(low, high) => {
                (low..=high).contains(&code) || (low..=high).contains(&unicode::simple_case(code, Case::Upper))
            }
            Self::Category { category, negated } => category.contains(code, host) != negated,
            Self::Bitmap { ref block_of, ref blocks } => block_of.get(code as usize >> 8).is_some_and(|&block| {
                blocks[usize::from(block) * BLOCK_WORDS + code as usize % 256 / 32] >> (code % 32) & 1 == 1
            }),
        }
    }

    fn is_narrow(&self) -> bool {
        match self {
            Self::Range(_, high) => *high < 256,
            Self::Bitmap { block_of, .. } => block_of.len() == 1,
            Self::CaselessRange(..) | Self::Category { .. } => false,
        }
    }
}

/// The quickest way to find the end of a run of members.
#[derive(Clone, Copy, Debug)]
enum Scan {
    Everything,
    UpTo(u32),
    EachCharacter,
}

#[derive(Debug)]
pub struct Set {
    /// The answer for each character below `tabled`.
    table: [bool; 256],
    /// 256, or 0 if the answers depend on the locale.
    tabled: u32,
    scan: Scan,
    items: Vec<Item>,
    negated: bool,
    ignoring: Option<Alphabet>,
}

impl Set {
    /// Reads one instruction that matches a single character.
    pub fn read(reader: &mut Reader) -> Result<Self> {
        let (word, ignoring) = split_case(reader.word()?);
        let (items, negated) = match word {
            opcode::FAILURE | opcode::ANY_ALL => (Vec::new(), word == opcode::ANY_ALL),
            opcode::ANY => (vec![Item::Range('\n'.into(), '\n'.into())], true),
            opcode::NOT_LITERAL => (vec![Item::read(opcode::LITERAL, reader)?], true),
            opcode::LITERAL | opcode::CATEGORY => (vec![Item::read(word, reader)?], false),
            opcode::IN => Self::read_class(reader)?,
            _ => return Err(InvalidCode),
        };
        let scan = match (&items[..], negated, ignoring) {
            ([], true, _) => Scan::Everything,
            (&[Item::Range(low, high)], true, None) if low == high => Scan::UpTo(low),
            _ => Scan::EachCharacter,
        };
        let is_local = |item: &Item| matches!(item, Item::Category { category: Category::Word(Alphabet::Locale), .. });
        let tabled = if ignoring == Some(Alphabet::Locale) || items.iter().any(is_local) { 0 } else { 256 };
        let mut set = Self { table: [false; 256], tabled, scan, items, negated, ignoring };
        set.table = std::array::from_fn(|code| set.evaluate(code as u32, &PlainHost));
        Ok(set)
    }

    fn read_class(reader: &mut Reader) -> Result<(Vec<Item>, bool)> {
        let end = reader.target(0)?;
        let (mut items, mut negated) = (Vec::new(), false);
        loop {
            match reader.word()? {
                opcode::FAILURE => return require(reader.at == end).map(|()| (items, negated)),
                opcode::NEGATE => negated = !negated,
                word => items.push(Item::read(word, reader)?),
            }
        }
    }

    fn evaluate(&self, code: u32, host: &dyn Host) -> bool {
        let listed = |code| self.items.iter().any(|item| item.contains(code, host));
        let found = match (self.ignoring, u8::try_from(code)) {
            (None, _) => listed(code),
            (Some(Alphabet::Locale), Ok(byte)) => {
                [byte, host.locale_lower(byte), host.locale_upper(byte)].into_iter().any(|form| listed(form.into()))
            }
            (Some(alphabet), _) => listed(alphabet.lower(code, host)),
        };
        found != self.negated
    }

    #[inline]
    pub fn contains(&self, code: u32, host: &dyn Host) -> bool {
        if code < self.tabled { self.table[code as usize % 256] } else { self.evaluate(code, host) }
    }

    /// Whether some locale makes this a member.
    pub fn may_contain(&self, byte: u8) -> bool {
        self.tabled == 0 || self.table[usize::from(byte)]
    }

    /// Whether it is certain that no character above 255 is a member.
    pub fn is_narrow(&self) -> bool {
        !self.negated && self.ignoring != Some(Alphabet::Unicode) && self.items.iter().all(Item::is_narrow)
    }

    /// How many members `text` starts with.
    #[inline]
    pub fn run_length<U: Unit>(&self, text: &[U], host: &dyn Host) -> usize {
        let end = match self.scan {
            Scan::EachCharacter if U::MAX < 256 && self.tabled > 0 => {
                text.iter().position(|unit| !self.table[unit.code() as usize])
            }
            Scan::EachCharacter => text.iter().position(|unit| !self.contains(unit.code(), host)),
            Scan::UpTo(stop) => U::from_code(stop).and_then(|stop| find_unit(text, stop)),
            Scan::Everything => None,
        };
        end.unwrap_or(text.len())
    }
}
