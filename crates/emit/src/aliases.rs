//! Follows aliases to what they name, which decides the type and the size of their symbols.

use cranelift_entity::EntityRef;
use dagr_ir::{GlobalId, GlobalKind, Module};
use dagr_machine::Symbol;
use object::elf;

use crate::{Address, Definition};

/// The first global that is no alias on the way from `id`, and the offset into it. `None` if the way is too long.
pub(crate) fn aliasee<F>(module: &Module, definitions: &[Definition<F>], id: GlobalId) -> Option<(GlobalId, i64)> {
    let (mut target, mut distance) = (id, 0i64);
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
    match target.kind {
        _ if target.tls.is_some() => elf::STT_TLS,
        GlobalKind::IFunc => elf::STT_GNU_IFUNC,
        GlobalKind::Function(_) if offset == 0 => elf::STT_FUNC,
        _ if module.types.signature(module.globals[id].ty).is_some() => elf::STT_FUNC,
        _ => elf::STT_OBJECT,
    }
}
