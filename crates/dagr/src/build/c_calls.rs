//! Passes structs and arrays as C does. IR would pass each member by itself, so the builder does what a front end must.
//!
//! A value goes through a stack slot to become the parts that its target's ABI asks for. The optimizer removes that.

use dagr_ir::{self as ir, Compound, Op, fail, refuse};
use dagr_targets::Passing;

use super::draft::Draft;
use super::{Access, Convention, ModuleBuilder, Param, Signature, Type};

/// The parts of a value may reach up to a multiple of this.
const SLOT_ALIGN: u64 = 16;

/// One argument or result.
#[derive(Clone)]
pub(super) struct Passed {
    ty: ir::Type,
    /// The user's value is the address of the aggregate.
    is_by_address: bool,
    passing: Passing,
}

/// A signature that has an aggregate.
pub(super) struct Plan {
    /// The one in the IR, with any further arguments of a call among its parameters.
    pub signature: Signature,
    result: Passed,
    params: Vec<Passed>,
}

/// The result of a call, and the slot that it arrives in.
pub(super) struct PendingResult(Passed, ir::Value);

impl Passed {
    fn of(param: Param) -> Self {
        let (ty, is_by_address) = match param {
            Param::ByValue(ty) if ty.ir.is_compound() => (ty.ir, true),
            Param::Plain(ty) | Param::Signed(ty) | Param::Unsigned(ty) => (ty.ir, false),
            // It takes no register.
            Param::ByValue(_) => (ir::Type::VOID, false),
            Param::Result(_) => (ir::Type::PTR, false),
        };
        Self { ty, is_by_address, passing: Passing::Direct }
    }
}

impl ModuleBuilder {
    /// `None` if there is nothing to do. `more` are the types of a variadic call's further arguments.
    pub(super) fn plan(&self, signature: &Signature, more: &[ir::Type]) -> ir::Result<Option<Plan>> {
        let more = more.iter().map(|&ty| Param::Plain(self.public_type(ty)));
        let all = [signature.result].into_iter().chain(signature.params.iter().copied()).chain(more);
        if signature.convention != Convention::C || !all.clone().any(|param| Passed::of(param).ty.is_compound()) {
            return Ok(None);
        }
        // This finds any misuse.
        self.lower_plainly(signature)?;
        let mut passed = Vec::from_iter(all.clone().map(Passed::of));
        let types = Vec::from_iter(passed.iter().map(|each| each.ty));
        let passings = match self.target.abi.pass_aggregates(&self.ir.types, types[0], &types[1..]) {
            Ok(passings) => passings,
            Err(what) => refuse!(0, "{what}"),
        };
        self.depends_on_target.store(true, std::sync::atomic::Ordering::Relaxed);
        passed.iter_mut().zip(passings).for_each(|(each, passing)| each.passing = passing);
        let result = passed.remove(0);

        let mut lowered = Signature { params: Vec::new(), ..*signature };
        match &result.passing {
            Passing::Direct => {}
            Passing::Coerced(parts) => lowered.result = self.public_type(self.joined_type(parts)).into(),
            Passing::OnStack | Passing::Indirect => {
                lowered.result = Type::VOID.into();
                lowered.params.push(Param::Result(self.public_type(result.ty)));
            }
        }
        for (param, each) in all.skip(1).zip(&passed) {
            match &each.passing {
                Passing::Direct => lowered.params.push(param),
                Passing::Coerced(parts) => {
                    lowered.params.extend(parts.iter().map(|&(ty, _)| Param::Plain(self.public_type(ty))))
                }
                Passing::OnStack => lowered.params.push(Param::ByValue(self.public_type(each.ty))),
                Passing::Indirect => lowered.params.push(Type::PTR.into()),
            }
        }
        Ok(Some(Plan { signature: lowered, result, params: passed }))
    }

    /// One type for all the parts of a result.
    fn joined_type(&self, parts: &[(ir::Type, u64)]) -> ir::Type {
        match parts {
            [] => ir::Type::VOID,
            [(only, _)] => *only,
            _ => self
                .ir
                .types
                .intern(Compound::Struct { fields: parts.iter().map(|&(ty, _)| ty).collect(), packed: false }),
        }
    }
}

impl Plan {
    /// Where one of the user's parameters is among the IR's, if it is there as it is.
    pub fn position_of(&self, index: usize) -> Option<usize> {
        let count = |each: &Passed| if let Passing::Coerced(parts) = &each.passing { parts.len() } else { 1 };
        let has_result_pointer = self.result.passing == Passing::Indirect;
        (self.params.get(index)?.passing == Passing::Direct)
            .then(|| usize::from(has_result_pointer) + self.params[..index].iter().map(count).sum::<usize>())
    }
}

