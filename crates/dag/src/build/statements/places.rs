//! Chooses a place for each operand that its constraint allows. Nothing here adds to the function, so a choice that
//! turns out not to fit can be dropped for another.

use dagr_ir::{self as ir, Result, Type};
use dagr_machine::{AsmOperand, Class, MAX_SLOT_OFFSET, PReg, Reference, RegSet, Symbol, Via};

use super::registers::{Allowed, Request};
use super::{Clobbers, Operand, Source};
use crate::build::Pass;
use crate::build::constraints::Kind;
use crate::legalize::types::{lane_bits, simple};
use crate::{Constrained, Op, SpecialBank, Ty, Value};

/// The most registers that one operand takes, as AArch64's accesses of 64 bytes do.
const MAX_WORDS: u32 = 8;

#[derive(Clone, Copy)]
pub(super) enum Place {
    /// An immediate, a label, or memory at a symbol.
    Text(AsmOperand),
    /// The number of a request.
    Registers(usize),
    /// Memory at an offset from the register of a request. Without a base yet, it is a temporary.
    Based {
        request: usize,
        base: Option<Value>,
        offset: i32,
    },
    /// Memory at an offset in a slot of the frame, or in a temporary.
    InFrame {
        slot: Option<Value>,
        offset: i32,
    },
    /// An output that a template makes of the flags.
    Condition {
        request: usize,
        template: &'static str,
    },
    /// It goes through the register of a request, unless it is an output that nothing uses.
    Special {
        request: Option<usize>,
        bank: &'static SpecialBank,
        number: u8,
    },
    Stack(Option<u8>),
    /// An input that goes to the memory of this output.
    InOutput(usize),
    /// An output that nothing uses, and that only destroys its register.
    Dropped,
}

/// The places of all the operands of a statement.
#[derive(Default)]
pub(super) struct Plan {
    pub places: Vec<Place>,
    pub requests: Vec<Request>,
    pub clobbers: Clobbers,
    /// Pairs of requests: an output in a fixed register, and the register that it is copied to as the statement ends.
    pub copies: Vec<(usize, usize)>,
    /// The registers of the frame that the statement destroys, each with the request that keeps its value meanwhile.
    pub saves: Vec<(PReg, usize)>,
}

/// Works out a plan.
pub(super) struct Planner<'a, 'p> {
    pub pass: &'a mut Pass<'p>,
    pub operands: &'a [Operand<'a>],
    pub alternative: usize,
    /// Registers are short, so whatever may be in memory is.
    pub prefers_memory: bool,
    /// It ends its block, so no instruction can be put after it.
    pub is_last: bool,
    pub plan: Plan,
}

/// What registers need to know of a type.
#[derive(Clone, Copy)]
struct Shape {
    /// More than any registers have, for an aggregate.
    bits: u32,
    /// The type of node that would hold it best.
    natural: Ty,
}

impl Planner<'_, '_> {
    pub fn run(mut self) -> Result<Plan> {
        let of_frame = self.registers_of_frame();
        let mut borrowed = self.plan.clobbers.registers & of_frame;
        // Registers that are named are set aside before any is picked.
        for index in 0..self.operands.len() {
            for meaning in self.meanings(index, Ty::I64) {
                match meaning {
                    Constrained::Special(bank, numbers) if numbers.is_power_of_two() => {
                        self.plan.clobbers.specials.push((bank, numbers))
                    }
                    Constrained::Register(register) if of_frame.contains(register) => borrowed.insert(register),
                    _ => {}
                }
            }
        }
        self.plan.clobbers.registers = self.plan.clobbers.registers - of_frame;
        for register in borrowed.iter() {
            let class = Allowed::Class(self.pass.graph.facts.general_bank.class);
            let request = self.request(Request::output(class, Ty::POINTER, true));
            self.plan.saves.push((register, request));
        }
        for index in 0..self.operands.len() {
            let place = self.place(index)?;
            self.plan.places.push(place.ok_or_else(|| self.unmet(index))?);
        }
        Ok(self.plan)
    }

