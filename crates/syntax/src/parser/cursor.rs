//! What the rules are written in: looking at tokens, backtracking, limiting depth and making nodes.

use smallvec::SmallVec;
use unicode_normalization::UnicodeNormalization;

use super::{Memo, Parser};
use crate::ast::{Expr, ExprKind, ExprRef, Identifier, Span, Text};
use crate::error::{ErrorKind, SyntaxError};
use crate::tokenizer::Kind;

/// Roughly where the top of the native stack is.
#[inline]
fn stack_address() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}

/// A list under construction.
pub(super) type Items<T> = SmallVec<[T; 4]>;

/// Counts that bound the parser's recursion, and cheaply bound the depth of the tree.
#[derive(Default)]
pub(super) struct Depth {
    stack_base: usize,
    nesting: usize,
    most_nesting: usize,
    /// Nodes in this statement that a loop wrapped around their left operand, as in `a + b + c`.
    links: usize,
    most_links: usize,
    elifs: usize,
}

impl Depth {
    pub(super) fn new() -> Self {
        Depth { stack_base: stack_address(), ..Depth::default() }
    }

    pub(super) fn begin_statement(&mut self) {
        self.most_links = self.most_links.max(self.links);
        self.links = 0;
    }

    pub(super) fn add_link(&mut self) {
        self.links += 1;
    }

    pub(super) fn add_elif(&mut self) {
        self.elifs += 1;
    }

    pub(super) fn may_exceed(&self, limit: usize) -> bool {
        // A level of nesting makes only a few levels of the tree, and so does each of at most 100 blocks.
        8 * (self.most_nesting + 100) + self.most_links.max(self.links) + self.elifs > limit
    }
}

impl<'a> Parser<'a> {
    /// The kind of the next token.
    #[inline]
    pub(super) fn peek(&mut self) -> Kind {
        self.furthest = self.furthest.max(self.position);
        self.tokens[self.position].kind
    }

    /// The kind of the token after the next, which must not be the last.
    pub(super) fn peek_second(&mut self) -> Kind {
        self.furthest = self.furthest.max(self.position + 1);
        self.tokens[self.position + 1].kind
    }

    #[inline]
    pub(super) fn at(&mut self, kind: Kind) -> bool {
        self.peek() == kind
    }

    pub(super) fn at_any(&mut self, kinds: &[Kind]) -> bool {
        kinds.contains(&self.peek())
    }

    pub(super) fn at_pair(&mut self, first: Kind, second: Kind) -> bool {
        self.at(first) && self.peek_second() == second
    }

    pub(super) fn at_soft_keyword(&mut self, word: &str) -> bool {
        self.at(Kind::Name) && self.text(self.position) == word
    }

    /// Consumes the token that was just looked at, and returns its index.
    #[inline]
    pub(super) fn advance(&mut self) -> usize {
        self.position += 1;
        self.position - 1
    }

    #[inline]
    pub(super) fn eat(&mut self, kind: Kind) -> bool {
        self.expect(kind).is_some()
    }

    /// Consumes a token of the given kind, and returns its index.
    #[inline]
    pub(super) fn expect(&mut self, kind: Kind) -> Option<usize> {
        self.at(kind).then(|| self.advance())
    }

