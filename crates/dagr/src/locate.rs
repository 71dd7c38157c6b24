//! Turns the offset that an error has in the input into what a user knows: a function, and a line of the source.

use dagr_ir::{self as ir, Body, GlobalId, Key, NodeId, Reader};

use crate::error::printable;
use crate::{Error, Module, SourceLine};

impl Module<'_> {
    /// Locates an error that may be anywhere in the input.
    pub(crate) fn locate(&self, error: ir::Error) -> Error {
        match function_at(&self.ir, error.offset()) {
            Some(id) => self.locate_in_global(id, &error),
            None => Error::of_input(self.input, &error),
        }
    }

    /// Locates an error in the definition of a global.
    pub(crate) fn locate_in_global(&self, id: GlobalId, error: &ir::Error) -> Error {
        in_global(&self.ir, self.input, id, error)
    }
}

fn function_at(module: &ir::Module, offset: usize) -> Option<GlobalId> {
    // The offsets of a module that was built start anew in each function.
    if module.is_built() {
        return None;
    }
    let has_offset = |global: &ir::Global| global.definition.is_some_and(|span| span.range().contains(&offset));
    let found = module.globals.iter().find(|(_, global)| global.function().is_some() && has_offset(global));
    found.map(|(id, _)| id)
}

/// Where there is no text to point at, a message names its global, and in a function that was built, its instruction.
pub(crate) fn in_global(module: &ir::Module, input: &[u8], id: GlobalId, error: &ir::Error) -> Error {
    let global = &module.globals[id];
    let offset = error.offset() as u32;
    let mut located = Error::of_input(input, error);
    if module.is_bitcode() || module.is_built() {
        let instruction = built_instruction(module, id, offset).map(|text| format!(", `{text}`"));
        located.introduce(&format!("in @{}{}", global.display_name(), instruction.unwrap_or_default()));
    }
    if global.function().is_some() {
        // The instruction may be from a function that has been inlined.
        let owner = function_at(module, error.offset()).unwrap_or(id);
        located.set_function(&global.name, source_line(module, owner, offset));
    }
    located
}

fn built_instruction(module: &ir::Module, id: GlobalId, offset: u32) -> Option<String> {
    module.globals[id].function()?;
    let lines = module.print_function(id, module.built_body(id)?);
    let line = lines.iter().find(|line| line.at == Some(offset))?;
    Some(line.text.trim().to_owned())
}

/// The source line of the instruction at an offset, or else that of the function.
fn source_line(module: &ir::Module, id: GlobalId, offset: u32) -> Option<SourceLine> {
    if !module.has_debug_info() || module.globals[id].definition.is_none() {
        return None;
    }
    // Errors are rare, so the body is read again rather than kept.
    let mut body = Body::default();
    Reader::default().function(module, id, &mut body).ok()?;
    match body.debug.location(offset) {
        Some(location) if location.line != 0 => {
            Some(SourceLine { file: file_of(module, location.scope)?, line: location.line, column: location.column })
        }
        _ => line_of_function(module, body.debug.subprogram?),
    }
}

pub(crate) fn line_of_function(module: &ir::Module, subprogram: NodeId) -> Option<SourceLine> {
    let line = module.node(subprogram).ok()?.number(Key::Line) as u32;
    Some(SourceLine { file: file_of(module, subprogram)?, line, column: 0 })
}

fn file_of(module: &ir::Module, scope: NodeId) -> Option<String> {
    let file = module.node(scope).ok()?.link(Key::File)?;
    Some(printable(&module.text(module.node(file).ok()?.field(Key::Name))))
}
