//! Chooses a place for each operand of inline assembly that its constraint allows. Nothing here adds a side effect to
//! the function, so a plan that turns out not to fit can be dropped for another.

use dagr_ir::{self as ir, Body, Result, Type};
use dagr_machine::{AsmOperand, Class, MAX_SLOT_OFFSET, Reference, RegSet, Symbol, Via};

use super::operands::{Operand, Source};
use super::plan::{Place, Plan, SavedRegister};
use super::registers::{Allowed, Request};
use crate::build::builder::FunctionBuilder;
use crate::{Constrained, Op, SpecialBank, Ty, Value};

/// The most registers that one operand takes, as an atomic access of 64 bytes does.
const MAX_REGISTERS: u32 = 8;

/// Works out the plan for one alternative of the constraints. Operands are named by their indices.
pub(super) struct Planner<'a, 'f> {
    pub builder: &'a mut FunctionBuilder<'f>,
    pub operands: &'a [Operand<'a>],
    pub alternative: usize,
    /// Registers are short, so whatever may be in memory is.
    pub prefers_memory: bool,
    /// The assembly ends its block, so no instruction can be put after it.
    pub is_terminator: bool,
    pub plan: Plan,
}

/// What the choice of registers needs to know of an operand's type.
#[derive(Clone, Copy)]
struct TypeInfo {
    /// For an aggregate, more than any registers have.
    bits: u32,
    /// The type of node that would hold it best.
    preferred: Ty,
}

/// A number, or the address of a symbol plus a number.
struct Immediate {
    symbol: Option<Symbol>,
    number: i64,
}

impl Planner<'_, '_> {
    pub fn run(mut self) -> Result<Plan> {
        self.reserve_named_registers();
        for index in 0..self.operands.len() {
            match self.choose_place(index)? {
                Some(place) => self.plan.places.push(place),
                None => return Err(self.unsatisfied(index)),
            }
        }
        Ok(self.plan)
    }

    /// Sets aside the special registers that are named, before any is picked. The frame's registers cannot be
    /// clobbered, so those that are named are saved.
    fn reserve_named_registers(&mut self) {
        let frame_registers = self.frame_registers();
        let mut to_save = self.plan.clobbers.registers & frame_registers;
        for index in 0..self.operands.len() {
            for choice in self.choices(index, self.word_type()) {
                match choice {
                    Constrained::Special(bank, numbers) if numbers.is_power_of_two() => {
                        self.plan.clobbers.specials.push((bank, numbers));
                    }
                    Constrained::Register(register) if frame_registers.contains(register) => to_save.insert(register),
                    _ => {}
                }
            }
        }
        self.plan.clobbers.registers -= frame_registers;
        let any_register = Allowed::Class(self.builder.graph.facts.general_bank.class);
        for register in to_save.iter() {
            let request = self.plan.add_request(Request::output(any_register, self.pointer_type(), true));
            self.plan.saved_registers.push(SavedRegister { register, request });
        }
    }

    /// The registers that the frame is known to need, and those that are reserved in every function.
    fn frame_registers(&self) -> RegSet {
        let graph = &self.builder.graph;
        if graph.function.frame.is_naked {
            return RegSet::EMPTY;
        }
        let never_allocated = RegSet(u128::MAX) - graph.abi_facts.allocatable;
        graph.target.abi.reserved_registers(&graph.function.frame) | never_allocated | graph.function.fixed_registers
    }

    fn word_type(&self) -> Ty {
        self.builder.graph.word_type
    }

    fn pointer_type(&self) -> Ty {
        self.builder.graph.pointer_type
    }

    fn class_of(&self, ty: Ty) -> Class {
        self.builder.graph.tables.classes[ty as usize]
    }

    fn codes(&self, index: usize) -> &[&str] {
        self.operands[index].constraint.codes(self.alternative)
    }

