//! Puts the selected instructions in order, which is that of their nodes, and drops those that repeat work.
//!
//! This is where twins meet: a sum and its overflow, a quotient and its remainder, and one comparison for two users.

use cranelift_entity::EntityRef;
use dagr_ir::refill;
use dagr_machine::{Function, Inst, Isa, Operand, OperandInfo, RegOperand, Span, Traits, Upper, VReg};

use super::Selector;
use crate::Graph;
use crate::tables::Properties;

/// How many instructions back an equal one is looked for.
const WINDOW: usize = 8;

impl Selector {
    /// Completes the function.
    pub fn schedule(&mut self, graph: &Graph, function: &mut Function) {
        let isa = graph.facts.isa;
        refill(&mut self.uppers, function.vregs.len(), Upper { zero_from: u8::MAX, sign_from: u8::MAX });
        for block in function.blocks.keys() {
            let (reversed, start) = (function.blocks[block].insts, function.insts.len());
            let (mut window, mut flags_writer) = (start, usize::MAX);
            for index in reversed.range().rev() {
                let inst = self.reversed[index];
                let traits = isa.inst(inst.opcode).traits;
                self.resolve_operands(function, isa, inst);
                let is_pure = !traits.intersects(
                    Traits::STORES | Traits::EFFECT | Traits::CALL | Traits::TERMINATOR | Traits::READS_FLAGS,
                ) && (!traits.contains(Traits::LOADS) || traits.contains(Traits::REMATERIALIZABLE));
                if is_pure && graph.options.optimize {
                    let window = window.max(function.insts.len().saturating_sub(WINDOW));
                    // One that leaves the flags alone can be made to set them, if nothing since has to do with them.
                    let plain = isa.inst(inst.opcode).plain;
                    let is_alike = |&it: &usize| {
                        let is_quiet = |later: &Inst| {
                            !isa.inst(later.opcode).traits.intersects(Traits::READS_FLAGS | Traits::WRITES_FLAGS)
                        };
                        function.insts[it].opcode == inst.opcode
                            || Some(function.insts[it].opcode) == plain && function.insts[it..].iter().all(is_quiet)
                    };
                    let twin = (window..function.insts.len())
                        .rev()
                        .filter(is_alike)
                        .find(|&it| same_inputs(function, function.insts[it], inst));
                    if let Some(twin) = twin.filter(|&twin| function.insts[twin].opcode != inst.opcode) {
                        (function.insts[twin].opcode, flags_writer) = (inst.opcode, twin);
                    }
                    let needs_flags = || {
                        traits.contains(Traits::WRITES_FLAGS)
                            && reads_flags_first(isa, &self.reversed[reversed.start as usize..index])
                    };
                    if let Some(twin) = twin.filter(|&twin| twin == flags_writer || !needs_flags()) {
                        self.rename(function, inst, function.insts[twin]);
                        continue;
                    }
                    if traits.intersects(Traits::ZERO_EXTENDS | Traits::SIGN_EXTENDS)
                        && self.skip_extension(function, isa, inst)
                    {
                        continue;
                    }
                }
                if traits.intersects(Traits::WRITES_FLAGS | Traits::CALL) {
                    flags_writer = function.insts.len();
                }
                function.insts.push(inst);
                // Past a call it is cheaper to compute again, and another effect may move the stack.
                if traits.contains(Traits::CALL) || traits & (Traits::EFFECT | Traits::STORES) == Traits::EFFECT {
                    window = function.insts.len();
                    function.frame.makes_calls |= traits.contains(Traits::CALL);
                }
            }
            function.blocks[block].insts = Span::new(start, function.insts.len());
        }
        function.edge_values.iter_mut().for_each(|register| *register = self.resolve(*register));
    }

    /// Pairs of origins: that of a node which has no instruction of its own, and that of one which took it in.
    pub fn folds(&self, graph: &Graph) -> Vec<(u32, u32)> {
        let is_folded = |value: &&crate::Value| {
            self.register_of(**value).is_none() && !graph[**value].is(Properties::LEAF | Properties::ORDERED)
        };
        let mut folds = Vec::new();
        for root in (1..graph.nodes.len()).map(crate::Value::new).filter(|it| !is_folded(&it)) {
            let mut pending = vec![(root, 0)];
            while let Some((value, depth)) = pending.pop() {
                for &input in graph.inputs(&graph[value]).iter().filter(is_folded).filter(|_| depth < WINDOW) {
                    folds.push((graph.info(input).origin, graph.info(root).origin));
                    pending.push((input, depth + 1));
                }
            }
        }
        folds
    }

    /// `None` for a node that has been folded into its users.
    pub(crate) fn register_of(&self, value: crate::Value) -> Option<VReg> {
        Some(self.resolve(self.registers.get(value.index())?.expand()?))
    }

    #[inline]
    fn resolve(&self, mut register: VReg) -> VReg {
        while let Some(other) = self.aliases[register.index()].expand() {
            register = other;
        }
        register
    }

    #[inline]
    fn resolve_operands(&mut self, function: &mut Function, isa: &Isa, inst: Inst) {
        for (position, operand) in function.operands[inst.operands.range()].iter_mut().enumerate() {
            let Operand::Reg(RegOperand { reg, role, .. }) = operand else { continue };
            let Some(register) = reg.as_virtual() else { continue };
            if !role.is_def() {
                *reg = self.resolve(register).into();
            } else if let Some(OperandInfo::Reg(info)) = isa.inst(inst.opcode).operands.get(position) {
                self.uppers[register.index()] = info.upper;
            }
        }
    }

    fn rename(&mut self, function: &Function, inst: Inst, twin: Inst) {
        for (&own, &other) in function.operands_of(inst).iter().zip(function.operands_of(twin)) {
            if let (Some(own), Some(other)) = (own.defined(), other.defined()) {
                self.aliases[own.index()] = other.into();
            }
        }
    }

    /// Drops an extension of a register that is extended already.
    fn skip_extension(&mut self, function: &Function, isa: &Isa, inst: Inst) -> bool {
        let (&[to, Operand::Reg(from)], [_, OperandInfo::Reg(info)]) =
            (function.operands_of(inst), isa.inst(inst.opcode).operands)
        else {
            return false;
        };
        let (Some(to), Some(from)) = (to.defined(), from.reg.as_virtual()) else { return false };
        let (Upper { zero_from, sign_from }, is_signed) =
            (self.uppers[from.index()], isa.inst(inst.opcode).traits.contains(Traits::SIGN_EXTENDS));
        let is_extended =
            u16::from(if is_signed { sign_from.min(zero_from.saturating_add(1)) } else { zero_from }) <= info.bits;
        if is_extended {
            self.aliases[to.index()] = from.into();
        }
        is_extended
    }
}

fn same_inputs(function: &Function, a: Inst, b: Inst) -> bool {
    let class = |operand: Operand| operand.defined().map(|register| function.vregs[register].class);
    function
        .operands_of(a)
        .iter()
        .zip(function.operands_of(b))
        .all(|(&a, &b)| a == b || class(a).is_some() && class(a) == class(b))
}

/// `later` is last first.
fn reads_flags_first(isa: &Isa, later: &[Inst]) -> bool {
    // A rule's reader is never far behind its writer.
    let mut traits = later.iter().rev().take(2 * WINDOW).map(|inst| isa.inst(inst.opcode).traits);
    traits
        .find(|traits| traits.intersects(Traits::READS_FLAGS | Traits::WRITES_FLAGS))
        .is_some_and(|it| it.contains(Traits::READS_FLAGS))
}
