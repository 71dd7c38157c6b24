//! VSX swap removal. POWER8 loads and stores a vector's doublewords the other way round. Where vectors only go from
//! memory to memory, by way of operations that treat both doublewords alike, nothing need swap them.

use cranelift_entity::EntityRef;
use dagr_machine::{Function, Opcode, Traits, VReg};

use super::isa::*;

/// A union-find forest of webs: sets of registers that must all have their doublewords in one order.
struct Webs {
    parents: Vec<usize>,
    /// For the root of each web, whether some instruction depends on that order.
    needs_order: Vec<bool>,
}

impl Webs {
    fn of(function: &Function) -> Self {
        let count = function.vregs.len();
        let mut webs = Self { parents: (0..count).collect(), needs_order: vec![false; count] };
        let is_splat = find_splats(function);
        let has_order = |register: &VReg| function.vregs[*register].class == VR && !is_splat[register.index()];
        for &inst in &function.insts {
            let operands = function.operands_of(inst).iter();
            let registers = operands.filter_map(|operand| operand.defined().or(operand.used())).filter(has_order);
            if ISA.inst(inst.opcode).traits.contains(Traits::LANEWISE) {
                for (a, b) in registers.clone().zip(registers.skip(1)) {
                    webs.union(a, b);
                }
            } else {
                for register in registers {
                    let root = webs.root(register);
                    webs.needs_order[root] = true;
                }
            }
        }
        for &edge in &function.edges {
            for (arg, &param) in function.args_of(edge).iter().zip(function.params_of(edge.target)) {
                if has_order(arg) {
                    webs.union(*arg, param);
                }
            }
        }
        webs
    }

    fn root(&mut self, register: VReg) -> usize {
        let mut index = register.index();
        while self.parents[index] != index {
            self.parents[index] = self.parents[self.parents[index]];
            index = self.parents[index];
        }
        index
    }

    fn union(&mut self, a: VReg, b: VReg) {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[a] = b;
        self.needs_order[b] |= self.needs_order[a];
    }
}

/// For each register, whether its doublewords are equal, so that it suits a web of either order.
fn find_splats(function: &Function) -> Vec<bool> {
    let mut is_splat = vec![false; function.vregs.len()];
    for &inst in &function.insts {
        if ISA.inst(inst.opcode).traits.contains(Traits::SPLAT)
            && let Some(result) = function.operands_of(inst)[0].defined()
        {
            is_splat[result.index()] = true;
        }
    }
    is_splat
}

/// For a load or a store that swaps, the one that does not.
fn without_swap(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        LOAD_IN_ORDER => LOAD_SWAPPED,
        LOAD_IN_ORDER_INDEXED => LOAD_SWAPPED_INDEXED,
        STORE_IN_ORDER => STORE_SWAPPED,
        STORE_IN_ORDER_INDEXED => STORE_SWAPPED_INDEXED,
        _ => return None,
    })
}

pub(super) fn remove_swaps(function: &mut Function) {
    if !function.insts.iter().any(|inst| without_swap(inst.opcode).is_some()) {
        return;
    }
    let mut webs = Webs::of(function);
    for inst in &mut function.insts {
        let Some(opcode) = without_swap(inst.opcode) else { continue };
        // A store's first operand is the register that it swaps in.
        let Some(register) = function.operands[inst.operands.start as usize].defined() else { continue };
        let root = webs.root(register);
        if webs.needs_order[root] {
            continue;
        }
        inst.opcode = opcode;
        if ISA.inst(opcode).traits.contains(Traits::STORES) {
            inst.operands.start += 1;
        }
    }
}
