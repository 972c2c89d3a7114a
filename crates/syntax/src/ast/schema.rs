//! The macro that turns the tree's schema into Rust types and their reflection.

/// Describes one class: its name and its fields.
macro_rules! class_info {
    ($name:expr; $($field:ident: $ty:ty),*) => {
        reflect::ClassInfo {
            name: $name,
            fields: &[$(reflect::FieldInfo::of::<$ty>(stringify!($field))),*],
        }
    };
}

/// Lets a node type be a field, both by value (in a list) and by reference.
macro_rules! node_field {
    ($name:ident) => {
        impl<'a> reflect::Field<'a> for &'a $name<'a> {
            const SHAPE: reflect::Shape = reflect::Shape::node(NodeType::$name);

            fn to_value(&'a self) -> reflect::Value<'a> {
                reflect::Value::Node(Node::$name(self))
            }

            fn from_value(value: reflect::Value<'a>, _: &'a crate::Arena) -> Option<Self> {
                match value {
                    reflect::Value::Node(Node::$name(node)) => Some(node),
                    _ => None,
                }
            }
        }

        impl<'a> reflect::Field<'a> for $name<'a> {
            const SHAPE: reflect::Shape = reflect::Shape::node(NodeType::$name);

            fn to_value(&'a self) -> reflect::Value<'a> {
                reflect::Value::Node(Node::$name(self))
            }

            fn from_value(value: reflect::Value<'a>, arena: &'a crate::Arena) -> Option<Self> {
                <&'a Self as reflect::Field<'a>>::from_value(value, arena).copied()
            }
        }
    };
}

/// Declares an enum whose variants are classes with fields.
macro_rules! variants {
    ($name:ident { $($variant:ident $({ $($field:ident: $ty:ty),* })?)* }) => {
        #[derive(Clone, Copy, Debug)]
        pub enum $name<'a> {
            $($variant $({ $($field: $ty),* })?),*
        }

        impl<'a> $name<'a> {
            const CLASSES: &'static [reflect::ClassInfo] =
                &[$(schema::class_info!(stringify!($variant); $($($field: $ty),*)?)),*];

            fn class_index(&self) -> usize {
                #[allow(clippy::enum_variant_names, reason = "the names are Python's")]
                enum Index { $($variant),* }
                match self {
                    $(Self::$variant { .. } => Index::$variant as usize),*
                }
            }

            fn visit_fields(&'a self, visit: &mut dyn FnMut(reflect::Value<'a>)) {
                match self {
                    $(Self::$variant $({ $($field),* })? => {
                        $($(visit(reflect::Field::to_value($field));)*)?
                    })*
                }
            }

            fn build(class: usize, fields: &mut reflect::Fields<'a>) -> Option<Self> {
                #[allow(clippy::enum_variant_names, reason = "the names are Python's")]
                enum Index { $($variant),* }
                $(if class == Index::$variant as usize {
                    return Some(Self::$variant $({ $($field: fields.take()?),* })?);
                })*
                None
            }
        }
    };
}

