//! The numbers that the bitcode format gives its blocks, its records and their enumerations.

/// The IDs of blocks.
pub(super) mod block {
    pub const BLOCK_INFO: u32 = 0;
    pub const MODULE: u32 = 8;
    pub const ATTRIBUTE_LISTS: u32 = 9;
    pub const ATTRIBUTE_GROUPS: u32 = 10;
    pub const CONSTANTS: u32 = 11;
    pub const FUNCTION: u32 = 12;
    pub const IDENTIFICATION: u32 = 13;
    pub const METADATA: u32 = 15;
    pub const ATTACHMENTS: u32 = 16;
    pub const TYPES: u32 = 17;
    pub const BUNDLE_TAGS: u32 = 21;
    pub const METADATA_KINDS: u32 = 22;
    pub const STRING_TABLE: u32 = 23;
}

/// The records of the identification block.
pub(super) mod identification {
    pub const PRODUCER: u32 = 1;
}

/// The records of the string table.
pub(super) mod string_table {
    pub const BLOB: u32 = 1;
}

/// The records of a module's block.
pub(super) mod module {
    pub const VERSION: u32 = 1;
    pub const TRIPLE: u32 = 2;
    pub const DATA_LAYOUT: u32 = 3;
    pub const ASSEMBLY: u32 = 4;
    pub const SECTION_NAME: u32 = 5;
    pub const VARIABLE: u32 = 7;
    pub const FUNCTION: u32 = 8;
    pub const COLLECTOR_NAME: u32 = 11;
    pub const COMDAT: u32 = 12;
    pub const ALIAS: u32 = 14;
    pub const SOURCE_FILENAME: u32 = 16;
    pub const IFUNC: u32 = 18;
}

/// The linkages of globals.
pub(super) mod linkage {
    pub const EXTERNAL: u64 = 0;
    pub const APPENDING: u64 = 2;
    pub const INTERNAL: u64 = 3;
    pub const EXTERN_WEAK: u64 = 7;
    pub const COMMON: u64 = 8;
    pub const PRIVATE: u64 = 9;
    pub const AVAILABLE_EXTERNALLY: u64 = 12;
    pub const WEAK: u64 = 16;
    pub const WEAK_ODR: u64 = 17;
    pub const LINK_ONCE: u64 = 18;
    pub const LINK_ONCE_ODR: u64 = 19;
}

/// The selection kinds of comdats.
pub(super) mod comdat {
    pub const ANY: u64 = 1;
    pub const NO_DEDUPLICATE: u64 = 4;
}

/// The records of the type table.
pub(super) mod ty {
    pub const COUNT: u32 = 1;
    pub const VOID: u32 = 2;
    pub const FLOAT: u32 = 3;
    pub const DOUBLE: u32 = 4;
    pub const LABEL: u32 = 5;
    pub const OPAQUE: u32 = 6;
    pub const INTEGER: u32 = 7;
    pub const TYPED_POINTER: u32 = 8;
    pub const HALF: u32 = 10;
    pub const ARRAY: u32 = 11;
    pub const VECTOR: u32 = 12;
    pub const X86_FP80: u32 = 13;
    pub const FP128: u32 = 14;
    pub const PPC_FP128: u32 = 15;
    pub const METADATA: u32 = 16;
    pub const X86_MMX: u32 = 17;
    pub const LITERAL_STRUCT: u32 = 18;
    /// The name of the type that follows.
    pub const NAME: u32 = 19;
    pub const NAMED_STRUCT: u32 = 20;
    pub const FUNCTION: u32 = 21;
    pub const TOKEN: u32 = 22;
    pub const BFLOAT: u32 = 23;
    pub const X86_AMX: u32 = 24;
    pub const POINTER: u32 = 25;
    pub const TARGET_EXTENSION: u32 = 26;
}

