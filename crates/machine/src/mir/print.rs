//! The machine IR printer: shows a machine function, before or after allocation, for people to read.

use std::fmt::{self, Display, Formatter};

use crate::{Block, Constraint, Function, Inst, Isa, NameOf, Operand, PReg, RegOperand, Role, VReg, ValueLocation};

/// Displays a whole function.
#[derive(Clone, Copy)]
pub struct Dump<'a> {
    function: &'a Function,
    isa: &'a Isa,
    name_of: NameOf<'a>,
}

impl Function {
    pub fn dump<'a>(&'a self, isa: &'a Isa) -> Dump<'a> {
        Dump { function: self, isa, name_of: &|number| number.to_string() }
    }
}

impl<'a> Dump<'a> {
    pub fn named(self, name_of: NameOf<'a>) -> Self {
        Self { name_of, ..self }
    }

    /// Displays where a value is.
    pub fn place(self, place: Operand) -> impl Display {
        fmt::from_fn(
            move |out| if place == Operand::None { out.write_str("no place") } else { self.operand(out, place) },
        )
    }

    /// Displays one instruction of the function.
    pub fn inst(self, inst: Inst) -> impl Display {
        fmt::from_fn(move |out| {
            out.write_str(self.isa.inst(inst.opcode).name)?;
            for (index, &operand) in self.function.operands_of(inst).iter().enumerate() {
                out.write_str(if index == 0 { " " } else { ", " })?;
                self.operand(out, operand)?;
            }
            Ok(())
        })
    }

    fn name(self, register: PReg) -> &'static str {
        self.isa.register_names[usize::from(register.0)]
    }

    fn operand(self, out: &mut Formatter, operand: Operand) -> fmt::Result {
        match operand {
            Operand::None => out.write_str("_"),
            Operand::Reg(operand) => self.register(out, operand),
            Operand::Imm(number) => write!(out, "{number}"),
            Operand::Symbol(reference) => out.write_str(&reference.describe(self.name_of)),
            Operand::Slot(slot) => write!(out, "&{slot}"),
            Operand::Spilled(slot) => write!(out, "[{slot}]"),
            Operand::Block(block) => write!(out, "{block}"),
            Operand::Clobbers(index) => write!(out, "clobbers{index}"),
            Operand::CallInfo(info) => {
                write!(out, "stack shift {}", info.stack_shift)?;
                if let Some(index) = info.stack_map {
                    write!(out, " with stack map {index}")?;
                }
                out.write_str(if info.passes_wide_vector { " with a wide vector" } else { "" })
            }
            Operand::InlineAsm(index) => write!(out, "asm{index}"),
        }
    }

    fn register(self, out: &mut Formatter, RegOperand { reg, role, constraint }: RegOperand) -> fmt::Result {
        out.write_str(match role {
            Role::Use => "",
            Role::LateUse => "late ",
            Role::Def => "def ",
            Role::EarlyDef => "early ",
        })?;
        let Some(value) = reg.as_virtual() else {
            return out.write_str(reg.as_physical().map_or("", |register| self.name(register)));
        };
        match constraint {
            Constraint::Class(class) => write!(out, "{value}:{}", self.isa.class(class).name),
            Constraint::Fixed(register) => write!(out, "{value}@{}", self.name(register)),
            Constraint::Tied(index) => write!(out, "{value}:tied{index}"),
        }
    }

    fn block(self, out: &mut Formatter, block: Block) -> fmt::Result {
        let place = self.function.blocks[block].place;
        write!(out, "{block}{}:  ; frequency {:.3}", value_list(self.function.params_of(block)), place.frequency)?;
        if let Some(header) = place.loop_header {
            write!(out, ", loop {header} at depth {}", place.loop_depth)?;
        }
        if let Some(label) = place.label {
            write!(out, ", label {label}")?;
        }
        writeln!(out)?;
        for &inst in self.function.insts_of(block) {
            writeln!(out, "    {}", self.inst(inst))?;
        }
        for &edge in self.function.edges_of(block) {
            let arguments = value_list(self.function.args_of(edge));
            writeln!(out, "    -> {}{arguments}  ; {:.0}%", edge.target, edge.probability * 100.0)?;
        }
        Ok(())
    }
}

/// Displays a list in parentheses, or nothing if it is empty.
fn value_list(list: &[VReg]) -> impl Display {
    fmt::from_fn(move |out| {
        for (index, value) in list.iter().enumerate() {
            write!(out, "{}{value}", if index == 0 { "(" } else { ", " })?;
        }
        out.write_str(if list.is_empty() { "" } else { ")" })
    })
}

impl Display for Dump<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for (slot, data) in &self.function.frame.slots {
            writeln!(out, "{slot}: {:?}, {} bytes aligned to {}", data.kind, data.size, data.align)?;
        }
        for block in self.function.blocks.keys() {
            self.block(out, block)?;
        }
        for &ValueLocation { value, insts, place } in &self.function.value_locations {
            writeln!(out, "{value} is in {} at instructions {:?}", self.place(place), insts.range())?;
        }
        Ok(())
    }
}
