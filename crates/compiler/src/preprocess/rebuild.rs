//! Copies a whole tree with the simplifications applied.

use krait_bytecode::CodeFlags;
use krait_syntax::Arena;
use krait_syntax::ast::reflect::Value;
use krait_syntax::ast::{Mod, Node, PatternKind, StmtKind};

use super::Preprocessor;
use crate::diagnostics::StackGuard;
use crate::future::Futures;
use crate::{Options, Result};

/// The tree that `compile` returns for `PyCF_OPTIMIZED_AST`.
pub fn optimize_tree<'a>(arena: &'a Arena, tree: &'a Mod<'a>, options: &Options) -> Result<&'a Mod<'a>> {
    let rebuilder = Rebuilder {
        preprocessor: Preprocessor { arena, optimize: options.optimize },
        keeps_annotations: Futures::scan(tree, options.futures)?.flags.contains(CodeFlags::FUTURE_ANNOTATIONS),
        stack: StackGuard::new(options.stack_budget),
    };
    match rebuilder.node(Node::Mod(tree), false)? {
        Node::Mod(tree) => Ok(tree),
        _ => unreachable!("a node keeps its type"),
    }
}

struct Rebuilder<'a> {
    preprocessor: Preprocessor<'a>,
    keeps_annotations: bool,
    stack: StackGuard,
}

impl<'a> Rebuilder<'a> {
    fn node(&self, node: Node<'a>, is_literal: bool) -> Result<Node<'a>> {
        let span = node.span().unwrap_or_default();
        self.stack.check(span)?;
        let node = match node {
            Node::Expr(expr) if is_literal => Node::Expr(self.preprocessor.pattern_literal(expr)),
            Node::Expr(expr) => Node::Expr(self.preprocessor.expression(expr)),
            _ => node,
        };
        let (documented_body, has_literals) = match node {
            Node::Mod(&Mod::Module { body, .. }) => (Some(body), false),
            Node::Stmt(statement) => match statement.kind {
                StmtKind::FunctionDef { body, .. }
                | StmtKind::AsyncFunctionDef { body, .. }
                | StmtKind::ClassDef { body, .. } => (Some(body), false),
                _ => (None, false),
            },
            Node::Pattern(pattern) => {
                (None, matches!(pattern.kind, PatternKind::MatchValue { .. } | PatternKind::MatchMapping { .. }))
            }
            _ => (None, false),
        };
        let mut values = node.values();
        for (value, field) in values.iter_mut().zip(node.class_info().fields) {
            if let ("body", Some(body)) = (field.name, documented_body) {
                let (first, rest) = self.preprocessor.body(body);
                let statements = first.iter().chain(rest);
                *value = Value::List(statements.map(|statement| Value::Node(Node::Stmt(statement))).collect());
            }
            if !(self.keeps_annotations && matches!(field.name, "annotation" | "returns")) {
                self.value(value, has_literals)?;
            }
        }
        let (node_type, class) = node.class();
        Ok(node_type.build(self.preprocessor.arena, class, values, span).expect("the fields keep their shapes"))
    }

    fn value(&self, value: &mut Value<'a>, is_literal: bool) -> Result {
        match value {
            Value::Node(node) => *node = self.node(*node, is_literal)?,
            Value::List(items) => items.iter_mut().try_for_each(|item| self.value(item, is_literal))?,
            _ => {}
        }
        Ok(())
    }
}
