//! Takes variables out of memory: an alloca that is only loaded and stored becomes values and parameters of blocks.
//!
//! This is pruned SSA construction: a parameter goes where two definitions meet, if the variable is alive there.

use cranelift_entity::EntityRef;
use dagr_ir::{Block, Body, Cfg, Groups, Intrinsic, Op, Record, Span, Type, Types, Value, refill};

use crate::described::LOAD;

/// How many blocks all the walks may visit, for each instruction. Variables that are left over stay in memory.
const STEPS: usize = 64;
const NONE: u32 = u32::MAX;

struct Variable {
    alloca: Value,
    /// That of all its loads and stores, once one has been seen.
    ty: Type,
    stays: bool,
    /// The block in which it was last seen, and the one in which it was last set.
    seen_in: u32,
    set_in: u32,
    /// While renaming. `None` if it is undefined.
    current: Option<Value>,
    /// What debug information says of its address.
    record: Option<Record>,
}

/// What a block does with a variable.
#[derive(Clone, Copy)]
enum Touch {
    Sets(u32),
    /// Before it sets it.
    Reads(u32),
}

/// For a block, the last variable of which each of these was found to hold.
#[derive(Clone, Copy)]
struct Marks {
    is_set: u32,
    is_alive: u32,
    meets: u32,
}

/// It keeps its buffers between functions. Blocks are named by their ranks.
#[derive(Default)]
pub(crate) struct Promoter {
    variables: Vec<Variable>,
    /// For each value, the variable that it is the address of.
    numbers: Vec<u32>,
    found: Vec<(usize, Touch)>,
    touches: Groups<Touch>,
    frontiers: Groups<u32>,
    marks: Vec<Marks>,
    /// For each block, the variables that its new parameters stand for.
    params: Groups<u32>,
    /// For each value that was a load, what it loaded.
    replacements: Vec<Option<Value>>,
    pending: Vec<u32>,
}

impl Promoter {
    /// Tells whether it changed anything. The edges between blocks stay as they are.
    pub fn run(&mut self, types: &Types, body: &mut Body, cfg: &Cfg, allocas: &[Value], keeps_described: bool) -> bool {
        // After a second return, a variable must have its latest value, and a register would have an older one.
        if allocas.is_empty() || body.may_return_twice() {
            return false;
        }
        refill(&mut self.numbers, body.values.len(), NONE);
        self.variables.clear();
        for (number, &alloca) in (0..).zip(allocas) {
            self.numbers[alloca.index()] = number;
            let (ty, seen_in, set_in) = (Type::VOID, NONE, NONE);
            self.variables.push(Variable { alloca, ty, stays: false, seen_in, set_in, current: None, record: None });
        }
        let described = body.debug.records.iter().filter(|record| keeps_described && record.is_address);
        described.filter_map(|record| record.values[0]).for_each(|value| self.keep(value));
        self.survey(types, body, cfg);
        if self.variables.iter().all(|variable| variable.stays) {
            return false;
        }
        self.place_params(cfg, STEPS * body.order.len());
        self.variables.iter().filter(|it| it.stays).for_each(|it| self.numbers[it.alloca.index()] = NONE);
        self.take_records(body);
        self.add_params(body, cfg);
        self.rename(body, cfg);
        for value in body.debug.records.iter_mut().flat_map(|record| record.values.iter_mut().flatten()) {
            self.replace(std::slice::from_mut(value));
        }
        body.debug.records.sort_by_key(|record| record.at);
        true
    }

    /// A record of a variable's address gives way to one for each of its values.
    fn take_records(&mut self, body: &mut Body) {
        body.debug.records.retain(|&record| {
            let number = record.values[0].filter(|_| record.is_address).map_or(NONE, |it| self.numbers[it.index()]);
            let Some(variable) = self.variables.get_mut(number as usize) else { return true };
            variable.record.get_or_insert(record);
            false
        });
    }

    fn keep(&mut self, value: Value) {
        if let Some(variable) = self.variables.get_mut(self.numbers[value.index()] as usize) {
            variable.stays = true;
        }
    }

