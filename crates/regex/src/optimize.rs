//! Works out which characters can come next at each instruction, and uses that to remove choices.

use crate::program::{Anchor, Key, Keys, Op, Pc, Program};
use crate::set::Set;

pub fn optimize(program: &mut Program) {
    let set_keys: Vec<Keys> = program.sets.iter().map(keys_of).collect();
    find_viable_keys(program, &set_keys);
    for pc in (0..program.ops.len()).rev() {
        // Jumps only go forward, so those after this one already lead straight to their ends.
        let follow = |target: Pc| if let Op::Jump(next) = program.ops[target as usize] { next } else { target };
        match program.ops[pc] {
            Op::Jump(target) => program.ops[pc] = Op::Jump(follow(target)),
            Op::Split { first, second } => program.ops[pc] = Op::Split { first: follow(first), second: follow(second) },
            Op::Run { set, bounds, gives_back: [true, _] } => {
                // What a run gives back is a member of its set, which is no use unless the rest can start with it.
                let shared = set_keys[set as usize].intersection(program.viable[pc + 1]);
                let gives_back = [shared.has_bytes(), shared != Keys::default()];
                program.ops[pc] = Op::Run { set, bounds, gives_back };
            }
            Op::Switch(index) => {
                program.switches[index as usize] =
                    std::array::from_fn(|key| first_viable(program, pc as Pc + 1, Key(key)));
            }
            _ => {}
        }
    }
}

fn keys_of(set: &Set) -> Keys {
    let bytes = (0..=u8::MAX).filter(|&byte| set.may_contain(byte)).map(|byte| Key(byte.into()));
    bytes.chain((!set.is_narrow()).then_some(Key::WIDE)).fold(Keys::default(), Keys::with)
}

/// Follows a chain of alternatives for as long as `key` decides them.
fn first_viable(program: &Program, mut pc: Pc, key: Key) -> Pc {
    while let Op::Split { first, second } = program.ops[pc as usize] {
        let next = match [first, second].map(|target| program.viable[target as usize].contains(key)) {
            [true, true] => break,
            [true, false] => first,
            [false, _] => second,
        };
        if next <= pc {
            break;
        }
        pc = next;
    }
    pc
}

/// A backward data-flow analysis. The sets only grow, and a pass is repeated only for the sake of loops.
fn find_viable_keys(program: &mut Program, set_keys: &[Keys]) {
    program.viable = vec![Keys::default(); program.ops.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for pc in (0..program.ops.len()).rev() {
            let keys = viable_at(program, set_keys, pc as Pc);
            changed |= std::mem::replace(&mut program.viable[pc], keys) != keys;
        }
    }
}

fn viable_at(program: &Program, set_keys: &[Keys], pc: Pc) -> Keys {
    let at = |target: Pc| program.viable[target as usize];
    let only = |key| Keys::default().with(key);
    match program.ops[pc as usize] {
        Op::Character(code) => only(Key::of(code)),
        Op::Literal { start, .. } => only(Key::of(program.literals[start as usize])),
        Op::Run { set, bounds, .. } | Op::LazyRun { set, bounds } if bounds.min == 0 => {
            set_keys[set as usize].union(at(pc + 1))
        }
        Op::Set(set) | Op::Run { set, .. } | Op::LazyRun { set, .. } => set_keys[set as usize],
        Op::At(Anchor::End) => at(pc + 1).intersection(only(Key::END)),
        Op::At(Anchor::LineEnd | Anchor::EndOrFinalNewline) => {
            at(pc + 1).intersection(only(Key::END).with(Key::of('\n'.into())))
        }
        Op::At(_) | Op::Mark(_) | Op::Switch(_) | Op::Atomic(_) => at(pc + 1),
        Op::Jump(target) => at(target),
        Op::Split { first, second } => at(first).union(at(second)),
        Op::IfGroup { otherwise: other, .. } | Op::LoopTest { body: other, .. } => at(pc + 1).union(at(other)),
        Op::LoopEnter { test, .. } => match program.ops[test as usize] {
            Op::LoopTest { bounds, .. } if bounds.min > 0 => at(pc + 1),
            _ => at(test),
        },
        Op::Look { behind: 0, negated: false, after, .. } => at(pc + 1).intersection(at(after)),
        Op::Look { after, .. } => at(after),
        // Reaching the end of an atomic group or a lookaround has an effect even if what follows is sure to fail.
        Op::Commit(_) | Op::LookEnd { .. } | Op::Backreference { .. } | Op::Accept => Keys::ALL,
        Op::Fail => Keys::default(),
    }
}
