//! Tokens and their kinds.

use crate::ast::Span;

/// A kind of token. Up to `Nl`, the discriminants are the numbers in Python's `token` module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Kind {
    EndMarker, Name, Number, String, Newline, Indent, Dedent,
    LParen, RParen, LBracket, RBracket, Colon, Comma, Semicolon, Plus, Minus, Star, Slash, Pipe, Ampersand,
    Less, Greater, Equal, Dot, Percent, LBrace, RBrace, EqEqual, NotEqual, LessEqual, GreaterEqual, Tilde, Caret,
    LeftShift, RightShift, DoubleStar, PlusEqual, MinusEqual, StarEqual, SlashEqual, PercentEqual, AmpersandEqual,
    PipeEqual, CaretEqual, LeftShiftEqual, RightShiftEqual, DoubleStarEqual, DoubleSlash, DoubleSlashEqual,
    At, AtEqual, Arrow, Ellipsis, ColonEqual, Exclamation,
    /// A character that is no operator of Python's, such as `$`.
    Op,
    TypeIgnore, TypeComment,
    FStringStart = 59, FStringMiddle, FStringEnd, TStringStart, TStringMiddle, TStringEnd,
    Comment, Nl,
    /// Stands, in the parser's list, where the tokenizer failed.
    Error,
    // The tokenizer yields `Name` for all of these; the parser refines it with `Kind::of_word`.
    False, None, True, And, As, Assert, Async, Await, Break, Class, Continue, Def, Del, Elif, Else, Except,
    Finally, For, From, Global, If, Import, In, Is, Lambda, Nonlocal, Not, Or, Pass, Raise, Return, Try, While,
    With, Yield,
}

impl Kind {
    /// The keyword that `word` spells, or `Name`.
    pub fn of_word(word: &str) -> Kind {
        match word {
            "False" => Kind::False,
            "None" => Kind::None,
            "True" => Kind::True,
            "and" => Kind::And,
            "as" => Kind::As,
            "assert" => Kind::Assert,
            "async" => Kind::Async,
            "await" => Kind::Await,
            "break" => Kind::Break,
            "class" => Kind::Class,
            "continue" => Kind::Continue,
            "def" => Kind::Def,
            "del" => Kind::Del,
            "elif" => Kind::Elif,
            "else" => Kind::Else,
            "except" => Kind::Except,
            "finally" => Kind::Finally,
            "for" => Kind::For,
            "from" => Kind::From,
            "global" => Kind::Global,
            "if" => Kind::If,
            "import" => Kind::Import,
            "in" => Kind::In,
            "is" => Kind::Is,
            "lambda" => Kind::Lambda,
            "nonlocal" => Kind::Nonlocal,
            "not" => Kind::Not,
            "or" => Kind::Or,
            "pass" => Kind::Pass,
            "raise" => Kind::Raise,
            "return" => Kind::Return,
            "try" => Kind::Try,
            "while" => Kind::While,
            "with" => Kind::With,
            "yield" => Kind::Yield,
            _ => Kind::Name,
        }
    }

    /// The longest operator at the start of `text`, and its length. Brackets are not included.
    pub(super) fn of_operator(text: &[u8]) -> (Kind, usize) {
        match text {
            [b',', ..] => (Kind::Comma, 1),
            [b'.', b'.', b'.', ..] => (Kind::Ellipsis, 3),
            [b'.', ..] => (Kind::Dot, 1),
            [b'=', b'=', ..] => (Kind::EqEqual, 2),
            [b'=', ..] => (Kind::Equal, 1),
            [b':', b'=', ..] => (Kind::ColonEqual, 2),
            [b':', ..] => (Kind::Colon, 1),
            [b';', ..] => (Kind::Semicolon, 1),
            [b'~', ..] => (Kind::Tilde, 1),
            [b'+', b'=', ..] => (Kind::PlusEqual, 2),
            [b'+', ..] => (Kind::Plus, 1),
            [b'-', b'=', ..] => (Kind::MinusEqual, 2),
            [b'-', b'>', ..] => (Kind::Arrow, 2),
            [b'-', ..] => (Kind::Minus, 1),
            [b'*', b'*', b'=', ..] => (Kind::DoubleStarEqual, 3),
            [b'*', b'*', ..] => (Kind::DoubleStar, 2),
            [b'*', b'=', ..] => (Kind::StarEqual, 2),
            [b'*', ..] => (Kind::Star, 1),
            [b'/', b'/', b'=', ..] => (Kind::DoubleSlashEqual, 3),
            [b'/', b'/', ..] => (Kind::DoubleSlash, 2),
            [b'/', b'=', ..] => (Kind::SlashEqual, 2),
            [b'/', ..] => (Kind::Slash, 1),
            [b'<', b'<', b'=', ..] => (Kind::LeftShiftEqual, 3),
            [b'<', b'<', ..] => (Kind::LeftShift, 2),
            [b'<', b'=', ..] => (Kind::LessEqual, 2),
            [b'<', b'>', ..] | [b'!', b'=', ..] => (Kind::NotEqual, 2),
            [b'<', ..] => (Kind::Less, 1),
            [b'>', b'>', b'=', ..] => (Kind::RightShiftEqual, 3),
            [b'>', b'>', ..] => (Kind::RightShift, 2),
            [b'>', b'=', ..] => (Kind::GreaterEqual, 2),
            [b'>', ..] => (Kind::Greater, 1),
            [b'!', ..] => (Kind::Exclamation, 1),
            [b'%', b'=', ..] => (Kind::PercentEqual, 2),
            [b'%', ..] => (Kind::Percent, 1),
            [b'&', b'=', ..] => (Kind::AmpersandEqual, 2),
            [b'&', ..] => (Kind::Ampersand, 1),
            [b'|', b'=', ..] => (Kind::PipeEqual, 2),
            [b'|', ..] => (Kind::Pipe, 1),
            [b'^', b'=', ..] => (Kind::CaretEqual, 2),
            [b'^', ..] => (Kind::Caret, 1),
            [b'@', b'=', ..] => (Kind::AtEqual, 2),
            [b'@', ..] => (Kind::At, 1),
            _ => (Kind::Op, 1),
        }
    }
}

/// A token: a kind and a place in the source.
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    /// How many brackets are open after this token.
    pub brackets: u8,
    /// The byte range of the token's text.
    pub start: u32,
    pub end: u32,
    /// Covers the text, and also the second brace of a `{{` or `}}` that ends an f-string's literal part.
    pub span: Span,
}

impl Token {
    /// The token's text in `source`.
    pub fn text<'s>(&self, source: &'s str) -> &'s str {
        &source[self.start as usize..self.end as usize]
    }
}
