//! The helpers behind `CALL_INTRINSIC_1`, `CALL_INTRINSIC_2` and `LOAD_COMMON_CONSTANT`.

use krait_bytecode::{CodeFlags, CommonConstant, Intrinsic1, Intrinsic2};
use krait_object::prelude::*;
use krait_object::types::{exceptions, typing};

use super::{Inputs, Routine};
use crate::frame::Frame;
use crate::objects::function::Function;
use crate::{generator, import, state};

pub fn common_constant(arg: u32) -> Option<&'static Object> {
    Some(match CommonConstant::from_number(arg)? {
        CommonConstant::AssertionError => exc::AssertionError.get(),
        CommonConstant::NotImplementedError => exc::NotImplementedError.get(),
        CommonConstant::Tuple => Tuple::type_object(),
        CommonConstant::All => state::original_builtin(name!("all"))?,
        CommonConstant::Any => state::original_builtin(name!("any"))?,
    })
}

pub(super) fn unary(arg: u32) -> Option<Routine> {
    Some(match Intrinsic1::from_number(arg)? {
        Intrinsic1::Print => |_, inputs| state::required_sys_attribute(name!("displayhook"))?.call(&[inputs.get(0)]),
        Intrinsic1::ImportStar => {
            |frame, inputs| super::done(import::import_star(inputs.get(0), &*super::names::namespace(frame)?))
        }
        Intrinsic1::StopIterationError => replace_stop_iteration,
        Intrinsic1::AsyncGenWrap => |_, inputs| Ok(generator::asynchronous::wrap_yielded(inputs.get(0))),
        Intrinsic1::ListToTuple => |_, inputs| inputs.get(0).to_tuple().map(Ref::into_obj),
        Intrinsic1::TypeVar => |_, inputs| typing::type_variable(inputs.get(0), None, None),
        Intrinsic1::ParamSpec => |_, inputs| typing::parameter_specification(inputs.get(0)),
        Intrinsic1::TypeVarTuple => |_, inputs| typing::type_variable_tuple(inputs.get(0)),
        Intrinsic1::SubscriptGeneric => |_, inputs| typing::subscript_generic(inputs.get(0)),
        Intrinsic1::TypeAlias => |_, inputs| typing::type_alias(inputs.get(0)),
        Intrinsic1::Invalid | Intrinsic1::UnaryPositive => return None,
    })
}

pub(super) fn binary(arg: u32) -> Option<Routine> {
    Some(match Intrinsic2::from_number(arg)? {
        Intrinsic2::PrepReraiseStar => |_, inputs| exceptions::prepare_reraise(inputs.get(0), inputs.get(1).extract()?),
        Intrinsic2::TypeVarWithBound => |_, inputs| typing::type_variable(inputs.get(0), Some(inputs.get(1)), None),
        Intrinsic2::TypeVarWithConstraints => {
            |_, inputs| typing::type_variable(inputs.get(0), None, Some(inputs.get(1)))
        }
        Intrinsic2::SetTypeParamDefault => |_, inputs| typing::set_default(inputs.get(0), inputs.get(1)),
        Intrinsic2::SetFunctionTypeParams => |_, inputs| {
            inputs.get(0).extract::<&Function>()?.type_parameters.set(inputs.get(1).extract::<Ref<Tuple>>()?);
            Ok(inputs.get(0).to_obj())
        },
        Intrinsic2::Invalid => return None,
    })
}

/// An exception leaving a generator must not look like its end.
fn replace_stop_iteration(frame: &Frame, inputs: Inputs) -> PyResult<Obj> {
    let exception = inputs.get(0);
    let is_asynchronous = frame.code.has_flag(CodeFlags::ASYNC_GENERATOR);
    let stop = match exception.class() {
        class if class.is_subtype(&exc::StopIteration) => "StopIteration",
        class if is_asynchronous && class.is_subtype(&exc::StopAsyncIteration) => "StopAsyncIteration",
        _ => return Ok(exception.to_obj()),
    };
    let message = format!("{} raised {stop}", generator::Flavor::of(&frame.code).noun());
    let replacement = krait_object::runtime::error::instantiate(&exc::RuntimeError, &[&message.into_py()])?;
    replacement.context.set(exception.to_obj());
    replacement.chain_cause(Some(exception.to_obj()));
    Ok(replacement.into_obj())
}
