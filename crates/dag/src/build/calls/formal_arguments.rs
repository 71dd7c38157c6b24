//! Lowers the function's own formal arguments and its returns.

use dagr_ir::{self as ir, Access, Align, Convention, ParamFlags, Result, Tail, Type};
use dagr_machine::{RegSet, Restrictions};

use super::state::{SretPointer, hidden_sret_part};
use super::swift_error;
use crate::build::builder::FunctionBuilder;
use crate::calls::registers_of;
use crate::{Part, PartPlace, Parts, Signature, Ty, Value};

/// The caller has extended each `i1` to a byte that is zero or one.
fn receive_booleans_as_bytes(parts: &mut [Part]) {
    for part in parts {
        if part.source == Type::I1 && !part.flags.contains(ParamFlags::SIGN_EXTEND) {
            part.ty = Ty::I8;
            part.flags |= ParamFlags::ZERO_EXTEND;
        }
    }
}

impl FunctionBuilder<'_> {
    pub(in crate::build) fn lower_formal_arguments(&mut self) -> Result<()> {
        let header = self.header();
        let target = self.graph.target;
        let params = self.body.params_of(ir::Block::ENTRY);
        let (result_ty, _, is_variadic) = self.module.types.signature(self.function.ty).expect("it is a function");
        let (signature, mut callee_saved) = self.signature(header.convention, is_variadic)?;
        if header.convention == Convention::X86_INTERRUPT || header.attributes.instrumentation.saves_all_registers {
            callee_saved = self.save_all_registers()?;
        }
        let results = self.result_parts(result_ty, header.result, signature)?;
        let has_hidden_sret = results.is_none();

        let mut parts = Parts::new();
        if has_hidden_sret {
            parts.push(hidden_sret_part(Value::ENTRY, self.graph.pointer_type));
        }
        let first_param = parts.len();
        for (&param, &attributes) in params.iter().zip(&self.module.params[header.params.range()]) {
            self.append_empty_parts(self.body[param].ty, attributes, &mut parts)?;
        }
        let usage = self.assign_places(&mut parts, signature)?;
        self.abi.usage = usage;
        if self.graph.abi_facts.extends_i1 {
            receive_booleans_as_bytes(&mut parts);
        }

        // A `musttail` call matters here only if it forwards unnamed arguments or overwrites those on the stack.
        let has_musttail = (is_variadic || usage.stack_bytes > 0) && self.has_musttail_call();
        let reads_varargs = is_variadic && (has_musttail || self.has_va_start());
        let may_overwrite_stack_args = has_musttail || usage.is_popped;
        let named_count = parts.len();
        target.abi.add_incoming_parts(usage, &mut parts, reads_varargs);
        self.graph.calls().lower_formal_arguments(&mut parts, !may_overwrite_stack_args);
        let result_registers = registers_of(results.as_deref().unwrap_or_default());
        if let Some(param) = swift_error::find(&mut parts) {
            callee_saved -= registers_of(&[*param]);
            self.receive_swift_error(param);
        }
        self.describe_frame(callee_saved - result_registers, registers_of(&parts));

        let (named, added) = parts.split_at_mut(named_count);
        self.abi.varargs = target.abi.save_incoming_parts(&mut self.graph, usage, named, added, reads_varargs);
        if may_overwrite_stack_args {
            let byval_on_stack = named.iter().filter(|part| part.is_copied_to_stack());
            self.abi.incoming_align = byval_on_stack.map(|part| part.align).max().unwrap_or_default();
        }
        for part in named {
            if part.flags.contains(ParamFlags::BY_VALUE) {
                self.lower_byval_param(part);
            }
        }
        if has_musttail && is_variadic {
            self.abi.forwarded_registers.extend_from_slice(added);
        }
        if let Some(sret) = parts.iter().find(|part| part.flags.contains(ParamFlags::STRUCT_RETURN)) {
            self.abi.sret = Some(SretPointer { address: sret.value, is_hidden: has_hidden_sret });
        }

        let mut remaining = &parts[first_param..];
        for &param in params {
            self.define_from_parts(param, &mut remaining)?;
        }
        Ok(())
    }

    /// For an interrupt handler, or a function that is fit for one to call. It returns the registers to preserve.
    #[cold]
    fn save_all_registers(&mut self) -> Result<RegSet> {
        let Some(all) = self.graph.target.abi.callee_saved(Convention::X86_INTERRUPT) else {
            return Err(self.unsupported("on this target, the attribute `no_caller_saved_registers`"));
        };
        let function = &mut *self.graph.function;
        function.frame.saves_wide_vectors = true;
        // No register is free for a prologue that comes later.
        function.frame.is_pinned = true;
        let has_vectors = !function.restrictions.contains(Restrictions::NO_VECTOR_REGISTERS);
        Ok(if has_vectors { all } else { all - self.graph.facts.isa.vector_registers() })
    }

    fn has_musttail_call(&self) -> bool {
        self.body.calls.iter().any(|call| call.tail == Tail::Must)
    }

    fn has_va_start(&self) -> bool {
        self.body.values.values().any(|inst| inst.op == ir::Op::Intrinsic(ir::Intrinsic::VaStart))
    }

    /// Tells the frame what the function's calling convention asks of it.
    fn describe_frame(&mut self, callee_saved: RegSet, argument_registers: RegSet) {
        let convention = self.header().convention;
        let usage = self.abi.usage;
        let frame = &mut self.graph.function.frame;
        frame.callee_saved = callee_saved;
        frame.claimed = argument_registers;
        frame.arguments = argument_registers;
        frame.popped_bytes = if usage.is_popped { usage.stack_bytes } else { 0 };
        frame.saves_wide_vectors |= convention == Convention::PRESERVE_ALL;
        frame.saves_flags = convention == Convention::COLD;
    }

    /// Copies a `byval` argument again if its place is misaligned, or if it was passed as an address: for some
    /// conventions, llc's callers then make no copy.
    fn lower_byval_param(&mut self, part: &mut Part) {
        if part.is_indirect {
            self.abi.indirect_params.push(*part);
        }
        let is_misaligned = matches!(part.place, PartPlace::Stack(offset) if Align::of(offset.into()) < part.align);
        let needs_copy = if part.is_indirect { !self.graph.abi_facts.callers_copy_indirect } else { is_misaligned };
        if needs_copy {
            part.value = self.graph.calls().copy_to_slot(part);
        }
    }

    pub(in crate::build) fn lower_return(&mut self, returned: Option<ir::Value>) -> Result<()> {
        let mut parts = Parts::new();
        if let Some(value) = returned {
            if let Some(SretPointer { address, is_hidden: true }) = self.abi.sret {
                if !self.try_store_vector(value, address, Access::default())? {
                    let scalars = self.scalar_parts(value)?;
                    self.store_parts(self.body[value].ty, &scalars, address, Access::default())?;
                }
            } else {
                self.split_into_parts(value, self.header().result, &mut parts)?;
            }
        }
        if let Some(sret) = self.abi.sret
            && parts.is_empty()
            && self.returns_sret_pointer(self.graph.function.frame.callee_saved)
        {
            parts.push(Part::new(sret.address, self.graph.pointer_type));
        }
        let fits = self.graph.target.abi.place_results(&mut parts, self.abi.usage.signature);
        assert!(fits, "it fitted on entry");
        if let Some(address) = self.abi.swift_error {
            parts.push(self.load_swift_error(address));
        }
        self.graph.calls().lower_return(&parts);
        Ok(())
    }

    /// Whether a function that preserves these registers returns the address of a result in memory.
    pub(super) fn returns_sret_pointer(&self, callee_saved: RegSet) -> bool {
        let mut pointer = [Part::new(Value::ENTRY, self.graph.pointer_type)];
        self.graph.target.abi.place_results(&mut pointer, Signature::default());
        (registers_of(&pointer) & callee_saved).is_empty()
    }
}
