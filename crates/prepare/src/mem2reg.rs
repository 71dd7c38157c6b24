//! mem2reg: promotes an alloca that is only loaded and stored to SSA values.
//!
//! This is pruned SSA construction. A phi, which in this IR is a block parameter, goes in each block of the iterated
//! dominance frontier of the stores where the variable is live. A walk down the dominator tree then renames the loads.
//! Blocks are named by their ranks, and variables by their indices.

use cranelift_entity::EntityRef;
use dagr_ir::{Block, Body, Cfg, Groups, Intrinsic, Op, Record, Span, Type, Types, Value, refill};

use crate::debug_records::DW_OP_DEREF;

/// How many blocks all the walks may visit, for each instruction. Variables that are left over stay in memory.
const STEP_BUDGET: usize = 64;
/// No block, or no variable.
const NONE: u32 = u32::MAX;

struct Variable {
    alloca: Value,
    /// The type of all its loads and stores, or `void` until one has been seen.
    ty: Type,
    is_promotable: bool,
    /// While accesses are collected, the last block found to use it, and the last found to define it.
    last_use_block: u32,
    last_def_block: u32,
    /// The reaching definition while renaming, or `None` if it is undefined.
    current: Option<Value>,
    /// The debug record that declares its address.
    declaration: Option<Record>,
}

/// What a block does with a variable.
#[derive(Clone, Copy)]
enum BlockAccess {
    Def(u32),
    /// An upward-exposed use, which no definition in the block precedes.
    Use(u32),
}

/// For a block, the last variable of which each fact was found to hold. Nothing needs clearing between variables.
#[derive(Clone, Copy)]
struct BlockFacts {
    defines: u32,
    live_in: u32,
    has_phi: u32,
}

/// Undoes a definition when the renaming walk leaves the blocks that it dominates.
struct Undo {
    variable: u32,
    previous: Option<Value>,
}

/// It keeps its buffers between functions.
#[derive(Default)]
pub struct Mem2Reg {
    variables: Vec<Variable>,
    /// For each value, the variable that it is the address of.
    variable_of: Vec<u32>,
    unsorted_accesses: Vec<(usize, BlockAccess)>,
    /// Grouped by variable.
    accesses: Groups<BlockAccess>,
    dominance_frontiers: Groups<u32>,
    block_facts: Vec<BlockFacts>,
    /// For each block, the variables that its new parameters stand for.
    phis: Groups<u32>,
    /// For each load that was removed, the value that it loaded. Any other value stands for itself.
    replacements: Vec<Value>,
    undo_log: Vec<Undo>,
    worklist: Vec<u32>,
}

impl Mem2Reg {
    /// Tells whether it changed anything. The CFG stays as it is. With `keeps_source_variables`, the allocas that debug
    /// information names stay in memory.
    pub fn run(
        &mut self,
        types: &Types,
        body: &mut Body,
        cfg: &Cfg,
        allocas: &[Value],
        keeps_source_variables: bool,
    ) -> bool {
        // When `setjmp` returns again, a variable must have its latest value, and a register would have an older one.
        if allocas.is_empty() || body.may_return_twice() {
            return false;
        }
        refill(&mut self.variable_of, body.values.len(), NONE);
        self.variables.clear();
        for (index, &alloca) in (0..).zip(allocas) {
            self.variable_of[alloca.index()] = index;
            self.variables.push(Variable::new(alloca));
        }
        if keeps_source_variables {
            for address in body.debug.records.iter().filter_map(declared_address) {
                self.keep_in_memory(address);
            }
        }
        self.collect_accesses(types, body, cfg);
        if !self.variables.iter().any(|variable| variable.is_promotable) {
            return false;
        }
        self.place_phis(cfg, STEP_BUDGET * body.order.len());
        for variable in &self.variables {
            if !variable.is_promotable {
                self.variable_of[variable.alloca.index()] = NONE;
            }
        }
        self.take_declarations(body);
        self.add_block_params(body, cfg);
        self.rename(body, cfg);
        self.update_debug_records(body);
        true
    }

    /// The variable that `address` points to, if that is being promoted.
    fn variable_at(&self, address: Value) -> Option<u32> {
        self.variable_of.get(address.index()).copied().filter(|&index| index != NONE)
    }

