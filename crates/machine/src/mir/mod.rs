//! The machine IR: functions of a target's instructions, before and after register allocation.

pub(crate) mod block;
pub(crate) mod cfi;
pub(crate) mod constant_pool;
pub(crate) mod data;
pub(crate) mod debug_values;
pub(crate) mod exception_table;
pub(crate) mod frame;
pub(crate) mod function;
pub(crate) mod hardening;
pub(crate) mod inline_asm;
pub(crate) mod layout;
pub(crate) mod libcall;
pub(crate) mod operand;
pub(crate) mod predicate;
pub(crate) mod print;
pub(crate) mod register;
pub(crate) mod stack_map;
pub(crate) mod symbol;
