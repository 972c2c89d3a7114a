//! From ops to SSA, by running them on a description of the frame.
//!
//! The builder walks the ops that can follow an entry, keeping in a [`Slot`] for each register what it knows of it.
//! Most optimisation is just that knowledge: a guard is not repeated, a number is not boxed, a reference is not
//! counted, until something needs it. Paths that have never run become exits.
//!
//! - [`slots`] and [`merge`]: the description, and joining it where paths meet.
//! - [`emit`]: instructions, guards and sites.
//! - [`control`], [`numbers`], [`names`], [`containers`], [`calls`] and [`intrinsics`]: the ops.

mod calls;
mod containers;
mod control;
mod emit;
mod intrinsics;
mod merge;
mod names;
mod numbers;
mod slots;

use std::collections::BTreeMap;
use std::rc::Rc;

use krait_object::class::flags;
use krait_object::prelude::*;
use krait_vm::program::{Kind, Op};
use krait_vm::{Frame, Function};
use rustc_hash::FxHashMap;

use crate::ir::{BlockId, ExitId, Graph, Value};
use crate::unit::{Reason, Scope, Tables, Unit};
use crate::{History, JIT};
use merge::{Edge, Join, Label, Loops, Shape};
use slots::{Content, Hold, Slot, Unreleased};

/// Past this many ops, the rest of a unit's paths go to the interpreter, and in time to units of their own.
const MOST_OPS: usize = 1500;
const MOST_REGISTERS: usize = 500;
/// Each pass widens what loops may assume, so a few are always enough.
const MOST_PASSES: usize = 16;

/// What one pass has learnt for the next: the shape of each label that is reached again after it has been built.
type Assumptions = FxHashMap<(u64, Label), Vec<Shape>>;

/// The paths of one scope.
#[derive(Default)]
struct Region {
    waiting: BTreeMap<Label, Vec<Edge>>,
    built: FxHashMap<Label, Join>,
    /// The paths on which an inlined call has returned.
    returns: Vec<Edge>,
    loops: Loops,
    /// Whether the current path is in a loop's steady copy, rather than its first iteration.
    is_steady: bool,
}

struct Builder<'a> {
    unit: &'a Rc<Unit>,
    is_speculative: bool,
    graph: Graph,
    tables: Tables,
    assumptions: &'a mut Assumptions,
    /// False once a loop has broken an assumption, so that this pass is wasted.
    is_consistent: bool,
    ops_built: usize,
    /// The end of the deepest inlined frame, from the outermost.
    room_needed: usize,
    deepest: usize,

    /// `None` once the current path has ended.
    block: Option<BlockId>,
    slots: Vec<Slot>,
    scope: Rc<Scope>,
    region: Region,
    op: &'a Op,
    /// The references that the current op has still to drop.
    unreleased: Vec<Unreleased>,
    last_exit: Option<ExitId>,
}

/// The SSA for a unit whose entry `frame` has reached; `None` if it is not worth having.
pub fn build(unit: &Rc<Unit>, frame: &Frame, is_speculative: bool) -> Option<Graph> {
    let mut assumptions = Assumptions::default();
    let scope = Rc::new(Scope {
        parent: None,
        id: 0,
        depth: 0,
        call: std::ptr::null(),
        function: &*frame.function,
        code: &*frame.code,
        offset: 0,
        base: 0,
        is_constructor: false,
    });
    (scope.end() <= MOST_REGISTERS).then_some(())?;
    for _ in 0..MOST_PASSES {
        let mut builder = Builder {
            unit,
            is_speculative,
            graph: Graph::new(),
            tables: Tables::default(),
            assumptions: &mut assumptions,
            is_consistent: true,
            ops_built: 0,
            room_needed: 0,
            deepest: 0,
            block: Some(Graph::ENTRY),
            slots: Vec::new(),
            scope: scope.clone(),
            region: Region::default(),
            op: frame.op(),
            unreleased: Vec::new(),
            last_exit: None,
        };
        builder.whole_unit();
        if builder.is_consistent {
            unit.tables.replace(builder.tables);
            return Some(builder.graph);
        }
    }
    None
}

impl<'a> Builder<'a> {
    fn whole_unit(&mut self) {
        let (entry, code) = (self.op, self.scope.code());
        let body = self.graph.new_block();
        self.start_block(body);
        // At a function's start, only its parameters are bound, and all of them are.
        let is_start = self.index_of(entry) == 0;
        let occupied = if is_start { code.parameter_count() } else { entry.dst.index() };
        let unknown = Content::Object { hold: Hold::Owned, class: None, is_nullable: !is_start };
        self.slots = (0..self.scope.end())
            .map(|slot| Slot::in_frame(if slot < occupied { unknown } else { Content::Empty }))
            .collect();
        self.region.loops = Loops::of(self.ops(), self.is_speculative);
        self.go_to(if entry.kind == Kind::Loop { entry.target() } else { entry.next() });
        self.follow_paths();
        self.prologue(body);
    }

