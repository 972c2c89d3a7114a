//! Tuples, lists, sets, dictionaries, f-strings and t-strings; and unpacking into a tuple or list of targets.

use krait_bytecode::{Conversion, Intrinsic1, Opcode};
use krait_syntax::ast::{Constant, ExprContext, ExprKind, ExprRef, Exprs, Span};

use super::Generator;
use crate::diagnostics::error;
use crate::{Result, STACK_GUIDELINE};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Display {
    Tuple,
    List,
    Set,
}

/// What follows the star, if `expr` has one.
pub fn starred<'a>(expr: ExprRef<'a>) -> Option<ExprRef<'a>> {
    match expr.kind {
        ExprKind::Starred { value, .. } => Some(value),
        _ => None,
    }
}

pub fn any_starred(exprs: &[ExprRef]) -> bool {
    exprs.iter().any(|expr| starred(expr).is_some())
}

fn conversion_number(letter: i32, span: Span) -> Result<u32> {
    let named = |conversion: &&Conversion| i32::from(conversion.text().as_bytes()[0]) == letter;
    match Conversion::ALL.iter().find(named) {
        Some(&conversion) => Ok(conversion as u32),
        None if letter == -1 => Ok(0),
        None => error(span, format!("Unrecognized conversion character {letter}")),
    }
}

