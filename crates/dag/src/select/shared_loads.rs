//! Folds a load into an instruction with two results, such as a sum and its overflow.
//!
//! In the graph such a load has two users. Only once scheduling has merged their instructions is it known to have one.

use cranelift_entity::EntityRef;
use dagr_machine::{Function, Inst, Isa, Operand, Traits, VReg};
use rustc_hash::FxHashMap;

use super::Selector;
use crate::graph::{Graph, Templates, Value};

impl Selector {
    pub(super) fn fold_shared_loads(&mut self, graph: &Graph, function: &mut Function) {
        if self.shared_loads.is_empty() {
            return;
        }
        let isa = graph.facts.isa;
        let uses = function.count_uses();
        // By its register: each load's node, and its instruction once that has been seen.
        let mut loads: FxHashMap<VReg, (Value, Option<usize>)> = FxHashMap::default();
        for &load in &self.shared_loads {
            if let Some(register) = self.register_of(load).filter(|register| uses[register.index()] == 1) {
                loads.insert(register, (load, None));
            }
        }
        if loads.is_empty() {
            return;
        }
        let mut is_folded = vec![false; function.insts.len()];
        for index in 0..function.insts.len() {
            let inst = function.insts[index];
            let operands = function.operands_of(inst);
            if let Some((_, definition)) = operands.first().and_then(|first| loads.get_mut(&first.defined()?)) {
                let is_load = isa.inst(inst.opcode).traits.contains(Traits::LOADS);
                *definition = (is_load && operands.len() == 1 + graph.facts.address_fields).then_some(index);
                continue;
            }
            let mut used = operands.iter().enumerate().rev();
            let found = used.find_map(|(position, operand)| Some((position, *loads.get(&operand.used()?)?)));
            if let Some((position, (load, Some(definition)))) = found
                && let Some(folded) = with_memory_operand(function, isa, inst, position, function.insts[definition])
            {
                function.insts[index] = folded;
                is_folded[definition] = true;
                self.registers[load.index()] = None.into();
            }
        }
        function.replace_insts(|function, index, out| out.extend((!is_folded[index]).then_some(function.insts[index])));
    }
}

/// The form of `user` that reads what `load` does, in place of its operand at `position`.
fn with_memory_operand(function: &mut Function, isa: &Isa, user: Inst, position: usize, load: Inst) -> Option<Inst> {
    let info = isa.inst(user.opcode);
    let may_commute = info.traits.contains(Traits::COMMUTATIVE) && !info.traits.contains(Traits::INVERTS);
    let fits = |foldable: usize| foldable == position || may_commute && foldable == position + 1;
    let &(foldable, opcode) = info.memory_forms.iter().find(|&&(foldable, _)| fits(foldable.into()))?;
    let foldable = usize::from(foldable);
    let mut operands = Templates::from_slice(function.operands_of(user));
    if let (Operand::Reg(other), Operand::Reg(own)) = (operands[foldable], &mut operands[position]) {
        own.reg = other.reg;
    }
    operands.remove(foldable);
    operands.insert_from_slice(foldable, &function.operands_of(load)[1..]);
    Some(function.make(opcode, &operands, user.origin))
}