/// What follows in a group of attributes.
pub(super) mod attribute_form {
    pub const KEY: u64 = 0;
    pub const KEY_AND_NUMBER: u64 = 1;
    pub const STRING: u64 = 3;
    pub const STRING_AND_VALUE: u64 = 4;
    pub const KEY_WITHOUT_TYPE: u64 = 5;
    pub const KEY_AND_TYPE: u64 = 6;
    pub const KEY_AND_RANGE: u64 = 7;
    pub const KEY_AND_RANGES: u64 = 8;
}

/// The keys of the attributes that are not decoded by their keywords.
pub(super) mod attribute {
    pub const ALIGN: u64 = 1;
    pub const BY_VALUE: u64 = 3;
    pub const IN_REGISTER: u64 = 5;
    pub const NEST: u64 = 8;
    pub const SIGN_EXTEND: u64 = 24;
    pub const STRUCT_RETURN: u64 = 29;
    pub const ZERO_EXTEND: u64 = 34;
    pub const DEREFERENCEABLE: u64 = 41;
    pub const ELEMENT_TYPE: u64 = 77;
    pub const ALLOCATION_KIND: u64 = 82;
    pub const MEMORY: u64 = 86;
    pub const RANGE: u64 = 92;
    pub const CAPTURES: u64 = 102;
    /// The highest key of any attribute in LLVM 22.
    pub const LAST_KNOWN: u64 = 105;
}

/// The records of a block of constants.
pub(super) mod constant {
    /// The type of the constants that follow.
    pub const SET_TYPE: u32 = 1;
    pub const NULL: u32 = 2;
    pub const UNDEF: u32 = 3;
    pub const INTEGER: u32 = 4;
    pub const WIDE_INTEGER: u32 = 5;
    pub const FLOAT: u32 = 6;
    pub const AGGREGATE: u32 = 7;
    pub const STRING: u32 = 8;
    /// A string without the zero byte that ends it.
    pub const C_STRING: u32 = 9;
    pub const BINARY: u32 = 10;
    pub const CAST: u32 = 11;
    pub const GEP_WITHOUT_FLAGS: u32 = 12;
    pub const SELECT: u32 = 13;
    pub const EXTRACT_ELEMENT: u32 = 14;
    pub const INSERT_ELEMENT: u32 = 15;
    pub const SHUFFLE_VECTOR: u32 = 16;
    pub const COMPARE: u32 = 17;
    pub const SHUFFLE_VECTOR_WITH_TYPE: u32 = 19;
    pub const INBOUNDS_GEP: u32 = 20;
    pub const BLOCK_ADDRESS: u32 = 21;
    /// An array or a vector of plain numbers.
    pub const DATA: u32 = 22;
    pub const GEP_WITH_INRANGE_INDEX: u32 = 24;
    pub const UNARY: u32 = 25;
    pub const POISON: u32 = 26;
    pub const DSO_LOCAL_EQUIVALENT: u32 = 27;
    pub const NO_CFI: u32 = 29;
    pub const INLINE_ASM: u32 = 30;
    pub const GEP_WITH_INRANGE: u32 = 31;
    pub const GEP: u32 = 32;
    pub const PTR_AUTH: u32 = 33;
    pub const PTR_AUTH_2: u32 = 34;
}

