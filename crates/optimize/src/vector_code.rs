//! The instructions that put vectors together and take them apart, for a [`Sequence`].

use dagr_ir::{Body, Flags, Op, Type, Value};

use crate::edit::Edit;
use crate::sequence::Sequence;

pub trait VectorCode {
    /// A constant vector of integers. `ty` is that of a lane.
    fn constant_lanes(&mut self, ty: Type, numbers: impl IntoIterator<Item = i64>) -> Value;
    /// A vector of scalar constants.
    fn constant_vector(&mut self, lanes: &[Value]) -> Value;
    fn splat(&mut self, scalar: Value, lanes: u32) -> Value;
    /// The lanes of the second source are numbered on from those of the first.
    fn shuffle(&mut self, sources: [Value; 2], lanes: impl IntoIterator<Item = u32>) -> Value;
    fn permute(&mut self, source: Value, lanes: impl IntoIterator<Item = u32>) -> Value;
    fn extract_lane(&mut self, vector: Value, lane: u32) -> Value;
    fn insert_lane(&mut self, vector: Value, scalar: Value, lane: u32) -> Value;
}

fn constant_of(body: &mut Body, op: Op, ty: Type, operands: &[Value], at: u32) -> Value {
    let constant = body.add(op, ty, operands, at);
    body[constant].flags = Flags::CONSTANT;
    constant
}

impl VectorCode for Sequence<'_> {
    fn constant_lanes(&mut self, ty: Type, numbers: impl IntoIterator<Item = i64>) -> Value {
        let lanes: Vec<_> = numbers.into_iter().map(|number| self.int(ty, number)).collect();
        self.constant_vector(&lanes)
    }

    fn constant_vector(&mut self, lanes: &[Value]) -> Value {
        let ty = self.body[lanes[0]].ty.with_lanes(lanes.len() as u32);
        constant_of(self.body, Op::Aggregate, ty, lanes, self.at)
    }

    fn splat(&mut self, scalar: Value, lanes: u32) -> Value {
        let ty = self.body[scalar].ty.with_lanes(lanes);
        if let Op::Int(_) | Op::Float(_) | Op::Zero = self.body[scalar].op {
            return constant_of(self.body, Op::Splat, ty, &[scalar], self.at);
        }
        let undefined = self.body.undefined(ty);
        let first_lane = self.insert_lane(undefined, scalar, 0);
        let zeros = self.body.constant(Op::Zero, Type::I32.with_lanes(lanes), self.at);
        self.add(Op::ShuffleVector, ty, &[first_lane, undefined, zeros])
    }

    fn shuffle(&mut self, [first, second]: [Value; 2], lanes: impl IntoIterator<Item = u32>) -> Value {
        let mask = self.constant_lanes(Type::I32, lanes.into_iter().map(i64::from));
        let ty = self.body[first].ty.with_lanes(self.body[mask].ty.lanes());
        self.add(Op::ShuffleVector, ty, &[first, second, mask])
    }

    fn permute(&mut self, source: Value, lanes: impl IntoIterator<Item = u32>) -> Value {
        let undefined = self.body.undefined(self.body[source].ty);
        self.shuffle([source, undefined], lanes)
    }

    fn extract_lane(&mut self, vector: Value, lane: u32) -> Value {
        let lane = self.int(Type::I32, lane.into());
        self.add(Op::ExtractElement, self.body[vector].ty.scalar(), &[vector, lane])
    }

    fn insert_lane(&mut self, vector: Value, scalar: Value, lane: u32) -> Value {
        let lane = self.int(Type::I32, lane.into());
        self.add(Op::InsertElement, self.body[vector].ty, &[vector, scalar, lane])
    }
}
