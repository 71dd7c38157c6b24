//! Stack maps: where values are at a call, for a garbage collector or for a runtime that patches code.

use super::frame::Slot;
use super::register::PReg;

/// `Place` is a [`Slot`] until the frame is laid out, and then a [`FrameAddress`].
#[derive(Clone, Copy, Debug)]
pub enum StackMapLocation<Place> {
    Constant(i64),
    /// The value is this address.
    Direct(Place),
    /// The value is stored there, and has so many bytes.
    Indirect(Place, u16),
}

pub type FrameAddress = (PReg, i32);

/// What becomes of the call that a stack map describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackMapSite {
    /// It stays, and the map is for its return address.
    Call,
    /// So many bytes of no-ops take its place, and the map is for their end.
    PatchableCall(u32),
    /// A region of so many bytes takes its place, and the map is for its start.
    PatchPoint(u32, PatchTarget),
}

/// What a patch point calls until it is patched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchTarget {
    None,
    Address(u64),
    /// The callee of the call.
    Symbol,
}

#[derive(Clone, Debug)]
pub struct StackMap {
    pub id: u64,
    pub site: StackMapSite,
    pub locations: Vec<StackMapLocation<Slot>>,
}

/// A stack map at one place in the finished code. A call that has been duplicated has several.
#[derive(Clone, Debug)]
pub struct StackMapRecord {
    pub id: u64,
    pub locations: Vec<StackMapLocation<FrameAddress>>,
    /// The registers that may be live after a patch point.
    pub live_out: Vec<PReg>,
    /// From the function's first byte. The assembler fills it in.
    pub offset: u32,
}

/// All the records of a finished function, in the order of its code.
#[derive(Clone, Debug, Default)]
pub struct StackMapTable {
    /// How far the prologue moves the stack pointer, unless that varies.
    pub frame_bytes: Option<u64>,
    pub records: Vec<StackMapRecord>,
}
