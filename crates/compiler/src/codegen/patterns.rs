//! The `match` statement.
//!
//! A pattern consumes its subject from the top of the stack. What it captures is moved below its working values, and
//! is stored only when the whole pattern has matched. A failure jumps into a run of `POP_TOP`s, as far from the end as
//! there are values to drop.

use krait_bytecode::{BinaryOp, Opcode};
use krait_syntax::ast::{CmpOperator, ExprKind, ExprRef, Exprs, MatchCase, Pattern, PatternKind, Span};
use rustc_hash::FxHashSet;

use super::calls::first_repeat;
use super::{Generator, NOWHERE};
use crate::diagnostics::error;
use crate::flow::{Label, NEXT_LOCATION};
use crate::{NameSet, Result, constants};

/// The state of one case, or of one alternative of an or-pattern.
#[derive(Default)]
struct Attempt<'a> {
    /// The names whose values are on the stack, from the top down.
    captures: NameSet<'a>,
    /// How many working values lie above the captures, not counting the current subject.
    working: usize,
    /// At each index, where to go to drop that many values and fail.
    failures: Vec<Label>,
}

fn is_wildcard(pattern: &Pattern) -> bool {
    matches!(pattern.kind, PatternKind::MatchAs { name: None, .. } | PatternKind::MatchStar { name: None })
}

