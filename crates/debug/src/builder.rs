//! Builds the debug information of each function, in two steps: before register allocation, and once it has its bytes.

use dagr_ir::{Body, Cfg, Key, Module, NodeFlags, NodeId, NodeKind, Result};
use dagr_machine::{DebugValues, Function, Layout};

use crate::function_info::FunctionInfo;
use crate::location::{DebugTarget, LocationWriter};
use crate::metadata::is_emitted_unit;
use crate::scopes::Scopes;
use crate::variables::{ValueSources, Variables};
use crate::{calls, lines};

/// One thread's builder. It keeps its buffers, and what it has read of the metadata, between functions.
#[derive(Default)]
pub struct DebugInfoBuilder {
    /// That of the current function.
    unit: Option<NodeId>,
    scopes: Scopes,
    variables: Variables,
    /// The units that have been seen, and whether each is emitted.
    units: Vec<(NodeId, bool)>,
}

impl DebugInfoBuilder {
    /// After scheduling: fills in the debug values for later passes to track, if the function has debug information.
    pub fn collect_debug_values(
        &mut self,
        module: &Module,
        body: &Body,
        cfg: &Cfg,
        sources: ValueSources,
        debug_values: &mut DebugValues,
    ) -> Result<()> {
        let Some(id) = body.debug.subprogram else { return Ok(()) };
        if !module.has_debug_info() {
            return Ok(());
        }
        let subprogram = module.node(id)?;
        let Some(unit) = subprogram.link(Key::Unit) else { return Ok(()) };
        if subprogram.kind != NodeKind::Subprogram || !self.is_emitted(module, unit)? {
            return Ok(());
        }
        self.unit = Some(unit);
        debug_values.is_enabled = true;
        debug_values.describes_calls = subprogram.flags.contains(NodeFlags::ALL_CALLS_DESCRIBED);
        self.scopes.build(module, body, cfg, id, &subprogram)?;
        self.variables.collect(module, body, cfg, &mut self.scopes, sources, debug_values)
    }

    fn is_emitted(&mut self, module: &Module, unit: NodeId) -> Result<bool> {
        if let Some(&(_, is_emitted)) = self.units.iter().find(|&&(known, _)| known == unit) {
            return Ok(is_emitted);
        }
        let is_emitted = module.debug.units.contains(&unit) && is_emitted_unit(&module.node(unit)?);
        self.units.push((unit, is_emitted));
        Ok(is_emitted)
    }

    /// For a function whose debug values are enabled. `offsets` are those of its steps in its bytes or its text, and
    /// then that of its end.
    pub fn finish_function(
        &mut self,
        module: &Module,
        body: &Body,
        function: &Function,
        layout: &Layout,
        offsets: &[u32],
        target: DebugTarget,
    ) -> FunctionInfo {
        let unit = self.unit.expect("its debug values have been collected");
        let steps: Vec<_> = layout.steps(function).collect();
        let mut info = lines::describe(unit, body, &self.scopes, &function.debug_values, &steps, offsets);
        let writer = LocationWriter { function, target, data_layout: module.types.data_layout };
        self.variables.describe(body, writer, &steps, offsets, &mut info);
        if function.debug_values.describes_calls {
            calls::describe(writer, layout, offsets, &mut info);
        }
        info
    }
}
