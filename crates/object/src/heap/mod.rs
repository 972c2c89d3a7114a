//! Where objects live: their memory, the references that keep them alive, and the collector of cycles.

pub mod cell;
pub mod collector;
pub mod lifecycle;
pub mod memory;
pub mod reference;
pub mod system;
pub mod trace;

pub(crate) fn boot() {
    memory::replenish_reserve();
    collector::boot();
}