/// Declares the tree. A `sum` has several classes and a position, a `choice` has classes without
/// fields, and a `product` has one class (named after its type) and perhaps a position.
macro_rules! schema {
    (
        root $root:ident $root_name:literal $root_body:tt
        $(sum $sum:ident($kind:ident) $sum_name:literal $position:ident $sum_body:tt)*
        $(choice $choice:ident $choice_name:literal { $($option:ident)* })*
        $(product $product:ident $product_name:literal $class_name:literal $(+ $span:ident)? {
            $($field:ident: $ty:ty),*
        })*
    ) => {
        schema::variants!($root $root_body);

        $(
            schema::variants!($kind $sum_body);
            schema::node_field!($sum);

            #[derive(Clone, Copy, Debug)]
            pub struct $sum<'a> {
                pub kind: $kind<'a>,
                pub span: Span,
            }
        )*

        $(
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub enum $choice { $($option),* }

            impl<'a> reflect::Field<'a> for $choice {
                const SHAPE: reflect::Shape = reflect::Shape::node(NodeType::$choice);

                fn to_value(&'a self) -> reflect::Value<'a> {
                    reflect::Value::Node(Node::$choice(*self))
                }

                fn from_value(value: reflect::Value<'a>, _: &'a crate::Arena) -> Option<Self> {
                    match value {
                        reflect::Value::Node(Node::$choice(choice)) => Some(choice),
                        _ => None,
                    }
                }
            }
        )*

        $(
            schema::node_field!($product);

            #[derive(Clone, Copy, Debug)]
            pub struct $product<'a> {
                $(pub $field: $ty,)*
                $(pub $span: Span,)?
            }

            impl<'a> $product<'a> {
                const CLASSES: &'static [reflect::ClassInfo] =
                    &[schema::class_info!($class_name; $($field: $ty),*)];
            }
        )*

        /// The types of node: `stmt`, `expr`, `arguments` and so on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum NodeType { $root, $($sum,)* $($choice,)* $($product,)* }

        /// A node of any type.
        #[derive(Clone, Copy, Debug)]
        pub enum Node<'a> {
            $root(&'a $root<'a>),
            $($sum(&'a $sum<'a>),)*
            $($choice($choice),)*
            $($product(&'a $product<'a>),)*
        }

        impl NodeType {
            /// Every type, in the order of their discriminants.
            pub const ALL: &'static [NodeType] =
                &[Self::$root, $(Self::$sum,)* $(Self::$choice,)* $(Self::$product,)*];

            /// The type's name, classes and position attributes.
            pub fn info(self) -> reflect::TypeInfo {
                use reflect::{ClassInfo, Position};
                let (name, classes, position): (_, &'static [ClassInfo], _) = match self {
                    Self::$root => ($root_name, $root::CLASSES, Position::Absent),
                    $(Self::$sum => ($sum_name, $kind::CLASSES, Position::$position),)*
                    $(Self::$choice => (
                        $choice_name,
                        &[$(ClassInfo { name: stringify!($option), fields: &[] }),*],
                        Position::Absent,
                    ),)*
                    $(Self::$product => {
                        let spans: &[&str] = &[$(stringify!($span))?];
                        let position = match spans {
                            [] => Position::Absent,
                            _ => Position::OptionalEnd,
                        };
                        ($product_name, $product::CLASSES, position)
                    })*
                };
                reflect::TypeInfo { name, classes, position }
            }

            /// Builds a node of this type's class number `class` from its fields' values, in order.
            ///
            /// Returns `None` if a value does not have the field's [`Shape`](reflect::Shape).
            pub fn build<'a>(
                self,
                arena: &'a crate::Arena,
                class: usize,
                values: Vec<reflect::Value<'a>>,
                span: Span,
            ) -> Option<Node<'a>> {
                let fields = &mut reflect::Fields::new(arena, values);
                Some(match self {
                    Self::$root => Node::$root(arena.alloc($root::build(class, fields)?)),
                    $(Self::$sum => {
                        Node::$sum(arena.alloc($sum { kind: $kind::build(class, fields)?, span }))
                    })*
                    $(Self::$choice => Node::$choice(*[$($choice::$option),*].get(class)?),)*
                    $(Self::$product => Node::$product(arena.alloc($product {
                        $($field: fields.take()?,)*
                        $($span: span,)?
                    })),)*
                })
            }
        }

        impl<'a> Node<'a> {
            /// The node's type, and the index of its class among that type's classes.
            pub fn class(self) -> (NodeType, usize) {
                match self {
                    Self::$root(node) => (NodeType::$root, node.class_index()),
                    $(Self::$sum(node) => (NodeType::$sum, node.kind.class_index()),)*
                    $(Self::$choice(choice) => (NodeType::$choice, choice as usize),)*
                    $(Self::$product(_) => (NodeType::$product, 0),)*
                }
            }

            /// The node's position, if its type has one.
            pub fn span(self) -> Option<Span> {
                match self {
                    $(Self::$sum(node) => Some(node.span),)*
                    $($(Self::$product(node) => Some(node.$span),)?)*
                    _ => None,
                }
            }

            /// Calls `visit` with the value of each field, in order.
            pub fn visit_fields(self, visit: &mut dyn FnMut(reflect::Value<'a>)) {
                match self {
                    Self::$root(node) => node.visit_fields(visit),
                    $(Self::$sum(node) => node.kind.visit_fields(visit),)*
                    $(Self::$choice(_) => {})*
                    $(Self::$product(node) => {
                        $(visit(reflect::Field::to_value(&node.$field));)*
                    })*
                }
            }
        }
    };
}

pub(super) use {class_info, node_field, schema, variants};
