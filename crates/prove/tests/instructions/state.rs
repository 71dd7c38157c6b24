//! The architectural state that an instruction runs in, as `runner.h` loads and saves it, and random states to test
//! with.

use std::iter;

use dagr_describe::{FieldKind, Inst, Model, Role, Ty};
use dagr_formula::mask;
use dagr_machine::Operand;
use dagr_prove::{MemoryModel, interesting};
use fastrand::Rng;

use crate::machine::Machine;

/// Where `runner.h` keeps the memory that instructions access.
pub const MEMORY_ADDRESS: u64 = 0x3000_0000;
const MEMORY_BYTES: usize = 144;
/// Where an access starts, so that the widest is aligned.
const ACCESSED_ADDRESS: u64 = MEMORY_ADDRESS + 64;

/// Where `runner.h` keeps the code, and how much of it there is.
const CODE_ADDRESS: u64 = MEMORY_ADDRESS + 0x10000;
pub const CODE_BYTES: usize = 32;
/// Where in the code a taken branch goes.
pub const BRANCH_TARGET_OFFSET: usize = 28;
pub const BRANCH_TARGET: u128 = CODE_ADDRESS as u128 + BRANCH_TARGET_OFFSET as u128;

/// The state is kept in words of this size. The further words of the wider registers come after all the first ones.
pub const WORD_BITS: u32 = 128;
const WORD_BYTES: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub registers: Vec<u128>,
    /// The flags, in the order of the descriptions.
    pub flags: u128,
    pub memory: [u8; MEMORY_BYTES],
}

/// The register that each word of [`State::registers`] belongs to.
pub fn registers_of_words(machine: &Machine, model: &Model) -> impl Iterator<Item = usize> + use<> {
    let further = iter::repeat_n(machine.wide_registers.clone(), (machine.widest_bits / WORD_BITS - 1) as usize);
    (0..model.registers.len() - machine.missing_registers).chain(further.flatten())
}

/// The word that holds a lane of a register, and the position of the lane in it.
pub fn locate_lane(machine: &Machine, model: &Model, register: usize, lane: u32, bits: u32) -> (usize, u32) {
    let wide = &machine.wide_registers;
    let first_words = model.registers.len() - machine.missing_registers;
    let word = match (lane * bits / WORD_BITS) as usize {
        quarter @ 1.. if wide.contains(&register) => first_words + (quarter - 1) * wide.len() + register - wide.start,
        _ => register,
    };
    (word, lane * bits % WORD_BITS)
}

pub fn register_of(operand: Operand) -> Option<usize> {
    operand.as_physical().map(|register| register.0.into())
}

/// Whether a field is a single that its register holds as a double.
pub fn is_widened_single(machine: &Machine, model: &Model, kind: FieldKind) -> bool {
    let FieldKind::Register { class, bits: 32, .. } = kind else { return false };
    machine.widens_singles && model.classes[class].name == "fpr"
}

pub fn widen_single(single: u128) -> u128 {
    f64::from(f32::from_bits(single as u32)).to_bits().into()
}

fn insert_bits(word: u128, shift: u32, bits: u32, value: u128) -> u128 {
    let field = mask(bits) << shift;
    (word & !field) | (value << shift & field)
}

impl State {
    pub fn set_lane(&mut self, machine: &Machine, model: &Model, register: usize, lane: u32, bits: u32, value: u128) {
        let (word, shift) = locate_lane(machine, model, register, lane, bits);
        self.registers[word] = insert_bits(self.registers[word], shift, bits, value);
    }

    /// Sets each word of a register.
    pub fn fill(&mut self, machine: &Machine, model: &Model, register: usize, value: u128) {
        for (word, owner) in self.registers.iter_mut().zip(registers_of_words(machine, model)) {
            if owner == register {
                *word = value;
            }
        }
    }

    pub fn size_in_bytes(machine: &Machine, model: &Model) -> usize {
        let words_with_flags = registers_of_words(machine, model).count() + 1;
        WORD_BYTES * words_with_flags + MEMORY_BYTES
    }

    pub fn to_bytes(&self, machine: &Machine, model: &Model) -> Vec<u8> {
        let mut flags = 0;
        for (index, bit) in machine.flag_bits.iter().enumerate() {
            flags |= (self.flags >> index & 1) << bit;
        }
        let mut bytes = vec![0; WORD_BYTES * (self.registers.len() + 1)];
        for (field, &word) in bytes.chunks_mut(WORD_BYTES).zip(self.registers.iter().chain([&flags])) {
            MemoryModel::of(model).store(word, field);
        }
        bytes.extend(self.memory);
        bytes
    }

    pub fn from_bytes(machine: &Machine, model: &Model, bytes: &[u8]) -> Self {
        let (words, memory) = bytes.split_last_chunk().expect("a state ends with its memory");
        let mut registers: Vec<_> = words.chunks(WORD_BYTES).map(|word| MemoryModel::of(model).load(word)).collect();
        let saved_flags = registers.pop().expect("the last word has the flags");
        let mut flags = 0;
        for (index, bit) in machine.flag_bits.iter().enumerate() {
            flags |= (saved_flags >> bit & 1) << index;
        }
        Self { registers, flags, memory: *memory }
    }
}

