//! The processors that dagr compiles for. Nothing outside a target's folder names it, except [`find`].

pub mod aarch64;
mod features;
mod finish;
pub mod ppc64;
mod template;
mod words;
mod writer;
pub mod x86_64;

use dagr_emit::ObjectFormat;
use dagr_machine::{Assembler, Code, Features, Function, LateInsts, Layout};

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
    fn format(&self) -> &'static ObjectFormat;

    fn features(&self) -> &'static FeatureTable;

    /// What a processor has beyond the baseline.
    fn processor(&self, name: &str) -> Result<Features, Rejection> {
        self.features().processor(name)
    }

    /// The size beyond which a variable may be out of the code's reach, in a code model. `None` if it lacks that model.
    fn reach(&self, model: CodeModel) -> Option<u64>;

    /// Optional work on the scheduled instructions, before allocation.
    fn improve(&self, _: &mut Function) {}

    /// The target's own passes just after register allocation.
    fn after_allocation(&self, _: &mut Function) {}

    fn late_insts(&self) -> LateInsts {
        LateInsts::default()
    }

    /// Lays out the frame, inserts prologues and epilogues, and lowers all that is not yet a real instruction.
    ///
    /// `None` if the frame is too large.
    fn finish(&self, function: &mut Function, layout: &Layout, optimize: bool) -> Option<()>;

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
    is_linux(&parts.collect::<Vec<_>>()).then_some(target)
}

/// The layout in which to read a module for a triple. All of today's targets have the same one.
///
/// A triple that is not known gets it too, since the options may yet name a target that is.
pub fn data_layout(_triple: &str) -> dagr_ir::DataLayout {
    dagr_ir::DataLayout::LITTLE_ENDIAN_64
}

/// Whether the parts of a triple after its architecture mean Linux with its usual ABI. Android, x32 and ILP32 do not.
fn is_linux(parts: &[&str]) -> bool {
    let unversioned = |part: &&str| part.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.').to_owned();
    let parts: Vec<String> = parts.iter().map(unversioned).collect();
    match parts.iter().position(|part| part == "linux") {
        // Whatever comes before the system is the vendor.
        Some(system) => {
            parts[system + 1..].iter().all(|it| matches!(&**it, "" | "unknown" | "none" | "elf" | "gnu" | "musl"))
        }
        None => parts.iter().all(|it| matches!(&**it, "" | "unknown" | "pc" | "gnu" | "musl")),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_linux_triple_has_any_vendor_and_versions() {
        let accepted = "x86_64 x86_64-conda-linux-gnu x86_64-amazon-linux aarch64-poky-linux aarch64-none-linux-gnu \
            x86_64-conda_cos6-linux-gnu x86_64-unknown-linux7.3.0-gnu2.36.0 powerpc64le-linux.5.10...6.1-musl.1.2 \
            x86_64-unknown-linux-none";
        let refused = "x86_64-linux-gnux32 aarch64-linux-gnu_ilp32 aarch64-linux-android34 aarch64-linux-pauthtest \
            x86_64-apple-darwin23 x86_64-w64-windows-gnu x86_64-w64-mingw32 x86_64-unknown-freebsd14.0 \
            aarch64_be-linux-gnu x86_64-unknown-linux-gnu-coff";
        for triple in accepted.split(' ') {
            assert!(super::find(triple).is_some(), "{triple}");
        }
        for triple in refused.split(' ') {
            assert!(super::find(triple).is_none(), "{triple}");
        }
    }
}
