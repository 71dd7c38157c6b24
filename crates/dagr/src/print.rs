//! Prints a module as the IR that code generation would start from.

use dagr_ir::{self as ir, Body, Cfg, GlobalId, ModulePrinter, Reader, Verifier};
use dagr_optimize::Optimized;

use crate::job::FileType;
use crate::{Module, Options, Result, optimizer};

impl Module<'_> {
    /// Its IR as text that LLVM 22 accepts, after the [optimizer](Options::optimize_ir) if the options ask for that.
    ///
    /// Debug information is left out, with a warning, and so are the hints that dagr has no use for.
    pub fn optimized_text(&self, options: &Options) -> Result<String> {
        if self.ir.has_debug_info() {
            (options.on_warning)("the IR is printed without its debug information");
        }
        if !optimizer::is_wanted(self, options, FileType::Assembly) {
            return self.print(None);
        }
        let (module, optimized) = optimizer::run(self, options, FileType::Assembly, None)?;
        module.print(Some(&optimized))
    }

    fn print(&self, optimized: Option<&Optimized>) -> Result<String> {
        let mut printer = ModulePrinter::new(&self.ir);
        let mut reader = Reader::with_hints();
        for (id, _) in self.ir.globals.iter().filter(|(_, global)| global.is_emitted()) {
            match optimized.and_then(|optimized| optimized.bodies[id].as_deref()) {
                Some(body) => printer.add_function(id, body),
                None => add_as_read(&self.ir, id, &mut reader, &mut printer)
                    .map_err(|error| self.locate_in_global(id, &error))?,
            }
        }
        printer.finish().map_err(|error| self.locate(error))
    }
}

fn add_as_read<'a>(
    module: &ir::Module<'a>,
    id: GlobalId,
    reader: &mut Reader<'a>,
    printer: &mut ModulePrinter,
) -> ir::Result<()> {
    let mut body = Body::default();
    if module.globals[id].function().is_some() {
        reader.function(module, id, &mut body)?;
        Verifier::default().function(module, id, &body, &mut Cfg::default())?;
        printer.add_function(id, &body);
    } else {
        let initializer = reader.initializer(module, id, &mut body)?;
        Verifier::initializer(module, &body)?;
        printer.add_variable(id, &body, initializer);
    }
    Ok(())
}
