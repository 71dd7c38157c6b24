//! Predicts the state after an instruction, by evaluating the semantics that its description declares.

use dagr_describe::{Effect, Inst, Model, Output, Ty};
use dagr_formula::{Facet, Inputs, TermId, evaluate, mask};
use dagr_machine::Operand;
use dagr_prove::MemoryModel;

use crate::machine::{MARKED_REGISTER, Machine};
use crate::state::{
    BRANCH_TARGET, MEMORY_ADDRESS, State, WORD_BITS, is_widened_single, locate_lane, register_of, widen_single,
};

/// One run of an instruction.
pub struct Trial<'a> {
    pub machine: &'a Machine,
    pub model: &'a Model,
    pub inst: &'a Inst,
    /// One for each field.
    pub operands: Vec<Operand>,
    pub before: State,
}

/// The state after a run, for both extremes of the bits about which the description says nothing. A bit that differs
/// between the two may have any value.
pub struct Prediction {
    pub with_zeros: State,
    pub with_ones: State,
}

impl Trial<'_> {
    /// Returns `None` if the instruction traps.
    pub fn predict(&self) -> Option<Prediction> {
        let predict = |arbitrary| Predictor { trial: self, arbitrary, lane: 0, lacks_lane: false }.predict();
        Some(Prediction { with_zeros: predict(0)?, with_ones: predict(u128::MAX)? })
    }
}

struct Predictor<'a> {
    trial: &'a Trial<'a>,
    /// The value of the bits about which the description says nothing.
    arbitrary: u128,
    /// The lane that is being evaluated.
    lane: u32,
    /// An operand has turned out not to have that lane.
    lacks_lane: bool,
}

impl Predictor<'_> {
    fn predict(mut self) -> Option<State> {
        let Trial { machine, model, inst, .. } = *self.trial;
        let mut after = self.trial.before.clone();
        for &register in &inst.clobbers {
            after.fill(machine, model, register, self.arbitrary);
        }
        for &output in &inst.outputs {
            self.write_output(&mut after, output);
        }
        if let Some(flags) = inst.flags {
            after.flags = self.evaluate(flags, 0);
        } else if inst.has("writes_flags") {
            after.flags = self.arbitrary & machine.all_flags();
        }
        if let Some(effect) = &inst.effect {
            if matches!(effect.name.as_str(), "store" | "update") {
                self.store(&mut after, effect);
            }
            if inst.has("terminator") && !self.is_taken(effect) {
                after.registers[MARKED_REGISTER] ^= mask(model.pointer_bits);
            }
        }
        if self.evaluate(inst.traps, 0) == 0 { Some(after) } else { None }
    }

    fn evaluate(&mut self, term: TermId, lane: u32) -> u128 {
        self.lane = lane;
        self.lacks_lane = false;
        let value = evaluate(self.trial.model.terms().table(), term, self);
        if self.lacks_lane { self.arbitrary } else { value }
    }

    fn write_output(&mut self, after: &mut State, output: Output) {
        let Trial { machine, model, inst, .. } = *self.trial;
        let field = &inst.fields[output.field];
        let register = register_of(self.trial.operands[output.field]).expect("an output is a register");
        after.fill(machine, model, register, self.arbitrary);
        if let Some(ty) = field.vector {
            for lane in 0..ty.count() {
                let value = self.evaluate(output.value, lane);
                after.set_lane(machine, model, register, lane, ty.bits(), self.allow_any_nan(ty, value));
            }
        } else {
            let value = self.evaluate(output.value, 0);
            let is_widened = is_widened_single(machine, model, field.kind);
            after.registers[register] = if is_widened { widen_single(value) } else { value };
        }
    }

    /// Where arithmetic gives a NaN, only its exponent is predicted.
    fn allow_any_nan(&self, ty: Ty, lane: u128) -> u128 {
        let infinity = if ty.bits() == 32 { f32::INFINITY.to_bits().into() } else { f64::INFINITY.to_bits().into() };
        let is_nan = ty.is_float() && lane & mask(ty.bits() - 1) > infinity;
        if is_nan && !self.trial.inst.permutes { infinity | self.arbitrary } else { lane }
    }

    fn store(&mut self, after: &mut State, effect: &Effect) {
        let Trial { model, inst, .. } = *self.trial;
        let (address, value) = (effect.args[0], effect.args[1]);
        let start = (self.evaluate(address, 0) as u64 - MEMORY_ADDRESS) as usize;
        let lane_bytes = model.terms().bits(value) as usize / 8;
        let lane_count = inst.fields.iter().find_map(|field| field.vector).map_or(1, Ty::count);
        for lane in 0..lane_count {
            let bytes = &mut after.memory[start + lane as usize * lane_bytes..][..lane_bytes];
            MemoryModel::of(model).store(self.evaluate(value, lane), bytes);
        }
    }

    /// The argument of a jump is its target, and that of a branch is its condition.
    fn is_taken(&mut self, effect: &Effect) -> bool {
        let argument = self.evaluate(effect.args[0], 0);
        if effect.name == "jump" { argument == BRANCH_TARGET } else { argument == 1 }
    }

    fn read_vector(&mut self, register: usize, ty: Ty, facet: Facet) -> u128 {
        let (lane, bits) = match facet {
            Facet::Value => (self.lane, ty.bits()),
            _ => (facet.quarter().unwrap_or(0), WORD_BITS),
        };
        if facet == Facet::Value && lane >= ty.count() {
            self.lacks_lane = true;
        }
        let Trial { machine, model, .. } = *self.trial;
        let (word, shift) = locate_lane(machine, model, register, lane % (machine.widest_bits / bits), bits);
        self.trial.before.registers[word] >> shift
    }
}

impl Inputs for Predictor<'_> {
    fn input(&mut self, index: u32, facet: Facet) -> u128 {
        match facet {
            Facet::Arbitrary => return self.arbitrary,
            Facet::Lane => return self.lane.into(),
            _ => {}
        }
        let Trial { machine, model, inst, operands, before } = self.trial;
        let field = &inst.fields[index as usize];
        let operand = operands[index as usize];
        if field.is_flags() {
            return before.flags;
        }
        if let Operand::Imm(value) = operand {
            return value as u128;
        }
        let Some(register) = register_of(operand) else { return 0 };
        if let Some(ty) = field.vector {
            self.read_vector(register, ty, facet)
        } else if is_widened_single(machine, model, field.kind) {
            (f64::from_bits(before.registers[register] as u64) as f32).to_bits().into()
        } else {
            before.registers[register]
        }
    }

    fn read(&mut self, address: u128, bits: u32) -> u128 {
        let start = (address as u64 - MEMORY_ADDRESS) as usize;
        // A mask may have lanes that its operands lack.
        let bytes = self.trial.before.memory.get(start..start + bits as usize / 8);
        self.lacks_lane |= bytes.is_none();
        bytes.map_or(0, |bytes| MemoryModel::of(self.trial.model).load(bytes))
    }
}