    pub(super) fn text(&self, token: usize) -> &'a str {
        self.tokens[token].text(self.source)
    }

    pub(super) fn span(&self, token: usize) -> Span {
        self.tokens[token].span
    }

    /// The range from token `start` to the last token consumed.
    #[inline]
    pub(super) fn span_from(&self, start: usize) -> Span {
        self.span(start).to(self.span(self.position - 1))
    }

    /// Like `span_from`, without the line breaks and dedents that end a block.
    pub(super) fn block_span_from(&self, start: usize) -> Span {
        let mut tokens = self.tokens[start..self.position].iter();
        let last = tokens.rfind(|token| !matches!(token.kind, Kind::Newline | Kind::Dedent));
        self.span(start).to(last.map_or(self.span(start), |token| token.span))
    }

    /// `NAME`
    pub(super) fn name(&mut self) -> Option<Identifier<'a>> {
        let token = self.expect(Kind::Name)?;
        let text = self.text(token);
        Some(if text.is_ascii() { text } else { self.normalized(text) })
    }

    #[cold]
    fn normalized(&self, name: &str) -> Identifier<'a> {
        self.arena.alloc_str(&name.nfkc().collect::<String>())
    }

    /// `[TYPE_COMMENT]`
    pub(super) fn type_comment(&mut self) -> Option<Text<'a>> {
        let token = self.expect(Kind::TypeComment)?;
        Some(Text(self.text(token)))
    }

    /// `[rule]`: goes back to where it began if `rule` does not match.
    #[inline]
    pub(super) fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.position;
        let result = rule(self);
        if result.is_none() {
            self.position = start;
        }
        result
    }

    /// `[token rule]`
    #[inline]
    pub(super) fn after<T>(&mut self, token: Kind, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.attempt(|p| {
            p.expect(token)?;
            rule(p)
        })
    }

    /// `(',' rule)*`, after a first item.
    pub(super) fn more<T>(&mut self, first: T, rule: fn(&mut Self) -> Option<T>) -> Items<T> {
        let mut items = Items::new();
        items.push(first);
        while let Some(item) = self.after(Kind::Comma, rule) {
            items.push(item);
        }
        items
    }

    /// `','.rule+`
    pub(super) fn separated<T: Copy>(&mut self, rule: fn(&mut Self) -> Option<T>) -> Option<&'a [T]> {
        let first = rule(self)?;
        let items = self.more(first, rule);
        Some(self.list(&items))
    }

    /// `(',' rule)* [',']`, after a first item.
    pub(super) fn rest_of_list<T: Copy>(&mut self, first: T, rule: fn(&mut Self) -> Option<T>) -> &'a [T] {
        let items = self.more(first, rule);
        self.eat(Kind::Comma);
        self.list(&items)
    }

    /// Runs a rule that can recur, unless parsing has failed or nests too deeply.
    #[inline]
    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.error.is_some() || self.depth.stack_base.abs_diff(stack_address()) > self.options.stack_budget {
            self.overflow();
            return None;
        }
        self.depth.nesting += 1;
        self.depth.most_nesting = self.depth.most_nesting.max(self.depth.nesting);
        let result = rule(self);
        self.depth.nesting -= 1;
        result
    }

    #[cold]
    fn overflow(&mut self) {
        let message = "Parser stack overflowed - Python source too complex to parse";
        self.record(|_| SyntaxError::unplaced(ErrorKind::TooComplex, message));
    }

    /// Runs `rule`; in the second pass, only once at each position.
    #[inline]
    pub(super) fn memoized(&mut self, key: Memo, rule: fn(&mut Self) -> Option<ExprRef<'a>>) -> Option<ExprRef<'a>> {
        if self.memo.is_some() { self.remember(key, rule) } else { rule(self) }
    }

    #[cold]
    fn remember(&mut self, key: Memo, rule: fn(&mut Self) -> Option<ExprRef<'a>>) -> Option<ExprRef<'a>> {
        let key = (key, self.position);
        if let Some(&(result, end)) = self.memo.as_ref()?.get(&key) {
            self.position = end;
            return result;
        }
        let result = rule(self);
        self.memo.as_mut()?.insert(key, (result, self.position));
        result
    }

    /// An expression that runs from token `start` to the last token consumed.
    #[inline]
    pub(super) fn expr(&self, start: usize, kind: ExprKind<'a>) -> ExprRef<'a> {
        self.expr_at(self.span_from(start), kind)
    }

    #[inline]
    pub(super) fn expr_at(&self, span: Span, kind: ExprKind<'a>) -> ExprRef<'a> {
        self.arena.alloc(Expr { kind, span })
    }

    pub(super) fn list<T: Copy>(&self, items: &[T]) -> &'a [T] {
        if items.is_empty() { &[] } else { self.arena.alloc_slice_copy(items) }
    }
}
