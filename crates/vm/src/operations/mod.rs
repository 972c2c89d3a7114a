//! The meaning of each operation, written once for the interpreter and for machine code.
//!
//! Frequent operations have ops of their own and are in [`operators`]. Every other instruction is a [`Routine`], and
//! [`routine_for`] is their table.

mod building;
mod exceptions;
mod intrinsics;
mod matching;
mod names;
mod operators;

use krait_bytecode::Opcode;
use krait_object::prelude::*;

use crate::frame::Frame;
use crate::generator::delegation;
use crate::program::{Op, detail};
pub use building::{make_cell, unpack, unpack_arguments};
pub use exceptions::{not_a_context_manager, raise_value, reraise, special_name};
pub use intrinsics::common_constant;
pub use names::{unbound, undefined_name};
pub use operators::{
    append_in_place, binary, compare, comparison_holds, contains, get_item, next, plain_length, plain_truth, set_item,
    truth, unary,
};
pub(crate) use operators::{on_floats, on_ints};

/// The stack entries that an instruction reads, deepest first, then its name or its cell if it has one.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    values: &'a [Option<&'a Object>],
    /// The instruction's argument.
    pub arg: u32,
}

impl<'a> Inputs<'a> {
    /// A null entry reads as `None`.
    #[inline(always)]
    pub fn get(self, index: usize) -> &'a Object {
        self.values[index].unwrap_or(none())
    }

    /// The entry `distance` from the end, the last being 1.
    pub fn from_top(self, distance: usize) -> &'a Object {
        self.get(self.values.len() - distance)
    }

    pub fn all(self) -> impl ExactSizeIterator<Item = &'a Object> + Clone {
        (0..self.values.len()).map(move |index| self.get(index))
    }

    /// The last input, of an instruction that has a name.
    pub fn name(self) -> &'a Str {
        self.from_top(1).downcast().unwrap_or(name!("?"))
    }
}

/// An instruction's whole effect. One with no result returns `None`, and one with several returns a tuple of them, the
/// topmost first.
pub type Routine = fn(&Frame, Inputs) -> PyResult<Obj>;

/// What an instruction does with the stack entries that it reads.
#[derive(Clone, Copy)]
pub enum Shape {
    /// Consumes them all.
    Replace,
    /// Leaves them, and pushes its results above.
    Inspect,
    /// Consumes only those above the ones that it leaves, and has no result.
    Absorb,
    /// Consumes only the top one, and puts its result there.
    ReplaceTop,
}

/// Only for a routine's op, with the values of its list.
#[inline(always)]
pub fn run_routine(frame: &Frame, op: &Op, values: &[Option<&Object>]) -> PyResult<Obj> {
    // SAFETY: the translator stored one.
    let routine = unsafe { std::mem::transmute::<*const (), Routine>(op.pointer.get()) };
    routine(frame, Inputs { values, arg: op.y.get() })
}

fn done(result: PyResult<()>) -> PyResult<Obj> {
    result.map(IntoPy::into_py)
}

