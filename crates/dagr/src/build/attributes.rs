//! What is said of a function for the optimizer and the code generator.

use dagr_ir::{self as ir, FactFlags, FunctionFlags, FunctionHints, MemoryEffects, ModRef, ParamAttributes, fail};

use super::{Attribute, Global, ModuleBuilder, PointerPromise, alignment, as_function};

impl ModuleBuilder {
    /// Says something of a function. It holds for the calls that are made afterwards.
    pub fn add_attribute(&mut self, function: Global, attribute: Attribute) {
        let (none, any) = (ModRef::empty(), ModRef::all());
        let has_pointers_of_ours = self.passes_aggregates(function);
        // A struct that C passes in memory comes by a pointer that the user does not see.
        let only = |effect| MemoryEffects::new(if has_pointers_of_ours { any } else { effect }, effect, effect);
        self.change("add_attribute", function, |global| {
            let ir::FunctionAttributes { flags, hints, memory, .. } = &mut as_function(global)?.attributes;
            match attribute {
                Attribute::NoReturn => *flags |= FunctionFlags::NO_RETURN,
                Attribute::NoUnwind => *flags |= FunctionFlags::NO_UNWIND,
                Attribute::ReturnsTwice => *flags |= FunctionFlags::RETURNS_TWICE,
                Attribute::Cold => *flags |= FunctionFlags::COLD,
                Attribute::OptimizeForSize => *flags |= FunctionFlags::PREFERS_SIZE,
                Attribute::Hot => *hints |= FunctionHints::HOT,
                Attribute::AlwaysInline => *hints |= FunctionHints::ALWAYS_INLINE,
                Attribute::InlineHint => *hints |= FunctionHints::INLINE_HINT,
                Attribute::NoInline => *hints |= FunctionHints::NO_INLINE,
                Attribute::WillReturn => *hints |= FunctionHints::WILL_RETURN,
                Attribute::NoMemory => *memory = *memory & only(none),
                Attribute::ReadOnly => *memory = *memory & only(ModRef::READ),
                Attribute::ArgumentMemoryOnly => *memory = *memory & MemoryEffects::new(any, none, none),
            }
            if hints.contains(FunctionHints::ALWAYS_INLINE | FunctionHints::NO_INLINE) {
                fail!(0, "a function cannot be inlined both always and never");
            }
            Ok(())
        });
    }

    /// Promises something of a parameter that is a pointer.
    pub fn promise_of_param(&mut self, function: Global, index: usize, promise: PointerPromise) {
        self.attempt("promise_of_param", |this| {
            let id = this.global(function)?;
            let params = as_function(&mut this.ir.globals[id])?.params;
            let plan = this.c_signatures.get(&id).map(|signature| this.plan(signature, &[])).transpose()?.flatten();
            let position = plan.map_or(Some(index), |plan| plan.position_of(index));
            let (_, types, _) = this.ir.types.signature(this.ir.globals[id].ty).expect("it is a function");
            let Some(position) = position.filter(|&position| types.get(position) == Some(&ir::Type::PTR)) else {
                fail!(0, "parameter {index} is no pointer");
            };
            add_promise(&mut this.ir.params[params.range()][position], promise)
        });
    }

    /// Promises something of a result that is a pointer.
    pub fn promise_of_result(&mut self, function: Global, promise: PointerPromise) {
        self.attempt("promise_of_result", |this| {
            let id = this.global(function)?;
            let result = this.ir.types.signature(this.ir.globals[id].ty).map(|(result, ..)| result);
            if result != Some(ir::Type::PTR) || matches!(promise, PointerPromise::NoCapture | PointerPromise::ReadOnly)
            {
                fail!(0, "{promise:?} means nothing for that result");
            }
            add_promise(&mut as_function(&mut this.ir.globals[id])?.result, promise)
        });
    }

    fn passes_aggregates(&self, function: Global) -> bool {
        self.c_signatures.get(&function.id).is_some_and(|signature| matches!(self.plan(signature, &[]), Ok(Some(_))))
    }
}

fn add_promise(attributes: &mut ParamAttributes, promise: PointerPromise) -> ir::Result<()> {
    let facts = &mut attributes.facts;
    match promise {
        PointerPromise::NoAlias => facts.flags |= FactFlags::NO_ALIAS,
        PointerPromise::NonNull => facts.flags |= FactFlags::NON_NULL,
        PointerPromise::NoCapture => facts.flags |= FactFlags::NO_CAPTURE | FactFlags::NO_PROVENANCE_CAPTURE,
        PointerPromise::ReadOnly => facts.flags |= FactFlags::NO_WRITE,
        PointerPromise::Dereferenceable(bytes) => facts.dereferenceable = facts.dereferenceable.max(bytes),
        PointerPromise::Aligned(bytes) => attributes.align = Some(alignment(bytes)?),
    }
    Ok(())
}
