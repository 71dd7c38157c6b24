//! The checker's abstract state: the values that each register and slot is sure to hold.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::{RegSet, Storage, VReg};

type Names = SmallVec<[VReg; 2]>;

#[derive(Clone, Default)]
pub(super) struct State {
    held: FxHashMap<Storage, Names>,
    /// The parameters that were passed an undefined value on every way here. Any contents will do for them.
    undefined: FxHashSet<VReg>,
}

impl State {
    pub fn holds(&self, storage: Storage, value: VReg) -> bool {
        self.held.get(&storage).is_some_and(|names| names.contains(&value)) || self.undefined.contains(&value)
    }

    pub fn define(&mut self, storage: Storage, value: VReg) {
        self.held.insert(storage, Names::from_slice(&[value]));
    }

    pub fn copy(&mut self, to: Storage, from: Storage) {
        let names = self.held.get(&from).cloned().unwrap_or_default();
        self.held.insert(to, names);
    }

    pub fn clobber(&mut self, registers: RegSet) {
        for register in registers.iter() {
            self.held.remove(&Storage::Register(register));
        }
    }

    /// Of what the registers hold, keeps only the values that survive.
    pub fn clobber_partly(&mut self, registers: RegSet, survives: impl Fn(VReg) -> bool) {
        for register in registers.iter() {
            if let Some(names) = self.held.get_mut(&Storage::Register(register)) {
                names.retain(|&mut value| survives(value));
            }
        }
    }

    /// Enters a block. Each parameter is now wherever its argument is, and the older values of the names that the block
    /// defines are forgotten. An argument of `None` is undefined.
    pub fn enter_block(&mut self, passed: &[(Option<VReg>, VReg)], is_redefined: impl Fn(VReg) -> bool) {
        let mut params_of_arg = FxHashMap::<VReg, Names>::default();
        let mut undefined_params = Vec::new();
        for &(arg, param) in passed {
            match arg {
                Some(arg) if !self.undefined.contains(&arg) => params_of_arg.entry(arg).or_default().push(param),
                _ => undefined_params.push(param),
            }
        }
        self.undefined.retain(|&value| !is_redefined(value));
        self.undefined.extend(undefined_params);
        self.held.retain(|_, names| {
            let params: Names = names.iter().filter_map(|name| params_of_arg.get(name)).flatten().copied().collect();
            names.retain(|&mut value| !is_redefined(value));
            names.extend(params);
            !names.is_empty()
        });
    }

    /// Keeps what holds in both states, and tells whether this one changed.
    pub fn meet(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        for (&storage, names) in &mut self.held {
            let before = names.len();
            names.retain(|&mut value| other.holds(storage, value));
            has_changed |= names.len() != before;
        }
        // What is undefined on this side only is wherever the other side has it.
        let now_defined: FxHashSet<VReg> = self.undefined.difference(&other.undefined).copied().collect();
        if now_defined.is_empty() {
            return has_changed;
        }
        self.undefined.retain(|value| !now_defined.contains(value));
        for (&storage, names) in &other.held {
            for &value in names.iter().filter(|value| now_defined.contains(value)) {
                self.held.entry(storage).or_default().push(value);
            }
        }
        true
    }
}
