//! Legalizes one operation, by an `expand` rule, or else through the stack or by a libcall.

use dagr_ir::Type;
use smallvec::SmallVec;

use crate::combine::{ALL_BITS, Combiner};
use crate::graph::{Node, Op, Phase, Ty, Value};
use crate::tables::Table;

/// The part of the operation legalizer that sees each node as the combiner makes it.
pub(crate) struct Expander<'c, 'a> {
    pub(super) graph: &'c mut Combiner<'a>,
}

impl<'a> Combiner<'a> {
    #[inline]
    pub(crate) fn expander(&mut self) -> Expander<'_, 'a> {
        Expander { graph: self }
    }
}

impl Expander<'_, '_> {
    /// What replaces a node, or `None` if it stays. Before the sweep it only records that there is something to expand.
    #[inline]
    pub fn legalize(&mut self, node: &Node, demanded: u64) -> Option<Value> {
        let form = self.graph.form(node);
        let is_legal = self.graph.is_legal(form);
        // A legal node has only the expansions that are better than its instruction, such as division by a constant.
        let has_expansions = form.entries[Table::Expand as usize] != 0;
        if is_legal && !(has_expansions && self.graph.options.optimize) {
            return None;
        }
        let is_illegal_vector = !is_legal && node.has_vectors();
        if is_illegal_vector && self.graph.can_select(node) {
            return None;
        }
        if self.graph.phase == Phase::BeforeLegalizing {
            if !is_legal || self.graph.has_rule(node, Table::Expand, demanded) {
                self.graph.needs_legalizing = true;
            }
            return None;
        }
        if is_illegal_vector {
            return Some(self.lower_vector(node));
        }
        if let Some(expanded) = self.graph.try_rules(node, Table::Expand, ALL_BITS) {
            return Some(expanded);
        }
        match node.op {
            _ if is_legal => None,
            Op::BITCAST | Op::LOW_WORD | Op::HIGH_WORD | Op::JOIN_WORDS => Some(self.move_through_stack(node)),
            _ => Some(self.expand_to_libcall(node)),
        }
    }

    #[inline(never)]
    fn expand_to_libcall(&mut self, node: &Node) -> Value {
        let function = self.graph.op_info(node.op).library.expect("the descriptions cover every form");
        let format = if node.ty == Ty::F32 { Type::FLOAT } else { Type::DOUBLE };
        let args: SmallVec<[_; 3]> =
            node.operands().iter().map(|&operand| (format, self.graph.number(operand))).collect();
        self.graph.calls().math_libcall(function, &args, format).low()
    }
}
