//! The format of the programs that `re._compiler` emits; the numbers are those of `re._constants`.

/// `_sre.MAGIC`: the version of the format.
pub const MAGIC: u32 = 20230612;
/// `_sre.CODESIZE`: the bytes in a word.
pub const CODE_SIZE: usize = size_of::<u32>();
/// `_sre.MAXREPEAT`: as an upper bound, it means none.
pub const MAX_REPEAT: u32 = u32::MAX;
/// `_sre.MAXGROUPS`.
pub const MAX_GROUPS: usize = i32::MAX as usize / 2;

/// A malformed program. Python raises `RuntimeError("invalid SRE code")`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InvalidCode;

pub type Result<T> = std::result::Result<T, InvalidCode>;

pub mod opcode {
    pub const FAILURE: u32 = 0;
    pub const SUCCESS: u32 = 1;
    pub const ANY: u32 = 2;
    pub const ANY_ALL: u32 = 3;
    pub const ASSERT: u32 = 4;
    pub const ASSERT_NOT: u32 = 5;
    pub const AT: u32 = 6;
    pub const BRANCH: u32 = 7;
    pub const CATEGORY: u32 = 8;
    pub const CHARSET: u32 = 9;
    pub const BIGCHARSET: u32 = 10;
    pub const GROUPREF: u32 = 11;
    pub const GROUPREF_EXISTS: u32 = 12;
    pub const IN: u32 = 13;
    pub const INFO: u32 = 14;
    pub const JUMP: u32 = 15;
    pub const LITERAL: u32 = 16;
    pub const MARK: u32 = 17;
    pub const MAX_UNTIL: u32 = 18;
    pub const MIN_UNTIL: u32 = 19;
    pub const NOT_LITERAL: u32 = 20;
    pub const NEGATE: u32 = 21;
    pub const RANGE: u32 = 22;
    pub const REPEAT: u32 = 23;
    pub const REPEAT_ONE: u32 = 24;
    pub const MIN_REPEAT_ONE: u32 = 26;
    pub const ATOMIC_GROUP: u32 = 27;
    pub const POSSESSIVE_REPEAT: u32 = 28;
    pub const POSSESSIVE_REPEAT_ONE: u32 = 29;
    /// The first of three rows (ASCII, locale, Unicode) that each hold the case-blind form of these opcodes.
    pub const FIRST_IGNORING: u32 = 30;
    pub const IGNORING: [u32; 4] = [GROUPREF, IN, LITERAL, NOT_LITERAL];
    pub const RANGE_UNI_IGNORE: u32 = 42;
}

pub fn require(condition: bool) -> Result<()> {
    if condition { Ok(()) } else { Err(InvalidCode) }
}

/// Reads words, checking every bound.
pub struct Reader<'a> {
    pub code: &'a [u32],
    pub at: usize,
}

impl<'a> Reader<'a> {
    pub fn peek(&self) -> Option<u32> {
        self.code.get(self.at).copied()
    }

    pub fn words(&mut self, count: usize) -> Result<&'a [u32]> {
        let words = self.code.get(self.at..self.at + count).ok_or(InvalidCode)?;
        self.at += count;
        Ok(words)
    }

    pub fn word(&mut self) -> Result<u32> {
        Ok(self.words(1)?[0])
    }

    pub fn expect(&mut self, word: u32) -> Result<()> {
        require(self.word()? == word)
    }

    /// Reads an offset, which counts from its own word, and gives the position `before` words short of its target.
    pub fn target(&mut self, before: usize) -> Result<usize> {
        let target = (self.at + self.word()? as usize).checked_sub(before).ok_or(InvalidCode)?;
        require((self.at..self.code.len()).contains(&target))?;
        Ok(target)
    }
}
