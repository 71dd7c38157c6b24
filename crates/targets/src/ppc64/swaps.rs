//! POWER8 loads and stores a vector's doublewords the other way round. Where vectors only go from memory to memory, by
//! way of operations that treat both alike, nothing need swap them.

use cranelift_entity::EntityRef;
use dagr_machine::{Function, Operand, Traits, VReg};

use super::isa::*;

/// Sets of registers that must all have one order.
struct Webs {
    parents: Vec<usize>,
    /// For the root of each.
    needs_order: Vec<bool>,
}

impl Webs {
    fn root(&mut self, register: VReg) -> usize {
        let mut index = register.index();
        while self.parents[index] != index {
            self.parents[index] = self.parents[self.parents[index]];
            index = self.parents[index];
        }
        index
    }

    fn join(&mut self, a: VReg, b: VReg) {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[a] = b;
        self.needs_order[b] |= self.needs_order[a];
    }
}

pub(super) fn remove(function: &mut Function) {
    if !function.insts.iter().any(|inst| matches!(inst.opcode, LOAD_IN_ORDER | STORE_IN_ORDER)) {
        return;
    }
    let count = function.vregs.len();
    let (mut webs, mut repeats) =
        (Webs { parents: (0..count).collect(), needs_order: vec![false; count] }, vec![false; count]);
    for &inst in function.insts.iter().filter(|inst| ISA.inst(inst.opcode).traits.contains(Traits::REPEATS)) {
        function.operands_of(inst)[0].defined().into_iter().for_each(|result| repeats[result.index()] = true);
    }
    let has_order = |register: &VReg| function.vregs[*register].class == VR && !repeats[register.index()];
    for &inst in &function.insts {
        let registers = function.operands_of(inst).iter().filter_map(|it| it.defined().or(it.used())).filter(has_order);
        if ISA.inst(inst.opcode).traits.contains(Traits::LANEWISE) {
            registers.clone().zip(registers.skip(1)).for_each(|(a, b)| webs.join(a, b));
        } else {
            for register in registers {
                let root = webs.root(register);
                webs.needs_order[root] = true;
            }
        }
    }
    for edge in &function.edges {
        let [args, params] =
            [edge.args, function.blocks[edge.target].params].map(|it| &function.edge_values[it.range()]);
        args.iter().zip(params).filter(|pair| has_order(pair.0)).for_each(|(&arg, &param)| webs.join(arg, param));
    }
    for inst in function.insts.iter_mut().filter(|inst| matches!(inst.opcode, LOAD_IN_ORDER | STORE_IN_ORDER)) {
        // A store's first operand is the register that it swaps in.
        let Some(root) = Operand::defined(function.operands[inst.operands.start as usize]).map(|it| webs.root(it))
        else {
            continue;
        };
        match inst.opcode {
            _ if webs.needs_order[root] => {}
            LOAD_IN_ORDER => inst.opcode = LOAD_SWAPPED,
            _ => (inst.opcode, inst.operands.start) = (STORE_SWAPPED, inst.operands.start + 1),
        }
    }
}