    /// Those that the frame is known to need, and those that are kept for it in every function.
    fn registers_of_frame(&self) -> RegSet {
        let graph = &self.pass.graph;
        if graph.function.frame.is_naked {
            return RegSet::EMPTY;
        }
        graph.target.reserved(&graph.function.frame) | (RegSet(u128::MAX) - graph.facts.registers)
    }

    fn codes(&self, index: usize) -> &[&str] {
        self.operands[index].entry.codes(self.alternative)
    }

    fn meanings(&self, index: usize, ty: Ty) -> Vec<Constrained> {
        let graph = &self.pass.graph;
        let any_number = Constrained::Signed(|_| true);
        let memory = graph.target.constraint("m", ty).unwrap_or(Constrained::Memory);
        let mut meanings = Vec::new();
        for &code in self.codes(index) {
            match (code, graph.target.constraint(code, ty)) {
                (_, Some(meaning)) => meanings.push(meaning),
                ("m" | "o" | "V" | "<" | ">", _) => meanings.push(memory),
                ("i", _) => meanings.extend([any_number, Constrained::Symbol]),
                ("n", _) => meanings.push(any_number),
                ("s", _) => meanings.push(Constrained::Symbol),
                ("p", _) => meanings.push(Constrained::Class(graph.tables.classes[Ty::POINTER as usize])),
                ("X" | "g", _) => {
                    let class = Constrained::Class(graph.tables.classes[ty.max(Ty::I8) as usize]);
                    meanings.extend([any_number, Constrained::Symbol, class, memory]);
                }
                _ => {}
            }
        }
        meanings
    }

    fn unmet(&self, index: usize) -> ir::Error {
        let codes = self.codes(index).concat();
        let meanings = self.meanings(index, Ty::I64);
        let is_number = |meaning: &Constrained| matches!(meaning, Constrained::Signed(_) | Constrained::Unsigned(_));
        if let Source::Value(value) = self.operands[index].source
            && let Some(number) = self.pass.body.as_int(value)
            && meanings.len() == self.codes(index).len()
            && meanings.iter().all(is_number)
        {
            let message = format!("in this assembly, the constraint `{codes}` does not allow {number}");
            return ir::Error::new(self.pass.graph.origin, message);
        }
        let ty = self.pass.module.types.display(self.operands[index].ty);
        self.pass.unsupported(format_args!("the constraint `{codes}` for this {ty}"))
    }

    fn place(&mut self, index: usize) -> Result<Option<Place>> {
        let operand = self.operands[index];
        if let Source::Label(edge) = operand.source {
            return Ok(Some(Place::Text(AsmOperand::Edge(edge))));
        }
        if let Some(output) = operand.entry.tied_to(self.alternative) {
            return self.tied(index, output);
        }
        let meanings = self.meanings(index, Ty::I64);
        if let Source::Value(value) = operand.source {
            if let Some(argument) = self.immediate(index, value, &meanings)? {
                return Ok(Some(Place::Text(argument)));
            }
            if matches!(meanings[..], [Constrained::Address]) && simple(operand.ty) == Some(Ty::POINTER) {
                let address = self.pass.single(value)?;
                return Ok(Some(self.in_memory(Some(address), true)));
            }
        }
        let memory = meanings.iter().find(|it| matches!(it, Constrained::Memory | Constrained::AnyMemory));
        let address = if let Source::Pointer(address) = operand.source { Some(address) } else { None };
        let is_tied = self.operands.iter().any(|other| other.entry.tied_to(self.alternative) == Some(index));
        let is_there_already = address.is_some() && (!is_tied || self.is_last);
        if !(memory.is_some() && (self.prefers_memory || is_there_already))
            && let Some(place) = self.in_registers(index, memory.is_none())?
        {
            return Ok(Some(place));
        }
        Ok(memory.map(|memory| self.in_memory(address, matches!(memory, Constrained::AnyMemory))))
    }

