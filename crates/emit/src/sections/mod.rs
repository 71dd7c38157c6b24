//! Sections: what kinds there are, which one each definition goes in, and how it is aligned there.

mod alignment;
mod section;
mod selection;

pub(crate) use self::alignment::{function_align, padding, stored_size, variable_align};
pub(crate) use self::section::{
    LinkOrder, SHT_LLVM_ADDRSIG, SHT_LLVM_DEPENDENT_LIBRARIES, SHT_LLVM_LINKER_OPTIONS, Section, SectionKind,
};
