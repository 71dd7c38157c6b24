//! Calls, returns and the arrival of arguments: nodes whose operands and results are fixed to registers.

use cranelift_entity::EntityRef;
use dagr_ir::{Access, Align, ParamFlags};
use dagr_machine::{Library, Reference, SlotKind, Span, Symbol};

use super::{Graph, Node, Op, Ty, Value};
use crate::{Part, PartPlace, Parts, Usage};

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Direct(Reference),
    Indirect(Value),
}

#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    /// A call that has none takes its target as its last operand.
    pub callee: Option<Reference>,
    /// In the graph's registers, one for each operand and one for each result.
    pub uses: Span,
    pub results: Span,
}

fn in_registers(parts: &[Part]) -> impl Iterator<Item = (&Part, dagr_machine::PReg)> {
    parts
        .iter()
        .filter_map(|part| if let PartPlace::Register(register) = part.place { Some((part, register)) } else { None })
}

impl Graph {
    pub fn transfer_of(&self, node: &Node) -> Transfer {
        self.transfers[node.index()]
    }

    pub fn registers(&self, span: Span) -> &[dagr_machine::PReg] {
        &self.registers[span.range()]
    }

    /// Makes the node, and gives a value to each result that is in a register.
    pub(crate) fn transfer(&mut self, op: Op, callee: Option<Callee>, args: &[Part], results: &mut [Part]) {
        let uses = Span::append(&mut self.registers, in_registers(args).map(|it| it.1));
        let defs = Span::append(&mut self.registers, in_registers(results).map(|it| it.1));
        let (direct, indirect) = match callee {
            Some(Callee::Direct(reference)) => (Some(reference), None),
            Some(Callee::Indirect(target)) => (None, Some(target)),
            None => (None, None),
        };
        let list = Span::append(&mut self.lists, in_registers(args).map(|it| it.0.value).chain(indirect));
        let args = [Value(list.start), Value(list.end), Value::new(self.transfers.len())];
        self.transfers.push(Transfer { callee: direct, uses, results: defs });
        let glue = self.chain_write(Node { args, ..self.blank(op, Ty::VOID, Ty::VOID) });
        let arriving = results.iter_mut().filter(|part| matches!(part.place, PartPlace::Register(_)));
        for (index, part) in arriving.enumerate() {
            let args = [Value::ENTRY, Value::ENTRY, Value::new(index)];
            part.value = self.push(Node { args, chain: glue, ..self.blank(Op::RESULT, part.ty, Ty::VOID) });
        }
    }

    /// The arguments and the results must have their places.
    pub(crate) fn call(&mut self, callee: Callee, args: &[Part], usage: Usage, results: &mut [Part]) {
        let frame = &mut self.function.frame;
        frame.outgoing_bytes = frame.outgoing_bytes.max(usage.stack_bytes);
        for part in args {
            let PartPlace::Stack(offset) = part.place else { continue };
            let stack_align = self.facts.stack_align;
            let frame = &mut self.function.frame;
            let area = *self.outgoing.get_or_insert_with(|| frame.add_slot(SlotKind::Outgoing, 0, stack_align));
            if part.align.bytes() > stack_align.into() {
                frame.forced_align = frame.forced_align.max(Some(part.align.bytes() as u32));
            }
            let area = self.slot(area);
            let address = self.offset(area, offset.into());
            if !part.flags.contains(ParamFlags::BY_VALUE) {
                let value = if part.ty == Ty::I1 { self.resize(Op::ZEXT, part.value, Ty::I8) } else { part.value };
                self.store(value, address, Access::default());
            } else if !self.copy_inline(address, part.value, part.bytes.into(), false, Access::default()) {
                self.target.copy_argument(self, address, part.value, part.bytes);
            }
        }
        self.transfer(Op::CALL, Some(callee), args, results);
    }

    /// A call of the run-time library. `group` is how many words each integer has.
    pub(crate) fn call_library(&mut self, function: Library, args: &[Value], group: u32, results: &[Ty]) -> Parts {
        let part = |(index, &value): (u32, &Value)| Part {
            group: if index % group == 0 { group } else { 1 },
            ..Part::new(value, self.ty(value))
        };
        let mut args: Parts = (0..).zip(args).map(part).collect();
        let mut results: Parts = results.iter().map(|&ty| Part::new(Value::ENTRY, ty)).collect();
        let usage = self.target.place_arguments(&mut args, false);
        assert!(self.target.place_results(&mut results), "the library returns in registers");
        let callee = Callee::Direct(self.target.callee(self, Symbol::Library(function), None));
        self.call(callee, &args, usage, &mut results);
        results
    }

    /// `double` is the function for double precision.
    pub(crate) fn call_math(&mut self, double: Library, args: &[Value], result: Ty) -> Value {
        let function = Library(double.0 - u16::from(self.ty(args[0]) == Ty::F32));
        self.call_library(function, args, 1, &[result])[0].value
    }

    /// Gives each part its value, or for a `byval` argument its address.
    pub(crate) fn arrive(&mut self, parts: &mut [Part]) {
        self.transfer(Op::ARRIVE, None, &[], parts);
        for part in parts {
            let PartPlace::Stack(offset) = part.place else { continue };
            let size = part.bytes.max(part.ty.bytes());
            let address = self.new_slot(SlotKind::Incoming(offset as i32), size.into(), Align(0));
            part.value = match part.ty {
                _ if part.flags.contains(ParamFlags::BY_VALUE) => address,
                Ty::I1 => {
                    let byte = self.load_constant(Ty::I8, address, Access::default());
                    self.resize(Op::ZEXT, byte, Ty::I1)
                }
                ty => self.load_constant(ty, address, Access::default()),
            };
        }
    }
}
