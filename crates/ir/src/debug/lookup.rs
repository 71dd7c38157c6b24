//! Looks up the nodes of a module's debug information, whichever form it was read from.

use crate::{Bytes, Field, Key, Location, MAX_NESTING, Module, Node, NodeId, Result};

impl<'a> Module<'a> {
    #[inline]
    pub fn has_debug_info(&self) -> bool {
        !self.debug.units.is_empty()
    }

    /// As in LLVM, debug information of another version, or of none, is dropped.
    pub(crate) fn set_compile_units(&mut self, units: &[Field]) {
        const DEBUG_INFO_VERSION: i64 = 3;
        if self.flag("Debug Info Version").is_some_and(|flag| flag.value == DEBUG_INFO_VERSION) {
            self.debug.units = units.iter().filter_map(|unit| unit.node()).collect();
        }
    }

    pub fn node(&self, id: NodeId) -> Result<Node> {
        match (&self.built, &self.bitcode) {
            (Some(built), _) => Ok(built.node(id)),
            (_, Some(bitcode)) => Ok(bitcode.node(id)),
            _ => self.text.node(id),
        }
    }

    /// Empty unless the field is a tuple.
    pub fn members(&self, field: Field) -> Result<Vec<Field>> {
        let Field::Node(id) = field else { return Ok(Vec::new()) };
        match &self.bitcode {
            Some(bitcode) => Ok(bitcode.members(id)),
            None => self.text.members(id),
        }
    }

    /// Appends the operations of a `DIExpression`.
    pub fn expression(&self, id: NodeId, operations: &mut Vec<u64>) -> Result<()> {
        match &self.bitcode {
            Some(bitcode) => operations.extend(bitcode.expression(id)),
            None => self.text.expression(id, operations)?,
        }
        Ok(())
    }

    /// Empty unless the field is a string. DWARF has no way to say a zero byte, so one ends it.
    pub fn text(&self, field: Field) -> Bytes<'a> {
        let Field::Text(id) = field else { return Bytes::default() };
        let text = match (&self.built, &self.bitcode) {
            (Some(built), _) => built.text(id).into(),
            (_, Some(bitcode)) => bitcode.string(id).into(),
            _ => self.text.string(id),
        };
        match memchr::memchr(0, &text) {
            Some(end) => text[..end].to_vec().into(),
            None => text,
        }
    }

    /// The size of a source variable. Its type may have that from another, as a `typedef` does.
    pub fn variable_bits(&self, variable: NodeId) -> Option<u64> {
        let mut node = self.node(variable).ok()?;
        for _ in 0..MAX_NESTING {
            node = self.node(node.link(Key::Type)?).ok()?;
            if let bits @ 1.. = node.number(Key::Size) {
                return Some(bits);
            }
        }
        None
    }

    /// Makes a node for the location of a call that is being inlined. Each such call is distinct from all others.
    pub(super) fn add_inlined_call(&self, location: Location) -> NodeId {
        NodeId(NodeId::INLINED_CALL | self.inlined_calls.get_or_init(Box::default).push(location) as u64)
    }

    pub fn location(&self, id: NodeId) -> Result<Option<Location>> {
        if let Some(index) = id.0.get().checked_sub(NodeId::INLINED_CALL.get()) {
            return Ok(self.inlined_calls.get().map(|calls| calls[index as usize]));
        }
        match &self.bitcode {
            Some(bitcode) => Ok(bitcode.location(id)),
            None => self.text.location(id),
        }
    }
}