    /// What an operand's codes allow for a value of this type. The target's meaning of a code comes before the generic
    /// one.
    fn choices(&self, index: usize, ty: Ty) -> Vec<Constrained> {
        let graph = &self.builder.graph;
        let any_number = Constrained::Signed(|_| true);
        let memory = graph.target.isa.constraint("m", ty).unwrap_or(Constrained::Memory);
        let mut choices = Vec::new();
        for &code in self.codes(index) {
            if let Some(choice) = graph.target.isa.constraint(code, ty) {
                choices.push(choice);
                continue;
            }
            match code {
                "m" | "o" | "V" | "<" | ">" => choices.push(memory),
                "i" => choices.extend([any_number, Constrained::Symbol]),
                "n" => choices.push(any_number),
                "s" => choices.push(Constrained::Symbol),
                "p" => choices.push(Constrained::Class(self.class_of(self.pointer_type()))),
                "X" | "g" => {
                    let register = Constrained::Class(self.class_of(ty.max(Ty::I8)));
                    choices.extend([any_number, Constrained::Symbol, register, memory]);
                }
                _ => {}
            }
        }
        choices
    }

    /// A number that is out of range is the user's error. Anything else may be a constraint that is not supported.
    fn unsatisfied(&self, index: usize) -> ir::Error {
        let codes = self.codes(index).concat();
        let choices = self.choices(index, self.word_type());
        if let Source::Value(value) = self.operands[index].source
            && let Some(number) = self.builder.body.as_int(value)
            && choices.len() == self.codes(index).len()
            && choices.iter().all(is_number)
        {
            let message = format!("in this assembly, the constraint `{codes}` does not allow {number}");
            return ir::Error::new(self.builder.graph.origin, message);
        }
        let ty = self.builder.module.types.display(self.operands[index].ty);
        self.builder.unsupported(format_args!("the constraint `{codes}` for this {ty}"))
    }

    /// Prefers an immediate, then a register, and then memory, unless the operand is in memory already.
    fn choose_place(&mut self, index: usize) -> Result<Option<Place>> {
        let operand = self.operands[index];
        if let Source::Label(edge) = operand.source {
            return Ok(Some(Place::Literal(AsmOperand::Edge(edge))));
        }
        if let Some(output) = operand.constraint.tied_to(self.alternative) {
            return self.place_tied(index, output);
        }
        let choices = self.choices(index, self.word_type());
        if let Source::Value(value) = operand.source {
            if let Some(literal) = self.as_literal(index, value, &choices)? {
                return Ok(Some(Place::Literal(literal)));
            }
            if matches!(choices[..], [Constrained::Address])
                && self.builder.graph.legal_type(operand.ty) == Some(self.pointer_type())
            {
                let address = self.builder.node(value)?;
                return Ok(Some(self.place_in_memory(Some(address), true)));
            }
        }
        let Some(memory) = choices.iter().find(|choice| matches!(choice, Constrained::Memory | Constrained::AnyMemory))
        else {
            return self.place_in_registers(index, true);
        };
        let address = if let Source::Pointer(address) = operand.source { Some(address) } else { None };
        let has_tied_input =
            self.operands.iter().any(|other| other.constraint.tied_to(self.alternative) == Some(index));
        let stays_in_memory = address.is_some() && (!has_tied_input || self.is_terminator);
        if !self.prefers_memory
            && !stays_in_memory
            && let Some(place) = self.place_in_registers(index, false)?
        {
            return Ok(Some(place));
        }
        Ok(Some(self.place_in_memory(address, matches!(memory, Constrained::AnyMemory))))
    }

    /// The text of an input that is a constant which its constraint allows.
    fn as_literal(&mut self, index: usize, value: ir::Value, choices: &[Constrained]) -> Result<Option<AsmOperand>> {
        let Some(Immediate { symbol, number }) = self.as_immediate(value)? else { return Ok(None) };
        let Some(symbol) = symbol else {
            return Ok(number_literal(self.builder.graph.lane_bits(self.operands[index].ty), number, choices));
        };
        // Where a register or memory will do, an address goes there, so that the code is position-independent.
        let is_symbol = |choice: &Constrained| matches!(choice, Constrained::Symbol);
        let allows_only_constants = choices.iter().all(|choice| is_symbol(choice) || is_number(choice));
        let is_allowed = choices.iter().any(is_symbol) && (allows_only_constants || self.codes(index).contains(&"X"));
        Ok(match i32::try_from(number) {
            Ok(offset) if is_allowed => Some(AsmOperand::Address(Reference { symbol, offset, via: Via::Direct })),
            _ => None,
        })
    }

