//! What it takes for a rule to be right.
//!
//! Wherever its pattern is not poison and does not trap, its result is equal in the demanded bits, is not poison, does
//! not trap, has the same effect, and reads no other memory.

use dagr_describe::*;
use dagr_formula::{Facet, Prim, TermId};
use rustc_hash::FxHashMap;

use crate::obligation::{Obligation, Shown};
use crate::transfer::{agrees_with_known, constant_facet};

#[derive(Clone, Copy)]
struct Meaning {
    value: Option<TermId>,
    poison: TermId,
    /// The bits of the value that are not arbitrary.
    defined: Option<TermId>,
}

/// What one side of a rule does besides giving a value.
#[derive(Default)]
struct Side {
    traps: Vec<TermId>,
    effects: Vec<Effect>,
    /// Each is a `Read`.
    reads: Vec<TermId>,
}

struct Translator<'a> {
    model: &'a Model,
    terms: &'a mut Terms,
    case: &'a Case,
    variables: Vec<Option<Meaning>>,
    premises: Vec<TermId>,
    side: Side,
    /// Reads of the constants that the rule puts in memory.
    pooled: Vec<TermId>,
}

pub(crate) fn obligation(model: &Model, terms: &mut Terms, rule: &Rule, case: &Case) -> Obligation {
    let variables = vec![None; case.variables.len()];
    let mut this =
        Translator { model, terms, case, variables, premises: Vec::new(), side: Side::default(), pooled: Vec::new() };
    let before = this.pattern(&case.pattern);
    let pattern = std::mem::take(&mut this.side);
    let guard = this.formula(case.guard);
    let after = match &case.outcome {
        Outcome::Rewrite(rewrite) => this.rewrite(rewrite),
        Outcome::Plan(plan) => this.plan(plan, rule.compound),
    };
    let mut shown = this.shown_variables();
    let mut faults = this.compare_sides(&pattern);
    faults.push(("its result is poison where its pattern is not", after.poison));
    if let (Some(old), Some(new)) = (before.value, after.value) {
        faults.push(("its result differs from its pattern", this.differ(old, new, before.defined)));
        shown.extend([("pattern", old), ("result", new)].map(|(label, term)| Shown {
            label: label.into(),
            term,
            ty: case.ty,
        }));
    }
    let Translator { terms, mut premises, .. } = this;
    premises.extend(pattern.traps.iter().chain([&before.poison]).map(|&excluded| terms.not(excluded)));
    let premise = premises.into_iter().fold(guard, |all, premise| terms.and(all, premise));
    let constants = (0..).zip(&case.variables).filter(|(_, variable)| variable.is_constant);
    let constants: Vec<_> =
        constants.map(|(index, variable)| terms.input(index, Facet::Value, variable.ty.bits())).collect();
    Obligation::new(case.name.clone(), terms, premise, faults, shown, &constants)
}

