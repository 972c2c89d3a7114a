//! `_opcode`: the opcode table, for `dis`.

use krait_bytecode::{ArgKind, BinaryOp as Operator, Intrinsic1, Intrinsic2, Opcode, SpecialMethod};
use krait_object::prelude::*;
use krait_vm::Code;

pub const MODULE: NativeModule = NativeModule { name: "_opcode", doc: "Facts about each opcode.", init };

fn init(module: &Module) -> PyResult<()> {
    // Krait specialises its own form of the code, and never the bytecode that Python sees.
    module.add("ENABLE_SPECIALIZATION", 0)?;
    module.add("ENABLE_SPECIALIZATION_FT", 0)?;
    module.add_functions(Functions::FUNCTIONS)
}

fn find(number: i32) -> Option<Opcode> {
    Opcode::from_number(number.try_into().ok()?)
}

fn takes(number: i32, kind: ArgKind) -> bool {
    find(number).is_some_and(|opcode| opcode.arg_kind() == kind)
}

/// `NB_FLOOR_DIVIDE` for `FloorDivide`.
fn operator_name(operator: Operator) -> String {
    let mut name = String::from("NB");
    for letter in format!("{operator:?}").chars() {
        name.extend(letter.is_ascii_uppercase().then_some('_'));
        name.push(letter.to_ascii_uppercase());
    }
    name
}

#[pyfunctions]
impl Functions {
    /// Give the change that an instruction makes to the depth of the stack.
    #[sig(opcode, oparg = None, /, *, jump = None)]
    fn stack_effect(opcode: i32, argument: Option<i32>, jump: Option<&Object>) -> PyResult<i64> {
        let jumps = match jump {
            None => true,
            Some(jump) if jump.is_a::<Bool>() => jump.is_true()?,
            Some(_) => raise!(ValueError, "stack_effect: jump must be False, True or None"),
        };
        let Some(opcode) = find(opcode) else { raise!(ValueError, "invalid opcode or oparg") };
        Ok(opcode.stack_effect(argument.unwrap_or(0) as u32, jumps))
    }

    /// Say whether this is an opcode.
    #[sig(opcode)]
    fn is_valid(opcode: i32) -> bool {
        find(opcode).is_some()
    }

    /// Say whether the opcode uses its argument.
    #[sig(opcode)]
    fn has_arg(opcode: i32) -> bool {
        find(opcode).is_some_and(Opcode::has_arg)
    }

    /// Say whether the argument selects a constant.
    #[sig(opcode)]
    fn has_const(opcode: i32) -> bool {
        takes(opcode, ArgKind::Const)
    }

    /// Say whether the argument selects a name.
    #[sig(opcode)]
    fn has_name(opcode: i32) -> bool {
        takes(opcode, ArgKind::Name)
    }

    /// Say whether the argument is the distance of a jump.
    #[sig(opcode)]
    fn has_jump(opcode: i32) -> bool {
        takes(opcode, ArgKind::Jump)
    }

    /// Say whether the argument selects a cell.
    #[sig(opcode)]
    fn has_free(opcode: i32) -> bool {
        takes(opcode, ArgKind::Free)
    }

    /// Say whether the argument selects a local variable.
    #[sig(opcode)]
    fn has_local(opcode: i32) -> bool {
        takes(opcode, ArgKind::Local)
    }

    /// Say whether the opcode sets up an exception handler.
    #[sig(opcode)]
    fn has_exc(opcode: i32) -> bool {
        takes(opcode, ArgKind::Handler)
    }

    /// Give None, since bytecode is never specialised.
    fn get_specialization_stats() {}

    /// Give the name and symbol of each operator of BINARY_OP.
    fn get_nb_ops() -> Ref<List> {
        List::collect(Operator::ALL.iter().map(|&operator| (operator_name(operator), operator.text())))
    }

    /// Give the names of the functions of CALL_INTRINSIC_1.
    fn get_intrinsic1_descs() -> Ref<List> {
        List::collect(Intrinsic1::ALL.iter().map(|intrinsic| intrinsic.text()))
    }

    /// Give the names of the functions of CALL_INTRINSIC_2.
    fn get_intrinsic2_descs() -> Ref<List> {
        List::collect(Intrinsic2::ALL.iter().map(|intrinsic| intrinsic.text()))
    }

    /// Give the names of the methods of LOAD_SPECIAL.
    fn get_special_method_names() -> Ref<List> {
        List::collect(SpecialMethod::ALL.iter().map(|method| method.text()))
    }

    /// Raise RuntimeError, since bytecode never holds CPython's executors.
    #[sig(code, offset)]
    fn get_executor(code: &Object, _offset: i32) -> PyResult<()> {
        if !code.is_a::<Code>() {
            raise!(TypeError, "expected a code object, not '{}'", code.type_name());
        }
        raise!(RuntimeError, "Executors not available in this build")
    }
}
