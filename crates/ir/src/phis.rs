//! Turns the inputs of phis into the arguments of edges, for both readers.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::ReservedValue;

use crate::{Block, Body, Groups, Result, Span, Value, fail, refill};

#[derive(Default)]
pub(crate) struct Phis {
    /// The inputs of all phis. A phi's operands span these until they are passed.
    pub incoming: Vec<(Value, Block)>,
    edge_args: Vec<(u32, Span)>,
    predecessors: Groups<(Block, u32)>,
}

impl Phis {
    pub fn pass_inputs(&mut self, body: &mut Body) -> Result<()> {
        if body.blocks.values().all(|block| block.params.is_empty()) {
            return Ok(());
        }
        let blocks = (0..body.block_count()).map(Block::new);
        let edges = blocks.flat_map(|from| body.blocks[from].edges.range().map(move |edge| (from, edge)));
        let links = edges.map(|(from, edge)| (body.edges[edge].target.index(), (from, edge as u32)));
        self.predecessors.fill(body.block_count(), links);
        // For each block, the last successor that was visited, and the arguments for it.
        refill(&mut self.edge_args, body.block_count(), (u32::MAX, Span::default()));
        for block in body.blocks.keys() {
            let params = body.blocks[block].params;
            if params.is_empty() {
                continue;
            }
            let mut predecessors = 0;
            for &(from, edge) in self.predecessors.of(block.index()) {
                let known = &mut self.edge_args[from.index()];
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
                for &(value, from) in &self.incoming[inputs.range()] {
                    let (target, args) = self.edge_args[from.index()];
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
