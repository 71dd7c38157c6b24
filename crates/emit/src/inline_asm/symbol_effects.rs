//! Finds the assembly that may change what the module's symbols mean. Only an assembler that sees the whole module can
//! honour that, so the object cannot be written directly.

use dagr_ir::Module;

use super::lexer::words;
use super::markers::user_text;

const BINDING_DIRECTIVES: &str =
    ".set .equ .equiv .eqv .symver .weak .weakref .hidden .protected .internal .local .comm .lcomm .include";

/// Whether the module-level assembly may change what the rest of the module means.
pub fn needs_whole_assembly(module: &Module) -> bool {
    module.assembly.iter().any(|(text, _)| {
        words(text).any(|word| match module.global_named(word) {
            Some(id) => module.globals[id].is_emitted() || binds_symbols(text),
            None => matches!(word, b".symver" | b".weak" | b".weakref" | b".set" | b".equ" | b".include"),
        })
    })
}

/// The same, for the inline assembly in a printed function.
pub fn changes_symbols(module: &Module, printed: &str) -> bool {
    let text = user_text(printed).collect::<Vec<_>>().join("\n").into_bytes();
    let globals: Vec<_> = words(&text).filter_map(|word| module.global_named(word)).collect();
    if !globals.is_empty() && binds_symbols(&text) {
        return true;
    }
    let exports_symbols = words(&text).any(|word| matches!(word, b".globl" | b".global"));
    exports_symbols && globals.iter().any(|&id| module.globals[id].is_emitted())
}

/// Whether assembly may give a symbol another value or binding.
fn binds_symbols(text: &[u8]) -> bool {
    let is_binding = |word: &[u8]| BINDING_DIRECTIVES.split(' ').any(|directive| directive.as_bytes() == word);
    text.contains(&b'=') || words(text).any(is_binding)
}
