//! What a caller can ask of the parser.

/// The start rule, which is the `mode` argument of `compile`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Exec,
    Eval,
    Single,
    FuncType,
}

/// The parser's settings; the default parses a module.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub mode: Mode,
    /// `PyCF_TYPE_COMMENTS`: keep `# type:` comments in the tree.
    pub type_comments: bool,
    /// `PyCF_ALLOW_INCOMPLETE_INPUT`: tell unfinished source from invalid source.
    pub allow_incomplete_input: bool,
    /// `PyCF_DONT_IMPLY_DEDENT`: the end of the source does not close an open block.
    pub dont_imply_dedent: bool,
    /// `from __future__ import barry_as_FLUFL` is in force.
    pub barry_as_flufl: bool,
    /// Refuse syntax newer than Python 3.`feature_version`.
    pub feature_version: u32,
    /// The most digits that a decimal integer may have, or 0 for no limit.
    pub max_int_digits: usize,
    /// The bytes of native stack that nesting may use. The parser needs up to 128 KiB more than this.
    pub stack_budget: usize,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            mode: Mode::Exec,
            type_comments: false,
            allow_incomplete_input: false,
            dont_imply_dedent: false,
            barry_as_flufl: false,
            feature_version: 14,
            max_int_digits: 4300,
            stack_budget: 1 << 20,
        }
    }
}
