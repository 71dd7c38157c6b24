//! Legalizes an operation on vectors that cannot be selected: by an expansion, by splitting it in two, or as the last
//! resort by scalarizing it.

use super::expand::Expander;
use crate::combine::ALL_BITS;
use crate::graph::{Node, Op, Ty, Value, Values};
use crate::shuffle::{Permuters, Pick, ShuffleMask, ShufflePlanner};
use crate::tables::{Selection, Table};

impl Expander<'_, '_> {
    pub(super) fn lower_vector(&mut self, node: &Node) -> Value {
        let graph = &mut *self.graph;
        let [a, b, _] = node.args;
        if node.op == Op::SHUFFLE {
            let mask = ShuffleMask::new(graph.patterns[node.index()]);
            let planned = ShufflePlanner::new(graph).plan([a, b], mask);
            return graph.view(planned, node.ty);
        }
        let is_shift = matches!(node.op, Op::SHL | Op::LSHR | Op::ASHR);
        // Rules do not look into another loop, and a shift by one amount is worth a move in this one.
        if is_shift && graph[b].op == Op::SPLAT && graph.info(b).block != graph.block {
            let amount = graph.splat(node.ty, graph[b].args[0]);
            return graph.binary(node.op, a, amount);
        }
        let is_wide = node.ty.max(node.from) >= Ty::V256;
        if graph.is_limited(node.ty) || graph.is_limited(node.from) {
            return self.split(node);
        }
        if let Some(looked_up) = self.look_up_nibbles(node) {
            return looked_up;
        }
        if let Some(expanded) = self.graph.try_rules(node, Table::Expand, ALL_BITS) {
            return expanded;
        }
        if is_wide {
            return self.split(node);
        }
        if is_shift && let Some(shifted) = self.shift_each_lane(node) {
            return shifted;
        }
        self.scalarize(node)
    }

    /// A function of a byte that is the sum of functions of its nibbles takes two shuffles of constant tables.
    fn look_up_nibbles(&mut self, node: &Node) -> Option<Value> {
        let function: fn(u8) -> u8 = match (node.op, node.ty.lane()) {
            (Op::CTPOP, Ty::I8) => |byte| byte.count_ones() as u8,
            (Op::BITREVERSE, _) => u8::reverse_bits,
            _ => return None,
        };
        let graph = &mut *self.graph;
        let ty = node.ty;
        let table_lookup = Permuters::of(graph)
            .of_size(ty.bytes())
            .find(|permuter| permuter.selection == Selection::Control(1) && permuter.inputs == 1)?;
        let [low, high] = [(Op::AND, 0xf, 0), (Op::LSHR, 4, 4)].map(|(op, operand, position)| {
            let table = graph.constant_lanes(ty, |lane| function((lane as u8 % 16) << position).into());
            let nibbles = graph.binary_with(op, node.args[0], operand);
            let found = graph.compute(table_lookup.opcode, ty.whole(), &[table, nibbles]);
            graph.view(found, ty)
        });
        Some(graph.binary(Op::ADD, low, high))
    }

    /// Does an operation as two, each on half of its lanes.
    fn split(&mut self, node: &Node) -> Value {
        let lanes = if node.from.is_vector() { node.ty.lanes().min(node.from.lanes()) } else { node.ty.lanes() };
        let count = lanes / 2;
        let halves = [0, count].map(|first| {
            let operands: Values = node.operands().iter().map(|&operand| self.half_of(operand, first, count)).collect();
            self.graph.make_flagged(node.op, node.ty.with_lanes(count), &operands, node.flags)
        });
        self.graph.shuffle(node.ty, |lane| match halves.get((lane / count) as usize) {
            Some(&half) => Pick::Of(half, lane % count),
            None => Pick::Any,
        })
    }

    /// `count` lanes of an operand, from `first` up. A scalar operand is the same for both halves.
    fn half_of(&mut self, operand: Value, first: u32, count: u32) -> Value {
        let node = self.graph[operand];
        if !node.ty.is_vector() {
            return operand;
        }
        let ty = node.ty.with_lanes(count);
        match node.op {
            Op::SPLAT => self.graph.splat(ty, node.args[0]),
            Op::CONST => self.graph.constant(ty, node.bits()),
            _ => self.graph.subvector(ty, operand, first, count),
        }
    }

    /// Shifts the whole vector by each lane's amount, and blends the results.
    fn shift_each_lane(&mut self, node: &Node) -> Option<Value> {
        let graph = &mut *self.graph;
        let ty = node.ty;
        let mut shifted = Values::new();
        for lane in 0..ty.lanes() {
            let amount = graph.extract(ty.lane(), node.args[1], lane);
            let amounts = graph.splat(ty, amount);
            let shift = graph.with_operands(node.op, ty, &[node.args[0], amounts]);
            if !graph.can_select(&shift) {
                return None;
            }
            shifted.push(graph.add_node(shift));
        }
        // Four different results are gathered in pairs.
        if let [first, second, third, fourth] = shifted[..]
            && (1..4).all(|lane| !shifted[..lane].contains(&shifted[lane]))
        {
            let low = graph.shuffle(Ty::I64X2, |half| Pick::Of([first, second][half as usize], 0));
            let high = graph.shuffle(Ty::I64X2, |half| Pick::Of([third, fourth][half as usize], 1));
            return Some(graph.shuffle(ty, |lane| Pick::Of(if lane < 2 { low } else { high }, lane % 2 * 3)));
        }
        Some(graph.shuffle(ty, |lane| Pick::Of(shifted[lane as usize], lane)))
    }

    fn scalarize(&mut self, node: &Node) -> Value {
        let graph = &mut *self.graph;
        let is_comparison = graph.form_number(node.op, Ty::I1, node.from.lane()) != 0;
        let scalar_type = if is_comparison { Ty::I1 } else { node.ty.lane() };
        let mut lanes = Vec::new();
        for lane in 0..node.ty.lanes().min(node.from.lanes()) {
            let mut operands = Values::new();
            for &operand in node.operands() {
                operands.push(graph.extract(graph.ty(operand).lane(), operand, lane));
            }
            if node.op == Op::SELECT {
                operands[0] = graph.resize(Op::ZEXT, operands[0], Ty::I1);
            }
            let result = graph.make(node.op, scalar_type, &operands);
            lanes.push(Some(graph.resize(Op::SEXT, result, node.ty.lane())));
        }
        graph.build_vector(node.ty, None, &lanes)
    }
}
