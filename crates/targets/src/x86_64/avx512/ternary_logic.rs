//! Merges a tree of bitwise logic that has at most three inputs into one `vpternlog`.

use dagr_machine::{Constraint, Inst, Operand, Role, VReg};
use smallvec::SmallVec;

use super::folder::{Folder, is_predicated};
use crate::x86_64::encode::{Encoding, Purpose};
use crate::x86_64::isa::*;

const MAX_INPUTS: usize = 3;
/// The truth table of each input by itself.
const INPUT_TABLES: [u8; MAX_INPUTS] = [0xf0, 0xcc, 0xaa];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Input {
    Register(VReg),
    Memory([Operand; 4]),
}

type Inputs = SmallVec<[Input; 2 * MAX_INPUTS]>;

/// A function of each bit of its inputs.
#[derive(Clone)]
pub(super) struct Logic {
    inputs: Inputs,
    table: u8,
}

/// The truth table of a function whose inputs have these truth tables.
fn compose(table: u8, inputs: [u8; MAX_INPUTS]) -> u8 {
    let row_at = |bit: u8| inputs.iter().fold(0, |row, input| row << 1 | input >> bit & 1);
    (0..8).map(|bit| (table >> row_at(bit) & 1) << bit).sum()
}

impl Logic {
    pub fn of(folder: &Folder, inst: Inst) -> Option<Self> {
        let (table, mut operands) = match (Encoding::of(inst.opcode).purpose, folder.function.operands_of(inst)) {
            _ if is_predicated(inst) => return None,
            (Purpose::Logic(table), [_, operands @ ..]) => (table, operands),
            (Purpose::Ternary, &[_, ref operands @ .., Operand::Imm(table)]) => (table as u8, operands),
            _ => return None,
        };
        let mut inputs = Inputs::new();
        // An address comes last, and is longer than any list of registers.
        while let Some((first, rest)) = operands.split_first() {
            if let Ok(address) = operands.try_into() {
                inputs.push(Input::Memory(address));
                break;
            }
            inputs.push(Input::Register(first.used()?));
            operands = rest;
        }
        Some(Self { inputs, table })
    }

    /// Its truth table in terms of a list that has all of its inputs.
    fn table_over(&self, inputs: &[Input]) -> u8 {
        let table_of =
            |input: &Input| INPUT_TABLES[inputs.iter().position(|other| other == input).expect("it is there")];
        compose(self.table, std::array::from_fn(|index| self.inputs.get(index).map_or(0, table_of)))
    }

    /// The same with `inner` in place of one input, if one instruction can still do it.
    fn substituted(&self, replaced: Input, inner: &Self) -> Option<Self> {
        let mut inputs = Inputs::new();
        for &input in self.inputs.iter().chain(&inner.inputs) {
            if input != replaced && !inputs.contains(&input) {
                inputs.push(input);
            }
        }
        let registers = inputs.iter().filter(|input| matches!(input, Input::Register(_))).count();
        if inputs.len() > MAX_INPUTS || inputs.len() > registers + 1 || registers == 0 {
            return None;
        }
        let table_of = |&input: &Input| {
            let alone = Self { inputs: smallvec::smallvec![input], table: INPUT_TABLES[0] };
            if input == replaced { inner.table_over(&inputs) } else { alone.table_over(&inputs) }
        };
        let table = compose(self.table, std::array::from_fn(|index| self.inputs.get(index).map_or(0, table_of)));
        Some(Self { inputs, table })
    }

    /// The `vpternlog` that gives the result of `root`. It overwrites `first`, or else an input that is not needed
    /// later.
    pub fn as_ternary(&self, folder: &mut Folder, root: Inst, lane_bits: u8, first: Option<VReg>) -> Option<Inst> {
        let as_register = |input: &Input| if let Input::Register(value) = *input { Some(value) } else { None };
        let mut registers: SmallVec<[VReg; 4]> = self.inputs.iter().filter_map(as_register).collect();
        let first = first.or_else(|| registers.iter().copied().min_by_key(|&value| !folder.has_one_use(value)))?;
        registers.retain(|value| *value != first);
        registers.dedup();
        let memory = self.inputs.iter().copied().find(|input| as_register(input).is_none());
        let mut inputs: Inputs = [first].into_iter().chain(registers).map(Input::Register).collect();
        if inputs.len() + memory.as_slice().len() > MAX_INPUTS {
            return None;
        }
        inputs.resize(MAX_INPUTS - memory.as_slice().len(), *inputs.last()?);
        inputs.extend(memory);

        let result = folder.function.operands_of(root)[0].defined()?;
        let mut operands = vec![Operand::register(result, Role::Def, Constraint::Tied(1))];
        for &input in &inputs {
            match input {
                Input::Register(value) => operands.push(Operand::register(value, Role::Use, Constraint::Class(XMM))),
                Input::Memory(address) => operands.extend(address),
            }
        }
        operands.push(Operand::Imm(self.table_over(&inputs).into()));
        let by_size = if lane_bits == 64 {
            [TERNARY_I64X2, TERNARY_I64X4, TERNARY_I64X8]
        } else {
            [TERNARY_I32X4, TERNARY_I32X8, TERNARY_I32X16]
        };
        let mut opcode = by_size[usize::from(Encoding::of(root.opcode).vector_bits / 256)];
        if memory.is_some() {
            (_, opcode) = ISA.inst(opcode).memory_forms[0];
        }
        Some(folder.function.make(opcode, &operands, root.origin))
    }
}

pub(super) fn merge(folder: &mut Folder, root: Inst) -> Option<Inst> {
    let original = Logic::of(folder, root)?;
    let vector_bits = Encoding::of(root.opcode).vector_bits;
    if !folder.has_evex(vector_bits) {
        return None;
    }
    let mut merged = None;
    for &input in &original.inputs {
        let Input::Register(value) = input else { continue };
        let outer = merged.as_ref().unwrap_or(&original);
        let is_constant = |inst: &Inst| Logic::of(folder, *inst).is_some_and(|logic| logic.inputs.is_empty());
        let Some(source) = folder.absorbable(value).or(folder.definition(value).filter(is_constant)) else { continue };
        if Encoding::of(source.opcode).vector_bits == vector_bits
            && let Some(inner) = Logic::of(folder, source)
            && let Some(larger) = outer.substituted(input, &inner)
        {
            merged = Some(larger);
        }
    }
    merged?.as_ternary(folder, root, Encoding::of(root.opcode).evex.masked_bits.max(32), None)
}
