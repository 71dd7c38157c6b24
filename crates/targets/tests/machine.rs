//! What the core offers though no target asks for it yet, shown on PowerPC's instructions.

use dagr_machine::*;
use dagr_targets::powerpc::ppc64::isa::*;

fn of_one_block(function: &mut Function, insts: &[(Opcode, &[Operand])]) {
    function.insts = insts.iter().map(|(opcode, operands)| function.make(*opcode, operands, 0)).collect();
    let place = Place { frequency: 1.0, ..Place::default() };
    function.blocks.push(BlockData { insts: Span::new(0, insts.len()), place, ..BlockData::default() });
}

fn fixed(value: VReg, role: Role, register: PReg) -> Operand {
    Operand::register(value, role, Constraint::Fixed(register))
}

#[test]
fn a_load_and_a_later_step_become_a_post_indexed_load() {
    let mut function = Function::default();
    let [base, loaded, next] = [(); 3].map(|()| function.vregs.push(VRegData { class: GPR, bytes: 8 }));
    let any = |value, role| Operand::register(value, role, Constraint::Class(GPR));
    of_one_block(
        &mut function,
        &[
            (Opcode::LIVE_IN, &[fixed(base, Role::Def, R3)]),
            (LOAD_I64, &[any(loaded, Role::Def), any(base, Role::Use), Operand::None, Operand::Imm(0)]),
            (ADDI_I64, &[any(next, Role::Def), any(base, Role::Use), Operand::Imm(8)]),
            (RETURN, &[fixed(loaded, Role::Use, R3), fixed(next, Role::Use, R4)]),
        ],
    );
    let form = |_, indexing, _| (indexing == Indexing::Post).then_some(LOAD_UPDATE_I64);
    IndexedForms { add: ADDI_I64, form }.join(&mut function, &ISA);

    let [_, joined, _] = function.insts[..] else { panic!("the addition remains") };
    let &[first, second, from, distance] = function.operands_of(joined) else { panic!("it has four operands") };
    assert_eq!((joined.opcode, distance), (LOAD_UPDATE_I64, Operand::Imm(8)));
    assert_eq!([first.defined(), second.defined(), from.used()], [loaded, next, base].map(Some));
}

#[test]
fn only_what_fits_stays_in_a_partly_saved_register_across_a_call() {
    for (bytes, is_spilled) in [(8, false), (16, true)] {
        let saved = RegSet::of(&[V30, V31]);
        let mut function = Function::default();
        function.frame.callee_saved = saved;
        function.frame.partly_saved = (saved, 8);
        function.clobbers.push(ISA.class(VR).members - saved);
        let value = function.vregs.push(VRegData { class: VR, bytes });
        // With many calls, a register that must be saved once is the cheaper home.
        let call: (_, &[_]) = (CALL, &[Operand::Imm(0), Operand::Clobbers(0), fixed(value, Role::Use, V2)]);
        let argument = [fixed(value, Role::Def, V2)];
        let result = [fixed(value, Role::Use, V2)];
        of_one_block(
            &mut function,
            &[&[(Opcode::LIVE_IN, &argument[..])], &[call; 9][..], &[(RETURN, &result)]].concat(),
        );
        let checker = AllocationChecker::new(&function);
        Allocator::default().run(&mut function, &ISA, AllocatorSettings::default());
        assert_eq!(checker.check(&function, &ISA, LateInsts::default()), Ok(()));

        let uses_saved = function.operands.iter().filter_map(|it| it.as_physical()).any(|it| saved.contains(it));
        assert_eq!((!function.frame.slots.is_empty(), uses_saved), (is_spilled, !is_spilled));
    }
}
