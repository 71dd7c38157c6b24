//! Carries out a plan: brings the inputs to their places, makes the statement's node, and fetches the outputs.

use dagr_ir::{self as ir, Access, Align, Result, Type, fail};
use dagr_machine::{self as machine, AsmOperand, AsmPiece, Constraint, InlineAsm, PReg, Role, SlotKind};

use super::places::{Place, Plan};
use super::registers::Assignment;
use super::x87::{Depths, Stack};
use super::{Operand, Source};
use crate::build::Pass;
use crate::build::constraints::{self, Kind, Syntax};
use crate::graph::{Templates, template};
use crate::legalize::types::{Member, Number, Values, lane_bits};
use crate::{Op, Ty, Value};

pub(super) struct Lowering<'a> {
    pub operands: &'a [Operand<'a>],
    pub plan: Plan,
    pub assignment: Assignment,
    pub text: &'a str,
    pub is_intel: bool,
}

/// The operands of the machine instruction: the outputs, then the inputs, then the addresses in the frame.
struct Layout {
    templates: Templates,
    /// For each request, where its first register is, among the outputs if it has any.
    positions: Vec<usize>,
}

impl Lowering<'_> {
    pub fn run(mut self, pass: &mut Pass, value: ir::Value, is_last: bool) -> Result<()> {
        let stack = self.stack(pass.graph.origin)?;
        let temporaries = self.make_temporaries(pass);
        let inputs = self.inputs(pass, &temporaries)?;
        let mut layout = self.layout();
        let arguments = self.arguments(pass, &stack, &mut layout);
        if layout.templates.len() > u8::MAX.into() {
            return Err(pass.unsupported("inline assembly with this many operands"));
        }
        let statement = self.statement(pass, &arguments, &layout)?;
        self.claim_registers(pass);
        if !stack.inputs.is_empty() {
            let typed = |&index: &usize| Ok((self.operands[index].ty, pass.input_parts(&self.operands[index])?));
            let floats = stack.inputs.iter().map(typed).collect::<Result<Vec<_>>>()?;
            pass.push_floats(&floats);
        }
        let glue = pass.graph.inline_asm(statement, layout.templates, self.plan.clobbers.registers, &inputs);
        let results = self.plan.requests.iter().map(|request| {
            let carriers = request.output.into_iter().cycle().take(request.count as usize);
            carriers.map(|carrier| pass.graph.result(glue, carrier, Default::default())).collect()
        });
        let results: Vec<Values> = results.collect();
        let end = pass.graph.nodes.len();
        let parts = self.outputs(pass, &results, &stack, &temporaries)?;
        let has_effects = pass.graph.nodes[end..].iter().any(|node| node.op != Op::UNDEFINED);
        // Only the jumps to labels can be led through the statement's last lines.
        let is_invoke = matches!(pass.body[value].op, ir::Op::Invoke(_));
        let has_ending = !self.plan.saves.is_empty() || self.each().any(|it| it.1.is_used && it.1.is_result());
        if is_last && (has_effects || self.needs_moves_after() || is_invoke && has_ending) {
            return Err(pass.unsupported("an output of this kind from assembly that may jump"));
        }
        pass.define(value, &parts)
    }

    fn each(&self) -> impl Iterator<Item = (usize, &Operand<'_>, Place)> {
        self.operands
            .iter()
            .zip(&self.plan.places)
            .enumerate()
            .map(|(index, (operand, &place))| (index, operand, place))
    }

    fn stack(&self, at: u32) -> Result<Stack> {
        let depths = |kind: Kind| -> Depths {
            let depth = |(index, operand, place): (usize, &Operand, Place)| match place {
                Place::Stack(depth) if operand.entry.kind == kind => Some((depth, index)),
                _ => None,
            };
            self.each().filter_map(depth).collect()
        };
        Stack::new(depths(Kind::Input), depths(Kind::Output), self.plan.clobbers.stack, at)
    }

    /// Gives a slot to each value that is to be in memory, and tells which operands have one.
    fn make_temporaries(&mut self, pass: &mut Pass) -> Vec<Option<Value>> {
        let mut temporaries = vec![None; self.operands.len()];
        for (index, place) in self.plan.places.iter_mut().enumerate() {
            if let Place::Based { base: address @ None, .. } | Place::InFrame { slot: address @ None, .. } = place {
                let layout = pass.module.types.layout(self.operands[index].ty);
                let (size, align) = layout.map_or((0, 1), |it| (it.size, it.align));
                *address = Some(pass.graph.new_slot(SlotKind::Local, size, Align::of(align.into())));
                temporaries[index] = *address;
            }
        }
        temporaries
    }

    /// Stores the inputs that go to memory, and gives the values of the registers.
    fn inputs(&self, pass: &mut Pass, temporaries: &[Option<Value>]) -> Result<Values> {
        let mut values = vec![Values::new(); self.plan.requests.len()];
        for (index, operand, place) in self.each() {
            if let Place::Based { request, base, .. } = place {
                values[request] = base.into_iter().collect();
            }
            if operand.entry.kind != Kind::Input {
                continue;
            }
            let destination = match place {
                Place::Registers(index) | Place::Special { request: Some(index), .. } => {
                    let request = self.plan.requests[index];
                    let parts = pass.input_parts(operand)?;
                    let carrier = request.input.expect("it is an input's");
                    values[index] = pass.put_in_registers(operand.ty, &parts, carrier, request.count)?;
                    None
                }
                Place::InOutput(output) => match self.operands[output].source {
                    Source::Pointer(address) => Some(address),
                    _ => temporaries[output],
                },
                _ => temporaries[index],
            };
            match (destination, operand.source) {
                (Some(to), Source::Pointer(from)) if to == from => {}
                (Some(to), _) => {
                    let parts = pass.input_parts(operand)?;
                    pass.store_parts(operand.ty, &parts, to, Access::default())?;
                }
                (None, _) => {}
            }
        }
        Ok(values.into_iter().flatten().collect())
    }

    fn layout(&self) -> Layout {
        let requests = || self.plan.requests.iter().zip(&self.assignment).enumerate();
        let output_count: usize = requests().filter(|(_, it)| it.0.output.is_some()).map(|(_, it)| it.1.len()).sum();
        let mut outputs = Templates::new();
        let mut inputs = Templates::new();
        let mut positions = Vec::new();
        for (_, (request, constraints)) in requests() {
            positions.push(if request.output.is_some() { outputs.len() } else { output_count + inputs.len() });
            for &constraint in constraints {
                // A tied input keeps all others out of the register, so its output need not be early.
                match (request.output, request.input, constraint) {
                    (None, ..) => {}
                    (_, Some(_), Constraint::Class(_)) => {
                        outputs.push(template(Role::Def, Constraint::Tied((output_count + inputs.len()) as u8)))
                    }
                    (_, None, _) if request.is_early => outputs.push(template(Role::EarlyDef, constraint)),
                    _ => outputs.push(template(Role::Def, constraint)),
                }
                if request.input.is_some() {
                    inputs.push(template(Role::Use, constraint));
                }
            }
        }
        outputs.extend(inputs);
        Layout { templates: outputs, positions }
    }

    fn register(&self, request: usize, layout: &Layout) -> AsmOperand {
        let carrier = self.plan.requests[request].output.or(self.plan.requests[request].input);
        AsmOperand::Register { position: layout.positions[request] as u8, bits: carrier.map_or(0, Ty::bits) }
    }

    /// What the template sees of each operand. Adds the addresses in the frame to the layout.
    fn arguments(&self, pass: &Pass, stack: &Stack, layout: &mut Layout) -> Vec<AsmOperand> {
        let mut arguments = Vec::new();
        for (index, operand, place) in self.each() {
            arguments.push(match place {
                Place::Text(argument) => argument,
                Place::Registers(request) | Place::Condition { request, .. } => self.register(request, layout),
                Place::Based { request, offset, .. } => {
                    AsmOperand::Memory { position: layout.positions[request] as u8, offset }
                }
                Place::InFrame { slot, offset } => {
                    let position = layout.templates.len() as u8;
                    let slot = pass.graph[slot.expect("each has been given one")].slot();
                    layout.templates.extend([machine::Operand::Slot(slot), machine::Operand::None]);
                    layout.templates.extend([machine::Operand::Imm(0), machine::Operand::Imm(offset.into())]);
                    AsmOperand::InFrame { position }
                }
                Place::Special { bank, number, .. } => {
                    let bits = pass.module.types.total_bits(operand.ty);
                    AsmOperand::Special { bank: bank.name, number: (bank.written)(number), bits }
                }
                Place::Stack(depth) => {
                    let found = stack.inputs.iter().position(|&input| input == index);
                    AsmOperand::Special { bank: "st", number: depth.unwrap_or(found.unwrap_or(0) as u8), bits: 80 }
                }
                Place::InOutput(output) => arguments[output],
                Place::Dropped => AsmOperand::Number(0),
            });
        }
        arguments
    }

    fn statement(&self, pass: &Pass, arguments: &[AsmOperand], layout: &Layout) -> Result<InlineAsm> {
        let facts = pass.graph.facts;
        let own = Syntax { variant: facts.dialect, is_intel: false, modifiers: facts.modifiers };
        let line = |text: &str, arguments: &[AsmOperand]| {
            let pieces = constraints::template(text, arguments, own).expect("the target's templates are right");
            [vec![AsmPiece::Text("\t".into())], pieces, vec![AsmPiece::Text("\n".into())]].concat()
        };
        let mut before = Vec::new();
        let mut after = Vec::new();
        let general = facts.general_bank;
        let saved = |&(register, request): &(PReg, usize)| {
            [AsmOperand::Special { bank: general.name, number: register.0, bits: 64 }, self.register(request, layout)]
        };
        for save in &self.plan.saves {
            before.extend(line(general.move_out, &saved(save)));
        }
        for (index, operand, place) in self.each() {
            match place {
                Place::Condition { template, .. } => after.extend(line(template, &[arguments[index]])),
                Place::Special { request: Some(request), bank, .. } => {
                    let both = [arguments[index], self.register(request, layout)];
                    match operand.entry.kind {
                        Kind::Input => before.extend(line(bank.move_in, &both)),
                        _ => after.extend(line(bank.move_out, &both)),
                    }
                }
                _ => {}
            }
        }
        for &(named, copy) in &self.plan.copies {
            after.extend(line(general.move_out, &[self.register(named, layout), self.register(copy, layout)]));
        }
        for save in &self.plan.saves {
            after.extend(line(general.move_in, &saved(save)));
        }
        let syntax = Syntax { variant: facts.dialect + usize::from(self.is_intel), is_intel: self.is_intel, ..own };
        match constraints::template(self.text, arguments, syntax) {
            Ok(pieces) => Ok(InlineAsm { before, pieces, after, is_intel: self.is_intel }),
            Err(fault) => fail!(pass.graph.origin, "in this assembly, {fault}"),
        }
    }

    /// Tells the frame what it cannot use, and what it must save.
    fn claim_registers(&self, pass: &mut Pass) {
        let frame = &mut pass.graph.function.frame;
        frame.claimed |= self.plan.clobbers.registers;
        for constraint in self.assignment.iter().flatten() {
            if let Constraint::Fixed(register) = *constraint {
                frame.claimed.insert(register);
            }
        }
        frame.makes_calls |= self.plan.clobbers.specials.iter().any(|(bank, numbers)| bank.link & numbers != 0);
    }

    /// Stores the indirect outputs, and gives the parts of the others.
    fn outputs(
        &self,
        pass: &mut Pass,
        results: &[Values],
        stack: &Stack,
        temporaries: &[Option<Value>],
    ) -> Result<Values> {
        let types: Vec<_> = stack.outputs.iter().map(|&index| self.operands[index].ty).collect();
        let floats =
            if stack.inputs.is_empty() && types.is_empty() { Vec::new() } else { pass.pop_floats(stack, &types) };
        let mut all = Values::new();
        for (index, operand, place) in self.each().filter(|it| it.1.entry.kind == Kind::Output) {
            let parts = match place {
                _ if !operand.is_used => {
                    pass.part_types(operand.ty)?.into_iter().map(|ty| pass.graph.undefined(ty)).collect()
                }
                Place::Registers(request)
                | Place::Special { request: Some(request), .. }
                | Place::Condition { request, .. } => {
                    pass.out_of_registers(operand.ty, &results[self.final_request(request)])?
                }
                Place::Stack(Some(depth)) => floats[usize::from(depth)].clone(),
                _ => match temporaries[index] {
                    Some(address) => pass.load_parts(operand.ty, address, Access::default())?,
                    None => continue,
                },
            };
            match operand.source {
                Source::Pointer(address) => pass.store_parts(operand.ty, &parts, address, Access::default())?,
                _ => all.extend(parts),
            }
        }
        Ok(all)
    }

    /// Whether an output has to be moved once the statement is over.
    fn needs_moves_after(&self) -> bool {
        self.each().any(|(_, operand, place)| match place {
            Place::Registers(request) if operand.is_result() && operand.is_used => {
                matches!(self.assignment[self.final_request(request)][0], Constraint::Fixed(_))
            }
            _ => false,
        })
    }

    /// The request whose register has an output once the statement is over.
    fn final_request(&self, request: usize) -> usize {
        self.plan.copies.iter().find(|copy| copy.0 == request).map_or(request, |copy| copy.1)
    }
}

