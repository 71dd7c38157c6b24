//! The names that stand for numbers in debug information, such as `DW_TAG_member` and `DIFlagPublic`.

use std::sync::LazyLock;

use gimli::constants::{DwAte, DwLang, DwOp, DwTag};
use rustc_hash::FxHashMap;

use crate::{NodeFlags, operation};

const FLAGS: &[(&str, NodeFlags)] = &[
    ("DIFlagPrivate", NodeFlags::PRIVATE),
    ("DIFlagProtected", NodeFlags::PROTECTED),
    ("DIFlagPublic", NodeFlags::PUBLIC),
    ("DIFlagFwdDecl", NodeFlags::FORWARD),
    ("DIFlagVirtual", NodeFlags::VIRTUAL_BASE),
    ("DIFlagArtificial", NodeFlags::ARTIFICIAL),
    ("DIFlagExplicit", NodeFlags::EXPLICIT),
    ("DIFlagPrototyped", NodeFlags::PROTOTYPED),
    ("DIFlagAllCallsDescribed", NodeFlags::ALL_CALLS_DESCRIBED),
    ("DIFlagVector", NodeFlags::VECTOR),
    ("DIFlagObjectPointer", NodeFlags::OBJECT_POINTER),
    ("DIFlagStaticMember", NodeFlags::STATIC_MEMBER),
    ("DIFlagExportSymbols", NodeFlags::EXPORTS_SYMBOLS),
    ("DIFlagBitField", NodeFlags::BIT_FIELD),
    ("DIFlagNoReturn", NodeFlags::NO_RETURN),
    ("DIFlagTypePassByValue", NodeFlags::BY_VALUE),
    ("DIFlagTypePassByReference", NodeFlags::BY_REFERENCE),
    ("DIFlagEnumClass", NodeFlags::ENUM_CLASS),
    ("DISPFlagVirtual", NodeFlags::VIRTUAL),
    ("DISPFlagPureVirtual", NodeFlags::PURE_VIRTUAL),
    ("DISPFlagLocalToUnit", NodeFlags::LOCAL),
    ("DISPFlagDefinition", NodeFlags::DEFINITION),
    ("DISPFlagMainSubprogram", NodeFlags::MAIN),
    ("DISPFlagDeleted", NodeFlags::DELETED),
    ("DW_VIRTUALITY_virtual", NodeFlags::VIRTUAL),
    ("DW_VIRTUALITY_pure_virtual", NodeFlags::PURE_VIRTUAL),
];

/// LLVM's own names, and those of DWARF's that `gimli` lacks.
const OTHERS: &[(&str, u64)] = &[
    ("true", 1),
    ("FullDebug", 1),
    ("GNU", 1),
    ("LineTablesOnly", 2),
    ("DebugDirectivesOnly", 3),
    ("DW_OP_LLVM_fragment", operation::FRAGMENT),
    ("DW_OP_LLVM_convert", operation::CONVERT),
    ("DW_OP_LLVM_tag_offset", operation::TAG_OFFSET),
    ("DW_OP_LLVM_entry_value", operation::ENTRY_VALUE),
    ("DW_OP_LLVM_implicit_pointer", operation::IMPLICIT_POINTER),
    ("DW_OP_LLVM_arg", operation::ARGUMENT),
    ("DW_OP_LLVM_extract_bits_sext", operation::EXTRACT_SIGNED),
    ("DW_OP_LLVM_extract_bits_zext", operation::EXTRACT_UNSIGNED),
    ("DW_LANG_C_plus_plus_17", 0x2a),
    ("DW_LANG_C_plus_plus_20", 0x2b),
    ("DW_LANG_C17", 0x2c),
];

static NUMBERS: LazyLock<FxHashMap<&[u8], u64>> = LazyLock::new(|| {
    // `gimli` only turns numbers into names, so these are the numbers to ask it about.
    let standard = 0..0x50;
    let gnu_tags = 0x4100..0x4110;

    let mut numbers = FxHashMap::default();
    let mut add = |name: Option<&'static str>, number: u64| {
        if let Some(name) = name {
            numbers.insert(name.as_bytes(), number);
        }
    };
    for tag in standard.clone().chain(gnu_tags) {
        add(DwTag(tag).static_string(), tag.into());
    }
    for language in standard.chain([gimli::DW_LANG_Mips_Assembler.0]) {
        add(DwLang(language).static_string(), language.into());
    }
    for byte in 0..=u8::MAX {
        add(DwOp(byte).static_string(), byte.into());
        add(DwAte(byte).static_string(), byte.into());
    }
    for &(name, flag) in FLAGS {
        add(Some(name), flag.bits());
    }
    for &(name, number) in OTHERS {
        add(Some(name), number);
    }
    numbers
});

/// A name that is not known counts as zero.
#[inline]
pub(super) fn number_named(name: &[u8]) -> u64 {
    NUMBERS.get(name).copied().unwrap_or(0)
}