/// The records of a function's block.
pub(super) mod function {
    pub const DECLARE_BLOCKS: u32 = 1;
    pub const BINARY: u32 = 2;
    pub const CAST: u32 = 3;
    pub const EXTRACT_ELEMENT: u32 = 6;
    pub const INSERT_ELEMENT: u32 = 7;
    pub const SHUFFLE_VECTOR: u32 = 8;
    pub const RETURN: u32 = 10;
    pub const BRANCH: u32 = 11;
    pub const SWITCH: u32 = 12;
    pub const INVOKE: u32 = 13;
    pub const UNREACHABLE: u32 = 15;
    pub const PHI: u32 = 16;
    pub const ALLOCA: u32 = 19;
    pub const LOAD: u32 = 20;
    pub const VA_ARG: u32 = 23;
    pub const EXTRACT_VALUE: u32 = 26;
    pub const INSERT_VALUE: u32 = 27;
    pub const COMPARE: u32 = 28;
    pub const SELECT: u32 = 29;
    pub const INDIRECT_BRANCH: u32 = 31;
    pub const SAME_DEBUG_LOCATION: u32 = 33;
    pub const CALL: u32 = 34;
    pub const DEBUG_LOCATION: u32 = 35;
    pub const FENCE: u32 = 36;
    /// The older form, whose value has no type of its own.
    pub const UNTYPED_ATOMIC_RMW: u32 = 38;
    pub const RESUME: u32 = 39;
    pub const ATOMIC_LOAD: u32 = 41;
    pub const GEP: u32 = 43;
    pub const STORE: u32 = 44;
    pub const ATOMIC_STORE: u32 = 45;
    pub const CMPXCHG: u32 = 46;
    pub const LANDING_PAD: u32 = 47;
    /// The first of the funclet instructions.
    pub const CLEANUP_RET: u32 = 48;
    /// The last of them.
    pub const CATCH_SWITCH: u32 = 52;
    pub const OPERAND_BUNDLE: u32 = 55;
    pub const UNARY: u32 = 56;
    pub const CALL_BRANCH: u32 = 57;
    pub const FREEZE: u32 = 58;
    pub const ATOMIC_RMW: u32 = 59;
    pub const BLOCK_ADDRESS_USERS: u32 = 60;
    /// The first of the debug records.
    pub const DEBUG_VALUE: u32 = 61;
    pub const DEBUG_DECLARE: u32 = 62;
    pub const DEBUG_ASSIGN: u32 = 63;
    pub const DEBUG_LABEL: u32 = 65;
    /// It holds a value itself, where the others hold metadata that wraps one.
    pub const SIMPLE_DEBUG_VALUE: u32 = 64;
    /// The last of them.
    pub const DEBUG_DECLARE_VALUE: u32 = 66;
}

/// The records of a block of metadata.
pub(super) mod metadata {
    pub const VALUE: u32 = 2;
    pub const TUPLE: u32 = 3;
    pub const NAME: u32 = 4;
    pub const DISTINCT_TUPLE: u32 = 5;
    pub const KIND: u32 = 6;
    pub const LOCATION: u32 = 7;
    pub const NAMED_NODE: u32 = 10;
    pub const SUBRANGE: u32 = 13;
    pub const ENUMERATOR: u32 = 14;
    pub const BASIC_TYPE: u32 = 15;
    pub const FILE: u32 = 16;
    pub const DERIVED_TYPE: u32 = 17;
    pub const COMPOSITE_TYPE: u32 = 18;
    pub const SUBROUTINE_TYPE: u32 = 19;
    pub const COMPILE_UNIT: u32 = 20;
    pub const SUBPROGRAM: u32 = 21;
    pub const LEXICAL_BLOCK: u32 = 22;
    pub const LEXICAL_BLOCK_FILE: u32 = 23;
    pub const NAMESPACE: u32 = 24;
    pub const TEMPLATE_TYPE: u32 = 25;
    pub const TEMPLATE_VALUE: u32 = 26;
    pub const GLOBAL_VARIABLE: u32 = 27;
    pub const LOCAL_VARIABLE: u32 = 28;
    pub const LABEL: u32 = 40;
    pub const EXPRESSION: u32 = 29;
    pub const IMPORTED_ENTITY: u32 = 31;
    pub const MODULE: u32 = 32;
    pub const STRINGS: u32 = 35;
    pub const GLOBAL_ATTACHMENT: u32 = 36;
    pub const GLOBAL_VARIABLE_EXPRESSION: u32 = 37;
    pub const INDEX_OFFSET: u32 = 38;
    pub const INDEX: u32 = 39;
    pub const ARGUMENT_LIST: u32 = 46;
}

/// The kinds of attachment that every module numbers alike.
pub(super) mod attachment {
    pub const PROFILE: u64 = 2;
    pub const UNPREDICTABLE: u64 = 15;
}
