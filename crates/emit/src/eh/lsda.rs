//! The language-specific data area (LSDA): the table in `.gcc_except_table` from which a personality routine learns
//! where a function's calls unwind to.
//!
//! A call that no entry covers would end the program, so the stretches between invokes have entries with no pad.

use dagr_machine::Code;
use gimli::constants::{DW_EH_PE_omit, DW_EH_PE_uleb128};

use super::encodings::INDIRECT_PC_RELATIVE;

/// Landing pads count from the function's start, so no other base is given.
pub(crate) const LANDING_PAD_BASE_ENCODING: u8 = DW_EH_PE_omit.0;
pub(crate) const TYPE_ENCODING: u8 = INDIRECT_PC_RELATIVE.0;
pub(crate) const CALL_SITE_ENCODING: u8 = DW_EH_PE_uleb128.0;

const TYPE_ENTRY_BYTES: usize = 4;

pub(crate) struct Lsda {
    /// The entries of the type table are left as zeros.
    pub bytes: Vec<u8>,
    types_end: usize,
}

impl Lsda {
    pub fn new(code: &Code) -> Self {
        let table = &code.exception_table;
        let call_sites = call_site_table(code);
        let mut body = vec![CALL_SITE_ENCODING];
        push_uleb128(&mut body, call_sites.len() as u64);
        body.extend_from_slice(&call_sites);
        body.extend_from_slice(&table.actions);
        body.resize(body.len() + TYPE_ENTRY_BYTES * table.types.len(), 0);

        let mut bytes = vec![LANDING_PAD_BASE_ENCODING, TYPE_ENCODING];
        push_uleb128(&mut bytes, body.len() as u64);
        bytes.extend_from_slice(&body);
        let types_end = bytes.len();
        bytes.extend_from_slice(&table.filters);
        Self { bytes, types_end }
    }

    /// The offset of a type's entry. The type table runs backwards from its end.
    pub fn type_offset(&self, index: usize) -> u64 {
        (self.types_end - TYPE_ENTRY_BYTES * (index + 1)) as u64
    }
}

fn call_site_table(code: &Code) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut add_entry = |start: u32, end: u32, pad: u32, action: u32| {
        if start < end {
            for field in [start, end - start, pad, action] {
                push_uleb128(&mut bytes, field.into());
            }
        }
    };
    let mut covered = 0;
    for site in &code.call_sites {
        add_entry(covered, site.start, 0, 0);
        add_entry(site.start, site.end, site.pad, site.action);
        covered = site.end;
    }
    add_entry(covered, code.bytes.len() as u32, 0, 0);
    bytes
}

fn push_uleb128(bytes: &mut Vec<u8>, number: u64) {
    leb128::write::unsigned(bytes, number).expect("vectors grow");
}
