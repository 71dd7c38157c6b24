//! What happens to each node as it is made: it is folded, combined, expanded, and at last shared or chained.

mod floats;
mod loads;
mod stores;
mod sweep;

use dagr_formula::evaluate;
use dagr_ir::{Access, Flags};

pub use self::sweep::Sweeper;
use crate::matcher::{Accepted, Match};
use crate::tables::{Action, Properties, Table, Tables};
use crate::{Graph, Node, Op, Phase, Ty, Value};

/// Combines stop at this depth. Expansions go on, since they must, and are known to end.
const MAX_DEPTH: u32 = 12;

/// Counts what the rules do.
#[derive(Clone, Debug)]
pub struct Rewrites {
    /// How often each rule has fired.
    pub counts: Vec<u64>,
    /// How many more combines may happen, for finding the one that goes wrong.
    pub allowed: u64,
    /// The last rule that combined.
    pub last: Option<usize>,
    /// If it is wanted: each rule as it fires, with the origin of its node.
    pub log: Option<Vec<(usize, u32)>>,
}

impl Rewrites {
    pub(crate) fn new(tables: &Tables) -> Self {
        Self { counts: vec![0; tables.rule_names.len()], allowed: u64::MAX, last: None, log: None }
    }

    #[inline]
    pub(crate) fn note(&mut self, rule: usize, origin: u32) {
        self.counts[rule] += 1;
        if let Some(log) = &mut self.log {
            log.push((rule, origin));
        }
    }
}

impl Graph {
    /// `demanded` are the bits of the result that matter.
    pub(crate) fn finish(&mut self, mut node: Node, demanded: u64) -> Value {
        let is_constant = |this: &Self, value: Value| this[value].op == Op::CONST;
        if is_constant(self, node.args[0]) && node.arity > 0 {
            if node.operands()[1..].iter().all(|&operand| is_constant(self, operand))
                && let Some(folded) = self.fold(&node)
            {
                return folded;
            }
            if node.is(Properties::COMMUTATIVE) {
                node.args.swap(0, 1);
            }
        }
        if node.has_vectors()
            && let Some(value) = self.simplify_vector(&node)
        {
            return value;
        }
        if node.op == Op::ADD
            && let Some(symbol) = self.offset_symbol(&node)
        {
            return symbol;
        }
        let form = self.form(&node);
        let may_combine = self.options.optimize && self.depth < MAX_DEPTH && self.rewrites.allowed > 0;
        if may_combine
            && let Some(value) = self.try_rules(&node, Table::Combine, demanded).or_else(|| self.combine_in_rust(&node))
        {
            return value;
        }
        // A legal node has only the expansions that are better than its instruction, such as division by a constant.
        let (is_legal, has_expansions) = (self.is_legal(form), form.entries[Table::Expand as usize] != 0);
        if !is_legal && node.has_vectors() {
            match (self.can_select(&node), self.phase) {
                (true, _) => {}
                (_, Phase::Early) => self.needs_sweep = true,
                (_, Phase::Late) => return self.lower_vector(&node),
            }
        } else if self.phase == Phase::Early {
            self.needs_sweep |= !is_legal || has_expansions && self.find_rule(&node, Table::Expand, demanded).is_some();
        } else if has_expansions && let Some(value) = self.try_rules(&node, Table::Expand, u64::MAX) {
            return value;
        } else if !is_legal {
            let library = self.tables.ops[usize::from(node.op.0)].library.expect("the descriptions cover every form");
            let format = if node.ty == Ty::F32 { dagr_ir::Type::FLOAT } else { dagr_ir::Type::DOUBLE };
            let args: smallvec::SmallVec<[_; 3]> =
                node.operands().iter().map(|&it| (format, self.number(it))).collect();
            return self.call_math(library, &args, format).low();
        }
        match node.properties {
            properties if properties.contains(Properties::LOADS) => self.chain_load(node),
            properties if properties.contains(Properties::ORDERED) => self.chain_write(node),
            _ => self.share(node),
        }
    }

