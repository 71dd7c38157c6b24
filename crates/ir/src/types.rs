//! Compound types, and how all types are laid out in memory.

use std::fmt::{self, Display};
use std::sync::Mutex;

use rustc_hash::FxHashMap;

use crate::{Align, DataLayout, Kind, Result, Type, fail, refuse};

/// Deeper types and constants are refused, so that no recursion over them overflows the stack.
pub const MAX_NESTING: u32 = 200;

/// How many levels of a type a message shows.
const DISPLAY_DEPTH: u32 = 3;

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
            Type::compound(index)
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
        if ty.is_compound() { Some(&self.entries[ty.compound_index()]) } else { None }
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
        let is_limited = ty.is_int() && !ty.is_vector();
        let limit = if is_limited { self.data_layout.max_integer_align } else { u32::MAX };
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
