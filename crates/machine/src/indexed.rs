//! Joins a load or a store with the addition that moves its base, on targets that do both at once.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::*;

/// How many instructions apart the two may be.
const WINDOW: usize = 8;

/// Whether the base moves before the access or after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Indexing {
    Pre,
    Post,
}

/// What a target has.
pub struct IndexedForms {
    /// Takes its result, a pointer and a distance.
    pub add: Opcode,
    /// An access that also moves its base. It defines what the plain one does and then the new base, and takes the same
    /// registers and then the distance.
    pub form: fn(Opcode, Indexing, i64) -> Option<Opcode>,
}

#[derive(Clone, Copy)]
struct Step {
    index: usize,
    to: VReg,
    from: VReg,
    distance: i64,
}

impl IndexedForms {
    /// Before allocation. The old base must have no later use, or the joined instruction would need a copy.
    pub fn join(&self, function: &mut Function, isa: &Isa) {
        let total = function.count_uses();
        let (mut left, mut is_dropped) = (total.clone(), vec![false; function.insts.len()]);
        for block in function.blocks.keys() {
            let insts = function.blocks[block].insts.range();
            for index in insts.clone() {
                let inst = function.insts[index];
                function.operands_of(inst).iter().filter_map(|it| it.used()).for_each(|it| left[it.index()] -= 1);
                let Some((base, offset)) = address(function, isa, inst) else { continue };
                let near = index.saturating_sub(WINDOW).max(insts.start)..insts.end.min(index + WINDOW);
                let steps = near.filter(|&it| !is_dropped[it]).filter_map(|it| self.step(function, it));
                let joined = steps.into_iter().find_map(|step| {
                    let (is_later, uses_so_far) = (step.index > index, total[step.to.index()] - left[step.to.index()]);
                    let indexing = match offset {
                        _ if left[step.from.index()] != u32::from(is_later) || left[step.to.index()] == 0 => {
                            return None;
                        }
                        0 if base == step.to && uses_so_far == 1 => Indexing::Pre,
                        _ if base != step.from || uses_so_far != 0 => return None,
                        0 => Indexing::Post,
                        _ => (offset == step.distance).then_some(Indexing::Pre)?,
                    };
                    Some((step, (self.form)(inst.opcode, indexing, step.distance)?))
                });
                if let Some((step, opcode)) = joined {
                    is_dropped[step.index] = true;
                    function.insts[index] = indexed(function, isa, inst, opcode, step);
                }
            }
        }
        if is_dropped.contains(&true) {
            function.replace_insts(|function, index, out| {
                out.extend((!is_dropped[index]).then_some(function.insts[index]))
            });
        }
    }

    fn step(&self, function: &Function, index: usize) -> Option<Step> {
        let inst = Some(function.insts[index]).filter(|inst| inst.opcode == self.add)?;
        let &[to, from, Operand::Imm(distance)] = function.operands_of(inst) else { return None };
        Some(Step { index, to: to.defined()?, from: from.used()?, distance })
    }
}

fn is_base(info: &OperandInfo) -> bool {
    matches!(info, OperandInfo::Reg(info) if info.is_base)
}

/// That of an access with no index.
fn address(function: &Function, isa: &Isa, inst: Inst) -> Option<(VReg, i64)> {
    let info = Some(isa.inst(inst.opcode)).filter(|info| info.traits.intersects(Traits::LOADS | Traits::STORES))?;
    match function.operands_of(inst)[info.operands.iter().position(is_base)?..] {
        [base, Operand::None, .., Operand::Imm(offset)] => Some((base.used()?, offset)),
        _ => None,
    }
}

fn indexed(function: &mut Function, isa: &Isa, access: Inst, opcode: Opcode, step: Step) -> Inst {
    let own = function.operands_of(access).iter().zip(isa.inst(access.opcode).operands).take_while(|it| !is_base(it.1));
    let defined = own.clone().filter_map(|it| it.0.defined()).chain([step.to]);
    // What is stored may be no register, where that means zero.
    let stored = own.filter(|it| it.0.defined().is_none()).map(|it| it.0.used());
    let registers = defined.map(Some).chain(stored).chain([Some(step.from)]);
    let describe = |(register, info): (Option<VReg>, &OperandInfo)| match info {
        OperandInfo::Reg(info) => {
            register.map_or(Operand::None, |it| Operand::register(it, info.role, info.constraint))
        }
        _ => unreachable!("the registers come first"),
    };
    let operands: SmallVec<[_; 5]> =
        registers.zip(isa.inst(opcode).operands).map(describe).chain([Operand::Imm(step.distance)]).collect();
    function.make(opcode, &operands, access.origin)
}
