//! What becomes of a node on vectors that cannot be selected: an expansion, two halves, or as the last resort scalars.

use super::Pick;
use super::permuters::Wish;
use crate::tables::{Selection, Table};
use crate::{Graph, Node, Op, Ty, Value, Values};

impl Graph {
    pub(crate) fn lower_vector(&mut self, node: &Node) -> Value {
        let is_wide = node.ty.max(node.from) >= Ty::V256;
        if node.op == Op::SHUFFLE {
            let planned = self.plan([node.args[0], node.args[1]], Wish::new(self.patterns[node.index()]));
            return self.view(planned, node.ty);
        }
        let is_shift = matches!(node.op, Op::SHL | Op::LSHR | Op::ASHR);
        // Rules do not look into another loop, and a shift by one amount is worth a move in this one.
        if is_shift && self[node.args[1]].op == Op::SPLAT && self.info(node.args[1]).block != self.block {
            let amount = self.splat(node.ty, self[node.args[1]].args[0]);
            return self.binary(node.op, node.args[0], amount);
        }
        if is_wide && !self.has_wide_integers() {
            return self.split(node);
        }
        if let Some(looked_up) = self.look_up_nibbles(node) {
            return looked_up;
        }
        if let Some(expanded) = self.try_rules(node, Table::Expand, u64::MAX) {
            return expanded;
        }
        match (is_wide, is_shift) {
            (true, _) => self.split(node),
            (_, true) if let Some(shifted) = self.shift_each_lane(node) => shifted,
            _ => self.scalarize(node),
        }
    }

    /// A function of a byte that is the sum of functions of its halves takes two shuffles of constant tables.
    fn look_up_nibbles(&mut self, node: &Node) -> Option<Value> {
        let function: fn(u8) -> u8 = match (node.op, node.ty.lane()) {
            (Op::CTPOP, Ty::I8) => |byte| byte.count_ones() as u8,
            (Op::BITREVERSE, _) => u8::reverse_bits,
            _ => return None,
        };
        let (ty, mut permuters) = (node.ty, self.permuters(node.ty.bytes()));
        let permuter = permuters.find(|it| it.selection == Selection::Control(1) && it.inputs == 1)?;
        let [low, high] = [(Op::AND, 15, 0), (Op::LSHR, 4, 4)].map(|(op, operand, shift)| {
            let table = self.constant_lanes(ty, |lane| function((lane as u8 % 16) << shift).into());
            let nibbles = self.binary_with(op, node.args[0], operand);
            let found = self.compute(permuter.opcode, ty.whole(), &[table, nibbles]);
            self.view(found, ty)
        });
        Some(self.binary(Op::ADD, low, high))
    }

    fn split(&mut self, node: &Node) -> Value {
        let count = if node.from.is_vector() { node.ty.lanes().min(node.from.lanes()) } else { node.ty.lanes() } / 2;
        let halves = [0, count].map(|first| {
            let half = |&operand: &Value| match self.ty(operand) {
                ty if !ty.is_vector() => operand,
                ty if self[operand].op == Op::SPLAT => self.splat(ty.filling(16), self[operand].args[0]),
                ty if self[operand].op == Op::CONST => self.constant(ty.filling(16), self[operand].bits()),
                ty => self.lanes_from(ty.filling(16), operand, first, count),
            };
            let operands: Values = node.operands().iter().map(half).collect();
            self.make_flagged(node.op, node.ty.filling(16), &operands, node.flags)
        });
        self.shuffle(node.ty, |lane| {
            halves.get((lane / count) as usize).map_or(Pick::Any, |&it| Pick::Of(it, lane % count))
        })
    }

    /// The whole vector is shifted by each lane's amount.
    fn shift_each_lane(&mut self, node: &Node) -> Option<Value> {
        let (ty, mut shifted) = (node.ty, Values::new());
        for lane in 0..ty.lanes() {
            let amount = self.extract(ty.lane(), node.args[1], lane);
            let operands = [node.args[0], self.splat(ty, amount)];
            let whole = self.with_operands(node.op, ty, &operands);
            shifted.push(self.can_select(&whole).then(|| self.finish(whole, u64::MAX))?);
        }
        Some(self.shuffle(ty, |lane| Pick::Of(shifted[lane as usize], lane)))
    }

    fn scalarize(&mut self, node: &Node) -> Value {
        let compares = self.tables.form_index[usize::from(node.op.0)][Ty::I1 as usize][node.from.lane() as usize] != 0;
        let scalar = |lane| {
            let mut operands: Values =
                node.operands().iter().map(|&it| self.extract(self.ty(it).lane(), it, lane)).collect();
            if node.op == Op::SELECT {
                operands[0] = self.resize(Op::ZEXT, operands[0], Ty::I1);
            }
            let result = self.make(node.op, if compares { Ty::I1 } else { node.ty.lane() }, &operands);
            Some(self.resize(Op::SEXT, result, node.ty.lane()))
        };
        let lanes: Vec<_> = (0..node.ty.lanes().min(node.from.lanes())).map(scalar).collect();
        self.build_vector(node.ty, None, &lanes)
    }
}
