//! Random accesses to memory, which overlap but stay in bounds.

use super::types::{Type, Value};
use super::{INDEX_LIMIT, MEMORY_BYTES, Writer};

impl Writer<'_> {
    /// Returns an address and its alignment, which is at least what is asked for, up to 8. Most are close together.
    fn address(&mut self, least_align: u32) -> (String, u32) {
        let base = self.word("%local %shared %shared @memory");
        let offset = (self.rng.u32(..8) << self.rng.u32(..4)).next_multiple_of(least_align);
        let mut address = self.name(format!("getelementptr inbounds i8, ptr {base}, i64 {offset}"));
        // The lowest bit that is set in any term of the address is its alignment.
        let mut bits = offset | if base == "%shared" { 8 } else { 32 };
        if self.counter.is_some() || self.one_in(3) {
            let index = self.counter.clone().unwrap_or_else(|| {
                let variable = self.any_variable();
                let ty = Type::int(self.pick(&[8, 32, 64]));
                let value = self.read(&variable);
                let value = self.convert(value, ty);
                self.binary("and", &value, &ty.splat((INDEX_LIMIT - 1).into()))
            });
            let stride = self.pick(&[1u32, 2, 3, 4, 4, 8, 8]).next_multiple_of(least_align);
            address = self.name(format!("getelementptr [{stride} x i8], ptr {address}, {index}"));
            bits |= stride;
        }
        (address, if self.one_in(4) { least_align } else { 1 << bits.trailing_zeros() })
    }

    /// Only whole bytes mean the same to accesses of other types.
    fn in_memory(ty: Type) -> Type {
        match ty.bits() {
            _ if !ty.fits_memory() => Type::int(64),
            bits if bits % 8 == 0 => ty,
            bits => Type::int(bits.next_multiple_of(8)),
        }
    }

    pub(super) fn load(&mut self, ty: Type) -> Value {
        let stored = Self::in_memory(if self.one_in(4) { ty.of_ints(self.pick(&[8, 16, 32])) } else { ty });
        // Half of the loads in a loop do not use its counter.
        let counter = self.counter.clone();
        if counter.is_some() && self.rng.bool() {
            self.counter = None;
        }
        let (address, align) = self.address(1);
        self.counter = counter;
        let kind = if self.one_in(12) { "volatile" } else { "" };
        let value = self.value(stored, format!("load {kind} {stored}, ptr {address}, align {align}"));
        self.convert(value, ty)
    }

    pub(super) fn store(&mut self, value: Value) {
        let ty = Self::in_memory(if self.one_in(4) { value.ty.of_ints(self.pick(&[8, 16, 32])) } else { value.ty });
        let value = self.convert(value, ty);
        let value = self.canonicalize_nans(value);
        let is_word = !ty.is_float() && ty.lanes.is_none() && ty.bits().is_power_of_two() && ty.bits() <= 64;
        let is_atomic = is_word && self.one_in(10);
        let (address, align) = self.address(if is_atomic { ty.bits() / 8 } else { 1 });
        match self.rng.u8(..4) {
            _ if is_atomic => {
                let name = self.word("xchg add sub and nand or xor max min umax umin");
                // On 32-bit PowerPC llc compares the whole register of a narrow operand. A load clears the rest of it.
                let is_narrow_extreme = matches!(name, "umax" | "umin") && ty.bits() < 32;
                let value = if is_narrow_extreme { self.reloaded(&value) } else { value };
                let old = self.value(ty, format!("atomicrmw {name} ptr {address}, {value} seq_cst, align {align}"));
                self.observe(&old);
            }
            0 if !ty.is_float() => {
                let old = self.value(ty, format!("load {ty}, ptr {address}, align {align}"));
                let name = self.word("add sub and or xor");
                let new = self.binary(name, &old, &value);
                self.put(format!("store {new}, ptr {address}, align {align}"));
            }
            1 if ty.lanes.is_some() && ty.lane.bits().is_power_of_two() && ty.lane.bits() >= 8 => {
                let mask = self.condition(ty.lanes, 0);
                if self.one_in(2) {
                    return self.put(format!("call void @llvm.masked.store({value}, ptr align 1 {address}, {mask})"));
                }
                let loaded =
                    self.value(ty, format!("call {ty} @llvm.masked.load(ptr align 1 {address}, {mask}, {value})"));
                self.observe(&loaded);
            }
            _ => self.put(format!("store {value}, ptr {address}, align {align}")),
        }
    }

    /// The same value, of at most 16 bits, after a trip through memory.
    fn reloaded(&mut self, value: &Value) -> Value {
        self.put(format!("store volatile {value}, ptr @scratch"));
        self.value(value.ty, format!("load volatile {}, ptr @scratch", value.ty))
    }

    /// Stores pieces of one value side by side, which may be merged into one store.
    pub(super) fn store_in_pieces(&mut self, value: Value) {
        let whole = self.convert(value, Type::int(64));
        let bytes = 1 << self.rng.u32(..3);
        let (base, _) = self.address(1);
        let is_swapped = self.one_in(2);
        for offset in (0..8).step_by(bytes as usize).take(self.rng.usize(2..9)) {
            let amount = 8 * if is_swapped { 8 - bytes - offset } else { offset };
            let shifted = self.binary("lshr", &whole, &whole.ty.splat(amount.into()));
            let piece = self.cast("trunc", shifted, Type::int(8 * bytes));
            let address = self.name(format!("getelementptr i8, ptr {base}, i64 {offset}"));
            self.put(format!("store {piece}, ptr {address}, align 1"));
        }
    }

    pub(super) fn copy_or_fill(&mut self) {
        let (to, _) = self.address(1);
        let (from, _) = self.address(1);
        let size = self.rng.u32(..=MEMORY_BYTES / 2) >> self.rng.u32(..3);
        if self.one_in(2) {
            return self.put(format!("call void @llvm.memmove(ptr {to}, ptr {from}, i64 {size}, i1 false)"));
        }
        let byte = if self.one_in(2) { self.constant(Type::int(8)) } else { self.expression(Type::int(8), 0) };
        self.put(format!("call void @llvm.memset(ptr {to}, {byte}, i64 {size}, i1 false)"));
    }
}
