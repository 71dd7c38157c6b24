//! The costs of operations on vectors follow from each target's rules.

use dagr_dag::{Operand, VectorCosts};
use dagr_ir::{Binary, Cast, FloatPredicate, Intrinsic, Op, Type};

fn costs(triple: &str, processor: &str) -> Option<VectorCosts> {
    let isa = dagr_targets::find(triple).expect("it is a target").isa;
    VectorCosts::new(
        isa.facts(),
        isa.processor(processor).unwrap_or_else(|_| panic!("{processor} is no processor")),
        256,
    )
}

fn x86(processor: &str) -> VectorCosts {
    costs("x86_64-linux-gnu", processor).expect("it has vectors")
}

fn cost(costs: &VectorCosts, op: Op, ty: Type, operands: &[Operand]) -> u32 {
    costs.operation(op, ty, ty, operands)
}

#[test]
fn registers_depend_on_the_target_and_its_features() {
    let sizes = |costs: VectorCosts| (costs.register_bytes(), costs.register_count());
    assert_eq!(sizes(x86("x86-64")), (16, 16));
    assert_eq!(sizes(x86("x86-64-v3")), (32, 16));
    assert!(costs("powerpc-linux-gnu", "ppc").is_none());
}

#[test]
fn what_every_target_has_is_cheap() {
    let [words, floats, doubles] = [Type::I32.with_lanes(4), Type::FLOAT.with_lanes(4), Type::DOUBLE.with_lanes(2)];
    let varying = [Operand::Varying; 3];
    let targets =
        [("x86_64-linux-gnu", "x86-64-v2"), ("aarch64-linux-gnu", "generic"), ("powerpc64le-linux-gnu", "pwr8")];
    for (triple, processor) in targets {
        let costs = costs(triple, processor).expect("it has vectors");
        let found = [
            cost(&costs, Op::Binary(Binary::Mul), words, &varying[..2]),
            cost(&costs, Op::Binary(Binary::Shl), words, &[Operand::Varying, Operand::Constant(3)]),
            cost(&costs, Op::Binary(Binary::FAdd), doubles, &varying[..2]),
            cost(&costs, Op::Select, floats, &varying),
            cost(&costs, Op::Intrinsic(Intrinsic::SMin), words, &varying[..2]),
            costs.operation(Op::FCmp(FloatPredicate::Ogt), Type::I1.with_lanes(4), floats, &varying[..2]),
            costs.operation(Op::Cast(Cast::SiToFp), floats, words, &varying[..1]),
        ];
        assert_eq!(found, [1; 7], "{triple}");
    }
}

#[test]
fn expansions_and_operands_count() {
    let words = Type::I32.with_lanes(4);
    let with = |processor, op, second| cost(&x86(processor), Op::Binary(op), words, &[Operand::Varying, second]);
    assert!(with("x86-64", Binary::Mul, Operand::Varying) > 4);
    assert_eq!(with("x86-64", Binary::Mul, Operand::Constant(8)), 1);
    assert!(with("x86-64", Binary::Shl, Operand::Uniform) < with("x86-64", Binary::LShr, Operand::Varying));
    assert_eq!(with("x86-64-v3", Binary::LShr, Operand::Varying), 1);
    assert!(4 * with("x86-64", Binary::UDiv, Operand::Constant(10)) < with("x86-64", Binary::UDiv, Operand::Varying));
}

#[test]
fn long_vectors_take_several_registers() {
    let add =
        |processor| cost(&x86(processor), Op::Binary(Binary::Add), Type::I32.with_lanes(16), &[Operand::Varying; 2]);
    assert_eq!([add("x86-64"), add("x86-64-v3")], [4, 2]);
    assert!(add("sandybridge") > 4);
}
