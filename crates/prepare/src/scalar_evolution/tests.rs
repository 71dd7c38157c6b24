//! Checks the analysis against every run of every small loop of one shape, on integers of four bits.

use dagr_ir::{
    Binary, Block, Body, Cast, Cfg, DataLayout, Flags, Input, IntPredicate, Op, Reader, Type, Value, sign_extend,
};

use super::{Comparison, ScalarEvolution};
use crate::range::{Range, low_mask};
use crate::sequence::Sequence;
use crate::{Definitions, LoopInfo};

const BITS: u32 = 4;
const LAYOUT: DataLayout = DataLayout::LITTLE_ENDIAN_64;

/// The bits of each value, or `None` for poison.
struct Machine<'a> {
    body: &'a Body,
    values: Vec<Option<u64>>,
}

impl Machine<'_> {
    fn get(&self, value: Value) -> Option<u64> {
        match self.body.as_int(value) {
            Some(number) => Some(number as u64 & low_mask(self.body[value].ty.bits())),
            None => self.values[value.as_u32() as usize],
        }
    }

    fn set(&mut self, value: Value, bits: Option<u64>) {
        self.values[value.as_u32() as usize] = bits;
    }

    fn run(&mut self, insts: &[Value]) {
        for &inst in insts.iter().filter(|&&inst| !self.body[inst].op.is_terminator()) {
            self.set(inst, self.evaluate(inst).map(|bits| bits & low_mask(self.body[inst].ty.bits())));
        }
    }

    fn evaluate(&self, inst: Value) -> Option<u64> {
        let operands = self.body.operands_of(inst);
        let operand = |index: usize| self.get(operands[index]);
        let bits = self.body[operands[0]].ty.bits();
        let signed = |number: u64| sign_extend(number as i64, bits);
        let a = operand(0)?;
        Some(match self.body[inst].op {
            Op::Binary(Binary::Add) => {
                let (b, flags) = (operand(1)?, self.body[inst].flags);
                let sum = a.wrapping_add(b);
                let is_poison = flags.contains(Flags::NUW) && sum > low_mask(bits)
                    || flags.contains(Flags::NSW) && signed(a) + signed(b) != signed(sum);
                if is_poison { return None } else { sum }
            }
            Op::Binary(Binary::Sub) => a.wrapping_sub(operand(1)?),
            Op::Binary(Binary::Mul) => a.wrapping_mul(operand(1)?),
            Op::Binary(Binary::UDiv) => a / operand(1)?,
            Op::ICmp(predicate) => {
                Range::exactly(bits, a).compare(predicate, Range::exactly(bits, operand(1)?))?.into()
            }
            Op::Select => operand(if a == 1 { 1 } else { 2 })?,
            Op::Cast(Cast::SExt) => signed(a) as u64,
            Op::Cast(_) => a,
            op => unreachable!("{op:?} is not needed"),
        })
    }
}

/// How often each kind of answer was given, so that the test cannot pass by getting none.
#[derive(Default)]
struct Answers {
    counts: u32,
    extensions: u32,
    decisions: u32,
}

fn source(guard: &str, flags: &str, step: i64, tested: &str, predicate: &str) -> String {
    format!(
        "define void @f(i4 %start, i4 %bound) {{
        entry:
          %enters = icmp {guard}
          br i1 %enters, label %loop, label %exit
        loop:
          %i = phi i4 [ %start, %entry ], [ %next, %loop ]
          %next = add {flags} i4 %i, {step}
          %goes_on = icmp {predicate} i4 {tested}, %bound
          br i1 %goes_on, label %loop, label %exit
        exit:
          ret void
        }}"
    )
}

