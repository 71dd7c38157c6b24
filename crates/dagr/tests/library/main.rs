//! Tests of the library, through its public face.

#![expect(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "they run the code that they have just made")]

mod builder;
mod jit;
mod refusals;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