    fn ops(&self) -> &'a [Op] {
        self.scope.code().translated().ops()
    }

    fn index_of(&self, op: &Op) -> usize {
        self.scope.code().translated().index_of(op)
    }

    /// The scope's function. In the outermost scope it only stands for those that have the same globals and built-ins.
    fn function(&self) -> &'a Function {
        // SAFETY: it is running, or is a constant of this build.
        unsafe { &*self.scope.function }
    }

    /// Build the current scope until all its paths have ended.
    fn follow_paths(&mut self) {
        let ops = self.ops();
        let mut is_label = vec![false; ops.len()];
        ops.iter().filter(|op| op.is_jump()).for_each(|op| is_label[self.index_of(op.target())] = true);
        while let Some((label, edges)) = self.region.waiting.pop_first() {
            self.arrive(label, edges);
            self.op = &ops[label.index];
            while self.block.is_some() {
                self.one_op();
                if self.block.is_some() {
                    self.op = self.op.next();
                    if is_label[self.index_of(self.op)] {
                        self.go_to(self.op);
                    }
                }
            }
        }
    }

    fn one_op(&mut self) {
        let op = self.op;
        self.ops_built += 1;
        if self.ops_built > MOST_OPS {
            return self.leave(Reason::Interpreted);
        }
        match op.kind {
            Kind::Enter => {}
            Kind::Loop => self.repeat(),
            Kind::Jump => self.go_to(op.target()),
            Kind::JumpIf | Kind::Truth => self.truth(),
            Kind::JumpIfSame | Kind::Same => self.identity(),
            Kind::JumpIfCompare | Kind::Compare => self.comparison(),
            Kind::ForIter => self.next_item(),
            Kind::Send => self.send(),
            Kind::Move => self.copy(),
            Kind::Swap => self.swap(),
            Kind::Clear => self.finish(Slot::EMPTY),
            Kind::CheckBound => self.check_bound(),
            Kind::CopyClosure => self.copy_closure(),
            Kind::LoadCell => self.load_cell(),
            Kind::StoreCell => self.store_cell(),
            Kind::LoadGlobal => self.load_global(),
            Kind::LoadAttr => self.load_attribute(),
            Kind::LoadMethod => self.load_method(),
            Kind::LoadSuper => self.load_super(),
            Kind::StoreAttr => self.store_attribute(),
            Kind::Add | Kind::Subtract | Kind::Multiply | Kind::Binary => self.arithmetic(),
            Kind::Unary => self.unary(),
            Kind::Contains => self.contains(),
            Kind::GetItem => self.get_item(),
            Kind::SetItem => self.set_item(),
            Kind::GetIter => self.get_iterator(),
            Kind::Unpack => self.unpack(),
            Kind::BuildTuple | Kind::BuildList => self.build_sequence(),
            Kind::Append => self.append_op(),
            Kind::Call => self.call_op(),
            Kind::CallUnpacking => self.call_unpacking(),
            Kind::Routine => self.routine(),
            Kind::Return => self.return_op(),
            Kind::Yield => self.yield_op(),
            Kind::MakeGenerator => self.leave(Reason::Interpreted),
        }
    }

    /// How many units have been given up over the current op.
    fn failures(&self) -> u32 {
        let index = self.index_of(self.op);
        if self.is_speculative {
            History::with(self.scope.code(), |history| history.failures.get(&index).copied().unwrap_or(0))
        } else {
            u32::MAX
        }
    }

    /// Whether to trust the op's profile. It gets a second chance, since its first failure adds to the profile.
    fn trusts_profile(&self) -> bool {
        self.failures() < 2
    }

    /// Whether to make a guess for which there is no profile.
    fn may_guess(&self) -> bool {
        self.failures() == 0
    }

    /// The cases that the op has met, or all of them if that is not to be trusted. If it has never run, the path ends.
    fn cases(&mut self) -> Option<u8> {
        let cases = if self.trusts_profile() { self.op.seen.get() & krait_vm::program::seen::CASES } else { u8::MAX };
        if cases == 0 {
            self.leave(Reason::NewPath(0));
        }
        (cases != 0).then_some(cases)
    }

    /// Take a class as it is now, and its instances' class as fixed; false if that is unsafe.
    fn rely_on_class(&self, class: &Type) -> bool {
        let is_fixed = class.has_flag(flags::IMMUTABLETYPE) && !Module::BUILTIN.is(class);
        is_fixed || (self.is_speculative && JIT.watchlist.borrow_mut().watch_class(class, self.unit))
    }

    /// Take a dictionary's entry, or its absence, as it is now; false if that is unsafe.
    fn rely_on_name(&self, dict: &Dict, name: &Str) -> bool {
        self.is_speculative && JIT.watchlist.borrow_mut().watch_name(dict, name, self.unit)
    }

    /// The address of an object that the unit keeps alive, unless that is its own code.
    fn keep(&mut self, object: &Object) -> Value {
        if !std::ptr::addr_eq(object, self.unit.code) {
            self.tables.kept_alive.push(object.to_obj());
        }
        self.address(object)
    }
}