    fn as_immediate(&mut self, value: ir::Value) -> Result<Option<Immediate>> {
        let body = self.builder.body;
        if let Some(immediate) = fold_constant(body, value) {
            return Ok(Some(immediate));
        }
        if !self.builder.graph.legal_type(body[value].ty).is_some_and(Ty::is_int) {
            return Ok(None);
        }
        // Unoptimized IR leaves constants for the combiner to fold.
        let node = self.builder.node(value)?;
        let node = self.builder.graph[node];
        Ok(match node.op {
            Op::CONST => Some(Immediate { symbol: None, number: node.signed() }),
            Op::SYMBOL | Op::GOT if matches!(node.reference().via, Via::Direct | Via::Got) => {
                Some(Immediate { symbol: Some(node.reference().symbol), number: node.reference().offset.into() })
            }
            _ => None,
        })
    }

    /// Without an address, the memory is a temporary. With `folds_address`, the address need not all be in a register.
    fn place_in_memory(&mut self, address: Option<Value>, folds_address: bool) -> Place {
        let graph = &self.builder.graph;
        let mut base = address;
        let mut offset = 0;
        // An address in the frame would be of no use while the frame's register has another value.
        if folds_address && self.plan.saved_registers.is_empty() {
            let Some(address) = address else { return Place::InFrame { slot: None, offset } };
            let mut node = graph[address];
            if node.op == Op::SYMBOL && node.reference().via == Via::Direct {
                return Place::Literal(AsmOperand::AtSymbol(node.reference()));
            }
            if node.op == Op::ADD
                && graph.is_constant(node.args[1])
                && graph[node.args[1]].signed().unsigned_abs() <= MAX_SLOT_OFFSET
            {
                base = Some(node.args[0]);
                offset = graph[node.args[1]].signed() as i32;
                node = graph[node.args[0]];
            }
            if node.op == Op::SLOT {
                return Place::InFrame { slot: base, offset };
            }
        }
        let request = Request::input(Allowed::Class(self.class_of(self.pointer_type())), self.pointer_type());
        let request = self.plan.add_request(Request { shared_value: base, ..request });
        Place::Memory { request, base, offset }
    }

    fn type_info(&self, ty: Type) -> Result<TypeInfo> {
        let types = &self.builder.module.types;
        let may_fit =
            types.layout(ty).is_some_and(|layout| layout.size <= u64::from(self.word_type().bytes() * MAX_REGISTERS));
        let members = if may_fit { self.builder.members(ty)? } else { Default::default() };
        let [member] = members[..] else { return Ok(TypeInfo { bits: u32::MAX, preferred: self.word_type() }) };
        let bits = types.total_bits(member.ty);
        let preferred = if member.part != Ty::I1 && self.builder.as_vector_argument(ty).is_some() {
            let (register, _) = self.builder.graph.shape(member.part, ty.lanes());
            register.whole()
        } else if member.count > 1 || member.ty.is_vector() {
            if self.builder.graph.has_type(Ty::V128) { Ty::V128 } else { self.word_type() }
        } else {
            member.part
        };
        Ok(TypeInfo { bits, preferred })
    }

    /// The type in which some registers hold a value, and how many of them it takes.
    fn register_type(&self, info: TypeInfo, registers: RegSet) -> Option<(Ty, u32)> {
        let isa = self.builder.graph.facts.isa;
        let can_hold =
            |ty: Ty| self.builder.graph.has_type(ty) && (registers - isa.class(self.class_of(ty)).members).is_empty();
        let float = if info.bits <= Ty::F32.bits() { Ty::F32 } else { Ty::F64 };
        let candidates = [info.preferred, Ty::holding(info.bits), float, Ty::V128];
        if let Some(ty) = candidates.into_iter().find(|&ty| ty.bits() >= info.bits && can_hold(ty)) {
            return Some((ty, 1));
        }
        let words = info.bits.div_ceil(self.word_type().bits());
        if words <= MAX_REGISTERS && can_hold(self.word_type()) { Some((self.word_type(), words)) } else { None }
    }

