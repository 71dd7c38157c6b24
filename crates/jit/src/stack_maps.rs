//! Reads the section `.llvm_stackmaps`, in version 3 of the format that LLVM documents.

use std::sync::Arc;

/// Where the live values are at a statepoint, a stack map or a patch point.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StackMap {
    /// The number that the call gave it.
    pub id: u64,
    /// The distance from the stack pointer to the caller's frame, unless that varies.
    pub frame_size: Option<u64>,
    /// In the order that LLVM documents. A statepoint starts with three constants, and ends with pairs of a base and a
    /// derived pointer.
    pub locations: Vec<Location>,
}

/// Where a value is. A register has its number in DWARF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// It is this register plus this offset, as the address of an `alloca` is.
    Address {
        /// The stack pointer or the frame pointer.
        register: u16,
        /// In bytes.
        offset: i32,
    },
    /// It is in memory, at this register plus this offset. A collector may change it there.
    Memory {
        /// The stack pointer or the frame pointer.
        register: u16,
        /// In bytes.
        offset: i32,
        /// In bytes.
        size: u16,
    },
    /// It is this number.
    Constant(i64),
}

// The kinds of location. dagr leaves no value in a register.
const DIRECT: u64 = 2;
const INDIRECT: u64 = 3;
const CONSTANT: u64 = 4;

struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Cursor<'_> {
    fn read(&mut self, size: usize) -> u64 {
        let mut word = [0; 8];
        word[..size].copy_from_slice(&self.bytes[self.at..][..size]);
        self.at += size;
        u64::from_le_bytes(word)
    }

    fn fields<const N: usize>(&mut self, sizes: [usize; N]) -> [u64; N] {
        sizes.map(|size| self.read(size))
    }

    fn align(&mut self) {
        self.at = self.at.next_multiple_of(8);
    }

    fn location(&mut self, constants: &[u64]) -> Location {
        let [kind, _, size, register, _, number] = self.fields([1, 1, 2, 2, 2, 4]);
        let (register, offset) = (register as u16, number as i32);
        match kind {
            DIRECT => Location::Address { register, offset },
            INDIRECT => Location::Memory { register, offset, size: size as u16 },
            CONSTANT => Location::Constant(offset.into()),
            _ => Location::Constant(constants[number as usize] as i64),
        }
    }
}

/// Each comes with its address in the code. The section has been relocated.
pub fn parse(section: &[u8]) -> Vec<(usize, Arc<StackMap>)> {
    let mut cursor = Cursor { bytes: section, at: 0 };
    let [_, function_count, constant_count, _] = cursor.fields([4; 4]);
    let functions = Vec::from_iter((0..function_count).map(|_| cursor.fields([8; 3])));
    let constants = Vec::from_iter((0..constant_count).map(|_| cursor.read(8)));
    let mut maps = Vec::new();
    for [function, frame_size, record_count] in functions {
        for _ in 0..record_count {
            let [id, offset, _, location_count] = cursor.fields([8, 4, 2, 2]);
            let locations = (0..location_count).map(|_| cursor.location(&constants)).collect();
            cursor.align();
            let [_, live_out_count] = cursor.fields([2, 2]);
            cursor.at += 4 * live_out_count as usize;
            cursor.align();
            let frame_size = (frame_size != u64::MAX).then_some(frame_size);
            maps.push(((function + offset) as usize, Arc::new(StackMap { id, frame_size, locations })));
        }
    }
    maps
}
