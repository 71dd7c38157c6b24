//! Checks an allocation, by following the names of values through the moves that were added.

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::liveness::{can_repeat, virtual_register};
use crate::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Holder {
    Register(PReg),
    Slot(Slot),
}

/// The values that each place is sure to hold.
type State = FxHashMap<Holder, SmallVec<[VReg; 2]>>;

struct Checker<'a> {
    original: &'a Function,
    allocated: &'a Function,
    isa: &'a Isa,
    /// The first value that each repeatable instruction makes, by its opcode and the operands after the first.
    recipes: FxHashMap<(Opcode, &'a [Operand]), VReg>,
    /// The rest go by that one's name, or a place would hold as many names as the function has uses of a constant.
    names: Vec<VReg>,
}

pub(super) fn check(original: &Function, allocated: &Function, isa: &Isa) -> Result<(), String> {
    let (recipes, names) = (FxHashMap::default(), original.vregs.keys().collect());
    let mut checker = Checker { original, allocated, isa, recipes, names };
    for &inst in original.insts.iter().filter(|&&inst| can_repeat(original, isa, inst)) {
        let (&first, rest) = original.operands_of(inst).split_first().expect("it defines something");
        if let Some((value, _)) = virtual_register(first)
            && rest.iter().all(|&operand| virtual_register(operand).is_none())
        {
            checker.names[value.index()] = *checker.recipes.entry((inst.opcode, rest)).or_insert(value);
        }
    }
    // States only shrink, so a use that fails on the way to the fixed point fails there too.
    let mut entries: Vec<Option<State>> = vec![None; allocated.blocks.len()];
    entries[0] = Some(State::default());
    let mut pending = std::collections::BTreeSet::from([Block::new(0)]);
    while let Some(block) = pending.pop_first() {
        let mut state = entries[block.index()].clone().expect("it was reached");
        checker.block(block, &mut state)?;
        for (index, edge) in allocated.edges_of(block).iter().enumerate() {
            let mut state = state.clone();
            if edge.target.index() >= original.blocks.len() {
                checker.block(edge.target, &mut state)?;
            }
            let edge = original.edges_of(block)[index];
            checker.pass_arguments(edge, &mut state);
            if meet(&mut entries[edge.target.index()], state) {
                pending.insert(edge.target);
            }
        }
    }
    Ok(())
}

/// Tells whether `known` changed.
fn meet(known: &mut Option<State>, other: State) -> bool {
    let Some(known) = known else { return known.replace(other).is_none() };
    let mut changed = false;
    for (holder, names) in known {
        let before = names.len();
        names.retain(|name| other.get(holder).is_some_and(|others| others.contains(name)));
        changed |= names.len() != before;
    }
    changed
}

fn holder(operand: Operand) -> Option<Holder> {
    match operand {
        Operand::Slot(slot) | Operand::Spilled(slot) => Some(Holder::Slot(slot)),
        _ => operand.as_physical().map(Holder::Register),
    }
}

impl Checker<'_> {
    fn pass_arguments(&self, edge: Edge, state: &mut State) {
        let (args, params) = (self.original.args_of(edge), self.original.params_of(edge.target));
        let mut passed = FxHashMap::<VReg, SmallVec<[VReg; 2]>>::default();
        args.iter()
            .zip(params)
            .for_each(|(arg, &param)| passed.entry(self.names[arg.index()]).or_default().push(param));
        let params = FxHashSet::from_iter(params);
        for names in state.values_mut() {
            let new: Vec<_> = names.iter().filter_map(|name| passed.get(name)).flatten().copied().collect();
            names.retain(|name| !params.contains(name));
            names.extend(new);
        }
    }

    fn block(&self, block: Block, state: &mut State) -> Result<(), String> {
        let mut has_flags = false;
        for &inst in self.allocated.insts_of(block) {
            let (operands, traits) = (self.allocated.operands_of(inst), self.isa.inst(inst.opcode).traits);
            let is_added = inst.operands.start as usize >= self.original.operands.len() && !operands.is_empty();
            let recipe = operands.split_first().and_then(|(_, rest)| self.recipes.get(&(inst.opcode, rest)));
            let result = if traits.contains(Traits::READS_FLAGS) && !has_flags
                || is_added && traits.contains(Traits::WRITES_FLAGS)
            {
                Err("the flags are not those that it needs".into())
            } else if is_added || recipe.is_some() {
                let copied = || state.get(&holder(*operands.get(1)?)?).cloned();
                let names = recipe.map(|&name| [name][..].into()).or_else(copied).unwrap_or_default();
                state.extend(holder(operands[0]).map(|to| (to, names)));
                Ok(())
            } else {
                self.inst(inst, state)
            };
            result
                .map_err(|fault| format!("in {block}, at `{}`: {fault}", self.allocated.dump(self.isa).inst(inst)))?;
            has_flags = (has_flags || traits.contains(Traits::WRITES_FLAGS)) && !traits.contains(Traits::CALL);
        }
        Ok(())
    }

    fn inst(&self, inst: Inst, state: &mut State) -> Result<(), String> {
        let (now, mut clobbers) = (self.allocated.operands_of(inst), self.isa.inst(inst.opcode).clobbers);
        let mut mentions = Vec::new();
        for (&before, &after) in self.original.operands.get(inst.operands.range()).unwrap_or_default().iter().zip(now) {
            if let Operand::Clobbers(index) = before {
                clobbers |= self.original.clobbers[index as usize];
            }
            let Some((value, operand)) = virtual_register(before) else { continue };
            let fits = match (operand.constraint, after.as_physical()) {
                (Constraint::Class(class), Some(register)) => self.isa.class(class).members.contains(register),
                (Constraint::Class(_), None) => operand.role == Role::Use,
                (Constraint::Fixed(fixed), register) => register == Some(fixed),
                (Constraint::Tied(source), register) => {
                    register.is_some() && register == now[usize::from(source)].as_physical()
                }
            };
            mentions.push((
                operand.role,
                self.names[value.index()],
                holder(after).filter(|_| fits).ok_or(format!("{value} breaks its constraint"))?,
            ));
        }
        for step in [Role::EarlyDef, Role::Use, Role::Def, Role::LateUse] {
            if step == Role::Def {
                clobbers.iter().for_each(|register| _ = state.remove(&Holder::Register(register)));
                let (partly_saved, bytes) = self.original.frame.partly_saved;
                for register in partly_saved.iter().filter(|_| self.isa.inst(inst.opcode).traits.contains(Traits::CALL))
                {
                    state
                        .entry(Holder::Register(register))
                        .or_default()
                        .retain(|name| self.original.vregs[*name].bytes <= bytes);
                }
            }
            for &(_, value, holder) in mentions.iter().filter(|mention| mention.0 == step) {
                if step.is_def() {
                    // No older copy has the name: the first way here had none, and states only shrink.
                    state.insert(holder, [value][..].into());
                } else if !state.get(&holder).is_some_and(|names| names.contains(&value)) {
                    return Err(format!("{value} is not in {holder:?}"));
                }
            }
        }
        Ok(())
    }
}
