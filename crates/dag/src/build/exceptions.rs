//! Exception handling: invokes, landing pads and `resume`, and their entries in the function's exception table.

use dagr_ir::{self as ir, Call, Result, Type};
use dagr_machine::{Block, Libcall, Symbol};

use super::builder::FunctionBuilder;
use super::calls::state::CallResult;
use crate::{Op, Part, Value};

/// The selector of a cleanup, in the exception table.
const CLEANUP_SELECTOR: i64 = 0;

impl FunctionBuilder<'_> {
    pub(super) fn visit_invoke(&mut self, block: ir::Block, inst: ir::Value, call: Call) -> Result<()> {
        let &[normal, unwind] = self.body.edges_of(block) else { unreachable!("an invoke has two edges") };
        let (callee, _) = self.callee_and_args(inst);
        match self.body[callee].op {
            ir::Op::Assembly(index) => self.visit_inline_asm(inst, self.body.assembly[index as usize], call, true)?,
            ir::Op::Global(id) if *self.module.globals[id].name == *b"llvm.donothing" => {
                self.graph.inline_asm(Default::default(), Default::default(), Default::default(), &[]);
            }
            _ => {
                let result = self.lower_call(inst, call, true)?.expect("an invoke is no tail call");
                if self.body[inst].ty != Type::VOID {
                    let successor = Block::from_u32(self.cfg.rank(normal.target));
                    self.buffers.invoke_results.insert(successor, (inst, result));
                }
            }
        }
        let action = self.action_of(self.body.insts_of(unwind.target)[0])?;
        let current = self.graph.block;
        self.graph.blocks[current].action = Some(action);
        Ok(())
    }

    /// If an invoke returns to `block`, which has just begun, defines the invoke's result.
    #[inline]
    pub(super) fn define_invoke_result(&mut self, block: Block) -> Result<()> {
        if self.buffers.invoke_results.is_empty() {
            return Ok(());
        }
        let Some((invoke, mut result)) = self.buffers.invoke_results.remove(&block) else { return Ok(()) };
        self.graph.origin = self.body[invoke].at;
        if let CallResult::InRegisters(parts) = &mut result {
            self.graph.calls().lower_live_ins(parts);
        }
        self.define_call_result(invoke, result)
    }

    /// The selector by which a landing pad recognizes a type of exception.
    pub(super) fn type_selector(&mut self, type_info: ir::Value) -> Result<i64> {
        let symbol = match (self.body.as_global(type_info), self.body[type_info].op) {
            (Some(id), _) => Some(Symbol::Global(id.as_u32())),
            (_, ir::Op::Zero) => None,
            _ => return Err(self.unsupported("an exception's type that is no global")),
        };
        Ok(self.graph.function.exception_table.selector(symbol))
    }

    /// The action in the exception table that lists a landing pad's clauses.
    fn action_of(&mut self, pad: ir::Value) -> Result<u32> {
        let ir::Op::LandingPad { is_cleanup } = self.body[pad].op else {
            return Err(self.unsupported("unwinding to one of Windows' pads"));
        };
        if let Some(&action) = self.buffers.landing_pad_actions.get(&pad) {
            return Ok(action);
        }
        let mut selectors = Vec::new();
        for &clause in self.body.operands_of(pad) {
            selectors.push(match self.module.types.member_count(self.body[clause].ty) {
                None => self.type_selector(clause)?,
                Some(count) => self.filter_selector(clause, count)?,
            });
        }
        if is_cleanup {
            selectors.push(CLEANUP_SELECTOR);
        }
        let action = self.graph.function.exception_table.action(&selectors);
        self.buffers.landing_pad_actions.insert(pad, action);
        Ok(action)
    }

    /// The selector of a `filter` clause, which is an array of `count` types.
    fn filter_selector(&mut self, clause: ir::Value, count: u64) -> Result<i64> {
        let mut allowed = Vec::new();
        for &type_info in self.body.operands_of(clause) {
            allowed.push(self.type_selector(type_info)?);
        }
        // An array of nulls has no operands.
        if allowed.is_empty() && count > 0 {
            allowed.push(self.graph.function.exception_table.selector(None));
        }
        Ok(self.graph.function.exception_table.filter(&allowed))
    }

    pub(super) fn visit_landing_pad(&mut self, inst: ir::Value) -> Result<()> {
        let types = self.scalar_part_types(self.body[inst].ty)?;
        let registers = self.graph.abi_facts.exception_registers;
        if types.len() > registers.len() || types.iter().any(|ty| !ty.is_int()) {
            return Err(self.unsupported("a landingpad that gives more than a pointer and a selector"));
        }
        let live_in = |(ty, register)| Part::in_register(Value::ENTRY, ty, register);
        let mut parts: Vec<_> = types.into_iter().zip(registers).map(live_in).collect();
        self.graph.calls().lower_live_ins(&mut parts);
        let values: Vec<_> = parts.iter().map(|part| part.value).collect();
        self.define(inst, &values);
        Ok(())
    }

    pub(super) fn visit_resume(&mut self, exception: ir::Value) -> Result<()> {
        let pointer = match self.scalar_parts(exception)?.first() {
            Some(&part) if self.graph.ty(part) == self.graph.pointer_type => part,
            _ => return Err(self.unsupported("resuming anything but a pointer and a selector")),
        };
        self.graph.calls().libcall(const { Libcall::named("_Unwind_Resume") }, &[pointer]);
        self.void_effect(Op::UNREACHABLE, &[]);
        Ok(())
    }
}
