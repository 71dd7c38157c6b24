//! Tests of the library, through its public face.

#![expect(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "they run the code that they have just made")]

mod annotations;
mod builder;
mod c_structs;
mod jit;
mod late_binding;
mod loading;
mod refusals;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
