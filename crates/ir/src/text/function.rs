//! Parses a function's body: its basic blocks, and the metadata that is attached to their instructions.

use cranelift_entity::EntityRef;

use super::Parser;
use super::cursor::Name;
use super::debug::node_at;
use super::locals::Local;
use crate::hints::HintKind;
use crate::{Attachment, Block, BlockData, Flags, GlobalId, Inst, Op, Result, Span, fail, refuse};

impl<'a> Parser<'_, 'a> {
    pub(super) fn function(&mut self, id: GlobalId) -> Result<()> {
        let params = self.read_at(self.module.text.param_lists[id.index()], Self::define_params)?;
        self.cursor.expect(b'{')?;
        loop {
            self.basic_block()?;
            self.skip_use_list_orders()?;
            if self.cursor.peek() == b'}' {
                break;
            }
        }
        self.check_all_defined()?;
        self.locals.phis.convert_to_arguments(self.body)?;
        self.body.blocks[Block::ENTRY].params = params;
        self.body.debug.subprogram = self.module.text.subprograms.get(&id).copied();
        self.body.drop_debug_calls();
        self.mark_address_taken_blocks(id)
    }

    fn define_params(&mut self) -> Result<Span> {
        self.params(|this, param| {
            let value = this.define(param.name, Inst::new(Op::Param, param.ty, Span::default(), param.at))?;
            this.body.order.push(value);
            Ok(())
        })?;
        Ok(Span::new(0, self.body.order.len()))
    }

    #[inline]
    fn skip_use_list_orders(&mut self) -> Result<()> {
        while self.cursor.eat_word("uselistorder") {
            self.typed_value()?;
            self.cursor.expect(b',')?;
            self.cursor.skip_item()?;
        }
        Ok(())
    }

    /// The name that starts a block, if it has one.
    fn label(&mut self) -> Option<Name<'a>> {
        if self.cursor.peek() == b'%' {
            return None;
        }
        let mut ahead = self.cursor;
        let name = ahead.name_after(0).ok()?;
        if !ahead.eat(b':') {
            return None;
        }
        self.cursor = ahead;
        Some(name)
    }

    fn basic_block(&mut self) -> Result<()> {
        let at = self.cursor.offset();
        let label = self.label();
        let block = self.define_block(label, at)?;
        self.block = block;
        let start = self.body.order.len();
        let first_edge = self.body.edges.len();
        let mut phis_end = start;
        let mut last_location_node = 0;
        loop {
            while self.cursor.peek() == b'#' {
                self.debug_record(block)?;
            }
            let at = self.cursor.offset();
            let name = self.cursor.optional_local_name()?;
            if name.is_some() {
                self.cursor.expect(b'=')?;
            }
            let mut inst = self.instruction(at)?;
            while self.cursor.eat(b',') {
                self.instruction_attachment(&mut inst, first_edge, &mut last_location_node)?;
            }
            if matches!(inst.op, Op::Param) {
                if phis_end != self.body.order.len() || block == Block::ENTRY {
                    fail!(at, "a phi must be at the start of a block other than the entry");
                }
                phis_end += 1;
            }
            let value = self.define(name, inst)?;
            self.body.order.push(value);
            if inst.op.is_terminator() {
                break;
            }
        }
        self.body.blocks[block] = BlockData {
            params: Span::new(start, phis_end),
            insts: Span::new(phis_end, self.body.order.len()),
            edges: Span::new(first_edge, self.body.edges.len()),
            label: None,
        };
        Ok(())
    }

    #[inline(always)]
    fn instruction_attachment(
        &mut self,
        inst: &mut Inst,
        first_edge: usize,
        last_location_node: &mut u32,
    ) -> Result<()> {
        if self.cursor.peek() != b'!' {
            return Err(self.cursor.expected("metadata"));
        }
        let (kind, node) = self.attachment()?;
        match (kind, inst.op) {
            (b"dbg", _) if self.module.has_debug_info() => {
                // Neighbours often have the same location, which is then not parsed again.
                let location = match self.body.debug.locations.last() {
                    Some(&(_, last)) if node == *last_location_node => Some(last),
                    _ => self.module.location(node_at(node))?,
                };
                if let Some(location) = location {
                    self.body.debug.locations.push((inst.at, location));
                }
                *last_location_node = node;
            }
            (b"prof", Op::Branch | Op::Switch) => self.branch_weights(node, first_edge)?,
            (b"pcsections", _) => refuse!(inst.at, "{}", Attachment::PC_SECTIONS),
            (b"unpredictable", Op::Select) => inst.flags |= Flags::UNPREDICTABLE,
            _ if self.keeps_hints
                && let Some(kind) = HintKind::named(kind) =>
            {
                inst.hints = self.module.add_hint(self, inst.hints, kind, node_at(node), inst.ty)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Reports the first use of a value or a block that has no definition.
    fn check_all_defined(&self) -> Result<()> {
        let mut undefined_uses = Vec::new();
        if self.locals.forward_references > 0 {
            undefined_uses.extend(self.body.values.values().filter(|inst| inst.op == Op::Forward).map(|inst| inst.at));
        }
        for (block, &first_use) in self.body.blocks.values().zip(&self.locals.first_block_uses) {
            if block.insts.is_empty() {
                undefined_uses.push(first_use);
            }
        }
        match undefined_uses.into_iter().min() {
            Some(at) => Err(self.name_error(at, "is not defined")),
            None => Ok(()),
        }
    }

    fn mark_address_taken_blocks(&mut self, id: GlobalId) -> Result<()> {
        let labels = &self.module.text.labels;
        let first = labels.partition_point(|(function, _)| *function < id);
        for (label, (function, name)) in (first as u32..).zip(&labels[first..]) {
            if *function != id {
                break;
            }
            let Local::Block(block) = *self.locals.entry(name.clone()) else {
                fail!(self.module.globals[id].at, "a blockaddress names %{name}, which is no block of this function");
            };
            self.body.blocks[block].label = Some(label);
        }
        Ok(())
    }
}
