//! The processors that dagr compiles for. Nothing outside a target's folder names it, except [`find`].

mod finish;
pub mod ppc64;
mod template;
mod writer;
pub mod x86_64;

use dagr_emit::Format;
use dagr_ir::DataLayout;
use dagr_machine::{Assembler, Code, Features, Function, Layout};

/// What a target does after selection. [`dagr_dag::Target`] is what it does before.
pub trait Backend: dagr_dag::Target {
    fn data_layout(&self) -> DataLayout;

    fn format(&self) -> &'static Format;

    /// Changes `features` by a list such as `+popcnt,-avx`. The error is a change that cannot be honoured.
    fn apply_features<'a>(&self, features: Features, list: &'a str) -> Result<Features, &'a str>;

    /// What a processor has beyond the baseline, as such a list. `None` for a name that is not known.
    fn processor(&self, name: &str) -> Option<String>;

    /// Optional work on the scheduled instructions, before allocation.
    fn improve(&self, _: &mut Function) {}

    /// Puts the blocks in order, lays out the frame, and lowers all that is not yet a real instruction.
    ///
    /// `None` if the frame is too large.
    fn finish(&self, function: &mut Function, layout: &mut Layout, optimize: bool) -> Option<()>;

    fn assemble(&self, assembler: &mut Assembler, function: &Function, layout: &Layout) -> Code;
}

/// The target for a triple, such as `x86_64-unknown-linux-gnu`.
pub fn find(triple: &str) -> Option<&'static dyn Backend> {
    let mut parts = triple.split('-');
    let target: &dyn Backend = match parts.next()? {
        "x86_64" | "amd64" => &x86_64::X86_64,
        "powerpc64le" | "ppc64le" => &ppc64::Ppc64,
        _ => return None,
    };
    parts
        .all(|part| matches!(part, "" | "unknown" | "pc" | "redhat" | "suse" | "alpine" | "linux" | "gnu" | "musl"))
        .then_some(target)
}
