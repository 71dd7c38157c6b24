//! dagr's machine code: register allocation, frames, block order and assembly.
