//! The divergence map: what the kernels of a profile did, as text.

use fold_profile::{Branch, Kernel, MemorySpace};

pub fn short_name(kernel: &Kernel) -> String {
    crate::names::function(&kernel.name)
}

pub fn verdict(branch: &Branch) -> &'static str {
    if branch.is_uniform { "uniform" } else { "divergent" }
}

pub fn space(space: MemorySpace) -> &'static str {
    match space {
        MemorySpace::Global => "global",
        MemorySpace::Shared => "shared",
        MemorySpace::Constant => "constant",
        MemorySpace::Local => "local",
        MemorySpace::Generic => "generic",
    }
}
