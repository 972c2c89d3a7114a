//! Where paths meet.
//!
//! A label is built once all the paths that lead forward to it are, from what they have in common. A path that comes
//! to it later must fit that; if it does not, the label's shape is widened and the unit is built again. A small inner
//! loop is built twice, its first iteration apart from the rest, so that the rest start from what an iteration leaves:
//! unboxed numbers and known classes.

use std::ops::RangeInclusive;

use krait_vm::program::{Kind, Op, seen};

use super::Builder;
use super::slots::{Content, Hold, Input, Slot};
use crate::ir::{BlockId, Terminator, Type as Ty, Values};

const LONGEST_PEELED: usize = 120;

/// An op that is jumped to. Labels are built in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Label {
    /// The start of the peeled loop that it is in, or else its own index.
    group: usize,
    is_steady: bool,
    pub index: usize,
}

/// A path that is waiting at a label, its block still open.
pub(super) struct Edge {
    block: BlockId,
    slots: Vec<Slot>,
}

/// What every path brings in one slot.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape {
    content: Content,
    /// Whether the frame has null for an empty slot.
    is_clean: bool,
}

pub(super) struct Join {
    /// `None` if it was built on more than the shapes say, and so cannot take another path.
    block: Option<BlockId>,
    shapes: Vec<Shape>,
}

/// The loops that are peeled.
#[derive(Default)]
pub(super) struct Loops(Vec<RangeInclusive<usize>>);

impl Loops {
    pub fn of(ops: &[Op], may_peel: bool) -> Loops {
        let start =
            |index: usize| index.wrapping_add_signed(ops[index].y.get() as i32 as isize / size_of::<Op>() as isize);
        let is_numeric = |op: &Op| {
            matches!(op.kind, Kind::Add | Kind::Subtract | Kind::Multiply | Kind::Binary)
                && op.seen.get() & !(seen::OTHER | seen::STRS) != 0
        };
        let mut peeled: Vec<RangeInclusive<usize>> = Vec::new();
        for end in (0..ops.len()).rev().filter(|&end| may_peel && ops[end].kind == Kind::Loop) {
            let body = start(end)..=end;
            let is_innermost = || body.clone().all(|index| ops[index].kind != Kind::Loop || start(index) == start(end));
            let is_new = peeled.last().is_none_or(|later| *later.start() > end);
            if is_new && end - start(end) < LONGEST_PEELED && is_innermost() && ops[body.clone()].iter().any(is_numeric)
            {
                peeled.push(body);
            }
        }
        Loops(peeled)
    }

    fn around(&self, index: usize) -> Option<usize> {
        self.0.iter().find(|body| body.contains(&index)).map(|body| *body.start())
    }
}

fn shapes_of(slots: &[Slot]) -> impl Iterator<Item = Shape> {
    slots.iter().map(|slot| Shape { content: slot.content, is_clean: slot.content == Content::Empty && slot.is_stored })
}

