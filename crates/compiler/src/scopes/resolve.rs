//! Decides where each name's value is kept.
//!
//! First each scope looks outwards for its names. Then, from the inside out, each scope learns which variables its
//! children capture: its own become cells, and the rest pass through it as free variables.

use rustc_hash::FxHashMap;

use super::{Binding, CLASS, CLASS_DICT, CONDITIONAL_ANNOTATIONS, ScopeId, ScopeKind, Symbol, SymbolTable, Usage};
use crate::diagnostics::error;
use crate::{NameSet, Result};

/// Whether a class provides a cell of this name to the scopes inside it.
fn is_class_cell(name: &str) -> bool {
    matches!(name, CLASS | CLASS_DICT | CONDITIONAL_ANNOTATIONS)
}

/// For a class's index and a name, how the comprehensions inlined into that class so far use the name. As in CPython,
/// the annotations that follow take these for names of the class.
type InlinedNames<'a> = FxHashMap<(usize, &'a str), Usage>;

impl<'a> SymbolTable<'a> {
    pub(super) fn resolve(&mut self) -> Result {
        let mut order = Vec::with_capacity(self.scopes.len());
        let mut pending = vec![ScopeId::MODULE];
        let mut inlined = InlinedNames::default();
        while let Some(id) = pending.pop() {
            order.push(id);
            pending.extend(self[id].children.iter().rev());
            for index in 0..self[id].symbols.len() {
                self[id].symbols[index].binding = self.look_up(id, index, &inlined)?;
            }
            let host = self.outwards(id).find(|&outer| !self[outer].is_inlined).unwrap_or(id);
            if host != id && self[host].kind == ScopeKind::Class {
                for (&name, symbol) in &self[id].symbols {
                    inlined.entry((host.index(), name)).or_insert(symbol.usage);
                }
            }
        }
        let mut needs = vec![NameSet::default(); self.scopes.len()];
        for &id in order.iter().rev() {
            needs[id.index()] = self.share_variables(id, &mut needs);
        }
        Ok(())
    }

    /// The binding of the symbol at `index` in the scope `id`, before any cells are made.
    fn look_up(&self, id: ScopeId, index: usize, inlined: &InlinedNames<'a>) -> Result<Binding> {
        let scope = &self[id];
        let Some((&name, &Symbol { usage, .. })) = scope.symbols.get_index(index) else { return Ok(Binding::Unknown) };
        if usage.contains(Usage::NONLOCAL) {
            let message = match self.enclosing_variable(id, name) {
                _ if usage.contains(Usage::GLOBAL) => format!("name '{name}' is nonlocal and global"),
                _ if id == ScopeId::MODULE => "nonlocal declaration not allowed at module level".to_owned(),
                None => format!("no binding for nonlocal '{name}' found"),
                Some(_) if self.is_type_parameter(id, name) => {
                    format!("nonlocal binding not allowed for type parameter '{name}'")
                }
                Some(_) => return Ok(Binding::Free),
            };
            return error(scope.declarations.get(name).copied().unwrap_or(scope.span), message);
        }
        if usage.contains(Usage::GLOBAL) {
            return Ok(Binding::GlobalExplicit);
        }
        if usage.intersects(Usage::BOUND) {
            return Ok(Binding::Local);
        }
        // A name that the visible class binds hides the variables of the functions around that class.
        if scope.sees_class
            && let Some(class) = self.outwards(id).find(|&outer| !self[outer].sees_class)
        {
            let own = self[class].symbols.get(name).map(|symbol| &symbol.usage);
            let in_class = own.or_else(|| inlined.get(&(class.index(), name))).copied().unwrap_or_default();
            if in_class.contains(Usage::GLOBAL) {
                return Ok(Binding::GlobalExplicit);
            } else if in_class.intersects(Usage::BOUND) && !in_class.contains(Usage::NONLOCAL) {
                return Ok(Binding::GlobalImplicit);
            }
        }
        Ok(if self.enclosing_variable(id, name).is_some() { Binding::Free } else { Binding::GlobalImplicit })
    }

