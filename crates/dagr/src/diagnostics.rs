//! The errors and warnings that a module asks for, which only a function's final code can settle.

use dagr_ir::{BodyDebug, Error, Global, GlobalId, Module, Result};
use dagr_machine::{Function, Isa, Layout, Operand, Symbol, Traits};

use crate::error::printable;
use crate::locate::line_of_function;

/// A warning, before it has been traced to the source.
pub struct Finding {
    pub function: GlobalId,
    /// `None` if it is about a name that is unknown. Otherwise it is clang's name for the warning.
    pub group: Option<&'static str>,
    pub details: Error,
}

/// Whether any function has the attribute `dontcall-error` or `dontcall-warn`.
pub fn forbids_calls(module: &Module) -> bool {
    let mut functions = module.globals.values().filter_map(Global::function);
    functions.any(|function| function.attributes.error_if_called.or(function.attributes.warning_if_called).is_some())
}

/// A function whose instructions and frame are final.
pub struct CompiledFunction<'a> {
    pub module: &'a Module<'a>,
    pub id: GlobalId,
    pub function: &'a Function,
    pub debug: &'a BodyDebug,
    pub layout: &'a Layout,
    pub isa: &'a Isa,
}

impl CompiledFunction<'_> {
    /// Adds a warning for each call of a `dontcall-warn` function, and fails at the first of a `dontcall-error` one.
    pub fn check_calls(&self, findings: &mut Vec<Finding>) -> Result<()> {
        let mut calls = self.direct_calls();
        // Copies of one call are one to the user.
        calls.sort_unstable();
        calls.dedup();
        let mut first_error = None;
        for (at, callee) in calls {
            let callee = &self.module.globals[callee];
            let Some(function) = callee.function() else { continue };
            let complaint = |attribute: &str, text: u32| {
                let name = callee.display_name();
                let text = self.module.string(text);
                Error::new(at, format!("a call of `{name}`, which has the attribute `{attribute}`: {text}"))
            };
            if let Some(text) = function.attributes.warning_if_called {
                let details = complaint("warning", text);
                findings.push(Finding { function: self.id, group: Some("attribute-warning"), details });
            }
            if let Some(text) = function.attributes.error_if_called {
                first_error.get_or_insert_with(|| complaint("error", text));
            }
        }
        first_error.map_or(Ok(()), Err)
    }

    /// The offset in the input of each direct call, and its callee.
    fn direct_calls(&self) -> Vec<(u32, GlobalId)> {
        let mut calls = Vec::new();
        for &inst in self.layout.blocks().flat_map(|block| self.function.insts_of(block)) {
            let Some(Operand::Symbol(target)) = self.function.operands_of(inst).first() else { continue };
            // A conditional tail call is known only by its effect.
            let transfers = self.isa.inst(inst.opcode).traits.intersects(Traits::CALL | Traits::EXIT | Traits::EFFECT);
            if transfers && let Symbol::Global(number) = target.symbol {
                let at = self.debug.input_offset(self.function.debug_values.origin(inst.origin));
                calls.push((at.unwrap_or(self.module.globals[self.id].at), GlobalId::from_u32(number)));
            }
        }
        calls
    }

    /// Its line in a file of stack usage, which starts with the source's line if debug information gives that.
    pub fn stack_usage(&self) -> String {
        let frame = &self.function.frame;
        let place = match self.debug.subprogram.and_then(|subprogram| line_of_function(self.module, subprogram)) {
            Some(line) => format!("{}:{}", line.file, line.line),
            None => printable(self.module.source_filename.as_deref().unwrap_or_default()),
        };
        let name = printable(&self.module.globals[self.id].name);
        format!("{place}:{name}\t{}\t{}\n", frame.size, if frame.is_dynamic { "dynamic" } else { "static" })
    }

    /// Warns if the frame is larger than the attribute `warn-stack-size` allows.
    pub fn check_frame(&self, limit: u32, findings: &mut Vec<Finding>) {
        let size = self.function.frame.size;
        if size > u64::from(limit) {
            let message = format!("the stack frame takes {size} bytes, and the limit is {limit}");
            let details = Error::new(self.module.globals[self.id].at, message);
            findings.push(Finding { function: self.id, group: Some("frame-larger-than"), details });
        }
    }
}
