//! Checking that a graph is well formed: terminated blocks, definitions that dominate their uses, matching types.

use super::{BlockId, ExitId, Graph, Instruction, IntOp, Terminator, Type, Value, Width};

impl Terminator {
    fn successors(&self) -> Vec<BlockId> {
        match *self {
            Terminator::Jump(target, _) => vec![target],
            Terminator::Branch(_, yes, no) => vec![yes, no],
            _ => Vec::new(),
        }
    }
}

impl Graph {
    /// For each block, the values that every path defines before it.
    fn available_values(&self) -> Vec<Option<Vec<bool>>> {
        let mut available = vec![None; self.blocks.len()];
        available[0] = Some(vec![false; self.types.len()]);
        let mut waiting = vec![Graph::ENTRY];
        while let Some(id) = waiting.pop() {
            let block = &self.blocks[id.0 as usize];
            let mut defined: Vec<bool> = available[id.0 as usize].clone().unwrap_or_default();
            block
                .parameters
                .iter()
                .chain(block.body.iter().map(|(value, _)| value))
                .for_each(|value| defined[value.0 as usize] = true);
            for successor in block.terminator.successors() {
                let known = &mut available[successor.0 as usize];
                let common = known
                    .as_ref()
                    .map_or(defined.clone(), |known| known.iter().zip(&defined).map(|(a, b)| a & b).collect());
                if known.as_ref() != Some(&common) {
                    *known = Some(common);
                    waiting.push(successor);
                }
            }
        }
        available
    }

    fn has_sound_types(&self, result: Value, instruction: &Instruction) -> bool {
        use Instruction::*;
        let inputs: Vec<Type> = instruction.inputs().iter().map(|&input| self.type_of(input)).collect();
        let all = |wanted| inputs.iter().all(|&input| input == wanted);
        match instruction {
            Int(IntOp::And | IntOp::Or | IntOp::Xor, ..) | Float(..) => all(self.type_of(result)),
            Compare(..) => all(Type::Word) || all(Type::Float),
            Store(Width::Float, ..) => inputs == [Type::Word, Type::Float],
            Select(..) => inputs == [Type::Bool, self.type_of(result), self.type_of(result)],
            Guard(..) => all(Type::Bool),
            BoxFloat(_) => all(Type::Float),
            Call(..) | Convert(..) => !inputs.contains(&Type::Nothing) && !inputs.contains(&Type::Bool),
            _ => all(Type::Word),
        }
    }

    pub fn verify(&self) -> Result<(), String> {
        let stored_by = |exit: Option<ExitId>| {
            exit.into_iter().flat_map(|exit| self.exits[exit.0 as usize].stores.iter().map(|&(_, value)| value))
        };
        for (index, (block, defined)) in self.blocks.iter().zip(self.available_values()).enumerate() {
            let mut defined = defined.ok_or(format!("block{index} is unreachable"))?;
            block.parameters.iter().for_each(|value| defined[value.0 as usize] = true);
            for (result, instruction) in &block.body {
                let mut inputs = instruction.inputs().into_iter().chain(stored_by(instruction.exit()));
                if !inputs.all(|input| defined[input.0 as usize]) || !self.has_sound_types(*result, instruction) {
                    return Err(format!("{result} = {instruction} has an undefined or mistyped input"));
                }
                defined[result.0 as usize] = true;
            }
            let is = |value: &Value, ty| defined[value.0 as usize] && self.type_of(*value) == ty;
            let is_sound = match &block.terminator {
                Terminator::Open => false,
                Terminator::Jump(target, arguments) => {
                    let parameters = &self.blocks[target.0 as usize].parameters;
                    parameters.len() == arguments.len()
                        && arguments
                            .iter()
                            .zip(parameters)
                            .all(|(argument, &parameter)| is(argument, self.type_of(parameter)))
                }
                Terminator::Branch(condition, ..) => is(condition, Type::Bool),
                Terminator::Leave(exit) => stored_by(Some(*exit)).all(|value| defined[value.0 as usize]),
                Terminator::Return(value) => is(value, Type::Word),
            };
            if !is_sound {
                return Err(format!("block{index} ends badly"));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A diamond whose join returns a value from one arm, or from before the branch.
    fn diamond(returns_from_arm: bool) -> Graph {
        let mut graph = Graph::new();
        let [yes, no, join] = [(); 3].map(|()| graph.new_block());
        graph.order.extend([yes, no, join]);
        let one = graph.append(Graph::ENTRY, Type::Word, Instruction::Constant(1));
        let condition = graph.append(Graph::ENTRY, Type::Bool, Instruction::Below(Graph::FRAME, one));
        let sum = graph.append(yes, Type::Word, Instruction::Int(IntOp::Add, one, one));
        graph.block(Graph::ENTRY).terminator = Terminator::Branch(condition, yes, no);
        [yes, no].into_iter().for_each(|arm| graph.block(arm).terminator = Terminator::Jump(join, Default::default()));
        graph.block(join).terminator = Terminator::Return(if returns_from_arm { sum } else { one });
        graph
    }

    #[test]
    fn a_use_must_be_dominated_by_its_definition() {
        assert_eq!(diamond(false).verify(), Ok(()));
        assert_eq!(diamond(true).verify(), Err("block3 ends badly".to_owned()));
    }

    #[test]
    fn a_graph_prints_block_by_block() {
        assert!(diamond(false).to_string().starts_with(
            "block0(v0):\n    v1: Word = 0x1\n    v2: Bool = below v0, v1\n    branch v2, block1, block2\n"
        ));
    }
}