impl Translator<'_> {
    fn never(&mut self) -> TermId {
        self.terms.truth(false)
    }

    fn plain(&mut self, value: TermId) -> Meaning {
        Meaning { value: Some(value), poison: self.never(), defined: None }
    }

    fn value(&self, variable: u32) -> TermId {
        self.variables[variable as usize].and_then(|meaning| meaning.value).expect("the pattern binds it")
    }

    fn shown_variables(&self) -> Vec<Shown> {
        let mut shown = Vec::new();
        for (variable, meaning) in self.case.variables.iter().zip(self.variables.iter().flatten()) {
            shown.extend(meaning.value.map(|term| Shown { label: variable.name.clone(), term, ty: variable.ty }));
            if self.terms.get(meaning.poison).prim == Prim::Input(Facet::IsPoison) {
                shown.push(Shown {
                    label: format!("{} is poison", variable.name),
                    term: meaning.poison,
                    ty: Ty::Int(1),
                });
            }
        }
        shown
    }

    fn pattern(&mut self, pattern: &Pattern) -> Meaning {
        let node = match *pattern {
            Pattern::Node(ref node) => node,
            Pattern::Variable(variable) => {
                let value = self.terms.input(variable, Facet::Value, self.case.variables[variable as usize].ty.bits());
                let poison = self.terms.input(variable, Facet::IsPoison, 1);
                return *self.variables[variable as usize].get_or_insert(Meaning {
                    value: Some(value),
                    poison,
                    defined: None,
                });
            }
        };
        let bits = self.model.forms[node.form].result.bits();
        let meaning = if self.model.node_of(node.form).has("leaf") {
            let value = match (node.literal, node.binds) {
                (Some(literal), _) => self.terms.constant(literal.into(), bits),
                (_, Some(variable)) => self.terms.input(variable, Facet::Value, bits),
                _ => self.terms.arbitrary(bits),
            };
            self.plain(value)
        } else {
            let args: Vec<_> = node.args.iter().map(|arg| self.pattern(arg)).collect();
            // More flags only make more poison, which matters only if the result uses this node too.
            self.node(node.form, node.flags, node.binds.is_some(), &args)
        };
        node.binds.into_iter().for_each(|variable| self.variables[variable as usize] = Some(meaning));
        meaning
    }

    /// Puts `input`'s answers into a description's terms. Each use has arbitrary values of its own.
    fn instantiate(&mut self, mut input: impl FnMut(&mut Terms, u32, Facet) -> TermId) -> impl FnMut(TermId) -> TermId {
        let (mut arbitrary, terms, reads) = (FxHashMap::default(), &mut *self.terms, &mut self.side.reads);
        move |root| {
            let term = terms.substitute(root, |terms, variable, facet, bits| match facet {
                Facet::Arbitrary => *arbitrary.entry(variable).or_insert_with(|| terms.arbitrary(bits)),
                _ => input(terms, variable, facet),
            });
            terms.walk(&[term], |id, term| reads.extend((term.prim == Prim::Read).then_some(id)));
            term
        }
    }

    fn node(&mut self, form: usize, flags: u16, may_have_more_flags: bool, args: &[Meaning]) -> Meaning {
        let (name, form) = (&self.model.node_of(form).name[..], &self.model.forms[form]);
        let mut fill = self.instantiate(|terms, variable, facet| match facet {
            Facet::Flag if flags >> variable & 1 == 0 && may_have_more_flags => terms.arbitrary(1),
            Facet::Flag => terms.truth(flags >> variable & 1 != 0),
            Facet::IsPoison => args[variable as usize].poison,
            _ => args[variable as usize].value.expect("an operand has a value"),
        });
        let (value, poison, traps) = (form.value.map(&mut fill), fill(form.poison), fill(form.traps));
        let effect = form
            .effect
            .as_ref()
            .map(|it| Effect { name: it.name.clone(), args: it.args.iter().map(|&arg| fill(arg)).collect() });
        drop(fill);
        self.side.effects.extend(effect);
        self.side.traps.push(traps);
        if self.terms.as_constant(form.traps).is_none() {
            // Poison is a divisor that might be zero.
            self.side.traps.push(args[1].poison);
        }
        let inherited = args.first().and_then(|arg| arg.defined).filter(|_| matches!(name, "anyext" | "trunc"));
        let defined = inherited.map(|mask| self.terms.resize(Prim::ZExt, mask, form.result.bits())).or(form.defines);
        Meaning { value, poison, defined }
    }

    /// A guard or a constant of the rule.
    fn formula(&mut self, root: TermId) -> TermId {
        let (case, variables, premises) = (self.case, &self.variables, &mut self.premises);
        self.terms.substitute(root, |terms, variable, facet, bits| {
            let Some(Meaning { value: Some(value), poison, .. }) =
                variables.get(variable as usize).copied().flatten().filter(|_| facet != Facet::Demanded)
            else {
                return terms.input(variable, facet, bits);
            };
            if facet == Facet::Value || case.variables[variable as usize].is_constant {
                return constant_facet(terms, value, facet);
            }
            let agrees = agrees_with_known(terms, variable, value);
            premises.push(terms.or(poison, agrees));
            terms.input(variable, facet, bits)
        })
    }

    fn rewrite(&mut self, rewrite: &Rewrite) -> Meaning {
        let mut made: Vec<Meaning> = Vec::new();
        let get = |this: &Self, made: &[Meaning], which: Made| match which {
            Made::Variable(variable) => this.variables[variable as usize].expect("the pattern binds it"),
            Made::New(index) => made[index],
        };
        for make in &rewrite.makes {
            let meaning = match make {
                Make::Constant(_, term) => {
                    let value = self.formula(*term);
                    self.plain(value)
                }
                Make::Node { form, flags, args } => {
                    let mut args: Vec<_> = args.iter().map(|&arg| get(self, &made, arg)).collect();
                    if let ("freeze", [Meaning { value: Some(value), poison, .. }]) =
                        (&self.model.node_of(*form).name[..], &mut args[..])
                    {
                        let any = self.terms.arbitrary(self.terms.bits(*value));
                        *value = self.terms.apply(Prim::If, &[*poison, any, *value]);
                    }
                    self.node(*form, *flags, false, &args)
                }
            };
            made.push(meaning);
        }
        get(self, &made, rewrite.result)
    }

    fn plan(&mut self, plan: &Plan, compound: Option<usize>) -> Meaning {
        let (model, mut done) = (self.model, Vec::<Done>::new());
        for emit in &plan.emits {
            let inst = &model.insts[emit.inst];
            let fields = self.fields(&inst.fields, &emit.args, &done);
            let mut fill = self.instantiate(|_, field, _| fields[field as usize]);
            let (outputs, flags) =
                (inst.outputs.iter().map(|&(field, term)| (field, fill(term))).collect(), inst.flags.map(&mut fill));
            let effect = inst
                .effect
                .as_ref()
                .map(|it| Effect { name: it.name.clone(), args: it.args.iter().map(|&arg| fill(arg)).collect() });
            let traps = fill(inst.traps);
            drop(fill);
            self.side.effects.extend(effect);
            self.side.traps.push(traps);
            done.push(Done { outputs, flags });
        }
        let value = match (compound, &plan.results[..]) {
            (Some(compound), results) => {
                let fields = self.fields(&model.compounds[compound].fields, results, &done);
                Some(self.instantiate(|_, field, _| fields[field as usize])(model.compounds[compound].value))
            }
            (None, &[result]) => Some(self.field(result, self.case.ty.bits(), &done)),
            _ => None,
        };
        Meaning { value, poison: self.never(), defined: None }
    }

    /// A converted compound may have any fields that give its value.
    fn fields(&mut self, declared: &[Field], args: &[Arg], done: &[Done]) -> Vec<TermId> {
        let mut fields = Vec::new();
        for &arg in args {
            let Arg::Convert(compound, variable) = arg else {
                fields.push(self.field(arg, self.model.field_bits(&declared[fields.len()]), done));
                continue;
            };
            let (compound, first) = (&self.model.compounds[compound], fields.len());
            for field in &compound.fields {
                let (own, extension) = match field.kind {
                    FieldKind::Immediate { is_signed, bits } if !field.allows("symbol") => {
                        (bits, if is_signed { Prim::SExt } else { Prim::ZExt })
                    }
                    _ => (self.model.field_bits(field), Prim::ZExt),
                };
                let any = self.terms.arbitrary(own);
                fields.push(self.terms.resize(extension, any, self.model.field_bits(field)));
            }
            let value = self.instantiate(|_, field, _| fields[first + field as usize])(compound.value);
            self.premises.push(self.terms.apply(Prim::Eq, &[value, self.value(variable)]));
        }
        fields
    }

    fn field(&mut self, arg: Arg, bits: u32, done: &[Done]) -> TermId {
        let whole = match arg {
            Arg::None | Arg::Def => self.terms.constant(0, bits),
            Arg::Value(variable) | Arg::Symbol(variable) => self.value(variable),
            Arg::Output(emit, field) => {
                done[emit].outputs.iter().find(|output| output.0 == field).expect("it is defined").1
            }
            Arg::Flags(emit) => done[emit].flags.expect("the checker saw to it"),
            Arg::Immediate(term) => self.formula(term),
            Arg::Pooled(variable, _) => {
                let (address, value) = (self.terms.arbitrary(bits), self.value(variable));
                let read = self.terms.make(Prim::Read, self.terms.bits(value), &[address]);
                self.premises.push(self.terms.apply(Prim::Eq, &[read, value]));
                self.pooled.push(read);
                address
            }
            Arg::Convert(..) => unreachable!("it covers several fields"),
        };
        self.terms.resize_arbitrarily(whole, bits)
    }

    fn compare_sides(&mut self, pattern: &Side) -> Vec<(&'static str, TermId)> {
        let (never, result) = (self.never(), std::mem::take(&mut self.side));
        let terms = &mut *self.terms;
        let same_kind = |a: &Effect, b: &Effect| {
            a.name == b.name && a.args.iter().map(|&it| terms.bits(it)).eq(b.args.iter().map(|&it| terms.bits(it)))
        };
        let is_alike = pattern.effects.len() == result.effects.len()
            && pattern.effects.iter().zip(&result.effects).all(|(a, b)| same_kind(a, b));
        let mut same_effects = terms.truth(is_alike);
        for (a, b) in pattern.effects.iter().zip(&result.effects).filter(|_| is_alike) {
            for (&a, &b) in a.args.iter().zip(&b.args) {
                let is_equal = terms.apply(Prim::Eq, &[a, b]);
                same_effects = terms.and(same_effects, is_equal);
            }
        }
        if let ([old], [new], false) = (&pattern.effects[..], &result.effects[..], is_alike)
            && [old, new].iter().all(|effect| effect.name == "store")
        {
            same_effects = narrows(terms, &old.args, &new.args);
        }
        let mut strays = never;
        for read in result.reads.iter().map(|&read| terms.get(read)).collect::<Vec<_>>() {
            let mut is_outside = terms.truth(true);
            for allowed in pattern.reads.iter().chain(&self.pooled).map(|&read| terms.get(read)).collect::<Vec<_>>() {
                let Some(spare) = allowed.bits.checked_sub(read.bits) else { continue };
                let (distance, slack) =
                    (terms.apply(Prim::Sub, &[read.args[0], allowed.args[0]]), terms.constant((spare / 8).into(), 64));
                let is_beyond = terms.apply(Prim::Ult, &[slack, distance]);
                is_outside = terms.and(is_outside, is_beyond);
            }
            strays = terms.or(strays, is_outside);
        }
        let traps = result.traps.iter().fold(never, |any, &traps| terms.or(any, traps));
        vec![
            ("its result traps where its pattern does not", traps),
            ("its effect differs from its pattern's", terms.not(same_effects)),
            ("its result reads memory that its pattern does not", strays),
        ]
    }

    /// Where arithmetic makes a NaN, any NaN will do, and under `nsz`, either zero.
    fn differ(&mut self, old: TermId, new: TermId, defined: Option<TermId>) -> TermId {
        let (terms, bits) = (&mut *self.terms, self.case.ty.bits());
        let (demanded, zero) = (terms.input(0, Facet::Demanded, bits), terms.constant(0, bits));
        let difference = if old == new { zero } else { terms.apply(Prim::Xor, &[old, new]) };
        let mut asks = false;
        terms.walk(&[self.case.guard], |id, _| asks |= id == demanded);
        let seen = [defined, asks.then_some(demanded)]
            .into_iter()
            .flatten()
            .fold(difference, |bits, mask| terms.and(bits, mask));
        let mut agree = terms.apply(Prim::Eq, &[seen, zero]);
        use Prim::*;
        if matches!(
            terms.get(old).prim,
            FAdd | FSub | FMul | FDiv | FSqrt | FMulAdd | FConvert | Floor | Ceil | RoundToZero | RoundToEven
        ) {
            let [old, new] = [old, new].map(|value| terms.apply(FEq, &[value, value]));
            let either_is_number = terms.or(old, new);
            let both_are_nans = terms.not(either_is_number);
            agree = terms.or(agree, both_are_nans);
        }
        if matches!(&self.case.pattern, Pattern::Node(root) if FLAGS.iter().position(|&flag| flag == "nsz").is_some_and(|bit| root.flags >> bit & 1 != 0))
        {
            let are_equal = terms.apply(FEq, &[old, new]);
            agree = terms.or(agree, are_equal);
        }
        terms.not(agree)
    }
}

