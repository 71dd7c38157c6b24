//! Finds values by their numbers. An instruction's operands are relative: they count back from the next value.

use smallvec::SmallVec;

use super::stream::{Fields, damaged};
use super::{CachedValue, Decoder};
use crate::{GlobalId, Op, Result, Type, Value};

impl Decoder<'_, '_> {
    /// The number that the next instruction with a result gets.
    #[inline]
    pub(super) fn next_number(&self) -> u64 {
        (self.buffers.module_values.len() + self.local_count) as u64
    }

    /// The number that a relative operand stands for. A forward reference wraps around, in 32 bits.
    #[inline]
    pub(super) fn absolute_number(&self, relative: u64) -> u64 {
        (self.next_number() as u32).wrapping_sub(relative as u32).into()
    }

    #[inline]
    pub(super) fn operand_number(&self, fields: &mut Fields) -> Result<u64> {
        Ok(self.absolute_number(fields.next()?))
    }

    /// An operand, which its type follows if it is a forward reference.
    #[inline]
    pub(super) fn typed_value(&mut self, fields: &mut Fields) -> Result<Value> {
        let number = self.operand_number(fields)?;
        if number < self.next_number() {
            self.value_by_number(number)
        } else {
            self.value_with_type(number, fields.entry(&self.tables.types)?)
        }
    }

    /// Reads an operand onto the stack.
    #[inline]
    pub(super) fn push_typed_value(&mut self, fields: &mut Fields) -> Result<()> {
        let value = self.typed_value(fields)?;
        self.buffers.stack.push(value);
        Ok(())
    }

    /// An operand whose type is known.
    #[inline]
    pub(super) fn value(&mut self, fields: &mut Fields, ty: Type) -> Result<Value> {
        self.value_with_type(self.operand_number(fields)?, ty)
    }

    /// A value that is defined by now, or has been used with its type.
    #[inline(always)]
    pub(super) fn value_by_number(&mut self, number: u64) -> Result<Value> {
        let number = number as usize;
        let known = match number.checked_sub(self.buffers.module_values.len()) {
            Some(local) => self.buffers.locals.get(local).copied().flatten(),
            None => {
                let cached = self.buffers.module_values[number];
                if cached.generation == self.buffers.bodies_read { cached.value } else { None }
            }
        };
        match known {
            Some(value) => Ok(value),
            None => self.materialize(number),
        }
    }

    /// A value of a known type, which may be a forward reference.
    #[inline]
    pub(super) fn value_with_type(&mut self, number: u64, ty: Type) -> Result<Value> {
        let value = match (number as usize).checked_sub(self.buffers.module_values.len()) {
            Some(local) if (self.local_count..self.max_locals).contains(&local) => self.forward_reference(local, ty),
            _ => self.value_by_number(number)?,
        };
        if self.body[value].ty == ty { Ok(value) } else { Err(damaged(self.at, "a value is used as another type")) }
    }

    fn forward_reference(&mut self, local: usize, ty: Type) -> Value {
        if local >= self.buffers.locals.len() {
            self.buffers.locals.resize(local + 1, None);
        }
        *self.buffers.locals[local].get_or_insert_with(|| self.body.add(Op::Forward, ty, &[], self.at))
    }

    /// Adds a global or a constant to the body, on its first use there.
    #[inline(never)]
    fn materialize(&mut self, number: usize) -> Result<Value> {
        let tables = self.tables;
        let first_local = self.buffers.module_values.len();
        let value = if number < tables.sources.len() {
            let id = GlobalId::from_u32(number as u32);
            self.body.address_of(self.module, id, Type::pointer(self.module.globals[id].address_space), self.at)
        } else if let Some((record, fields)) = tables.constants.get(number - tables.sources.len()) {
            self.nested_constant(record, fields)?
        } else if let Some((record, fields)) =
            self.buffers.constants.get(number.wrapping_sub(first_local + self.first_constant))
        {
            let fields = SmallVec::<[u64; 8]>::from(fields);
            self.nested_constant(record, &fields)?
        } else {
            return Err(damaged(self.at, "a value is not defined"));
        };
        match number.checked_sub(first_local) {
            Some(local) => self.buffers.locals[local] = Some(value),
            None => {
                self.buffers.module_values[number] =
                    CachedValue { generation: self.buffers.bodies_read, value: Some(value) };
            }
        }
        Ok(value)
    }
}
