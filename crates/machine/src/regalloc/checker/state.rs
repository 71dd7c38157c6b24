//! The checker's abstract state: the values that each register and slot is sure to hold.
//!
//! A function may have thousands of slots and of blocks, and a block touches few slots. So the state is in chunks that
//! are copied on write, and most work skips the chunks that it does not concern.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::{RegSet, Storage, VReg};

const CHUNK_SIZE: usize = 32;

type Names = SmallVec<[VReg; 2]>;

#[derive(Clone, Default)]
struct Chunk {
    names: [Names; CHUNK_SIZE],
    /// No name in the chunk is below the first or above the second.
    bounds: Option<(VReg, VReg)>,
}

impl Chunk {
    fn set(&mut self, index: usize, names: Names) {
        for &name in &names {
            let (lowest, highest) = self.bounds.unwrap_or((name, name));
            self.bounds = Some((lowest.min(name), highest.max(name)));
        }
        self.names[index] = names;
    }

    fn may_hold_any(&self, sorted: &[VReg]) -> bool {
        let Some((lowest, highest)) = self.bounds else { return false };
        sorted.get(sorted.partition_point(|&name| name < lowest)).is_some_and(|&name| name <= highest)
    }
}

#[derive(Clone, Default)]
pub(super) struct State {
    /// By location, the registers first. Those beyond the end hold nothing.
    chunks: Vec<Rc<Chunk>>,
    /// The parameters that were passed an undefined value on every way here. Any contents will do for them.
    undefined: FxHashSet<VReg>,
}

fn location_of(storage: Storage) -> usize {
    match storage {
        Storage::Register(register) => register.0.into(),
        Storage::Slot(slot) => RegSet::CAPACITY as usize + slot.index(),
    }
}

fn locations_in(chunk: usize) -> std::ops::Range<usize> {
    chunk * CHUNK_SIZE..(chunk + 1) * CHUNK_SIZE
}

impl State {
    fn names(&self, location: usize) -> &[VReg] {
        self.chunks.get(location / CHUNK_SIZE).map_or(&[], |chunk| &chunk.names[location % CHUNK_SIZE])
    }

    fn set(&mut self, location: usize, names: Names) {
        if self.names(location) == &names[..] {
            return;
        }
        if self.chunks.len() <= location / CHUNK_SIZE {
            self.chunks.resize(location / CHUNK_SIZE + 1, Rc::default());
        }
        Rc::make_mut(&mut self.chunks[location / CHUNK_SIZE]).set(location % CHUNK_SIZE, names);
    }

    /// Tells whether any name went.
    fn retain(&mut self, location: usize, keep: impl Fn(VReg) -> bool) -> bool {
        let names = self.names(location);
        if names.iter().all(|&name| keep(name)) {
            return false;
        }
        self.set(location, names.iter().copied().filter(|&name| keep(name)).collect());
        true
    }

    fn has_name(&self, location: usize, value: VReg) -> bool {
        self.names(location).contains(&value) || self.undefined.contains(&value)
    }

    pub fn holds(&self, storage: Storage, value: VReg) -> bool {
        self.has_name(location_of(storage), value)
    }

    pub fn define(&mut self, storage: Storage, value: VReg) {
        self.set(location_of(storage), Names::from_slice(&[value]));
    }

    pub fn copy(&mut self, to: Storage, from: Storage) {
        self.set(location_of(to), Names::from_slice(self.names(location_of(from))));
    }

    pub fn clobber(&mut self, registers: RegSet) {
        self.clobber_partly(registers, |_| false);
    }

    /// Of what the registers hold, keeps only the values that survive.
    pub fn clobber_partly(&mut self, registers: RegSet, survives: impl Fn(VReg) -> bool) {
        for register in registers.iter() {
            self.retain(location_of(Storage::Register(register)), &survives);
        }
    }

    /// Enters a block. Each parameter is now wherever its argument is, and the older values of the names that are
    /// `redefined`, which is sorted, are forgotten. An argument of `None` is undefined.
    pub fn enter_block(&mut self, passed: &[(Option<VReg>, VReg)], redefined: &[VReg]) {
        let is_redefined = |value: &VReg| redefined.binary_search(value).is_ok();
        let mut params_of_arg = FxHashMap::<VReg, Names>::default();
        let mut undefined_params = Vec::new();
        for &(arg, param) in passed {
            match arg {
                Some(arg) if !self.undefined.contains(&arg) => params_of_arg.entry(arg).or_default().push(param),
                _ => undefined_params.push(param),
            }
        }
        self.undefined.retain(|value| !is_redefined(value));
        self.undefined.extend(undefined_params);

        let mut args: Vec<_> = params_of_arg.keys().copied().collect();
        args.sort_unstable();
        for chunk in 0..self.chunks.len() {
            if !self.chunks[chunk].may_hold_any(&args) && !self.chunks[chunk].may_hold_any(redefined) {
                continue;
            }
            for location in locations_in(chunk) {
                let names = self.names(location);
                if !names.is_empty() {
                    let kept = names.iter().filter(|name| !is_redefined(name));
                    let params = names.iter().filter_map(|name| params_of_arg.get(name)).flatten();
                    self.set(location, kept.chain(params).copied().collect());
                }
            }
        }
    }

    /// Keeps what holds in both states, and tells whether this one changed.
    pub fn meet(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        for chunk in 0..self.chunks.len() {
            if other.chunks.get(chunk).is_some_and(|others| Rc::ptr_eq(&self.chunks[chunk], others)) {
                continue;
            }
            for location in locations_in(chunk) {
                has_changed |= self.retain(location, |name| other.has_name(location, name));
            }
        }

        // What is undefined on this side only is wherever the other side has it.
        let now_defined: FxHashSet<VReg> = self.undefined.difference(&other.undefined).copied().collect();
        if now_defined.is_empty() {
            return has_changed;
        }
        self.undefined.retain(|value| !now_defined.contains(value));
        for location in 0..other.chunks.len() * CHUNK_SIZE {
            let gained = other.names(location).iter().filter(|name| now_defined.contains(name));
            self.set(location, self.names(location).iter().chain(gained).copied().collect());
        }
        true
    }
}
