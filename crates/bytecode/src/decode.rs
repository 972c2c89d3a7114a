//! Reads instructions from the bytes of `co_code`.

use crate::Opcode;

/// One instruction. Its positions count two-byte code units; double them for `f_lasti` and `dis`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: Opcode,
    /// The argument, including what `EXTENDED_ARG` prefixes gave.
    pub arg: u32,
    /// Where the first prefix is, and so where jumps to this instruction land.
    pub start: u32,
    /// Where the opcode itself is.
    pub offset: u32,
}

impl Instruction {
    /// Where the following instruction starts.
    #[inline]
    pub fn next(&self) -> u32 {
        self.offset.saturating_add(1 + self.opcode.caches())
    }

    /// Where a jump lands. `None` for other instructions, and for a jump to before the start of the code.
    #[inline]
    pub fn target(&self) -> Option<u32> {
        if !self.opcode.is_jump() {
            None
        } else if self.opcode.points_backward() {
            self.next().checked_sub(self.arg)
        } else {
            self.next().checked_add(self.arg)
        }
    }
}

/// A code unit whose first byte is no opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadOpcode {
    pub byte: u8,
    pub offset: u32,
}

/// Iterates over instructions, folding `EXTENDED_ARG` prefixes in and skipping caches.
#[derive(Clone, Debug)]
pub struct Instructions<'a> {
    units: &'a [[u8; 2]],
    position: u32,
}

impl<'a> Instructions<'a> {
    pub fn new(code: &'a [u8]) -> Self {
        Self::starting_at(code, 0)
    }

    /// Starts at the code unit `position`, which should be an instruction's start.
    pub fn starting_at(code: &'a [u8], position: u32) -> Self {
        Self { units: code.as_chunks().0, position }
    }
}

impl Iterator for Instructions<'_> {
    type Item = Result<Instruction, BadOpcode>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let start = self.position;
        let mut arg = 0u32;
        loop {
            let offset = self.position;
            let &[byte, low] = self.units.get(offset as usize)?;
            self.position = offset.checked_add(1)?;
            arg = arg << 8 | u32::from(low);
            match Opcode::from_number(byte.into()) {
                None => return Some(Err(BadOpcode { byte, offset })),
                Some(Opcode::ExtendedArg) => {}
                Some(opcode) => {
                    let instruction = Instruction { opcode, arg, start, offset };
                    self.position = instruction.next();
                    return Some(Ok(instruction));
                }
            }
        }
    }
}
