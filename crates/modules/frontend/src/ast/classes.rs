//! The Python class of each kind of node, made from the tree's schema on first use.

use std::cell::OnceCell;

use krait_object::class::new_class;
use krait_object::prelude::*;
use krait_object::types::generic_alias::alias;
use krait_object::types::union::union_of;
use krait_syntax::ast::NodeType;
use krait_syntax::ast::reflect::{ClassInfo, Element, FieldInfo, Position, Shape, TypeInfo};

use super::Ast;

/// A concrete class of node.
pub struct Class {
    pub object: Ref<Type>,
    pub field_names: Vec<Ref<Str>>,
    /// The instance that all trees share, for an operator or a context.
    pub singleton: Option<Obj>,
}

/// A type of node. If it is not abstract, `base` is its only class.
pub struct Family {
    pub base: Ref<Type>,
    pub classes: Vec<Class>,
}

pub struct Classes(Vec<Family>);

pub fn position_names() -> [&'static Str; 4] {
    [name!("lineno"), name!("col_offset"), name!("end_lineno"), name!("end_col_offset")]
}

impl Classes {
    pub fn get() -> PyResult<&'static Classes> {
        static CLASSES: Global<OnceCell<Classes>> = Global(OnceCell::new());
        if let Some(classes) = CLASSES.get() {
            return Ok(classes);
        }
        let families = NodeType::ALL.iter().map(|node_type| family(node_type.info()));
        let classes = Classes(families.collect::<PyResult<_>>()?);
        classes.declare_field_types()?;
        Ok(CLASSES.get_or_init(|| classes))
    }

    pub fn family(&self, node_type: NodeType) -> &Family {
        &self.0[node_type as usize]
    }

    pub fn all(&self) -> impl Iterator<Item = &Type> {
        let concrete = self.0.iter().flat_map(|family| &family.classes).map(|class| &*class.object);
        self.0.iter().map(|family| &*family.base).chain(concrete)
    }

    /// Fields refer to other classes, so this comes after all are made.
    fn declare_field_types(&self) -> PyResult<()> {
        let mut known: Vec<(Shape, Obj)> = Vec::new();
        for (family, node_type) in self.0.iter().zip(NodeType::ALL) {
            for (class, info) in family.classes.iter().zip(node_type.info().classes) {
                let types = Dict::new();
                for (name, &FieldInfo { shape, .. }) in class.field_names.iter().zip(info.fields) {
                    let place = known.iter().position(|(other, _)| *other == shape).unwrap_or(known.len());
                    if place == known.len() {
                        known.push((shape, self.annotation(shape)?));
                    }
                    types.set(name, &known[place].1)?;
                }
                class.object.setattr(name!("_field_types"), &types)?;
                class.object.setattr(name!("__annotations__"), &types)?;
            }
        }
        Ok(())
    }

    fn annotation(&self, shape: Shape) -> PyResult<Obj> {
        let element: &Type = match shape.element {
            Element::Identifier | Element::String => Str::type_object(),
            Element::Int => Int::type_object(),
            Element::Constant => Object::type_object(),
            Element::Node(node_type) => &self.family(node_type).base,
        };
        match shape {
            Shape { list: true, .. } => alias(List::type_object(), element),
            Shape { optional: true, .. } => union_of(element, none()),
            _ => Ok(element.to_obj()),
        }
    }
}

/// A class as Python's abstract grammar writes it.
fn signature(class: &ClassInfo) -> String {
    let describe = |&FieldInfo { name, shape }| {
        let element = match shape.element {
            Element::Identifier => "identifier",
            Element::String => "string",
            Element::Int => "int",
            Element::Constant => "constant",
            Element::Node(node_type) => node_type.info().name,
        };
        format!("{element}{}{} {name}", if shape.optional { "?" } else { "" }, if shape.list { "*" } else { "" })
    };
    let fields: Vec<_> = class.fields.iter().map(describe).collect();
    if fields.is_empty() { class.name.to_owned() } else { format!("{}({})", class.name, fields.join(", ")) }
}

/// Make a class. One directly under `AST` has the `position` attributes.
fn class(info: &ClassInfo, base: &Type, position: Option<Position>, doc: &str) -> PyResult<Class> {
    let field_names: Vec<_> = info.fields.iter().map(|field| Str::interned(field.name)).collect();
    let (namespace, fields) = (Dict::new(), Tuple::collect(&field_names));
    namespace.set(name!("_fields"), &fields)?;
    namespace.set(name!("__match_args__"), &fields)?;
    namespace.set(name!("__doc__"), &Str::new(doc))?;
    for field in info.fields.iter().filter(|field| field.shape.optional && !field.shape.list) {
        namespace.set_str(field.name, ())?;
    }
    if let Some(position) = position {
        let count = if position == Position::Absent { 0 } else { 4 };
        namespace.set(name!("_attributes"), &Tuple::collect(position_names().into_iter().take(count)))?;
    }
    if position == Some(Position::OptionalEnd) {
        position_names()[2..].iter().try_for_each(|name| namespace.set(name, none()))?;
    }
    let object = new_class(&format!("ast.{}", info.name), &[base], namespace)?;
    Ok(Class { object, field_names, singleton: None })
}

fn family(info: TypeInfo) -> PyResult<Family> {
    let signatures: Vec<_> = info.classes.iter().map(signature).collect();
    if !info.is_abstract() {
        let only = class(&info.classes[0], Ast::type_object(), Some(info.position), &signatures[0])?;
        return Ok(Family { base: only.object.clone(), classes: vec![only] });
    }
    let is_choice = info.classes.iter().all(|class| class.fields.is_empty());
    let separator = if is_choice { " | ".to_owned() } else { format!("\n{} | ", " ".repeat(info.name.len())) };
    let doc = format!("{} = {}", info.name, signatures.join(&separator));
    let base =
        class(&ClassInfo { name: info.name, fields: &[] }, Ast::type_object(), Some(info.position), &doc)?.object;
    let member = |(info, doc): (&ClassInfo, &String)| {
        let class = class(info, &base, None, doc)?;
        Ok(Class { singleton: is_choice.then(|| Ast::blank(&class.object)).transpose()?, ..class })
    };
    let classes = info.classes.iter().zip(&signatures).map(member).collect::<PyResult<_>>()?;
    Ok(Family { base, classes })
}
