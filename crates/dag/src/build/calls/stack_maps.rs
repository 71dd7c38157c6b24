//! Stack maps, in the form that `prepare` leaves them in: a description, and then an ordinary call.

use dagr_ir::{self as ir, Result};
use dagr_machine::{Libcall, PatchTarget, Reference, Slot, StackMap, StackMapLocation, StackMapSite, Symbol, Via};
use dagr_prepare::{LocationKind, SiteKind};

use crate::build::builder::FunctionBuilder;
use crate::{Callee, Op};

const MAX_PATCH_BYTES: u32 = 1 << 16;
/// Every target can call an address of so many bits within a patch point.
const ADDRESS_BITS: u32 = 48;

impl FunctionBuilder<'_> {
    pub(in crate::build) fn describe_next_call(&mut self, args: &[ir::Value]) -> Result<()> {
        if self.graph.abi_facts.patch_point_call_bytes.is_none() {
            return Err(self.unsupported("on this target, a stack map"));
        }
        let Ok(index) = self.graph.function.stack_maps.len().try_into() else {
            return Err(self.unsupported("a function with more than 65,536 stack maps"));
        };
        let number = |value: ir::Value| self.body.as_int(value).expect("it has been made a constant");
        let &[id, kind, bytes, ref described @ ..] = args else { unreachable!("it has been made with them") };
        let Ok(bytes @ ..=MAX_PATCH_BYTES) = u32::try_from(number(bytes)) else {
            return Err(self.unsupported("a patchable region of more than 64 KiB"));
        };
        let site = if number(kind) == SiteKind::PatchPoint as i64 {
            StackMapSite::PatchPoint(bytes, PatchTarget::None)
        } else if bytes != 0 {
            StackMapSite::PatchableCall(bytes)
        } else {
            StackMapSite::Call
        };
        let id = number(id) as u64;
        if !bytes.is_multiple_of(self.graph.facts.nop_bytes) {
            ir::fail!(self.graph.origin, "a patchable region must be a whole number of instructions");
        }
        let locations = described.chunks(2).map(|pair| self.locate(pair[0], pair[1])).collect::<Result<_>>()?;
        self.graph.function.stack_maps.push(StackMap { id, site, locations });
        self.abi.next_stack_map = Some(index);
        Ok(())
    }

    fn locate(&mut self, kind: ir::Value, value: ir::Value) -> Result<StackMapLocation<Slot>> {
        let kind = self.body.as_int(kind);
        if kind == Some(LocationKind::Constant as i64) {
            return Ok(StackMapLocation::Constant(self.body.as_int(value).expect("it has been made a constant")));
        }
        let address = self.node(value)?;
        if self.graph[address].op != Op::SLOT {
            return Err(self.unsupported("an alloca of more than 1 GiB in a stack map"));
        }
        let slot = self.graph[address].slot();
        Ok(if kind == Some(LocationKind::Address as i64) {
            StackMapLocation::Direct(slot)
        } else {
            StackMapLocation::Indirect(slot, self.graph.function.frame.slots[slot].size as u16)
        })
    }

    /// The callee of a call that a patchable region takes the place of. Unless the region calls a symbol, it is never
    /// emitted.
    pub(super) fn patchable_callee(&mut self, stack_map: u16, callee: ir::Value) -> Result<Option<Callee>> {
        let placeholder = Callee::Direct(Reference::new(Symbol::Libcall(const { Libcall::named("memcpy") }), Via::Plt));
        let bytes = match self.graph.function.stack_maps[usize::from(stack_map)].site {
            StackMapSite::Call => return Ok(None),
            StackMapSite::PatchableCall(_) => return Ok(Some(placeholder)),
            StackMapSite::PatchPoint(bytes, _) => bytes,
        };
        let address = self.node(callee)?;
        let (target, callee) = match (self.graph.as_constant(address), self.body.as_global(callee)) {
            (Some(0), _) => (PatchTarget::None, placeholder),
            (Some(address), _) if address >> ADDRESS_BITS != 0 => {
                return Err(self.unsupported("the target of a patch point beyond 48 bits"));
            }
            (Some(address), _) => (PatchTarget::Address(address), placeholder),
            (_, Some(id)) => {
                (PatchTarget::Symbol, Callee::Direct(Reference::new(Symbol::Global(id.as_u32()), Via::Plt)))
            }
            _ => ir::fail!(self.graph.origin, "the target of a patch point must be a constant"),
        };
        let needed = self.graph.abi_facts.patch_point_call_bytes.expect("the description has been accepted");
        if target != PatchTarget::None && bytes < needed {
            ir::fail!(self.graph.origin, "a patch point needs {needed} bytes for its call");
        }
        self.graph.function.stack_maps[usize::from(stack_map)].site = StackMapSite::PatchPoint(bytes, target);
        Ok(Some(callee))
    }
}
