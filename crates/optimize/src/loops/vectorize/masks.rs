//! Predication: the branches within a loop become masks, and the parameters of the blocks where they meet become
//! selects.
//!
//! The vector loop does only iterations that take no exit, so the tests of exits are in no mask.

use dagr_ir::{Binary, Block, IntPredicate, Op, Type, Value};

use super::Verdict;
use super::plan::NodeId;
use super::planner::Planner;

/// The lanes whose iterations take some path. `None` stands for all of them.
pub(super) type Mask = Option<NodeId>;

impl Planner<'_> {
    /// The lanes that run a block.
    pub fn mask_of(&mut self, block: Block) -> Verdict<Mask> {
        self.block_mask(block, self.scev.this.header())
    }

    /// Chooses among the arguments of a block's parameter, by the edge that each lane takes. `arm` makes their nodes.
    pub fn blend(&mut self, param: Value, arm: &mut dyn FnMut(&mut Self, Value) -> Verdict<NodeId>) -> Verdict<NodeId> {
        let body = self.body;
        let this = self.scev.this;
        let block = self.scev.definitions.block(param);
        let position = body.params_of(block).iter().position(|&it| it == param).expect("it is the block's");
        // Its value does not matter in the lanes that do not get this far.
        let dominator = this.block(this.cfg.immediate_dominator(this.cfg.rank(block)));
        let mut blended = None;
        for from in self.predecessors(block).into_iter().rev() {
            let edge = *body.edges_of(from).iter().find(|edge| edge.target == block).expect("it is a predecessor");
            let value = arm(self, body.args_of(edge)[position])?;
            blended = Some(match blended {
                Some(other) if let Some(mask) = self.edge_mask(from, block, dominator)? => {
                    self.select(mask, value, other)
                }
                _ => value,
            });
        }
        Ok(blended.expect("a block has a predecessor"))
    }

    /// Each of them once.
    fn predecessors(&self, block: Block) -> Vec<Block> {
        let this = self.scev.this;
        let mut blocks: Vec<_> = this.cfg.predecessors(this.cfg.rank(block)).iter().map(|&it| this.block(it)).collect();
        blocks.dedup();
        blocks
    }

    /// It is right in the lanes that run `dominator`.
    fn block_mask(&mut self, block: Block, dominator: Block) -> Verdict<Mask> {
        if block == dominator || self.scev.runs_in_every_iteration(block) {
            return Ok(None);
        }
        if let Some(&mask) = self.masks.get(&(block, dominator)) {
            return Ok(mask);
        }
        let mut edges = Vec::new();
        for from in self.predecessors(block) {
            edges.push(self.edge_mask(from, block, dominator)?);
        }
        let edges: Option<Vec<_>> = edges.into_iter().collect();
        let mask = edges.and_then(|edges| self.any_of(edges));
        self.masks.insert((block, dominator), mask);
        Ok(mask)
    }

    fn edge_mask(&mut self, from: Block, to: Block, dominator: Block) -> Verdict<Mask> {
        Ok(match (self.block_mask(from, dominator)?, self.edge_condition(from, to)?) {
            (Some(reaches), Some(takes)) => Some(self.and(reaches, takes)),
            (reaches, takes) => reaches.or(takes),
        })
    }

    /// Which of the lanes that run a block go on to another.
    fn edge_condition(&mut self, from: Block, to: Block) -> Verdict<Mask> {
        let body = self.body;
        let edges = body.edges_of(from);
        if edges.iter().all(|edge| edge.target == to || !self.scev.this.contains(edge.target)) {
            return Ok(None);
        }
        let terminator = body.terminator(from);
        let operands = body.operands_of(terminator);
        let tested = self.node(operands[0])?;
        let is_first = edges[0].target == to;
        if body[terminator].op == Op::Branch {
            return Ok(Some(if is_first { tested } else { self.not(tested) }));
        }
        // The default of a switch is taken unless a case leads elsewhere.
        let mut matches = Vec::new();
        for (&case, edge) in operands.iter().zip(edges).skip(1) {
            if (edge.target == to) != is_first {
                let case = self.node(case)?;
                matches.push(self.add(Op::ICmp(IntPredicate::Eq), Type::I1, &[tested, case]));
            }
        }
        let is_match = self.any_of(matches).expect("not all of its edges lead to one block");
        Ok(Some(if is_first { self.not(is_match) } else { is_match }))
    }

    /// It is a select, which stops the poison of the lanes that never make the second test.
    pub fn and(&mut self, first: NodeId, second: NodeId) -> NodeId {
        let never = self.plan.int(Type::I1, 0, self.at);
        self.select(first, second, never)
    }

    fn any_of(&mut self, masks: Vec<NodeId>) -> Option<NodeId> {
        masks.into_iter().reduce(|left, right| self.add(Op::Binary(Binary::Or), Type::I1, &[left, right]))
    }

    fn not(&mut self, mask: NodeId) -> NodeId {
        self.negated(mask).unwrap_or_else(|| {
            let always = self.plan.int(Type::I1, -1, self.at);
            self.add(Op::Binary(Binary::Xor), Type::I1, &[mask, always])
        })
    }

    /// The mask that this one is the complement of.
    pub fn negated(&self, mask: NodeId) -> Option<NodeId> {
        match self.plan.lanewise(mask)? {
            (Op::Binary(Binary::Xor), &[opposite, ones]) if self.plan.as_int(ones) == Some(-1) => Some(opposite),
            _ => None,
        }
    }
}
