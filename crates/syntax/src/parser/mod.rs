//! The parser: Python's PEG grammar as hand-written rules, each under the grammar that it implements.
//!
//! A rule returns `None` if it does not match, and may then leave the cursor anywhere: `attempt` is what
//! backtracks. Alternatives are chosen by their first token, and targets are parsed as expressions and
//! then converted, so valid source is parsed in one pass with no memo table.
//!
//! Source that fails is parsed a second time with `diagnosing` set. That enables the rules in `mistakes`,
//! which recognise common errors, and a memo table that keeps their backtracking linear.

mod atoms;
mod calls;
mod compound;
mod cursor;
mod expressions;
mod mistakes;
mod parameters;
mod patterns;
mod report;
mod statements;
mod strings;
mod targets;

use rustc_hash::FxHashMap;

use crate::ast::{ExprRef, Exprs, Mod, Node, Stmt, Text, TypeIgnore};
use crate::error::{ErrorKind, SyntaxError, Warning};
use crate::tokenizer::{Cause, Extras, Kind, Token, Tokenizer};
use crate::{Arena, MAX_TREE_DEPTH, Mode, Options};

/// Parses `source`, adding any warnings to `warnings` whether or not it succeeds.
///
/// A NUL gets the error that Python gives for a file; `compile` words its own for a string.
pub fn parse<'a>(
    arena: &'a Arena,
    source: &'a str,
    options: &Options,
    warnings: &mut Vec<Warning>,
) -> Result<&'a Mod<'a>, Box<SyntaxError>> {
    let source = crate::source::prepare(arena, source, options.mode == Mode::Exec)?;
    let mut parser = Parser::new(arena, source, *options);
    let result = parser.run();
    parser.warnings.sort_by_key(|warning| (warning.span.line, warning.span.col));
    // A literal that is parsed twice warns twice.
    parser.warnings.dedup();
    warnings.append(&mut parser.warnings);
    result
}

/// Why the list of tokens ends in `Kind::Error`.
struct TokenFailure {
    cause: Cause,
    error: Box<SyntaxError>,
    in_template: bool,
    unclosed_bracket: Option<Box<SyntaxError>>,
}

/// The rules whose results the second pass remembers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Memo {
    Expression,
    Disjunction,
    Primary,
}

/// Maps a rule and a position to the rule's result there, and the position after it.
type MemoTable<'a> = FxHashMap<(Memo, usize), (Option<ExprRef<'a>>, usize)>;

struct Parser<'a> {
    arena: &'a Arena,
    source: &'a str,
    options: Options,
    /// Ends with `EndMarker` or `Error`, which no rule consumes.
    tokens: Vec<Token>,
    token_failure: Option<TokenFailure>,
    type_ignores: Vec<TypeIgnore<'a>>,
    warnings: Vec<Warning>,
    /// The statements so far of every open block, outermost first.
    pending_statements: Vec<Stmt<'a>>,
    /// The index of the next token.
    position: usize,
    /// The last token that any rule has looked at, where an error with no better place is reported.
    furthest: usize,
    /// The first definite error, and `furthest` at that time. Once it is set, no expression matches.
    error: Option<(Box<SyntaxError>, usize)>,
    /// Where the operand of an operator last failed to match.
    failed_operand: Option<usize>,
    diagnosing: bool,
    /// In the second pass, where the latest whole compound statement starts.
    last_statement: (i32, i32),
    /// Present only in the second pass.
    memo: Option<MemoTable<'a>>,
    depth: cursor::Depth,
}

impl<'a> Parser<'a> {
    fn new(arena: &'a Arena, source: &'a str, options: Options) -> Self {
        let mut parser = Parser {
            arena,
            source,
            options,
            tokens: Vec::with_capacity(source.len() / 8 + 4),
            token_failure: None,
            type_ignores: Vec::new(),
            warnings: Vec::new(),
            pending_statements: Vec::new(),
            position: 0,
            furthest: 0,
            error: None,
            failed_operand: None,
            diagnosing: false,
            last_statement: (0, 0),
            memo: None,
            depth: cursor::Depth::new(),
        };
        parser.tokenize();
        parser
    }

