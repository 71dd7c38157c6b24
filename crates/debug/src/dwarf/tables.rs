//! The tables of strings and of addresses, which all the units of a module share.
//!
//! DWARF 5 refers to their entries by index, so that each takes one relocation however often it is used.

use dagr_ir::{Bytes, DataLayout};
use rustc_hash::FxHashMap;

use super::output::{Address, Output};

/// The header of `.debug_str_offsets`, and that of `.debug_addr`.
pub(super) const TABLE_HEADER_BYTES: u32 = 8;

#[derive(Default)]
pub(super) struct Strings<'a> {
    /// Each ends in a zero byte.
    pub bytes: Vec<u8>,
    pub offsets: Vec<u32>,
    indices: FxHashMap<Bytes<'a>, u32>,
}

impl<'a> Strings<'a> {
    /// Gives its index.
    pub fn add(&mut self, text: Bytes<'a>) -> u32 {
        *self.indices.entry(text).or_insert_with_key(|text| {
            self.offsets.push(self.bytes.len() as u32);
            self.bytes.extend_from_slice(text);
            self.bytes.push(0);
            self.offsets.len() as u32 - 1
        })
    }

    pub fn get(&self, index: u32) -> &[u8] {
        let rest = &self.bytes[self.offsets[index as usize] as usize..];
        rest.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// The contents of `.debug_str_offsets`. Those of a split file are not relocated.
    pub fn write_offsets(&self, layout: DataLayout, is_split: bool) -> Output {
        let mut out = Output::new(layout);
        let start = out.open(5);
        out.integer(0, size_of::<u16>());
        for &offset in &self.offsets {
            if is_split { out.offset(offset) } else { out.section_offset(".debug_str", offset) }
        }
        out.close(start);
        out
    }
}

#[derive(Default)]
pub(super) struct Addresses {
    list: Vec<Address>,
    indices: FxHashMap<Address, u32>,
}

impl Addresses {
    pub fn index(&mut self, address: Address) -> u64 {
        let index = self.indices.entry(address).or_insert_with(|| {
            self.list.push(address);
            self.list.len() as u32 - 1
        });
        (*index).into()
    }

    /// The contents of `.debug_addr`.
    pub fn write(&self, layout: DataLayout) -> Output {
        let mut out = Output::new(layout);
        let start = out.open(5);
        out.byte(out.address_bytes());
        // There are no segments.
        out.byte(0);
        for &address in &self.list {
            out.address(address);
        }
        out.close(start);
        out
    }
}
