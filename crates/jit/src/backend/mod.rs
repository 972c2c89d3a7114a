//! From SSA to executable memory, through Cranelift. Nothing here touches an object, so it can run on any thread.

mod lower;
mod objects;
pub mod worker;

use cranelift_codegen::Context;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::FunctionBuilderContext;
use memmap2::{Mmap, MmapMut};

use crate::ir::Graph;

pub struct Backend {
    isa: OwnedTargetIsa,
    context: Context,
    builder_context: FunctionBuilderContext,
}

impl Backend {
    /// `None` if Cranelift has no code generator for this processor.
    pub fn new() -> Option<Backend> {
        let mut flags = settings::builder();
        flags.set("opt_level", "speed").ok()?;
        flags.set("enable_verifier", "false").ok()?;
        flags.set("unwind_info", "false").ok()?;
        let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        Some(Backend { isa, context: Context::new(), builder_context: FunctionBuilderContext::new() })
    }

    /// `None` if the code cannot be generated, or the system refuses executable memory.
    pub fn compile(&mut self, graph: &Graph) -> Option<Mmap> {
        self.context.clear();
        lower::lower(graph, &*self.isa, &mut self.context.func, &mut self.builder_context);
        let code = self.context.compile(&*self.isa, &mut Default::default()).ok()?;
        // Every address in it is absolute, so it needs no relocation.
        let bytes = code.buffer.relocs().is_empty().then(|| code.code_buffer())?;
        let mut memory = MmapMut::map_anon(bytes.len()).ok()?;
        memory.copy_from_slice(bytes);
        // On AArch64 the kernel synchronises the instruction cache when a page first becomes executable.
        memory.make_exec().ok()
    }
}
