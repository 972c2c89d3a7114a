//! Writing an expression back as source, which is how `from __future__ import annotations` stores annotations.

use krait_text::unicode::is_printable;

use crate::ast::{
    Arg, Arguments, BoolOperator, CmpOperator, Comprehension, Constant, Expr, ExprKind, ExprRef, Exprs, Keyword,
    Operator, UnaryOperator,
};

/// The source of `expr`, in the encoding of [`Constant::Str`].
pub fn unparse(expr: &Expr) -> Vec<u8> {
    let mut writer = Writer::default();
    writer.expr(expr, TEST);
    writer.out
}

/// How tightly an expression binds; it gets parentheses in a place that needs a higher level.
type Level = u8;
const TUPLE: Level = 0;
const TEST: Level = 1;
const OR: Level = 2;
const AND: Level = 3;
const NOT: Level = 4;
const COMPARISON: Level = 5;
const BIT_OR: Level = 6;
const BIT_XOR: Level = 7;
const BIT_AND: Level = 8;
const SHIFT: Level = 9;
const SUM: Level = 10;
const TERM: Level = 11;
const FACTOR: Level = 12;
const POWER: Level = 13;
const AWAIT: Level = 14;
const ATOM: Level = 15;

fn binary_operator(op: Operator) -> (&'static str, Level) {
    match op {
        Operator::Add => (" + ", SUM),
        Operator::Sub => (" - ", SUM),
        Operator::Mult => (" * ", TERM),
        Operator::MatMult => (" @ ", TERM),
        Operator::Div => (" / ", TERM),
        Operator::Mod => (" % ", TERM),
        Operator::FloorDiv => (" // ", TERM),
        Operator::Pow => (" ** ", POWER),
        Operator::LShift => (" << ", SHIFT),
        Operator::RShift => (" >> ", SHIFT),
        Operator::BitOr => (" | ", BIT_OR),
        Operator::BitXor => (" ^ ", BIT_XOR),
        Operator::BitAnd => (" & ", BIT_AND),
    }
}

fn unary_operator(op: UnaryOperator) -> &'static str {
    match op {
        UnaryOperator::Invert => "~",
        UnaryOperator::Not => "not ",
        UnaryOperator::UAdd => "+",
        UnaryOperator::USub => "-",
    }
}

fn comparison_operator(op: CmpOperator) -> &'static str {
    match op {
        CmpOperator::Eq => " == ",
        CmpOperator::NotEq => " != ",
        CmpOperator::Lt => " < ",
        CmpOperator::LtE => " <= ",
        CmpOperator::Gt => " > ",
        CmpOperator::GtE => " >= ",
        CmpOperator::Is => " is ",
        CmpOperator::IsNot => " is not ",
        CmpOperator::In => " in ",
        CmpOperator::NotIn => " not in ",
    }
}

fn level_of(expr: &Expr) -> Level {
    match expr.kind {
        ExprKind::Tuple { elts: [_, ..], .. } | ExprKind::NamedExpr { .. } => TUPLE,
        ExprKind::Lambda { .. } | ExprKind::IfExp { .. } => TEST,
        ExprKind::BoolOp { op: BoolOperator::Or, .. } => OR,
        ExprKind::BoolOp { op: BoolOperator::And, .. } => AND,
        ExprKind::UnaryOp { op: UnaryOperator::Not, .. } => NOT,
        ExprKind::Compare { .. } => COMPARISON,
        ExprKind::BinOp { op, .. } => binary_operator(op).1,
        ExprKind::UnaryOp { .. } => FACTOR,
        ExprKind::Await { .. } => AWAIT,
        _ => ATOM,
    }
}

/// The code points of UTF-8 that may hold surrogates.
fn code_points(text: &[u8]) -> impl Iterator<Item = u32> {
    text.chunk_by(|_, next| next & 0xc0 == 0x80).map(|bytes| {
        let first = u32::from(bytes[0]) & (0x7f >> bytes[0].leading_ones().min(7));
        bytes[1..].iter().fold(first, |code, byte| (code << 6) | u32::from(byte & 0x3f))
    })
}

