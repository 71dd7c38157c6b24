//! Reads a function's blocks, and turns its phis into parameters of blocks and arguments of edges.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::ReservedValue;

use super::Parser;
use super::cursor::Name;
use super::locals::Local;
use crate::{Block, BlockData, Flags, GlobalId, Inst, Op, Result, Span, Value, fail, refill};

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
        self.pass_phi_inputs()?;
        self.body.blocks[Block::ENTRY].params = params;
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
        let mut phis_end = start;
        loop {
            while self.cursor.peek() == b'#' {
                self.debug_record()?;
            }
            let at = self.cursor.offset();
            let name = (self.cursor.peek() == b'%').then(|| self.cursor.name()).transpose()?;
            if name.is_some() {
                self.cursor.expect(b'=')?;
            }
            let inst = self.instruction(at)?;
            while self.cursor.eat(b',') {
                if self.cursor.peek() != b'!' {
                    return Err(self.cursor.expected("metadata"));
                }
                if let (b"prof", node) = self.attachment()?
                    && matches!(inst.op, Op::Branch | Op::Switch)
                {
                    self.branch_weights(node, first_edge)?;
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

    fn debug_record(&mut self) -> Result<()> {
        if !self.cursor.rest().starts_with(b"#dbg_") {
            return Err(self.cursor.expected("an instruction"));
        }
        self.cursor.name()?;
        if self.cursor.peek() == b'(' { self.cursor.skip_item() } else { Err(self.cursor.expected("`(`")) }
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

    fn pass_phi_inputs(&mut self) -> Result<()> {
        let (body, locals) = (&mut *self.body, &mut *self.locals);
        if body.blocks.values().all(|block| block.params.is_empty()) {
            return Ok(());
        }
        let blocks = (0..body.block_count()).map(Block::new);
        let edges = blocks.flat_map(|from| body.blocks[from].edges.range().map(move |edge| (from, edge)));
        let links = edges.map(|(from, edge)| (body.edges[edge].target.index(), (from, edge as u32)));
        locals.predecessors.fill(body.block_count(), links);
        // For each block, the last successor that was visited, and the arguments for it.
        refill(&mut locals.edge_args, body.block_count(), (u32::MAX, Span::default()));
        for block in body.blocks.keys() {
            let params = body.blocks[block].params;
            if params.is_empty() {
                continue;
            }
            let mut predecessors = 0;
            for &(from, edge) in locals.predecessors.of(block.index()) {
                let known = &mut locals.edge_args[from.index()];
                if known.0 != block.as_u32() {
                    let blanks = std::iter::repeat_n(Value::reserved_value(), params.len());
                    *known = (block.as_u32(), Span::append(&mut body.operands, blanks));
                    predecessors += 1;
                }
                body.edges[edge as usize].args = known.1;
            }
            for (index, position) in params.range().enumerate() {
                let phi = body.order[position];
                let (inputs, at, mut given) = (std::mem::take(&mut body[phi].operands), body[phi].at, 0);
                for &(value, from) in &locals.incoming[inputs.range()] {
                    let (target, args) = locals.edge_args[from.index()];
                    if target != block.as_u32() {
                        fail!(at, "this phi names a block that is not a predecessor");
                    }
                    match std::mem::replace(&mut body.operands[args.start as usize + index], value) {
                        earlier if earlier.is_reserved_value() => given += 1,
                        earlier if body.are_same(earlier, value) => {}
                        _ => fail!(at, "this phi has two different values for one predecessor"),
                    }
                }
                if given != predecessors {
                    fail!(at, "this phi has values for {given} of its block's {predecessors} predecessors");
                }
            }
        }
        Ok(())
    }
}
