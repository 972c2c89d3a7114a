//! The formats that the compiler and the interpreter share, each identical to CPython 3.14's.
//!
//! Nothing here knows about the runtime. Decoders work on plain byte slices and accept any bytes, because a
//! program can build a code object from whatever it likes.

#![forbid(unsafe_code)]

mod code;
mod constant;
mod decode;
pub mod exception_table;
pub mod location_table;
pub mod marshal;
mod opcode;
mod operand;

pub use code::{Code, CodeFlags, LocalKind, Name};
pub use constant::Constant;
pub use decode::{BadOpcode, Instruction, Instructions};
pub use exception_table::Handler;
pub use location_table::Location;
pub use opcode::{ArgKind, Opcode};
pub use operand::{
    BinaryOp, CommonConstant, Comparison, Conversion, FunctionAttribute, Intrinsic1, Intrinsic2, ResumePoint,
    SpecialMethod,
};
