//! The ways a numeric operation fails. Each error names its Python exception and displays as its message.

use std::collections::TryReserveError;
use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

/// The class of exception to raise for an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exception {
    Memory,
    Overflow,
    Value,
    ZeroDivision,
}

/// A failed operation: raise [`Error::exception`] with `to_string()` as the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    OutOfMemory,
    DivisionByZero,
    ZeroToNegativePower,
    ZeroToComplexPower,
    NegativeShift,
    ZeroModulus,
    NotInvertible,
    NegativeSquareRoot,
    TooManyDigits,
    IntTooLargeForFloat,
    QuotientTooLarge,
    InfinityToInt,
    NanToInt,
    NegativeToUnsigned,
    IntTooBigForBytes,
    /// Printing would pass `sys.get_int_max_str_digits()`, which this holds.
    DigitLimit(u32),
    /// A float power overflowed: Python raises `OverflowError(ERANGE, message)`.
    OutOfRange,
    RoundedTooLarge,
    InvalidHexFloat,
    HexFloatTooLarge,
    /// Holds the `struct` code of the format that is too narrow.
    TooLargeToPack(char),
    ComplexPowerTooLarge,
    AbsoluteTooLarge,
    CharacterOutOfRange,
    IntTooLargeForLong,
    /// A faulty format specification; holds the message.
    Spec(&'static str),
    /// The presentation type does not allow this separator.
    SeparatorNotAllowed {
        separator: char,
        code: u32,
    },
    /// The caller adds the message's last words, ` for object of type 'NAME'`.
    UnknownFormatCode(u32),
    /// The caller adds the message's last words, ` 'SPEC' for object of type 'NAME'`.
    InvalidSpec,
}

impl Error {
    pub fn exception(self) -> Exception {
        match self {
            Self::OutOfMemory => Exception::Memory,
            Self::DivisionByZero | Self::ZeroToNegativePower | Self::ZeroToComplexPower => Exception::ZeroDivision,
            Self::TooManyDigits
            | Self::IntTooLargeForFloat
            | Self::QuotientTooLarge
            | Self::InfinityToInt
            | Self::NegativeToUnsigned
            | Self::IntTooBigForBytes
            | Self::OutOfRange
            | Self::RoundedTooLarge
            | Self::HexFloatTooLarge
            | Self::TooLargeToPack(_)
            | Self::ComplexPowerTooLarge
            | Self::AbsoluteTooLarge
            | Self::CharacterOutOfRange
            | Self::IntTooLargeForLong => Exception::Overflow,
            _ => Exception::Value,
        }
    }
}

/// A presentation type as messages quote it.
struct Code(u32);

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            33..128 => write!(f, "'{}'", char::from(self.0 as u8)),
            other => write!(f, "'\\x{other:x}'"),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let message = match *self {
            Self::OutOfMemory => "",
            Self::DivisionByZero => "division by zero",
            Self::ZeroToNegativePower => "zero to a negative power",
            Self::ZeroToComplexPower => "zero to a negative or complex power",
            Self::NegativeShift => "negative shift count",
            Self::ZeroModulus => "pow() 3rd argument cannot be 0",
            Self::NotInvertible => "base is not invertible for the given modulus",
            Self::NegativeSquareRoot => "isqrt() argument must be nonnegative",
            Self::TooManyDigits => "too many digits in integer",
            Self::IntTooLargeForFloat => "int too large to convert to float",
            Self::QuotientTooLarge => "integer division result too large for a float",
            Self::InfinityToInt => "cannot convert float infinity to integer",
            Self::NanToInt => "cannot convert float NaN to integer",
            Self::NegativeToUnsigned => "can't convert negative int to unsigned",
            Self::IntTooBigForBytes => "int too big to convert",
            Self::OutOfRange => "Numerical result out of range",
            Self::RoundedTooLarge => "rounded value too large to represent",
            Self::InvalidHexFloat => "invalid hexadecimal floating-point string",
            Self::HexFloatTooLarge => "hexadecimal value too large to represent as a float",
            Self::ComplexPowerTooLarge => "complex exponentiation",
            Self::AbsoluteTooLarge => "absolute value too large",
            Self::CharacterOutOfRange => "%c arg not in range(0x110000)",
            Self::IntTooLargeForLong => "Python int too large to convert to C long",
            Self::InvalidSpec => "Invalid format specifier",
            Self::Spec(message) => message,
            Self::DigitLimit(limit) => {
                return write!(
                    f,
                    "Exceeds the limit ({limit} digits) for integer string conversion; \
                     use sys.set_int_max_str_digits() to increase the limit"
                );
            }
            Self::TooLargeToPack(code) => return write!(f, "float too large to pack with {code} format"),
            Self::UnknownFormatCode(code) => return write!(f, "Unknown format code {}", Code(code)),
            Self::SeparatorNotAllowed { separator, code } => {
                return write!(f, "Cannot specify '{separator}' with {}.", Code(code));
            }
        };
        f.write_str(message)
    }
}

impl std::error::Error for Error {}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::OutOfMemory
    }
}
