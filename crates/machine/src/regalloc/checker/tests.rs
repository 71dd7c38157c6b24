//! Injects a fault into each pass that the checker covers. Each test also shows that the same function passes without
//! it.

use crate::regalloc::pre_spill;
use crate::{
    AllocationChecker, Allocator, AllocatorSettings, Block, BlockData, Class, ClassInfo, ConditionalExit, Constraint,
    Edge, Features, Framing, Function, InstInfo, Isa, LateInsts, Opcode, Operand, PReg, Place, RedundantMoveEliminator,
    RegSet, Role, Span, Traits, VReg, VRegData, form_conditional_exits, merge_tails,
};

const R0: PReg = PReg(0);
const R1: PReg = PReg(1);
const REGISTERS: &[PReg] = &[R0, R1, PReg(2), PReg(3)];
const GPR: Class = Class(0);

const ADD: Opcode = Opcode(10);
const SUBTRACT: Opcode = Opcode(11);
const SELECT: Opcode = Opcode(12);
const COMPARE: Opcode = Opcode(13);
const STORE: Opcode = Opcode(14);
const BRANCH: Opcode = Opcode(15);
const RETURN: Opcode = Opcode(16);
const RETURN_IF: Opcode = Opcode(17);

const fn inst(name: &'static str, traits: Traits) -> InstInfo {
    InstInfo {
        name,
        traits,
        operands: &[],
        clobbers: RegSet::EMPTY,
        memory_forms: &[],
        plain: None,
        needs: Features(0),
        upgrade: None,
        length_bounds: [0; 2],
    }
}

static ISA: Isa = Isa {
    insts: &[
        inst("copy", Traits::empty()),
        inst("spill", Traits::STORES),
        inst("reload", Traits::LOADS),
        inst("undefined", Traits::REMATERIALIZABLE),
        inst("live_in", Traits::EFFECT),
        inst("jump", Traits::TERMINATOR),
        inst("unreachable", Traits::TERMINATOR),
        inst("cfi", Traits::EFFECT),
        inst("align", Traits::EFFECT),
        inst("inline_asm", Traits::EFFECT),
        inst("add", Traits::COMMUTATIVE),
        inst("subtract", Traits::empty()),
        inst("select", Traits::COMMUTATIVE.union(Traits::INVERTS).union(Traits::READS_FLAGS)),
        inst("compare", Traits::WRITES_FLAGS),
        inst("store", Traits::STORES),
        inst("branch", Traits::TERMINATOR.union(Traits::BRANCH).union(Traits::READS_FLAGS)),
        inst("return", Traits::TERMINATOR.union(Traits::EXIT)),
        inst("return_if", Traits::READS_FLAGS),
    ],
    classes: &[ClassInfo { name: "gpr", order: REGISTERS, members: RegSet::of(REGISTERS), bank: GPR, bytes: 8 }],
    register_names: &["r0", "r1", "r2", "r3"],
    features: &[],
};

const LATE_INSTS: LateInsts = LateInsts {
    conditional_exit: Some(ConditionalExit { branch: BRANCH, exit: RETURN, conditional: RETURN_IF }),
    partial_clobber: None,
};

fn values<const N: usize>(function: &mut Function) -> [VReg; N] {
    std::array::from_fn(|_| function.vregs.push(VRegData { class: GPR, bytes: 8 }))
}

fn used(value: VReg) -> Operand {
    Operand::register(value, Role::Use, Constraint::Class(GPR))
}

fn used_in(value: VReg, register: PReg) -> Operand {
    Operand::register(value, Role::Use, Constraint::Fixed(register))
}

fn tied(value: VReg) -> Operand {
    Operand::register(value, Role::Def, Constraint::Tied(1))
}

fn arguments(a: VReg, b: VReg) -> [Operand; 2] {
    [(a, R0), (b, R1)].map(|(value, register)| Operand::register(value, Role::Def, Constraint::Fixed(register)))
}

fn add_block(function: &mut Function, insts: &[(Opcode, &[Operand])], successors: &[u32]) {
    let made: Vec<_> = insts.iter().map(|&(opcode, operands)| function.make(opcode, operands, 0)).collect();
    let insts = Span::append(&mut function.insts, made);
    let edges = successors.iter().map(|&target| Edge::always(Block::from_u32(target)));
    let edges = Span::append(&mut function.edges, edges);
    let place = Place { frequency: 1.0, ..Place::default() };
    function.blocks.push(BlockData { insts, edges, place, ..BlockData::default() });
}

/// Makes an entry block that compares its two arguments and branches to blocks 1 and 2.
fn branch_on_arguments(function: &mut Function) -> [VReg; 2] {
    let [a, b] = values(function);
    let branch = [Operand::None, Operand::Imm(0)];
    add_block(
        function,
        &[(Opcode::LIVE_IN, &arguments(a, b)), (COMPARE, &[used(a), used(b)]), (BRANCH, &branch)],
        &[1, 2],
    );
    [a, b]
}

fn allocate(function: &mut Function) {
    Allocator::default().run(function, &ISA, AllocatorSettings::default());
}

/// The indices of the instructions with an opcode, in the order of the blocks.
fn find(function: &Function, opcode: Opcode) -> Vec<usize> {
    let indices = function.blocks.values().flat_map(|block| block.insts.range());
    indices.filter(|&index| function.insts[index].opcode == opcode).collect()
}

fn operands_mut(function: &mut Function, index: usize) -> &mut [Operand] {
    let operands = function.insts[index].operands;
    &mut function.operands[operands.range()]
}

