//! The vendor's intrinsics, each of which is an instruction whose description names it.

use dagr_ir::{self as ir, Result, Type};
use dagr_machine::{Opcode, OperandInfo, RegInfo, Traits};

use super::Pass;
use crate::legalize::types::Values;
use crate::{Op, Part, Parts, Ty, Value};

fn is_def(info: &OperandInfo) -> Option<&RegInfo> {
    if let OperandInfo::Reg(info) = info { Some(info).filter(|info| info.role.is_def()) } else { None }
}

impl Pass<'_> {
    pub(super) fn vendor_intrinsic(&mut self, value: ir::Value, callee: &ir::Global, args: &[ir::Value]) -> Result<()> {
        let (facts, ty, name) = (self.graph.facts, self.body[value].ty, callee.display_name());
        let stem = name.strip_prefix("llvm.").unwrap_or_default();
        let half = self.graph.target.intrinsic_on_half(stem);
        let named = facts.intrinsics.iter().filter(|entry| entry.0 == half.as_deref().unwrap_or(stem));
        let (opcodes, features) = (named.map(|entry| entry.1).collect::<Vec<_>>(), self.graph.function.features);
        let Some(&last) = opcodes.last() else { return Err(self.unsupported(format_args!("the intrinsic `{name}`"))) };
        if let Some(missing) = (facts.isa.inst(last).needs.0 & !features.0).checked_ilog2() {
            let feature = facts.isa.features[missing as usize].0;
            ir::fail!(self.graph.origin, "`{name}` needs the target feature `{feature}`, which this function lacks");
        }
        let (mut results, mut given) = (Parts::new(), Parts::new());
        if ty != Type::VOID {
            self.carriers(ty, Default::default(), &mut results)?;
        }
        args.iter().try_for_each(|&arg| self.send(arg, Default::default(), &mut given))?;
        let is_made = match &mut results[..] {
            results if half.is_none() => self.first_that_fits(&opcodes, given.iter(), results),
            results @ [_, _] => results.chunks_mut(1).zip(0..).all(|(result, index)| {
                // Both halves get what is not in halves itself, such as the count of a shift.
                let own = given.iter().filter(|part| part.ty != Ty::V256 || part.index == index);
                self.first_that_fits(&opcodes, own, result)
            }),
            _ => false,
        };
        if !is_made {
            ir::fail!(self.graph.origin, "`{name}` takes other arguments");
        }
        if results.is_empty() { Ok(()) } else { self.receive(value, &mut &results[..]) }
    }

    /// Gives the results their values, by the first instruction that the features allow and that the arguments fit.
    fn first_that_fits<'a>(
        &mut self,
        opcodes: &[Opcode],
        given: impl Iterator<Item = &'a Part>,
        results: &mut [Part],
    ) -> bool {
        let (isa, features) = (self.graph.facts.isa, self.graph.function.features);
        let given: Values = given.map(|part| part.value).collect();
        for &opcode in opcodes.iter().filter(|&&opcode| features.includes(isa.inst(opcode).needs)) {
            let info = isa.inst(opcode);
            let defs: Vec<_> = info.operands.iter().filter_map(is_def).collect();
            let fit =
                results.len() <= defs.len() && results.iter().zip(&defs).all(|(part, def)| self.fits(def, part.ty));
            let Some(operands) = self.operands_for(opcode, &given).filter(|_| fit) else { continue };
            // What it defines beyond the results is scratch.
            let scratch = defs[results.len()..].iter().map(|def| Ty::of_bytes((def.bits / 8).into()));
            let types: Vec<_> = results.iter().map(|part| part.ty).chain(scratch).collect();
            let values = match results[..] {
                [result] if !info.traits.intersects(Traits::EFFECT | Traits::LOADS | Traits::STORES) => {
                    smallvec::smallvec![self.graph.compute(opcode, result.ty, &operands)]
                }
                _ => self.graph.instruction(opcode, &operands, &types),
            };
            results.iter_mut().zip(values).for_each(|(part, value)| part.value = value);
            return true;
        }
        false
    }

    fn fits(&self, info: &RegInfo, ty: Ty) -> bool {
        info.class == self.graph.tables.classes[ty as usize] && (info.bits > 128) == (ty == Ty::V256)
    }

    /// A word may stand for a vector that has it in its low 64 bits, as the count of a shift does.
    fn operands_for(&mut self, opcode: Opcode, given: &[Value]) -> Option<Values> {
        let (info, target) = (self.graph.facts.isa.inst(opcode), self.graph.target);
        let is_held = |number| number < 256 && target.holds_immediate(opcode, number);
        let (mut operands, mut uses) = (Values::new(), info.operands.iter().filter(|it| is_def(it).is_none()));
        for &value in given {
            operands.push(match (uses.next()?, self.graph.ty(value)) {
                (OperandInfo::Reg(info), ty) if self.fits(info, ty) => {
                    if info.is_base {
                        uses.nth(self.graph.facts.address_fields - 2);
                    }
                    value
                }
                (OperandInfo::Reg(info), Ty::I32) if self.fits(info, Ty::V128) => {
                    let word = self.graph.resize(Op::ZEXT, value, Ty::I64);
                    self.graph.scalar_to_vector(word)
                }
                (OperandInfo::Imm, ty) if ty.is_int() && is_held(self.graph.as_constant(value)?) => value,
                _ => return None,
            });
        }
        uses.next().is_none().then_some(operands)
    }
}
