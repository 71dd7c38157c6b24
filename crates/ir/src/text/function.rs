//! Reads a function's blocks.

use cranelift_entity::EntityRef;

use super::Parser;
use super::cursor::Name;
use super::debug::node_at;
use super::locals::Local;
use crate::{Attachment, Block, BlockData, Flags, GlobalId, Inst, Op, Result, Span, fail, refuse};

impl<'a> Parser<'_, 'a> {
    pub(super) fn function(&mut self, id: GlobalId) -> Result<()> {
        self.elsewhere(self.module.text.param_lists[id.index()], |this| {
            this.params(|this, ty, _, name, at| {
                let inst = Inst { op: Op::Param, flags: Flags::empty(), ty, operands: Span::default(), at };
                this.define(name, inst).map(|param| this.body.order.push(param))
            })
        })?;
        let params = Span::new(0, self.body.order.len());
        self.cursor.expect(b'{')?;
        loop {
            self.basic_block()?;
            while self.cursor.eat_word("uselistorder") {
                self.typed_value()?;
                self.cursor.expect(b',')?;
                self.cursor.skip_item()?;
            }
            if self.cursor.peek() == b'}' {
                break;
            }
        }
        self.check_defined()?;
        self.locals.phis.pass_inputs(self.body)?;
        self.body.blocks[Block::ENTRY].params = params;
        self.body.debug.subprogram = self.module.text.subprograms.get(&id).copied();
        self.body.drop_debug_calls();
        self.mark_labels(id)
    }

    fn label(&mut self) -> Option<Name<'a>> {
        let mut ahead = self.cursor;
        let name = (ahead.peek() != b'%').then(|| ahead.name_after(0))?.ok()?;
        ahead.eat(b':').then(|| {
            self.cursor = ahead;
            name
        })
    }

    fn basic_block(&mut self) -> Result<()> {
        let (at, label) = (self.cursor.offset(), self.label());
        let block = self.define_block(label, at)?;
        let (start, first_edge) = (self.body.order.len(), self.body.edges.len());
        let (mut phis_end, mut last_node) = (start, 0);
        self.block = block;
        loop {
            while self.cursor.peek() == b'#' {
                self.debug_record(block)?;
            }
            let at = self.cursor.offset();
            let name = (self.cursor.peek() == b'%').then(|| self.cursor.name()).transpose()?;
            if name.is_some() {
                self.cursor.expect(b'=')?;
            }
            let mut inst = self.instruction(at)?;
            while self.cursor.eat(b',') {
                if self.cursor.peek() != b'!' {
                    return Err(self.cursor.expected("metadata"));
                }
                match (self.attachment()?, inst.op) {
                    ((b"dbg", node), _) if self.module.has_debug_info() => {
                        let last = self.body.debug.locations.last().filter(|_| node == last_node).map(|it| it.1);
                        let location = if last.is_some() { last } else { self.module.location(node_at(node))? };
                        self.body.debug.locations.extend(location.map(|location| (at, location)));
                        last_node = node;
                    }
                    ((b"prof", node), Op::Branch | Op::Switch) => self.branch_weights(node, first_edge)?,
                    ((b"pcsections", _), _) => refuse!(at, "{}", Attachment::PC_SECTIONS),
                    ((b"unpredictable", _), Op::Select) => inst.flags |= Flags::UNPREDICTABLE,
                    _ => {}
                }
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

    fn check_defined(&self) -> Result<()> {
        let values = self.body.values.values().take(if self.locals.forward > 0 { usize::MAX } else { 0 });
        let value = values.filter(|inst| inst.op == Op::Forward).map(|inst| inst.at);
        let blocks = self.body.blocks.values().zip(&self.locals.block_mentions);
        let block = blocks.filter(|(block, _)| block.insts.is_empty()).map(|(_, &at)| at);
        value.chain(block).min().map_or(Ok(()), |at| Err(self.misnamed(at, "is not defined")))
    }

    fn mark_labels(&mut self, id: GlobalId) -> Result<()> {
        let labels = &self.module.text.labels;
        let first = labels.partition_point(|(function, _)| *function < id);
        for (label, (_, name)) in (first as u32..).zip(labels[first..].iter().take_while(|label| label.0 == id)) {
            match *self.locals.entry(name.clone()) {
                Local::Block(block) => self.body.blocks[block].label = Some(label),
                _ => fail!(
                    self.module.globals[id].at,
                    "a blockaddress names %{name}, which is no block of this function"
                ),
            }
        }
        Ok(())
    }
}
