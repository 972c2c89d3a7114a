//! A generic view of the tree, from which Python's `ast` classes and both conversions derive.
//!
//! [`NodeType::info`] describes the classes, [`Node::values`] reads a node, and
//! [`NodeType::build`] makes one.

use super::{Constant, Node, NodeType, Text};
use crate::Arena;

/// A type of node, such as `stmt`.
#[derive(Clone, Copy, Debug)]
pub struct TypeInfo {
    pub name: &'static str,
    pub classes: &'static [ClassInfo],
    pub position: Position,
}

impl TypeInfo {
    /// Whether the type is an abstract base of its classes, rather than being its only class.
    pub fn is_abstract(&self) -> bool {
        self.classes[0].name != self.name
    }
}

/// Which of `lineno`, `col_offset`, `end_lineno` and `end_col_offset` a type has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Absent,
    OptionalEnd,
    Required,
}

/// A concrete class of node, such as `Assign`.
#[derive(Clone, Copy, Debug)]
pub struct ClassInfo {
    pub name: &'static str,
    pub fields: &'static [FieldInfo],
}

/// A field of a class.
#[derive(Clone, Copy, Debug)]
pub struct FieldInfo {
    pub name: &'static str,
    pub shape: Shape,
}

impl FieldInfo {
    pub(super) const fn of<'a, T: Field<'a>>(name: &'static str) -> Self {
        let name = match name.as_bytes() {
            [b'r', b'#', ..] => name.split_at(2).1,
            _ => name,
        };
        FieldInfo { name, shape: T::SHAPE }
    }
}

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub element: Element,
    /// The value, or each item of a list, may be [`Value::None`].
    pub optional: bool,
    pub list: bool,
}

impl Shape {
    const fn single(element: Element) -> Self {
        Shape { element, optional: false, list: false }
    }

    pub(super) const fn node(node_type: NodeType) -> Self {
        Self::single(Element::Node(node_type))
    }
}

/// The type of a field's value, or of its items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Identifier,
    String,
    Int,
    Constant,
    Node(NodeType),
}

/// The value of a field.
#[derive(Clone, Debug)]
pub enum Value<'a> {
    /// An absent optional value; the constant `None` is a [`Value::Constant`].
    None,
    Int(i32),
    /// An identifier or a string.
    Str(&'a str),
    Constant(Constant<'a>),
    Node(Node<'a>),
    List(Vec<Value<'a>>),
}

impl<'a> Node<'a> {
    /// The description of this node's class.
    pub fn class_info(self) -> &'static ClassInfo {
        let (node_type, class) = self.class();
        &node_type.info().classes[class]
    }

    /// The values of this node's fields, in the order of [`ClassInfo::fields`].
    pub fn values(self) -> Vec<Value<'a>> {
        let mut values = Vec::new();
        self.visit_fields(&mut |value| values.push(value));
        values
    }

    /// Whether some path down from this node has more than `limit` nodes. It does not recurse.
    pub fn is_deeper_than(self, limit: usize) -> bool {
        let mut pending = vec![(self, 1)];
        while let Some((node, depth)) = pending.pop() {
            if depth > limit {
                return true;
            }
            node.visit_children(&mut |child| pending.push((child, depth + 1)));
        }
        false
    }

    /// Calls `visit` with each node directly inside this one.
    pub fn visit_children(self, visit: &mut dyn FnMut(Node<'a>)) {
        self.visit_fields(&mut |value| match value {
            Value::Node(child) => visit(child),
            Value::List(items) => {
                for item in items {
                    if let Value::Node(child) = item {
                        visit(child);
                    }
                }
            }
            _ => {}
        });
    }
}

/// The values from which a node is being built.
pub(super) struct Fields<'a> {
    arena: &'a Arena,
    values: std::vec::IntoIter<Value<'a>>,
}

impl<'a> Fields<'a> {
    pub(super) fn new(arena: &'a Arena, values: Vec<Value<'a>>) -> Self {
        Fields { arena, values: values.into_iter() }
    }

    pub(super) fn take<T: Field<'a>>(&mut self) -> Option<T> {
        T::from_value(self.values.next()?, self.arena)
    }
}

/// A Rust type that the schema may give to a field.
pub(super) trait Field<'a>: Copy {
    const SHAPE: Shape;
    fn to_value(&'a self) -> Value<'a>;
    fn from_value(value: Value<'a>, arena: &'a Arena) -> Option<Self>;
}

impl<'a, T: Field<'a>> Field<'a> for Option<T> {
    const SHAPE: Shape = Shape { optional: true, ..T::SHAPE };

    fn to_value(&'a self) -> Value<'a> {
        self.as_ref().map_or(Value::None, T::to_value)
    }

    fn from_value(value: Value<'a>, arena: &'a Arena) -> Option<Self> {
        match value {
            Value::None => Some(None),
            value => T::from_value(value, arena).map(Some),
        }
    }
}

impl<'a, T: Field<'a>> Field<'a> for &'a [T] {
    const SHAPE: Shape = Shape { list: true, ..T::SHAPE };

    fn to_value(&'a self) -> Value<'a> {
        Value::List(self.iter().map(T::to_value).collect())
    }

    fn from_value(value: Value<'a>, arena: &'a Arena) -> Option<Self> {
        let Value::List(items) = value else { return None };
        let items = items.into_iter().map(|item| T::from_value(item, arena).ok_or(()));
        Some(arena.alloc_slice_try_fill_iter(items).ok()?)
    }
}

impl<'a> Field<'a> for &'a str {
    const SHAPE: Shape = Shape::single(Element::Identifier);

    fn to_value(&'a self) -> Value<'a> {
        Value::Str(self)
    }

    fn from_value(value: Value<'a>, _: &'a Arena) -> Option<Self> {
        if let Value::Str(text) = value { Some(text) } else { None }
    }
}

impl<'a> Field<'a> for Text<'a> {
    const SHAPE: Shape = Shape::single(Element::String);

    fn to_value(&'a self) -> Value<'a> {
        Value::Str(self.0)
    }

    fn from_value(value: Value<'a>, arena: &'a Arena) -> Option<Self> {
        <&str>::from_value(value, arena).map(Text)
    }
}

impl<'a> Field<'a> for i32 {
    const SHAPE: Shape = Shape::single(Element::Int);

    fn to_value(&'a self) -> Value<'a> {
        Value::Int(*self)
    }

    fn from_value(value: Value<'a>, _: &'a Arena) -> Option<Self> {
        if let Value::Int(number) = value { Some(number) } else { None }
    }
}

impl<'a> Field<'a> for bool {
    const SHAPE: Shape = Shape::single(Element::Int);

    fn to_value(&'a self) -> Value<'a> {
        Value::Int(i32::from(*self))
    }

    fn from_value(value: Value<'a>, arena: &'a Arena) -> Option<Self> {
        i32::from_value(value, arena).map(|number| number != 0)
    }
}

impl<'a> Field<'a> for Constant<'a> {
    const SHAPE: Shape = Shape::single(Element::Constant);

    fn to_value(&'a self) -> Value<'a> {
        Value::Constant(*self)
    }

    fn from_value(value: Value<'a>, _: &'a Arena) -> Option<Self> {
        if let Value::Constant(constant) = value { Some(constant) } else { None }
    }
}
