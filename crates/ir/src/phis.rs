//! Converts phis to block parameters, for both readers: the inputs of a block's phis become the arguments of its edges.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::ReservedValue;

use crate::{Block, Body, Groups, Result, Span, Value, fail, refill};

#[derive(Default)]
pub(crate) struct Phis {
    /// The inputs of all phis. Until they are converted, a phi's operands span these.
    pub incoming: Vec<(Value, Block)>,
    /// For each block, what it passes to the last of its successors that has been visited.
    outgoing: Vec<Outgoing>,
    /// For each block, the source and the index of each edge into it.
    predecessors: Groups<(Block, u32)>,
}

#[derive(Clone, Copy)]
struct Outgoing {
    target: Block,
    args: Span,
}

impl Phis {
    pub fn convert_to_arguments(&mut self, body: &mut Body) -> Result<()> {
        if body.blocks.values().all(|block| block.params.is_empty()) {
            return Ok(());
        }
        let blocks = (0..body.block_count()).map(Block::new);
        let edges = blocks.flat_map(|from| body.blocks[from].edges.range().map(move |edge| (from, edge)));
        let edges_by_target = edges.map(|(from, edge)| (body.edges[edge].target.index(), (from, edge as u32)));
        self.predecessors.fill(body.block_count(), edges_by_target);
        let unvisited = Outgoing { target: Block::reserved_value(), args: Span::default() };
        refill(&mut self.outgoing, body.block_count(), unvisited);

        for block in body.blocks.keys() {
            let params = body.blocks[block].params;
            if params.is_empty() {
                continue;
            }
            let predecessors = self.reserve_arguments(body, block);
            for (index, position) in params.range().enumerate() {
                let phi = body.order[position];
                let given = self.pass_inputs(body, block, phi, index)?;
                if given != predecessors {
                    fail!(body[phi].at, "this phi has values for {given} of its block's {predecessors} predecessors");
                }
            }
        }
        Ok(())
    }

    /// Gives the edges into `block` blank arguments, which those from one block share. Counts the predecessors.
    #[inline]
    fn reserve_arguments(&mut self, body: &mut Body, block: Block) -> usize {
        let param_count = body.blocks[block].params.len();
        let mut predecessors = 0;
        for &(from, edge) in self.predecessors.of(block.index()) {
            let outgoing = &mut self.outgoing[from.index()];
            if outgoing.target != block {
                let blanks = std::iter::repeat_n(Value::reserved_value(), param_count);
                *outgoing = Outgoing { target: block, args: Span::append(&mut body.operands, blanks) };
                predecessors += 1;
            }
            body.edges[edge as usize].args = outgoing.args;
        }
        predecessors
    }

    /// Makes a phi's inputs the arguments at `index`. Counts the predecessors that it has a value for.
    #[inline]
    fn pass_inputs(&self, body: &mut Body, block: Block, phi: Value, index: usize) -> Result<usize> {
        let inputs = std::mem::take(&mut body[phi].operands);
        let mut given = 0;
        for &(value, from) in &self.incoming[inputs.range()] {
            let Outgoing { target, args } = self.outgoing[from.index()];
            if target != block {
                fail!(body[phi].at, "this phi names a block that is not a predecessor");
            }
            let earlier = std::mem::replace(&mut body.operands[args.start as usize + index], value);
            if earlier.is_reserved_value() {
                given += 1;
            } else if !body.are_same(earlier, value) {
                fail!(body[phi].at, "this phi has two different values for one predecessor");
            }
        }
        Ok(given)
    }
}
