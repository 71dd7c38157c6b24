//! The codes of conditions. An odd one is the opposite of the even one before it.

pub(super) const BELOW: i64 = 2;
pub(super) const ABOVE_OR_EQUAL: i64 = 3;
pub(super) const EQUAL: i64 = 4;
pub(super) const NOT_EQUAL: i64 = 5;
pub(super) const BELOW_OR_EQUAL: i64 = 6;
pub(super) const ABOVE: i64 = 7;
pub(super) const SIGN: i64 = 8;
pub(super) const NOT_SIGN: i64 = 9;
pub(super) const LESS: i64 = 12;
pub(super) const GREATER_OR_EQUAL: i64 = 13;
pub(super) const LESS_OR_EQUAL: i64 = 14;
pub(super) const GREATER: i64 = 15;
