//! How the collector finds the references that a value owns, and breaks cycles through it.

use std::cell::{Cell, OnceCell};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ffi::c_void;

use super::cell::{Field, Guarded, Var};
use super::reference::{Object, PyClass, Ref};

/// C's `visitproc`.
pub type VisitFn = unsafe extern "C" fn(&Object, *mut c_void) -> i32;

pub struct Visitor {
    visit: VisitFn,
    context: *mut c_void,
    status: i32,
}

impl Visitor {
    /// # Safety
    /// `visit` must accept `context`, and run no Python code.
    #[inline(always)]
    pub unsafe fn new(visit: VisitFn, context: *mut c_void) -> Visitor {
        Visitor { visit, context, status: 0 }
    }

    #[inline(always)]
    pub fn visit(&mut self, object: &Object) {
        // SAFETY: promised to `new`.
        self.status |= unsafe { (self.visit)(object, self.context) };
    }

    /// What `tp_traverse` returns.
    pub fn status(&self) -> i32 {
        self.status
    }
}

/// A value that may own references. Derive it.
///
/// # Safety
/// `trace` must visit only references that the value owns, each once, and run no Python code.
pub unsafe trait Trace {
    fn trace(&self, visitor: &mut Visitor);

    /// Drop the references that can be replaced through a shared borrow. The value must stay usable.
    fn break_cycles(&self) {}

    /// As `break_cycles`, for the state inside a [`Guarded`]: options and collections become empty.
    fn drop_references(&mut self) {
        self.break_cycles();
    }
}

// SAFETY: a `Ref` is one owned reference.
unsafe impl<T: PyClass> Trace for Ref<T> {
    #[inline(always)]
    fn trace(&self, visitor: &mut Visitor) {
        visitor.visit(T::as_object(self));
    }

    fn drop_references(&mut self) {
        if let Some(none) = crate::none().downcast::<T>() {
            *self = none.to_ref();
        }
    }
}

// SAFETY: at most one owned reference.
unsafe impl<T: PyClass> Trace for Field<T> {
    #[inline(always)]
    fn trace(&self, visitor: &mut Visitor) {
        // SAFETY: a visitor runs no Python code.
        if let Some(value) = unsafe { self.peek() } {
            visitor.visit(value.as_object());
        }
    }

    fn break_cycles(&self) {
        self.clear();
    }
}

// SAFETY: one owned reference.
unsafe impl<T: PyClass> Trace for Var<T> {
    #[inline(always)]
    fn trace(&self, visitor: &mut Visitor) {
        // SAFETY: a visitor runs no Python code.
        visitor.visit(unsafe { self.peek() }.as_object());
    }

    fn break_cycles(&self) {
        if let Some(none) = crate::none().downcast::<T>() {
            self.set(none.to_ref());
        }
    }
}

// SAFETY: state that is being written is skipped, which only makes what it refers to look reachable.
unsafe impl<T: Trace> Trace for Guarded<T> {
    fn trace(&self, visitor: &mut Visitor) {
        if let Ok(state) = self.0.try_borrow() {
            state.trace(visitor);
        }
    }

    fn break_cycles(&self) {
        if let Ok(mut state) = self.0.try_borrow_mut() {
            state.drop_references();
        }
    }
}

// SAFETY: it owns what its content owns.
unsafe impl<T: Trace + ?Sized> Trace for Box<T> {
    fn trace(&self, visitor: &mut Visitor) {
        T::trace(self, visitor);
    }

    fn break_cycles(&self) {
        T::break_cycles(self);
    }

    fn drop_references(&mut self) {
        T::drop_references(self);
    }
}

// SAFETY: it owns what its items own.
unsafe impl<T: Trace> Trace for [T] {
    fn trace(&self, visitor: &mut Visitor) {
        self.iter().for_each(|item| item.trace(visitor));
    }

    fn break_cycles(&self) {
        self.iter().for_each(T::break_cycles);
    }

    fn drop_references(&mut self) {
        self.iter_mut().for_each(T::drop_references);
    }
}

// SAFETY: it owns what both halves own.
unsafe impl<A: Trace, B: Trace> Trace for (A, B) {
    fn trace(&self, visitor: &mut Visitor) {
        self.0.trace(visitor);
        self.1.trace(visitor);
    }

    fn break_cycles(&self) {
        self.0.break_cycles();
        self.1.break_cycles();
    }

    fn drop_references(&mut self) {
        self.0.drop_references();
        self.1.drop_references();
    }
}

macro_rules! trace_collections {
    ($($collection:ident<T $(, $more:ident)*> as $spelled:ty => $items:ident),* $(,)?) => {$(
        // SAFETY: it owns what its items own.
        unsafe impl<T: Trace $(, $more)*> Trace for $spelled where Self: Default {
            #[inline]
            fn trace(&self, visitor: &mut Visitor) {
                self.$items().into_iter().for_each(|item| T::trace(item, visitor));
            }

            fn break_cycles(&self) {
                self.$items().into_iter().for_each(T::break_cycles);
            }

            fn drop_references(&mut self) {
                drop(std::mem::take(self));
            }
        }
    )*};
}

trace_collections! {
    Option<T> as Option<T> => as_ref,
    OnceCell<T> as OnceCell<T> => get,
    Vec<T> as Vec<T> => iter,
    VecDeque<T> as VecDeque<T> => iter,
    BTreeMap<T, K> as BTreeMap<K, T> => values,
    HashMap<T, K, S> as HashMap<K, T, S> => values,
}

macro_rules! trace_nothing {
    ($($plain:ty),*) => {$(
        // SAFETY: it owns no references.
        unsafe impl Trace for $plain {
            #[inline(always)]
            fn trace(&self, _: &mut Visitor) {}
        }
    )*};
}

// The header's reference to a class defined in Python is traced by that class's own `tp_traverse`.
trace_nothing!(Object, (), bool, char, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f64, String, &'static str);

// SAFETY: a `Copy` value owns nothing.
unsafe impl<T: Copy> Trace for Cell<T> {
    #[inline(always)]
    fn trace(&self, _: &mut Visitor) {}
}

impl Object {
    /// Call `visit`, which must run no Python code, on each object that this one refers to.
    #[inline]
    pub(crate) fn for_each_referent<F: FnMut(&Object)>(&self, mut visit: F) {
        unsafe extern "C" fn forward<F: FnMut(&Object)>(object: &Object, context: *mut c_void) -> i32 {
            // SAFETY: the context is the closure below.
            unsafe { (*context.cast::<F>())(object) };
            0
        }
        if let Some(traverse) = self.class().slot(crate::class::slots::TRAVERSE) {
            // SAFETY: the slot belongs to this object's type.
            unsafe { traverse(self, forward::<F>, (&raw mut visit).cast()) };
        }
    }

    /// The objects that this one refers to, as the collector sees them.
    pub fn referents(&self) -> Vec<crate::Obj> {
        let mut found = Vec::new();
        if super::collector::is_collectable(self) {
            self.for_each_referent(|referent| found.push(referent.to_obj()));
        }
        found
    }
}