impl Draft<'_> {
    pub fn plan_call(&self, signature: &Signature, args: &[ir::Value]) -> ir::Result<Option<Plan>> {
        let more = if signature.is_variadic { args.get(signature.params.len()..).unwrap_or_default() } else { &[] };
        self.module.plan(signature, &Vec::from_iter(more.iter().map(|&arg| self.body[arg].ty)))
    }

    /// Returns the IR's arguments.
    pub fn send_arguments(
        &mut self,
        plan: &Plan,
        args: &[ir::Value],
    ) -> ir::Result<(Vec<ir::Value>, Option<PendingResult>)> {
        if args.len() != plan.params.len() {
            fail!(0, "it takes {} arguments", plan.params.len());
        }
        let mut operands = Vec::new();
        let mut pending = None;
        if plan.result.passing != Passing::Direct {
            let slot = self.slot_for(plan.result.ty);
            operands.extend((plan.result.passing == Passing::Indirect).then_some(slot));
            pending = Some(PendingResult(plan.result.clone(), slot));
        }
        for (&arg, each) in args.iter().zip(&plan.params) {
            match &each.passing {
                Passing::Direct => operands.push(arg),
                Passing::OnStack if each.is_by_address => operands.push(arg),
                Passing::OnStack | Passing::Indirect => operands.push(self.copy_to_slot(each, arg)?),
                Passing::Coerced(parts) => {
                    let slot = self.copy_to_slot(each, arg)?;
                    for &(ty, offset) in parts {
                        operands.push(self.load_at(ty, slot, offset)?);
                    }
                }
            }
        }
        Ok((operands, pending))
    }

    /// `value` is the call.
    pub fn receive_result(&mut self, value: ir::Value, pending: Option<PendingResult>) -> ir::Result<ir::Value> {
        let Some(PendingResult(result, slot)) = pending else { return Ok(value) };
        if let Passing::Coerced(parts) = &result.passing {
            for (index, &(ty, offset)) in (0..).zip(parts) {
                let index = self.body.int(ir::Type::I64, index, self.at);
                let part = if parts.len() == 1 { value } else { self.add(Op::ExtractValue, ty, &[value, index])? };
                self.store_at(part, slot, offset)?;
            }
        }
        self.load_at(result.ty, slot, 0)
    }

    /// Puts the user's parameters together, at the start of the function.
    pub fn receive_aggregates(&mut self) -> ir::Result<()> {
        let Some(plan) = self.module.plan(&self.module.c_signatures[&self.id], &[])? else { return Ok(()) };
        let skipped = usize::from(plan.result.passing == Passing::Indirect);
        let mut incoming = std::mem::take(&mut self.params).into_iter().skip(skipped);
        let mut next = || incoming.next().expect("the plan made the parameters");
        for each in &plan.params {
            let place = match &each.passing {
                Passing::Direct | Passing::OnStack | Passing::Indirect => next(),
                Passing::Coerced(parts) => {
                    let slot = self.slot_for(each.ty);
                    for &(_, offset) in parts {
                        self.store_at(next(), slot, offset)?;
                    }
                    slot
                }
            };
            let is_loaded = each.passing != Passing::Direct && !each.is_by_address;
            let param = if is_loaded { self.load_at(each.ty, place, 0)? } else { place };
            self.params.push(param);
        }
        self.passed_result = Some(plan.result).filter(|result| result.passing != Passing::Direct);
        Ok(())
    }

    /// Returns the operand of the `ret`, if it has one.
    pub fn send_result(&mut self, value: ir::Value) -> ir::Result<Option<ir::Value>> {
        let Some(result) = self.passed_result.clone() else { return Ok(Some(value)) };
        if self.body[value].ty != result.ty {
            fail!(0, "the value must have the function's result type");
        }
        let Passing::Coerced(parts) = &result.passing else {
            self.store_at(value, self.body.params_of(ir::Block::ENTRY)[0], 0)?;
            return Ok(None);
        };
        let slot = self.copy_to_slot(&result, value)?;
        if let [] | [_] = parts[..] {
            return parts.first().map(|&(ty, offset)| self.load_at(ty, slot, offset)).transpose();
        }
        let mut joined = self.body.constant(Op::Undefined, self.result, self.at);
        for (index, &(ty, offset)) in (0..).zip(parts) {
            let operands = [joined, self.load_at(ty, slot, offset)?, self.body.int(ir::Type::I64, index, self.at)];
            joined = self.add(Op::InsertValue, self.result, &operands)?;
        }
        Ok(Some(joined))
    }

    fn slot_for(&mut self, ty: ir::Type) -> ir::Value {
        let types = &self.module.ir.types;
        let length = types.size(ty).next_multiple_of(SLOT_ALIGN);
        let bytes = types.intern(Compound::Array { element: ir::Type::I8, length });
        self.add_slot(bytes, self.natural_align(ty).max(ir::Align::of(SLOT_ALIGN)))
    }

    fn copy_to_slot(&mut self, each: &Passed, given: ir::Value) -> ir::Result<ir::Value> {
        let expected = if each.is_by_address { ir::Type::PTR } else { each.ty };
        if self.body[given].ty != expected {
            fail!(0, "an argument must be of the type {}", self.module.ir.types.display(expected));
        }
        let value = if each.is_by_address { self.load_at(each.ty, given, 0)? } else { given };
        let slot = self.slot_for(each.ty);
        self.store_at(value, slot, 0)?;
        Ok(slot)
    }

    fn address_at(&mut self, base: ir::Value, offset: u64) -> ir::Result<ir::Value> {
        if offset == 0 {
            return Ok(base);
        }
        let offset = self.body.int(ir::Type::I32, offset as i64, self.at);
        let inst = self.body.address(&self.module.ir.types, ir::Type::I8, &[base, offset], self.at)?;
        self.append(inst)
    }

    fn load_at(&mut self, ty: ir::Type, base: ir::Value, offset: u64) -> ir::Result<ir::Value> {
        let address = self.address_at(base, offset)?;
        self.add(Op::Load(self.access(Access::default(), ty)?), ty, &[address])
    }

    fn store_at(&mut self, value: ir::Value, base: ir::Value, offset: u64) -> ir::Result<()> {
        let address = self.address_at(base, offset)?;
        let access = self.access(Access::default(), self.body[value].ty)?;
        self.add(Op::Store(access), ir::Type::VOID, &[value, address]).map(drop)
    }
}
