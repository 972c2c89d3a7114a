//! Follows the `SETUP_*` and `POP_BLOCK` pseudo-instructions to give each instruction its exception handler.

use krait_bytecode::{Opcode, ResumePoint};

use super::graph::{BlockId, Graph, Worklist};

/// A stack of active handlers. Stacks share their tails, so a block's state is one index.
#[derive(Clone, Copy)]
struct Region {
    handler: Option<BlockId>,
    outer: usize,
    depth: u32,
}

impl Graph {
    pub(super) fn assign_handlers(&mut self) {
        if !self.instructions_mut().any(|instruction| instruction.op.pushes_handler()) {
            return;
        }
        let mut regions = vec![Region { handler: None, outer: 0, depth: 0 }];
        let mut work = Worklist::new(self, 0);
        while let Some((id, mut current)) = work.pop() {
            let mut instructions = std::mem::take(&mut self[id].instructions);
            let mut yield_depth = 0;
            for instruction in &mut instructions {
                let region = regions[current];
                if instruction.has_target() {
                    work.push(instruction.target(), current);
                }
                if instruction.op.pushes_handler() {
                    let handler = instruction.target();
                    self[handler].is_handler = true;
                    self[handler].wants_lasti = instruction.op != Opcode::SetupFinally;
                    regions.push(Region { handler: Some(handler), outer: current, depth: region.depth + 1 });
                    current = regions.len() - 1;
                    continue;
                }
                match instruction.op {
                    Opcode::PopBlock => {
                        current = region.outer;
                        instruction.erase();
                        continue;
                    }
                    Opcode::YieldValue => yield_depth = region.depth,
                    // The one handler is that which turns `StopIteration` into `RuntimeError`.
                    Opcode::Resume if yield_depth == 1 => instruction.arg |= ResumePoint::OUTSIDE_HANDLERS,
                    _ => {}
                }
                instruction.handler = region.handler;
            }
            self[id].instructions = instructions;
            if let Some(next) = self[id].fallthrough() {
                work.push(next, current);
            }
        }
    }
}
