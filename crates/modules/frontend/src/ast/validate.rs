//! The rules that the parser's trees always keep and the compiler relies on, checked on a tree made by hand.

use krait_object::prelude::*;
use krait_object::runtime::thread::check_stack;
use krait_syntax::ast::reflect::Value;
use krait_syntax::ast::{
    Arguments, Constant, Expr, ExprContext, ExprKind, Mod, Node, Operator, PatternKind, Span, StmtKind, TypeParamKind,
    UnaryOperator,
};

pub fn tree(tree: &Mod) -> PyResult<()> {
    check(Node::Mod(tree), ExprContext::Load, false)
}

fn require(holds: bool, message: &str) -> PyResult<()> {
    if holds { Ok(()) } else { Err(exc::ValueError.raise_with(message)) }
}

/// Check a node, which if it is an expression must be in `context`.
fn check(node: Node, context: ExprContext, is_in_sequence: bool) -> PyResult<()> {
    check_stack(" during compilation")?;
    if let Some(span) = node.span().filter(|_| !matches!(node, Node::Keyword(_) | Node::Alias(_))) {
        position(span)?;
    }
    let (class, values) = (node.class_info(), node.values());
    for (field, value) in class.fields.iter().zip(&values) {
        let is_needed = matches!(field.name, "body" | "targets" | "items" | "names" | "cases");
        if is_needed && !matches!(node, Node::Mod(_)) && matches!(value, Value::List(items) if items.is_empty()) {
            raise!(ValueError, "empty {} on {}", field.name, class.name);
        }
    }
    match node {
        Node::Stmt(node) => statement(node.kind, class.name)?,
        Node::Expr(node) => expression(node, context)?,
        Node::Pattern(node) => pattern(node.kind, is_in_sequence)?,
        Node::Arguments(node) => parameters(node)?,
        Node::TypeParam(node) => {
            let (TypeParamKind::TypeVar { name, .. }
            | TypeParamKind::ParamSpec { name, .. }
            | TypeParamKind::TypeVarTuple { name, .. }) = node.kind;
            identifier(name)?;
        }
        _ => {}
    }
    for (field, value) in class.fields.iter().zip(values) {
        let context = match (class.name, field.name) {
            ("Delete", _) => ExprContext::Del,
            (_, "target" | "targets" | "optional_vars") | ("TypeAlias", "name") => ExprContext::Store,
            ("List" | "Tuple" | "Starred", _) => context,
            _ => ExprContext::Load,
        };
        let items = if let Value::List(items) = &value { items } else { std::slice::from_ref(&value) };
        for item in items {
            if let Value::Node(child) = *item {
                check(child, context, class.name == "MatchSequence")?;
            }
        }
    }
    Ok(())
}

fn position(Span { line, col, end_line, end_col }: Span) -> PyResult<()> {
    if line > end_line {
        raise!(ValueError, "AST node line range ({line}, {end_line}) is not valid");
    }
    if (line < 0 && end_line != line) || (col < 0 && col != end_col) {
        raise!(ValueError, "AST node column range ({col}, {end_col}) for line range ({line}, {end_line}) is not valid");
    }
    if line == end_line && col > end_col {
        raise!(ValueError, "line {line}, column {col}-{end_col} is not a valid range");
    }
    Ok(())
}

fn identifier(name: &str) -> PyResult<()> {
    if matches!(name, "None" | "True" | "False") {
        raise!(ValueError, "identifier field can't represent '{name}' constant");
    }
    Ok(())
}

fn is_name(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Name { .. })
}

fn parameters(node: &Arguments) -> PyResult<()> {
    let positional = node.posonlyargs.len() + node.args.len();
    require(node.defaults.len() <= positional, "more positional defaults than args on arguments")?;
    let is_paired = node.kw_defaults.len() == node.kwonlyargs.len();
    require(is_paired, "length of kwonlyargs is not the same as kw_defaults on arguments")
}

fn statement(kind: StmtKind, class: &str) -> PyResult<()> {
    match kind {
        StmtKind::AnnAssign { target, simple: true, .. } if !is_name(target) => {
            raise!(TypeError, "AnnAssign with simple non-Name target")
        }
        StmtKind::TypeAlias { name, .. } if !is_name(name) => raise!(TypeError, "TypeAlias with non-Name name"),
        StmtKind::Raise { exc: None, cause: Some(_) } => raise!(ValueError, "Raise with cause but no exception"),
        StmtKind::ImportFrom { level: Some(..0), .. } => raise!(ValueError, "Negative ImportFrom level"),
        StmtKind::Try { handlers: [], orelse, finalbody, .. }
        | StmtKind::TryStar { handlers: [], orelse, finalbody, .. } => {
            require(!finalbody.is_empty(), &format!("{class} has neither except handlers nor finalbody"))?;
            require(orelse.is_empty(), &format!("{class} has orelse but no except handlers"))
        }
        _ => Ok(()),
    }
}