impl Builder<'_> {
    /// Set the current path aside.
    pub(super) fn suspend(&mut self) -> Option<Edge> {
        Some(Edge { block: self.block.take()?, slots: std::mem::take(&mut self.slots) })
    }

    fn resume(&mut self, edge: Edge) {
        (self.block, self.slots) = (Some(edge.block), edge.slots);
    }

    /// End the current path by going to an op of the current scope.
    pub(super) fn go_to(&mut self, target: &Op) {
        let index = self.index_of(target);
        let group = self.region.loops.around(index);
        let stays_inside = group.is_some() && group == self.region.loops.around(self.index_of(self.op));
        let is_repeat = self.op.kind == Kind::Loop && self.ops_built > 0 && std::ptr::eq(self.op.target(), target);
        let label = Label {
            group: group.unwrap_or(index),
            is_steady: stays_inside && (self.region.is_steady || is_repeat),
            index,
        };
        let Some(Join { block, shapes }) = self.region.built.get(&label) else {
            let edge = self.suspend();
            return self.region.waiting.entry(label).or_default().extend(edge);
        };
        let (block, shapes) = (*block, shapes.clone());
        self.separate_aliases(|index, alias| shapes[index].content == alias);
        let widened = self.widen(&shapes, shapes_of(&self.slots));
        match block.filter(|_| widened == shapes) {
            Some(block) => self.jump_into(block, &shapes),
            None => {
                let key = (self.scope.id, label);
                let widened = self
                    .assumptions
                    .get(&key)
                    .map_or(widened.clone(), |earlier| self.widen(earlier, widened.into_iter()));
                self.assumptions.insert(key, widened);
                (self.is_consistent, self.block) = (false, None);
            }
        }
    }

    /// Start building at a label.
    pub(super) fn arrive(&mut self, label: Label, edges: Vec<Edge>) {
        let assumed = self.assumptions.get(&(self.scope.id, label)).cloned();
        let is_open = assumed.is_some();
        self.join(edges, assumed);
        self.region
            .built
            .insert(label, Join { block: self.block.filter(|_| is_open), shapes: shapes_of(&self.slots).collect() });
        self.region.is_steady = label.is_steady;
    }

    /// Go on from where these paths meet, and later ones that have the `assumed` shapes.
    pub(super) fn join(&mut self, mut edges: Vec<Edge>, assumed: Option<Vec<Shape>>) {
        if edges.len() <= 1 && assumed.is_none() {
            return edges.pop().into_iter().for_each(|only| self.resume(only));
        }
        let is_agreed = |index: usize| {
            let content = edges[0].slots[index].content;
            edges.iter().all(|edge| edge.slots[index].content == content)
                && assumed.as_ref().is_none_or(|assumed| assumed[index].content == content)
        };
        let agreed: Vec<bool> = (0..edges[0].slots.len()).map(is_agreed).collect();
        let (mut shapes, mut prepared) = (assumed, Vec::new());
        for edge in edges {
            self.resume(edge);
            self.separate_aliases(|index, _| agreed[index]);
            shapes = Some(shapes.map_or_else(
                || shapes_of(&self.slots).collect(),
                |shapes| self.widen(&shapes, shapes_of(&self.slots)),
            ));
            prepared.extend(self.suspend());
        }
        let (shapes, block) = (shapes.unwrap_or_default(), self.graph.new_block());
        for edge in prepared {
            self.resume(edge);
            self.jump_into(block, &shapes);
        }
        self.start_block(block);
        let slot = |shape: &Shape| match shape.content {
            Content::Int => Slot { is_stored: true, ..Slot::int(self.graph.new_parameter(block, Ty::Word)) },
            Content::Float => Slot { is_stored: true, ..Slot::float(self.graph.new_parameter(block, Ty::Float)) },
            Content::Object { .. } => Slot::in_frame(shape.content),
            content => Slot { is_stored: shape.is_clean, ..Slot::unstored(content, None) },
        };
        self.slots = shapes.iter().map(slot).collect();
    }

    /// Give each alias that may not stay one a reference of its own.
    fn separate_aliases(&mut self, may_stay: impl Fn(usize, Content) -> bool) {
        for index in 0..self.slots.len() {
            let content = self.slots[index].content;
            if matches!(content, Content::Alias(_)) && !may_stay(index, content) {
                self.own(index);
            }
        }
    }

    fn widen(&self, shapes: &[Shape], others: impl Iterator<Item = Shape>) -> Vec<Shape> {
        let widen = |(a, b): (&Shape, Shape)| Shape {
            content: self.common_content(a.content, b.content),
            is_clean: a.is_clean && b.is_clean,
        };
        shapes.iter().zip(others).map(widen).collect()
    }

    fn common_content(&self, first: Content, second: Content) -> Content {
        if first == second {
            return first;
        }
        if first.is_plain_int() && second.is_plain_int() {
            return Content::Int;
        }
        let hold = |content| match content {
            Content::Object { hold, .. } => hold,
            Content::Empty | Content::Constant(_) => Hold::Lasting,
            _ => Hold::Owned,
        };
        let class = |content| self.class_in(content).map(std::ptr::from_ref);
        let class = match (first, second) {
            (Content::Empty, only) | (only, Content::Empty) => class(only),
            _ => class(first).filter(|&known| class(second) == Some(known)),
        };
        Content::Object {
            hold: hold(first).max(hold(second)),
            class,
            is_nullable: first.is_nullable() || second.is_nullable(),
        }
    }

    /// Bring the slots to these shapes, which include theirs, and jump.
    fn jump_into(&mut self, block: BlockId, shapes: &[Shape]) {
        let mut arguments = Values::new();
        for (index, shape) in shapes.iter().enumerate() {
            match (shape.content, self.slots[index].content) {
                (Content::Int, Content::Constant(_)) => {
                    self.slots[index] = Slot::int(self.int_value(Input::kept(index)))
                }
                (Content::Object { hold: Hold::Owned, .. }, _) | (Content::Object { .. }, Content::Empty) => {
                    self.realize(index)
                }
                (Content::Object { hold, .. }, Content::Constant(_)) => {
                    self.slots[index] = Slot::object(self.value_in(index), hold)
                }
                _ => {}
            }
            self.store_slot(index);
            if matches!(shape.content, Content::Int | Content::Float) {
                arguments.push(self.value_in(index));
            }
        }
        self.end_block(Terminator::Jump(block, arguments));
    }
}
