//! Removes the block parameters that only ever have one value, though that takes a way round a loop to see.
//!
//! The analysis is optimistic, as Simpson's value numbering is: a parameter is taken to equal the first value that
//! reaches it until another does. `simplify` finds only the parameters that each back edge passes on directly.

use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use dagr_ir::{Groups, Span, Value};

use crate::context::Context;
use crate::edit::Substitution;
use crate::function::Function;

/// It takes about as many sweeps as loops are nested deep. If these are not enough, nothing is changed.
const MAX_SWEEPS: usize = 8;

pub fn run(_: Context, function: &mut Function) -> bool {
    let Function { body, cfg, .. } = &*function;
    if !(0..cfg.order.len() as u32).any(|rank| function.is_loop_header(rank)) {
        return false;
    }
    let params = || cfg.order[1..].iter().flat_map(|&block| body.params_of(block));
    let edges = cfg.order.iter().flat_map(|&block| body.edges_of(block));
    let mut incoming = Groups::default();
    incoming.fill(body.block_count(), edges.map(|edge| (edge.target.index(), edge.args)));

    // For each value, the one that it equals. Nothing has reached a parameter yet.
    let mut leaders: Vec<PackedOption<Value>> = body.values.keys().map(PackedOption::from).collect();
    for param in params() {
        leaders[param.index()] = None.into();
    }
    if !(0..MAX_SWEEPS).any(|_| !sweep(function, &incoming, &mut leaders)) {
        return false;
    }

    let mut substitution = Substitution::new(body);
    let mut has_changed = false;
    for &param in params() {
        // The result of an invoke exists only beyond one of its edges.
        if let Some(leader) = leaders[param.index()].expand()
            && leader != param
            && !body[leader].op.is_terminator()
        {
            substitution.insert(param, leader);
            has_changed = true;
        }
    }
    if has_changed {
        substitution.apply(function);
    }
    has_changed
}

/// Tells whether any parameter has a new leader.
fn sweep(function: &Function, incoming: &Groups<Span>, leaders: &mut [PackedOption<Value>]) -> bool {
    let body = &function.body;
    let mut has_changed = false;
    for &block in &function.cfg.order[1..] {
        for (index, &param) in body.params_of(block).iter().enumerate() {
            let args = incoming.of(block.index()).iter().map(|args| body.operands[args.start as usize + index]);
            let mut values = args.filter_map(|arg| leaders[arg.index()].expand()).filter(|&value| value != param);
            let first = values.next();
            let leader = if values.all(|value| Some(value) == first) { first } else { Some(param) };
            has_changed |= std::mem::replace(&mut leaders[param.index()], leader.into()) != leader.into();
        }
    }
    has_changed
}