/// An instruction's routine, its shape, and its [`detail`] bits.
pub(crate) fn routine_for(opcode: Opcode, arg: u32) -> Option<(Routine, Shape, u8)> {
    use Opcode::*;
    use Shape::{Absorb, Inspect, Replace, ReplaceTop};
    let (routine, shape): (Routine, Shape) = match opcode {
        LoadName => (names::load_name, Replace),
        StoreName => (names::store_name, Replace),
        DeleteName => (names::delete_name, Replace),
        StoreGlobal => (|frame, inputs| done(frame.globals().set(inputs.name(), inputs.get(0))), Replace),
        DeleteGlobal => (names::delete_global, Replace),
        DeleteDeref => (names::delete_cell_content, Replace),
        LoadLocals => (|frame, _| names::namespace(frame), Replace),
        LoadFromDictOrGlobals => (|frame, inputs| names::load_through(frame, inputs.get(0), inputs.name()), Replace),
        LoadFromDictOrDeref => (names::load_through_or_cell, Replace),
        LoadBuildClass => (names::load_build_class, Replace),
        SetupAnnotations => (names::set_up_annotations, Replace),
        ImportName => (crate::import::import_name, Replace),
        ImportFrom => (|_, inputs| crate::import::import_from(inputs.get(0), inputs.name()), Inspect),

        DeleteAttr => (|_, inputs| done(inputs.get(0).delattr(inputs.name())), Replace),
        DeleteSubscr => (|_, inputs| done(inputs.get(0).del_item(inputs.get(1))), Replace),
        BinarySlice => (operators::get_slice, Replace),
        StoreSlice => (operators::set_slice, Replace),
        GetLen => (|_, inputs| inputs.get(0).length().map(IntoPy::into_py), Inspect),

        BuildMap => (building::dict, Replace),
        BuildSet => (building::set, Replace),
        BuildSlice if arg == 2 || arg == 3 => (building::slice, Replace),
        BuildString => (building::string, Replace),
        BuildInterpolation => (building::interpolation, Replace),
        BuildTemplate => (|_, inputs| crate::objects::template::template(inputs.get(0), inputs.get(1)), Replace),
        ConvertValue => (building::convert, Replace),
        FormatSimple => (|_, inputs| building::format(inputs.get(0), name!("")), Replace),
        FormatWithSpec => (|_, inputs| building::format(inputs.get(0), inputs.get(1).extract()?), Replace),
        MakeFunction => {
            (|frame, inputs| Ok(crate::Function::new(inputs.get(0).extract()?, frame.globals()).into_obj()), Replace)
        }
        SetFunctionAttribute => (building::set_function_attribute, Replace),
        UnpackEx => (building::unpack_starred, Replace),
        ListExtend if arg > 0 => (building::extend_list, Absorb),
        SetAdd if arg > 0 => (building::add_to_set, Absorb),
        SetUpdate if arg > 0 => (building::update_set, Absorb),
        MapAdd if arg > 0 => {
            (|_, inputs| done(inputs.get(0).extract::<&Dict>()?.set(inputs.from_top(2), inputs.from_top(1))), Absorb)
        }
        DictUpdate if arg > 0 => (building::update_dict, Absorb),
        DictMerge if arg > 0 => (building::merge_keywords, Absorb),

        MatchMapping => {
            (|_, inputs| Ok(inputs.get(0).class().has_flag(krait_object::class::flags::MAPPING).into_py()), Inspect)
        }
        MatchSequence => {
            (|_, inputs| Ok(inputs.get(0).class().has_flag(krait_object::class::flags::SEQUENCE).into_py()), Inspect)
        }
        MatchKeys => (matching::keys, Inspect),
        MatchClass => (matching::class, Replace),

        RaiseVarargs if arg <= 2 => (exceptions::raise, Replace),
        Reraise => (reraise, Absorb),
        PushExcInfo => (exceptions::begin_handling, Inspect),
        PopExcept => (exceptions::end_handling, Replace),
        CheckExcMatch => (exceptions::matches, ReplaceTop),
        CheckEgMatch => (exceptions::split_group, Replace),
        WithExceptStart => (exceptions::exit_with_exception, Inspect),

        GetYieldFromIter => (delegation::iterator_to_yield_from, Replace),
        GetAwaitable => (delegation::awaitable, Replace),
        GetAiter => (delegation::async_iterator, Replace),
        GetAnext => (delegation::next_awaitable, Inspect),
        EndAsyncFor => (delegation::end_async_for, Replace),
        CleanupThrow => (delegation::recover_from_throw, Replace),

        CallIntrinsic1 => (intrinsics::unary(arg)?, Replace),
        CallIntrinsic2 => (intrinsics::binary(arg)?, Replace),
        _ => return None,
    };
    let detail = match opcode {
        Reraise => detail::DIVERGES | detail::RERAISES,
        RaiseVarargs if arg == 0 => detail::DIVERGES | detail::RERAISES,
        RaiseVarargs => detail::DIVERGES,
        EndAsyncFor | CleanupThrow => detail::RERAISES,
        DeleteAttr | DeleteSubscr | BinarySlice | StoreSlice | GetLen | BuildMap | BuildSet | BuildSlice
        | BuildString => detail::FRAMELESS,
        ConvertValue | FormatSimple | FormatWithSpec | UnpackEx | ListExtend | SetAdd | SetUpdate | DictUpdate
        | DictMerge => detail::FRAMELESS,
        MatchMapping | MatchSequence | MatchKeys | MatchClass | PushExcInfo | PopExcept | CheckExcMatch => {
            detail::FRAMELESS
        }
        _ => 0,
    };
    Some((routine, shape, detail))
}
