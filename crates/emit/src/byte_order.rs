//! Stores integers in the target's byte order.

use dagr_ir::DataLayout;

/// Fills a field of up to eight bytes with the low bytes of `value`.
pub(crate) fn store_integer(layout: DataLayout, value: u64, field: &mut [u8]) {
    field.copy_from_slice(&value.to_le_bytes()[..field.len()]);
    if layout.is_big_endian() {
        field.reverse();
    }
}
