//! A rule about one scalar type holds for each lane of a vector, so it gets cases for vectors with no further proof.

use super::{Case, Make, Model, NodePattern, Outcome, Pattern, Rewrite, Ty, Variable};

impl Model {
    pub(super) fn lifted_cases(&self, cases: &[Case]) -> Vec<Case> {
        let is_open = |&ty: &Ty| ty.is_vector() && self.is_held(ty) && cases.iter().all(|case| case.ty != ty);
        let vectors: Vec<_> = Ty::simple().filter(is_open).collect();
        cases.iter().flat_map(|case| vectors.iter().filter_map(|&vector| self.lift(case, vector))).collect()
    }

    pub(super) fn is_held(&self, ty: Ty) -> bool {
        self.classes.iter().any(|class| class.holds.contains(&ty))
    }

    /// `None` unless every value in it has the type of the vector's lanes.
    fn lift(&self, case: &Case, vector: Ty) -> Option<Case> {
        let Outcome::Rewrite(rewrite) = &case.outcome else { return None };
        let pattern = self.lift_pattern(&case.pattern, vector)?;
        let make = |make: &Make| match *make {
            Make::Constant(ty, term) => (ty == vector.lane()).then_some(Make::Constant(vector, term)),
            Make::Node { form, flags, ref args } => {
                Some(Make::Node { form: self.lift_form(form, vector)?, flags, args: args.clone() })
            }
        };
        let makes = rewrite.makes.iter().map(make).collect::<Option<_>>()?;
        Some(Case {
            name: format!("{} for {vector}", case.name),
            ty: vector,
            variables: case.variables.iter().map(|it| Variable { ty: vector, ..it.clone() }).collect(),
            pattern,
            outcome: Outcome::Rewrite(Rewrite { makes, result: rewrite.result }),
            is_lifted: true,
            ..*case
        })
    }

    fn lift_pattern(&self, pattern: &Pattern, vector: Ty) -> Option<Pattern> {
        let Pattern::Node(node) = pattern else { return Some(pattern.clone()) };
        let form = self.lift_form(node.form, vector)?;
        let args = node.args.iter().map(|arg| self.lift_pattern(arg, vector)).collect::<Option<_>>()?;
        Some(Pattern::Node(NodePattern { form, args, ..*node }))
    }

    fn lift_form(&self, form: usize, vector: Ty) -> Option<usize> {
        let is_all = |form: usize, ty| self.forms[form].types().all(|it| it == ty);
        let lifted = self.form_index.get(&(self.forms[form].node, vec![vector])).copied();
        lifted.filter(|&lifted| is_all(form, vector.lane()) && is_all(lifted, vector))
    }
}