    /// Takes the first choice of registers that fits. Without `may_split`, one register must hold all of the value.
    fn place_in_registers(&mut self, index: usize, may_split: bool) -> Result<Option<Place>> {
        let operand = self.operands[index];
        let info = self.type_info(operand.ty)?;
        for choice in self.choices(index, info.preferred) {
            let word_bits = self.word_type().bits();
            let mut allocate = |allowed| self.place_in_allocatable(operand, info, allowed, may_split);
            let place = match choice {
                Constrained::Class(class) => allocate(Allowed::Class(class))?,
                Constrained::Among(registers) => allocate(Allowed::Among(registers))?,
                Constrained::Pair(first, _) if info.bits <= word_bits => allocate(Allowed::From(first))?,
                Constrained::Pair(first, second) if info.bits <= 2 * word_bits => {
                    allocate(Allowed::Pair(first, second))?
                }
                Constrained::Register(register) if self.frame_registers().contains(register) => {
                    self.place_in_special(operand, info, self.builder.graph.facts.general_bank, 1 << register.0)
                }
                Constrained::Register(register) => {
                    self.place_in_allocatable(operand, info, Allowed::From(register), may_split)?
                }
                Constrained::Special(bank, numbers) => self.place_in_special(operand, info, bank, numbers),
                Constrained::Condition(template) if operand.is_output() && info.preferred.is_int() => {
                    let class = Allowed::Class(self.class_of(info.preferred));
                    let request = self.plan.add_request(Request::output(class, info.preferred, false));
                    Some(Place::Condition { request, template })
                }
                Constrained::Stack(depth)
                    if fits_float_stack(operand.ty) && (depth.is_some() || !operand.is_output()) =>
                {
                    Some(Place::FloatStack(depth))
                }
                _ => None,
            };
            if place.is_some() {
                return Ok(place);
            }
        }
        Ok(None)
    }

    fn place_in_allocatable(
        &mut self,
        operand: Operand,
        info: TypeInfo,
        allowed: Allowed,
        may_split: bool,
    ) -> Result<Option<Place>> {
        if let Some((ty, count)) = self.register_type(info, allowed.first_registers(self.builder.graph.facts.isa))
            && (count == 1 || may_split)
        {
            let mut request = if operand.is_output() {
                Request::output(allowed, ty, operand.constraint.is_early_clobber)
            } else {
                Request::input(allowed, ty)
            };
            request.count = count;
            if let Source::Value(value) = operand.source
                && self.builder.graph.legal_type(operand.ty) == Some(ty)
            {
                request.shared_value = Some(self.builder.node(value)?);
            }
            return Ok(Some(Place::Registers(self.plan.add_request(request))));
        }
        if !operand.is_used
            && let Allowed::From(register) = allowed
        {
            self.plan.clobbers.registers.insert(register);
            return Ok(Some(Place::Unused));
        }
        Ok(None)
    }

    /// `numbers` is a mask of the bank's registers that are allowed.
    fn place_in_special(
        &mut self,
        operand: Operand,
        info: TypeInfo,
        bank: &'static SpecialBank,
        numbers: u32,
    ) -> Option<Place> {
        let mut free = numbers;
        // A register that is named has been set aside for this operand.
        if !numbers.is_power_of_two() {
            for &(other, taken) in &self.plan.clobbers.specials {
                if other.name == bank.name {
                    free &= !taken;
                }
            }
        }
        if free == 0 {
            return None;
        }
        let number = free.trailing_zeros() as u8;
        let request = if operand.is_in_stack_pointer() && self.is_stack_pointer_now(operand) {
            None
        } else if !operand.is_output() {
            Some(self.request_staging_input(info, bank)?)
        } else if operand.is_used {
            let ty = self.staging_type(info, bank)?;
            Some(self.plan.add_request(Request::output(Allowed::Class(bank.class), ty, false)))
        } else {
            None
        };
        self.plan.clobbers.specials.push((bank, 1 << number));
        Some(Place::Special { request, bank, number })
    }

    fn is_stack_pointer_now(&mut self, input: Operand) -> bool {
        let Source::Value(value) = input.source else { return false };
        let parts = self.builder.scalar_parts(value).unwrap_or_default();
        matches!(parts[..], [node] if self.builder.is_stack_pointer_now(node))
    }

    /// The type of the one ordinary register that an operand goes through, to or from a special register.
    fn staging_type(&self, info: TypeInfo, bank: &SpecialBank) -> Option<Ty> {
        match self.register_type(info, self.builder.graph.facts.isa.class(bank.class).members)? {
            (ty, 1) => Some(ty),
            _ => None,
        }
    }

