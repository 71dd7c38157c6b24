//! Invokes and landing pads.

use dagr_ir::{self as ir, Access, Call, Result, Type};
use dagr_machine::{Block, Libcall, Symbol};

use super::Pass;
use super::calls::Outcome;
use crate::{Op, Part, Ty, Value};

impl Pass<'_> {
    pub(super) fn invoke(&mut self, block: ir::Block, value: ir::Value, call: Call) -> Result<()> {
        let &[next, pad] = self.body.edges_of(block) else { unreachable!("an invoke has two edges") };
        match self.body[*self.body.operands_of(value).last().expect("it has a callee")].op {
            ir::Op::Assembly(index) => self.statement(value, self.body.assembly[index as usize], call, true)?,
            ir::Op::Global(id) if *self.module.globals[id].name == *b"llvm.donothing" => {
                self.graph.inline_asm(Default::default(), Default::default(), Default::default(), &[]);
            }
            _ => {
                let outcome = self.leave(value, call, true)?.expect("an invoke is no tail call");
                if self.body[value].ty != Type::VOID {
                    self.buffers.arrivals.insert(Block::from_u32(self.cfg.rank(next.target)), (value, outcome));
                }
            }
        }
        let block = self.graph.block;
        self.graph.blocks[block].action = Some(self.action(self.body.insts_of(pad.target)[0])?);
        Ok(())
    }

    /// At the start of a block that an invoke returns to.
    pub(super) fn come_back(&mut self, value: ir::Value, mut outcome: Outcome) -> Result<()> {
        self.graph.origin = self.body[value].at;
        if let Outcome::Carried(results) = &mut outcome {
            self.graph.calls().lower_live_ins(results);
        }
        self.take_result(value, outcome)
    }

    pub(super) fn selector(&mut self, ty: ir::Value) -> Result<i64> {
        let symbol = match (self.body.as_global(ty), self.body[ty].op) {
            (Some(id), _) => Some(Symbol::Global(id.as_u32())),
            (_, ir::Op::Zero) => None,
            _ => return Err(self.unsupported("an exception's type that is no global")),
        };
        Ok(self.graph.function.exception_table.selector(symbol))
    }

    fn action(&mut self, pad: ir::Value) -> Result<u32> {
        let ir::Op::LandingPad { is_cleanup } = self.body[pad].op else {
            return Err(self.unsupported("unwinding to one of Windows' pads"));
        };
        if let Some(&action) = self.buffers.actions.get(&pad) {
            return Ok(action);
        }
        let mut selectors = Vec::new();
        for &clause in self.body.operands_of(pad) {
            selectors.push(match self.module.types.member_count(self.body[clause].ty) {
                None => self.selector(clause)?,
                Some(count) => {
                    let mut allowed = self
                        .body
                        .operands_of(clause)
                        .iter()
                        .map(|&ty| self.selector(ty))
                        .collect::<Result<Vec<_>>>()?;
                    allowed.extend(
                        (allowed.is_empty() && count > 0).then(|| self.graph.function.exception_table.selector(None)),
                    );
                    self.graph.function.exception_table.filter(&allowed)
                }
            });
        }
        selectors.extend(is_cleanup.then_some(0));
        Ok(*self.buffers.actions.entry(pad).or_insert(self.graph.function.exception_table.action(&selectors)))
    }

    pub(super) fn landing_pad(&mut self, value: ir::Value) -> Result<()> {
        let types = self.part_types(self.body[value].ty)?;
        if types.len() > 2 || types.iter().any(|ty| !ty.is_int()) {
            return Err(self.unsupported("a landingpad that gives more than a pointer and a selector"));
        }
        let registers = types.into_iter().zip(self.graph.facts.exception_registers);
        let mut parts: Vec<_> = registers.map(|(ty, register)| Part::in_register(Value::ENTRY, ty, register)).collect();
        self.graph.calls().lower_live_ins(&mut parts);
        self.define(value, &parts.iter().map(|part| part.value).collect::<Vec<_>>())
    }

    pub(super) fn resume(&mut self, exception: ir::Value) -> Result<()> {
        let Some(&pointer) = self.parts(exception)?.first().filter(|&&part| self.graph.ty(part) == Ty::POINTER) else {
            return Err(self.unsupported("resuming anything but a pointer and a selector"));
        };
        self.graph.calls().libcall(const { Libcall::named("_Unwind_Resume") }, &[pointer]);
        self.graph.effect(Op::UNREACHABLE, Ty::VOID, &[], Access::default());
        Ok(())
    }
}
