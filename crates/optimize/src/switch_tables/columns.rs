//! Chooses how to get one value from a row's number: the cheapest of a constant, a line, a word of bits and an array.

use dagr_ir::{Body, Module, Op, Type, Value, sign_extend};

pub(super) enum Column {
    /// The same in every row, if it matters in any.
    Uniform(Option<Value>),
    /// `start + row * step`.
    Linear {
        start: i64,
        step: i64,
    },
    /// Fields of `width` bits in a word, with the first row's lowest.
    Bitmap {
        word: u64,
        width: u32,
    },
    Array(Array),
}

pub(super) struct Array {
    /// Integers are kept in the narrowest type from which they can be extended, with their sign or with zeros.
    pub element: Type,
    pub is_signed: bool,
    pub entries: Vec<Option<Value>>,
}

impl Column {
    pub fn choose(module: &Module, body: &Body, ty: Type, entries: Vec<Option<Value>>) -> Option<Self> {
        let first = entries.iter().flatten().next().copied();
        if entries.iter().flatten().all(|&entry| first.is_some_and(|first| body.are_same(first, entry))) {
            return Some(Self::Uniform(first));
        }
        if !entries.iter().flatten().all(|&entry| can_be_in_table(module, body, entry)) {
            return None;
        }
        if ty.is_scalar_pointer() || ty == Type::FLOAT || ty == Type::DOUBLE {
            return Some(Self::Array(Array { element: ty, is_signed: false, entries }));
        }
        if !ty.is_scalar_int() || ty.bits() > u64::BITS {
            return None;
        }

        let numbers: Vec<_> = entries.iter().map(|&entry| body.as_int(entry?)).collect();
        let word_bits = module.types.data_layout.word_bits;
        if let Some(column) = as_linear(&numbers, ty).or_else(|| as_bitmap(&numbers, ty, word_bits)) {
            return Some(column);
        }
        let unsigned_bits = unsigned_width(&numbers, ty).max(8);
        let fits_signed = |bits: &u32| numbers.iter().flatten().all(|&number| sign_extend(number, *bits) == number);
        let signed_bits = [8, 16, 32, 64].into_iter().find(fits_signed)?;
        let element = Type::int(unsigned_bits.min(signed_bits));
        Some(Self::Array(Array { element, is_signed: signed_bits < unsigned_bits, entries }))
    }
}

/// Whether the linker can fill a constant in: it is a number, or an offset from a symbol that all threads share.
fn can_be_in_table(module: &Module, body: &Body, value: Value) -> bool {
    match (body[value].op, body.operands_of(value)) {
        (Op::Int(_) | Op::Float(_) | Op::Zero, _) => true,
        (Op::Global(id), _) => module.globals[id].tls.is_none(),
        (Op::Address(_), &[base]) => {
            body.is_constant(value) && matches!(body[base].op, Op::Global(_)) && can_be_in_table(module, body, base)
        }
        _ => false,
    }
}

fn as_linear(numbers: &[Option<i64>], ty: Type) -> Option<Column> {
    let &[Some(start), Some(second), ..] = numbers else { return None };
    let step = second.wrapping_sub(start);
    let on_line = |row: i64| sign_extend(start.wrapping_add(row.wrapping_mul(step)), ty.bits());
    let is_linear = (0..).zip(numbers).all(|(row, number)| number.is_none_or(|number| number == on_line(row)));
    if is_linear { Some(Column::Linear { start, step: sign_extend(step, ty.bits()) }) } else { None }
}

fn as_bitmap(numbers: &[Option<i64>], ty: Type, word_bits: u32) -> Option<Column> {
    let width = unsigned_width(numbers, ty);
    if numbers.len() * width as usize > word_bits as usize {
        return None;
    }
    let mut word = 0;
    for (row, number) in (0..).zip(numbers) {
        word |= zero_extend(number.unwrap_or(0), ty) << (row * width);
    }
    Some(Column::Bitmap { word, width })
}

/// The least power of two of bits that holds each number as an unsigned one.
fn unsigned_width(numbers: &[Option<i64>], ty: Type) -> u32 {
    let all_bits = numbers.iter().flatten().fold(0, |all, &number| all | zero_extend(number, ty));
    (u64::BITS - all_bits.leading_zeros()).next_power_of_two()
}

pub(super) fn zero_extend(number: i64, ty: Type) -> u64 {
    number as u64 & u64::MAX >> (u64::BITS - ty.bits())
}