/// Draws a state in which an instruction has interesting inputs, and accesses only the memory of the state.
pub fn choose_state(rng: &mut Rng, machine: &Machine, model: &Model, inst: &Inst, operands: &[Operand]) -> State {
    // A register in no class is the stack pointer or its like, which the C program leaves alone.
    let settable_bits = |register| match model.classes.iter().find(|class| class.registers.contains(&register)) {
        Some(class) => mask(class.bits.min(WORD_BITS)),
        None => 0,
    };
    let registers = registers_of_words(machine, model).map(|register| rng.u128(..) & settable_bits(register)).collect();
    let flags = rng.u128(..=machine.all_flags());
    let in_memory = if inst.has("indirect") { BRANCH_TARGET } else { interesting(rng, 64) };
    let mut memory = [0; MEMORY_BYTES];
    for word in memory.chunks_mut(8) {
        MemoryModel::of(model).store(in_memory, word);
    }
    let state = State { registers, flags, memory };

    let mut chooser = InputChooser { rng, machine, model, inst, operands, state, previous: in_memory };
    for (index, field) in inst.fields.iter().enumerate() {
        let Some(register) = register_of(operands[index]) else { continue };
        let FieldKind::Register { bits, role: Role::Use | Role::LateUse, .. } = field.kind else { continue };
        match field.vector {
            Some(ty) => chooser.choose_vector(register, ty),
            None => chooser.choose_scalar(index, register, bits),
        }
    }
    chooser.aim_address();
    chooser.state
}

struct InputChooser<'a> {
    rng: &'a mut Rng,
    machine: &'a Machine,
    model: &'a Model,
    inst: &'a Inst,
    operands: &'a [Operand],
    state: State,
    /// The last value that was drawn. It is repeated at times, so that comparisons find their operands equal.
    previous: u128,
}

impl InputChooser<'_> {
    fn draw(&mut self, bits: u32) -> u128 {
        if self.rng.u8(..4) != 0 {
            self.previous = interesting(self.rng, bits);
        }
        self.previous
    }

    fn choose_vector(&mut self, register: usize, ty: Ty) {
        for lane in 0..ty.count() {
            let mut value = self.draw(ty.bits());
            if self.inst.name.starts_with("LanesToIntegers") {
                // In qemu 7.2, a NaN in one lane spoils the conversion of the others.
                let exponent_bit = 1 << (ty.bits() - 7);
                value &= !exponent_bit;
                self.previous = value;
            }
            if ty.bits() == WORD_BITS && self.rng.bool() {
                value = self.rng.u128(..);
            }
            self.state.set_lane(self.machine, self.model, register, lane, ty.bits(), value);
        }
    }

    /// The bits above the value stay random.
    fn choose_scalar(&mut self, index: usize, register: usize, bits: u32) {
        let field = &self.inst.fields[index];
        let value = self.draw(bits);
        self.state.registers[register] = match field.name.as_str() {
            "p" => ACCESSED_ADDRESS.into(),
            "step" => 16 * u128::from(self.rng.bool()),
            "target" => BRANCH_TARGET,
            "moved" => u128::from(self.base_with_writeback(self.operands[index + 1])) & mask(bits),
            _ if is_widened_single(self.machine, self.model, field.kind) => widen_single(value),
            _ => insert_bits(self.state.registers[register], 0, bits, value),
        };
    }

    /// The base of an access that adds a step to it, before or after the access.
    fn base_with_writeback(&self, step: Operand) -> u64 {
        let Operand::Imm(step) = step else { unreachable!("the step follows the base") };
        let is_post_indexed = self.inst.name.contains("Moving") && self.inst.name.contains("post");
        if is_post_indexed { ACCESSED_ADDRESS } else { ACCESSED_ADDRESS.wrapping_sub(step as u64) }
    }

    /// Sets the base register so that the address as a whole points into the memory of the state.
    fn aim_address(&mut self) {
        let Some(base) = self.inst.field_named("base") else { return };
        let immediate = |name: &str| match self.inst.field_named(name).map(|field| self.operands[field]) {
            Some(Operand::Imm(value)) => value as u64,
            _ => 0,
        };
        let index = register_of(self.operands[base + 1]).map_or(0, |register| self.state.registers[register] as u64);
        let index = match immediate("widening") {
            0 => index,
            1 => index as u32 as u64,
            _ => index as i32 as u64,
        };
        let value = ACCESSED_ADDRESS.wrapping_sub(index << immediate("scale")).wrapping_sub(immediate("offset"));
        self.state.registers[register_of(self.operands[base]).expect("the base is a register")] =
            u128::from(value) & mask(self.model.pointer_bits);
    }
}
