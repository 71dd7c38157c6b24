//! The symbol of each global: its name and its ELF type. For an alias, these depend on its aliasee.

use std::borrow::Cow;

use cranelift_entity::EntityRef;
use dagr_ir::{Bytes, Global, GlobalId, GlobalKind, Linkage, Module};
use dagr_machine::{Address, Symbol};
use object::elf;

use crate::definition::Definition;

pub(crate) fn symbol_name<'a>(global: &'a Global) -> Bytes<'a> {
    // A first byte of 1 asks for the rest to be left as it is.
    let name = global.name.strip_prefix(&[1]).unwrap_or(&global.name);
    let prefix: &[u8] = match (global.linkage, global.is_numbered) {
        (Linkage::Private, true) => b".Ln",
        (Linkage::Private, false) => b".L_",
        (_, true) => b"__unnamed_",
        (_, false) => return Cow::Borrowed(name),
    };
    Cow::Owned([prefix, name].concat())
}

/// The first global that is no alias on the way from `id`, and the offset into it. `None` if the way is too long.
pub(crate) fn aliasee<F>(module: &Module, definitions: &[Definition<F>], id: GlobalId) -> Option<(GlobalId, i64)> {
    let mut target = id;
    let mut distance = 0i64;
    for _ in 0..=dagr_ir::MAX_NESTING {
        match (&module.globals[target].kind, &definitions[target.index()]) {
            (GlobalKind::Alias, &Definition::Alias(Address { plus: Some(Symbol::Global(next)), offset, .. })) => {
                target = GlobalId::from_u32(next);
                distance = distance.wrapping_add(offset);
            }
            _ => return Some((target, distance)),
        }
    }
    None
}

/// The ELF type of a symbol that the module defines.
pub(crate) fn symbol_type<F>(module: &Module, definitions: &[Definition<F>], id: GlobalId) -> u8 {
    let (target, offset) = aliasee(module, definitions, id).unwrap_or((id, 0));
    let target = &module.globals[target];
    if target.tls.is_some() {
        return elf::STT_TLS;
    }
    match target.kind {
        GlobalKind::IFunc => elf::STT_GNU_IFUNC,
        GlobalKind::Function(_) if offset == 0 => elf::STT_FUNC,
        _ if module.types.signature(module.globals[id].ty).is_some() => elf::STT_FUNC,
        _ => elf::STT_OBJECT,
    }
}
