//! Reads a function's block, and the operands of its instructions, which count back from the next value.

use super::stream::{Entry, Fields, Place, damaged};
use super::{Decoder, block};
use crate::*;

const DECLARE_BLOCKS: u32 = 1;
const BUNDLE: u32 = 55;

impl Decoder<'_, '_> {
    pub(super) fn function(&mut self, id: GlobalId, place: Place) -> Result<()> {
        let (tables, types) =
            (self.tables, self.module.types.signature(self.module.globals[id].ty).expect("it is a function").1);
        (self.room, self.owner) = (types.len() + 8 * place.bytes.len(), u64::from(id.as_u32()) + 1);
        for &ty in types {
            self.append(Inst { op: Op::Param, flags: Flags::empty(), ty, operands: Span::default(), at: self.at })?;
        }
        self.first_constant = self.defined;
        let (mut stream, mut count, mut start, mut first_edge) = (tables.open(place), 0, types.len(), 0);
        let mut phis_end = start;
        loop {
            // Two short records may start in one byte, and debug information tells instructions apart by this.
            self.at = stream.offset().max(self.at.saturating_add(1));
            match stream.next()? {
                Entry::End => break,
                Entry::Block(inner) => self.inner_block(inner, types.len())?,
                Entry::Record(DECLARE_BLOCKS) => count = Fields { rest: &stream.fields, at: self.at }.next()?,
                Entry::Record(BUNDLE) => {
                    let tag = stream.fields.first().and_then(|&tag| tables.bundle_tags.get(tag as usize));
                    self.bundle.get_or_insert(Span::append(&mut self.body.bytes, tag.into_iter().flatten().copied()));
                }
                Entry::Record(code @ (33 | 35 | 60..=66)) => {
                    self.debug_record(code, Fields { rest: &stream.fields, at: self.at })
                }
                Entry::Record(code) => {
                    let inst = self.instruction(code, Fields { rest: &stream.fields, at: self.at })?;
                    if inst.op == Op::Param {
                        if phis_end != self.body.order.len() || self.body.blocks.is_empty() {
                            fail!(self.at, "a phi must be at the start of a block other than the entry");
                        }
                        phis_end += 1;
                    }
                    self.append(inst)?;
                    if inst.op.is_terminator() {
                        let (params, insts) = (Span::new(start, phis_end), Span::new(phis_end, self.body.order.len()));
                        let edges = Span::new(first_edge, self.body.edges.len());
                        self.body.blocks.push(BlockData { params, insts, edges, label: None });
                        (start, phis_end, first_edge) = (insts.end as usize, insts.end as usize, edges.end as usize);
                    }
                }
            }
        }
        let mut named =
            self.body.edges.iter().map(|edge| edge.target).chain(self.buffers.phis.incoming.iter().map(|it| it.1));
        if count == 0
            || count != self.body.block_count() as u64
            || start != self.body.order.len()
            || named.any(|block| u64::from(block.as_u32()) >= count)
        {
            return Err(damaged(self.at, "a block is missing"));
        }
        if self.buffers.locals.len() > self.defined {
            return Err(damaged(self.at, "a value is not defined"));
        }
        self.buffers.phis.pass_inputs(self.body)?;
        self.finish_debug();
        self.body.blocks[Block::ENTRY].params = Span::new(0, types.len());
        let first = tables.labels.partition_point(|label| label.0 < id);
        for (label, &(_, block)) in
            (first as u32..).zip(tables.labels[first..].iter().take_while(|label| label.0 == id))
        {
            let block = self.body.blocks.values_mut().nth(block as usize);
            block.ok_or_else(|| damaged(self.at, "a blockaddress has no block"))?.label = Some(label);
        }
        Ok(())
    }

    fn inner_block(&mut self, place: Place, params: usize) -> Result<()> {
        match place.kind {
            block::CONSTANTS if self.buffers.locals.len() == params => {
                self.buffers.constants.read(self.tables.open(place), &self.tables.types)?;
                self.defined += self.buffers.constants.len();
                self.buffers.locals.resize(self.defined, None);
                Ok(())
            }
            block::CONSTANTS => Err(damaged(self.at, "constants come after an instruction")),
            block::METADATA => self.buffers.metadata.read(self.tables.open(place)),
            block::ATTACHMENTS => self.attachments(self.tables.open(place), params),
            _ => Ok(()),
        }
    }

    #[inline]
    fn append(&mut self, inst: Inst) -> Result<()> {
        let (locals, has_number) = (&mut self.buffers.locals, inst.ty != Type::VOID);
        let value = match locals.get(self.defined) {
            Some(&Some(used)) if has_number => {
                if std::mem::replace(&mut self.body[used], inst).ty != inst.ty {
                    return Err(damaged(self.at, "a value is used as another type"));
                }
                used
            }
            _ => self.body.values.push(inst),
        };
        if has_number {
            if self.defined == locals.len() {
                locals.push(Some(value))
            } else {
                locals[self.defined] = Some(value)
            }
            self.defined += 1;
        }
        self.body.order.push(value);
        Ok(())
    }

    #[inline]
    pub(super) fn next_number(&self) -> u64 {
        (self.buffers.shared.len() + self.defined) as u64
    }

    #[inline]
    pub(super) fn relative(&self, fields: &mut Fields) -> Result<u64> {
        Ok((self.next_number() as u32).wrapping_sub(fields.next()? as u32).into())
    }

    /// Its type follows if it is not defined yet.
    #[inline]
    pub(super) fn typed_value(&mut self, fields: &mut Fields) -> Result<Value> {
        match self.relative(fields)? {
            number if number < self.next_number() => self.numbered(number),
            number => self.numbered_as(number, fields.entry(&self.tables.types)?),
        }
    }

    #[inline]
    pub(super) fn value(&mut self, fields: &mut Fields, ty: Type) -> Result<Value> {
        self.numbered_as(self.relative(fields)?, ty)
    }

    pub(super) fn block(&self, fields: &mut Fields) -> Result<Block> {
        Ok(Block::from_u32(fields.next()?.min(u64::from(u32::MAX - 1)) as u32))
    }

    pub(super) fn edges(&mut self, fields: &mut Fields, count: u64) -> Result<()> {
        for _ in 0..count {
            self.body.edges.push(Edge { target: self.block(fields)?, args: Span::default(), weight: 0.0 });
        }
        Ok(())
    }

    #[inline]
    pub(super) fn inst(&mut self, op: Op, ty: Type, operands: &[Value]) -> Inst {
        let operands = Span::append(&mut self.body.operands, operands.iter().copied());
        Inst { op, flags: Flags::empty(), ty, operands, at: self.at }
    }

    /// Its operands are all that were stacked.
    pub(super) fn stacked(&mut self, op: Op, ty: Type) -> Inst {
        let operands = Span::append(&mut self.body.operands, self.buffers.stack.drain(..));
        Inst { op, flags: Flags::empty(), ty, operands, at: self.at }
    }
}
