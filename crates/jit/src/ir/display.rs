//! The SSA as text.

use std::fmt::{self, Display, Formatter};

use super::{Graph, Instruction, Terminator, Type, Value};

impl Display for Value {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "v{}", self.0)
    }
}

fn list(values: &[Value]) -> String {
    values.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
}

impl Display for Instruction {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        use Instruction::*;
        let name = match self {
            Constant(value) => return write!(out, "{value:#x}"),
            FloatConstant(value) => return write!(out, "{value:?}"),
            Load(width, _, offset) => format!("load.{width:?}[{offset}]"),
            Store(width, _, offset, _) => format!("store.{width:?}[{offset}]"),
            Int(op, ..) => format!("{op:?}"),
            Checked(op, ..) => format!("checked.{op:?}"),
            Float(op, ..) => format!("float.{op:?}"),
            Convert(op, _) => format!("{op:?}"),
            Compare(op, ..) => format!("{op:?}"),
            Call(name, ..) => format!("call {name}"),
            Guard(_, wanted, _) => format!("guard.{wanted}"),
            other => format!("{other:?}").split('(').take(1).collect(),
        };
        write!(out, "{} {}", name.to_lowercase(), list(&self.inputs()))?;
        self.exit().map_or(Ok(()), |exit| write!(out, " else exit{}", exit.0))
    }
}

impl Display for Graph {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for id in &self.order {
            let block = &self.blocks[id.0 as usize];
            writeln!(out, "block{}({}):", id.0, list(&block.parameters))?;
            for (value, instruction) in &block.body {
                match self.type_of(*value) {
                    Type::Nothing => writeln!(out, "    {instruction}"),
                    ty => writeln!(out, "    {value}: {ty:?} = {instruction}"),
                }?;
            }
            match &block.terminator {
                Terminator::Open => writeln!(out, "    (open)"),
                Terminator::Jump(target, arguments) => writeln!(out, "    jump block{}({})", target.0, list(arguments)),
                Terminator::Branch(condition, yes, no) => {
                    writeln!(out, "    branch {condition}, block{}, block{}", yes.0, no.0)
                }
                Terminator::Leave(exit) => writeln!(out, "    leave exit{}", exit.0),
                Terminator::Return(value) => writeln!(out, "    return {value}"),
            }?;
        }
        for (index, exit) in self.exits.iter().enumerate() {
            let stores: Vec<String> =
                exit.stores.iter().map(|(offset, value)| format!("[{offset}] = {value}")).collect();
            writeln!(out, "exit{index}: {}", stores.join(", "))?;
        }
        Ok(())
    }
}
