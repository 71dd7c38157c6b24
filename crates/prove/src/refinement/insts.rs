//! The symbolic execution of machine instructions: the result of a selection rule.

use dagr_describe::{Arg, Compound, Field, FieldKind, SelectedInst, Selection, Ty};
use dagr_formula::{Prim, TermId};
use rustc_hash::FxHashMap;

use super::lanes::Lane;
use super::translator::{Instance, NodeFlags, Translator};
use super::value::{LaneResult, Operand, SymbolicValue};

const NO_FLAGS: NodeFlags = NodeFlags::Exactly(0);

/// What an instruction left in its registers and in the condition flags.
struct InstResults {
    /// The value of each field that it defines.
    registers: FxHashMap<usize, SymbolicValue>,
    flags: Option<TermId>,
}

impl Translator<'_> {
    /// `compound` is the operand that the rule selects, if it selects one.
    pub fn selection(&mut self, selection: &Selection, compound: Option<usize>) -> SymbolicValue {
        let mut earlier = Vec::new();
        for selected in &selection.insts {
            let results = self.inst(selected, &earlier);
            earlier.push(results);
        }
        if let Some(compound) = compound {
            let compound = &self.model.compounds[compound];
            let fields = self.fields(&compound.fields, &selection.results, &earlier);
            let bits = self.compound_value(compound, &fields);
            return self.defined_value(bits, self.case.ty);
        }
        match selection.results[..] {
            [result] => self.field(result, self.case.ty.bits(), &earlier),
            _ => SymbolicValue::new(None, self.never(), Ty::Void),
        }
    }

    fn inst(&mut self, selected: &SelectedInst, earlier: &[InstResults]) -> InstResults {
        let inst = &self.model.insts[selected.inst];
        let fields = self.fields(&inst.fields, &selected.args, earlier);
        let uses = fields.iter().zip(&inst.fields).filter(|(_, declared)| !declared.is_def());
        let uses: Vec<_> = uses.map(|(&operand, _)| operand).collect();
        let result_type = inst.outputs.first().map_or(Ty::Void, |output| fields[output.field].ty);

        let mut lanes_of_outputs = vec![Vec::new(); inst.outputs.len()];
        let mut flags = None;
        for lane in self.lanes.visible_lanes(&uses, result_type) {
            let instance = &mut Instance::new(&fields, lane, NO_FLAGS);
            for (output, lanes) in inst.outputs.iter().zip(&mut lanes_of_outputs) {
                lanes.push(LaneResult { bits: Some(self.instantiate(instance, output.value)), poison: self.never() });
            }
            flags = inst.flags.map(|formula| self.instantiate(instance, formula));
            self.add_effect(instance, inst.effect.as_ref());
            self.add_trap(instance, inst.traps);
        }

        let mut registers = FxHashMap::default();
        for (output, lanes) in inst.outputs.iter().zip(lanes_of_outputs) {
            registers.insert(output.field, self.lanes.assemble(self.terms, fields[output.field].ty, &lanes, &uses));
        }
        InstResults { registers, flags }
    }

    /// Gives an operand for each of the declared fields.
    fn fields(&mut self, declared: &[Field], args: &[Arg], earlier: &[InstResults]) -> Vec<Operand> {
        let mut fields = Vec::new();
        for &arg in args {
            if let Arg::Compound { compound, variable } = arg {
                fields.extend(self.selected_compound(compound, variable));
            } else {
                let field = &declared[fields.len()];
                let bits = self.model.field_bits(field);
                fields
                    .push(Operand { value: self.field(arg, bits, earlier), ty: field.vector.unwrap_or(Ty::Int(bits)) });
            }
        }
        fields
    }

    /// Other rules select a compound operand, so it may have any fields that give it the variable's value.
    fn selected_compound(&mut self, compound: usize, variable: u32) -> Vec<Operand> {
        let compound = &self.model.compounds[compound];
        let fields: Vec<_> = compound.fields.iter().map(|field| self.arbitrary_field(field)).collect();
        let value = self.compound_value(compound, &fields);
        self.premises.push(self.terms.equal(value, self.variable_bits(variable)));
        fields
    }

    /// An immediate is in its range, but a symbol in its place can have any value.
    fn arbitrary_field(&mut self, field: &Field) -> Operand {
        let width = self.model.field_bits(field);
        let bits = match field.kind {
            FieldKind::Immediate { is_signed, bits } if !field.allows("symbol") => {
                let encoded = self.terms.arbitrary(bits);
                self.terms.resize(if is_signed { Prim::SExt } else { Prim::ZExt }, encoded, width)
            }
            _ => self.terms.arbitrary(width),
        };
        Operand { value: self.defined_value(bits, Ty::Int(width)), ty: Ty::Int(width) }
    }

    fn compound_value(&mut self, compound: &Compound, fields: &[Operand]) -> TermId {
        self.instantiate(&mut Instance::new(fields, Lane::SCALAR, NO_FLAGS), compound.value)
    }

    fn field(&mut self, arg: Arg, width: u32, earlier: &[InstResults]) -> SymbolicValue {
        let bits = match arg {
            Arg::Value(variable) | Arg::Symbol(variable) => {
                // A register holds some bits even where its value is poison.
                return SymbolicValue { poison: self.never(), ..self.variable(variable) };
            }
            Arg::Output { inst, field } => return earlier[inst].registers[&field],
            Arg::None | Arg::Def => self.terms.constant(0, width),
            Arg::Flags { inst } => earlier[inst].flags.expect("the model has checked that it writes the flags"),
            Arg::Acquires | Arg::Releases => self.terms.arbitrary(width),
            Arg::Immediate(formula) => self.compile_time_formula(formula),
            Arg::ConstantPool { variable, bytes } => self.constant_pool_address(variable, bytes, width),
            Arg::Compound { .. } => unreachable!("a compound covers several fields"),
        };
        self.defined_value(bits, Ty::Int(width))
    }

    /// Gives an arbitrary address, with the premise that the variable's value is stored there.
    fn constant_pool_address(&mut self, variable: u32, bytes: u32, width: u32) -> TermId {
        let field = *self.pool_addresses.entry((variable, bytes)).or_insert_with(|| self.terms.arbitrary(width));
        let address = self.terms.resize(Prim::ZExt, field, self.model.pointer_bits);
        let declared = &self.case.variables[variable as usize];
        let visible = self.variable_bits(variable);
        let visible_type = Ty::Int(self.terms.bits(visible));
        if declared.ty.is_vector() {
            self.assume_in_pool(address, visible_type.vector_of_size(declared.ty.size()), visible);
        }
        // A constant is a scalar or a splat, so what the proof sees of it is also at the start.
        if declared.is_constant {
            self.assume_in_pool(address, visible_type, visible);
        }
        field
    }

    fn assume_in_pool(&mut self, address: TermId, ty: Ty, value: TermId) {
        let read = self.terms.read_lane(address, ty);
        self.premises.push(self.terms.equal(read, value));
        self.pool_reads.push(read);
    }
}