/// A float as source: infinity is a literal too large to be finite.
fn float_source(value: f64) -> String {
    krait_numeric::float::repr(value).replace("inf", "1e309")
}

#[derive(Default)]
struct Writer {
    out: Vec<u8>,
}

impl Writer {
    fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    /// Writes `prefix` and then `expr`, if there is one.
    fn prefixed<'a>(&mut self, prefix: &str, expr: impl Into<Option<ExprRef<'a>>>, level: Level) {
        if let Some(expr) = expr.into() {
            self.text(prefix);
            self.expr(expr, level);
        }
    }

    fn separated<T>(&mut self, separator: &str, items: impl IntoIterator<Item = T>, write: impl Fn(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            self.text(if index > 0 { separator } else { "" });
            write(self, item);
        }
    }

    fn elements(&mut self, open: &str, elts: Exprs, close: &str) {
        self.text(open);
        self.separated(", ", elts, |writer, elt| writer.expr(elt, TEST));
        self.text(close);
    }

    fn expr(&mut self, expr: &Expr, place: Level) {
        let level = level_of(expr);
        self.text(if level < place { "(" } else { "" });
        self.bare_expr(expr, level);
        self.text(if level < place { ")" } else { "" });
    }

    fn bare_expr(&mut self, expr: &Expr, level: Level) {
        match expr.kind {
            ExprKind::BoolOp { op, values } => {
                let word = if op == BoolOperator::And { " and " } else { " or " };
                self.separated(word, values, |writer, value| writer.expr(value, level + 1));
            }
            ExprKind::NamedExpr { target, value } => {
                self.expr(target, ATOM);
                self.prefixed(" := ", value, ATOM);
            }
            ExprKind::BinOp { left, op, right } => {
                let groups_right = op == Operator::Pow;
                self.expr(left, level + Level::from(groups_right));
                self.prefixed(binary_operator(op).0, right, level + Level::from(!groups_right));
            }
            ExprKind::UnaryOp { op, operand } => self.prefixed(unary_operator(op), operand, level),
            ExprKind::Lambda { args, body } => {
                self.text(if args.posonlyargs.is_empty() && args.args.is_empty() { "lambda" } else { "lambda " });
                self.parameters(args);
                self.prefixed(": ", body, TEST);
            }
            ExprKind::IfExp { test, body, orelse } => {
                self.expr(body, OR);
                self.prefixed(" if ", test, OR);
                self.prefixed(" else ", orelse, TEST);
            }
            ExprKind::Dict { keys, values } => self.dict(keys, values),
            ExprKind::Set { elts: [] } => self.text("{*()}"),
            ExprKind::Set { elts } => self.elements("{", elts, "}"),
            ExprKind::List { elts, .. } => self.elements("[", elts, "]"),
            ExprKind::Tuple { elts: [], .. } => self.text("()"),
            ExprKind::Tuple { elts, .. } => self.elements("", elts, if elts.len() == 1 { "," } else { "" }),
            ExprKind::ListComp { elt, generators } => self.comprehension("[", elt, generators, "]"),
            ExprKind::SetComp { elt, generators } => self.comprehension("{", elt, generators, "}"),
            ExprKind::GeneratorExp { elt, generators } => self.comprehension("(", elt, generators, ")"),
            ExprKind::DictComp { key, value, generators } => {
                self.prefixed("{", key, TEST);
                self.comprehension(": ", value, generators, "}");
            }
            ExprKind::Await { value } => self.prefixed("await ", value, ATOM),
            ExprKind::Yield { value: None } => self.text("(yield)"),
            ExprKind::Yield { value: Some(value) } => self.elements("(yield ", &[value], ")"),
            ExprKind::YieldFrom { value } => self.elements("(yield from ", &[value], ")"),
            ExprKind::Compare { left, ops, comparators } => {
                self.expr(left, BIT_OR);
                for (&op, &right) in ops.iter().zip(comparators) {
                    self.prefixed(comparison_operator(op), right, BIT_OR);
                }
            }
            ExprKind::Call { func, args, keywords } => self.call(func, args, keywords),
            ExprKind::FormattedValue { .. } | ExprKind::Interpolation { .. } => self.template_part(expr),
            ExprKind::JoinedStr { values } => self.template("f", values),
            ExprKind::TemplateStr { values } => self.template("t", values),
            ExprKind::Constant { value: Constant::Ellipsis, .. } => self.text("..."),
            ExprKind::Constant { ref value, kind } => {
                self.text(kind.map_or("", |kind| kind.0));
                self.constant(value);
            }
            ExprKind::Attribute { value, attr, .. } => {
                self.expr(value, ATOM);
                let is_integer =
                    matches!(value.kind, ExprKind::Constant { value: Constant::Int(_) | Constant::BigInt { .. }, .. });
                self.text(if is_integer { " ." } else { "." });
                self.text(attr);
            }
            ExprKind::Subscript { value, slice, .. } => {
                self.expr(value, ATOM);
                self.prefixed("[", slice, TUPLE);
                self.text("]");
            }
            ExprKind::Starred { value, .. } => self.prefixed("*", value, BIT_OR),
            ExprKind::Name { id, .. } => self.text(id),
            ExprKind::Slice { lower, upper, step } => {
                self.prefixed("", lower, TEST);
                self.text(":");
                self.prefixed("", upper, TEST);
                self.prefixed(":", step, TEST);
            }
        }
    }

    fn dict(&mut self, keys: &[Option<ExprRef>], values: Exprs) {
        self.text("{");
        self.separated(", ", keys.iter().zip(values), |writer, (&key, &value)| match key {
            Some(key) => {
                writer.expr(key, TEST);
                writer.prefixed(": ", value, TEST);
            }
            None => writer.prefixed("**", value, BIT_OR),
        });
        self.text("}");
    }

    fn comprehension(&mut self, open: &str, element: ExprRef, clauses: &[Comprehension], close: &str) {
        self.prefixed(open, element, TEST);
        for clause in clauses {
            self.prefixed(if clause.is_async { " async for " } else { " for " }, clause.target, TUPLE);
            self.prefixed(" in ", clause.iter, OR);
            for &condition in clause.ifs {
                self.prefixed(" if ", condition, OR);
            }
        }
        self.text(close);
    }

    fn call(&mut self, func: ExprRef, args: Exprs, keywords: &[Keyword]) {
        self.expr(func, ATOM);
        if let ([generator @ Expr { kind: ExprKind::GeneratorExp { .. }, .. }], []) = (args, keywords) {
            return self.expr(generator, ATOM);
        }
        self.elements("(", args, if args.is_empty() || keywords.is_empty() { "" } else { ", " });
        self.separated(", ", keywords, |writer, keyword| {
            writer.text(keyword.arg.unwrap_or_default());
            writer.prefixed(if keyword.arg.is_some() { "=" } else { "**" }, keyword.value, TEST);
        });
        self.text(")");
    }

    #[inline(never)]
    fn parameters(&mut self, args: &Arguments) {
        let required = (args.posonlyargs.len() + args.args.len()).saturating_sub(args.defaults.len());
        let defaults = std::iter::repeat_n(None, required).chain(args.defaults.iter().copied().map(Some));
        let positional = args.posonlyargs.iter().chain(args.args).zip(defaults);
        let mut items: Vec<(&str, Option<&Arg>, _)> =
            positional.map(|(arg, default)| ("", Some(arg), default)).collect();
        if !args.posonlyargs.is_empty() {
            items.insert(args.posonlyargs.len(), ("/", None, None));
        }
        if args.vararg.is_some() || !args.kwonlyargs.is_empty() {
            items.push(("*", args.vararg, None));
        }
        items.extend(args.kwonlyargs.iter().zip(args.kw_defaults).map(|(arg, &default)| ("", Some(arg), default)));
        items.extend(args.kwarg.map(|arg| ("**", Some(arg), None)));
        self.separated(", ", items, |writer, (marker, arg, default)| {
            writer.text(marker);
            writer.text(arg.map_or("", |arg| arg.arg));
            writer.prefixed(": ", arg.and_then(|arg| arg.annotation), TEST);
            writer.prefixed("=", default, TEST);
        });
    }

    #[inline(never)]
    fn template(&mut self, prefix: &str, parts: Exprs) {
        let mut body = Writer::default();
        parts.iter().for_each(|part| body.template_part(part));
        self.text(prefix);
        self.quoted(&body.out, false);
    }

    #[inline(never)]
    fn template_part(&mut self, part: &Expr) {
        match part.kind {
            ExprKind::Constant { value: Constant::Str(text), .. } => {
                for &byte in text {
                    self.out.extend(std::iter::repeat_n(byte, if matches!(byte, b'{' | b'}') { 2 } else { 1 }));
                }
            }
            ExprKind::JoinedStr { values } | ExprKind::TemplateStr { values } => {
                values.iter().for_each(|part| self.template_part(part));
            }
            ExprKind::Interpolation { str: Constant::Str(code), conversion, format_spec, .. } => {
                self.field(code, conversion, format_spec);
            }
            ExprKind::FormattedValue { value, conversion, format_spec }
            | ExprKind::Interpolation { value, conversion, format_spec, .. } => {
                let mut code = Writer::default();
                code.expr(value, OR);
                self.field(&code.out, conversion, format_spec);
            }
            _ => self.field(&unparse(part), -1, None),
        }
    }

    fn field(&mut self, code: &[u8], conversion: i32, format_spec: Option<ExprRef>) {
        self.text(if code.starts_with(b"{") { "{ " } else { "{" });
        self.out.extend_from_slice(code);
        if let Ok(letter @ 0..0x80) = u8::try_from(conversion) {
            self.out.extend([b'!', letter]);
        }
        if let Some(format_spec) = format_spec {
            self.text(":");
            self.template_part(format_spec);
        }
        self.text("}");
    }

    #[inline(never)]
    fn constant(&mut self, value: &Constant) {
        match *value {
            Constant::None => self.text("None"),
            Constant::Ellipsis => self.text("Ellipsis"),
            Constant::Bool(value) => self.text(if value { "True" } else { "False" }),
            Constant::Int(_) | Constant::BigInt { .. } => {
                self.text(&value.to_integer().unwrap_or_default().to_string())
            }
            Constant::Float(value) => self.text(&float_source(value)),
            Constant::Complex { real, imag } => {
                let [left, right] = [real, imag].map(|part| float_source(part).trim_end_matches(".0").to_owned());
                let sign = if right.starts_with('-') { "" } else { "+" };
                self.text(&if left == "0" { format!("{right}j") } else { format!("({left}{sign}{right}j)") });
            }
            Constant::Str(text) => self.quoted(text, false),
            Constant::Bytes(bytes) => self.quoted(bytes, true),
            Constant::Tuple(items) => self.constants("(", items, if items.len() == 1 { ",)" } else { ")" }),
            Constant::FrozenSet([]) => self.text("frozenset()"),
            Constant::FrozenSet(items) => self.constants("frozenset({", items, "})"),
        }
    }

    fn constants(&mut self, open: &str, items: &[Constant], close: &str) {
        self.text(open);
        self.separated(", ", items, Self::constant);
        self.text(close);
    }

    /// Writes the `repr` of a string or, if `is_bytes` is set, of a bytes object.
    fn quoted(&mut self, content: &[u8], is_bytes: bool) {
        let quote = if content.contains(&b'\'') && !content.contains(&b'"') { '"' } else { '\'' };
        let codes: Vec<u32> =
            if is_bytes { content.iter().map(|&byte| byte.into()).collect() } else { code_points(content).collect() };
        let mut text = format!("{}{quote}", if is_bytes { "b" } else { "" });
        for code in codes {
            match char::from_u32(code) {
                Some(c) if c == quote || c == '\\' => text.extend(['\\', c]),
                Some(c @ ('\t' | '\n' | '\r')) => text.extend(c.escape_default()),
                Some(c) if is_printable(code) && (c.is_ascii() || !is_bytes) => text.push(c),
                _ if code <= 0xff => text += &format!("\\x{code:02x}"),
                _ if code <= 0xffff => text += &format!("\\u{code:04x}"),
                _ => text += &format!("\\U{code:08x}"),
            }
        }
        text.push(quote);
        self.text(&text);
    }
}
