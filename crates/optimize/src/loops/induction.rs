//! Induction variables and trip counts, for innermost loops that compare a counter with an invariant bound.

use cranelift_entity::EntityRef;
use dagr_ir::{Binary, Block, Body, Cast, Edge, Flags, FunctionHints, IntPredicate, IntPredicate::*, Op, Type, Value};

use super::forest::Loop;
use crate::analysis::evaluate::constant_bits;
use crate::analysis::pointers::strip_offsets;
use crate::analysis::range::{Range, inverse, swapped};
use crate::context::Context;
use crate::function::Function;
use crate::sequence::Sequence;

/// For each value, the block that defines it. That of a constant is the entry, which is in no loop.
pub struct Definitions(Vec<Block>);

impl Definitions {
    pub fn of(function: &Function) -> Self {
        let body = &function.body;
        let mut blocks = vec![Block::ENTRY; body.values.len()];
        for &block in &function.cfg.order {
            for value in body.params_of(block).iter().chain(body.insts_of(block)) {
                blocks[value.index()] = block;
            }
        }
        Self(blocks)
    }

    pub fn block(&self, value: Value) -> Block {
        self.0[value.index()]
    }

    pub fn is_invariant(&self, this: Loop, value: Value) -> bool {
        !this.contains(self.block(value))
    }
}

/// A parameter of a loop's header, an integer or a pointer, to which each iteration adds a constant.
#[derive(Clone, Copy)]
pub struct Induction {
    pub param: Value,
    pub start: Value,
    pub step: i64,
    /// Its value for the next iteration.
    pub next: Value,
}

impl Induction {
    /// Its value after a number of steps, which is as wide as a pointer.
    pub fn after(&self, code: &mut Sequence, steps: Value) -> Value {
        let ty = code.body[self.param].ty;
        if ty.is_pointer() {
            return code.element_address(self.start, steps, self.step);
        }
        let steps = code.resize(steps, ty, Cast::ZExt);
        let distance = code.with_constant(Binary::Mul, steps, self.step);
        code.binary(Binary::Add, self.start, distance)
    }
}

/// An innermost loop with one latch, which goes on while `counter predicate bound` holds. It may have other exits too.
#[derive(Clone, Copy)]
pub struct CountedLoop {
    pub preheader: Block,
    pub header: Block,
    entry_edge: Edge,
    back_edge: Edge,
    /// The header or the latch.
    pub test_block: Block,
    /// Which of its two edges leaves the loop.
    pub exit_position: usize,
    pub counter: Induction,
    /// The test is of the counter's next value.
    pub tests_next: bool,
    pub predicate: IntPredicate,
    bound: Value,
}

impl CountedLoop {
    pub fn find(body: &Body, definitions: &Definitions, this: Loop) -> Option<Self> {
        let &[latch] = this.latches() else { return None };
        if !this.is_innermost() {
            return None;
        }
        let with_test_in = |block| Self::with_test_in(body, definitions, this, this.block(latch), block);
        with_test_in(this.header()).or_else(|| with_test_in(this.block(latch)))
    }

    fn with_test_in(
        body: &Body,
        definitions: &Definitions,
        this: Loop,
        latch: Block,
        test_block: Block,
    ) -> Option<Self> {
        let branch = body.terminator(test_block);
        let (Op::Branch, &[condition]) = (body[branch].op, body.operands_of(branch)) else { return None };
        let (Op::ICmp(mut predicate), &[mut tested, mut bound]) = (body[condition].op, body.operands_of(condition))
        else {
            return None;
        };
        let exit_position = body.edges_of(test_block).iter().position(|edge| !this.contains(edge.target))?;
        if exit_position == 0 {
            predicate = inverse(predicate);
        }
        if !definitions.is_invariant(this, bound) {
            (tested, bound) = (bound, tested);
            predicate = swapped(predicate);
        }
        if !definitions.is_invariant(this, bound) {
            return None;
        }

        let header = this.header();
        let preheader = this.preheader(body)?;
        let entry_edge = body.edges_of(preheader)[0];
        let back_edge = *body.edges_of(latch).iter().find(|edge| edge.target == header)?;
        let counter = induction_of(body, entry_edge, back_edge, tested)?;
        let tests_next = tested == counter.next;
        Some(Self {
            preheader,
            header,
            entry_edge,
            back_edge,
            test_block,
            exit_position,
            counter,
            tests_next,
            predicate,
            bound,
        })
    }

