//! Types, and how they are laid out in memory.

use std::fmt::{self, Display};
use std::sync::Mutex;

use rustc_hash::FxHashMap;

use crate::{Align, DataLayout, Result, fail, refuse};

/// Deeper types and constants are refused, so that no recursion over them overflows the stack.
pub const MAX_NESTING: u32 = 200;

// From its lowest bit up, a `Type` holds its kind, its width or address space, and its number of lanes. A compound type
// has an index in place of the last two.
const KIND_MASK: u32 = 0xf;
const PAYLOAD_SHIFT: u32 = 4;
const LANES_SHIFT: u32 = 19;
const SCALAR_MASK: u32 = (1 << LANES_SHIFT) - 1;

/// How many levels of a type a message shows.
const DISPLAY_DEPTH: u32 = 3;

/// A scalar or a vector is encoded in these bits. Anything else is an index into [`Types`].
///
/// Types are compared by structure: a struct's name is forgotten.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Type(u32);

/// What a type is, or for a vector, what its lanes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Void,
    Int,
    Pointer,
    Half,
    BFloat,
    Float,
    Double,
    X86Fp80,
    Fp128,
    PpcFp128,
    Label,
    Metadata,
    Token,
    Compound,
}

impl Type {
    pub const MAX_BITS: u32 = (1 << 15) - 1;
    /// A scalable vector is encoded with this many more lanes than it is written with.
    pub const MAX_LANES: u32 = 1 << 12;
    pub const MAX_ADDRESS_SPACE: u32 = Self::MAX_BITS;

    pub const VOID: Self = Self::new(Kind::Void, 0);
    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const I128: Self = Self::int(128);
    pub const PTR: Self = Self::pointer(0);
    pub const HALF: Self = Self::new(Kind::Half, 16);
    pub const BFLOAT: Self = Self::new(Kind::BFloat, 16);
    pub const FLOAT: Self = Self::new(Kind::Float, 32);
    pub const DOUBLE: Self = Self::new(Kind::Double, 64);
    pub const X86_FP80: Self = Self::new(Kind::X86Fp80, 80);
    pub const FP128: Self = Self::new(Kind::Fp128, 128);
    pub const PPC_FP128: Self = Self::new(Kind::PpcFp128, 128);
    pub const LABEL: Self = Self::new(Kind::Label, 0);
    pub const METADATA: Self = Self::new(Kind::Metadata, 0);
    pub const TOKEN: Self = Self::new(Kind::Token, 0);

    const fn new(kind: Kind, payload: u32) -> Self {
        Self(kind as u32 | payload << PAYLOAD_SHIFT)
    }

    pub const fn int(bits: u32) -> Self {
        Self::new(Kind::Int, bits)
    }

    pub const fn pointer(address_space: u32) -> Self {
        Self::new(Kind::Pointer, address_space)
    }

    /// A vector of this type's scalar, or with no lanes, the scalar itself.
    #[inline]
    pub fn with_lanes(self, lanes: u32) -> Self {
        Self(self.scalar().0 | lanes << LANES_SHIFT)
    }

    #[inline]
    pub fn kind(self) -> Kind {
        use Kind::*;
        #[rustfmt::skip]
        const KINDS: [Kind; 16] = [
            Void, Int, Pointer, Half, BFloat, Float, Double, X86Fp80, Fp128, PpcFp128, Label, Metadata, Token,
            Compound, Compound, Compound,
        ];
        KINDS[(self.0 & KIND_MASK) as usize]
    }

    /// Zero unless this is a vector.
    #[inline]
    pub fn lanes(self) -> u32 {
        if self.is_compound() { 0 } else { self.0 >> LANES_SHIFT }
    }

    #[inline]
    pub fn scalar(self) -> Self {
        if self.is_compound() { self } else { Self(self.0 & SCALAR_MASK) }
    }

    /// The width of an integer or a float, or of each lane.
    #[inline]
    pub fn bits(self) -> u32 {
        (self.0 >> PAYLOAD_SHIFT) & Self::MAX_BITS
    }

    #[inline]
    pub fn address_space(self) -> u32 {
        self.bits()
    }

    #[inline]
    pub fn is_compound(self) -> bool {
        self.0 & KIND_MASK == Kind::Compound as u32
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        self.lanes() != 0
    }

    #[inline]
    pub fn is_scalable(self) -> bool {
        self.lanes() > Self::MAX_LANES
    }

    /// Like the two that follow, this holds of vectors too.
    #[inline]
    pub fn is_int(self) -> bool {
        self.0 & KIND_MASK == Kind::Int as u32
    }

    #[inline]
    pub fn is_pointer(self) -> bool {
        self.0 & KIND_MASK == Kind::Pointer as u32
    }

    #[inline]
    pub fn is_float(self) -> bool {
        (Kind::Half as u32..=Kind::PpcFp128 as u32).contains(&(self.0 & KIND_MASK))
    }

