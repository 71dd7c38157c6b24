//! Libcalls: calls of the run-time library, in the C convention.

use dagr_ir::Type;
use dagr_machine::{Libcall, Symbol};

use super::{CallLowering, CallSite};
use crate::graph::{Op, Ty, Value, Values};
use crate::legalize::types::Number;
use crate::{Callee, Part, Parts, Signature};

impl CallLowering<'_, '_> {
    /// A libcall that takes words, and whose result is not wanted.
    pub fn libcall(&mut self, function: Libcall, args: &[Value]) {
        let args = args.iter().map(|&value| Part::new(value, self.graph.ty(value))).collect();
        self.libcall_with_parts(function, args, &mut []);
    }

    /// A libcall on scalars of any type. An `i32` is signed.
    pub fn typed_libcall(&mut self, function: Libcall, args: &[(Type, Number)], result: Type) -> Number {
        let has_fp128 = result == Type::FP128 || args.iter().any(|&(ty, _)| ty == Type::FP128);
        if has_fp128 && self.graph.abi_facts.fp128_libcall_mode.is_none() {
            let origin = self.graph.origin;
            self.graph.state.missing_fp128_libcall.get_or_insert(origin);
        }
        let mut arg_parts = Parts::new();
        for (ty, number) in args {
            let member = self.graph.member(*ty).expect("it is a number");
            let values = self.split_value(&member, &number.words);
            for (part, value) in self.graph.argument_parts(&member).zip(values) {
                arg_parts.push(Part { value, ..part });
            }
        }
        for part in &mut arg_parts {
            if part.ty == Ty::I32 {
                part.ty = self.graph.abi_facts.extended_type;
                part.value = self.graph.resize(Op::SEXT, part.value, part.ty);
            }
        }
        let member = self.graph.member(result).expect("it is a number");
        let mut result_parts: Parts = self.graph.argument_parts(&member).collect();
        self.libcall_with_parts(function, arg_parts, &mut result_parts);

        let registers: Values = result_parts.iter().map(|part| part.value).collect();
        let mut words = Values::new();
        self.join_value(&member, &registers, &mut words);
        Number { bits: result.bits(), words: words[..].into() }
    }

    /// Calls the variant of a function of libm that suits the format of its first argument. `double` is the variant for
    /// double precision.
    pub fn math_libcall(&mut self, double: Libcall, args: &[(Type, Number)], result: Type) -> Number {
        // The variants are numbered in this order.
        let (format, _) = args[0];
        let number = match format {
            Type::FLOAT => double.0 - 1,
            Type::DOUBLE => double.0,
            _ if format == self.graph.abi_facts.long_double => double.0 + 1,
            _ => double.0 + 2,
        };
        self.typed_libcall(Libcall(number), args, result)
    }

    /// The parts have no places yet.
    fn libcall_with_parts(&mut self, function: Libcall, args: Parts, results: &mut [Part]) {
        self.graph.state.has_libcall = true;
        let callee = self.libcall_callee(Symbol::Libcall(function));
        self.call_in_c_convention(callee, args, results);
    }

    /// `None` if a direct call reaches the function.
    #[inline]
    pub fn far_callee(&mut self, symbol: Symbol, is_local: bool) -> Option<Callee> {
        let abi = self.graph.target.abi;
        if !self.graph.options.is_far || !abi.has_far_calls() {
            return None;
        }
        Some(Callee::Indirect(abi.far_address(self.graph, symbol, is_local)))
    }

    fn libcall_callee(&mut self, symbol: Symbol) -> Callee {
        let target = self.graph.target;
        if let Some(callee) = self.far_callee(symbol, self.graph.options.is_static) {
            return callee;
        }
        if self.graph.options.libcalls_avoid_plt
            && let Some(callee) = target.abi.callee_through_got(self.graph, symbol)
        {
            return callee;
        }
        Callee::Direct(target.abi.callee(self.graph, symbol, None))
    }

    /// The parts have no places yet, and the results must fit in registers.
    pub fn call_in_c_convention(&mut self, callee: Callee, mut args: Parts, results: &mut [Part]) {
        let target = self.graph.target;
        let signature = Signature { features: self.graph.features, ..Signature::default() };
        let usage = target.abi.place_arguments(&mut args, signature);
        let results_fit = target.abi.place_results(results, signature);
        assert!(results_fit, "the library returns in registers");
        target.abi.add_outgoing_parts(self.graph, usage, &mut args);
        let clobbers = self.graph.abi_facts.allocatable - self.graph.usually_saved();
        self.lower_call(
            CallSite { callee, clobbers, shift: 0, stack_map: None, type_hash: None },
            &args,
            usage,
            results,
        );
    }
}
