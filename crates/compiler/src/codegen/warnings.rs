//! `SyntaxWarning`s for code that is valid but almost certainly a mistake.

use krait_syntax::ast::{CmpOperator, Constant, ExprKind, ExprRef, Exprs, Span};

use super::Generator;

const TEMPLATE: &str = "string.templatelib.Template";

impl<'a> Generator<'a, '_> {
    fn warn(&mut self, span: Span, message: String) {
        if self.repeats == 0 {
            self.diagnostics.warn(span, message);
        }
    }

    /// The name of the type of `expr`, if its syntax shows it.
    fn evident_type(&self, expr: ExprRef<'a>) -> Option<&'static str> {
        Some(match self.preprocessor.expression(expr).kind {
            ExprKind::Tuple { .. } => "tuple",
            ExprKind::List { .. } | ExprKind::ListComp { .. } => "list",
            ExprKind::Dict { .. } | ExprKind::DictComp { .. } => "dict",
            ExprKind::Set { .. } | ExprKind::SetComp { .. } => "set",
            ExprKind::GeneratorExp { .. } => "generator",
            ExprKind::Lambda { .. } => "function",
            ExprKind::JoinedStr { .. } | ExprKind::FormattedValue { .. } => "str",
            ExprKind::TemplateStr { .. } | ExprKind::Interpolation { .. } => TEMPLATE,
            ExprKind::Constant { value, .. } => match value {
                Constant::None => "NoneType",
                Constant::Ellipsis => "ellipsis",
                Constant::Bool(_) => "bool",
                Constant::Int(_) | Constant::BigInt { .. } => "int",
                Constant::Float(_) => "float",
                Constant::Complex { .. } => "complex",
                Constant::Str(_) => "str",
                Constant::Bytes(_) => "bytes",
                Constant::Tuple(_) => "tuple",
                Constant::FrozenSet(_) => "frozenset",
            },
            _ => return None,
        })
    }

    pub(super) fn check_callee(&mut self, callee: ExprRef<'a>) {
        if let Some(name) = self.evident_type(callee).filter(|&name| name != "function") {
            self.warn(callee.span, format!("'{name}' object is not callable; perhaps you missed a comma?"));
        }
    }

    pub(super) fn check_subscript(&mut self, container: ExprRef<'a>, key: ExprRef<'a>) {
        let problem = match self.evident_type(container) {
            None | Some("dict") => return,
            Some(name @ ("str" | "bytes" | "tuple" | "list")) => match self.evident_type(key) {
                None | Some("int" | "bool") => return,
                Some(key) => format!("{name} indices must be integers or slices, not {key}"),
            },
            Some(name) => format!("'{name}' object is not subscriptable"),
        };
        self.warn(container.span, format!("{problem}; perhaps you missed a comma?"));
    }

    /// The type of `expr` if it is a literal whose identity means nothing.
    fn arbitrary_identity(&self, expr: ExprRef<'a>) -> Option<&'static str> {
        let is_literal = match expr.kind {
            ExprKind::Tuple { elts, .. } => elts.iter().all(|item| self.literal(item).is_some()),
            ExprKind::Constant { value, .. } => {
                !matches!(value, Constant::None | Constant::Ellipsis | Constant::Bool(_))
            }
            _ => false,
        };
        self.evident_type(expr).filter(|_| is_literal)
    }

    pub(super) fn check_identity_tests(
        &mut self,
        mut left: ExprRef<'a>,
        ops: &[CmpOperator],
        comparators: Exprs<'a>,
        span: Span,
    ) {
        for (&op, &right) in ops.iter().zip(comparators) {
            if matches!(op, CmpOperator::Is | CmpOperator::IsNot)
                && let Some(name) = self.arbitrary_identity(left).or_else(|| self.arbitrary_identity(right))
            {
                let (written, meant) = if op == CmpOperator::Is { ("is", "==") } else { ("is not", "!=") };
                return self.warn(span, format!("\"{written}\" with '{name}' literal. Did you mean \"{meant}\"?"));
            }
            left = right;
        }
    }

    pub(super) fn check_assertion(&mut self, test: ExprRef<'a>, span: Span) {
        if let ExprKind::Tuple { elts: [_, ..], .. } | ExprKind::Constant { value: Constant::Tuple([_, ..]), .. } =
            test.kind
        {
            self.warn(span, "assertion is always true, perhaps remove parentheses?".to_owned());
        }
    }
}