    fn keep_in_memory(&mut self, value: Value) {
        if let Some(variable) = self.variables.get_mut(self.variable_of[value.index()] as usize) {
            variable.is_promotable = false;
        }
    }

    /// Finds the variables whose addresses escape, and the blocks that define and use the others.
    fn collect_accesses(&mut self, types: &Types, body: &Body, cfg: &Cfg) {
        self.unsorted_accesses.clear();
        for (rank, &block) in (0..).zip(&cfg.order) {
            for &inst in body.insts_of(block) {
                match (body[inst].op, body.operands_of(inst)) {
                    (Op::Load(access), &[address]) if access.is_plain() => {
                        self.add_access(types, address, Some(body[inst].ty), BlockAccess::Use(rank));
                    }
                    (Op::Store(access), &[stored, address]) if access.is_plain() => {
                        self.keep_in_memory(stored);
                        self.add_access(types, address, Some(body[stored].ty), BlockAccess::Def(rank));
                    }
                    (Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), _) => {}
                    (op, operands) => {
                        for &operand in operands {
                            self.keep_in_memory(operand);
                        }
                        if let Op::Alloca { .. } = op {
                            self.add_access(types, inst, None, BlockAccess::Def(rank));
                        }
                    }
                }
            }
            for &edge in body.edges_of(block) {
                for &arg in body.args_of(edge) {
                    self.keep_in_memory(arg);
                }
            }
        }
        self.accesses.fill(self.variables.len(), self.unsorted_accesses.iter().copied());
    }

    fn add_access(&mut self, types: &Types, address: Value, ty: Option<Type>, access: BlockAccess) {
        let index = self.variable_of[address.index()] as usize;
        let Some(variable) = self.variables.get_mut(index) else { return };
        if let Some(ty) = ty
            && ty != variable.ty
        {
            let has_two_types = variable.ty != Type::VOID;
            if has_two_types || types.compound(ty).is_some() {
                variable.is_promotable = false;
            }
            variable.ty = ty;
        }
        match access {
            BlockAccess::Use(rank) if variable.last_def_block == rank || variable.last_use_block == rank => return,
            BlockAccess::Use(rank) => variable.last_use_block = rank,
            BlockAccess::Def(rank) if variable.last_def_block == rank => return,
            BlockAccess::Def(rank) => variable.last_def_block = rank,
        }
        if variable.is_promotable {
            self.unsorted_accesses.push((index, access));
        }
    }

    fn place_phis(&mut self, cfg: &Cfg, mut budget: usize) {
        let mut phis = Vec::new();
        // The frontiers are computed when the first variable needs them, which may fail.
        let mut has_frontiers = None;
        refill(&mut self.block_facts, cfg.order.len(), BlockFacts { defines: NONE, live_in: NONE, has_phi: NONE });
        for index in 0..self.variables.len() {
            if !self.variables[index].is_promotable || self.has_one_reaching_block(cfg, index) {
                continue;
            }
            let has_frontiers = *has_frontiers.get_or_insert_with(|| self.compute_dominance_frontiers(cfg, budget));
            if !has_frontiers || budget == 0 {
                self.variables[index].is_promotable = false;
                continue;
            }
            let liveness_steps = self.compute_live_in_blocks(cfg, index as u32);
            let frontier_steps = self.walk_iterated_dominance_frontier(index as u32, &mut phis);
            budget = budget.saturating_sub(liveness_steps + frontier_steps);
        }
        self.phis.fill(cfg.order.len(), phis.iter().copied());
    }

    /// Whether the last block that defines a variable dominates all its uses, and only the entry block defines it too.
    /// It then needs no phi. That holds for most, such as a parameter that is stored once.
    fn has_one_reaching_block(&self, cfg: &Cfg, variable: usize) -> bool {
        let last = self.variables[variable].last_def_block;
        last != NONE
            && self.accesses.of(variable).iter().all(|&access| match access {
                BlockAccess::Def(rank) => rank == last || rank == 0,
                BlockAccess::Use(rank) => rank != last && cfg.dominates(last, rank),
            })
    }

    /// Fails if the frontiers have more than `limit` entries in all.
    fn compute_dominance_frontiers(&mut self, cfg: &Cfg, limit: usize) -> bool {
        let mut entries = Vec::new();
        // For each block, the last join that was added to its frontier. The worklist's buffer is free for this.
        let last_join = &mut self.worklist;
        refill(last_join, cfg.order.len(), NONE);
        for join in 1..cfg.order.len() as u32 {
            for &predecessor in cfg.predecessors(join) {
                let mut runner = predecessor;
                while runner != cfg.immediate_dominator(join) && last_join[runner as usize] != join {
                    last_join[runner as usize] = join;
                    entries.push((runner as usize, join));
                    runner = cfg.immediate_dominator(runner);
                }
            }
            if entries.len() > limit {
                return false;
            }
        }
        self.dominance_frontiers.fill(cfg.order.len(), entries.iter().copied());
        true
    }

    /// Marks the blocks that a variable is live into, and tells how many steps that took.
    fn compute_live_in_blocks(&mut self, cfg: &Cfg, variable: u32) -> usize {
        self.worklist.clear();
        for &access in self.accesses.of(variable as usize) {
            match access {
                BlockAccess::Def(rank) => self.block_facts[rank as usize].defines = variable,
                BlockAccess::Use(rank) => self.worklist.push(rank),
            }
        }
        let mut steps = 0;
        while let Some(rank) = self.worklist.pop() {
            steps += 1;
            let facts = &mut self.block_facts[rank as usize];
            if facts.live_in == variable {
                continue;
            }
            facts.live_in = variable;
            for &predecessor in cfg.predecessors(rank) {
                if self.block_facts[predecessor as usize].defines != variable {
                    self.worklist.push(predecessor);
                }
            }
        }
        steps
    }

    /// Adds the blocks that need a phi for a variable to `phis`, and tells how many steps that took.
    fn walk_iterated_dominance_frontier(&mut self, variable: u32, phis: &mut Vec<(usize, u32)>) -> usize {
        for &access in self.accesses.of(variable as usize) {
            if let BlockAccess::Def(rank) = access {
                self.worklist.push(rank);
            }
        }
        let mut steps = 0;
        while let Some(rank) = self.worklist.pop() {
            for &join in self.dominance_frontiers.of(rank as usize) {
                steps += 1;
                let facts = &mut self.block_facts[join as usize];
                if facts.live_in == variable && facts.has_phi != variable {
                    facts.has_phi = variable;
                    phis.push((join as usize, variable));
                    self.worklist.push(join);
                }
            }
        }
        steps
    }

    /// Removes the debug records of the promoted variables' addresses. Renaming adds one for each of their values.
    fn take_declarations(&mut self, body: &mut Body) {
        body.debug.records.retain(|record| {
            let Some(index) = declared_address(record).and_then(|address| self.variable_at(address)) else {
                return true;
            };
            self.variables[index as usize].declaration.get_or_insert(*record);
            false
        });
    }

    fn add_block_params(&self, body: &mut Body, cfg: &Cfg) {
        for (rank, &block) in cfg.order.iter().enumerate() {
            let phis = self.phis.of(rank);
            if phis.is_empty() {
                continue;
            }
            let start = body.order.len();
            body.order.extend_from_within(body.blocks[block].params.range());
            for &index in phis {
                let variable = &self.variables[index as usize];
                let param = body.add(Op::Param, variable.ty, &[], body[variable.alloca].at);
                body.order.push(param);
            }
            body.blocks[block].params = Span::new(start, body.order.len());
        }
    }

    /// Walks down the dominator tree with each variable's reaching definition.
    fn rename(&mut self, body: &mut Body, cfg: &Cfg) {
        self.replacements.clear();
        self.replacements.extend(body.values.keys());
        let mut undo_log = std::mem::take(&mut self.undo_log);
        undo_log.clear();
        // The dominators of the current block, each with the length of the log on entry to it.
        let mut dominators = Vec::new();
        for rank in cfg.preorder() {
            while let Some((_, log_length)) = dominators.pop_if(|&mut (above, _)| !cfg.dominates(above, rank)) {
                for undo in undo_log.drain(log_length..).rev() {
                    self.variables[undo.variable as usize].current = undo.previous;
                }
            }
            dominators.push((rank, undo_log.len()));

            let block = cfg.order[rank as usize];
            // The new parameters are the block's last.
            let phis = self.phis.of(rank as usize);
            for (&variable, position) in phis.iter().rev().zip(body.blocks[block].params.range().rev()) {
                let param = body.order[position];
                let at = body[body.insts_of(block)[0]].at;
                let previous = self.variables[variable as usize].define(body, block, at, param);
                undo_log.push(Undo { variable, previous });
            }
            self.rename_insts(body, block, &mut undo_log);
            self.rename_edge_args(body, cfg, block);
        }
        self.undo_log = undo_log;
    }

    /// Removes a block's instructions on promoted variables, and renames the operands of the others.
    fn rename_insts(&mut self, body: &mut Body, block: Block, undo_log: &mut Vec<Undo>) {
        let insts = body.blocks[block].insts;
        let mut end = insts.start as usize;
        for position in insts.range() {
            let inst = body.order[position];
            match (body[inst].op, body.operands_of(inst)) {
                (Op::Load(_), &[address]) if let Some(variable) = self.variable_at(address) => {
                    self.replacements[inst.index()] = self.variables[variable as usize].current_value(body);
                }
                (Op::Store(_), &[stored, address]) if let Some(variable) = self.variable_at(address) => {
                    let stored = self.renamed(stored);
                    let after_store = body[inst].at + 1;
                    let previous = self.variables[variable as usize].define(body, block, after_store, stored);
                    undo_log.push(Undo { variable, previous });
                }
                (Op::Alloca { .. }, _) if self.variable_at(inst).is_some() => {}
                (Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), &[.., address, _])
                    if self.variable_at(address).is_some() => {}
                _ => {
                    let operands = body[inst].operands;
                    self.rename_all(&mut body.operands[operands.range()]);
                    body.order[end] = inst;
                    end += 1;
                }
            }
        }
        body.blocks[block].insts.end = end as u32;
    }

    /// Renames the arguments of a block's edges, and adds one for each new parameter of their targets.
    fn rename_edge_args(&self, body: &mut Body, cfg: &Cfg, block: Block) {
        for index in body.blocks[block].edges.range() {
            let edge = body.edges[index];
            self.rename_all(&mut body.operands[edge.args.range()]);
            let phis = self.phis.of(cfg.rank(edge.target) as usize);
            if phis.is_empty() {
                continue;
            }
            let start = body.operands.len();
            body.operands.extend_from_within(edge.args.range());
            for &variable in phis {
                let arg = self.variables[variable as usize].current_value(body);
                body.operands.push(arg);
            }
            body.edges[index].args = Span::new(start, body.operands.len());
        }
    }

    fn update_debug_records(&self, body: &mut Body) {
        for record in &mut body.debug.records {
            for value in record.values.iter_mut().flatten() {
                *value = self.renamed(*value);
            }
        }
        body.debug.records.sort_by_key(|record| record.at);
    }

    fn renamed(&self, value: Value) -> Value {
        self.replacements.get(value.index()).copied().unwrap_or(value)
    }

    fn rename_all(&self, values: &mut [Value]) {
        for value in values {
            *value = self.renamed(*value);
        }
    }
}