    /// The induction variable of which a value is the current or the next one.
    pub fn induction(&self, body: &Body, value: Value) -> Option<Induction> {
        induction_of(body, self.entry_edge, self.back_edge, value)
    }

    /// How often the test lets the loop go on, if that is a constant of at most `limit`.
    pub fn constant_count(&self, body: &Body, limit: u32) -> Option<u32> {
        let Induction { start, step, .. } = self.counter;
        let ty = body[start].ty;
        let (bits, first, bound) = if ty.is_pointer() {
            let (base, first) = strip_offsets(body, start);
            let (bound_base, bound) = strip_offsets(body, self.bound);
            if base != bound_base || self.predicate != Ne {
                return None;
            }
            (u64::BITS, first as u64, bound as u64)
        } else {
            (ty.bits(), constant_bits(body, start)?, constant_bits(body, self.bound)?)
        };
        let exactly = |number: u64| Range::exactly(bits, number);
        (0..=limit).find(|&count| {
            let steps = i64::from(count) + i64::from(self.tests_next);
            let tested = first.wrapping_add_signed(steps.wrapping_mul(step));
            exactly(tested).compare(self.predicate, exactly(bound)) == Some(false)
        })
    }

    /// Whether the test is sure to end the loop, after a number of iterations that [`count`](Self::count) can compute.
    pub fn is_countable(&self, cx: Context, body: &Body) -> bool {
        let Induction { param, step, next, .. } = self.counter;
        let ty = body[param].ty;
        // A pointer that stepped past its bound would leave its object, or never stop.
        let must_meet_bound = ty.is_pointer()
            && (body[next].flags.contains(Flags::INBOUNDS)
                || cx.attributes().hints.contains(FunctionHints::MUST_PROGRESS));
        let meets_bound = match self.predicate {
            Ne => step.unsigned_abs() == 1 || must_meet_bound,
            Ult | Slt => step == 1,
            Ugt | Sgt => step == -1,
            _ => false,
        };
        meets_bound && (ty == Type::PTR || ty.is_int() && ty.bits() <= cx.layout().pointer_bits)
    }

    /// Computes how often the test lets the loop go on, as an integer as wide as a pointer.
    pub fn count(&self, cx: Context, code: &mut Sequence) -> Value {
        let index_type = cx.layout().index_type();
        let step = self.counter.step;
        let [start, bound] = [self.counter.start, self.bound].map(|value| {
            if code.body[value].ty.is_pointer() {
                code.add(Op::Cast(Cast::PtrToInt), index_type, &[value])
            } else {
                value
            }
        });
        let first = code.with_constant(Binary::Add, start, if self.tests_next { step } else { 0 });
        let mut distance =
            if step > 0 { code.binary(Binary::Sub, bound, first) } else { code.binary(Binary::Sub, first, bound) };
        if self.predicate != Ne {
            let goes_on = code.add(Op::ICmp(self.predicate), Type::I1, &[first, bound]);
            let ty = code.body[distance].ty;
            let zero = code.int(ty, 0);
            distance = code.add(Op::Select, ty, &[goes_on, distance, zero]);
        }
        let count = code.with_constant(Binary::UDiv, distance, step.wrapping_abs());
        code.resize(count, index_type, Cast::ZExt)
    }
}

fn induction_of(body: &Body, entry_edge: Edge, back_edge: Edge, value: Value) -> Option<Induction> {
    const MAX_PARAMS: usize = 32;
    let params = body.params_of(back_edge.target);
    let ty = body[value].ty;
    let fits_a_word = ty.is_scalar_pointer() || (ty.is_scalar_int() && ty.bits() <= u64::BITS);
    if !fits_a_word {
        return None;
    }
    let with_next = params.iter().zip(body.args_of(back_edge)).zip(body.args_of(entry_edge));
    with_next.take(MAX_PARAMS).find_map(|((&param, &next), &start)| {
        let step = match (body[next].op, body.operands_of(next)) {
            _ if value != param && value != next => return None,
            (Op::Binary(Binary::Add), &[previous, step]) if previous == param => body.as_int(step)?,
            (Op::Address(step), &[previous]) if previous == param => step,
            _ => return None,
        };
        if step == 0 { None } else { Some(Induction { param, start, step, next }) }
    })
}