    #[inline]
    pub fn is_scalar_int(self) -> bool {
        self.is_int() && !self.is_vector()
    }

    #[inline]
    pub fn is_scalar_pointer(self) -> bool {
        self.is_pointer() && !self.is_vector()
    }

    #[inline]
    pub fn is_scalar_float(self) -> bool {
        self.is_float() && !self.is_vector()
    }

    /// An integer, a pointer or a float, or a vector of them.
    #[inline]
    pub fn is_numeric(self) -> bool {
        (Kind::Int as u32..=Kind::PpcFp128 as u32).contains(&(self.0 & KIND_MASK))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Compound {
    Array {
        element: Type,
        length: u64,
    },
    Struct {
        fields: Box<[Type]>,
        packed: bool,
    },
    Function {
        result: Type,
        params: Box<[Type]>,
        variadic: bool,
    },
    /// A type with no layout that dagr knows, as it is written: an opaque struct, or a target's own.
    Opaque(Box<str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The distance between neighbours in an array.
    pub size: u64,
    pub align: u32,
}

#[derive(Clone)]
struct Entry {
    compound: Compound,
    layout: Option<Layout>,
    offsets: Box<[u64]>,
}

/// The compound types of a module. Threads add to it as they read bodies, so its numbering must not reach the output.
pub struct Types {
    pub data_layout: DataLayout,
    entries: boxcar::Vec<Entry>,
    known: Mutex<FxHashMap<Compound, Type>>,
}

impl Clone for Types {
    fn clone(&self) -> Self {
        let known = self.known.lock().expect("interning does not panic");
        Self { data_layout: self.data_layout, entries: self.entries.clone(), known: Mutex::new(known.clone()) }
    }
}

impl Types {
    pub fn new(data_layout: DataLayout) -> Self {
        Self { data_layout, entries: boxcar::Vec::new(), known: Mutex::default() }
    }

    pub fn intern(&self, compound: Compound) -> Type {
        let mut known = self.known.lock().expect("interning does not panic");
        *known.entry(compound).or_insert_with_key(|compound| {
            let mut offsets = Vec::new();
            let layout = self.lay_out(compound, &mut offsets);
            let index = self.entries.push(Entry { compound: compound.clone(), layout, offsets: offsets.into() });
            Type::new(Kind::Compound, index as u32)
        })
    }

    fn lay_out(&self, compound: &Compound, offsets: &mut Vec<u64>) -> Option<Layout> {
        match *compound {
            Compound::Array { element, length } => {
                let Layout { size, align } = self.layout(element)?;
                Some(Layout { size: size.checked_mul(length)?, align })
            }
            Compound::Struct { ref fields, packed } => {
                let mut size = 0u64;
                let mut align = 1;
                for &field in fields {
                    let field = self.layout(field)?;
                    let field_align = if packed { 1 } else { field.align };
                    size = size.checked_next_multiple_of(field_align.into())?;
                    offsets.push(size);
                    size = size.checked_add(field.size)?;
                    align = align.max(field_align);
                }
                Some(Layout { size: size.checked_next_multiple_of(align.into())?, align })
            }
            Compound::Function { .. } | Compound::Opaque(_) => None,
        }
    }

    #[inline]
    fn entry(&self, ty: Type) -> Option<&Entry> {
        if ty.is_compound() { Some(&self.entries[(ty.0 >> PAYLOAD_SHIFT) as usize]) } else { None }
    }

    #[inline]
    pub fn compound(&self, ty: Type) -> Option<&Compound> {
        self.entry(ty).map(|entry| &entry.compound)
    }

    /// The size in bits of a number, a pointer or a vector.
    #[inline]
    pub fn total_bits(&self, ty: Type) -> u32 {
        let lanes = if ty.is_scalable() { ty.lanes() - Type::MAX_LANES } else { ty.lanes().max(1) };
        let lane_bits = if ty.is_pointer() { self.data_layout.pointer_bits } else { ty.bits() };
        lanes * lane_bits
    }

    /// `None` for a type with no size, or with one that overflows.
    #[inline]
    pub fn layout(&self, ty: Type) -> Option<Layout> {
        if !ty.is_numeric() || ty.is_scalable() {
            return self.entry(ty)?.layout;
        }
        let bytes = self.total_bits(ty).div_ceil(8);
        let limit = if ty.is_vector() { u32::MAX } else { self.data_layout.max_scalar_align };
        let align = bytes.next_power_of_two().min(limit);
        let padded = (bytes + align - 1) & !(align - 1);
        Some(Layout { size: padded.into(), align })
    }

    /// The alignment of an access or an `alloca` that states none.
    pub fn natural_align(&self, ty: Type) -> Align {
        Align::of(self.layout(ty).map_or(1, |layout| layout.align.into()))
    }

    /// The result of a `cmpxchg` of a `ty`: the old value, and whether it was replaced.
    pub(crate) fn cmpxchg_result(&self, ty: Type) -> Type {
        self.intern(Compound::Struct { fields: [ty, Type::I1].into(), packed: false })
    }

    /// Whether it is a scalable vector or is made of them, so that only the processor knows its size.
    pub fn holds_scalable(&self, ty: Type) -> bool {
        match self.compound(ty) {
            Some(Compound::Array { element, .. }) => self.holds_scalable(*element),
            Some(Compound::Struct { fields, .. }) => fields.first().is_some_and(|&field| self.holds_scalable(field)),
            _ => ty.is_scalable(),
        }
    }

    /// A vector of `count` lanes or, if it is scalable, of a multiple of that.
    pub fn vector(lane: Type, count: u64, is_scalable: bool, at: u32) -> Result<Type> {
        if count == 0 || !lane.is_numeric() || lane.is_vector() {
            fail!(at, "a vector needs at least one lane, of an integer, a float or a pointer");
        }
        let (most, bias) = if is_scalable { (Type::MAX_LANES - 1, Type::MAX_LANES) } else { (Type::MAX_LANES, 0) };
        if count > most.into() {
            refuse!(at, "a vector of more than {} lanes", Type::MAX_LANES);
        }
        Ok(lane.with_lanes(count as u32 + bias))
    }

    /// The size of a type that the verifier has found to have one.
    #[inline]
    pub fn size(&self, ty: Type) -> u64 {
        self.layout(ty).map_or(0, |layout| layout.size)
    }

    /// How many members an array or a struct has.
    pub fn member_count(&self, ty: Type) -> Option<u64> {
        match self.compound(ty)? {
            Compound::Array { length, .. } => Some(*length),
            Compound::Struct { fields, .. } => Some(fields.len() as u64),
            _ => None,
        }
    }

    /// The type and the offset of a member of an array or a struct.
    pub fn member(&self, ty: Type, index: u64) -> Option<(Type, u64)> {
        let entry = self.entry(ty)?;
        match entry.compound {
            Compound::Array { element, length } if index < length => {
                Some((element, self.size(element).wrapping_mul(index)))
            }
            Compound::Struct { ref fields, .. } => {
                Some((*fields.get(index as usize)?, entry.offsets.get(index as usize).copied().unwrap_or(0)))
            }
            _ => None,
        }
    }

    /// The result and the parameters of a function type, and whether it is variadic.
    pub fn signature(&self, ty: Type) -> Option<(Type, &[Type], bool)> {
        match self.compound(ty)? {
            Compound::Function { result, params, variadic } => Some((*result, params, *variadic)),
            _ => None,
        }
    }

    /// Displays a type in the syntax of IR, and elides what is nested deeply.
    pub fn display(&self, ty: Type) -> impl Display {
        fmt::from_fn(move |out| self.write(out, ty, DISPLAY_DEPTH))
    }

    pub fn display_whole(&self, ty: Type) -> impl Display {
        fmt::from_fn(move |out| self.write(out, ty, u32::MAX))
    }

    fn write(&self, out: &mut fmt::Formatter, ty: Type, depth: u32) -> fmt::Result {
        let inner =
            |ty| fmt::from_fn(move |out| if depth > 0 { self.write(out, ty, depth - 1) } else { out.write_str("…") });
        let list = |types: &[Type]| types.iter().map(|&ty| inner(ty).to_string()).collect::<Vec<_>>().join(", ");
        match (ty.kind(), self.compound(ty)) {
            _ if ty.is_scalable() => {
                write!(out, "<vscale x {} x {}>", ty.lanes() - Type::MAX_LANES, inner(ty.scalar()))
            }
            _ if ty.is_vector() => write!(out, "<{} x {}>", ty.lanes(), inner(ty.scalar())),
            (_, Some(Compound::Array { element, length })) => write!(out, "[{length} x {}]", inner(*element)),
            (_, Some(Compound::Struct { fields, packed: false })) => write!(out, "{{ {} }}", list(fields)),
            (_, Some(Compound::Struct { fields, packed: true })) => write!(out, "<{{ {} }}>", list(fields)),
            (_, Some(Compound::Function { result, params, variadic })) => {
                write!(out, "{} ({}{})", inner(*result), list(params), ellipsis(*variadic, params))
            }
            (_, Some(Compound::Opaque(name))) => out.write_str(name),
            (Kind::Int, _) => write!(out, "i{}", ty.bits()),
            (Kind::Pointer, _) if ty == Type::PTR => out.write_str("ptr"),
            (Kind::Pointer, _) => write!(out, "ptr addrspace({})", ty.address_space()),
            (Kind::X86Fp80, _) => out.write_str("x86_fp80"),
            (Kind::PpcFp128, _) => out.write_str("ppc_fp128"),
            (kind, _) => out.write_str(&format!("{kind:?}").to_lowercase()),
        }
    }
}

/// What ends the parameter list of a function type.
pub(crate) fn ellipsis(is_variadic: bool, params: &[Type]) -> &'static str {
    if !is_variadic {
        ""
    } else if params.is_empty() {
        "..."
    } else {
        ", ..."
    }
}