    /// What would trap is left to do so.
    fn fold(&mut self, node: &Node) -> Option<Value> {
        let form = Some(self.form(node)).filter(|form| form.value != 0)?;
        let value = |term: u16| {
            evaluate(self.tables.terms, term.into(), &mut |operand: u32, _| {
                self[node.args[operand as usize]].bits().into()
            })
        };
        let bits = (form.traps == 0 || value(form.traps) == 0).then(|| value(form.value))?;
        Some(self.constant(node.ty, bits as u64))
    }

    #[inline]
    fn find_rule(&mut self, node: &Node, table: Table, demanded: u64) -> Option<Accepted> {
        Match::rewriting(self, node, demanded).run(self, node.flags, self.form(node).entries[table as usize])
    }

    /// Whether a rule covers it as it is, with the operands that it has.
    pub(crate) fn can_select(&mut self, node: &Node) -> bool {
        self.find_rule(node, Table::Select, u64::MAX).is_some()
    }

    #[inline]
    pub(crate) fn try_rules(&mut self, node: &Node, table: Table, demanded: u64) -> Option<Value> {
        let entry = Some(self.form(node).entries[table as usize]).filter(|&entry| entry != 0)?;
        let mut found = Match::rewriting(self, node, demanded);
        let (actions, rule) = found.run(self, node.flags, entry)?;
        self.rewrites.note(rule, self.origin);
        if table == Table::Combine {
            (self.rewrites.allowed, self.rewrites.last) = (self.rewrites.allowed - 1, Some(rule));
        }
        Some(self.nested(|this| this.rewrite(node, &mut found, actions, demanded)))
    }

    pub(crate) fn nested(&mut self, rewrite: impl FnOnce(&mut Self) -> Value) -> Value {
        self.depth += 1;
        let value = rewrite(self);
        self.depth -= 1;
        value
    }

    /// The combines that are no tree patterns.
    #[inline]
    fn combine_in_rust(&mut self, node: &Node) -> Option<Value> {
        match node.op {
            Op::STORE | Op::TRUNCSTORE => self.merge_store(node),
            _ if node.has_vectors() => self.combine_vectors(node).or_else(|| self.combine_floats(node)),
            Op::OR => self.join_loads(node),
            Op::TRUNC | Op::BITCAST => self.slice_load(node),
            _ if matches!(node.ty, Ty::F32 | Ty::F64) => self.combine_floats(node),
            _ => None,
        }
    }

    fn rewrite(&mut self, root: &Node, found: &mut Match, first: usize, demanded: u64) -> Value {
        let actions = &self.tables.actions[first..];
        for (index, &action) in actions.iter().enumerate() {
            match action {
                Action::Constant { into, ty, term } => {
                    let bits = found.evaluate(self, term);
                    found.set(into, self.constant(ty, bits));
                }
                Action::Node { into, form, flags, args, memory } => {
                    let form = &self.tables.forms[usize::from(form)];
                    let mut node =
                        Node { flags: Flags::from_bits_retain(flags), ..self.blank(form.op, form.ty, form.from) };
                    (0..usize::from(node.arity)).for_each(|index| node.args[index] = found.get(args[index]));
                    if let Some(memory) = memory.filter(|_| node.is(Properties::LOADS | Properties::ORDERED)) {
                        let old = if memory == 0 { *root } else { self[found.get(memory)] };
                        node.flags |= old.flags & Flags::CONSTANT;
                        node.access = if old.address() == node.address() {
                            old.access
                        } else {
                            Access { align: Default::default(), ..old.access }
                        };
                    }
                    let is_result = matches!(actions[index + 1], Action::Replace { slot } if slot == into);
                    found.set(into, self.finish(node, if is_result { demanded } else { u64::MAX }));
                }
                Action::Replace { slot } => return found.get(slot),
                _ => break,
            }
        }
        unreachable!("a rewrite ends in a replacement")
    }
}
