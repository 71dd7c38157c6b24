//! The slot of a function that is bound late: a stub that jumps through a word, which any thread may change.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::Result;
use crate::host;
use crate::memory::{Draft, Extent, Memory, Placement};

/// The words of its data, in the order that the host's stub expects.
#[repr(C)]
struct Words {
    target: AtomicUsize,
    slot: AtomicUsize,
    trampoline: AtomicUsize,
}

/// Gives the function that a call is to go on to, when the slot has none.
pub type Binder = Box<dyn Fn() -> usize + Send + Sync>;

pub struct Slot {
    /// The address that stands for the function.
    pub entry: usize,
    /// The target while it is unbound.
    unbound: usize,
    words: usize,
    binder: Binder,
    _memory: Memory,
}

impl Slot {
    /// It is unbound.
    pub fn new(binder: Binder) -> Result<Arc<Self>> {
        let start = Extent::data_start(host::SLOT_SIZE);
        let data = start..start + size_of::<Words>();
        let extent = Extent { code_size: host::SLOT_SIZE, data, align: 1, frames: Vec::new() };
        for placement in [Placement::Shared, Placement::Apart] {
            let mut draft = Draft::new(&extent, placement)?;
            let (entry, words) = (draft.addresses.code, draft.addresses.of(start));
            let unbound = host::write_slot(draft.bytes(), entry, words);
            let Some(memory) = draft.finish(&extent)? else { continue };
            let slot = Arc::new(Self { entry, unbound, words, binder, _memory: memory });
            slot.words().slot.store(Arc::as_ptr(&slot).expose_provenance(), Ordering::Relaxed);
            slot.words().trampoline.store(host::binding_trampoline(), Ordering::Relaxed);
            slot.bind(None);
            return Ok(slot);
        }
        unreachable!("memory that is apart is always finished")
    }

    fn words(&self) -> &Words {
        // SAFETY: they are in its own memory, which is aligned and writable.
        unsafe { &*ptr::with_exposed_provenance(self.words) }
    }

    pub fn bind(&self, target: Option<usize>) {
        self.words().target.store(target.unwrap_or(self.unbound), Ordering::Release);
    }

    pub fn target(&self) -> Option<usize> {
        let target = self.words().target.load(Ordering::Acquire);
        (target != self.unbound).then_some(target)
    }
}

/// The host's trampoline calls this, with the arguments of the call put away.
pub extern "C-unwind" fn find_target(slot: &Slot) -> usize {
    (slot.binder)()
}
