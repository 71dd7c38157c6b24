//! The section `.llvm_stackmaps`, in version 3 of the format that LLVM documents.
//!
//! It is a header, an entry for each function, the constants of more than 32 bits, and the records.

use dagr_machine::{FrameAddress, StackMapLocation, StackMapRecord, StackMapTable};

use crate::context::Context;
use crate::sections::{Section, SectionKind};

/// The local symbol at the start of the section.
pub(crate) const SYMBOL: &str = "__LLVM_StackMaps";
pub(crate) const ALIGN: u64 = 8;
const VERSION: u64 = 3;

// The kinds of location.
const DIRECT: u64 = 2;
const INDIRECT: u64 = 3;
const CONSTANT: u64 = 4;
const CONSTANT_INDEX: u64 = 5;

/// It has the addresses of functions, which the dynamic linker must be able to write.
pub(crate) fn section(context: Context) -> Section<'static> {
    Section::shared(
        ".llvm_stackmaps",
        if context.options.is_static { SectionKind::ReadOnly } else { SectionKind::Data },
    )
}

#[derive(Clone, Copy)]
pub(crate) enum Field {
    /// Its size in bytes, and its value.
    Number(u8, u64),
    /// The address of the function, in eight bytes.
    Function,
    /// The offset of the record with this index in its function, in four bytes.
    Offset(u32),
    /// The index in the section of the function's constant with this index, in four bytes.
    Constant(u32),
}

impl Field {
    pub fn size(self) -> u8 {
        match self {
            Self::Number(size, _) => size,
            Self::Function => 8,
            Self::Offset(_) | Self::Constant(_) => 4,
        }
    }
}

/// What comes before the three counts.
pub(crate) const HEADER: [Field; 3] = [Field::Number(1, VERSION), Field::Number(1, 0), Field::Number(2, 0)];

/// What one function adds to each of the section's lists.
#[derive(Default)]
pub(crate) struct Contribution {
    pub function: Vec<Field>,
    pub constants: Vec<Field>,
    pub records: Vec<Field>,
}

impl Contribution {
    pub fn of(context: Context, table: &StackMapTable) -> Self {
        let frame_bytes = Field::Number(8, table.frame_bytes.unwrap_or(u64::MAX));
        let function = vec![Field::Function, frame_bytes, Field::Number(8, table.records.len() as u64)];
        let mut contribution = Self { function, ..Self::default() };
        for (index, record) in (0..).zip(&table.records) {
            contribution.add_record(context, index, record);
        }
        contribution
    }

    fn add_record(&mut self, context: Context, index: u32, record: &StackMapRecord) {
        use Field::{Number, Offset};
        let count = record.locations.len();
        self.records.extend([Number(8, record.id), Offset(index), Number(2, 0), Number(2, count as u64)]);
        for &location in &record.locations {
            self.add_location(context, location);
        }
        // Both lists are padded to eight bytes.
        if !count.is_multiple_of(2) {
            self.records.push(Number(4, 0));
        }
        self.records.extend([Number(2, 0), Number(2, record.live_out.len() as u64)]);
        for &register in &record.live_out {
            let number = (context.format.register_number)(register);
            self.records.extend([Number(2, number.into()), Number(1, 0), Number(1, 8)]);
        }
        if record.live_out.len().is_multiple_of(2) {
            self.records.push(Number(4, 0));
        }
    }

    fn add_location(&mut self, context: Context, location: StackMapLocation<FrameAddress>) {
        use Field::Number;
        let small = |number: i32| Number(4, number.cast_unsigned().into());
        let dwarf_number = context.format.register_number;
        let (kind, size, register, last) = match location {
            StackMapLocation::Direct((base, offset)) => (DIRECT, 8, dwarf_number(base), small(offset)),
            StackMapLocation::Indirect((base, offset), size) => (INDIRECT, size, dwarf_number(base), small(offset)),
            StackMapLocation::Constant(number) if let Ok(number) = number.try_into() => (CONSTANT, 8, 0, small(number)),
            StackMapLocation::Constant(number) => {
                self.constants.push(Number(8, number as u64));
                (CONSTANT_INDEX, 8, 0, Field::Constant(self.constants.len() as u32 - 1))
            }
        };
        let size = Number(2, size.into());
        self.records.extend([Number(1, kind), Number(1, 0), size, Number(2, register.into()), Number(2, 0), last]);
    }
}