    fn immediate(&mut self, index: usize, value: ir::Value, meanings: &[Constrained]) -> Result<Option<AsmOperand>> {
        let ty = self.operands[index].ty;
        let (symbol, number) = match self.pass.constant_sum(value) {
            Some(sum) => sum,
            // Unoptimized IR leaves constants to be folded.
            None if simple(ty).is_some_and(Ty::is_int) => {
                let node = self.pass.single(value)?;
                let node = self.pass.graph[node];
                match node.op {
                    Op::CONST => (None, node.signed()),
                    Op::SYMBOL | Op::GOT if matches!(node.reference().via, Via::Direct | Via::Got) => {
                        (Some(node.reference().symbol), node.reference().offset.into())
                    }
                    _ => return Ok(None),
                }
            }
            None => return Ok(None),
        };
        if let Some(symbol) = symbol {
            // Where a register or memory will do, an address goes there, so that the code can be anywhere.
            let is_elsewhere = |meaning: &Constrained| {
                !matches!(meaning, Constrained::Symbol | Constrained::Signed(_) | Constrained::Unsigned(_))
            };
            let is_allowed = meanings.iter().any(|it| matches!(it, Constrained::Symbol))
                && (!meanings.iter().any(is_elsewhere) || self.codes(index).contains(&"X"));
            return Ok(match i32::try_from(number) {
                Ok(offset) if is_allowed => Some(AsmOperand::Address(Reference { symbol, offset, via: Via::Direct })),
                _ => None,
            });
        }
        let unsigned = number as u64 & u64::MAX.unbounded_shr(64 - lane_bits(ty).min(64));
        let signed = if ty == Type::I1 { unsigned as i64 } else { number };
        Ok(meanings.iter().find_map(|meaning| match meaning {
            Constrained::Signed(allows) if allows(signed) => Some(AsmOperand::Number(signed)),
            Constrained::Unsigned(allows) if allows(unsigned) => Some(AsmOperand::Number(unsigned as i64)),
            Constrained::ZeroRegister if number == 0 => {
                Some(AsmOperand::Special { bank: "zr", number: 0, bits: lane_bits(ty) })
            }
            _ => None,
        }))
    }

    /// Without an address, the memory is a temporary. With `folds`, the address need not all be in a register.
    fn in_memory(&mut self, address: Option<Value>, folds: bool) -> Place {
        let graph = &self.pass.graph;
        let mut base = address;
        let mut offset = 0;
        // An address in the frame would be of no use while the frame's register has another value.
        if folds && self.plan.saves.is_empty() {
            let Some(address) = address else { return Place::InFrame { slot: None, offset } };
            let mut node = graph[address];
            if node.op == Op::SYMBOL && node.reference().via == Via::Direct {
                return Place::Text(AsmOperand::AtSymbol(node.reference()));
            }
            if node.op == Op::ADD
                && let Some(distance) = graph.as_constant(node.args[1])
                && (distance as i64).unsigned_abs() <= MAX_SLOT_OFFSET
            {
                base = Some(node.args[0]);
                offset = distance as i32;
                node = graph[node.args[0]];
            }
            if node.op == Op::SLOT {
                return Place::InFrame { slot: base, offset };
            }
        }
        let class = graph.tables.classes[Ty::POINTER as usize];
        let request = self.request(Request { shared: base, ..Request::input(Allowed::Class(class), Ty::POINTER) });
        Place::Based { request, base, offset }
    }

    /// Inputs that have the same value share a register.
    fn request(&mut self, request: Request) -> usize {
        let requests = &mut self.plan.requests;
        if request.shared.is_some()
            && let Some(index) = requests.iter().position(|known| *known == request)
        {
            return index;
        }
        requests.push(request);
        requests.len() - 1
    }

