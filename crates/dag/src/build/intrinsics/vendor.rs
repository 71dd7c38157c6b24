//! Target-specific intrinsics. Each is an instruction whose description names the intrinsic.

use dagr_ir::{self as ir, Result, Type};
use dagr_machine::{Opcode, OperandInfo, RegInfo, Traits};

use crate::build::builder::FunctionBuilder;
use crate::{Op, Part, Parts, Ty, Value, Values};

fn as_def(operand: &OperandInfo) -> Option<&RegInfo> {
    match operand {
        OperandInfo::Reg(register) if register.role.is_def() => Some(register),
        _ => None,
    }
}

impl FunctionBuilder<'_> {
    pub(super) fn visit_vendor_intrinsic(
        &mut self,
        inst: ir::Value,
        callee: &ir::Global,
        args: &[ir::Value],
    ) -> Result<()> {
        let name = callee.display_name();
        let stem = name.strip_prefix("llvm.").unwrap_or_default();
        // An intrinsic on vectors of two registers is another intrinsic on each half.
        let on_half = self.graph.target.isa.intrinsic_on_half(stem);
        let opcodes = self.vendor_opcodes(&name, on_half.as_deref().unwrap_or(stem))?;

        let ty = self.body[inst].ty;
        let mut results = Parts::new();
        if ty != Type::VOID {
            self.append_empty_parts(ty, Default::default(), &mut results)?;
        }
        let mut inputs = Parts::new();
        for &arg in args {
            self.split_into_parts(arg, Default::default(), &mut inputs)?;
        }
        let is_emitted = if on_half.is_some() {
            self.emit_on_halves(&opcodes, &inputs, &mut results)
        } else {
            self.emit_first_match(&opcodes, &inputs, &mut results)
        };
        if !is_emitted {
            ir::fail!(self.graph.origin, "`{name}` takes other arguments");
        }
        if !results.is_empty() {
            self.define_from_parts(inst, &mut &results[..])?;
        }
        Ok(())
    }

    /// The instructions whose descriptions name `stem`. The function must have the features of the last.
    fn vendor_opcodes(&self, name: &str, stem: &str) -> Result<Vec<Opcode>> {
        let named = self.graph.facts.intrinsics.iter().filter(|&&(intrinsic, _)| intrinsic == stem);
        let opcodes: Vec<_> = named.map(|&(_, opcode)| opcode).collect();
        let Some(&last) = opcodes.last() else { return Err(self.unsupported(format_args!("the intrinsic `{name}`"))) };
        let isa = self.graph.facts.isa;
        let missing_features = isa.inst(last).needs.0 & !self.graph.function.features.0;
        if let Some(index) = missing_features.checked_ilog2() {
            let (feature, ..) = isa.features[index as usize];
            ir::fail!(self.graph.origin, "`{name}` needs the target feature `{feature}`, which this function lacks");
        }
        Ok(opcodes)
    }

    fn emit_on_halves(&mut self, opcodes: &[Opcode], inputs: &[Part], results: &mut [Part]) -> bool {
        if results.len() != 2 {
            return false;
        }
        for (half, result) in (0..).zip(results.chunks_mut(1)) {
            // Both halves get what is not in halves itself, such as the count of a shift.
            let inputs: Parts =
                inputs.iter().copied().filter(|part| part.ty != Ty::V256 || part.index == half).collect();
            if !self.emit_first_match(opcodes, &inputs, result) {
                return false;
            }
        }
        true
    }

    /// Emits the first instruction that the features allow and that the inputs fit, and gives the results their values.
    fn emit_first_match(&mut self, opcodes: &[Opcode], inputs: &[Part], results: &mut [Part]) -> bool {
        let isa = self.graph.facts.isa;
        for &opcode in opcodes {
            let info = isa.inst(opcode);
            if !self.graph.function.features.includes(info.needs) {
                continue;
            }
            let Some(operands) = self.match_operands(opcode, inputs) else { continue };
            let defs: Vec<_> = info.operands.iter().filter_map(as_def).collect();
            let results_fit = results.len() <= defs.len()
                && results.iter().zip(&defs).all(|(part, def)| self.register_holds(def, part.ty));
            if !results_fit {
                continue;
            }
            let is_pure = !info.traits.intersects(Traits::EFFECT | Traits::LOADS | Traits::STORES);
            if is_pure && let [result] = results {
                result.value = self.graph.compute(opcode, result.ty, &operands);
                return true;
            }
            // What it defines beyond the results is scratch.
            let scratch = defs[results.len()..].iter().map(|def| Ty::of_bytes((def.bits / 8).into()));
            let types: Vec<_> = results.iter().map(|part| part.ty).chain(scratch).collect();
            for (part, value) in results.iter_mut().zip(self.graph.instruction(opcode, &operands, &types)) {
                part.value = value;
            }
            return true;
        }
        false
    }

    fn register_holds(&self, register: &RegInfo, ty: Ty) -> bool {
        let is_wide = u32::from(register.bits) > Ty::V128.bits();
        register.class == self.graph.tables.classes[ty as usize] && is_wide == (ty == Ty::V256)
    }

    /// The instruction's input operands, or `None` if the inputs do not fit it.
    fn match_operands(&mut self, opcode: Opcode, inputs: &[Part]) -> Option<Values> {
        let info = self.graph.facts.isa.inst(opcode);
        let mut expected = info.operands.iter().filter(|operand| as_def(operand).is_none());
        let mut operands = Values::new();
        for &Part { value, .. } in inputs {
            operands.push(match (expected.next()?, self.graph.ty(value)) {
                (OperandInfo::Reg(register), ty) if self.register_holds(register, ty) => {
                    // A pointer is the base of an address, whose other fields stay empty.
                    if register.is_base {
                        for _ in 1..self.graph.facts.address_fields {
                            expected.next();
                        }
                    }
                    value
                }
                // An `i32` may stand for a vector that has it in its low 64 bits, as the count of a shift does.
                (OperandInfo::Reg(register), Ty::I32) if self.register_holds(register, Ty::V128) => {
                    let word = self.graph.resize(Op::ZEXT, value, Ty::I64);
                    self.graph.scalar_to_vector(word)
                }
                (OperandInfo::Imm, ty) if ty.is_int() && self.is_valid_immediate(opcode, value) => value,
                _ => return None,
            });
        }
        if expected.next().is_none() { Some(operands) } else { None }
    }

    fn is_valid_immediate(&self, opcode: Opcode, value: Value) -> bool {
        let Some(number) = self.graph.as_constant(value) else { return false };
        number <= u8::MAX.into() && self.graph.target.isa.holds_immediate(opcode, number)
    }
}
