//! Checks single instructions against their originals, and applies them to the checker's state.

use smallvec::SmallVec;

use super::state::State;
use super::{Checker, Cursor};
use crate::regalloc::operands::virtual_register;
use crate::{Constraint, Inst, Opcode, Operand, RegOperand, RegSet, Role, Storage, Traits, VReg, invert_condition};

/// An operand that was a virtual register, and what it has been given.
#[derive(Clone, Copy)]
struct Assignment {
    value: VReg,
    role: Role,
    storage: Storage,
}

type Assignments = SmallVec<[Assignment; 8]>;

impl Checker<'_> {
    /// For a move, or an instruction that [`Self::is_optional`].
    pub(super) fn execute_optional(&self, inst: Inst, cursor: &mut Cursor) {
        let info = self.isa.inst(inst.opcode);
        let operands = self.allocated.operands_of(inst);
        if info.traits.contains(Traits::WRITES_FLAGS) {
            cursor.has_flags = false;
        }
        if inst.opcode.is_move() {
            cursor.state.copy(Storage::of(operands[0]), Storage::of(operands[1]));
        } else if let Some(clobber) = self.late_insts.partial_clobber
            && clobber.opcode == inst.opcode
        {
            let registers = info.clobbers - self.narrow_arguments_after(cursor);
            self.clobber_above(clobber.kept_bytes, registers, &mut cursor.state);
        } else if inst.opcode != Opcode::UNDEFINED
            && let Some(constant) = self.original.constant(inst.opcode, operands)
        {
            cursor.state.clobber(info.clobbers);
            cursor.state.define(Storage::of(operands[0]), constant);
        }
    }

    /// The registers of the next instruction, if that is a call or an exit that passes no wide vector. It needs only
    /// their low parts, even where a wide value stands for its own first lane.
    fn narrow_arguments_after(&self, cursor: &Cursor) -> RegSet {
        let function = self.allocated;
        let mut registers = RegSet::EMPTY;
        if let Some(position) = cursor.position
            && let Some(&next) = function.insts_of(position.block).get(position.index + 1)
            && self.isa.inst(next.opcode).traits.intersects(Traits::CALL | Traits::EXIT)
            && !function.call_info(next).passes_wide_vector
        {
            for register in function.operands_of(next).iter().filter_map(|operand| operand.as_physical()) {
                registers.insert(register);
            }
        }
        registers
    }

    pub(super) fn check_inst(&self, expected: Inst, found: Inst, cursor: &mut Cursor) -> Result<(), String> {
        let traits = self.isa.inst(expected.opcode).traits;
        let before = self.original.function.operands_of(expected);
        let after = self.allocated.operands_of(found);
        if expected.opcode != found.opcode || before.len() != after.len() {
            return Err("there is another instruction".into());
        }
        if traits.contains(Traits::READS_FLAGS) && !cursor.has_flags {
            return Err("the flags are not those that it needs".into());
        }
        cursor.has_flags =
            (cursor.has_flags || traits.contains(Traits::WRITES_FLAGS)) && !traits.contains(Traits::CALL);

        let mut assignments = self.match_operands(expected.opcode, before, after, &cursor.state);
        if assignments.is_err()
            && let Some(commuted) = commuted(before, traits)
            && let Ok(other_way) = self.match_operands(expected.opcode, &commuted, after, &cursor.state)
        {
            assignments = Ok(other_way);
        }
        self.execute(expected, &assignments?, &mut cursor.state)
    }

    /// Checks that the operands keep to their constraints, and that the uses hold their values as it starts.
    fn match_operands(
        &self,
        opcode: Opcode,
        before: &[Operand],
        after: &[Operand],
        state: &State,
    ) -> Result<Assignments, String> {
        let mut assignments = Assignments::new();
        for (position, (&expected, &found)) in before.iter().zip(after).enumerate() {
            let Some((value, operand)) = virtual_register(expected) else {
                // Tail merging may keep a copy that has the same register for other reasons.
                let is_same_register =
                    expected.as_physical().is_some() && expected.as_physical() == found.as_physical();
                if expected != found && !is_same_register {
                    return Err(format!("operand {position} has changed"));
                }
                continue;
            };
            let storage = self.storage_within_constraint(opcode, operand, position, after);
            let storage = storage.ok_or_else(|| format!("{value} breaks its constraint"))?;
            if !operand.role.is_def() {
                self.check_use(value, storage, state)?;
            }
            assignments.push(Assignment { value, role: operand.role, storage });
        }
        Ok(assignments)
    }

    /// What the operand at a position has been given, if its constraint allows that.
    fn storage_within_constraint(
        &self,
        opcode: Opcode,
        operand: RegOperand,
        position: usize,
        after: &[Operand],
    ) -> Option<Storage> {
        if let Operand::Spilled(slot) = after[position] {
            let has_memory_form = self.isa.inst(opcode).memory_forms.iter().any(|&(own, _)| position == own.into());
            let may_fold = operand.role == Role::Use && matches!(operand.constraint, Constraint::Class(_));
            return (has_memory_form && may_fold).then_some(Storage::Slot(slot));
        }
        let register = after[position].as_physical()?;
        let is_allowed = match operand.constraint {
            Constraint::Class(class) => self.isa.class(class).members.contains(register),
            Constraint::Fixed(fixed) => register == fixed,
            Constraint::Tied(source) => after[usize::from(source)].as_physical() == Some(register),
        };
        is_allowed.then_some(Storage::Register(register))
    }

    /// Applies an instruction in the order that [`Role`] gives, and checks each use at the time when it is read.
    fn execute(&self, inst: Inst, assignments: &[Assignment], state: &mut State) -> Result<(), String> {
        for role in [Role::EarlyDef, Role::Use, Role::Def, Role::LateUse] {
            if role == Role::Def {
                self.apply_clobbers(inst, state);
            }
            for &Assignment { value, storage, .. } in assignments.iter().filter(|assignment| assignment.role == role) {
                if role.is_def() {
                    // The older copies of this name were forgotten as the block was entered.
                    state.define(storage, value);
                } else {
                    self.check_use(value, storage, state)?;
                }
            }
        }
        Ok(())
    }

    fn apply_clobbers(&self, inst: Inst, state: &mut State) {
        let function = self.original.function;
        let info = self.isa.inst(inst.opcode);
        state.clobber(info.clobbers);
        for &operand in function.operands_of(inst) {
            if let Operand::Clobbers(index) = operand {
                state.clobber(function.clobbers[index as usize]);
            }
        }
        if info.traits.contains(Traits::CALL) {
            let (registers, saved_bytes) = function.frame.partly_saved;
            self.clobber_above(saved_bytes, registers, state);
        }
    }

    fn clobber_above(&self, kept_bytes: u8, registers: RegSet, state: &mut State) {
        let vregs = &self.original.function.vregs;
        state.clobber_partly(registers, |value| vregs.get(value).is_none_or(|data| data.bytes <= kept_bytes));
    }

    /// For an exit of the original, whose operands the allocated function no longer shows.
    pub(super) fn check_fixed_uses(&self, exit: Inst, state: &State) -> Result<(), String> {
        for &operand in self.original.function.operands_of(exit) {
            let Some((value, operand)) = virtual_register(operand) else { continue };
            let Constraint::Fixed(register) = operand.constraint else {
                return Err(format!("the conditional exit has lost {value}"));
            };
            self.check_use(value, Storage::Register(register), state)?;
        }
        Ok(())
    }

    fn check_use(&self, value: VReg, storage: Storage, state: &State) -> Result<(), String> {
        if self.original.name(value).is_none_or(|name| state.holds(storage, name)) {
            return Ok(());
        }
        Err(match storage {
            Storage::Register(register) => {
                format!("{value} is not in {}", self.isa.register_names[usize::from(register.0)])
            }
            Storage::Slot(slot) => format!("{value} is not in {slot}"),
        })
    }
}

/// The operands of a commutative instruction the other way round. Each constraint stays in its position.
fn commuted(operands: &[Operand], traits: Traits) -> Option<Vec<Operand>> {
    if !traits.contains(Traits::COMMUTATIVE) {
        return None;
    }
    let Operand::Reg(RegOperand { constraint: Constraint::Tied(position), .. }) = operands[0] else { return None };
    let mut operands = operands.to_vec();
    let [Operand::Reg(first), Operand::Reg(second), ..] = &mut operands[usize::from(position)..] else { return None };
    std::mem::swap(&mut first.reg, &mut second.reg);
    if traits.contains(Traits::INVERTS)
        && let Some(Operand::Imm(condition)) = operands.last_mut()
    {
        *condition = invert_condition(*condition);
    }
    Some(operands)
}
