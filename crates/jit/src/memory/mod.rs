//! Memory for code and data, under W^X: no page is ever both writable and executable.
//!
//! A small image has a block of a shared `pool`, and a large one a `mapping` of its own. Either is first a [`Draft`].

mod frame_table;
mod mapping;
mod pool;
mod pool_library;
mod unwinder;

use std::ops::Range;

use self::mapping::{Mapping, WritableMapping};
use self::pool::Block;
use self::unwinder::FrameRegistration;
use crate::error::Result;
use crate::host;

pub fn page_size() -> usize {
    // SAFETY: it has no conditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// In a pool, if it is small and the system allows that.
    Shared,
    Apart,
}

/// The offsets of an image's two parts. The first is only read or run, and the second is written.
#[derive(Clone, Default)]
pub struct Extent {
    pub code_size: usize,
    /// It starts on a later page than the one where the code ends.
    pub data: Range<usize>,
    pub align: usize,
    /// The tables of `.eh_frame`, without the zeros that follow each.
    pub frames: Vec<Range<usize>>,
}

impl Extent {
    pub fn data_start(code_size: usize) -> usize {
        (code_size + 1).next_multiple_of(page_size())
    }
}

/// Where the two parts are.
#[derive(Clone, Copy)]
pub struct Addresses {
    pub code: usize,
    data: usize,
    data_offset: usize,
}

impl Addresses {
    pub fn of(self, offset: usize) -> usize {
        if offset < self.data_offset { self.code + offset } else { self.data + offset - self.data_offset }
    }
}

/// Memory that has its addresses, and is being filled.
pub struct Draft {
    pub addresses: Addresses,
    place: DraftPlace,
}

enum DraftPlace {
    Pooled(Block, Vec<u8>),
    Own(WritableMapping),
}

/// It is given back when this is dropped.
pub enum Memory {
    Pooled { _block: Block },
    Own { _frames: Box<[FrameRegistration]>, _mapping: Box<Mapping> },
}

impl Draft {
    /// All zeros.
    pub fn new(extent: &Extent, placement: Placement) -> Result<Self> {
        let data_offset = extent.data.start;
        if placement == Placement::Shared
            && let Some(block) = pool::allocate(extent)
        {
            let addresses = Addresses { code: block.code_address(), data: block.data_address(), data_offset };
            return Ok(Self { addresses, place: DraftPlace::Pooled(block, vec![0; extent.data.end]) });
        }
        let mapping = WritableMapping::new(extent.data.end, extent.align)?;
        let addresses = Addresses { code: mapping.start(), data: mapping.start() + data_offset, data_offset };
        Ok(Self { addresses, place: DraftPlace::Own(mapping) })
    }

    /// By offset.
    pub fn bytes(&mut self) -> &mut [u8] {
        match &mut self.place {
            DraftPlace::Pooled(_, bytes) => bytes,
            DraftPlace::Own(mapping) => mapping.bytes(),
        }
    }

    /// Makes the code executable, and tells the unwinder of it. `None` means that a pool has turned out to be of no
    /// more use, and that the image must be placed apart.
    pub fn finish(self, extent: &Extent) -> Result<Option<Memory>> {
        let code = self.addresses.code;
        let memory = match self.place {
            DraftPlace::Pooled(block, bytes) => {
                if !block.fill(&bytes[..extent.code_size], &bytes[extent.data.clone()], &extent.frames) {
                    return Ok(None);
                }
                Memory::Pooled { _block: block }
            }
            DraftPlace::Own(mapping) => {
                let mapping = mapping.make_executable(extent.data.start)?;
                // SAFETY: zeros follow each table, and the registrations are dropped before the mapping.
                let frames = extent.frames.iter().map(|table| unsafe { FrameRegistration::new(code + table.start) });
                Memory::Own { _frames: frames.collect(), _mapping: Box::new(mapping) }
            }
        };
        host::flush_instruction_cache(code..code + extent.code_size);
        Ok(Some(memory))
    }
}
