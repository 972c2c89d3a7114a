//! Inline caches: what an op remembers so that it need not look a name up again.
//!
//! A cache is data, a version that guards it and an action. The interpreter runs it, and the JIT reads it as a
//! profile. Cached objects are borrowed: whatever drops one changes the version first.

pub mod attribute;
pub mod global;
