//! From the parser's tree to Python's objects.

use krait_numeric::ByteOrder;
use krait_object::prelude::*;
use krait_object::runtime::thread::check_stack;
use krait_object::types::complex::Complex;
use krait_object::types::set::FrozenSet;
use krait_syntax::ast::reflect::Value;
use krait_syntax::ast::{Constant, Node};

use super::classes::position_names;
use super::{Ast, Classes};

pub fn node(classes: &Classes, node: Node) -> PyResult<Obj> {
    let (node_type, index) = node.class();
    let class = &classes.family(node_type).classes[index];
    if let Some(singleton) = &class.singleton {
        return Ok(singleton.clone());
    }
    check_stack(" during ast construction")?;
    let object = Ast::blank(&class.object)?;
    for (name, field) in class.field_names.iter().zip(node.values()) {
        object.setattr(name, &*value(classes, field)?)?;
    }
    if let Some(span) = node.span() {
        for (name, number) in position_names().into_iter().zip([span.line, span.col, span.end_line, span.end_col]) {
            object.setattr(name, &number.into_py())?;
        }
    }
    Ok(object)
}

fn value(classes: &Classes, field: Value) -> PyResult<Obj> {
    Ok(match field {
        Value::None => ().into_py(),
        Value::Int(number) => number.into_py(),
        Value::Str(text) => Str::interned(text).into_obj(),
        Value::Constant(literal) => constant(literal)?,
        Value::Node(child) => node(classes, child)?,
        Value::List(items) => {
            let list = List::with_capacity(items.len())?;
            items.into_iter().try_for_each(|item| list.push(value(classes, item)?))?;
            list.into_obj()
        }
    })
}

fn tuple(items: &[Constant]) -> PyResult<Ref<Tuple>> {
    check_stack(" during ast construction")?;
    Tuple::build(items.len(), |index| constant(items[index]))
}

fn constant(literal: Constant) -> PyResult<Obj> {
    Ok(match literal {
        Constant::None => ().into_py(),
        Constant::Ellipsis => ellipsis().to_obj(),
        Constant::Bool(value) => value.into_py(),
        Constant::Int(value) => value.into_py(),
        Constant::BigInt { negative, magnitude } => {
            let value = Int::from_big(krait_numeric::Int::from_bytes(magnitude, ByteOrder::Little, false))?;
            if negative { value.unary(UnaryOp::Neg)? } else { value.into_obj() }
        }
        Constant::Float(value) => value.into_py(),
        Constant::Complex { real, imag } => Complex::new(real, imag).into_obj(),
        Constant::Str(text) => Str::from_surrogate_utf8(text)?.into_obj(),
        Constant::Bytes(data) => data.into_py(),
        Constant::Tuple(items) => tuple(items)?.into_obj(),
        Constant::FrozenSet(items) => FrozenSet::from_iterable(&*tuple(items)?)?.into_obj(),
    })
}
