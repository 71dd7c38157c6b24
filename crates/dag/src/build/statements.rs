//! Inline assembly: gives each operand a place that its constraint allows.

use dagr_ir::{self as ir, Access, Align, Call, Result, Type, fail};
use dagr_machine::{Argument, Class, Constraint, Piece, Reference, RegSet, Role, SlotKind, Statement, Symbol, Via};

use super::Pass;
use super::constraints::{self, Entry, Kind};
use crate::graph::{Templates, template};
use crate::legalize::{Member, Values, lane_bits};
use crate::{Constrained, Op, Ty, Value};

/// An instruction's operands are told apart by the bits of a word.
const MAX_OPERANDS: usize = 60;

/// An output that is in a register.
struct Output {
    ty: Type,
    carrier: Ty,
    role: Role,
    constraint: Constraint,
    /// Where it is stored afterwards, unless it is a result.
    address: Option<Value>,
    is_condition: bool,
}

#[derive(Default)]
struct Operands {
    outputs: Vec<Output>,
    inputs: Vec<(Value, Constraint)>,
    clobbers: RegSet,
    /// For each entry but the clobbers. The position of an input does not count the outputs yet.
    arguments: Vec<(Argument, bool)>,
    /// What turns flags into outputs.
    ending: Vec<Piece>,
}