    fn shape(&mut self, ty: Type) -> Result<Shape> {
        let types = &self.pass.module.types;
        let is_small = types.layout(ty).is_some_and(|layout| layout.size <= u64::from(8 * MAX_WORDS));
        let members = if is_small { self.pass.members(ty)? } else { Default::default() };
        let [member] = members[..] else { return Ok(Shape { bits: u32::MAX, natural: Ty::I64 }) };
        let bits = types.total_bits(member.ty);
        let natural = if member.part != Ty::I1 && self.pass.carried_whole(ty).is_some() {
            self.pass.graph.shape(member.part, ty.lanes()).0.whole()
        } else if bits > 64 || member.ty.is_vector() {
            Ty::V128
        } else {
            member.part
        };
        Ok(Shape { bits, natural })
    }

    /// The type in which some registers hold a value, and how many of them it takes.
    fn carrier(&self, shape: Shape, registers: RegSet) -> Option<(Ty, u32)> {
        let graph = &self.pass.graph;
        let is_held =
            |ty: Ty| (registers - graph.facts.isa.class(graph.tables.classes[ty as usize]).members).is_empty();
        let float = if shape.bits <= 32 { Ty::F32 } else { Ty::F64 };
        let candidates = [shape.natural, Ty::holding(shape.bits), float, Ty::V128];
        if let Some(carrier) = candidates.into_iter().find(|&ty| ty.bits() >= shape.bits && is_held(ty)) {
            return Some((carrier, 1));
        }
        let words = shape.bits.div_ceil(64);
        (words <= MAX_WORDS && is_held(Ty::I64)).then_some((Ty::I64, words))
    }

