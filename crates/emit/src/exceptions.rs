//! Writes the table from which a personality routine learns where a function's calls unwind to.
//!
//! A call that no entry covers would end the program, so the stretches between invokes have entries with no pad.

use dagr_machine::{CallSite, Code};
use gimli::constants::*;

/// How the table refers to a type, and `.eh_frame` to a personality: by the distance to a word that has its address.
pub(crate) const THROUGH_POINTER: DwEhPe = DwEhPe(DW_EH_PE_indirect.0 | DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);
pub(crate) const DISTANCE: DwEhPe = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);

/// Pads count from the function's start, and types are listed.
pub(crate) const HEADER: [u8; 2] = [DW_EH_PE_omit.0, THROUGH_POINTER.0];
pub(crate) const SITE_ENCODING: u8 = DW_EH_PE_uleb128.0;

fn push(bytes: &mut Vec<u8>, number: impl Into<u64>) {
    leb128::write::unsigned(bytes, number.into()).expect("vectors grow");
}

/// The table, and the offset at which the types end. They come last first, four bytes each, and are left as zeros.
pub(crate) fn table(code: &Code) -> (Vec<u8>, usize) {
    let (mut sites, mut covered) = (Vec::new(), 0);
    let size = code.bytes.len() as u32;
    for site in code.call_sites.iter().chain(&[CallSite { start: size, end: size, pad: 0, action: 0 }]) {
        for entry in [[covered, site.start - covered, 0, 0], [site.start, site.end - site.start, site.pad, site.action]]
        {
            entry.into_iter().filter(|_| entry[1] > 0).for_each(|field| push(&mut sites, field));
        }
        covered = site.end;
    }
    let mut body = vec![SITE_ENCODING];
    push(&mut body, sites.len() as u64);
    body.extend(
        sites.iter().chain(&code.exception_table.actions).chain(&vec![0; 4 * code.exception_table.types.len()]),
    );
    let mut bytes = HEADER.to_vec();
    push(&mut bytes, body.len() as u64);
    let types_end = bytes.len() + body.len();
    ([&bytes[..], &body, &code.exception_table.filters].concat(), types_end)
}
