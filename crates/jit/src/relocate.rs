//! Relocation: writes the addresses of symbols into an image's code and data.

use crate::error::{Error, Result};
use crate::host::{self, Reference, STUB_SIZE};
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
    let Resolver { object, layout, addresses, .. } = *resolver;
    let address = resolver.address(symbol)?;
    let unsupported = |what: &str| Error::Unsupported(format!("in the JIT, {what} `{}`", object.display_name(symbol)));
    let Some(reference) = host::reference(r_type) else { return Err(unsupported(&format!("relocation {r_type} for"))) };

    let field_offset = layout.sections[section].expect("it is loaded") + offset;
    let field = &mut resolver.memory[field_offset..];
    let mut patch = |target: usize| {
        host::patch(r_type, field, addresses.of(field_offset), target.wrapping_add_signed(addend as isize))
    };
    let stub = || addresses.of(layout.stubs[symbol].expect("the layout has made one"));
    let reaches = match reference {
        Reference::Far => patch(address),
        Reference::GotEntry => patch(stub() + STUB_SIZE),
        Reference::TlsDescriptor => patch(stub() + STUB_SIZE - size_of::<usize>()),
        Reference::Call if is_preemptible(&object.symbols()[symbol]) => patch(address) || patch(stub()),
        // The image's own copy is in reach, even if another serves everyone else.
        Reference::Call | Reference::Near => patch(layout.definitions[symbol].map_or(address, |own| addresses.of(own))),
    };
    if reaches { Ok(()) } else { Err(unsupported("a short distance to the far symbol")) }
}
