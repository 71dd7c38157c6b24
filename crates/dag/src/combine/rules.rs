//! Applies the rewrite rules of the descriptions: matches one, and runs the actions that make its replacement.

use cranelift_entity::EntityRef;
use dagr_ir::{Access, Align, Flags};

use super::{ALL_BITS, Combiner};
use crate::graph::{Node, Value};
use crate::matcher::{Match, ROOT, candidates};
use crate::tables::{Action, Candidates, Properties, Table};

/// Gives a new load or store the properties of the one that it replaces.
fn inherit_access(node: &mut Node, old: &Node) {
    node.flags |= old.flags & Flags::CONSTANT;
    let align = if old.address() == node.address() { old.access.align } else { Align::default() };
    node.access = Access { align, ..old.access };
}

/// A bit for each slot that a rewrite gives several users, so that no combine may take it for having one.
fn slots_used_twice(actions: &[Action]) -> u64 {
    let mut used = 0;
    let mut shared = 0;
    for action in actions {
        match *action {
            // Slot zero is the root, and stands for no operand.
            Action::Node { args, .. } => {
                for slot in args {
                    shared |= used & 1 << slot;
                    used |= 1 << slot;
                }
            }
            Action::Constant { .. } => {}
            _ => break,
        }
    }
    shared
}

impl Combiner<'_> {
    /// Whether any rule of a table matches a node, which need not be in the graph.
    #[inline]
    pub(crate) fn has_rule(&mut self, node: &Node, table: Table, demanded: u64) -> bool {
        let candidates = candidates(self.graph, node, self.form(node).entries[table as usize]);
        Match::rewriting(self.graph, demanded).run(self.graph, node, candidates).is_some()
    }

    /// Whether a selection rule covers a node as it is, with the operands that it has.
    pub(crate) fn can_select(&mut self, node: &Node) -> bool {
        self.has_rule(node, Table::Select, ALL_BITS)
    }

    /// Applies the first rule of a table that matches, and gives the replacement.
    #[inline]
    pub(crate) fn try_rules(&mut self, node: &Node, table: Table, demanded: u64) -> Option<Value> {
        let candidates = candidates(self.graph, node, self.form(node).entries[table as usize]);
        if candidates.is_empty() { None } else { self.try_candidates(node, table, demanded, candidates) }
    }

    fn try_candidates(&mut self, node: &Node, table: Table, demanded: u64, candidates: Candidates) -> Option<Value> {
        let mut found = Match::rewriting(self.graph, demanded);
        let accepted = found.run(self.graph, node, candidates)?;
        self.state.rewrites.note(accepted.rule, self.graph.origin);
        if table == Table::Combine {
            self.state.rewrites.spend(accepted.rule);
        } else {
            self.count_repeated_uses(&found, accepted.first_action);
        }
        Some(self.nested(|this| this.run_actions(node, &mut found, accepted.first_action, demanded)))
    }

    /// An expansion may use an operand several times, and then no combine must take it for having one user.
    fn count_repeated_uses(&mut self, found: &Match, first: usize) {
        let tables = self.tables;
        let mut made = 0u64;
        let mut used = 0u64;
        for &action in &tables.actions[first..] {
            match action {
                Action::Constant { into, .. } => made |= 1 << into,
                Action::Node { into, form, args, .. } => {
                    let arity = self.op_info(tables.forms[usize::from(form)].op).arity;
                    for &slot in &args[..usize::from(arity)] {
                        if used & !made & 1 << slot != 0 {
                            self.infos[found.get(slot).index()].uses += 1;
                        }
                        used |= 1 << slot;
                    }
                    made |= 1 << into;
                }
                _ => break,
            }
        }
    }

    fn run_actions(&mut self, root: &Node, found: &mut Match, first: usize, demanded: u64) -> Value {
        let tables = self.tables;
        let actions = &tables.actions[first..];
        let shared = slots_used_twice(actions);
        for (index, &action) in actions.iter().enumerate() {
            match action {
                Action::Constant { into, ty, formula } => {
                    let bits = found.evaluate(self.graph, formula);
                    found.set(into, self.constant(ty, bits));
                }
                Action::Node { into, form, flags, args, memory } => {
                    let form = &tables.forms[usize::from(form)];
                    let mut node = self.blank(form.op, form.ty, form.from);
                    node.flags = Flags::from_bits_retain(flags);
                    for (operand, slot) in node.args.iter_mut().zip(args).take(node.arity.into()) {
                        *operand = found.get(slot);
                        if shared >> slot & 1 != 0 {
                            self.note_shared(*operand);
                        }
                    }
                    if let Some(slot) = memory
                        && node.is(Properties::LOADS | Properties::ORDERED)
                    {
                        inherit_access(&mut node, if slot == ROOT { root } else { &self[found.get(slot)] });
                    }
                    let is_result = matches!(actions[index + 1], Action::Replace { slot } if slot == into);
                    found.set(into, self.add_node_demanding(node, if is_result { demanded } else { ALL_BITS }));
                }
                Action::Replace { slot } => return found.get(slot),
                _ => break,
            }
        }
        unreachable!("a rewrite ends in a replacement")
    }
}