    /// The scope around `id` whose variable `name` would be captured.
    fn enclosing_variable(&self, id: ScopeId, name: &str) -> Option<ScopeId> {
        for outer in self.outwards(id).skip(1) {
            match self[outer].kind {
                ScopeKind::Class if is_class_cell(name) => return Some(outer),
                ScopeKind::Class | ScopeKind::Module => {}
                _ => match self[outer].symbol(name).binding {
                    Binding::Unknown | Binding::GlobalImplicit => {}
                    Binding::GlobalExplicit if self[outer].sees_class => {}
                    Binding::GlobalExplicit => return None,
                    Binding::Local | Binding::Cell | Binding::Free => return Some(outer),
                },
            }
        }
        None
    }

    fn is_type_parameter(&self, id: ScopeId, name: &str) -> bool {
        let mut symbols = self.outwards(id).skip(1).map(|outer| self[outer].symbol(name));
        let variable = symbols.find(|symbol| symbol.binding == Binding::Local);
        variable.is_some_and(|symbol| symbol.usage.contains(Usage::TYPE_PARAMETER))
    }

    /// Provides what the children of `id` need, and returns what it needs from its own parent in turn.
    fn share_variables(&mut self, id: ScopeId, needs: &mut [NameSet<'a>]) -> NameSet<'a> {
        let free = self[id].symbols.iter().filter(|(_, symbol)| symbol.binding == Binding::Free);
        let mut own_needs: NameSet = free.map(|(&name, _)| name).collect();
        if self[id].children.is_empty() {
            return own_needs;
        }
        let mut captured = NameSet::default();
        let mut inlined_cells = NameSet::default();
        for child in std::mem::take(&mut self[id].children) {
            let mut child_needs = std::mem::take(&mut needs[child.index()]);
            if self[child].is_inlined {
                self.inline(id, child, &mut child_needs, &mut inlined_cells);
            } else {
                self[id].children.push(child);
            }
            captured.extend(child_needs);
        }

        let scope = &mut self[id];
        let is_function = scope.kind.is_function_like();
        for name in captured {
            match (scope.kind, name) {
                (ScopeKind::Class, CLASS) => scope.needs_class_cell = true,
                (ScopeKind::Class, CLASS_DICT) => scope.needs_class_dict = true,
                (ScopeKind::Class, CONDITIONAL_ANNOTATIONS) => scope.has_conditional_annotations = true,
                _ => {
                    let symbol = scope.symbols.entry(name).or_default();
                    match symbol.binding {
                        Binding::Local if is_function => {
                            symbol.binding = Binding::Cell;
                            continue;
                        }
                        Binding::Unknown => symbol.binding = Binding::Free,
                        _ if scope.kind == ScopeKind::Class || scope.sees_class => symbol.usage |= Usage::FREE_CLASS,
                        _ => {}
                    }
                    own_needs.insert(name);
                }
            }
        }
        for name in inlined_cells {
            let symbol = scope.symbols.entry(name).or_default();
            symbol.usage |= Usage::COMPREHENSION_CELL;
            if is_function && symbol.binding == Binding::Local {
                symbol.binding = Binding::Cell;
            }
        }
        own_needs
    }

    /// Merges the names and children of a comprehension into the scope `id`, whose frame it will run in.
    fn inline(&mut self, id: ScopeId, comprehension: ScopeId, needs: &mut NameSet<'a>, cells: &mut NameSet<'a>) {
        let in_class = self[id].kind == ScopeKind::Class;
        let children = self[comprehension].children.clone();
        let inner_symbols = children.iter().flat_map(|&child| &self[child].symbols);
        let captured: NameSet =
            inner_symbols.filter(|(_, symbol)| symbol.binding == Binding::Free).map(|(&name, _)| name).collect();
        self[id].children.extend(children);

        let mut symbols = std::mem::take(&mut self[comprehension].symbols);
        symbols.retain(|&name, &mut mut symbol| {
            if symbol.usage.contains(Usage::PARAMETER) {
                return true;
            }
            if symbol.binding == Binding::Cell || symbol.usage.contains(Usage::COMPREHENSION_CELL) {
                cells.insert(name);
            }
            // A class body cannot read its own cells by name.
            let is_hidden_cell = in_class && symbol.binding == Binding::Free && is_class_cell(name);
            if is_hidden_cell {
                symbol.binding = Binding::GlobalImplicit;
            }
            let is_outer_local = !in_class && self[id].symbol(name).usage.intersects(Usage::BOUND);
            if (is_hidden_cell || is_outer_local) && !captured.contains(name) {
                needs.swap_remove(name);
            }
            self[id].symbols.entry(name).or_insert(symbol);
            !is_hidden_cell
        });
        self[comprehension].symbols = symbols;
    }
}