fn check(source: &str, answers: &mut Answers) {
    let input = Input::scan(source.as_bytes()).expect("it is valid");
    let module = input.read_declarations(LAYOUT).expect("it is valid");
    let mut body = Body::default();
    let id = module.globals.keys().next().expect("it has a function");
    Reader::with_hints().function(&module, id, &mut body).expect("it is valid");
    let mut cfg = Cfg::default();
    cfg.compute(&body);
    let mut loops = LoopInfo::default();
    loops.compute(&cfg);
    let mut definitions = Definitions::default();
    definitions.compute(&body, &cfg, &loops);
    let this = loops.inner_first(&cfg).next().expect("it has a loop");
    let header = this.header();
    let &[start, bound] = body.params_of(Block::ENTRY) else { unreachable!() };
    let (counter, enters) = (body.params_of(header)[0], body.insts_of(Block::ENTRY)[0]);
    let &[next, goes_on, _] = body.insts_of(header) else { unreachable!() };

    let scev = ScalarEvolution::new(&body, &definitions, this, LAYOUT).expect("it has one back edge");
    let mut decided = Vec::new();
    for (left, &predicate) in [counter, next].into_iter().flat_map(|it| IntPredicate::ALL.iter().map(move |p| (it, p)))
    {
        for right in [start, bound] {
            let comparison = Comparison { left, predicate, right };
            decided.extend(scev.decide(comparison, header).map(|truth| (comparison, truth)));
        }
    }
    let mut emitted = body.clone();
    let mut code = Sequence::new(&mut emitted, Block::ENTRY, LAYOUT);
    let count = scev.backedge_count().map(|count| count.emit(&mut code));
    let mut extended = Vec::new();
    for (value, cast) in [counter, next].into_iter().flat_map(|it| [(it, Cast::SExt), (it, Cast::ZExt)]) {
        if let Some(affine) = scev.extended(value, cast) {
            extended.push((value, cast, affine.start.emit(&mut code, Type::I64), affine.stride().expect("a constant")));
        }
    }
    code.flush(Block::ENTRY);
    answers.counts += u32::from(count.is_some());
    answers.extensions += extended.len() as u32;
    answers.decisions += decided.len() as u32;

    let mut machine = Machine { body: &emitted, values: vec![None; emitted.values.len()] };
    for inputs in 0..1 << (2 * BITS) {
        machine.set(start, Some(inputs >> BITS));
        machine.set(bound, Some(inputs & low_mask(BITS)));
        machine.run(emitted.insts_of(Block::ENTRY));
        if machine.get(enters) != Some(1) {
            continue;
        }
        // Nothing is promised of a run that branches on poison.
        let mut trace = Vec::new();
        machine.set(counter, machine.get(start));
        while trace.len() <= 2 << BITS && (trace.is_empty() || machine.get(goes_on) == Some(1)) {
            machine.run(emitted.insts_of(header));
            trace.push((machine.get(counter), machine.get(next)));
            machine.set(counter, machine.get(next));
        }
        let Some(never_ends) = machine.get(goes_on) else { continue };
        let last = if never_ends == 1 { u64::MAX } else { trace.len() as u64 - 1 };
        assert!(count.is_none_or(|count| machine.get(count) == Some(last)), "count for {inputs:#x} of {source}");
        assert!(scev.max_backedge_count().is_none_or(|most| last <= most), "limit for {inputs:#x} of {source}");
        for (iteration, &(current, following)) in (0..).zip(&trace) {
            let value_of = |value: Value| if value == counter { current } else { following };
            for &(value, cast, first, stride) in &extended {
                let extend = |bits: u64| if cast == Cast::SExt { sign_extend(bits as i64, BITS) } else { bits as i64 };
                let claimed = machine.get(first).expect("it has no flags") as i64 + iteration * stride;
                assert!(
                    value_of(value).is_none_or(|bits| extend(bits) == claimed),
                    "{cast:?} for {inputs:#x} of {source}"
                );
            }
            for &(Comparison { left, predicate, right }, truth) in &decided {
                let right = Range::exactly(BITS, machine.get(right).expect("it is an input"));
                let holds = |left: u64| Range::exactly(BITS, left).compare(predicate, right) == Some(truth);
                assert!(value_of(left).is_none_or(holds), "{predicate:?} for {inputs:#x} of {source}");
            }
        }
    }
}

#[test]
fn every_answer_holds_in_every_run() {
    let mut answers = Answers::default();
    for predicate in IntPredicate::ALL.iter().map(|predicate| predicate.word()) {
        for guard in ["eq i4 0, 0", "eq i4 %start, 0", "sgt i4 %bound, 0", &format!("{predicate} i4 %start, %bound")] {
            for (flags, tested) in ["", "nsw", "nuw"].into_iter().flat_map(|flags| [(flags, "%i"), (flags, "%next")]) {
                for step in [1, -1, 2, -2, 3] {
                    check(&source(guard, flags, step, tested, predicate), &mut answers);
                }
            }
        }
    }
    assert!(answers.counts > 300 && answers.extensions > 1000 && answers.decisions > 1000);
}