/// The address that a debug record gives for its variable, unless it gives a value.
fn declared_address(record: &Record) -> Option<Value> {
    if record.is_address { record.values[0] } else { None }
}

impl Variable {
    fn new(alloca: Value) -> Self {
        Self {
            alloca,
            ty: Type::VOID,
            is_promotable: true,
            last_use_block: NONE,
            last_def_block: NONE,
            current: None,
            declaration: None,
        }
    }

    /// Makes `value` the reaching definition, with a debug record at the offset `at`. Returns the previous one.
    fn define(&mut self, body: &mut Body, block: Block, at: u32, value: Value) -> Option<Value> {
        if let Some(declaration) = self.declaration {
            let mut record = Record { block, at, is_address: false, values: [Some(value), None], ..declaration };
            if let Some(&first) = body.debug.operations[declaration.expression.range()].first() {
                // The expression goes on from what the alloca holds, and so still gives an address. Unless it starts by
                // loading that, the location is lost.
                record.is_address = true;
                record.expression.start += 1;
                if first != DW_OP_DEREF {
                    record.values[0] = None;
                }
            }
            body.debug.records.push(record);
        }
        self.current.replace(value)
    }

    fn current_value(&self, body: &mut Body) -> Value {
        self.current.unwrap_or_else(|| body.constant(Op::Undefined, self.ty, body[self.alloca].at))
    }
}
