//! A recursive interpreter for formulas.

use crate::operations::{binary, fused_multiply_add, mask, unary};
use crate::term::{Facet, Prim, Term, TermId};

/// Supplies what a formula does not compute. The evaluator truncates each answer to its width.
pub trait Inputs {
    fn input(&mut self, variable: u32, facet: Facet) -> u128;

    fn read(&mut self, address: u128, _bits: u32) -> u128 {
        unreachable!("no memory here, to read at {address:#x}")
    }
}

impl<F: FnMut(u32, Facet) -> u128> Inputs for F {
    fn input(&mut self, variable: u32, facet: Facet) -> u128 {
        self(variable, facet)
    }
}

/// Evaluates a term. `If`, `And` and `Or` short-circuit, so they ask for no input that they do not need.
#[inline(always)]
pub fn evaluate(terms: &[Term], id: TermId, inputs: &mut impl Inputs) -> u128 {
    let term = &terms[id as usize];
    // Many terms are constants, which are not worth a call.
    if term.prim == Prim::Const {
        return u128::from(term.args[0]) | u128::from(term.args[1]) << 32;
    }
    compute(terms, term, inputs)
}

fn compute(terms: &[Term], term: &Term, inputs: &mut impl Inputs) -> u128 {
    let &Term { prim, bits, ref args } = term;
    let bits = u32::from(bits);
    if let Prim::Input(facet) = prim {
        return inputs.input(args[0], facet) & mask(bits);
    }
    let a = evaluate(terms, args[0], inputs);
    let mut operand = |index: usize| evaluate(terms, args[index], inputs);
    match prim {
        Prim::If => operand(if a != 0 { 1 } else { 2 }),
        Prim::And if a == 0 => 0,
        Prim::And => a & operand(1),
        Prim::Or if a == mask(bits) => a,
        Prim::Or => a | operand(1),
        Prim::Read => inputs.read(a, bits) & mask(bits),
        Prim::FMulAdd => fused_multiply_add(a, operand(1), operand(2), bits),
        _ if prim.arity() == 1 => unary(prim, a, terms[args[0] as usize].bits.into(), bits),
        _ => binary(prim, a, operand(1), terms[args[1] as usize].bits.into(), bits),
    }
}
