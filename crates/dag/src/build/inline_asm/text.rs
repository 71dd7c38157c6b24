//! Lays out the machine operands of inline assembly, and makes its text: the user's template, between the moves that
//! its plan needs.

use dagr_ir::{Result, fail};
use dagr_machine::{self as machine, AsmOperand, AsmPiece, Constraint, InlineAsm, Role};

use super::float_stack::FloatStack;
use super::operands::Operand;
use super::plan::{Place, Plan, SavedRegister};
use super::registers::Assignment;
use super::template::{self, Syntax};
use crate::Ty;
use crate::build::builder::FunctionBuilder;
use crate::graph::{Templates, template as register_operand};

const FLOAT_STACK_BITS: u32 = 80;

/// The operands of the machine instruction: the outputs, then the inputs, then the addresses in the frame.
pub(super) struct OperandLayout<'a> {
    plan: &'a Plan,
    operands: &'a [Operand<'a>],
    pub machine_operands: Templates,
    /// For each request, where its first register is, among the outputs if it has any.
    positions: Vec<usize>,
    /// What the template sees of each operand.
    asm_operands: Vec<AsmOperand>,
}

impl<'a> OperandLayout<'a> {
    pub fn new(
        builder: &FunctionBuilder,
        operands: &'a [Operand<'a>],
        plan: &'a Plan,
        assignment: &Assignment,
        stack: &FloatStack,
    ) -> Self {
        let mut layout = Self {
            plan,
            operands,
            machine_operands: Templates::new(),
            positions: Vec::new(),
            asm_operands: Vec::new(),
        };
        layout.add_registers(assignment);
        for index in 0..operands.len() {
            let asm_operand = layout.asm_operand(builder, index, stack);
            layout.asm_operands.push(asm_operand);
        }
        layout
    }

    fn add_registers(&mut self, assignment: &Assignment) {
        let requests = self.plan.requests.iter().zip(assignment);
        let output_requests = requests.clone().filter(|(request, _)| request.output.is_some());
        let output_count: usize = output_requests.map(|(_, constraints)| constraints.len()).sum();
        let outputs = &mut self.machine_operands;
        let mut inputs = Templates::new();
        for (request, constraints) in requests {
            self.positions.push(if request.output.is_some() { outputs.len() } else { output_count + inputs.len() });
            for &constraint in constraints {
                if request.output.is_some() {
                    // A tied input keeps all others out of the register, so its output need not be an early clobber.
                    let next_input = (output_count + inputs.len()) as u8;
                    outputs.push(match (request.input, constraint) {
                        (Some(_), Constraint::Class(_)) => register_operand(Role::Def, Constraint::Tied(next_input)),
                        (None, _) if request.is_early_clobber => register_operand(Role::EarlyDef, constraint),
                        _ => register_operand(Role::Def, constraint),
                    });
                }
                if request.input.is_some() {
                    inputs.push(register_operand(Role::Use, constraint));
                }
            }
        }
        outputs.extend(inputs);
    }

    fn register(&self, request: usize) -> AsmOperand {
        let ty = self.plan.requests[request].output.or(self.plan.requests[request].input);
        AsmOperand::Register { position: self.positions[request] as u8, bits: ty.map_or(0, Ty::bits) }
    }

    /// An address in the frame adds machine operands.
    fn asm_operand(&mut self, builder: &FunctionBuilder, index: usize, stack: &FloatStack) -> AsmOperand {
        match self.plan.places[index] {
            Place::Literal(literal) => literal,
            Place::Registers(request) | Place::Condition { request, .. } => self.register(request),
            Place::Memory { request, offset, .. } => {
                AsmOperand::Memory { position: self.positions[request] as u8, offset }
            }
            Place::InFrame { slot, offset } => {
                let position = self.machine_operands.len() as u8;
                let base = machine::Operand::Slot(builder.graph[slot.expect("each has been given one")].slot());
                let no_index = machine::Operand::None;
                let no_scale = machine::Operand::Imm(0);
                self.machine_operands.extend([base, no_index, no_scale, machine::Operand::Imm(offset.into())]);
                AsmOperand::InFrame { position }
            }
            Place::Special { bank, number, .. } => {
                let bits = builder.module.types.total_bits(self.operands[index].ty);
                AsmOperand::Special { bank: bank.name, number: (bank.written)(number), bits }
            }
            Place::FloatStack(depth) => {
                let pushed_depth = stack.inputs.iter().position(|&input| input == index).unwrap_or(0) as u8;
                AsmOperand::Special { bank: "st", number: depth.unwrap_or(pushed_depth), bits: FLOAT_STACK_BITS }
            }
            Place::TiedMemory(output) => self.asm_operands[output],
            Place::Unused => AsmOperand::Number(0),
        }
    }

    pub fn make_text(&self, builder: &FunctionBuilder, user_template: &str, is_intel: bool) -> Result<InlineAsm> {
        let graph = &builder.graph;
        let usual_syntax =
            Syntax { dialect: graph.facts.asm_dialect, is_intel: false, modifiers: graph.facts.asm_modifiers };
        let add_line = |pieces: &mut Vec<AsmPiece>, text: &str, operands: &[AsmOperand]| {
            pieces.push(AsmPiece::Text("\t".into()));
            pieces.extend(template::parse(text, operands, usual_syntax).expect("the target's templates are right"));
            pieces.push(AsmPiece::Text("\n".into()));
        };
        let general = graph.facts.general_bank;
        let save_operands = |saved: &SavedRegister| {
            let register =
                AsmOperand::Special { bank: general.name, number: saved.register.0, bits: builder.graph.word_bits() };
            [register, self.register(saved.request)]
        };

        let mut before = Vec::new();
        let mut after = Vec::new();
        for saved in &self.plan.saved_registers {
            add_line(&mut before, general.move_out, &save_operands(saved));
        }
        for (index, &place) in self.plan.places.iter().enumerate() {
            match place {
                Place::Condition { template, .. } => add_line(&mut after, template, &[self.asm_operands[index]]),
                Place::Special { request: Some(request), bank, .. } => {
                    let operands = [self.asm_operands[index], self.register(request)];
                    if self.operands[index].is_input() {
                        add_line(&mut before, bank.move_in, &operands);
                    } else {
                        add_line(&mut after, bank.move_out, &operands);
                    }
                }
                _ => {}
            }
        }
        for copy in &self.plan.output_copies {
            add_line(&mut after, general.move_out, &[self.register(copy.from), self.register(copy.to)]);
        }
        for saved in &self.plan.saved_registers {
            add_line(&mut after, general.move_in, &save_operands(saved));
        }

        let syntax = if is_intel {
            Syntax { dialect: usual_syntax.dialect + 1, is_intel, ..usual_syntax }
        } else {
            usual_syntax
        };
        let at = builder.body.debug.input_offset(graph.origin).unwrap_or(0);
        match template::parse(user_template, &self.asm_operands, syntax) {
            Ok(pieces) => Ok(InlineAsm { before, pieces, after, is_intel, at }),
            Err(problem) => fail!(graph.origin, "in this assembly, {problem}"),
        }
    }
}