impl<'a> Generator<'a, '_> {
    pub(super) fn sequence(&mut self, kind: Display, items: Exprs<'a>, context: ExprContext, span: Span) -> Result {
        match context {
            ExprContext::Load => self.display(kind, 0, items, span),
            ExprContext::Del => self.expressions(items),
            ExprContext::Store => {
                let mut stars = (0..items.len()).filter(|&index| starred(items[index]).is_some());
                self.unpack(items.len(), stars.next(), "assignment", span)?;
                if stars.next().is_some() {
                    return error(span, "multiple starred expressions in assignment");
                }
                items.iter().try_for_each(|&item| self.expression(starred(item).unwrap_or(item)))
            }
        }
    }

    /// Replaces the top of the stack by `count` values, of which that at `star` is a list of the surplus.
    pub(super) fn unpack(&mut self, count: usize, star: Option<usize>, construct: &str, span: Span) -> Result {
        match star.map(|before| (before, count - before - 1)) {
            None => self.emit_count(Opcode::UnpackSequence, count, span),
            Some((before @ ..0x100, after @ ..0x7f_ffff)) => {
                self.emit_count(Opcode::UnpackEx, before | after << 8, span)
            }
            Some(_) => return error(span, format!("too many expressions in star-unpacking {construct}")),
        }
        Ok(())
    }

    /// Builds a collection from `pushed` values that are on the stack, and then `items`.
    pub(super) fn display(&mut self, kind: Display, pushed: usize, items: &[ExprRef<'a>], span: Span) -> Result {
        let (build, add, extend) = match kind {
            Display::Set => (Opcode::BuildSet, Opcode::SetAdd, Opcode::SetUpdate),
            _ => (Opcode::BuildList, Opcode::ListAppend, Opcode::ListExtend),
        };
        let direct = match pushed + items.len() {
            ..=STACK_GUIDELINE => items.iter().take_while(|item| starred(item).is_none()).count(),
            _ => 0,
        };
        self.expressions(&items[..direct])?;
        if kind == Display::Tuple && direct == items.len() {
            self.emit_count(Opcode::BuildTuple, pushed + direct, span);
            return Ok(());
        }
        self.emit_count(build, pushed + direct, span);
        for &item in &items[direct..] {
            self.expression(starred(item).unwrap_or(item))?;
            self.emit_arg(if starred(item).is_some() { extend } else { add }, 1, span);
        }
        if kind == Display::Tuple {
            self.emit_arg(Opcode::CallIntrinsic1, Intrinsic1::ListToTuple as u32, span);
        }
        Ok(())
    }

    pub(super) fn dict(&mut self, keys: &'a [Option<ExprRef<'a>>], values: Exprs<'a>, span: Span) -> Result {
        const MAX_RUN: usize = STACK_GUIDELINE / 2 + 2;
        if keys.first().is_none_or(Option::is_none) {
            self.emit(Opcode::BuildMap, span);
        }
        let mut start = 0;
        while start < keys.len() {
            let run = keys[start..].iter().take(MAX_RUN).take_while(|key| key.is_some()).count();
            if run == 0 {
                self.expression(values[start])?;
            } else {
                self.pairs(run, span, span, |this, index| {
                    keys[start + index].iter().try_for_each(|key| this.expression(key))?;
                    this.expression(values[start + index])
                })?;
            }
            if start > 0 || run == 0 {
                self.emit_arg(Opcode::DictUpdate, 1, span);
            }
            start += run.max(1);
        }
        Ok(())
    }

    /// Builds a dictionary of `count` items, whose keys and values `pair` pushes. If there are too many for the stack,
    /// they are added one at a time at `stepwise_span`.
    pub(super) fn pairs(
        &mut self,
        count: usize,
        span: Span,
        stepwise_span: Span,
        pair: impl Fn(&mut Self, usize) -> Result,
    ) -> Result {
        if count * 2 <= STACK_GUIDELINE {
            (0..count).try_for_each(|index| pair(self, index))?;
            self.emit_count(Opcode::BuildMap, count, span);
            return Ok(());
        }
        self.emit(Opcode::BuildMap, stepwise_span);
        for index in 0..count {
            pair(self, index)?;
            self.emit_arg(Opcode::MapAdd, 1, stepwise_span);
        }
        Ok(())
    }

    pub(super) fn joined_string(&mut self, parts: Exprs<'a>, span: Span) -> Result {
        match parts.len() {
            0 => self.load_constant("".into(), span),
            1 => self.expressions(parts)?,
            2..=STACK_GUIDELINE => {
                self.expressions(parts)?;
                self.emit_count(Opcode::BuildString, parts.len(), span);
            }
            _ => {
                self.load_constant("".into(), span);
                self.emit_flagged_name(Opcode::LoadAttr, "join", 1, span);
                self.display(Display::List, 0, parts, span)?;
                self.emit_arg(Opcode::Call, 1, span);
            }
        }
        Ok(())
    }

    pub(super) fn formatted_value(
        &mut self,
        value: ExprRef<'a>,
        conversion: i32,
        spec: Option<ExprRef<'a>>,
        span: Span,
    ) -> Result {
        self.expression(value)?;
        if let number @ 1.. = conversion_number(conversion, span)? {
            self.emit_arg(Opcode::ConvertValue, number, span);
        }
        self.expressions(spec.as_slice())?;
        self.emit(if spec.is_some() { Opcode::FormatWithSpec } else { Opcode::FormatSimple }, span);
        Ok(())
    }

    /// A template has a string, perhaps empty, on each side of each interpolation.
    pub(super) fn template_string(&mut self, parts: Exprs<'a>, span: Span) -> Result {
        let is_interpolation = |part: &ExprRef| matches!(part.kind, ExprKind::Interpolation { .. });
        let mut strings = 0;
        for run in parts.split(is_interpolation) {
            if run.is_empty() {
                self.load_constant("".into(), span);
            }
            self.expressions(run)?;
            strings += run.len().max(1);
        }
        self.emit_count(Opcode::BuildTuple, strings, span);
        let interpolations: Vec<_> = parts.iter().copied().filter(is_interpolation).collect();
        self.expressions(&interpolations)?;
        self.emit_count(Opcode::BuildTuple, interpolations.len(), span);
        self.emit(Opcode::BuildTemplate, span);
        Ok(())
    }

    pub(super) fn interpolation(
        &mut self,
        value: ExprRef<'a>,
        source: &Constant,
        conversion: i32,
        spec: Option<ExprRef<'a>>,
        span: Span,
    ) -> Result {
        self.expression(value)?;
        self.load_literal(source, span);
        self.expressions(spec.as_slice())?;
        let operands = 2 + u32::from(spec.is_some());
        self.emit_arg(Opcode::BuildInterpolation, conversion_number(conversion, span)? << 2 | operands, span);
        Ok(())
    }
}