impl Pass<'_> {
    /// One that ends its block can have nothing done after it.
    pub(super) fn statement(
        &mut self,
        value: ir::Value,
        assembly: ir::Assembly,
        call: Call,
        is_last: bool,
    ) -> Result<()> {
        let (body, facts, at) = (self.body, self.graph.facts, self.graph.origin);
        let [Ok(list), Ok(text)] =
            [assembly.constraints, assembly.template].map(|span| str::from_utf8(&body.bytes[span.range()]))
        else {
            return Err(self.unsupported("inline assembly that is not UTF-8"));
        };
        let Some(entries) = constraints::parse(list) else { fail!(at, "the constraints `{list}` are malformed") };
        let operands = self.place_operands(value, call, &entries)?;
        self.check_pressure(&operands)?;
        let Operands { outputs, inputs, clobbers, arguments, ending } = operands;
        let first = outputs.len() as u8;
        let mut arguments: Vec<_> = arguments
            .into_iter()
            .map(|argument| match argument {
                (Argument::Register { position, bits }, true) => {
                    Argument::Register { position: first + position, bits }
                }
                (Argument::Memory { position }, _) => Argument::Memory { position: first + position },
                (argument, _) => argument,
            })
            .collect();
        let [beginning, moved_out] = self.scratch_moves(&entries, &mut arguments);
        let pieces =
            constraints::template(text, &arguments, facts.dialect + usize::from(assembly.is_intel), facts.modifiers);
        let pieces =
            [beginning, pieces.or_else(|fault| fail!(at, "in this assembly, {fault}"))?, moved_out, ending].concat();

        let mut templates = Templates::new();
        for output in &outputs {
            let constraint = if let Constraint::Tied(input) = output.constraint {
                Constraint::Tied(first + input)
            } else {
                output.constraint
            };
            templates.push(template(output.role, constraint));
        }
        templates.extend(inputs.iter().map(|input| template(Role::Use, input.1)));
        self.graph.function.frame.makes_calls |= assembly.uses_stack;
        let inputs: Values = inputs.iter().map(|input| input.0).collect();
        let glue =
            self.graph.statement(Statement { pieces, is_intel: assembly.is_intel }, templates, clobbers, &inputs);
        let results: Values = outputs.iter().map(|output| self.graph.result(glue, output.carrier, [0; 2])).collect();
        let (mut parts, end) = (Values::new(), self.graph.nodes.len());
        for (output, mut result) in outputs.iter().zip(results) {
            if output.is_condition {
                result = self.graph.binary_with(Op::AND, result, 1);
            }
            let own = self.out_of_register(output.ty, result);
            match output.address {
                Some(address) => self.store_parts(output.ty, &own, address, Access::default())?,
                None => parts.extend(own),
            }
        }
        let is_named = |output: &Output| {
            matches!(output.constraint, Constraint::Fixed(_)) || matches!(body[value].op, ir::Op::Invoke(_))
        };
        if is_last && (self.graph.nodes.len() != end || outputs.iter().any(is_named)) {
            return Err(self.unsupported(
                "assembly that may jump, with an output that is not a scalar in any register of its class,",
            ));
        }
        self.define(value, &parts)
    }

    /// An operand in the scratch register is given another, and is moved just before and just after.
    fn scratch_moves(&self, entries: &[Entry], arguments: &mut [Argument]) -> [Vec<Piece>; 2] {
        let mut moves = [Vec::new(), Vec::new()];
        for (entry, argument) in entries.iter().filter(|entry| entry.kind != Kind::Clobber).zip(arguments) {
            let (owner, side) = (
                entry.tied_to().and_then(|index| entries.get(index)).unwrap_or(entry),
                usize::from(entry.kind == Kind::Output),
            );
            if let [Constrained::Scratch(templates)] = self.meanings(owner, Ty::I64)[..]
                && let Some((start, end)) = templates[side].split_once("{}")
            {
                let register = Piece::Argument(std::mem::replace(argument, Argument::Number(0)), None);
                moves[side].extend([Piece::Text(format!("\n\t{start}")), register, Piece::Text(format!("{end}\n\t"))]);
            }
        }
        moves
    }

    fn place_operands(&mut self, value: ir::Value, call: Call, entries: &[Entry]) -> Result<Operands> {
        let (body, at, mut placed) = (self.body, self.graph.origin, Operands::default());
        let (given, mut results) = (body.operands_of(value), self.members(body[value].ty)?.into_iter());
        let mut args = given.iter().copied().zip(&body.attributes[call.args.range()]).peekable();
        let edges =
            self.cfg.order.get(self.graph.block.as_u32() as usize).map_or(0, |&block| body.edges_of(block).len());
        let mut labels = 1..if matches!(body[value].op, ir::Op::CallBranch(_)) { edges as u32 } else { 0 };
        let mismatch = || ir::Error::new(at, "the constraints of this assembly do not match its operands");
        if entries.iter().filter(|entry| entry.kind != Kind::Clobber).count() > MAX_OPERANDS {
            return Err(self.unsupported(format_args!("inline assembly with more than {MAX_OPERANDS} operands")));
        }
        for (index, entry) in entries.iter().enumerate() {
            // LLVM 14 passes each label as an operand.
            let is_label = !labels.is_empty()
                && entry.kind == Kind::Input
                && args.len() == labels.len()
                && args.next_if(|arg| matches!(body[arg.0].op, ir::Op::BlockAddress(_))).is_some();
            let argument = match entry.kind {
                Kind::Clobber => {
                    self.clobber(entry, &mut placed)?;
                    continue;
                }
                _ if is_label || entry.kind == Kind::Label => {
                    (Argument::Edge(labels.next().ok_or_else(mismatch)?), false)
                }
                _ if entry.is_indirect => {
                    let (pointer, attributes) =
                        args.next().filter(|arg| body[arg.0].ty == Type::PTR).ok_or_else(mismatch)?;
                    let (address, ty) = (self.single(pointer)?, attributes.pointee);
                    let is_tied = entries.iter().any(|other| other.tied_to() == Some(index));
                    match entry.kind {
                        _ if self.allows_memory(entry) && !is_tied => self.in_memory(address, &mut placed),
                        Kind::Output => self.output(entry, ty, Some(address), &mut placed)?,
                        _ => self
                            .load_parts(ty, address, Access::default())
                            .and_then(|parts| self.input(entry, ty, &parts, &mut placed))?,
                    }
                }
                Kind::Output => self.output(entry, results.next().ok_or_else(mismatch)?.ty, None, &mut placed)?,
                _ => {
                    let arg = args.next().ok_or_else(mismatch)?.0;
                    match self.immediate(entry, arg) {
                        Some(argument) => (argument, false),
                        None => {
                            self.parts(arg).and_then(|parts| self.input(entry, body[arg].ty, &parts, &mut placed))?
                        }
                    }
                }
            };
            placed.arguments.push(argument);
        }
        if args.next().is_some() || results.next().is_some() { Err(mismatch()) } else { Ok(placed) }
    }

    fn meanings(&self, entry: &Entry, ty: Ty) -> Vec<Constrained> {
        let meaning = |&code: &&str| match code {
            "m" | "o" | "V" | "<" | ">" => Some(Constrained::Memory),
            "i" | "n" | "s" => Some(Constrained::Number(i64::MIN, i64::MAX, 1)),
            "X" | "p" | "g" => Some(Constrained::Class(self.graph.tables.classes[ty as usize])),
            _ => self.graph.target.constraint(code, ty),
        };
        entry.codes.iter().filter_map(meaning).collect()
    }

    fn allows_memory(&self, entry: &Entry) -> bool {
        self.meanings(entry, Ty::I64).contains(&Constrained::Memory) || entry.codes.contains(&"X")
    }

    fn unmet(&self, entry: &Entry, ty: Type) -> ir::Error {
        self.unsupported(format_args!(
            "the constraint `{}` for this {}",
            entry.codes.concat(),
            self.module.types.display(ty)
        ))
    }

    fn clobber(&mut self, entry: &Entry, placed: &mut Operands) -> Result<()> {
        let (meaning, frame) = (self.graph.target.constraint(entry.codes[0], Ty::VOID), &mut self.graph.function.frame);
        match meaning {
            _ if matches!(entry.codes[0], "{memory}" | "{cc}") => {}
            Some(Constrained::Register(register)) => {
                placed.clobbers.insert(register);
                frame.claimed.insert(register);
            }
            Some(Constrained::Link) => frame.makes_calls = true,
            Some(Constrained::SavedFlags) => frame.saves_flags = true,
            Some(Constrained::Unused | Constrained::Scratch(_)) => {}
            _ => return Err(self.unsupported(format_args!("the clobber `{}`", entry.codes[0]))),
        }
        Ok(())
    }

    fn immediate(&self, entry: &Entry, value: ir::Value) -> Option<Argument> {
        let (mut base, mut offset) = (value, 0i64);
        while self.body.is_constant(base) {
            match (self.body[base].op, self.body.operands_of(base)) {
                (ir::Op::Address(more), &[inner]) => (base, offset) = (inner, offset.wrapping_add(more)),
                (ir::Op::Cast(ir::Cast::PtrToInt | ir::Cast::IntToPtr | ir::Cast::Bitcast), &[inner]) => base = inner,
                _ => break,
            }
        }
        let symbol = match self.body[base].op {
            ir::Op::Global(id) => Symbol::Global(id.as_u32()),
            ir::Op::BlockAddress(label) => Symbol::Label(label),
            op => {
                let number = self
                    .body
                    .as_int(base)
                    .or((op == ir::Op::Zero && self.body[base].ty == Type::PTR).then_some(0))?
                    .wrapping_add(offset);
                let unsigned =
                    (number as u64 & u64::MAX.unbounded_shr(64 - lane_bits(self.body[value].ty).min(64))) as i64;
                let fitting = |meaning| {
                    let Constrained::Number(least, greatest, unit) = meaning else { return None };
                    let wanted = if least >= 0 || self.body[value].ty == Type::I1 { unsigned } else { number };
                    Some(wanted).filter(|it| (least..=greatest).contains(it) && it % unit == 0)
                };
                let any = entry.codes.contains(&"X").then_some(number);
                return self.meanings(entry, Ty::I64).into_iter().find_map(fitting).or(any).map(Argument::Number);
            }
        };
        // Where a register will do, an address goes there, so that the code can be anywhere.
        let is_allowed =
            entry.codes.iter().any(|&code| matches!(code, "i" | "s" | "X" | "Ws")) && !entry.codes.contains(&"r");
        is_allowed.then_some(Argument::Address(Reference { symbol, offset: offset.try_into().ok()?, via: Via::Direct }))
    }

    fn in_memory(&mut self, address: Value, placed: &mut Operands) -> (Argument, bool) {
        let known =
            placed.inputs.iter().position(|input| input.0 == address && matches!(input.1, Constraint::Class(_)));
        let is_tied =
            |input: usize| placed.outputs.iter().any(|output| output.constraint == Constraint::Tied(input as u8));
        let position = known.filter(|&it| !is_tied(it)).unwrap_or_else(|| {
            placed.inputs.push((address, Constraint::Class(self.graph.tables.classes[Ty::POINTER as usize])));
            placed.inputs.len() - 1
        });
        (Argument::Memory { position: position as u8 }, true)
    }

    /// The constraint, and the type in which its registers hold a value.
    fn register_for(&mut self, entry: &Entry, ty: Type) -> Result<Option<(Constraint, Ty)>> {
        let members = self.members(ty)?;
        let bits = if let [_] = members[..] { self.module.types.total_bits(members[0].ty) } else { u32::MAX };
        let natural = match members.first() {
            Some(member) if member.part != Ty::I1 && self.carried_whole(ty).is_some() => {
                self.graph.shape(member.part, ty.lanes()).0.whole()
            }
            _ if bits > 64 || ty.is_vector() => Ty::V128,
            Some(member) => member.part,
            None => Ty::VOID,
        };
        for meaning in self.meanings(entry, natural) {
            let meaning = if let Constrained::Scratch(_) = meaning {
                Constrained::Class(self.graph.tables.classes[Ty::I64 as usize])
            } else {
                meaning
            };
            let (constraint, members) = match meaning {
                Constrained::Class(class) => (Constraint::Class(class), self.graph.facts.isa.class(class).members),
                Constrained::Register(register) => (Constraint::Fixed(register), RegSet::of(&[register])),
                _ => continue,
            };
            let candidates = [natural, Ty::holding(bits), if bits <= 32 { Ty::F32 } else { Ty::F64 }, Ty::V128];
            let holds = |it: &Ty| {
                it.bits() >= bits
                    && (members - self.graph.facts.isa.class(self.graph.tables.classes[*it as usize]).members)
                        .is_empty()
            };
            if let Some(carrier) = candidates.into_iter().find(holds) {
                self.graph.function.frame.claimed |=
                    if let Constraint::Fixed(_) = constraint { members } else { RegSet::EMPTY };
                return Ok(Some((constraint, carrier)));
            }
        }
        Ok(None)
    }

    fn put_in_register(&mut self, ty: Type, parts: &[Value], carrier: Ty) -> Result<Value> {
        if let Some(member) = self.carried_whole(ty).filter(|it| it.part != Ty::I1 && carrier.is_vector()) {
            return Ok(self.graph.carry(&member, parts)[0]);
        }
        if let (&[part], false) = (parts, carrier == Ty::V128) {
            return Ok(self.graph.reinterpret(part, carrier));
        }
        let lanes = self.graph.lanes(self.members(ty)?[0].ty, parts);
        let packed = self.graph.pack(&lanes);
        let words = self.graph.resized(Op::ZEXT, &packed, 128).words;
        Ok(if carrier == Ty::V128 {
            self.graph.make(Op::PAIR, carrier, &words)
        } else {
            self.graph.reinterpret(words[0], carrier)
        })
    }

    fn out_of_register(&mut self, ty: Type, register: Value) -> Values {
        let (Member { ty, part, count, .. }, mut parts) =
            (self.members(ty).expect("it has a register")[0], Values::new());
        if let Some(member) = self.carried_whole(ty).filter(|_| part != Ty::I1 && self.graph.ty(register).is_vector()) {
            self.graph.unload(&member, &[register], &mut parts);
            return parts;
        }
        let words = match self.graph.ty(register) {
            Ty::V128 => [0, 1].map(|word| self.graph.extract(Ty::I64, register, word)).into(),
            _ if count == 1 => return smallvec::smallvec![self.graph.reinterpret(register, part)],
            _ => smallvec::smallvec![self.graph.reinterpret(register, Ty::I64)],
        };
        let words: smallvec::SmallVec<[Value; 2]> = words;
        self.graph.unpack(
            &crate::legalize::Number { bits: 64 * words.len() as u32, words },
            ty,
            lane_bits(ty),
            &mut parts,
        );
        parts
    }

    fn output(
        &mut self,
        entry: &Entry,
        ty: Type,
        address: Option<Value>,
        placed: &mut Operands,
    ) -> Result<(Argument, bool)> {
        let (position, role) = (placed.outputs.len() as u8, if entry.is_early { Role::EarlyDef } else { Role::Def });
        let (constraint, carrier, is_condition) =
            match (self.meanings(entry, Ty::I64).first(), crate::legalize::simple(ty)) {
                (Some(Constrained::Condition(name)), Some(carrier)) if carrier.is_int() => {
                    let register = Piece::Argument(Argument::Register { position, bits: 8 }, None);
                    let (start, end) = name.split_once("{}").unwrap_or((name, ""));
                    placed.ending.extend([
                        Piece::Text(format!("\n\t{} ", start.trim_end())),
                        register,
                        Piece::Text(end.into()),
                    ]);
                    (Constraint::Class(self.graph.tables.classes[carrier as usize]), carrier, true)
                }
                _ => {
                    self.register_for(entry, ty)?.map(|it| (it.0, it.1, false)).ok_or_else(|| self.unmet(entry, ty))?
                }
            };
        placed.outputs.push(Output { ty, carrier, role, constraint, address, is_condition });
        Ok((Argument::Register { position, bits: carrier.bits() }, false))
    }

    fn input(&mut self, entry: &Entry, ty: Type, parts: &[Value], placed: &mut Operands) -> Result<(Argument, bool)> {
        let position = placed.inputs.len() as u8;
        let (constraint, carrier) = if let Some(index) = entry.tied_to() {
            let Some(&(Argument::Register { position: output, .. }, false)) = placed.arguments.get(index) else {
                return Err(self.unmet(entry, ty));
            };
            let (output, [member]) = (&mut placed.outputs[usize::from(output)], &self.members(ty)?[..]) else {
                return Err(self.unmet(entry, ty));
            };
            let (constraint, bits) = (output.constraint, self.module.types.total_bits(member.ty));
            if matches!(constraint, Constraint::Tied(_)) || bits > output.carrier.bits().max(64) {
                return Err(self.unmet(entry, ty));
            }
            // The input keeps all others out of the register, so the output need not be early.
            (output.role, output.constraint) = (
                Role::Def,
                if let Constraint::Class(_) = constraint { Constraint::Tied(position) } else { constraint },
            );
            (constraint, if output.carrier.is_int() { Ty::holding(bits).max(output.carrier) } else { output.carrier })
        } else if let Some(found) = self.register_for(entry, ty)? {
            found
        } else if self.allows_memory(entry) {
            let layout = self.module.types.layout(ty).expect("it has members");
            let address = self.graph.new_slot(SlotKind::Local, layout.size, Align::of(layout.align.into()));
            return self.store_parts(ty, parts, address, Access::default()).map(|()| self.in_memory(address, placed));
        } else {
            return Err(self.unmet(entry, ty));
        };
        placed.inputs.push((self.put_in_register(ty, parts, carrier)?, constraint));
        Ok((Argument::Register { position, bits: carrier.bits() }, true))
    }

    /// The allocator takes for granted that an instruction's operands fit.
    fn check_pressure(&self, placed: &Operands) -> Result<()> {
        let (isa, mut taken) =
            (self.graph.facts.isa, placed.clobbers | self.graph.target.reserved(&self.graph.function.frame));
        let is_early = |output: &&Output| output.role == Role::EarlyDef;
        let before: Vec<_> = placed
            .inputs
            .iter()
            .map(|input| input.1)
            .chain(placed.outputs.iter().filter(is_early).map(|it| it.constraint))
            .collect();
        let class_of = |output: &Output| {
            if let Constraint::Tied(input) = output.constraint {
                placed.inputs[usize::from(input)].1
            } else {
                output.constraint
            }
        };
        let after: Vec<_> = placed.outputs.iter().map(class_of).collect();
        for list in [&before, &after] {
            let fixed: Vec<_> = list
                .iter()
                .filter_map(|it| if let Constraint::Fixed(register) = *it { Some(register) } else { None })
                .collect();
            if RegSet::of(&fixed).len() as usize != fixed.len() {
                fail!(self.graph.origin, "this assembly has two operands in one register");
            }
            taken |= RegSet::of(&fixed);
        }
        let fits = |list: &[Constraint], class: Class| {
            let is_within = |other: Class| (isa.class(other).members - isa.class(class).members).is_empty();
            let within = list.iter().filter(|it| matches!(it, Constraint::Class(other) if is_within(*other)));
            within.count() <= (isa.class(class).members - taken).len() as usize
        };
        if !(0..isa.classes.len() as u8).all(|class| fits(&before, Class(class)) && fits(&after, Class(class))) {
            fail!(self.graph.origin, "this assembly needs more registers than there are");
        }
        Ok(())
    }
}
