//! Subtarget features: from the names of LLVM's processors and features to the instructions that a function may use.
//!
//! Every name that LLVM 22 has is in one of three classes. dagr acts on it, or it cannot change what a program does, or
//! it is refused.

use dagr_machine::{Features, Isa, PReg, RegSet, Restrictions};

/// What one target makes of each name. A list of names has spaces between them.
///
/// The features that the target's descriptions declare go by their own names, and need no entry.
pub struct FeatureTable {
    pub(crate) isa: &'static Isa,
    /// Names, and the declared features that adding one of them adds.
    pub(crate) implications: &'static [(&'static str, &'static str)],
    /// Names, and the declared features that removing one of them removes.
    pub(crate) prerequisites: &'static [(&'static str, &'static str)],
    /// The baseline, which cannot be removed.
    pub(crate) required: &'static str,
    /// Changes that forbid something, with their signs. They take the highest bits of [`Features`], from the top.
    pub(crate) restrictions: &'static [(&'static str, Restriction)],
    /// Protections and changes of the ABI that dagr lacks, which cannot be added. A name may end in `*`.
    pub(crate) refused: &'static str,
    /// Instructions that dagr never selects, and hints for tuning.
    pub(crate) unused: &'static str,
    /// Processors, and what they have. That may start with an earlier processor, and the rest are features.
    pub(crate) processors: &'static [(&'static str, &'static str)],
    /// Processors that lack part of the baseline.
    pub(crate) unsupported_processors: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) enum Restriction {
    Imposes(Restrictions),
    Reserves(PReg),
}

fn restriction_bit(index: usize) -> u64 {
    1 << (u64::BITS as usize - 1 - index)
}

/// Why a processor or a feature cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// LLVM 22 does not have the name.
    Unknown,
    Unsupported,
}

pub(crate) fn lists(list: &str, name: &str) -> bool {
    list.split(' ').any(|entry| entry == name)
}

fn look_up(rows: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    rows.iter().find(|(names, _)| lists(names, name)).map(|(_, value)| *value)
}

impl FeatureTable {
    /// What a processor has beyond the baseline.
    pub(crate) fn processor(&self, name: &str) -> Result<Features, Rejection> {
        if lists(self.unsupported_processors, name) {
            return Err(Rejection::Unsupported);
        }
        let entries = look_up(self.processors, name).ok_or(Rejection::Unknown)?;
        let mut features = Features::default();
        for entry in entries.split_terminator(' ') {
            match self.processor(entry) {
                Ok(inherited) => features = inherited,
                Err(_) => self.add(&mut features, entry).expect("a processor has only features that are known"),
            }
        }
        Ok(features)
    }

    pub fn processor_names(&self) -> impl Iterator<Item = &'static str> {
        self.processors.iter().flat_map(|(names, _)| names.split(' '))
    }

    /// The features that change the code that dagr makes.
    pub fn feature_names(&self) -> impl Iterator<Item = &'static str> {
        let declared = self.isa.features.iter().map(|&(name, _)| name);
        let restrictions = self.restrictions.iter().map(|(change, _)| &change[1..]);
        declared.chain(self.implications.iter().flat_map(|(names, _)| names.split(' '))).chain(restrictions)
    }

    /// What some features forbid, and the registers that they reserve.
    pub(crate) fn restrictions(&self, features: Features) -> (Restrictions, RegSet) {
        let mut imposed = Restrictions::empty();
        let mut reserved = RegSet::EMPTY;
        if features.0.leading_zeros() as usize >= self.restrictions.len() {
            return (imposed, reserved);
        }
        for (index, &(_, restriction)) in self.restrictions.iter().enumerate() {
            match restriction {
                _ if features.0 & restriction_bit(index) == 0 => {}
                Restriction::Imposes(restrictions) => imposed |= restrictions,
                Restriction::Reserves(register) => reserved.insert(register),
            }
        }
        (imposed, reserved)
    }

    /// Applies one change, such as `+popcnt` or `-avx`.
    pub fn change(&self, features: &mut Features, change: &str) -> Result<(), Rejection> {
        let name = change.trim_start_matches(['+', '-']);
        if let Some(index) = self.restrictions.iter().position(|(entry, _)| entry[1..] == *name) {
            let is_removal = change.starts_with('-');
            features.0 &= !restriction_bit(index);
            if self.restrictions[index].0.starts_with('-') == is_removal {
                features.0 |= restriction_bit(index);
            }
            return if is_removal { self.remove(features, name) } else { Ok(()) };
        }
        match change.strip_prefix('-') {
            Some(name) => self.remove(features, name),
            None => self.add(features, change.trim_start_matches('+')),
        }
    }

    fn add(&self, features: &mut Features, name: &str) -> Result<(), Rejection> {
        let implied = look_up(self.implications, name);
        if implied.is_none() && !self.is_declared(name) {
            return self.check_addition(name);
        }
        for feature in implied.unwrap_or_default().split(' ').chain([name]) {
            *features = self.isa.changed(*features, feature, true);
        }
        Ok(())
    }

    /// For a feature that brings no instructions of dagr's.
    fn check_addition(&self, name: &str) -> Result<(), Rejection> {
        let matches = |entry: &str| match entry.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => entry == name,
        };
        if lists(self.required, name) || lists(self.unused, name) {
            Ok(())
        } else if self.refused.split(' ').any(matches) {
            Err(Rejection::Unsupported)
        } else {
            Err(Rejection::Unknown)
        }
    }

    /// To remove what dagr does not have, or does not know, is to ask for what it does anyway.
    fn remove(&self, features: &mut Features, name: &str) -> Result<(), Rejection> {
        if lists(self.required, name) {
            return Err(Rejection::Unsupported);
        }
        for feature in look_up(self.prerequisites, name).unwrap_or_default().split(' ').chain([name]) {
            *features = self.isa.changed(*features, feature, false);
        }
        Ok(())
    }

    fn is_declared(&self, name: &str) -> bool {
        self.isa.features.iter().any(|(declared, _)| *declared == name)
    }
}
