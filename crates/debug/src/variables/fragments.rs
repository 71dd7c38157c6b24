//! Reads a debug record as a way to work out a variable from what instruction selection has made of its operands.

use dagr_ir::{Body, DataLayout, Module, Op, Record, Span, Type, Value};
use dagr_machine::{SourceBase, ValueSource};
use smallvec::SmallVec;

use crate::location::Input;

/// The bits of a variable that is not in fragments.
pub(super) const ALL_BITS: Span = Span { start: 0, end: u32::MAX };

/// What instruction selection has made of the values of the IR.
#[derive(Clone, Copy)]
pub struct ValueSources<'a> {
    /// For a value, and the index of one of the parts that type legalization has made of it.
    pub of: &'a dyn Fn(Value, u32) -> Option<ValueSource>,
    /// How many virtual registers the machine function has.
    pub vreg_count: usize,
}

/// A fragment of a variable, and how it is computed.
#[derive(Clone, Copy)]
pub(super) struct Fragment {
    pub variable: u32,
    pub bits: Span,
    /// All are absent if any is unknown.
    pub inputs: [Option<Input>; 2],
    /// In the body's operations.
    pub expression: Span,
    pub is_address: bool,
}

impl Fragment {
    /// A label is tracked as a constant is, to find where its record has gone.
    pub fn of_label(variable: u32) -> Self {
        let input = Input { source: ValueSource { base: SourceBase::Zero, addend: 0 }, bits: 8, divisor: 1 };
        Self { variable, bits: ALL_BITS, inputs: [Some(input), None], expression: Span::default(), is_address: false }
    }

    /// Whether it lives in a stack slot throughout the function.
    pub fn is_in_slot(&self) -> bool {
        self.is_address && self.inputs[0].is_some_and(|input| matches!(input.source.base, SourceBase::SlotAddress(_)))
    }
}

#[derive(Clone, Copy)]
pub(super) struct RecordReader<'a> {
    pub module: &'a Module<'a>,
    pub body: &'a Body,
    pub sources: ValueSources<'a>,
    pub data_layout: DataLayout,
}

impl RecordReader<'_> {
    /// One fragment, or two for the halves of an integer that takes two words.
    pub fn fragments(self, record: &Record, variable: u32) -> SmallVec<[Fragment; 2]> {
        let bits = record.fragment.map_or(ALL_BITS, |(start, size)| Span { start, end: start.saturating_add(size) });
        let fragment = |bits, half| Fragment {
            variable,
            bits,
            inputs: self.inputs(record, half),
            expression: record.expression,
            is_address: record.is_address,
        };
        let word_bits = self.data_layout.word_bits;
        let is_double_word = |value: Value| {
            let ty = self.body[value].ty;
            ty.is_int() && !ty.is_vector() && ty.bits() == 2 * word_bits
        };
        let is_split = record.expression.is_empty()
            && bits.len() >= 2 * word_bits as usize
            && record.values[0].is_some_and(is_double_word);
        if !is_split {
            return SmallVec::from_slice(&[fragment(bits, None)]);
        }
        // The fragments of a variable are in the order of memory.
        let halves = if self.data_layout.is_big_endian() { [1, 0] } else { [0, 1] };
        let starts = [bits.start, bits.start + word_bits];
        let in_memory = starts.into_iter().zip(halves);
        in_memory.map(|(start, half)| fragment(Span { start, end: start + word_bits }, Some(half))).collect()
    }

    fn inputs(self, record: &Record, half: Option<u32>) -> [Option<Input>; 2] {
        let mut inputs = [None; 2];
        for (input, value) in inputs.iter_mut().zip(record.values) {
            let Some(value) = value else { continue };
            *input = self.input(value, half);
            if input.is_none() {
                return [None; 2];
            }
        }
        inputs
    }

    /// `None` unless the value, or this half of it, is a constant or is in one register or slot.
    fn input(self, value: Value, half: Option<u32>) -> Option<Input> {
        let ty = self.body[value].ty;
        if !ty.is_numeric() {
            return None;
        }
        let bits = if half.is_some() { self.data_layout.word_bits } else { self.module.types.total_bits(ty) };
        let is_one_part = if ty.is_vector() {
            ty.bits() >= 8 && (self.sources.of)(value, 1).is_none()
        } else if matches!(ty, Type::FLOAT | Type::DOUBLE) {
            true
        } else {
            bits <= self.data_layout.word_bits
        };
        if !is_one_part {
            return None;
        }
        let part = half.unwrap_or(0);
        let source = if matches!(self.body[value].op, Op::Int(_) | Op::Float(_) | Op::Words(_) | Op::Zero) {
            let first_bit = part * self.data_layout.word_bits;
            let constant = self.body.word_of(value, (first_bit / u64::BITS) as usize)? >> (first_bit % u64::BITS);
            ValueSource { base: SourceBase::Zero, addend: constant as i64 }
        } else {
            (self.sources.of)(value, part)?
        };
        let scalings = self.body.debug.scaled.iter().filter(|&&(scaled, _)| scaled == value);
        let divisor = scalings.fold(1, |product, &(_, factor)| factor.wrapping_mul(product));
        Some(Input { source, bits, divisor })
    }
}
