//! Relocation: writes the addresses of symbols into an image's code and data.

use crate::error::{Error, Result};
use crate::host::{self, RelocationKind, STUB_SIZE};
use crate::namespace::Exporter;
use crate::object_file::{Relocation, is_preemptible};
use crate::resolve::Resolver;

pub fn apply_relocations<I: Exporter>(resolver: &mut Resolver<I>) -> Result<()> {
    let object = resolver.object;
    for relocation in object.relocations() {
        apply(resolver, relocation)?;
    }
    Ok(())
}

fn apply<I: Exporter>(resolver: &mut Resolver<I>, relocation: Relocation) -> Result<()> {
    let Relocation { section, offset, r_type, symbol, addend } = relocation;
    let Resolver { object, layout, base, .. } = *resolver;
    let address = resolver.address(symbol)?;
    let Some(kind) = host::relocation_kind(r_type) else {
        let name = object.display_name(symbol);
        return Err(Error::Unsupported(format!("in the JIT, relocation {r_type} for `{name}`")));
    };
    let stub = || base + layout.stubs[symbol].expect("the layout has made one");
    let target = match kind {
        RelocationKind::Absolute64 | RelocationKind::Relative64 => address,
        RelocationKind::Got32 => stub() + STUB_SIZE,
        RelocationKind::Plt32 if is_preemptible(&object.symbols()[symbol]) => stub(),
        // The image's own copy is in reach, even if another serves everyone else.
        RelocationKind::Plt32 | RelocationKind::Relative32 => {
            layout.definitions[symbol].map_or(address, |own| base + own)
        }
    };

    let field_offset = layout.sections[section].expect("it is loaded") + offset;
    let value = (target as i64).wrapping_add(addend);
    let distance = value.wrapping_sub((base + field_offset) as i64);
    let field = &mut resolver.memory[field_offset..];
    match kind {
        RelocationKind::Absolute64 => field[..8].copy_from_slice(&value.to_ne_bytes()),
        RelocationKind::Relative64 => field[..8].copy_from_slice(&distance.to_ne_bytes()),
        RelocationKind::Relative32 | RelocationKind::Plt32 | RelocationKind::Got32 => {
            let Ok(distance) = i32::try_from(distance) else {
                let name = object.display_name(symbol);
                return Err(Error::Unsupported(format!("in the JIT, a 32-bit distance to the far symbol `{name}`")));
            };
            field[..4].copy_from_slice(&distance.to_ne_bytes());
        }
    }
    Ok(())
}
