//! 64-bit little-endian Arm, with the AAPCS64 convention, from Armv8.0 with NEON on.

mod constraints;
mod convention;
mod encode;
mod finish;
mod frame;
mod pairs;
mod print;

use dagr_emit::{Architecture, Format, elf};
use dagr_machine::{Assembler, Code, Features, Function, IndexedForms, Indexing, Layout, Opcode, Traits};

use self::isa::Encoding;
use crate::{Backend, CodeModel};

/// Registers and instructions, generated from the descriptions.
pub mod isa {
    use dagr_machine::*;

    pub use super::encode::Encoding;

    include!(concat!(env!("OUT_DIR"), "/aarch64_isa.rs"));
}

/// Nodes and rules, generated from the descriptions.
pub mod nodes {
    use dagr_dag::tables::*;

    include!(concat!(env!("OUT_DIR"), "/aarch64_tables.rs"));
}

pub struct AArch64;

/// The features that LLVM knows of these processors, beside the families in `knows_feature`.
const FEATURES: &str = "\
    aes altnzcv am bf16 bti ccdp ccidx ccpp complxnum crc crypto dit dotprod ecv f32mm f64mm faminmax flagm fmv \
    fp-armv8 fp16fml fpac fptoint fullfp16 gcs hbc i8mm jsconv lor ls64 lse lse128 lse2 lut mops mte neon \
    outline-atomics pan pauth pauth-lr perfmon predres rand ras rcpc rcpc-immo rcpc3 rdm sb sha2 sha3 sm4 spe \
    specrestrict ssbs strict-align tme uaops vh wfxt xs cssc ete trbe";

static FORMAT: Format = Format {
    architecture: Architecture::Aarch64,
    elf_flags: 0,
    assembler: if cfg!(target_arch = "aarch64") { "as" } else { "aarch64-linux-gnu-as" },
    preamble: "\t.arch armv8.6-a+crypto+sha3+sm4+fp16+sve2+memtag+rng\n",
    function_align: 4,
    min_function_align: 4,
    max_function_mebibytes: 128,
    code_fill: 0,
    code_symbol: Some("$x"),
    absolute: [None, Some(elf::R_AARCH64_ABS16), Some(elf::R_AARCH64_ABS32), Some(elf::R_AARCH64_ABS64)],
    relative: [None, Some(elf::R_AARCH64_PREL16), Some(elf::R_AARCH64_PREL32), Some(elf::R_AARCH64_PREL64)],
    return_address: 30,
    initial_unwind: &[frame::FRAMELESS],
    loop_align: <AArch64 as dagr_machine::Encoder>::LOOP_ALIGN,
    far_flag: 0,
    register_number: frame::dwarf_number,
    thread_offset: None,
    properties: Some((elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND, ["branch-target-enforcement", "sign-return-address"])),
    print: print::inst,
    print_argument: print::argument,
};

/// Such a form has the bits of the plain access, and two more.
fn moving_form(access: Opcode, indexing: Indexing, distance: i64) -> Option<Opcode> {
    let encoding = Encoding::of(access);
    encoding.access_size().filter(|_| (-256..256).contains(&distance))?;
    let is_plain = !encoding.is_kept && !isa::ISA.inst(access).traits.contains(Traits::EFFECT | Traits::LOADS);
    let bits = encoding.bits() | if indexing == Indexing::Pre { 0xc00 } else { 0x400 };
    (isa::LOAD_MOVING_I8_PRE.0..=isa::STORE_VECTOR_MOVING_V128_POST.0)
        .map(Opcode)
        .find(|&it| is_plain && Encoding::of(it).bits() == bits)
}

/// What a version of the architecture, or a group of features, brings of those that dagr uses.
fn implied(name: &str) -> &'static [&'static str] {
    match name.as_bytes() {
        b"crypto" => &["aes", "sha2"],
        b"sha3" => &["sha2"],
        b"outline-atomics" => &["outlined"],
        [b'v', b'8', b'.', b'1'..=b'3', b'a'] => &["lse", "crc"],
        [b'v', b'8', b'.', b'4'..=b'9', b'a'] | [b'v', b'9', .., b'a'] => &["lse", "crc", "dotprod"],
        _ => &[],
    }
}

impl Backend for AArch64 {
    fn knows_feature(&self, name: &str) -> bool {
        let families = "v8 v9 sve sme fuse- reserve- slow- fix- harden- use- zc";
        FEATURES.split(' ').any(|it| it == name) || families.split(' ').any(|it| name.starts_with(it))
    }

    fn reach(&self, model: CodeModel) -> Option<u64> {
        matches!(model, CodeModel::Tiny | CodeModel::Small).then_some(u64::MAX)
    }

    fn format(&self) -> &'static Format {
        &FORMAT
    }

    fn apply_features<'a>(&self, mut features: Features, list: &'a str) -> Result<Features, &'a str> {
        for change in list.split(',') {
            let (name, is_added) = crate::feature_change(change);
            let is_promise =
                ["reserve-", "call-saved-", "harden-"].iter().any(|it| name.starts_with(it)) && name != "reserve-x18";
            match (name, is_added) {
                ("neon" | "fp-armv8", false) | ("strict-align" | "tagged-globals" | "execute-only", true) => {
                    return Err(change);
                }
                (_, true) if is_promise => return Err(change),
                _ => {}
            }
            let names = implied(name).iter().filter(|_| is_added || !name.starts_with(['v', 's']));
            features = names.chain([&name]).fold(features, |features, name| isa::ISA.changed(features, name, is_added));
        }
        Ok(features)
    }

    fn processor(&self, name: &str) -> Option<String> {
        let list = match name {
            "generic" => "",
            "cortex-a35" | "cortex-a53" | "cortex-a57" | "cortex-a72" | "cortex-a73" => "+crc",
            "cortex-a55" | "cortex-a75" | "cortex-a76" | "cortex-a77" | "cortex-a78" | "cortex-a510"
            | "cortex-a520" | "cortex-a710" | "cortex-a715" | "cortex-a720" | "neoverse-n2" | "neoverse-v2" => "+v8.4a",
            "neoverse-n1" | "neoverse-v1" | "ampere1" | "apple-m1" | "apple-m2" | "apple-m3" | "apple-m4" => {
                "+v8.4a,+crypto"
            }
            _ if name.starts_with("cortex-x") => "+v8.4a",
            _ => return None,
        };
        Some(list.into())
    }

    fn improve(&self, function: &mut Function) {
        IndexedForms { add: isa::ADD_IMM_I64, form: moving_form }.join(function, &isa::ISA);
    }

    fn finish(&self, function: &mut Function, layout: &mut Layout, optimize: bool) -> Option<()> {
        crate::finish::arrange(function, &isa::ISA, layout, optimize, None);
        finish::run(function, layout, optimize)
    }

    fn assemble(&self, assembler: &mut Assembler, function: &Function, layout: &Layout) -> Code {
        assembler.run::<Self>(function, &isa::ISA, layout)
    }
}
