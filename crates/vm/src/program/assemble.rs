//! Collecting ops, constants and operand lists, and laying them out in one block.

use krait_object::Object;

use super::{Handler, Kind, Op, Operand, Program};

#[derive(Default)]
pub(super) struct Assembler {
    pub ops: Vec<Op>,
    positions: Vec<u32>,
    constants: Vec<*const Object>,
    lists: Vec<Operand>,
    /// The bytecode position that new ops get.
    pub position: u32,
}

impl Assembler {
    pub fn emit(&mut self, op: Op) {
        self.ops.push(op);
        self.positions.push(self.position);
    }

    /// An operand for an object that outlives the program, or for null.
    pub fn constant(&mut self, object: Option<&Object>) -> Operand {
        self.constants.push(object.map_or(std::ptr::null(), std::ptr::from_ref));
        Operand(((self.constants.len() - 1) * size_of::<usize>()) as u32 | Operand::CONSTANT)
    }

    /// What a constant operand stands for.
    pub fn value_of<'a>(&self, operand: Operand) -> Option<&'a Object> {
        // SAFETY: constants outlive the program.
        unsafe { self.constants[operand.offset() / size_of::<usize>()].as_ref() }
    }

    /// The value for the `b` of an op that has this list.
    pub fn list(&mut self, operands: &[Operand]) -> Operand {
        let start = self.lists.len();
        self.lists.push(Operand(operands.len() as u32));
        self.lists.extend_from_slice(operands);
        Operand(start as u32)
    }

    /// The list of the last op, to be changed.
    pub fn last_list(&mut self) -> &mut [Operand] {
        let start = self.ops.last().map_or(0, |op| op.b.0 as usize);
        &mut self.lists[start + 1..]
    }

    /// Make constants and lists relative to their ops. A jump's `y` is a bytecode position, which `op_at` resolves.
    pub fn finish(mut self, op_at: impl Fn(u32) -> u32, handlers: Vec<Handler>, register_count: usize) -> Program {
        let constants_start = size_of_val(&self.ops[..]);
        let lists_start = constants_start + size_of_val(&self.constants[..]);
        for (index, op) in self.ops.iter_mut().enumerate() {
            let here = index * size_of::<Op>();
            let relocate = |operand: &mut Operand| {
                if operand.is_constant() {
                    operand.0 += (constants_start - here) as u32;
                }
            };
            relocate(&mut op.a);
            relocate(&mut op.dst);
            if op.has_list() {
                let start = op.b.0 as usize;
                let len = self.lists[start].0 as usize;
                self.lists[start + 1..][..len].iter_mut().for_each(relocate);
                op.b = Operand((lists_start - here + start * size_of::<Operand>()) as u32);
            } else {
                relocate(&mut op.b);
            }
            if op.kind == Kind::CallUnpacking {
                let mut third = op.third();
                relocate(&mut third);
                op.x.set(third.0);
            }
            if op.is_jump() {
                op.y.update(|position| (op_at(position) * size_of::<Op>() as u32).wrapping_sub(here as u32));
            }
        }
        let mut block = vec![0u64; (lists_start + size_of_val(&self.lists[..])).div_ceil(8)].into_boxed_slice();
        let start = block.as_mut_ptr();
        // SAFETY: the block has room for all three, each suitably aligned.
        unsafe {
            start.cast::<Op>().copy_from_nonoverlapping(self.ops.as_ptr(), self.ops.len());
            let constants = start.byte_add(constants_start).cast::<*const Object>();
            constants.copy_from_nonoverlapping(self.constants.as_ptr(), self.constants.len());
            start
                .byte_add(lists_start)
                .cast::<Operand>()
                .copy_from_nonoverlapping(self.lists.as_ptr(), self.lists.len());
        }
        Program {
            block,
            len: self.ops.len(),
            positions: self.positions.into(),
            handlers: handlers.into(),
            register_count,
            earlier_versions: Default::default(),
            machine_code: Default::default(),
        }
    }
}