impl<'a> Generator<'a, '_> {
    pub(super) fn match_statement(&mut self, subject: ExprRef<'a>, cases: &'a [MatchCase<'a>]) -> Result {
        self.expression(subject)?;
        let end = self.label();
        let (tested, default) = match cases {
            [tested @ .., last] if !tested.is_empty() && is_wildcard(last.pattern) => (tested, Some(last)),
            _ => (cases, None),
        };
        for (index, case) in tested.iter().enumerate() {
            let span = case.pattern.span;
            let keeps_subject = index + 1 < tested.len();
            if keeps_subject {
                self.copy(1, span);
            }
            let mut attempt = Attempt::default();
            self.pattern(case.pattern, case.guard.is_some() || index + 1 == cases.len(), &mut attempt)?;
            attempt.captures.iter().for_each(|name| self.store(name, span));
            if let Some(guard) = case.guard {
                let failure = self.failure(&mut attempt, 0);
                self.jump_if(guard, false, failure)?;
            }
            if keeps_subject {
                self.unit.code.push(Opcode::PopTop, 0, NEXT_LOCATION);
            }
            self.statements(case.body)?;
            self.jump(Opcode::Jump, end, NOWHERE);
            self.bind_failures(&attempt, span);
        }
        if let Some(case) = default {
            self.emit(Opcode::Nop, case.pattern.span);
            case.guard.iter().try_for_each(|guard| self.jump_if(guard, false, end))?;
            self.statements(case.body)?;
        }
        self.bind(end);
        Ok(())
    }

    fn failure(&mut self, attempt: &mut Attempt, dropped: usize) -> Label {
        while attempt.failures.len() <= dropped {
            attempt.failures.push(self.label());
        }
        attempt.failures[dropped]
    }

    fn fail_with(&mut self, op: Opcode, attempt: &mut Attempt, span: Span) {
        let failure = self.failure(attempt, attempt.working + attempt.captures.len());
        self.jump(op, failure, span);
    }

    /// Fails unless the top of the stack is true.
    fn require(&mut self, attempt: &mut Attempt, span: Span) {
        self.fail_with(Opcode::PopJumpIfFalse, attempt, span);
    }

    fn require_length(&mut self, op: CmpOperator, length: usize, attempt: &mut Attempt, span: Span) {
        self.emit(Opcode::GetLen, span);
        self.load_count(length, span);
        self.compare(op, span);
        self.require(attempt, span);
    }

    fn bind_failures(&mut self, attempt: &Attempt, span: Span) {
        for (dropped, &label) in attempt.failures.iter().enumerate().rev() {
            self.bind(label);
            if dropped > 0 {
                self.emit(Opcode::PopTop, span);
            }
        }
    }

    fn capture(&mut self, name: Option<&'a str>, attempt: &mut Attempt<'a>, span: Span) -> Result {
        match name {
            Some(name) => self.capture_under(name, attempt.working + attempt.captures.len() + 1, attempt, span)?,
            None => self.emit(Opcode::PopTop, span),
        }
        Ok(())
    }

    fn capture_under(&mut self, name: &'a str, depth: usize, attempt: &mut Attempt<'a>, span: Span) -> Result {
        if !attempt.captures.insert(name) {
            return error(span, format!("multiple assignments to name '{name}' in pattern"));
        }
        self.sink(depth, span);
        Ok(())
    }

    /// `may_be_irrefutable` is false where a pattern that always matches would hide later ones.
    fn pattern(&mut self, pattern: &'a Pattern<'a>, may_be_irrefutable: bool, attempt: &mut Attempt<'a>) -> Result {
        let span = pattern.span;
        self.diagnostics.stack.check(span)?;
        match pattern.kind {
            PatternKind::MatchValue { value } => {
                let value = self.preprocessor.pattern_literal(value);
                if !matches!(value.kind, ExprKind::Constant { .. } | ExprKind::Attribute { .. }) {
                    return error(span, "patterns may only match literals and attribute lookups");
                }
                self.expression(value)?;
                self.compare(CmpOperator::Eq, span);
                self.emit(Opcode::ToBool, span);
                self.require(attempt, span);
                Ok(())
            }
            PatternKind::MatchSingleton { ref value } => {
                self.load_literal(value, span);
                self.compare(CmpOperator::Is, span);
                self.require(attempt, span);
                Ok(())
            }
            PatternKind::MatchAs { pattern: None, name } if !may_be_irrefutable => match name {
                Some(name) => error(span, format!("name capture '{name}' makes remaining patterns unreachable")),
                None => error(span, "wildcard makes remaining patterns unreachable"),
            },
            PatternKind::MatchAs { pattern: None, name } | PatternKind::MatchStar { name } => {
                self.capture(name, attempt, span)
            }
            PatternKind::MatchAs { pattern: Some(inner), name } => {
                self.copy(1, span);
                attempt.working += 1;
                self.pattern(inner, may_be_irrefutable, attempt)?;
                attempt.working -= 1;
                self.capture(name, attempt, span)
            }
            PatternKind::MatchSequence { patterns } => self.sequence_pattern(patterns, attempt, span),
            PatternKind::MatchMapping { keys, patterns, rest } => {
                self.mapping_pattern(keys, patterns, rest, attempt, span)
            }
            PatternKind::MatchClass { cls, patterns, kwd_attrs, kwd_patterns } => {
                if let Some(index) = first_repeat(kwd_attrs.iter().copied().map(Some)) {
                    let message = format!("attribute name repeated in class pattern: {}", kwd_attrs[index]);
                    return error(kwd_patterns[index].span, message);
                }
                self.expression(cls)?;
                self.load_constant(constants::strings(kwd_attrs.iter().copied()), span);
                self.emit_count(Opcode::MatchClass, patterns.len(), span);
                self.unpack_found(patterns.len() + kwd_patterns.len(), attempt, span);
                for inner in patterns.iter().chain(kwd_patterns) {
                    attempt.working -= 1;
                    match is_wildcard(inner) {
                        true => self.emit(Opcode::PopTop, span),
                        false => self.pattern(inner, true, attempt)?,
                    }
                }
                Ok(())
            }
            PatternKind::MatchOr { patterns } => self.or_pattern(patterns, may_be_irrefutable, attempt, span),
        }
    }

    /// Fails if the top of the stack is `None`, and otherwise unpacks that tuple into `count` working values.
    fn unpack_found(&mut self, count: usize, attempt: &mut Attempt, span: Span) {
        self.copy(1, span);
        self.load_none(span);
        self.compare(CmpOperator::IsNot, span);
        attempt.working += 1;
        self.require(attempt, span);
        self.emit_count(Opcode::UnpackSequence, count, span);
        attempt.working = attempt.working - 1 + count;
    }

    /// Matches each of `patterns` against one working value.
    fn subpatterns(&mut self, patterns: &'a [Pattern<'a>], attempt: &mut Attempt<'a>) -> Result {
        patterns.iter().try_for_each(|pattern| {
            attempt.working -= 1;
            self.pattern(pattern, true, attempt)
        })
    }

    fn sequence_pattern(&mut self, patterns: &'a [Pattern<'a>], attempt: &mut Attempt<'a>, span: Span) -> Result {
        let count = patterns.len();
        let mut stars = (0..count).filter(|&index| matches!(patterns[index].kind, PatternKind::MatchStar { .. }));
        let star = stars.next();
        if stars.next().is_some() {
            return error(span, "multiple starred names in sequence pattern");
        }
        attempt.working += 1;
        self.emit(Opcode::MatchSequence, span);
        self.require(attempt, span);
        if star.is_none() {
            self.require_length(CmpOperator::Eq, count, attempt, span);
        } else if count > 1 {
            self.require_length(CmpOperator::GtE, count - 1, attempt, span);
        }
        if !patterns.iter().all(is_wildcard) && !star.is_some_and(|star| is_wildcard(&patterns[star])) {
            self.unpack(count, star, "sequence pattern", span)?;
            attempt.working += count - 1;
            return self.subpatterns(patterns, attempt);
        }
        // With `*_` there is no list to build, so the wanted items are fetched by index.
        for (index, pattern) in patterns.iter().enumerate().filter(|(_, pattern)| !is_wildcard(pattern)) {
            self.copy(1, span);
            if Some(index) < star {
                self.load_count(index, span);
            } else {
                self.emit(Opcode::GetLen, span);
                self.load_count(count - index, span);
                self.emit_arg(Opcode::BinaryOp, BinaryOp::Subtract as u32, span);
            }
            self.emit_arg(Opcode::BinaryOp, BinaryOp::Subscr as u32, span);
            self.pattern(pattern, true, attempt)?;
        }
        attempt.working -= 1;
        self.emit(Opcode::PopTop, span);
        Ok(())
    }

    fn mapping_pattern(
        &mut self,
        keys: Exprs<'a>,
        patterns: &'a [Pattern<'a>],
        rest: Option<&'a str>,
        attempt: &mut Attempt<'a>,
        span: Span,
    ) -> Result {
        attempt.working += 1;
        self.emit(Opcode::MatchMapping, span);
        self.require(attempt, span);
        if !keys.is_empty() {
            self.require_length(CmpOperator::GtE, keys.len(), attempt, span);
        } else if rest.is_none() {
            attempt.working -= 1;
            self.emit(Opcode::PopTop, span);
            return Ok(());
        }
        self.mapping_keys(keys, span)?;
        attempt.working += 1;
        self.emit(Opcode::MatchKeys, span);
        self.unpack_found(keys.len(), attempt, span);
        self.subpatterns(patterns, attempt)?;
        attempt.working -= 2;
        if rest.is_none() {
            self.emit_all(&[Opcode::PopTop; 2], span);
            return Ok(());
        }
        // The rest is a copy of the subject without the keys.
        self.emit(Opcode::BuildMap, span);
        self.swap(3, span);
        self.emit_arg(Opcode::DictUpdate, 2, span);
        self.emit_count(Opcode::UnpackSequence, keys.len(), span);
        for remaining in (1..=keys.len()).rev() {
            self.copy(remaining + 1, span);
            self.swap(2, span);
            self.emit(Opcode::DeleteSubscr, span);
        }
        self.capture(rest, attempt, span)
    }

    fn mapping_keys(&mut self, keys: Exprs<'a>, span: Span) -> Result {
        let mut seen = FxHashSet::default();
        for key in keys {
            let key = self.preprocessor.pattern_literal(key);
            match &key.kind {
                ExprKind::Attribute { .. } => {}
                ExprKind::Constant { value, .. } => {
                    if !seen.insert(constants::equality_key(&constants::from_literal(value))) {
                        let text = String::from_utf8_lossy(&krait_syntax::unparse(key)).into_owned();
                        return error(span, format!("mapping pattern checks duplicate key ({text})"));
                    }
                }
                _ => return error(span, "mapping pattern keys may only match literals and attribute lookups"),
            }
            self.expression(key)?;
        }
        self.emit_count(Opcode::BuildTuple, keys.len(), span);
        Ok(())
    }

    fn or_pattern(
        &mut self,
        alternatives: &'a [Pattern<'a>],
        may_be_irrefutable: bool,
        attempt: &mut Attempt<'a>,
        span: Span,
    ) -> Result {
        let matched = self.label();
        let mut names = NameSet::default();
        for (index, alternative) in alternatives.iter().enumerate() {
            let mut inner = Attempt::default();
            self.copy(1, alternative.span);
            self.pattern(alternative, may_be_irrefutable && index + 1 == alternatives.len(), &mut inner)?;
            if index == 0 {
                names.clone_from(&inner.captures);
            } else if names != inner.captures {
                return error(span, "alternative patterns bind different names");
            }
            self.reorder_captures(&inner.captures, &names, alternative.span);
            self.jump(Opcode::Jump, matched, alternative.span);
            self.bind_failures(&inner, alternative.span);
        }
        self.emit(Opcode::PopTop, span);
        self.fail_with(Opcode::Jump, attempt, span);

        // The new captures go below the subject, the working values and the earlier captures.
        self.bind(matched);
        let depth = names.len() + 1 + attempt.working + attempt.captures.len();
        names.iter().try_for_each(|name| self.capture_under(name, depth, attempt, span))?;
        self.emit(Opcode::PopTop, span);
        Ok(())
    }

    /// Puts the values on the stack in the order of `wanted`, starting with the deepest.
    fn reorder_captures(&mut self, actual: &NameSet<'a>, wanted: &NameSet<'a>, span: Span) {
        let mut order: Vec<_> = actual.iter().collect();
        for name in wanted.iter().rev() {
            let depth = order.len();
            if let Some(position) = order[..depth - 1].iter().position(|&other| other == name) {
                order.rotate_left(position + 1);
                (0..=position).for_each(|_| self.sink(depth, span));
            }
            order.pop();
        }
    }
}