/// That one store, given as its address and its value, lies within another, which leaves memory the same.
fn narrows(terms: &mut Terms, old: &[TermId], new: &[TermId]) -> TermId {
    let (wide, narrow) = (terms.bits(old[1]), terms.bits(new[1]));
    let (distance, before) = (terms.apply(Prim::Sub, &[new[0], old[0]]), terms.make(Prim::Read, wide, &[old[0]]));
    let mut holds = terms.truth(false);
    for shift in (0..wide).step_by(8).filter(|shift| shift + narrow <= wide) {
        let [offset, amount, kept] =
            [((shift / 8).into(), 64), (shift.into(), wide), (!(dagr_formula::mask(narrow) << shift), wide)]
                .map(|(value, bits)| terms.constant(value, bits));
        let extended = terms.resize(Prim::ZExt, new[1], wide);
        let (placed, rest) = (terms.apply(Prim::Shl, &[extended, amount]), terms.and(before, kept));
        let after = terms.or(placed, rest);
        let [is_there, is_same] = [[distance, offset], [after, old[1]]].map(|pair| terms.apply(Prim::Eq, &pair));
        let fits = terms.and(is_there, is_same);
        holds = terms.or(holds, fits);
    }
    holds
}

/// What an instruction left in its registers, by field, and in the flags.
struct Done {
    outputs: Vec<(usize, TermId)>,
    flags: Option<TermId>,
}
