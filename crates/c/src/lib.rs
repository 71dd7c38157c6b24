//! libdagr: the `dagr` crate for C. The comments of what is public become those of `include/dagr.h`.

#![expect(unsafe_code, reason = "C calls it")]
#![expect(non_camel_case_types, reason = "the names are those of C")]

mod boundary;
mod compile;
mod error;
mod jit;
mod late_binding;
mod stack_maps;
