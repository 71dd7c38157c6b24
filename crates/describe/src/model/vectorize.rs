//! Derives the vector cases of scalar rewrite rules.
//!
//! A rule about one scalar type holds in each lane of a vector, so these cases need no further proof.

use super::Model;
use super::patterns::{NodePattern, Pattern, Variable};
use super::rewrites::{NewNode, Rewrite};
use super::rules::{Case, Replacement};
use crate::types::Ty;

impl Model {
    /// Vectorizes the cases of one rule, for the target's vector types that the rule does not name itself.
    pub(super) fn vectorized_cases(&self, cases: &[Case]) -> Vec<Case> {
        let mut vectors = Ty::all();
        vectors.retain(|&ty| ty.is_vector() && !ty.is_mask() && self.class_of(ty).is_some());
        vectors.retain(|&ty| cases.iter().all(|case| case.ty != ty));
        let mut vectorized = Vec::new();
        for case in cases {
            vectorized.extend(vectors.iter().filter_map(|&vector| self.vectorize_case(case, vector)));
        }
        vectorized
    }

    /// Returns `None` unless every value in the case has the type of the vector's lanes.
    fn vectorize_case(&self, case: &Case, vector: Ty) -> Option<Case> {
        let Replacement::Rewrite(rewrite) = &case.replacement else { return None };
        let pattern = self.vectorize_pattern(&case.pattern, vector)?;
        let nodes = rewrite.nodes.iter().map(|node| self.vectorize_node(node, vector)).collect::<Option<_>>()?;
        Some(Case {
            name: format!("{} for {vector}", case.name),
            ty: vector,
            variables: case.variables.iter().map(|variable| Variable { ty: vector, ..variable.clone() }).collect(),
            pattern,
            replacement: Replacement::Rewrite(Rewrite { nodes, result: rewrite.result }),
            is_vectorized: true,
            ..*case
        })
    }

    fn vectorize_pattern(&self, pattern: &Pattern, vector: Ty) -> Option<Pattern> {
        let Pattern::Node(node) = pattern else { return Some(pattern.clone()) };
        let form = self.vectorize_form(node.form, vector)?;
        let args = node.args.iter().map(|arg| self.vectorize_pattern(arg, vector)).collect::<Option<_>>()?;
        Some(Pattern::Node(NodePattern { form, args, ..*node }))
    }

    fn vectorize_node(&self, node: &NewNode, vector: Ty) -> Option<NewNode> {
        match *node {
            NewNode::Constant(ty, term) if ty == vector.lane() => Some(NewNode::Constant(vector, term)),
            NewNode::Constant(..) => None,
            NewNode::Operation { form, flags, ref args } => {
                Some(NewNode::Operation { form: self.vectorize_form(form, vector)?, flags, args: args.clone() })
            }
        }
    }

    fn vectorize_form(&self, scalar_form: usize, vector: Ty) -> Option<usize> {
        let has_only = |form: usize, wanted: Ty| self.forms[form].types().all(|ty| ty == wanted);
        let vector_form = self.find_form(self.forms[scalar_form].node, &[vector])?;
        if has_only(scalar_form, vector.lane()) && has_only(vector_form, vector) { Some(vector_form) } else { None }
    }
}
