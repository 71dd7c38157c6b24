//! What it takes for a rule to be right.
//!
//! Wherever its pattern is not poison and does not trap, its result is equal in the demanded bits, is not poison, does
//! not trap, has the same effect, and reads no other memory.

use dagr_describe::*;
use dagr_formula::{Facet, Prim, TermId};
use rustc_hash::FxHashMap;

use crate::lanes::{Lanes, Meaning};
use crate::obligation::{Obligation, Shown};
use crate::transfer::{agrees_with_known, constant_facet};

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
    lanes: Lanes,
}

pub(crate) fn obligation(model: &Model, terms: &mut Terms, rule: &Rule, case: &Case) -> Obligation {
    let (obligation, lanes) = translate(model, terms, rule, case, None);
    lanes.needed_window().map_or(obligation, |window| translate(model, terms, rule, case, Some(window)).0)
}

fn translate(model: &Model, terms: &mut Terms, rule: &Rule, case: &Case, window: Option<u32>) -> (Obligation, Lanes) {
    let (variables, mut lanes) = (vec![None; case.variables.len()], Lanes::default());
    lanes.window = window;
    let mut this = Translator {
        model,
        terms,
        case,
        variables,
        premises: Vec::new(),
        side: Side::default(),
        pooled: Vec::new(),
        lanes,
    };
    let before = this.pattern(&case.pattern);
    let pattern = std::mem::take(&mut this.side);
    let guard = this.formula(case.guard);
    let after = match &case.outcome {
        Outcome::Rewrite(rewrite) => this.rewrite(rewrite),
        Outcome::Plan(plan) => this.plan(plan, rule.compound),
    };
    let mut shown = this.shown_variables();
    let mut faults = this.compare_sides(&pattern);
    let mut excluded = pattern.traps.clone();
    if let (Some(old), Some(_)) = (before.value, after.value) {
        let (poisons, differs, new) = this.compare_results(&before, &after, &mut excluded);
        faults.push(("its result is poison where its pattern is not", poisons));
        faults.push(("its result differs from its pattern", differs));
        shown.extend([("pattern", old), ("result", new)].map(|(label, term)| Shown {
            label: label.into(),
            term,
            ty: case.ty,
        }));
    } else {
        faults.push(("its result is poison where its pattern is not", after.poison));
        excluded.push(before.poison);
    }
    let Translator { terms, mut premises, lanes, .. } = this;
    if lanes.crosses_halves || before.shape.is_some_and(|old| after.shape.map_or(128, |new| new.1) < old.1) {
        faults.push(("it cannot be shown to hold for all of its lanes", terms.truth(true)));
    }
    premises.extend(excluded.into_iter().map(|excluded| terms.not(excluded)));
    let premise = premises.into_iter().fold(guard, |all, premise| terms.and(all, premise));
    let constants = (0..).zip(&case.variables).filter(|(_, variable)| variable.is_constant);
    let constants: Vec<_> =
        constants.map(|(index, variable)| terms.input(index, Facet::Value, variable.ty.bits())).collect();
    (Obligation::new(case.name.clone(), terms, premise, faults, shown, &constants), lanes)
}

/// What a node or an instruction gives in one lane.
type Lane = (Option<TermId>, TermId);

