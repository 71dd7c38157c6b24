//! Stack maps, for a collector.

use std::ffi::c_void;

use dagr::Location;

use crate::jit::dagr_jit;

/// Where the live values are at a statepoint, a stack map or a patch point.
#[repr(C)]
pub struct dagr_stack_map {
    pub id: u64,
    /// The distance from the stack pointer to the caller's frame, or `UINT64_MAX` if that varies.
    pub frame_size: u64,
    pub location_count: usize,
}

#[repr(C)]
pub enum dagr_location_kind {
    /// The value is the register plus the number.
    DAGR_ADDRESS,
    /// The value is in memory there.
    DAGR_MEMORY,
    /// The value is the number.
    DAGR_CONSTANT,
}

#[repr(C)]
pub struct dagr_location {
    pub kind: dagr_location_kind,
    /// The stack pointer or the frame pointer, by its number in DWARF.
    pub dwarf_register: u16,
    /// In bytes.
    pub size: u16,
    pub number: i64,
}

/// Returns whether there is a stack map at an address in the code of any module. That of a statepoint is at its return
/// address. It writes the map, and as many of its locations as there is room for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagr_jit_stack_map(
    jit: Option<&dagr_jit>,
    address: *const c_void,
    map: *mut dagr_stack_map,
    locations: *mut dagr_location,
    room: usize,
) -> bool {
    use dagr_location_kind::*;
    let Some(found) = jit.and_then(|jit| jit.0.stack_map(address)) else { return false };
    if !map.is_null() {
        let frame_size = found.frame_size.unwrap_or(u64::MAX);
        // SAFETY: C passes a place.
        unsafe { map.write(dagr_stack_map { id: found.id, frame_size, location_count: found.locations.len() }) };
    }
    for (index, &location) in found.locations.iter().enumerate().take(if locations.is_null() { 0 } else { room }) {
        let (kind, dwarf_register, size, number) = match location {
            Location::Address { register, offset } => (DAGR_ADDRESS, register, 8, offset.into()),
            Location::Memory { register, offset, size } => (DAGR_MEMORY, register, size, offset.into()),
            Location::Constant(number) => (DAGR_CONSTANT, 0, 8, number),
        };
        // SAFETY: C has room for so many.
        unsafe { locations.add(index).write(dagr_location { kind, dwarf_register, size, number }) };
    }
    true
}
