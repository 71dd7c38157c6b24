//! Reads a function's block: its instructions, which terminators divide into basic blocks, and the blocks nested in it.

use super::Decoder;
use super::codes::{block, function};
use super::stream::{BlockHeader, Entry, Fields, damaged};
use crate::{Block, BlockData, GlobalId, Inst, Op, Result, Span, Type, fail};

/// The basic block that is being read.
struct OpenBlock {
    /// These two are in [`Body::order`].
    start: usize,
    phis_end: usize,
    first_edge: usize,
}

impl Decoder<'_, '_> {
    pub(super) fn function(&mut self, id: GlobalId, header: BlockHeader) -> Result<()> {
        let (_, params, _) = self.module.types.signature(self.module.globals[id].ty).expect("it is a function");
        // Every value but a parameter takes at least a bit.
        self.max_locals = params.len() + 8 * header.bytes.len();
        self.owner = u64::from(id.as_u32()) + 1;
        for &ty in params {
            self.append(Inst::new(Op::Param, ty, Span::default(), self.at))?;
        }
        self.first_constant = self.local_count;
        self.read_entries(header, params.len())?;
        if self.buffers.locals.len() > self.local_count {
            return Err(damaged(self.at, "a value is not defined"));
        }
        self.buffers.phis.convert_to_arguments(self.body)?;
        self.finish_debug_records();
        self.body.blocks[Block::ENTRY].params = Span::new(0, params.len());
        self.mark_address_taken_blocks(id)
    }

    fn read_entries(&mut self, header: BlockHeader, param_count: usize) -> Result<()> {
        let tables = self.tables;
        let mut stream = tables.open(header);
        let mut declared_blocks = 0;
        let mut open = self.open_block();
        loop {
            // Two short records may start in one byte, and debug information tells instructions apart by this.
            self.at = stream.offset().max(self.at.saturating_add(1));
            let code = match stream.next()? {
                Entry::End => break,
                Entry::Block(inner) => {
                    self.inner_block(inner, param_count)?;
                    continue;
                }
                Entry::Record(code) => code,
            };
            let mut fields = Fields { rest: &stream.fields, at: self.at };
            match code {
                function::DECLARE_BLOCKS => declared_blocks = fields.next()?,
                function::OPERAND_BUNDLE => self.operand_bundle(fields)?,
                function::BLOCK_ADDRESS_USERS => {}
                function::DEBUG_LOCATION
                | function::SAME_DEBUG_LOCATION
                | function::DEBUG_VALUE..=function::DEBUG_DECLARE_VALUE => self.debug_record(code, fields),
                _ => {
                    let inst = self.instruction(code, fields)?;
                    self.append_to_block(inst, &mut open)?;
                }
            }
        }
        let is_last_terminated = open.start == self.body.order.len();
        if !is_last_terminated || !self.has_all_blocks(declared_blocks) {
            return Err(damaged(self.at, "a block is missing"));
        }
        Ok(())
    }

    #[inline]
    fn open_block(&self) -> OpenBlock {
        let start = self.body.order.len();
        OpenBlock { start, phis_end: start, first_edge: self.body.edges.len() }
    }

    #[inline(always)]
    fn append_to_block(&mut self, inst: Inst, open: &mut OpenBlock) -> Result<()> {
        if inst.op == Op::Param {
            if open.phis_end != self.body.order.len() || self.body.blocks.is_empty() {
                fail!(self.at, "a phi must be at the start of a block other than the entry");
            }
            open.phis_end += 1;
        }
        self.append(inst)?;
        if inst.op.is_terminator() {
            self.body.blocks.push(BlockData {
                params: Span::new(open.start, open.phis_end),
                insts: Span::new(open.phis_end, self.body.order.len()),
                edges: Span::new(open.first_edge, self.body.edges.len()),
                label: None,
            });
            *open = self.open_block();
        }
        Ok(())
    }

    /// Adds a value, in place of its placeholder if it has one. Only one with a result gets a number.
    #[inline(always)]
    fn append(&mut self, inst: Inst) -> Result<()> {
        let locals = &mut self.buffers.locals;
        let has_number = inst.ty != Type::VOID;
        let value = match locals.get(self.local_count) {
            Some(&Some(placeholder)) if has_number => {
                if self.body[placeholder].ty != inst.ty {
                    return Err(damaged(self.at, "a value is used as another type"));
                }
                self.body[placeholder] = inst;
                placeholder
            }
            _ => self.body.values.push(inst),
        };
        if has_number {
            if self.local_count == locals.len() {
                locals.push(Some(value));
            } else {
                locals[self.local_count] = Some(value);
            }
            self.local_count += 1;
        }
        self.body.order.push(value);
        Ok(())
    }

    /// Whether the body has the blocks that it declared, and refers to no others.
    fn has_all_blocks(&self, declared: u64) -> bool {
        let exists = |block: Block| u64::from(block.as_u32()) < declared;
        declared != 0
            && declared == self.body.block_count() as u64
            && self.body.edges.iter().all(|edge| exists(edge.target))
            && self.buffers.phis.incoming.iter().all(|&(_, block)| exists(block))
    }

    fn operand_bundle(&mut self, mut fields: Fields) -> Result<()> {
        let tag = self.tables.bundle_tags.get(fields.next()? as usize);
        let tag = Span::append(&mut self.body.bytes, tag.into_iter().flatten().copied());
        let mut bundles = std::mem::take(&mut self.bundles);
        if let Some(kept) = bundles.open(self.body, tag) {
            while !fields.rest.is_empty() {
                kept.push(self.typed_value(&mut fields)?);
            }
        }
        self.bundles = bundles;
        Ok(())
    }

    fn inner_block(&mut self, header: BlockHeader, param_count: usize) -> Result<()> {
        match header.id {
            block::CONSTANTS if self.buffers.locals.len() == param_count => {
                self.buffers.constants.read(self.tables.open(header), &self.tables.types)?;
                self.local_count += self.buffers.constants.len();
                self.buffers.locals.resize(self.local_count, None);
                Ok(())
            }
            block::CONSTANTS => Err(damaged(self.at, "constants come after an instruction")),
            block::METADATA => self.buffers.metadata.read(self.tables.open(header)),
            block::ATTACHMENTS => self.attachments(self.tables.open(header), param_count),
            _ => Ok(()),
        }
    }

    fn mark_address_taken_blocks(&mut self, id: GlobalId) -> Result<()> {
        let labels = &self.tables.labels;
        let first = labels.partition_point(|&(function, _)| function < id);
        for (label, &(function, block)) in (first as u32..).zip(&labels[first..]) {
            if function != id {
                break;
            }
            let Some(block) = self.body.blocks.values_mut().nth(block as usize) else {
                return Err(damaged(self.at, "a blockaddress has no block"));
            };
            block.label = Some(label);
        }
        Ok(())
    }
}
