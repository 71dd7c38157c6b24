//! The processors that dagr compiles for. Nothing outside a target's folder names it, except [`find`].

pub mod aarch64;
mod features;
mod finish;
pub mod ppc64;
mod template;
mod writer;
pub mod x86_64;

use dagr_emit::Format;
use dagr_machine::{Assembler, Code, Features, Function, Layout};

pub use features::{FeatureTable, Rejection};

/// How far apart code and data may be. They have LLVM's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeModel {
    Tiny,
    Small,
    Kernel,
    Medium,
    Large,
}

/// What a target does after selection. [`dagr_dag::Target`] is what it does before.
pub trait Backend: dagr_dag::Target {
    fn format(&self) -> &'static Format;

    fn features(&self) -> &'static FeatureTable;

    /// What a processor has beyond the baseline.
    fn processor(&self, name: &str) -> Result<Features, Rejection> {
        self.features().processor(name)
    }

    /// The size beyond which a variable may be out of the code's reach, in a code model. `None` if it lacks that model.
    fn reach(&self, model: CodeModel) -> Option<u64>;

    /// Optional work on the scheduled instructions, before allocation.
    fn improve(&self, _: &mut Function) {}

    /// Puts the blocks in order, lays out the frame, and lowers all that is not yet a real instruction.
    ///
    /// `None` if the frame is too large.
    fn finish(&self, function: &mut Function, layout: &mut Layout, optimize: bool) -> Option<()>;

    fn assemble(&self, assembler: &mut Assembler, function: &Function, layout: &Layout) -> Code;
}

/// The triple of the machine that dagr runs on, if that is a target.
pub const HOST: &str = if cfg!(target_arch = "aarch64") {
    "aarch64-unknown-linux-gnu"
} else if cfg!(target_arch = "powerpc64") {
    "powerpc64le-unknown-linux-gnu"
} else {
    "x86_64-unknown-linux-gnu"
};

/// The target for a triple, such as `x86_64-unknown-linux-gnu`.
pub fn find(triple: &str) -> Option<&'static dyn Backend> {
    let mut parts = triple.split('-');
    let target: &dyn Backend = match parts.next()? {
        "x86_64" | "amd64" => &x86_64::X86_64,
        "powerpc64le" | "ppc64le" => &ppc64::Ppc64,
        "aarch64" | "arm64" => &aarch64::AArch64,
        _ => return None,
    };
    parts
        .all(|part| matches!(part, "" | "unknown" | "pc" | "redhat" | "suse" | "alpine" | "linux" | "gnu" | "musl"))
        .then_some(target)
}