fn expression(expr: &Expr, context: ExprContext) -> PyResult<()> {
    match expr.kind {
        ExprKind::Attribute { ctx, .. }
        | ExprKind::Subscript { ctx, .. }
        | ExprKind::Starred { ctx, .. }
        | ExprKind::Name { ctx, .. }
        | ExprKind::List { ctx, .. }
        | ExprKind::Tuple { ctx, .. } => {
            if ctx != context {
                raise!(ValueError, "expression must have {context:?} context but has {ctx:?} instead");
            }
        }
        _ if context == ExprContext::Load => {}
        _ => raise!(ValueError, "expression which can't be assigned to in {context:?} context"),
    }
    match expr.kind {
        ExprKind::Name { id, .. } => identifier(id),
        ExprKind::BoolOp { values, .. } => require(values.len() >= 2, "BoolOp with less than 2 values"),
        ExprKind::NamedExpr { target, .. } if !is_name(target) => raise!(TypeError, "NamedExpr target isn't a Name"),
        ExprKind::Dict { keys, values } => {
            require(keys.len() == values.len(), "Dict doesn't have the same number of keys as values")
        }
        ExprKind::ListComp { generators, .. }
        | ExprKind::SetComp { generators, .. }
        | ExprKind::DictComp { generators, .. }
        | ExprKind::GeneratorExp { generators, .. } => {
            require(!generators.is_empty(), "comprehension with no generators")
        }
        ExprKind::Compare { ops, comparators, .. } => {
            require(!comparators.is_empty(), "Compare with no comparators")?;
            require(ops.len() == comparators.len(), "Compare has a different number of comparators and operands")
        }
        _ => Ok(()),
    }
}

fn is_singleton(value: Constant) -> bool {
    matches!(value, Constant::None | Constant::Bool(_))
}

fn is_real(expr: &Expr) -> bool {
    matches!(
        expr.kind,
        ExprKind::Constant { value: Constant::Int(_) | Constant::BigInt { .. } | Constant::Float(_), .. }
    )
}

fn is_imaginary(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Constant { value: Constant::Complex { .. }, .. })
}

fn without_minus<'a>(expr: &'a Expr<'a>) -> &'a Expr<'a> {
    if let ExprKind::UnaryOp { op: UnaryOperator::USub, operand } = expr.kind { operand } else { expr }
}

fn pattern_value(expr: &Expr) -> PyResult<()> {
    let is_allowed = match expr.kind {
        _ if is_real(without_minus(expr)) || is_imaginary(without_minus(expr)) => true,
        ExprKind::Constant { value: Constant::Str(_) | Constant::Bytes(_), .. } => true,
        ExprKind::Constant { .. } => raise!(ValueError, "unexpected constant inside of a literal pattern"),
        ExprKind::BinOp { left, op: Operator::Add | Operator::Sub, right } => {
            is_real(without_minus(left)) && is_imaginary(right)
        }
        // The compiler has its own complaint about strings with fields.
        kind => matches!(kind, ExprKind::Attribute { .. } | ExprKind::JoinedStr { .. } | ExprKind::TemplateStr { .. }),
    };
    require(is_allowed, "patterns may only match literals and attribute lookups")
}

fn capture(name: Option<&str>) -> PyResult<()> {
    require(name != Some("_"), "can't capture name '_' in patterns")?;
    name.map_or(Ok(()), identifier)
}

fn pattern(kind: PatternKind, is_in_sequence: bool) -> PyResult<()> {
    match kind {
        PatternKind::MatchValue { value } => pattern_value(value),
        PatternKind::MatchSingleton { value } => {
            require(is_singleton(value), "MatchSingleton can only contain None, True and False")
        }
        PatternKind::MatchSequence { .. } => Ok(()),
        PatternKind::MatchMapping { keys, patterns, rest } => {
            require(keys.len() == patterns.len(), "MatchMapping doesn't have the same number of keys as patterns")?;
            capture(rest)?;
            keys.iter().try_for_each(|key| match key.kind {
                ExprKind::Constant { value, .. } if is_singleton(value) => Ok(()),
                _ => pattern_value(key),
            })
        }
        PatternKind::MatchClass { mut cls, kwd_attrs, kwd_patterns, .. } => {
            let is_paired = kwd_attrs.len() == kwd_patterns.len();
            require(is_paired, "MatchClass doesn't have the same number of keyword attributes as patterns")?;
            while let ExprKind::Attribute { value, .. } = cls.kind {
                cls = value;
            }
            require(is_name(cls), "MatchClass cls field can only contain Name or Attribute nodes.")?;
            kwd_attrs.iter().copied().try_for_each(identifier)
        }
        PatternKind::MatchStar { name } => {
            require(is_in_sequence, "can't use MatchStar here").and_then(|()| capture(name))
        }
        PatternKind::MatchAs { pattern, name } => {
            capture(name)?;
            require(pattern.is_none() || name.is_some(), "MatchAs must specify a target name if a pattern is given")
        }
        PatternKind::MatchOr { patterns } => require(patterns.len() >= 2, "MatchOr requires at least 2 patterns"),
    }
}
