//! Pre-indexed and post-indexed addressing: joins a load or a store with the addition that moves its base, on targets
//! that do both in one instruction.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::{Function, Inst, Isa, Opcode, Operand, OperandInfo, Traits, VReg};

/// How many instructions apart the two may be.
const WINDOW: usize = 8;

/// Whether the base moves before the access or after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Indexing {
    Pre,
    Post,
}

/// The instructions that a target has for this.
pub struct IndexedForms {
    /// Takes its result, a pointer and a distance.
    pub add: Opcode,
    /// An access that also moves its base. It defines what the plain one does and then the new base, and takes the same
    /// registers and then the distance.
    pub form: fn(Opcode, Indexing, i64) -> Option<Opcode>,
}

/// An instruction `to = from + distance`.
#[derive(Clone, Copy)]
struct Increment {
    index: usize,
    to: VReg,
    from: VReg,
    distance: i64,
}

/// A load or a store whose address has no index register.
#[derive(Clone, Copy)]
struct Access {
    index: usize,
    base: VReg,
    offset: i64,
}

/// How many uses each value has.
struct UseCounts {
    total: Vec<u32>,
    /// After the instruction that has been reached.
    remaining: Vec<u32>,
}

impl IndexedForms {
    /// Runs before allocation.
    pub fn join(&self, function: &mut Function, isa: &Isa) {
        // Most accesses have a base that no increment reads or makes, and need no search.
        let mut is_stepped = vec![false; function.vregs.len()];
        for increment in (0..function.insts.len()).filter_map(|index| self.as_increment(function, index)) {
            is_stepped[increment.from.index()] = true;
            is_stepped[increment.to.index()] = true;
        }
        if !is_stepped.contains(&true) {
            return;
        }
        let total = function.count_uses();
        let mut uses = UseCounts { remaining: total.clone(), total };
        let mut is_dropped = vec![false; function.insts.len()];
        for block in function.blocks.keys() {
            let insts = function.blocks[block].insts.range();
            for index in insts.clone() {
                let inst = function.insts[index];
                for value in function.operands_of(inst).iter().filter_map(|operand| operand.used()) {
                    uses.remaining[value.index()] -= 1;
                }
                let Some(access) = as_access(function, isa, index) else { continue };
                if !is_stepped[access.base.index()] {
                    continue;
                }
                let window = index.saturating_sub(WINDOW).max(insts.start)..insts.end.min(index + WINDOW);
                for near in window {
                    if !is_dropped[near]
                        && let Some(increment) = self.as_increment(function, near)
                        && let Some(indexing) = choose_indexing(access, increment, &uses)
                        && let Some(opcode) = (self.form)(inst.opcode, indexing, increment.distance)
                    {
                        is_dropped[near] = true;
                        function.insts[index] = make_indexed(function, isa, inst, opcode, increment);
                        break;
                    }
                }
            }
        }
        if is_dropped.contains(&true) {
            function.replace_insts(|function, index, out| {
                if !is_dropped[index] {
                    out.push(function.insts[index]);
                }
            });
        }
    }

    fn as_increment(&self, function: &Function, index: usize) -> Option<Increment> {
        let inst = function.insts[index];
        if inst.opcode != self.add {
            return None;
        }
        let &[to, from, Operand::Imm(distance)] = function.operands_of(inst) else { return None };
        Some(Increment { index, to: to.defined()?, from: from.used()?, distance })
    }
}

fn is_base(info: &OperandInfo) -> bool {
    matches!(info, OperandInfo::Reg(info) if info.is_base)
}

fn as_access(function: &Function, isa: &Isa, index: usize) -> Option<Access> {
    let inst = function.insts[index];
    let info = isa.inst(inst.opcode);
    if !info.traits.intersects(Traits::LOADS | Traits::STORES) {
        return None;
    }
    match function.operands_of(inst)[info.operands.iter().position(is_base)?..] {
        [base, Operand::None, .., Operand::Imm(offset)] => Some(Access { index, base: base.used()?, offset }),
        _ => None,
    }
}

fn choose_indexing(access: Access, increment: Increment, uses: &UseCounts) -> Option<Indexing> {
    // The old base must have no later use but the increment, or the joined instruction would need a copy.
    let allowed_uses = if increment.index > access.index { 1 } else { 0 };
    if uses.remaining[increment.from.index()] != allowed_uses || uses.remaining[increment.to.index()] == 0 {
        return None;
    }
    // The access will define the new base, so nothing before it may use that.
    let uses_of_new_base = uses.total[increment.to.index()] - uses.remaining[increment.to.index()];
    if access.base == increment.to && access.offset == 0 && uses_of_new_base == 1 {
        Some(Indexing::Pre)
    } else if access.base != increment.from || uses_of_new_base != 0 {
        None
    } else if access.offset == 0 {
        Some(Indexing::Post)
    } else if access.offset == increment.distance {
        Some(Indexing::Pre)
    } else {
        None
    }
}

fn make_indexed(function: &mut Function, isa: &Isa, access: Inst, opcode: Opcode, increment: Increment) -> Inst {
    let data_count = isa.inst(access.opcode).operands.iter().position(is_base).expect("it has an address");
    let data = &function.operands_of(access)[..data_count];
    let loaded = data.iter().filter_map(|operand| operand.defined()).map(Some);
    // What is stored may be no register, where that means zero.
    let stored = data.iter().filter(|operand| operand.defined().is_none()).map(|operand| operand.used());
    let registers = loaded.chain([Some(increment.to)]).chain(stored).chain([Some(increment.from)]);

    let mut operands = SmallVec::<[Operand; 5]>::new();
    for (register, info) in registers.zip(isa.inst(opcode).operands) {
        let OperandInfo::Reg(info) = info else { unreachable!("the registers come first") };
        operands.push(register.map_or(Operand::None, |value| Operand::register(value, info.role, info.constraint)));
    }
    operands.push(Operand::Imm(increment.distance));
    function.make(opcode, &operands, access.origin)
}
