//! The targets that dagr compiles for.
//!
//! A [`Target`] is an instruction set, an ABI, an object format and a data layout. Each processor has a folder, which
//! nothing outside it names except the list [`TARGETS`]. The files beside this one are what the processors share.
//!
//! The host's processor is always built, and each other one has a Cargo feature.

#![cfg_attr(
    not(all(feature = "aarch64", feature = "powerpc", feature = "x86_64")),
    allow(unused, reason = "no processor uses all that they share")
)]

#[cfg(any(feature = "aarch64", target_arch = "aarch64"))]
pub mod aarch64;
mod aggregates;
mod constraints;
mod features;
mod finish;
mod lowering;
#[cfg(any(feature = "powerpc", target_arch = "powerpc", target_arch = "powerpc64"))]
pub mod powerpc;
mod simple_asm;
mod stack_maps;
mod target;
mod template;
mod triple;
mod words;
mod writer;
#[cfg(any(feature = "x86_64", target_arch = "x86_64"))]
pub mod x86_64;

use dagr_ir::DataLayout;

/// The formulas of all the targets' rules, generated from the descriptions.
mod formulas {
    include!(concat!(env!("OUT_DIR"), "/formulas.rs"));
}

pub use crate::aggregates::Passing;
pub use crate::features::{FeatureTable, Rejection};
pub use crate::target::{Abi, CodeModel, Isa, RelocationModel, Target, VectorWidths};

/// Every target, in the order in which `-version` lists them.
pub static TARGETS: &[&Target] = &[
    #[cfg(any(feature = "aarch64", target_arch = "aarch64"))]
    &aarch64::LINUX,
    #[cfg(any(feature = "powerpc", target_arch = "powerpc", target_arch = "powerpc64"))]
    &powerpc::ppc32::LINUX,
    #[cfg(any(feature = "powerpc", target_arch = "powerpc", target_arch = "powerpc64"))]
    &powerpc::ppc64::LINUX,
    #[cfg(any(feature = "x86_64", target_arch = "x86_64"))]
    &x86_64::LINUX,
];

/// The machine that dagr runs on if that is a target, and otherwise the last.
pub const fn host() -> &'static Target {
    let mut index = 0;
    while !TARGETS[index].is_host && index + 1 < TARGETS.len() {
        index += 1;
    }
    TARGETS[index]
}

/// The default triple.
pub const HOST: &str = host().triple;

/// The target for a triple, such as `x86_64-unknown-linux-gnu`.
pub fn find(triple: &str) -> Option<&'static Target> {
    let parts: Vec<&str> = triple.split('-').collect();
    let (architecture, system) = parts.split_first()?;
    TARGETS.iter().copied().find(|target| target.architectures.contains(architecture) && (target.is_system)(system))
}

/// Whether a triple names no system, as `aarch64-none-elf` does.
pub fn is_bare(triple: &str) -> bool {
    triple::is_bare(&triple.split('-').skip(1).collect::<Vec<_>>())
}

/// The layout to read a module with. A module for no known target can be read too, and is refused when it is compiled.
pub fn data_layout(triple: &str) -> DataLayout {
    find(triple).map_or(DataLayout::LITTLE_ENDIAN_64, |target| target.data_layout)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_target_is_found_by_its_own_triple() {
        for &target in super::TARGETS {
            assert!(super::find(target.triple).is_some_and(|found| std::ptr::eq(found, target)), "{}", target.triple);
        }
    }

    #[test]
    fn a_linux_triple_has_any_vendor_and_versions() {
        let accepted = "x86_64 x86_64-conda-linux-gnu x86_64-amazon-linux aarch64-poky-linux aarch64-none-linux-gnu \
            x86_64-conda_cos6-linux-gnu x86_64-unknown-linux7.3.0-gnu2.36.0 powerpc64le-linux.5.10...6.1-musl.1.2 \
            x86_64-unknown-linux-none powerpc-linux-gnu aarch64-none-elf x86_64-unknown-none";
        let refused = "x86_64-linux-gnux32 aarch64-linux-gnu_ilp32 aarch64-linux-android34 aarch64-linux-pauthtest \
            x86_64-apple-darwin23 x86_64-w64-windows-gnu x86_64-w64-mingw32 x86_64-unknown-freebsd14.0 \
            aarch64_be-linux-gnu x86_64-unknown-linux-gnu-coff powerpc-linux-musl powerpc-linux-gnuspe powerpc64-linux-gnu";
        for triple in accepted.split(' ') {
            assert!(super::find(triple).is_some(), "{triple}");
        }
        for triple in refused.split(' ') {
            assert!(super::find(triple).is_none(), "{triple}");
        }
    }
}
