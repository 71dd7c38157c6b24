//! Appends the fields of ELF's structures to a file, in its class and its byte order.

use dagr_ir::DataLayout;

pub(super) struct Fields {
    pub bytes: Vec<u8>,
    pub layout: DataLayout,
}

impl Fields {
    pub fn new(layout: DataLayout, capacity: usize) -> Self {
        Self { bytes: Vec::with_capacity(capacity), layout }
    }

    pub fn is_64(&self) -> bool {
        self.layout.pointer_bits == 64
    }

    pub fn position(&self) -> u64 {
        self.bytes.len() as u64
    }

    pub fn address_bytes(&self) -> u64 {
        if self.is_64() { 8 } else { 4 }
    }

    /// Pads the file with zeros, and gives the new position.
    pub fn align(&mut self, align: u64) -> u64 {
        self.bytes.resize(self.position().next_multiple_of(align) as usize, 0);
        self.position()
    }

    #[inline]
    pub fn half(&mut self, value: u16) {
        self.layout.append_integer(value.into(), size_of::<u16>(), &mut self.bytes);
    }

    #[inline]
    pub fn word(&mut self, value: u32) {
        self.layout.append_integer(value.into(), size_of::<u32>(), &mut self.bytes);
    }

    /// Any field that is as wide as an address, such as an offset or a size.
    #[inline]
    pub fn address(&mut self, value: u64) {
        self.layout.append_integer(value, self.address_bytes() as usize, &mut self.bytes);
    }
}
