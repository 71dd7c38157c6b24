//! Debug information. A node of its metadata is read when it is asked for, in the same form from text and from bitcode.

mod copy;
mod edit;
mod finish;
mod keys;
mod lookup;
mod reading;
mod records;
mod salvage;

use std::num::NonZeroU64;

use bitflags::bitflags;

pub use self::copy::DebugCopier;
pub(crate) use self::reading::RawRecord;
pub use self::records::{BodyDebug, Location, Record, operation};
use crate::GlobalId;
use crate::inst::keywords;

/// Identifies a metadata node or string. In text, it is the offset of the contents. In bitcode, it is the number of the
/// entry and, in the upper half, that of the function whose table has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(pub(crate) NonZeroU64);

impl NodeId {
    /// Marks the location of a call that dagr has inlined. The other bits are then an index.
    const INLINED_CALL: NonZeroU64 = NonZeroU64::new(1 << 63).unwrap();
}

/// The value of a field of a node, or a member of a tuple.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Field {
    #[default]
    Absent,
    Number(i64),
    Node(NodeId),
    Text(NodeId),
}

keywords!(NodeKind {
    Location b"DILocation", File b"DIFile", CompileUnit b"DICompileUnit", Subprogram b"DISubprogram",
    LexicalBlock b"DILexicalBlock", LexicalBlockFile b"DILexicalBlockFile", Namespace b"DINamespace",
    Module b"DIModule", BasicType b"DIBasicType", DerivedType b"DIDerivedType", CompositeType b"DICompositeType",
    SubroutineType b"DISubroutineType", Subrange b"DISubrange", Enumerator b"DIEnumerator",
    LocalVariable b"DILocalVariable", GlobalVariable b"DIGlobalVariable",
    GlobalVariableExpression b"DIGlobalVariableExpression", TemplateType b"DITemplateTypeParameter",
    TemplateValue b"DITemplateValueParameter", ImportedEntity b"DIImportedEntity", Label b"DILabel",
    Other b"",
});

keywords!(
    /// The fields that dagr has a use for.
    Key {
        Tag b"tag", Name b"name", LinkageName b"linkageName", Scope b"scope", File b"file", Line b"line",
        Column b"column", Type b"type", Size b"size", Align b"align", Offset b"offset", Flags b"flags",
        Elements b"elements", TemplateParams b"templateParams", ExtraData b"extraData", Encoding b"encoding",
        Arg b"arg", Unit b"unit", Declaration b"declaration", RetainedNodes b"retainedNodes", ScopeLine b"scopeLine",
        VirtualIndex b"virtualIndex", ContainingType b"containingType", Discriminator b"discriminator", Value b"value",
        Count b"count", LowerBound b"lowerBound", UpperBound b"upperBound", Entity b"entity", InlinedAt b"inlinedAt",
        Variable b"var", Expression b"expr", Directory b"directory", Language b"language", Producer b"producer",
        EmissionKind b"emissionKind", Enums b"enums", RetainedTypes b"retainedTypes", Globals b"globals",
        Imports b"imports", NameTableKind b"nameTableKind",
    }
);

bitflags! {
    /// LLVM's `DIFlag`s, above them its `DISPFlag`s, and then the other fields that are true or false.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct NodeFlags: u64 {
        const PRIVATE = 1;
        const PROTECTED = 2;
        const PUBLIC = 3;
        const FORWARD = 1 << 2;
        const VIRTUAL_BASE = 1 << 5;
        const ARTIFICIAL = 1 << 6;
        const EXPLICIT = 1 << 7;
        const PROTOTYPED = 1 << 8;
        const OBJECT_POINTER = 1 << 10;
        const VECTOR = 1 << 11;
        const STATIC_MEMBER = 1 << 12;
        const EXPORTS_SYMBOLS = 1 << 15;
        const BIT_FIELD = 1 << 19;
        const NO_RETURN = 1 << 20;
        const BY_VALUE = 1 << 22;
        const BY_REFERENCE = 1 << 23;
        const ENUM_CLASS = 1 << 24;
        const ALL_CALLS_DESCRIBED = 1 << 29;
        const VIRTUAL = 1 << 32;
        const PURE_VIRTUAL = 1 << 33;
        const LOCAL = 1 << 34;
        const DEFINITION = 1 << 35;
        const MAIN = 1 << 40;
        const DELETED = 1 << 41;
        const UNSIGNED = 1 << 63;
    }
}

#[derive(Clone)]
pub struct Node {
    pub kind: NodeKind,
    pub flags: NodeFlags,
    /// Each field is in two parts, which makes a node half as large to move.
    kinds: [FieldKind; Key::ALL.len()],
    values: [u64; Key::ALL.len()],
}

#[derive(Clone, Copy)]
enum FieldKind {
    Absent,
    Number,
    Node,
    Text,
}

impl Node {
    pub(crate) fn empty(kind: NodeKind) -> Self {
        Self {
            kind,
            flags: NodeFlags::empty(),
            kinds: [FieldKind::Absent; Key::ALL.len()],
            values: [0; Key::ALL.len()],
        }
    }

    pub(crate) fn set(&mut self, key: Key, field: Field) {
        (self.kinds[key as usize], self.values[key as usize]) = match field {
            Field::Absent => (FieldKind::Absent, 0),
            Field::Number(number) => (FieldKind::Number, number as u64),
            Field::Node(id) => (FieldKind::Node, id.0.get()),
            Field::Text(id) => (FieldKind::Text, id.0.get()),
        };
    }

    #[inline]
    pub fn field(&self, key: Key) -> Field {
        let value = self.values[key as usize];
        match (self.kinds[key as usize], NonZeroU64::new(value).map(NodeId)) {
            (FieldKind::Number, _) => Field::Number(value as i64),
            (FieldKind::Node, Some(id)) => Field::Node(id),
            (FieldKind::Text, Some(id)) => Field::Text(id),
            _ => Field::Absent,
        }
    }

    /// Zero if it is no number.
    pub fn number(&self, key: Key) -> u64 {
        if let Field::Number(number) = self.field(key) { number as u64 } else { 0 }
    }

    pub fn link(&self, key: Key) -> Option<NodeId> {
        self.field(key).node()
    }
}

impl Field {
    pub(crate) fn number(self) -> Option<i64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    pub fn node(self) -> Option<NodeId> {
        if let Self::Node(id) = self { Some(id) } else { None }
    }
}

/// The debug information of a module as a whole.
#[derive(Clone, Debug, Default)]
pub struct ModuleDebug {
    /// The compile units. Without any, nothing else is read.
    pub units: Vec<NodeId>,
    /// Each global with the nodes that are attached to it.
    pub attachments: Vec<(NodeId, GlobalId)>,
    /// The strings of `!llvm.ident`.
    pub producers: Vec<Field>,
    /// It has `!llvm.gcov`, which says where the counts of its lines are to go.
    pub(crate) asks_for_gcov: bool,
}
