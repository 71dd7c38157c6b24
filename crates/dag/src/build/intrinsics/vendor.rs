//! Target-specific intrinsics. Each is an instruction whose description names the intrinsic.

use dagr_ir::{self as ir, Result, Type};
use dagr_machine::{Argument, Intrinsic, Opcode, OperandInfo, RegInfo, Traits};
use smallvec::SmallVec;

use crate::build::builder::FunctionBuilder;
use crate::{Op, Parts, Ty, Value, Values};

fn as_def(operand: &OperandInfo) -> Option<&RegInfo> {
    match operand {
        OperandInfo::Reg(register) if register.role.is_def() => Some(register),
        _ => None,
    }
}

impl FunctionBuilder<'_> {
    pub(super) fn visit_vendor_intrinsic(
        &mut self,
        inst: ir::Value,
        callee: &ir::Global,
        args: &[ir::Value],
    ) -> Result<()> {
        let name = callee.display_name();
        let candidates = self.graph.facts.intrinsics_named(name.strip_prefix("llvm.").unwrap_or_default());
        let isa = self.graph.facts.isa;
        let features = self.graph.features;
        let missing_features = |candidate: &Intrinsic| isa.inst(candidate.opcode).needs.0 & !features.0;
        let Some(missing) = candidates.iter().map(missing_features).min_by_key(|missing| missing.count_ones()) else {
            return Err(self.unsupported(format_args!("the intrinsic `{name}`")));
        };
        if let Some(index) = missing.checked_ilog2() {
            let (feature, ..) = isa.features[index as usize];
            ir::fail!(self.graph.origin, "`{name}` needs the target feature `{feature}`, which this function lacks");
        }
        for candidate in candidates.iter().filter(|candidate| missing_features(candidate) == 0) {
            if let Some(operands) = self.match_arguments(candidate, args)?
                && self.try_emit_intrinsic(inst, candidate, &operands)?
            {
                return Ok(());
            }
        }
        ir::fail!(self.graph.origin, "`{name}` takes other arguments, or wider vectors than this function may have");
    }

    /// The first instruction that stands for an intrinsic, and that the function has the features for.
    pub(in crate::build) fn available_intrinsic(&self, name: &str) -> Option<&'static Intrinsic> {
        let facts = self.graph.facts;
        let is_available =
            |intrinsic: &&Intrinsic| self.graph.features.includes(facts.isa.inst(intrinsic.opcode).needs);
        facts.intrinsics_named(name).iter().find(is_available)
    }

    /// Returns false if the instruction's results do not fit those of the call.
    fn try_emit_intrinsic(&mut self, inst: ir::Value, intrinsic: &Intrinsic, operands: &[Value]) -> Result<bool> {
        let info = self.graph.facts.isa.inst(intrinsic.opcode);
        let defs: SmallVec<[_; 4]> = info.operands.iter().filter_map(as_def).collect();
        let ty = self.body[inst].ty;
        let mut results = Parts::new();
        let gives_mask = ty != Type::VOID && defs.first().is_some_and(|def| self.is_mask_register(def));
        if ty != Type::VOID && !gives_mask {
            self.append_empty_parts(ty, Default::default(), &mut results)?;
        }
        // What it defines beyond the results is scratch.
        let mut types: SmallVec<[_; 4]> = defs.iter().map(|def| self.register_type(def)).collect();
        if results.len() > defs.len() {
            return Ok(false);
        }
        for ((part, def), ty) in results.iter().zip(&defs).zip(&mut types) {
            if self.register_holds(def, part.ty) {
                *ty = part.ty;
            } else if !part.ty.is_int() || *ty != Ty::V128 {
                return Ok(false);
            }
        }
        let is_pure = !info.traits.intersects(Traits::EFFECT | Traits::LOADS | Traits::STORES);
        let values = if is_pure && (gives_mask || results.len() == 1) {
            smallvec::smallvec![self.graph.compute(intrinsic.opcode, types[0], operands)]
        } else {
            self.graph.instruction(intrinsic.opcode, operands, &types)
        };
        if gives_mask {
            return Ok(self.try_define_from_mask(inst, values[0]));
        }
        for (part, &value) in results.iter_mut().zip(&values) {
            // An integer may have been computed in a vector register.
            part.value = if self.graph.ty(value) == part.ty { value } else { self.graph.extract(part.ty, value, 0) };
        }
        if !results.is_empty() {
            self.define_from_parts(inst, &mut &results[..])?;
        }
        Ok(true)
    }

    /// The call gives a vector of `i1`, or an integer with the mask's bits.
    fn try_define_from_mask(&mut self, inst: ir::Value, mask: Value) -> bool {
        let ty = self.body[inst].ty;
        if self.graph.lane_type(ty) == Some(Ty::I1) && ty.lanes() <= self.graph.ty(mask).lanes() {
            let vector = self.graph.types().spread_mask_register(mask, ty.lanes());
            self.define_legal(inst, &vector.parts);
            return true;
        }
        let Some(word) = self.graph.legal_type(ty).filter(|word| word.is_int()) else { return false };
        let bits = self.graph.word_of_mask(mask);
        let resized = self.graph.resize(Op::ZEXT, bits, word);
        self.define(inst, &[resized]);
        true
    }

    fn is_in_bank_of(&self, register: &RegInfo, ty: Ty) -> bool {
        self.graph.facts.isa.class(register.class).bank == self.graph.tables.classes[ty as usize]
    }

    fn is_mask_register(&self, register: &RegInfo) -> bool {
        self.graph.has(Op::MASK_OF_BITS, Ty::I1X16, Ty::I16) && self.is_in_bank_of(register, Ty::I1X16)
    }

    /// A type that takes all that an instruction has in a register.
    fn register_type(&self, register: &RegInfo) -> Ty {
        let bits = u32::from(register.bits);
        if self.is_mask_register(register) {
            Ty::mask_for(bits)
        } else if self.is_in_bank_of(register, Ty::I32) {
            Ty::holding(bits)
        } else {
            Ty::V128.filling(bits / 8)
        }
    }

    fn register_holds(&self, register: &RegInfo, ty: Ty) -> bool {
        let size = |bits: u32| bits.max(Ty::V128.bits());
        self.is_in_bank_of(register, ty) && size(register.bits.into()) == size(ty.bits())
    }

    /// The instruction's inputs, followed by any predicate. `None` if the arguments do not fit.
    fn match_arguments(&mut self, intrinsic: &Intrinsic, args: &[ir::Value]) -> Result<Option<Values>> {
        let inputs = self.described_inputs(intrinsic);
        let count = if intrinsic.arguments.is_empty() { inputs.len() } else { intrinsic.arguments.len() };
        if args.len() != count {
            return Ok(None);
        }
        let mut operands: Values = smallvec::smallvec![Value::ENTRY; inputs.len()];
        let mut predicate = [None; 2];
        for (index, &arg) in args.iter().enumerate() {
            let argument = intrinsic.arguments.get(index).copied().unwrap_or(Argument::Operand(index as u8));
            let value = match argument {
                Argument::Constant(number) if self.body.as_int(arg) == Some(number.into()) => continue,
                Argument::Constant(_) => None,
                Argument::Operand(position) => match inputs[usize::from(position)] {
                    (_, OperandInfo::Reg(register)) => self.register_argument(register, arg)?,
                    (position, _) => self.immediate_argument(intrinsic.opcode, position, arg)?,
                },
                Argument::Mask | Argument::ZeroingMask => self.mask_argument(arg)?,
                Argument::Inactive => self.single_part(arg)?,
            };
            let Some(value) = value else { return Ok(None) };
            match argument {
                Argument::Operand(position) => operands[usize::from(position)] = value,
                Argument::Inactive => predicate[1] = Some(value),
                Argument::ZeroingMask => predicate = [Some(value), Some(self.graph.constant(Ty::I8X16, 0))],
                _ if self.graph.is_full_mask(value, self.mask_lanes(arg)) => {}
                _ => predicate[0] = Some(value),
            }
        }
        operands.extend(predicate.into_iter().map_while(|value| value));
        Ok(Some(operands))
    }

    /// Each comes with its position among the operands. Of an address, this has only the base. Its other fields stay
    /// empty.
    fn described_inputs(&self, intrinsic: &Intrinsic) -> SmallVec<[(usize, &'static OperandInfo); 8]> {
        let mut inputs = SmallVec::new();
        let mut operands = self.graph.facts.isa.inst(intrinsic.opcode).operands.iter().enumerate();
        while let Some((position, operand)) = operands.find(|(_, operand)| as_def(operand).is_none()) {
            inputs.push((position, operand));
            if matches!(operand, OperandInfo::Reg(register) if register.is_base) {
                operands.nth(self.graph.facts.address_fields - 2);
            }
        }
        inputs
    }

    /// The value of an argument that takes one register.
    fn single_part(&mut self, arg: ir::Value) -> Result<Option<Value>> {
        let mut parts = Parts::new();
        self.split_into_parts(arg, Default::default(), &mut parts)?;
        Ok(if let [part] = parts[..] { Some(part.value) } else { None })
    }

    fn register_argument(&mut self, register: &RegInfo, arg: ir::Value) -> Result<Option<Value>> {
        if self.is_mask_register(register) {
            let mask = self.mask_argument(arg)?;
            return Ok(mask.filter(|&mask| self.graph.ty(mask) == self.register_type(register)));
        }
        let Some(value) = self.single_part(arg)? else { return Ok(None) };
        let ty = self.graph.ty(value);
        if self.register_holds(register, ty) {
            return Ok(Some(value));
        }
        // An integer may stand for a vector that has it in its low bits, as the count of a shift does.
        if !ty.is_int() || !self.register_holds(register, Ty::V128) {
            return Ok(None);
        }
        let word = self.graph.resize(Op::ZEXT, value, ty.max(Ty::holding(register.bits.into())));
        Ok(Some(self.graph.scalar_to_vector(word)))
    }

    /// The number of lanes in a vector of `i1`, or of bits in an integer.
    fn mask_lanes(&self, arg: ir::Value) -> u32 {
        let ty = self.body[arg].ty;
        ty.lanes().max(1) * ty.bits()
    }

    fn mask_argument(&mut self, arg: ir::Value) -> Result<Option<Value>> {
        let ty = self.body[arg].ty;
        let lanes = self.mask_lanes(arg);
        let mask = Ty::mask_for(lanes);
        if !ty.is_int() || lanes > mask.lanes() || !self.graph.has(Op::MASK_OF_BITS, mask, Ty::holding(mask.bits())) {
            return Ok(None);
        }
        if let Some(bits) = self.body.uniform_int(arg).filter(|&bits| bits == -1 || bits == 0 || !ty.is_vector()) {
            return Ok(Some(self.graph.constant_mask(lanes, bits as u64 & u64::MAX >> (u64::BITS - lanes))));
        }
        if self.graph.lane_type(ty) == Some(Ty::I1) {
            let vector = self.vector(arg)?;
            return Ok(Some(self.graph.types().in_one_mask_register(&vector)));
        }
        if self.graph.legal_type(ty).is_none() {
            return Ok(None);
        }
        let bits = self.node(arg)?;
        Ok(Some(self.graph.mask_of_word(lanes, bits)))
    }

    /// LLVM's optimizer makes poison of the lanes whose results are not used.
    fn splat_argument(&self, arg: ir::Value) -> Option<i64> {
        if self.body[arg].op != ir::Op::Aggregate {
            return self.body.uniform_int(arg);
        }
        let mut numbers = self.body.operands_of(arg).iter().filter_map(|&lane| self.body.as_int(lane));
        let first = numbers.next()?;
        numbers.all(|number| number == first).then_some(first)
    }

    /// It is a constant, or a vector that has one in all its lanes.
    fn immediate_argument(&mut self, opcode: Opcode, position: usize, arg: ir::Value) -> Result<Option<Value>> {
        let ty = self.body[arg].ty;
        let number = if ty.is_vector() {
            self.splat_argument(arg).map(|number| number as u64)
        } else if self.graph.legal_type(ty).is_some_and(Ty::is_int) {
            let node = self.node(arg)?;
            self.graph.as_constant(node)
        } else {
            None
        };
        let isa = self.graph.target.isa;
        let valid = number.filter(|&number| number <= u8::MAX.into() && isa.holds_immediate(opcode, position, number));
        Ok(valid.map(|number| self.graph.constant(Ty::I8, number)))
    }
}
