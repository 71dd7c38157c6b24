//! The symbolic execution of DAG nodes: the pattern of a rule, and the result of a combine or of an expansion.

use dagr_describe::{NewNode, NodePattern, Pattern, Rewrite, RewriteValue};
use dagr_formula::{Facet, Prim};

use super::translator::{Instance, NodeFlags, Translator};
use super::value::{LaneResult, Operand, SymbolicValue};

impl Translator<'_> {
    /// Translates a pattern, and binds its variables.
    pub fn pattern(&mut self, pattern: &Pattern) -> SymbolicValue {
        let node = match pattern {
            Pattern::Variable(variable) => return self.free_variable(*variable),
            Pattern::Node(node) => node,
        };
        let value = if self.model.node_of(node.form).has("leaf") {
            self.leaf(node)
        } else {
            let args: Vec<_> = node.args.iter().map(|arg| self.pattern(arg)).collect();
            // More flags only make more poison, which matters only if the result can use this node too.
            let flags =
                if node.binds.is_some() { NodeFlags::AtLeast(node.flags) } else { NodeFlags::Exactly(node.flags) };
            self.node(node.form, flags, &args)
        };
        if let Some(variable) = node.binds {
            self.variables[variable as usize] = Some(value);
        }
        value
    }

    fn free_variable(&mut self, variable: u32) -> SymbolicValue {
        if let Some(value) = self.variables[variable as usize] {
            return value;
        }
        let ty = self.case.variables[variable as usize].ty;
        let bits = self.terms.input(variable, Facet::Value, self.lanes.value_bits(ty));
        let poison = self.terms.input(variable, Facet::IsPoison, self.lanes.poison_bits(ty));
        let value = SymbolicValue { variable: Some(variable), ..SymbolicValue::new(Some(bits), poison, ty) };
        self.variables[variable as usize] = Some(value);
        value
    }

    /// A leaf is a constant or an address, and is never poison.
    fn leaf(&mut self, node: &NodePattern) -> SymbolicValue {
        let ty = self.model.forms[node.form].result;
        let lane = match (node.literal, node.binds) {
            (Some(literal), _) => self.terms.constant(literal.into(), ty.bits()),
            (None, Some(variable)) => self.terms.input(variable, Facet::Value, ty.bits()),
            (None, None) => self.terms.arbitrary(ty.bits()),
        };
        self.splat(lane, ty)
    }

    fn node(&mut self, form: usize, flags: NodeFlags, args: &[SymbolicValue]) -> SymbolicValue {
        let name = self.model.node_of(form).name.as_str();
        let form = &self.model.forms[form];
        if name == "view" {
            return SymbolicValue { variable: None, ..args[0] };
        }
        let operands: Vec<_> = args.iter().zip(&form.params).map(|(&value, &ty)| Operand { value, ty }).collect();
        let mut results = Vec::new();
        for lane in self.lanes.visible_lanes(&operands, form.result) {
            let instance = &mut Instance::new(&operands, lane, flags);
            let bits = form.value.map(|value| self.instantiate(instance, value));
            let mut poison = self.instantiate(instance, form.poison);
            // The bits of a mask are poison if any of its lanes is.
            if let [mask] = operands[..]
                && mask.ty.is_vector()
                && mask.ty.bits() == 1
                && !form.result.is_vector()
            {
                let word = Operand { ty: form.result, ..mask };
                poison = self.lanes.lane_poison(self.terms, &word, 0);
            }
            results.push(LaneResult { bits, poison });
            self.add_trap(instance, form.traps);
            self.add_effect(instance, form.effect.as_ref());
            if self.terms.as_constant(form.traps).is_none() {
                // The nodes that can trap are divisions, and a divisor that is poison might be zero.
                let divisor_is_poison = self.lanes.lane_poison(self.terms, &operands[1], lane.index);
                self.side_effects.traps.push(divisor_is_poison);
            }
        }
        let mut result = self.lanes.assemble(self.terms, form.result, &results, &operands);
        result.defined = form.defines;
        // These two pass on which bits of their operand are arbitrary.
        if matches!(name, "anyext" | "trunc")
            && let Some(defined) = args[0].defined
        {
            result.defined = Some(self.terms.resize(Prim::ZExt, defined, form.result.bits()));
        }
        result
    }

    pub fn rewrite(&mut self, rewrite: &Rewrite) -> SymbolicValue {
        let mut new_values = Vec::new();
        for node in &rewrite.nodes {
            let value = match *node {
                NewNode::Constant(ty, formula) => {
                    let lane = self.compile_time_formula(formula);
                    self.splat(lane, ty)
                }
                NewNode::Operation { form, flags, ref args } => {
                    let args = args.iter().map(|&arg| self.rewrite_value(arg, &new_values)).collect();
                    self.new_node(form, flags, args)
                }
            };
            new_values.push(value);
        }
        self.rewrite_value(rewrite.result, &new_values)
    }

    fn rewrite_value(&self, value: RewriteValue, new_values: &[SymbolicValue]) -> SymbolicValue {
        match value {
            RewriteValue::Variable(variable) => self.variable(variable),
            RewriteValue::New(index) => new_values[index],
        }
    }

    /// In a result, the nodes that turn poison into bits must be right whichever bits those are.
    fn new_node(&mut self, form: usize, flags: u16, mut args: Vec<SymbolicValue>) -> SymbolicValue {
        let types = &self.model.forms[form];
        match self.model.node_of(form).name.as_str() {
            "freeze" => args[0] = self.arbitrary_if_poison(args[0]),
            "view" if types.result.bits() > types.params[0].bits() => args[0] = self.freeze_poison_lanes(args[0]),
            _ => {}
        }
        self.node(form, NodeFlags::Exactly(flags), &args)
    }

    fn arbitrary_if_poison(&mut self, value: SymbolicValue) -> SymbolicValue {
        let (Some(bits), None) = (value.bits, value.shape) else { return value };
        let arbitrary = self.terms.arbitrary(self.terms.bits(bits));
        SymbolicValue { bits: Some(self.terms.apply(Prim::If, &[value.poison, arbitrary, bits])), ..value }
    }

    /// Nothing is known of the wider lanes of a view, so a poison lane there is only some bits among those of others.
    fn freeze_poison_lanes(&mut self, value: SymbolicValue) -> SymbolicValue {
        let Some(bits) = value.bits else { return value };
        let width = self.terms.bits(bits);
        let has_poison_mask = self.terms.bits(value.poison) == width;
        if !has_poison_mask {
            return value;
        }
        // The bits of a variable are arbitrary already.
        let noise = if value.variable.is_some() { self.terms.constant(0, width) } else { self.terms.arbitrary(width) };
        let noise = self.terms.and(noise, value.poison);
        SymbolicValue { bits: Some(self.terms.apply(Prim::Xor, &[bits, noise])), poison: self.never(), ..value }
    }
}
