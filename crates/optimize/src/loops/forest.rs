//! The loop forest: a function's natural loops. It holds until the next `update_cfg`.

use dagr_ir::Cfg;
pub use dagr_prepare::Loop;
use dagr_prepare::{BlockFrequencies, Definitions, LoopInfo};

use crate::function::Function;

pub struct Loops {
    info: LoopInfo,
}

impl Loops {
    /// `None` if the function has no cycle, which is quick to tell.
    pub fn find(function: &Function) -> Option<Self> {
        if !function.has_cycle() {
            return None;
        }
        let mut info = LoopInfo::default();
        info.compute(&function.cfg);
        Some(Self { info })
    }

    /// Each loop comes before those around it.
    pub fn inner_first<'a>(&'a self, cfg: &'a Cfg) -> impl DoubleEndedIterator<Item = Loop<'a>> {
        self.info.inner_first(cfg)
    }

    pub fn frequencies(&self, function: &Function) -> BlockFrequencies {
        let mut frequencies = BlockFrequencies::default();
        frequencies.compute(&function.body, &function.cfg, &self.info);
        frequencies
    }

    pub fn definitions(&self, function: &Function) -> Definitions {
        let mut definitions = Definitions::default();
        definitions.compute(&function.body, &function.cfg, &self.info);
        definitions
    }
}