    fn tokenize(&mut self) {
        let extras = if self.options.type_comments { Extras::TypeComments } else { Extras::None };
        let mut tokenizer = Tokenizer::new(self.source, extras);
        // Interactive input gets a newline where it ends, and another after the blocks which that closes.
        let mut newline_is_due = false;
        loop {
            let mut token = match tokenizer.next_token() {
                Ok(token) => token,
                Err(failure) => {
                    self.token_failure = Some(TokenFailure {
                        cause: failure.cause,
                        error: failure.error,
                        in_template: tokenizer.in_template(),
                        unclosed_bracket: tokenizer.unclosed_bracket(),
                    });
                    self.tokens.push(tokenizer.token(Kind::Error));
                    break;
                }
            };
            match token.kind {
                Kind::Name => token.kind = Kind::of_word(token.text(self.source)),
                Kind::TypeIgnore => {
                    self.type_ignores.push(TypeIgnore { lineno: token.span.line, tag: Text(token.text(self.source)) });
                    continue;
                }
                Kind::EndMarker if newline_is_due => {
                    newline_is_due = false;
                    if !self.options.dont_imply_dedent {
                        tokenizer.imply_dedents();
                    }
                    self.tokens.push(Token { kind: Kind::Newline, ..token });
                    continue;
                }
                Kind::EndMarker => break self.tokens.push(token),
                _ => {}
            }
            newline_is_due = self.options.mode == Mode::Single;
            self.tokens.push(token);
        }
        self.warnings = tokenizer.take_warnings();
    }

    fn run(&mut self) -> Result<&'a Mod<'a>, Box<SyntaxError>> {
        let barry_as_flufl = self.options.barry_as_flufl;
        let tree = self.start_rule().filter(|_| self.error.is_none() && !self.reached_token_failure());
        let Some(tree) = tree else {
            self.options.barry_as_flufl = barry_as_flufl;
            return Err(self.explain_failure());
        };
        if self.options.mode == Mode::Single && self.has_further_statement() {
            let message = "multiple statements found while compiling a single statement";
            return Err(self.token_error(self.furthest, ErrorKind::Syntax, message.to_owned()));
        }
        let tree = self.arena.alloc(tree);
        if self.depth.may_exceed(MAX_TREE_DEPTH) && Node::Mod(tree).is_deeper_than(MAX_TREE_DEPTH) {
            let message = "maximum recursion depth exceeded during compilation";
            return Err(SyntaxError::unplaced(ErrorKind::TooDeep, message));
        }
        Ok(tree)
    }

    fn has_further_statement(&self) -> bool {
        let rest = &self.source[self.tokens[self.furthest].end as usize..];
        rest.lines().any(|line| line.trim_ascii_start().bytes().next().is_some_and(|byte| byte != b'#'))
    }

    /// ```text
    /// file:        statement* ENDMARKER
    /// interactive: compound_stmt NEWLINE | simple_stmts
    /// eval:        expressions NEWLINE* ENDMARKER
    /// func_type:   '(' [type_expressions] ')' '->' expression NEWLINE* ENDMARKER
    /// ```
    fn start_rule(&mut self) -> Option<Mod<'a>> {
        let tree = match self.options.mode {
            Mode::Exec => {
                Mod::Module { body: self.statements(Kind::EndMarker)?, type_ignores: self.list(&self.type_ignores) }
            }
            Mode::Single => return Some(Mod::Interactive { body: self.interactive_statement()? }),
            Mode::Eval => Mod::Expression { body: self.expressions()? },
            Mode::FuncType => {
                self.expect(Kind::LParen)?;
                let argtypes = self.type_expressions()?;
                self.expect(Kind::RParen)?;
                self.expect(Kind::Arrow)?;
                Mod::FunctionType { argtypes, returns: self.expression()? }
            }
        };
        while self.eat(Kind::Newline) {}
        self.at(Kind::EndMarker).then_some(tree)
    }

    /// ```text
    /// type_expressions: ','.expression* [',' '*' expression] [',' '**' expression]
    /// ```
    fn type_expressions(&mut self) -> Option<Exprs<'a>> {
        if self.at(Kind::RParen) {
            return Some(&[]);
        }
        let mut types = Vec::new();
        let mut most_stars = 0;
        loop {
            let stars = if self.eat(Kind::DoubleStar) { 2 } else { u8::from(self.eat(Kind::Star)) };
            if most_stars > 0 && stars <= most_stars {
                return None;
            }
            most_stars = stars;
            types.push(self.expression()?);
            if !self.eat(Kind::Comma) {
                return Some(self.list(&types));
            }
        }
    }
}