/// `compile` is told whether to inject its fault.
#[track_caller]
fn assert_caught(function: &Function, fault: &str, compile: impl Fn(&mut Function, bool)) {
    let checker = AllocationChecker::new(function);
    let outcome = |is_faulty| {
        let mut compiled = function.clone();
        compile(&mut compiled, is_faulty);
        checker.check(&compiled, &ISA, LATE_INSTS)
    };
    if let Err(message) = outcome(false) {
        panic!("{message}");
    }
    let message = outcome(true).expect_err("the fault goes unnoticed");
    assert!(message.lines().next().is_some_and(|line| line.contains(fault)), "{message}");
}

#[test]
fn pre_spilling_that_reloads_from_the_wrong_slot() {
    let mut function = Function::default();
    let [a, b] = branch_on_arguments(&mut function);
    add_block(&mut function, &[(RETURN, &[used_in(a, R0)])], &[]);
    add_block(&mut function, &[(RETURN, &[used_in(b, R0)])], &[]);
    assert_caught(&function, "v0 is not in r0", |function, is_faulty| {
        pre_spill::run(function, &ISA, &[a, b]);
        let [of_a, of_b] = find(function, Opcode::RELOAD)[..] else { panic!("each return reloads its value") };
        if is_faulty {
            operands_mut(function, of_a)[1] = operands_mut(function, of_b)[1];
        }
        allocate(function);
    });
}

/// A two-address instruction whose first source is used again, so that the allocator commutes it if it may.
fn two_address(opcode: Opcode, condition: &[Operand]) -> Function {
    let mut function = Function::default();
    let [a, b, result] = values(&mut function);
    let operands = [&[tied(result), used(a), used(b)], condition].concat();
    let insts: [(Opcode, &[Operand]); 4] = [
        (Opcode::LIVE_IN, &arguments(a, b)),
        (COMPARE, &[used(a), used(b)]),
        (opcode, &operands),
        (RETURN, &[used_in(a, R0), used_in(result, R1)]),
    ];
    add_block(&mut function, &insts, &[]);
    function
}

#[test]
fn commuting_what_is_not_commutative() {
    assert_caught(&two_address(SUBTRACT, &[]), "v0 is not in r1", |function, is_faulty| {
        // The allocator is made to take it for an addition.
        let index = find(function, SUBTRACT)[0];
        if is_faulty {
            function.insts[index].opcode = ADD;
        }
        allocate(function);
        for index in find(function, ADD) {
            function.insts[index].opcode = SUBTRACT;
        }
    });
}

#[test]
fn commuting_without_inverting_the_condition() {
    assert_caught(&two_address(SELECT, &[Operand::Imm(4)]), "v0 is not in r1", |function, is_faulty| {
        allocate(function);
        let index = find(function, SELECT)[0];
        let condition = &mut operands_mut(function, index)[3];
        assert_eq!(*condition, Operand::Imm(5), "it has been commuted");
        if is_faulty {
            *condition = Operand::Imm(4);
        }
    });
}

#[test]
fn move_elimination_that_overlooks_a_write() {
    let mut function = Function::default();
    let [a, b, difference] = values(&mut function);
    let [first, second] = [difference, a].map(|value| [used_in(value, R1)]);
    let insts: [(Opcode, &[Operand]); 5] = [
        (Opcode::LIVE_IN, &arguments(a, b)),
        (SUBTRACT, &[tied(difference), used(a), used(a)]),
        (STORE, &first),
        (STORE, &second),
        (RETURN, &[used_in(a, R0)]),
    ];
    add_block(&mut function, &insts, &[]);
    assert_caught(&function, "v0 is not in r1", |function, is_faulty| {
        allocate(function);
        // The pass is made to take the subtraction for something that only reads, so that r1 seems to keep `a`.
        let index = find(function, SUBTRACT)[0];
        let result = function.insts[index].operands.start as usize;
        let definition = function.operands[result];
        if is_faulty {
            function.operands[result] = Operand::physical(R1, Role::Use);
        }
        RedundantMoveEliminator::default().run(function, &ISA);
        function.operands[result] = definition;
    });
}

#[test]
fn tail_merging_of_instructions_that_differ() {
    let mut function = Function::default();
    let [a, b] = branch_on_arguments(&mut function);
    add_block(&mut function, &[(STORE, &[used(a)]), (RETURN, &[used_in(a, R0)])], &[]);
    add_block(&mut function, &[(STORE, &[used(b)]), (RETURN, &[used_in(a, R0)])], &[]);
    assert_caught(&function, "v1 is not in r0", |function, is_faulty| {
        allocate(function);
        let [first, second] = find(function, STORE)[..] else { panic!("there are two stores") };
        if is_faulty {
            operands_mut(function, second)[0] = operands_mut(function, first)[0];
        }
        merge_tails(function, &ISA);
        assert_eq!(find(function, RETURN).len(), 1, "the tails have been merged");
    });
}

#[test]
fn a_conditional_exit_on_the_wrong_side() {
    let mut function = Function::default();
    let [a, b] = branch_on_arguments(&mut function);
    add_block(&mut function, &[(RETURN, &[used_in(a, R0)])], &[]);
    add_block(&mut function, &[(STORE, &[used(b)]), (RETURN, &[used_in(a, R0)])], &[]);
    assert_caught(&function, "does not do what block2 does", |function, is_faulty| {
        allocate(function);
        for block in function.blocks.values_mut() {
            block.framing = Framing::Outside;
        }
        form_conditional_exits(function, LATE_INSTS);
        let index = find(function, RETURN_IF)[0];
        if is_faulty {
            operands_mut(function, index)[0] = Operand::Imm(1);
        }
    });
}
