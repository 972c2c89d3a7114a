//! From Python's objects to the compiler's tree. This checks types; [`validate`](super::validate) checks the rest.

use krait_numeric::ByteOrder;
use krait_object::prelude::*;
use krait_object::runtime::thread::check_stack;
use krait_object::types::complex::Complex;
use krait_object::types::set::FrozenSet;
use krait_syntax::ast::reflect::{Element, FieldInfo, Position, TypeInfo, Value};
use krait_syntax::ast::{Constant, Mod, Node, NodeType, Span};
use krait_syntax::{Arena, MAX_TREE_DEPTH, Mode};

use super::classes::{Classes, position_names};

pub fn tree<'a>(arena: &'a Arena, root: &Object, mode: Mode) -> PyResult<&'a Mod<'a>> {
    let classes = Classes::get()?;
    let index = match mode {
        Mode::Exec => 0,
        Mode::Single => 1,
        Mode::Eval => 2,
        Mode::FuncType => 3,
    };
    let expected = &classes.family(NodeType::Mod).classes[index].object;
    if root.class().is_subtype(expected)
        && let Node::Mod(tree) = (Importer { arena, classes, depth: 0 }).build(root, NodeType::Mod, index)?
    {
        return Ok(tree);
    }
    raise!(TypeError, "expected {} node, got {}", expected.name(), root.class().name())
}

struct Importer<'a> {
    arena: &'a Arena,
    classes: &'static Classes,
    depth: usize,
}

fn integer(value: &Object) -> PyResult<i32> {
    if !value.is_a::<Int>() {
        raise!(ValueError, "invalid integer value: {}", value.repr()?);
    }
    value.extract()
}

fn missing(field: &str, class: &str) -> Raised {
    error!(TypeError, "required field \"{field}\" missing from {class}")
}

fn span(node: &Object, info: TypeInfo) -> PyResult<Span> {
    if info.position == Position::Absent {
        return Ok(Span::default());
    }
    let read = |name: &Str, default: Option<i32>| match (node.getattr_opt(name)?, default) {
        (Some(value), Some(default)) if value.is_none() => Ok(default),
        (Some(value), _) => integer(&value),
        (None, default) => default.ok_or_else(|| missing(&name.to_lossy(), info.name)),
    };
    let ([line, col, end_line, end_col], is_optional) = (position_names(), info.position == Position::OptionalEnd);
    let (line, col) = (read(line, None)?, read(col, None)?);
    let (end_line, end_col) =
        (read(end_line, is_optional.then_some(line))?, read(end_col, is_optional.then_some(col))?);
    Ok(Span { line, col, end_line, end_col })
}

