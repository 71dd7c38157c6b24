//! The locations of global variables. An optimizer may have made a constant of one, or split it into several globals.

use dagr_ir::{Field, Global, GlobalId, GlobalKind, Key, NodeKind, Result, Span, operation};
use gimli::constants::*;
use rustc_hash::FxHashMap;

use super::output::{Address, FixupTarget};
use super::tree::{AttributeValue, EntryId};
use super::unit::Unit;
use crate::expression::ExpressionWriter;
use crate::metadata::member_nodes;

/// A variable of the source, or a fragment of one.
struct Fragment {
    global: Option<GlobalId>,
    /// Those of its `DIExpression`.
    words: Vec<u64>,
}

fn has_address(global: &Global) -> bool {
    global.is_emitted()
        && matches!(global.kind, GlobalKind::Variable { .. })
        && global.section.as_deref() != Some(b"llvm.metadata")
}

impl Unit<'_, '_> {
    pub(super) fn add_globals(&mut self, list: Field) -> Result<()> {
        let module = self.shared.module;
        let mut variables = Vec::<(EntryId, Vec<Fragment>)>::new();
        let mut indices = FxHashMap::default();
        for id in member_nodes(module, list)? {
            let node = module.node(id)?;
            let variable = if node.kind == NodeKind::GlobalVariable { Some(id) } else { node.link(Key::Variable) };
            let Some(variable) = variable else { continue };
            let entry = self.entry(variable)?;
            let mut words = Vec::new();
            if let Some(expression) = node.link(Key::Expression) {
                module.expression(expression, &mut words)?;
            }
            let index = *indices.entry(entry).or_insert_with(|| {
                variables.push((entry, Vec::new()));
                variables.len() - 1
            });
            let (_, fragments) = &mut variables[index];
            fragments.push(Fragment { global: self.shared.globals.get(&id).copied(), words });
        }
        for (entry, fragments) in variables {
            if let Some(location) = self.global_location(fragments) {
                self.set(entry, DW_AT_location, AttributeValue::Exprloc(location));
            }
        }
        Ok(())
    }

    /// `None` if no fragment has a location that can be said.
    fn global_location(&mut self, mut fragments: Vec<Fragment>) -> Option<Span> {
        let module = self.shared.module;
        let data_layout = self.shared.data_layout;
        fragments.sort_by_key(|fragment| {
            let (_, bits) = operation::fragment(&fragment.words);
            bits
        });
        let first_byte = self.tree.blocks.bytes.len();
        let mut bits_done = 0;
        for Fragment { global, words } in &fragments {
            let (operations, bits) = operation::fragment(words);
            let (start, size) = bits.unwrap_or((0, u32::MAX));
            let global = global.filter(|&id| has_address(&module.globals[id]));
            let is_thread_local = global.is_some_and(|id| module.globals[id].tls.is_some());
            let is_constant = operations.first() == Some(&DW_OP_constu.0.into());
            if start < bits_done
                || global.is_none() && !is_constant
                || is_thread_local && !self.shared.settings.has_thread_locals
            {
                continue;
            }

            let mut after_address = Vec::new();
            let mut writer = ExpressionWriter { out: &mut after_address, data_layout };
            if writer.translate(operations, |_, _| None).is_none() {
                continue;
            }
            if bits.is_some() {
                writer.piece(size);
            }

            if start > bits_done {
                ExpressionWriter { out: &mut self.tree.blocks.bytes, data_layout }.piece(start - bits_done);
            }
            if let Some(id) = global {
                self.push_address(id, is_thread_local);
            }
            self.tree.block(&after_address);
            bits_done = start.saturating_add(size);
        }
        (bits_done > 0).then(|| Span::new(first_byte, self.tree.blocks.bytes.len()))
    }

    /// Appends the operations that give a variable's address.
    fn push_address(&mut self, id: GlobalId, is_thread_local: bool) {
        let target = if is_thread_local { FixupTarget::ThreadLocal(id) } else { FixupTarget::Global(id) };
        let address = Address { target, addend: 0 };
        let out = &mut self.tree.blocks;
        if self.shared.settings.split_file.is_some() {
            out.byte(if is_thread_local { DW_OP_GNU_const_index.0 } else { DW_OP_addrx.0 });
            out.unsigned(self.shared.addresses.index(address));
        } else {
            let constant = if out.address_bytes() == 4 { DW_OP_const4u } else { DW_OP_const8u };
            out.byte(if is_thread_local { constant.0 } else { DW_OP_addr.0 });
            out.address(address);
        }
        if is_thread_local {
            out.byte(DW_OP_GNU_push_tls_address.0);
        }
    }
}
