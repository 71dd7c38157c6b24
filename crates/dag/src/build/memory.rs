//! Loads and stores.

use dagr_ir::{self as ir, Access, GlobalId, GlobalKind, Result, Type};
use dagr_machine::{Reference, Symbol, Via};

use super::builder::FunctionBuilder;
use crate::legalize::types::Member;
use crate::{Graph, Op, Ty, Value, Values};

/// Offsets below this fit in the loads and stores of every target.
const MAX_DISPLACEMENT: u64 = 4096;
/// How many additions are looked through on the way from an address to its global.
const MAX_ADDITIONS: usize = 2;

/// The node type of an access that is one plain load or store.
#[inline]
fn single_access_type(graph: &Graph, ty: Type, access: Access) -> Option<Ty> {
    match graph.legal_type(ty) {
        Some(ty) if ty != Ty::I1 && access.ordering.is_none() => Some(ty),
        _ => None,
    }
}

impl FunctionBuilder<'_> {
    #[inline]
    pub(super) fn visit_load(&mut self, inst: ir::Value, access: Access) -> Result<()> {
        let ty = self.body[inst].ty;
        let pointer = self.body.operands_of(inst)[0];
        let address = self.node(pointer)?;
        if let Some(ty) = single_access_type(&self.graph, ty, access) {
            let is_constant = access.is_plain() && self.is_based_on_global(pointer) && self.is_in_constant(address);
            let access = self.refine_alignment(access, ty, address);
            let loaded = if is_constant {
                self.graph.load_constant(ty, address, access)
            } else {
                self.graph.load(ty, address, access)
            };
            self.define(inst, &[loaded]);
        } else if ty.is_vector() && self.try_deinterleaving_load(inst, address, access) {
            return Ok(());
        } else if access.ordering.is_none()
            && let Some(vector) = self.try_load_vector(ty, address, access)
        {
            self.define_legal(inst, &vector.parts);
        } else {
            let parts = if self.is_native_access(ty, access) {
                self.load_parts(ty, address, access)?
            } else {
                self.wide_atomic_load(ty, address, access)?
            };
            self.define(inst, &parts);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn visit_store(&mut self, inst: ir::Value, access: Access) -> Result<()> {
        let &[stored, pointer] = self.body.operands_of(inst) else { unreachable!("a store has two operands") };
        let ty = self.body[stored].ty;
        let address = self.node(pointer)?;
        if matches!(self.body[stored].op, ir::Op::Undefined) && access.is_plain() {
            return Ok(());
        }
        if single_access_type(&self.graph, ty, access).is_some() {
            let stored = self.node(stored)?;
            let access = self.refine_alignment(access, self.graph.ty(stored), address);
            self.graph.store(stored, address, access);
            return Ok(());
        }
        let is_stored = if access.ordering.is_some() {
            self.try_special_atomic_store(stored, address, access)?
        } else {
            self.try_store_vector(stored, address, access)?
        };
        if !is_stored {
            let parts = self.scalar_parts(stored)?;
            self.store_parts(ty, &parts, address, access)?;
        }
        Ok(())
    }

    /// Loads the scalar parts of a value of any type.
    pub(super) fn load_parts(&mut self, ty: Type, address: Value, access: Access) -> Result<Values> {
        let mut parts = Values::new();
        for member in self.members(ty)? {
            let (member, base, access) = self.rebase_far_member(member, address, access);
            self.graph.types().load_member(&member, base, access, &mut parts);
        }
        Ok(parts)
    }

    /// Stores the scalar parts of a value of any type.
    pub(super) fn store_parts(&mut self, ty: Type, mut parts: &[Value], address: Value, access: Access) -> Result<()> {
        for member in self.members(ty)? {
            let member_parts = parts.split_off(..member.count).expect("the parts are those of the type");
            let (member, base, access) = self.rebase_far_member(member, address, access);
            self.graph.types().store_member(&member, member_parts, base, access);
        }
        Ok(())
    }

    /// Far members share a nearer base, so that each need not materialize its offset. The freeze keeps the combiner
    /// from joining the two additions.
    fn rebase_far_member(&mut self, member: Member, address: Value, access: Access) -> (Member, Value, Access) {
        let offset = member.offset % MAX_DISPLACEMENT;
        let skipped = member.offset - offset;
        if skipped == 0 {
            return (member, address, access);
        }
        let base = self.graph.offset(address, skipped as i64);
        (Member { offset, ..member }, self.graph.unary(Op::FREEZE, base), access.at(skipped))
    }

    /// An access that claims less than its type's alignment may learn more from the global that it is in.
    #[inline]
    pub(super) fn refine_alignment(&self, access: Access, ty: Ty, address: Value) -> Access {
        if access.align.bytes() >= ty.bytes().into() || self.graph[address].op != Op::SYMBOL {
            return access;
        }
        let Reference { symbol: Symbol::Global(id), offset, via: Via::Direct } = self.graph[address].reference() else {
            return access;
        };
        match self.module.globals[GlobalId::from_u32(id)].align {
            Some(align) => Access { align: align.at(offset as u64).max(access.align), ..access },
            None => access,
        }
    }

    /// Whether a pointer is derived from a global, and not from arithmetic that happens to involve its address.
    fn is_based_on_global(&self, pointer: ir::Value) -> bool {
        let base = match self.body[pointer].op {
            ir::Op::Address(_) => self.body.operands_of(pointer)[0],
            _ => pointer,
        };
        matches!(self.body[base].op, ir::Op::Global(_))
    }

    /// Whether an address is that of a constant global, plus a displacement or an index or two.
    fn is_in_constant(&self, mut address: Value) -> bool {
        for _ in 0..MAX_ADDITIONS {
            if self.graph[address].op == Op::ADD {
                address = self.graph[address].args[0];
            }
        }
        if self.graph[address].op != Op::SYMBOL {
            return false;
        }
        let Symbol::Global(id) = self.graph[address].reference().symbol else { return false };
        matches!(self.module.globals[GlobalId::from_u32(id)].kind, GlobalKind::Variable { is_constant: true })
    }
}