impl Pass<'_> {
    fn input_parts(&mut self, operand: &Operand) -> Result<Values> {
        match operand.source {
            Source::Value(value) => self.parts(value),
            Source::Pointer(address) => self.load_parts(operand.ty, address, Access::default()),
            Source::Result | Source::Label(_) => unreachable!("it is no input"),
        }
    }

    fn put_in_registers(&mut self, ty: Type, parts: &[Value], carrier: Ty, count: u32) -> Result<Values> {
        if let Some(member) = self.carried_whole(ty)
            && member.part != Ty::I1
            && carrier.is_vector()
        {
            return Ok(self.graph.calls().split_value(&member, parts)[..1].into());
        }
        // Assembly sees all of a register, so a truth value must be 0 or 1 in all of it.
        if ty == Type::I1 && count == 1 && !carrier.is_vector() {
            let word = self.graph.resize(Op::ZEXT, parts[0], Ty::I64);
            return Ok([if carrier.is_int() { word } else { self.graph.reinterpret(word, carrier) }][..].into());
        }
        if let (&[part], 1, false) = (parts, count, carrier.is_vector()) {
            return Ok([self.graph.reinterpret(part, carrier)][..].into());
        }
        let member_type = self.members(ty)?[0].ty;
        let lanes = self.graph.types().lanes(member_type, parts);
        let packed = self.graph.types().pack(&lanes);
        let words = self.graph.types().resize(Op::ZEXT, &packed, 64 * count.max(2)).words;
        if carrier.is_vector() {
            return Ok([self.graph.make(Op::PAIR, Ty::V128, &words)][..].into());
        }
        Ok(words[..count as usize].iter().map(|&word| self.graph.reinterpret(word, carrier)).collect())
    }

    fn out_of_registers(&mut self, ty: Type, registers: &[Value]) -> Result<Values> {
        let Member { ty, part, count, .. } = self.members(ty)?[0];
        let is_vector = self.graph.ty(registers[0]).is_vector();
        let mut parts = Values::new();
        if let Some(member) = self.carried_whole(ty)
            && part != Ty::I1
            && is_vector
        {
            self.graph.calls().join_value(&member, registers, &mut parts);
            return Ok(parts);
        }
        let words: smallvec::SmallVec<[Value; 2]> = if is_vector {
            [0, 1].map(|word| self.graph.extract(Ty::I64, registers[0], word)).into()
        } else if count == 1 {
            return Ok([self.graph.reinterpret(registers[0], part)][..].into());
        } else {
            registers.iter().map(|&register| self.graph.reinterpret(register, Ty::I64)).collect()
        };
        self.graph.types().unpack(&Number { bits: 64 * words.len() as u32, words }, ty, lane_bits(ty), &mut parts);
        Ok(parts)
    }
}