    /// Without `may_split`, one register must hold all of the value.
    fn in_registers(&mut self, index: usize, may_split: bool) -> Result<Option<Place>> {
        let operand = self.operands[index];
        let is_output = operand.entry.kind == Kind::Output;
        let shape = self.shape(operand.ty)?;
        let isa = self.pass.graph.facts.isa;
        let ask = |allowed, carrier| match is_output {
            true => Request::output(allowed, carrier, operand.entry.is_early),
            false => Request::input(allowed, carrier),
        };
        for meaning in self.meanings(index, shape.natural) {
            let meaning = match meaning {
                Constrained::Register(register) if self.registers_of_frame().contains(register) => {
                    Constrained::Special(self.pass.graph.facts.general_bank, 1 << register.0)
                }
                _ => meaning,
            };
            let allowed = match meaning {
                Constrained::Class(class) => Allowed::Class(class),
                Constrained::Among(registers) => Allowed::Among(registers),
                Constrained::Register(register) => Allowed::From(register),
                Constrained::Pair(first, _) if shape.bits <= 64 => Allowed::From(first),
                Constrained::Pair(first, second) if shape.bits <= 128 => Allowed::Pair(first, second),
                Constrained::Condition(template) if is_output && shape.natural.is_int() => {
                    let class = Allowed::Class(self.pass.graph.tables.classes[shape.natural as usize]);
                    let request = self.request(Request::output(class, shape.natural, false));
                    return Ok(Some(Place::Condition { request, template }));
                }
                Constrained::Stack(depth) if is_stacked(operand.ty) && (depth.is_some() || !is_output) => {
                    return Ok(Some(Place::Stack(depth)));
                }
                Constrained::Special(bank, numbers) => match self.special(index, shape, bank, numbers) {
                    Some(place) => return Ok(Some(place)),
                    None => continue,
                },
                _ => continue,
            };
            match self.carrier(shape, allowed.first_registers(isa)) {
                Some((carrier, count)) if count == 1 || may_split => {
                    let mut request = Request { count, ..ask(allowed, carrier) };
                    if let Source::Value(value) = operand.source
                        && simple(operand.ty) == Some(carrier)
                    {
                        request.shared = Some(self.pass.single(value)?);
                    }
                    return Ok(Some(Place::Registers(self.request(request))));
                }
                _ if let (false, Allowed::From(register)) = (operand.is_used, allowed) => {
                    self.plan.clobbers.registers.insert(register);
                    return Ok(Some(Place::Dropped));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    fn special(&mut self, index: usize, shape: Shape, bank: &'static SpecialBank, numbers: u32) -> Option<Place> {
        let operand = self.operands[index];
        let taken =
            self.plan.clobbers.specials.iter().filter(|it| it.0.name == bank.name).fold(0, |all, it| all | it.1);
        let free = if numbers.is_power_of_two() { numbers } else { numbers & !taken };
        if free == 0 {
            return None;
        }
        let number = free.trailing_zeros() as u8;
        let request = match operand.entry.kind {
            Kind::Output if !operand.is_used => None,
            Kind::Output => {
                let carrier = self.staging_carrier(shape, bank.class)?;
                Some(self.request(Request::output(Allowed::Class(bank.class), carrier, false)))
            }
            _ => Some(self.staged_input(shape, bank)?),
        };
        self.plan.clobbers.specials.push((bank, 1 << number));
        Some(Place::Special { request, bank, number })
    }

    fn staging_carrier(&self, shape: Shape, class: Class) -> Option<Ty> {
        let (carrier, count) = self.carrier(shape, self.pass.graph.facts.isa.class(class).members)?;
        (count == 1).then_some(carrier)
    }

    fn staged_input(&mut self, shape: Shape, bank: &SpecialBank) -> Option<usize> {
        let carrier = self.staging_carrier(shape, bank.class)?;
        Some(self.request(Request::input(Allowed::Class(bank.class), carrier)))
    }

    fn tied(&mut self, index: usize, output: usize) -> Result<Option<Place>> {
        let ty = self.operands[index].ty;
        if output >= index || self.operands[output].entry.kind != Kind::Output {
            return Ok(None);
        }
        let shape = self.shape(ty)?;
        let place = self.plan.places[output];
        Ok(match place {
            Place::Registers(request) => {
                let request = &mut self.plan.requests[request];
                let carrier = request.output.expect("it is an output's");
                if request.input.is_some() || shape.bits > carrier.bits().max(64) * request.count {
                    return Ok(None);
                }
                request.input = Some(if carrier.is_int() { Ty::holding(shape.bits).max(carrier) } else { carrier });
                Some(place)
            }
            Place::Special { bank, number, .. } => {
                self.staged_input(shape, bank).map(|request| Place::Special { request: Some(request), bank, number })
            }
            Place::Stack(_) if is_stacked(ty) => Some(place),
            Place::Based { .. } | Place::InFrame { .. } | Place::Text(AsmOperand::AtSymbol(_)) => {
                let size = |ty| self.pass.module.types.layout(ty).map(|layout| layout.size);
                (size(ty) == size(self.operands[output].ty)).then_some(Place::InOutput(output))
            }
            _ => None,
        })
    }
}

fn is_stacked(ty: Type) -> bool {
    matches!(ty, Type::FLOAT | Type::DOUBLE | Type::X86_FP80)
}

impl Pass<'_> {
    /// A constant, as a symbol if it has one, and a number.
    fn constant_sum(&self, mut value: ir::Value) -> Option<(Option<Symbol>, i64)> {
        let body = self.body;
        let mut sum = 0i64;
        while body.is_constant(value) {
            let (inner, more) = match (body[value].op, body.operands_of(value)) {
                (ir::Op::Address(more), &[inner]) => (inner, more),
                (ir::Op::Cast(ir::Cast::PtrToInt | ir::Cast::IntToPtr | ir::Cast::Bitcast), &[inner]) => (inner, 0),
                (ir::Op::Binary(ir::Binary::Add), &[inner, more]) => (inner, body.as_int(more)?),
                (ir::Op::Binary(ir::Binary::Sub), &[inner, less]) => (inner, body.as_int(less)?.wrapping_neg()),
                (ir::Op::Global(id), _) => return Some((Some(Symbol::Global(id.as_u32())), sum)),
                (ir::Op::BlockAddress(label), _) => return Some((Some(Symbol::Label(label)), sum)),
                (ir::Op::Zero, _) if body[value].ty == Type::PTR => return Some((None, sum)),
                _ => return Some((None, body.as_int(value)?.wrapping_add(sum))),
            };
            value = inner;
            sum = sum.wrapping_add(more);
        }
        None
    }
}