    /// Finds the variables whose addresses escape, and where the others are set and read.
    fn survey(&mut self, types: &Types, body: &Body, cfg: &Cfg) {
        self.found.clear();
        for (rank, &block) in (0..).zip(&cfg.order) {
            for &value in body.insts_of(block) {
                match (body[value].op, body.operands_of(value)) {
                    (Op::Load(access), &[address]) if access.is_plain() => {
                        self.touch(types, address, Some(body[value].ty), Touch::Reads(rank));
                    }
                    (Op::Store(access), &[stored, address]) if access.is_plain() => {
                        self.keep(stored);
                        self.touch(types, address, Some(body[stored].ty), Touch::Sets(rank));
                    }
                    (Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), _) => {}
                    (op, operands) => {
                        operands.iter().for_each(|&operand| self.keep(operand));
                        if let Op::Alloca { .. } = op {
                            self.touch(types, value, None, Touch::Sets(rank));
                        }
                    }
                }
            }
            body.edges_of(block).iter().flat_map(|&edge| body.args_of(edge)).for_each(|&arg| self.keep(arg));
        }
        self.touches.fill(self.variables.len(), self.found.iter().copied());
    }

    fn touch(&mut self, types: &Types, address: Value, ty: Option<Type>, touch: Touch) {
        let number = self.numbers[address.index()] as usize;
        let Some(variable) = self.variables.get_mut(number) else { return };
        if let Some(ty) = ty {
            let before = std::mem::replace(&mut variable.ty, ty);
            variable.stays |= before != ty && (before != Type::VOID || types.compound(ty).is_some());
        }
        let is_news = match touch {
            Touch::Reads(rank) => variable.set_in != rank && std::mem::replace(&mut variable.seen_in, rank) != rank,
            Touch::Sets(rank) => std::mem::replace(&mut variable.set_in, rank) != rank,
        };
        if is_news && !variable.stays {
            self.found.push((number, touch));
        }
    }

    fn place_params(&mut self, cfg: &Cfg, mut budget: usize) {
        let has_frontiers = self.find_frontiers(cfg, budget);
        refill(&mut self.marks, cfg.order.len(), Marks { is_set: NONE, is_alive: NONE, meets: NONE });
        let mut params = Vec::new();
        for number in 0..self.variables.len() {
            self.variables[number].stays |= !has_frontiers || budget == 0;
            if !self.variables[number].stays {
                let steps = self.find_life(cfg, number as u32) + self.find_meetings(number as u32, &mut params);
                budget = budget.saturating_sub(steps);
            }
        }
        self.params.fill(cfg.order.len(), params.iter().copied());
    }

    /// Where each block's dominance ends, unless that is in more than `limit` places.
    fn find_frontiers(&mut self, cfg: &Cfg, limit: usize) -> bool {
        let mut pairs = Vec::new();
        refill(&mut self.pending, cfg.order.len(), NONE);
        for join in 1..cfg.order.len() as u32 {
            for &(mut rank) in cfg.predecessors(join) {
                while rank != cfg.immediate_dominator(join) && self.pending[rank as usize] != join {
                    self.pending[rank as usize] = join;
                    pairs.push((rank as usize, join));
                    rank = cfg.immediate_dominator(rank);
                }
            }
            if pairs.len() > limit {
                return false;
            }
        }
        self.frontiers.fill(cfg.order.len(), pairs.iter().copied());
        true
    }

    /// Marks the blocks at whose starts a variable is alive, and tells how many steps that took.
    fn find_life(&mut self, cfg: &Cfg, number: u32) -> usize {
        self.pending.clear();
        for &touch in self.touches.of(number as usize) {
            match touch {
                Touch::Sets(rank) => self.marks[rank as usize].is_set = number,
                Touch::Reads(rank) => self.pending.push(rank),
            }
        }
        let mut steps = 0;
        while let Some(rank) = self.pending.pop() {
            steps += 1;
            if std::mem::replace(&mut self.marks[rank as usize].is_alive, number) != number {
                let earlier = cfg.predecessors(rank).iter();
                self.pending.extend(earlier.filter(|&&from| self.marks[from as usize].is_set != number));
            }
        }
        steps
    }

    /// Adds the blocks that need a parameter for a variable, and tells how many steps that took.
    fn find_meetings(&mut self, number: u32, params: &mut Vec<(usize, u32)>) -> usize {
        let sets = |&touch: &Touch| if let Touch::Sets(rank) = touch { Some(rank) } else { None };
        self.pending.extend(self.touches.of(number as usize).iter().filter_map(sets));
        let mut steps = 0;
        while let Some(rank) = self.pending.pop() {
            for &join in self.frontiers.of(rank as usize) {
                let marks = &mut self.marks[join as usize];
                steps += 1;
                if marks.is_alive == number && std::mem::replace(&mut marks.meets, number) != number {
                    params.push((join as usize, number));
                    self.pending.push(join);
                }
            }
        }
        steps
    }

    fn add_params(&self, body: &mut Body, cfg: &Cfg) {
        for (rank, &block) in cfg.order.iter().enumerate().filter(|&(rank, _)| !self.params.of(rank).is_empty()) {
            let start = body.order.len();
            body.order.extend_from_within(body.blocks[block].params.range());
            for variable in self.params.of(rank).iter().map(|&number| &self.variables[number as usize]) {
                let param = body.add(Op::Param, variable.ty, &[], body[variable.alloca].at);
                body.order.push(param);
            }
            body.blocks[block].params = Span::new(start, body.order.len());
        }
    }

    /// Walks down the dominator tree with each variable's value, and takes back a block's changes on leaving it.
    fn rename(&mut self, body: &mut Body, cfg: &Cfg) {
        refill(&mut self.replacements, body.values.len(), None);
        let (mut path, mut undo) = (Vec::new(), Vec::<Change>::new());
        for rank in cfg.preorder() {
            while let Some((_, changes)) = path.pop_if(|&mut (above, _)| !cfg.dominates(above, rank)) {
                undo.drain(changes..).rev().for_each(|(number, old)| self.variables[number as usize].current = old);
            }
            path.push((rank, undo.len()));
            let (block, numbers) = (cfg.order[rank as usize], self.params.of(rank as usize));
            for (&number, position) in numbers.iter().rev().zip(body.blocks[block].params.range().rev()) {
                let (variable, param) = (&mut self.variables[number as usize], body.order[position]);
                undo.push((number, variable.set(body, block, body[body.insts_of(block)[0]].at, param)));
            }
            self.rename_insts(body, block, &mut undo);
            self.pass_args(body, cfg, block);
        }
    }

    fn rename_insts(&mut self, body: &mut Body, block: Block, undo: &mut Vec<Change>) {
        let insts = body.blocks[block].insts;
        let mut end = insts.start as usize;
        for position in insts.range() {
            let value = body.order[position];
            let number = |address: Value| self.numbers.get(address.index()).copied().filter(|&it| it != NONE);
            match (body[value].op, body.operands_of(value)) {
                (Op::Load(_), &[address]) if let Some(number) = number(address) => {
                    self.replacements[value.index()] = Some(self.variables[number as usize].value(body));
                }
                (Op::Store(_), &[stored, address]) if let Some(number) = number(address) => {
                    let stored = self.replacements[stored.index()].unwrap_or(stored);
                    undo.push((number, self.variables[number as usize].set(body, block, body[value].at + 1, stored)));
                }
                (Op::Alloca { .. }, _) if number(value).is_some() => {}
                (Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), &[.., address, _])
                    if number(address).is_some() => {}
                _ => {
                    let operands = body[value].operands;
                    self.replace(&mut body.operands[operands.range()]);
                    body.order[end] = value;
                    end += 1;
                }
            }
        }
        body.blocks[block].insts.end = end as u32;
    }

    fn pass_args(&self, body: &mut Body, cfg: &Cfg, block: Block) {
        for index in body.blocks[block].edges.range() {
            let (edge, start) = (body.edges[index], body.operands.len());
            self.replace(&mut body.operands[edge.args.range()]);
            let numbers = self.params.of(cfg.rank(edge.target) as usize);
            if !numbers.is_empty() {
                body.operands.extend_from_within(edge.args.range());
                for &number in numbers {
                    let arg = self.variables[number as usize].value(body);
                    body.operands.push(arg);
                }
                body.edges[index].args = Span::new(start, body.operands.len());
            }
        }
    }

    fn replace(&self, operands: &mut [Value]) {
        for operand in operands {
            *operand = self.replacements.get(operand.index()).copied().flatten().unwrap_or(*operand);
        }
    }
}

/// A variable, and the value that it had before.
type Change = (u32, Option<Value>);

impl Variable {
    /// Gives the value that it had.
    fn set(&mut self, body: &mut Body, block: Block, at: u32, value: Value) -> Option<Value> {
        if let Some(record) = self.record {
            // An expression leads on from what the alloca holds, and so still gives an address.
            let operations = &body.debug.operations[record.expression.range()];
            let (is_address, is_known) = (!operations.is_empty(), operations.first().is_none_or(|&it| it == LOAD));
            let expression = Span { start: record.expression.start + u32::from(is_address), ..record.expression };
            let values = [Some(value).filter(|_| is_known), None];
            body.debug.records.push(Record { block, at, is_address, values, expression, ..record });
        }
        self.current.replace(value)
    }

    fn value(&self, body: &mut Body) -> Value {
        self.current.unwrap_or_else(|| body.constant(Op::Undefined, self.ty, body[self.alloca].at))
    }
}
