//! The flat containers that dagr's crates share. They keep their allocations from one function to the next.

#![forbid(unsafe_code)]

mod groups;
mod span;

pub use groups::Groups;
pub use span::Span;

/// Makes `vector` hold `length` copies of `value`, and keeps its allocation.
#[inline]
pub fn refill<T: Clone>(vector: &mut Vec<T>, length: usize, value: T) {
    vector.clear();
    vector.resize(length, value);
}