    fn request_staging_input(&mut self, info: TypeInfo, bank: &SpecialBank) -> Option<usize> {
        let ty = self.staging_type(info, bank)?;
        Some(self.plan.add_request(Request::input(Allowed::Class(bank.class), ty)))
    }

    /// Gives an input the place of the output that it is tied to.
    fn place_tied(&mut self, index: usize, output: usize) -> Result<Option<Place>> {
        if output >= index || !self.operands[output].is_output() {
            return Ok(None);
        }
        let ty = self.operands[index].ty;
        let info = self.type_info(ty)?;
        let place = self.plan.places[output];
        Ok(match place {
            Place::Registers(request) => {
                let word_bits = self.word_type().bits();
                let request = &mut self.plan.requests[request];
                let output_ty = request.output.expect("it is an output's");
                let capacity = output_ty.bits().max(word_bits) * request.count;
                if request.input.is_some() || info.bits > capacity {
                    return Ok(None);
                }
                request.input = Some(if output_ty.is_int() {
                    self.builder.graph.integer_part_type(info.bits).max(output_ty)
                } else {
                    output_ty
                });
                Some(place)
            }
            Place::Special { bank, number, .. } => {
                if self.operands[output].is_in_stack_pointer() && self.is_stack_pointer_now(self.operands[index]) {
                    return Ok(Some(Place::Special { request: None, bank, number }));
                }
                let request = self.request_staging_input(info, bank);
                request.map(|request| Place::Special { request: Some(request), bank, number })
            }
            Place::FloatStack(_) if fits_float_stack(ty) => Some(place),
            Place::Memory { .. } | Place::InFrame { .. } | Place::Literal(AsmOperand::AtSymbol(_)) => {
                let size = |ty| self.builder.module.types.layout(ty).map(|layout| layout.size);
                if size(ty) == size(self.operands[output].ty) { Some(Place::TiedMemory(output)) } else { None }
            }
            _ => None,
        })
    }
}

fn is_number(choice: &Constrained) -> bool {
    matches!(choice, Constrained::Signed(_) | Constrained::Unsigned(_))
}

fn fits_float_stack(ty: Type) -> bool {
    matches!(ty, Type::FLOAT | Type::DOUBLE | Type::X86_FP80)
}

/// The text of a sign-extended number, by the first choice that allows it.
fn number_literal(bits: u32, number: i64, choices: &[Constrained]) -> Option<AsmOperand> {
    let mask = u64::MAX.unbounded_shr(u64::BITS.saturating_sub(bits));
    let unsigned = number as u64 & mask;
    let signed = if bits == 1 { unsigned as i64 } else { number };
    choices.iter().find_map(|choice| match choice {
        Constrained::Signed(allows) if allows(signed) => Some(AsmOperand::Number(signed)),
        Constrained::Unsigned(allows) if allows(unsigned) => Some(AsmOperand::Number(unsigned as i64)),
        Constrained::ZeroRegister if number == 0 => Some(AsmOperand::Special { bank: "zr", number: 0, bits }),
        _ => None,
    })
}

/// Folds a constant expression that adds numbers to at most one symbol.
fn fold_constant(body: &Body, mut value: ir::Value) -> Option<Immediate> {
    let mut number = 0i64;
    while body.is_constant(value) {
        let (inner, addend) = match (body[value].op, body.operands_of(value)) {
            (ir::Op::Address(offset), &[inner]) => (inner, offset),
            (ir::Op::Cast(ir::Cast::PtrToInt | ir::Cast::IntToPtr | ir::Cast::Bitcast), &[inner]) => (inner, 0),
            (ir::Op::Binary(ir::Binary::Add), &[inner, right]) => (inner, body.as_int(right)?),
            (ir::Op::Binary(ir::Binary::Sub), &[inner, right]) => (inner, body.as_int(right)?.wrapping_neg()),
            (ir::Op::Global(id), _) => return Some(Immediate { symbol: Some(Symbol::Global(id.as_u32())), number }),
            (ir::Op::BlockAddress(label), _) => return Some(Immediate { symbol: Some(Symbol::Label(label)), number }),
            (ir::Op::Zero, _) if body[value].ty == Type::PTR => return Some(Immediate { symbol: None, number }),
            _ => return Some(Immediate { symbol: None, number: body.as_int(value)?.wrapping_add(number) }),
        };
        value = inner;
        number = number.wrapping_add(addend);
    }
    None
}