impl Translator<'_> {
    fn never(&mut self) -> TermId {
        self.terms.truth(false)
    }

    fn plain(&mut self, value: TermId, ty: Ty) -> Meaning {
        Meaning::new(Some(value), self.never(), ty)
    }

    /// A scalar, or a vector that has it in each lane.
    fn repeated(&mut self, lane: TermId, ty: Ty) -> Meaning {
        let value = self.terms.join(&vec![lane; (self.lanes.width(ty) / ty.bits()) as usize]);
        self.plain(value, ty)
    }

    fn meaning(&self, variable: u32) -> Meaning {
        self.variables[variable as usize].expect("the pattern binds it")
    }

    fn value(&self, variable: u32) -> TermId {
        self.meaning(variable).value.expect("it has one")
    }

    /// When the result is poison, when it differs, and what it is. A pattern that is all poison is added to `excluded`.
    fn compare_results(
        &mut self,
        before: &Meaning,
        after: &Meaning,
        excluded: &mut Vec<TermId>,
    ) -> (TermId, TermId, TermId) {
        let (ty, mut faults, mut seen) = (self.case.ty, [self.never(); 2], Vec::new());
        self.lanes.take_as(after, ty);
        let count = self.lanes.count([ty].into_iter()).min(before.shape.map_or(1, |shape| shape.1 / ty.bits()));
        for index in 0..count {
            let [[old, was_poison], [new, is_poison]] = [before, after].map(|meaning| {
                [Facet::Value, Facet::IsPoison].map(|facet| self.lanes.facet(self.terms, meaning, ty, facet, index))
            });
            let mut own = [is_poison, self.differ(old, new, before.defined)];
            if count == 1 {
                excluded.push(was_poison);
            } else {
                let matters = self.terms.not(was_poison);
                own = own.map(|fault| self.terms.and(fault, matters));
            }
            faults = [0, 1].map(|kind| self.terms.or(faults[kind], own[kind]));
            seen.push(new);
        }
        (faults[0], faults[1], self.terms.join(&seen))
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
                let ty = self.case.variables[variable as usize].ty;
                let value = self.terms.input(variable, Facet::Value, self.lanes.width(ty));
                let poison = self.terms.input(
                    variable,
                    Facet::IsPoison,
                    self.lanes.window.filter(|_| ty.is_vector()).unwrap_or(1),
                );
                let meaning = Meaning { variable: Some(variable), ..Meaning::new(Some(value), poison, ty) };
                return *self.variables[variable as usize].get_or_insert(meaning);
            }
        };
        let ty = self.model.forms[node.form].result;
        let meaning = if self.model.node_of(node.form).has("leaf") {
            let value = match (node.literal, node.binds) {
                (Some(literal), _) => self.terms.constant(literal.into(), ty.bits()),
                (_, Some(variable)) => self.terms.input(variable, Facet::Value, ty.bits()),
                _ => self.terms.arbitrary(ty.bits()),
            };
            self.repeated(value, ty)
        } else {
            let args: Vec<_> = node.args.iter().map(|arg| self.pattern(arg)).collect();
            // More flags only make more poison, which matters only if the result uses this node too.
            self.node(node.form, node.flags, node.binds.is_some(), &args)
        };
        node.binds.into_iter().for_each(|variable| self.variables[variable as usize] = Some(meaning));
        meaning
    }

    /// Puts operands into a description's terms, for one lane of `count`. Each use has arbitrary values of its own.
    fn instantiate<'s>(
        &'s mut self,
        operands: &'s [(Meaning, Ty)],
        (index, count, size): (u32, u32, u32),
        flag: impl Fn(&mut Terms, u32) -> TermId + 's,
    ) -> impl FnMut(TermId) -> TermId + 's {
        let (mut known, terms, reads, lanes) =
            (FxHashMap::default(), &mut *self.terms, &mut self.side.reads, &mut self.lanes);
        move |root| {
            let term = terms.substitute(root, |terms, variable, facet, bits| match facet {
                Facet::Flag => flag(terms, variable),
                Facet::Lane => lanes.number(terms, index, count, size),
                Facet::Arbitrary => *known.entry((variable, facet)).or_insert_with(|| terms.arbitrary(bits)),
                _ => *known.entry((variable, facet)).or_insert_with(|| {
                    let (meaning, ty) = &operands[variable as usize];
                    lanes.facet(terms, meaning, *ty, facet, index)
                }),
            });
            terms.walk(&[term], |id, term| reads.extend((term.prim == Prim::Read).then_some(id)));
            term
        }
    }

    /// The lanes that are in sight of what has these operands and this result, each as `instantiate` takes it.
    fn lanes_of(&mut self, operands: &[(Meaning, Ty)], result: Ty) -> impl Iterator<Item = (u32, u32, u32)> + use<> {
        operands.iter().for_each(|(meaning, ty)| self.lanes.take_as(meaning, *ty));
        let types = operands.iter().map(|it| it.1).chain([result]);
        // What gives a scalar or a whole register sees its operands whole.
        let is_lanewise = result.count() > 1 || result == Ty::Void;
        let count = if is_lanewise {
            self.lanes.count(types.clone().filter(|ty| ty.bits() < 128 || !result.is_vector() || result.bits() == 128))
        } else {
            self.lanes.count([result].into_iter())
        };
        let size = types.map(Ty::size).max().unwrap_or(0);
        (0..count).map(move |index| (index, count, size))
    }

    fn node(&mut self, form: usize, flags: u16, may_have_more_flags: bool, args: &[Meaning]) -> Meaning {
        let (name, form) = (&self.model.node_of(form).name[..], &self.model.forms[form]);
        if name == "view" {
            return Meaning { variable: None, ..args[0] };
        }
        let operands: Vec<_> = args.iter().copied().zip(form.params.iter().copied()).collect();
        let mut lanes = Vec::<Lane>::new();
        for lane in self.lanes_of(&operands, form.result) {
            let mut fill = self.instantiate(&operands, lane, |terms, bit| match flags >> bit & 1 {
                0 if may_have_more_flags => terms.arbitrary(1),
                given => terms.truth(given != 0),
            });
            lanes.push((form.value.map(&mut fill), fill(form.poison)));
            let (traps, effect) = (fill(form.traps), form.effect.as_ref().map(|it| it.map(&mut fill)));
            drop(fill);
            self.side.effects.extend(effect);
            self.side.traps.push(traps);
            if self.terms.as_constant(form.traps).is_none() {
                // Poison is a divisor that might be zero.
                self.side.traps.push(self.lanes.facet(self.terms, &args[1], form.params[1], Facet::IsPoison, lane.0));
            }
        }
        let inherited = args.first().and_then(|arg| arg.defined).filter(|_| matches!(name, "anyext" | "trunc"));
        let defined = inherited.map(|mask| self.terms.resize(Prim::ZExt, mask, form.result.bits())).or(form.defines);
        Meaning { defined, ..self.lanes.join(self.terms, form.result, &lanes, &operands) }
    }

    /// A guard or a constant of the rule.
    fn formula(&mut self, root: TermId) -> TermId {
        let (case, variables, premises, lanes) = (self.case, &self.variables, &mut self.premises, &mut self.lanes);
        self.terms.substitute(root, |terms, variable, facet, bits| {
            let Some(meaning @ Meaning { value: Some(_), .. }) =
                variables.get(variable as usize).copied().flatten().filter(|_| facet != Facet::Demanded)
            else {
                return terms.input(variable, facet, bits);
            };
            let Variable { ty, is_constant, .. } = case.variables[variable as usize];
            for index in 0..lanes.width(ty) / ty.bits() {
                let [value, poison] =
                    [Facet::Value, Facet::IsPoison].map(|it| lanes.facet(terms, &meaning, ty, it, index));
                if facet == Facet::Value || is_constant {
                    return constant_facet(terms, value, facet);
                }
                let agrees = agrees_with_known(terms, variable, value);
                premises.push(terms.or(poison, agrees));
            }
            terms.input(variable, facet, bits)
        })
    }

    /// Nothing is known of the wider lanes of a view, so a poison lane there is only some bits among those of others.
    fn without_poison(&mut self, meaning: Meaning) -> Meaning {
        let Some(value) = meaning.value.filter(|&value| self.terms.bits(value) == self.terms.bits(meaning.poison))
        else {
            return meaning;
        };
        // A variable has any bits already.
        let bits = self.terms.bits(value);
        let any = if meaning.variable.is_some() { self.terms.constant(0, bits) } else { self.terms.arbitrary(bits) };
        let changes = self.terms.and(any, meaning.poison);
        Meaning { value: Some(self.terms.apply(Prim::Xor, &[value, changes])), poison: self.never(), ..meaning }
    }

    fn rewrite(&mut self, rewrite: &Rewrite) -> Meaning {
        let mut made: Vec<Meaning> = Vec::new();
        let get = |this: &Self, made: &[Meaning], which: Made| match which {
            Made::Variable(variable) => this.meaning(variable),
            Made::New(index) => made[index],
        };
        for make in &rewrite.makes {
            let meaning = match make {
                Make::Constant(ty, term) => {
                    let value = self.formula(*term);
                    self.repeated(value, *ty)
                }
                Make::Node { form, flags, args } => {
                    let mut args: Vec<_> = args.iter().map(|&arg| get(self, &made, arg)).collect();
                    if let ("freeze", [Meaning { value: Some(value), poison, shape: None, .. }]) =
                        (&self.model.node_of(*form).name[..], &mut args[..])
                    {
                        let any = self.terms.arbitrary(self.terms.bits(*value));
                        *value = self.terms.apply(Prim::If, &[*poison, any, *value]);
                    }
                    let Form { node, result, ref params, .. } = self.model.forms[*form];
                    if self.model.nodes[node].name == "view" && result.bits() > params[0].bits() {
                        args[0] = self.without_poison(args[0]);
                    }
                    self.node(*form, *flags, false, &args)
                }
            };
            made.push(meaning);
        }
        get(self, &made, rewrite.result)
    }

    fn plan(&mut self, plan: &Plan, compound: Option<usize>) -> Meaning {
        let (model, mut done, never) = (self.model, Vec::<Done>::new(), self.never());
        for emit in &plan.emits {
            let inst = &model.insts[emit.inst];
            let fields = self.fields(&inst.fields, &emit.args, &done);
            let used = || fields.iter().zip(&inst.fields).filter(|it| !it.1.is_def()).map(|it| *it.0);
            let (used, result) =
                (used().collect::<Vec<_>>(), inst.outputs.first().map_or(Ty::Void, |it| fields[it.0].1));
            let (mut lanes, mut flags) = (vec![Vec::<Lane>::new(); inst.outputs.len()], None);
            for lane in self.lanes_of(&used, result) {
                let mut fill = self.instantiate(&fields, lane, |_, _| never);
                inst.outputs
                    .iter()
                    .zip(&mut lanes)
                    .for_each(|(output, lanes)| lanes.push((Some(fill(output.1)), never)));
                flags = inst.flags.map(&mut fill);
                let (effect, traps) = (inst.effect.as_ref().map(|it| it.map(&mut fill)), fill(inst.traps));
                drop(fill);
                self.side.effects.extend(effect);
                self.side.traps.push(traps);
            }
            let output = |(&(field, _), lanes): (&(usize, _), Vec<Lane>)| {
                (field, self.lanes.join(self.terms, fields[field].1, &lanes, &used))
            };
            done.push(Done { outputs: inst.outputs.iter().zip(lanes).map(output).collect(), flags });
        }
        match (compound, &plan.results[..]) {
            (Some(compound), results) => {
                let fields = self.fields(&model.compounds[compound].fields, results, &done);
                let value = self.instantiate(&fields, (0, 1, 0), |_, _| never)(model.compounds[compound].value);
                self.plain(value, self.case.ty)
            }
            (None, &[result]) => self.field(result, self.case.ty.bits(), &done),
            _ => Meaning::new(None, never, Ty::Void),
        }
    }

    /// Each with the type as which meanings see it. A converted compound may have any fields that give its value.
    fn fields(&mut self, declared: &[Field], args: &[Arg], done: &[Done]) -> Vec<(Meaning, Ty)> {
        let (mut fields, never) = (Vec::new(), self.never());
        for &arg in args {
            let Arg::Convert(compound, variable) = arg else {
                let (field, bits) = (&declared[fields.len()], self.model.field_bits(&declared[fields.len()]));
                fields.push((self.field(arg, bits, done), field.vector.unwrap_or(Ty::Int(bits))));
                continue;
            };
            let (compound, first) = (&self.model.compounds[compound], fields.len());
            for field in &compound.fields {
                let bits = self.model.field_bits(field);
                let (own, extension) = match field.kind {
                    FieldKind::Immediate { is_signed, bits } if !field.allows("symbol") => {
                        (bits, if is_signed { Prim::SExt } else { Prim::ZExt })
                    }
                    _ => (bits, Prim::ZExt),
                };
                let any = self.terms.arbitrary(own);
                let value = self.terms.resize(extension, any, bits);
                fields.push((self.plain(value, Ty::Int(bits)), Ty::Int(bits)));
            }
            let value = self.instantiate(&fields[first..], (0, 1, 0), |_, _| never)(compound.value);
            self.premises.push(self.terms.apply(Prim::Eq, &[value, self.value(variable)]));
        }
        fields
    }

    /// A register holds some bits even where its value is poison.
    fn field(&mut self, arg: Arg, bits: u32, done: &[Done]) -> Meaning {
        let value = match arg {
            Arg::None | Arg::Def => self.terms.constant(0, bits),
            Arg::Value(variable) | Arg::Symbol(variable) => {
                return Meaning { poison: self.never(), ..self.meaning(variable) };
            }
            Arg::Output(emit, field) => {
                return done[emit].outputs.iter().find(|output| output.0 == field).expect("it is defined").1;
            }
            Arg::Flags(emit) => done[emit].flags.expect("the checker saw to it"),
            Arg::Immediate(term) => self.formula(term),
            Arg::Pooled(variable, _) => {
                let (address, value, ty) =
                    (self.terms.arbitrary(bits), self.value(variable), self.case.variables[variable as usize].ty);
                let seen = Ty::Int(self.terms.bits(value));
                let is_repeated = self.case.variables[variable as usize].is_constant;
                for piece in
                    [ty.is_vector().then(|| seen.filling(ty.size())), is_repeated.then_some(seen)].into_iter().flatten()
                {
                    let read = self.terms.read_lane(address, piece);
                    self.premises.push(self.terms.apply(Prim::Eq, &[read, value]));
                    self.pooled.push(read);
                }
                address
            }
            Arg::Convert(..) => unreachable!("it covers several fields"),
        };
        self.plain(value, Ty::Int(bits))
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
    outputs: Vec<(usize, Meaning)>,
    flags: Option<TermId>,
}
