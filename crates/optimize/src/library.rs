//! What the C standard says of the library's functions, which a front end's declarations of them leave out.

use dagr_ir::{Body, Call, FactFlags, FunctionFlags, FunctionHints, GlobalId, MemoryEffects, ModRef};

use crate::context::Context;

/// The name of a callee that is the library's, if its name is one of those.
pub fn library_name<'a>(cx: Context<'a>, callee: GlobalId, call: &Call) -> Option<&'a [u8]> {
    let global = &cx.module.globals[callee];
    let is_own = call.hints.contains(FunctionHints::NO_BUILTIN) && !call.hints.contains(FunctionHints::BUILTIN);
    let is_forbidden = cx.attributes().hints.contains(FunctionHints::NO_BUILTIN_CALLS);
    if global.definition.is_some() || is_own || is_forbidden { None } else { Some(&global.name) }
}

/// Adds what is known of a library function to a call of it.
pub fn add_attributes(cx: Context, callee: GlobalId, body: &mut Body, call: &mut Call) {
    let reads_arguments = MemoryEffects::new(ModRef::READ, ModRef::empty(), ModRef::empty());
    // Those that return a pointer into their first argument capture it.
    let (memory, first_uncaptured) = match library_name(cx, callee, call).unwrap_or_default() {
        b"strlen" | b"strnlen" | b"strcmp" | b"strncmp" | b"memcmp" | b"bcmp" | b"strspn" | b"strcspn" => {
            (reads_arguments, 0)
        }
        b"memchr" | b"memrchr" | b"strchr" | b"strrchr" | b"strstr" | b"strpbrk" => (reads_arguments, 1),
        b"strcpy" | b"strncpy" | b"strcat" => (MemoryEffects::new(ModRef::all(), ModRef::empty(), ModRef::empty()), 1),
        b"free" => (MemoryEffects::new(ModRef::all(), ModRef::all(), ModRef::empty()), 0),
        _ => return,
    };
    call.memory = call.memory & memory;
    call.flags |= FunctionFlags::NO_UNWIND;
    call.hints |= FunctionHints::WILL_RETURN;
    for arg in body.attributes[call.args.range()].iter_mut().skip(first_uncaptured) {
        arg.facts.flags |= FactFlags::NO_CAPTURE;
    }
}