impl<'a> Importer<'a> {
    fn node(&mut self, object: &Object, node_type: NodeType) -> PyResult<Node<'a>> {
        let (classes, info, class) = (&self.classes.family(node_type).classes, node_type.info(), object.class());
        let exact = classes.iter().position(|candidate| candidate.object.is(class));
        match exact.or_else(|| classes.iter().position(|candidate| class.is_subtype(&candidate.object))) {
            Some(index) => self.build(object, node_type, index),
            None if !info.is_abstract() => self.build(object, node_type, 0),
            None => raise!(TypeError, "expected some sort of {}, but got {}", info.name, object.repr()?),
        }
    }

    fn build(&mut self, object: &Object, node_type: NodeType, index: usize) -> PyResult<Node<'a>> {
        let info = node_type.info();
        let class = &info.classes[index];
        check_stack(" while traversing the tree")?;
        if self.depth >= MAX_TREE_DEPTH {
            raise!(RecursionError, "maximum recursion depth exceeded while traversing '{}' node", class.name);
        }
        // Python reads the position first if there are several classes, which decides between two errors.
        let early_span = info.is_abstract().then(|| span(object, info)).transpose()?;
        let mut values = Vec::with_capacity(class.fields.len());
        self.depth += 1;
        for (field, name) in class.fields.iter().zip(&self.classes.family(node_type).classes[index].field_names) {
            values.push(self.field(object.getattr_opt(name)?, field, class.name)?);
        }
        self.depth -= 1;
        let span = early_span.map_or_else(|| span(object, info), Ok)?;
        let is_lacking = |(field, value): &(&FieldInfo, &Value)| !field.shape.optional && matches!(value, Value::None);
        if let Some((field, _)) = class.fields.iter().zip(&values).find(is_lacking) {
            raise!(ValueError, "field '{}' is required for {}", field.name, class.name);
        }
        node_type.build(self.arena, index, values, span).ok_or_else(|| error!(ValueError, "invalid {}", class.name))
    }

    fn field(&mut self, value: Option<Obj>, field: &FieldInfo, class: &str) -> PyResult<Value<'a>> {
        let FieldInfo { name, shape } = *field;
        let value = match value {
            None if shape.list => return Ok(Value::List(Vec::new())),
            None if shape.optional => return Ok(Value::None),
            None => return Err(missing(name, class)),
            Some(value) if shape.list => value,
            Some(value) if value.is_none() && shape.optional => return Ok(Value::None),
            Some(value) => return self.element(&value, shape.element),
        };
        let Some(list) = value.downcast::<List>() else {
            raise!(TypeError, "{class} field \"{name}\" must be a list, not a {}", value.class().name());
        };
        let (count, mut items) = (list.len(), Vec::with_capacity(list.len()));
        for item in list.items() {
            let item = self.element(&item, shape.element)?;
            if list.len() != count {
                raise!(RuntimeError, "{class} field \"{name}\" changed size during iteration");
            }
            if matches!(item, Value::None) && !shape.optional {
                let kind = match shape.element {
                    Element::Node(NodeType::Stmt) => "statement",
                    Element::Node(NodeType::Expr) => "expression",
                    _ => name,
                };
                raise!(ValueError, "None disallowed in {kind} list");
            }
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn element(&mut self, value: &Object, element: Element) -> PyResult<Value<'a>> {
        Ok(match element {
            Element::Constant => Value::Constant(self.constant(value)?),
            Element::Int => Value::Int(integer(value)?),
            Element::Identifier | Element::Node(NodeType::Stmt | NodeType::Expr | NodeType::Pattern)
                if value.is_none() =>
            {
                Value::None
            }
            Element::Node(node_type) => Value::Node(self.node(value, node_type)?),
            _ if value.is_exactly::<Str>() => Value::Str(self.arena.alloc_str(value.extract()?)),
            Element::Identifier => raise!(TypeError, "AST identifier must be of type str"),
            Element::String => raise!(TypeError, "AST string must be of type str"),
        })
    }

    fn constants(&self, collection: &Object) -> PyResult<&'a [Constant<'a>]> {
        check_stack(" during compilation")?;
        let items = collection.to_tuple()?;
        Ok(self.arena.alloc_slice_try_fill_iter(items.iter().map(|item| self.constant(item)))?)
    }

    fn integer_constant(&self, integer: &Int) -> Constant<'a> {
        integer.to_primitive().map(Constant::Int).unwrap_or_else(|| {
            let value = integer.view().abs();
            let magnitude = self.arena.alloc_slice_fill_copy(value.byte_length(false), 0);
            value.to_bytes_wrapping(magnitude, ByteOrder::Little);
            Constant::BigInt { negative: integer.is_negative(), magnitude }
        })
    }

    fn constant(&self, value: &Object) -> PyResult<Constant<'a>> {
        Ok(if value.is_none() {
            Constant::None
        } else if value.is(ellipsis()) {
            Constant::Ellipsis
        } else if value.is_exactly::<Bool>() {
            Constant::Bool(value.is_true()?)
        } else if let Some(integer) = value.downcast_exact::<Int>() {
            self.integer_constant(integer)
        } else if let Some(float) = value.downcast_exact::<Float>() {
            Constant::Float(float.value())
        } else if let Some(complex) = value.downcast_exact::<Complex>() {
            Constant::Complex { real: complex.value().real, imag: complex.value().imag }
        } else if let Some(text) = value.downcast_exact::<Str>() {
            Constant::Str(self.arena.alloc_slice_copy(&text.to_surrogate_utf8()))
        } else if let Some(data) = value.downcast_exact::<Bytes>() {
            Constant::Bytes(self.arena.alloc_slice_copy(data.as_slice()))
        } else if value.is_exactly::<Tuple>() {
            Constant::Tuple(self.constants(value)?)
        } else if value.is_exactly::<FrozenSet>() {
            Constant::FrozenSet(self.constants(value)?)
        } else {
            raise!(TypeError, "got an invalid type in Constant: {}", value.class().name())
        })
    }
}
