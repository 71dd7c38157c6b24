//! Helpers for reading debug metadata, and the limits on how deep it may nest.

use dagr_ir::{Field, Key, Module, Node, NodeId, NodeKind, Result};

/// A deeper scope is taken to be its parent, since readers of DWARF recurse.
pub(crate) const MAX_SCOPE_DEPTH: u32 = 500;

/// Whether a node is a compile unit that asks for debug information.
pub(crate) fn is_emitted_unit(node: &Node) -> bool {
    node.kind == NodeKind::CompileUnit && node.number(Key::EmissionKind) != 0
}

/// The members of a list that are nodes.
pub(crate) fn member_nodes(module: &Module, list: Field) -> Result<impl Iterator<Item = NodeId> + use<>> {
    Ok(module.members(list)?.into_iter().filter_map(Field::node))
}
