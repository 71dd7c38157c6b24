//! What a row of the table of passes says.

use dagr_ir::Result;

use super::worker::Worker;
use crate::explain::{Form, Stage};

/// A group of neighbouring passes, whose time `-time-passes` adds up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Read,
    Prepare,
    Build,
    Legalize,
    Select,
    Schedule,
    Allocate,
    Emit,
}

impl Phase {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

pub struct Pass {
    pub phase: Phase,
    pub name: &'static str,
    pub run: fn(&mut Worker) -> Result<()>,
    /// The form that the function has afterwards, which decides how it is printed.
    pub form: Form,
    /// If there is one, the pass runs only where it holds.
    pub condition: Option<fn(&Worker) -> bool>,
    /// What `-verify` runs afterwards. It is given the name of the pass, and panics if it finds a fault.
    pub check: Option<fn(&mut Worker, &str)>,
    /// The stage that the function has reached afterwards.
    pub stage: Option<Stage>,
}

impl Pass {
    pub const fn new(phase: Phase, name: &'static str, run: fn(&mut Worker) -> Result<()>, form: Form) -> Self {
        Self { phase, name, run, form, condition: None, check: None, stage: None }
    }

    pub const fn when(self, condition: fn(&Worker) -> bool) -> Self {
        Self { condition: Some(condition), ..self }
    }

    pub const fn checked_by(self, check: fn(&mut Worker, &str)) -> Self {
        Self { check: Some(check), ..self }
    }

    pub const fn ends(self, stage: Stage) -> Self {
        Self { stage: Some(stage), ..self }
    }

    /// The names that `-print-after` knows it by: its own, and that of the stage which it ends.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        let stage_name = self.stage.map(Stage::name).filter(|&name| name != self.name);
        std::iter::once(self.name).chain(stage_name)
    }
}
