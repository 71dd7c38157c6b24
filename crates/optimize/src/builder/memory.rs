//! Load forwarding: a load of what was stored or loaded before is that value, on one path or on all of them.
//!
//! The states of memory form a graph, as in memory SSA, which a load searches backwards with alias analysis. The search
//! stops at a loop header, since the loop's writes have not been seen yet.

use cranelift_entity::SecondaryMap;
use dagr_ir::{
    Access, Binary, Block, Cast, FactFlags, Flags, FunctionFlags, HintsId, Inst, Intrinsic, ModRef, Op, Type, Value,
};
use smallvec::SmallVec;

use super::{Builder, Values};
use crate::analysis::alias::{Alias, Location};
use crate::analysis::effects::{is_mem_intrinsic, is_memset, is_volatile_transfer, lifetime_marker_address};
use crate::analysis::pointers::{store_size, strip_offsets};
use crate::rules::NO_FORM;

/// How many states one load may visit.
const MAX_STEPS: u32 = 100;
/// The search does not go through a block that has more edges into it.
const MAX_JOINED_EDGES: usize = 8;
/// A load adds no parameter to a block that has this many.
const MAX_PARAMS: usize = 16;

#[derive(Clone, Copy)]
enum State {
    /// On entry to the function, or to a loop.
    Unknown,
    /// After a plain load or store of a value.
    Holds { previous: u32, location: Location, value: Value, is_store: bool },
    /// After any other instruction that may write.
    Written { previous: u32, inst: Value },
    /// On entry to a block that has several edges into it.
    Join(Block),
}

/// Where a value can be had from.
#[derive(Clone, PartialEq)]
enum Source {
    Value(Value),
    /// From this offset in a value that has another type.
    Part(Value, u64),
    /// From a new parameter of the block. There is a source for each edge, in `Memory::sources`.
    Join(Block, SmallVec<[usize; 4]>),
}

#[derive(Default)]
pub(super) struct Memory {
    /// Each comes after those that lead to it.
    states: Vec<State>,
    current: u32,
    /// The state in which each block ends.
    exits: SecondaryMap<Block, u32>,
    /// The objects that may be captured by code that has not been seen yet.
    captured_later: Vec<Value>,
    // The rest belongs to one search.
    steps_left: u32,
    sources: Vec<Source>,
    /// The source that was found on entry to a block, for a base and an offset.
    searched: Vec<((Block, Value, i64), usize)>,
}

impl Memory {
    pub fn clear(&mut self) {
        self.states.clear();
        self.exits.clear();
        self.captured_later.clear();
        self.push(State::Unknown);
    }

    /// The number that the next state gets.
    pub fn position(&self) -> u32 {
        self.states.len() as u32
    }

    fn push(&mut self, state: State) {
        self.current = self.position();
        self.states.push(state);
    }

    pub fn leave(&mut self, block: Block) {
        self.exits[block] = self.current;
    }

    fn add_source(&mut self, source: Source) -> usize {
        self.sources.push(source);
        self.sources.len() - 1
    }
}

/// The bits of a Bloom filter that stand for the words which a location touches.
fn filter_bits(location: &Location) -> u32 {
    const WORD_BYTES: i64 = 8;
    match location.size {
        Some(size @ ..=128) => {
            let words = (location.offset.rem_euclid(WORD_BYTES) as u64 + size).div_ceil(WORD_BYTES as u64);
            ((1u32 << words) - 1).rotate_left(location.offset.div_euclid(WORD_BYTES) as u32)
        }
        _ => u32::MAX,
    }
}

impl Builder<'_> {
    /// Notes that what a pointer points into may be captured further on.
    pub fn expect_capture(&mut self, pointer: Value) {
        self.memory.captured_later.push(pointer);
    }

    pub(super) fn enter_memory(&mut self, block: Block) {
        let memory = &mut self.memory;
        let Some((first, others)) = self.blocks.incoming(block).split_first() else {
            // In a loop, a capture that comes later in the code may have happened already.
            self.objects.capture_all(&self.body, &memory.captured_later);
            memory.captured_later.clear();
            return memory.push(State::Unknown);
        };
        let state = memory.exits[first.from];
        let has_pointer = self.blocks.infos[block].params.iter().any(|&param| self.body[param].ty.is_pointer());
        if !has_pointer && others.iter().all(|other| memory.exits[other.from] == state) {
            memory.current = state;
        } else if others.len() < MAX_JOINED_EDGES {
            memory.push(State::Join(block));
        } else {
            memory.push(State::Unknown);
        }
    }

    pub(super) fn record_write(&mut self, inst: Value) {
        if is_mem_intrinsic(self.body[inst].op) {
            self.mark_accessed(&Location::of_destination(&self.body, inst));
        }
        let returns_twice = self.body[inst].op == Op::Intrinsic(Intrinsic::SetJump)
            || self.body.call_of(inst).is_some_and(|call| call.flags.contains(FunctionFlags::RETURNS_TWICE));
        let previous = self.memory.current;
        self.memory.push(if returns_twice { State::Unknown } else { State::Written { previous, inst } });
    }

    fn mark_accessed(&mut self, location: &Location) {
        self.info_mut(location.base).accessed |= filter_bits(location);
    }

    fn record_contents(&mut self, location: Location, value: Value, is_store: bool) {
        self.mark_accessed(&location);
        self.memory.push(State::Holds { previous: self.memory.current, location, value, is_store });
    }

    fn location(&self, address: Value, ty: Type, hints: HintsId) -> Location {
        Location::new(&self.body, address, Some(store_size(self.cx.types(), ty)), hints)
    }

    /// Makes a load, or gives the value that it would have.
    pub fn load(&mut self, ty: Type, address: Value, access: Access, hints: HintsId) -> Value {
        let inst = Inst { hints, ..self.blank(Op::Load(access), ty) };
        if !access.is_plain() || !self.folds {
            return self.emit(inst, &[address]);
        }
        if let Some(members) = self.flat_members(ty) {
            let load_member = |&(member, offset): &(Type, u64)| {
                let address = self.offset_address(address, offset as i64, Flags::INBOUNDS);
                self.load(member, address, access.at(offset), HintsId::NONE)
            };
            let members: Values = members.iter().map(load_member).collect();
            return self.assemble(ty, &members);
        }
        let location = self.location(address, ty, hints);
        if let Some(constant) = self.load_constant(&location, ty) {
            return constant;
        }
        if self.alias_analysis().is_constant_memory(&location) {
            return self.share(inst, &[address]);
        }
        let value = match self.find_available(&location, ty) {
            Some(value) => value,
            None if let Some(value) = self.load_through_select(&location, inst, access) => value,
            None => self.append(inst, &[address], NO_FORM),
        };
        self.record_contents(location, value, false);
        self.refine(value)
    }

    /// Makes a store, unless it would change nothing.
    pub fn store(&mut self, value: Value, address: Value, access: Access, hints: HintsId) {
        let inst = Inst { hints, ..self.blank(Op::Store(access), Type::VOID) };
        if !access.is_plain() || !self.folds {
            self.emit(inst, &[value, address]);
            return;
        }
        if self.is_undefined(value) {
            return;
        }
        let ty = self.type_of(value);
        if let Some(members) = self.flat_members(ty) {
            for (index, (_, offset)) in (0..).zip(members) {
                let member = self.extract(value, index);
                let address = self.offset_address(address, offset as i64, Flags::INBOUNDS);
                self.store(member, address, access.at(offset), HintsId::NONE);
            }
            return;
        }
        let location = self.location(address, ty, hints);
        let was_loaded_from_there = matches!(self.definition(value), (Op::Load(_), &[from]) if from == address);
        if was_loaded_from_there
            && self.search(&location, ty).is_some_and(|source| self.memory.sources[source] == Source::Value(value))
        {
            return;
        }
        self.append(inst, &[value, address], NO_FORM);
        self.record_contents(location, value, true);
    }

    /// A load of one of two variables, as `std::max` leaves it, is a select of their values. That lets SROA have them.
    fn load_through_select(&mut self, location: &Location, load: Inst, access: Access) -> Option<Value> {
        let (condition, arms) = self.arms_of(location)?;
        let available =
            arms.map(|arm| self.find_available(&arm, load.ty).or_else(|| self.find_available_in_arms(&arm, load.ty)));
        let is_variable = |arm: &Location| matches!(self.body[arm.base].op, Op::Alloca { .. });
        let is_safe =
            |index: usize| available[index].is_some() || self.alias_analysis().is_dereferenceable(&arms[index]);
        let is_profitable = arms.iter().any(is_variable) || available.iter().all(Option::is_some);
        if !is_profitable || !is_safe(0) || !is_safe(1) {
            return None;
        }
        let [if_true, if_false] = [0, 1].map(|index| {
            available[index].unwrap_or_else(|| {
                let address = self.offset_address(arms[index].base, arms[index].offset, Flags::empty());
                // The other variable may be less aligned than the one that is chosen.
                self.load(load.ty, address, Access { align: Default::default(), ..access }, HintsId::NONE)
            })
        });
        Some(self.select(condition, if_true, if_false))
    }

    /// If a location's base is a select, its condition and the two locations that it chooses from.
    fn arms_of(&self, location: &Location) -> Option<(Value, [Location; 2])> {
        let (Op::Select, &[condition, if_true, if_false]) = self.definition(location.base) else { return None };
        let arms = [if_true, if_false].map(|pointer| {
            let (base, offset) = strip_offsets(&self.body, pointer);
            Location { base, offset: offset.wrapping_add(location.offset), ..*location }
        });
        Some((condition, arms))
    }

    /// `std::clamp` chooses twice.
    fn find_available_in_arms(&mut self, location: &Location, ty: Type) -> Option<Value> {
        let (condition, [if_true, if_false]) = self.arms_of(location)?;
        let if_true = self.find_available(&if_true, ty)?;
        let if_false = self.find_available(&if_false, ty)?;
        Some(self.select(condition, if_true, if_false))
    }

    /// The value that memory is known to hold here.
    fn find_available(&mut self, location: &Location, ty: Type) -> Option<Value> {
        let source = self.search(location, ty)?;
        let value = self.materialize(source, ty);
        if let Op::Load(_) = self.body[value].op {
            self.weaken_hints(value, location.hints);
        }
        Some(value)
    }

    /// A load that stands for another as well may not be poison where that one would not have been.
    fn weaken_hints(&mut self, load: Value, other: HintsId) {
        let module = self.cx.module;
        let own = self.body[load].hints;
        if own != other && !module.hints(own).facts.flags.contains(FactFlags::NO_UNDEF) {
            self.body[load].hints = module.without_facts(own);
        }
    }

    fn search(&mut self, location: &Location, ty: Type) -> Option<usize> {
        self.memory.steps_left = MAX_STEPS;
        self.memory.sources.clear();
        self.memory.searched.clear();
        self.search_from(self.memory.current, location, ty, true)
    }

    /// Only a source that `is_direct`, with no join on the way, may need instructions to get at it.
    fn search_from(&mut self, mut state: u32, location: &Location, ty: Type, is_direct: bool) -> Option<usize> {
        let base = *self.info(location.base);
        if base.accessed & filter_bits(location) == 0 && self.body[location.base].op != Op::Param {
            return None;
        }
        // Nothing from before the base was defined can be at an offset from it.
        while state >= base.memory_position {
            self.memory.steps_left = self.memory.steps_left.checked_sub(1)?;
            state = match self.memory.states[state as usize] {
                State::Unknown => return None,
                State::Join(block) => return self.search_predecessors(block, location, ty),
                State::Holds { previous, location: held, value, is_store } => {
                    if let Some(offset) = held.offset_of(location) {
                        if self.type_of(value) == ty {
                            return Some(self.memory.add_source(Source::Value(value)));
                        }
                        if (is_direct || self.bits_of(value).is_some()) && self.can_reinterpret(value, ty) {
                            return Some(self.memory.add_source(Source::Part(value, offset)));
                        }
                    }
                    if is_store && self.alias_analysis().alias(&held, location) != Alias::No {
                        return None;
                    }
                    previous
                }
                State::Written { previous, inst } => {
                    if self.alias_analysis().mod_ref(inst, location).contains(ModRef::WRITE) {
                        let constant = self.constant_written_by(inst, location, ty)?;
                        return Some(self.memory.add_source(Source::Value(constant)));
                    }
                    previous
                }
            };
        }
        None
    }

    fn search_predecessors(&mut self, block: Block, location: &Location, ty: Type) -> Option<usize> {
        let key = (block, location.base, location.offset);
        if let Some(&(_, source)) = self.memory.searched.iter().find(|(searched, _)| *searched == key) {
            return Some(source);
        }
        let is_param = self.body[location.base].op == Op::Param && self.info(location.base).block == block;
        let mut sources = SmallVec::<[usize; 4]>::new();
        for index in 0..self.blocks.incoming(block).len() {
            let incoming = self.blocks.incoming(block)[index];
            let mut translated = *location;
            if is_param {
                let (base, offset) = strip_offsets(&self.body, self.argument_for(location.base, incoming)?);
                translated = Location { base, offset: offset.wrapping_add(location.offset), ..*location };
            }
            sources.push(self.search_from(self.memory.exits[incoming.from], &translated, ty, false)?);
        }
        let is_same = sources.iter().all(|&source| self.memory.sources[source] == self.memory.sources[sources[0]]);
        let source = if is_same {
            sources[0]
        } else if self.blocks.infos[block].params.len() < MAX_PARAMS && ty.is_numeric() {
            self.memory.add_source(Source::Join(block, sources))
        } else {
            return None;
        };
        self.memory.searched.push((key, source));
        Some(source)
    }

    fn materialize(&mut self, source: usize, ty: Type) -> Value {
        let value = match self.memory.sources[source].clone() {
            Source::Value(value) => return value,
            Source::Part(whole, offset) => self.reinterpret(whole, offset, ty),
            Source::Join(block, sources) => {
                let args: Values = sources.iter().map(|&source| self.materialize(source, ty)).collect();
                self.add_param(block, &args)
            }
        };
        self.memory.sources[source] = Source::Value(value);
        value
    }

    /// What a location holds after an instruction that writes it, if that is a constant.
    fn constant_written_by(&mut self, inst: Value, location: &Location, ty: Type) -> Option<Value> {
        let op = self.body[inst].op;
        if op == Op::Intrinsic(Intrinsic::LifetimeStart) {
            let is_same_object = lifetime_marker_address(&self.body, inst) == Some(location.base);
            return if is_same_object { Some(self.undefined(ty)) } else { None };
        }
        if !is_mem_intrinsic(op) || is_volatile_transfer(&self.body, inst) {
            return None;
        }
        let offset = Location::of_destination(&self.body, inst).offset_of(location)?;
        if is_memset(op) {
            return if self.bits_of(self.body.operands_of(inst)[1])? == 0 { Some(self.zero(ty)) } else { None };
        }
        let source = Location::of_source(&self.body, inst);
        self.load_constant(&Location { offset: source.offset.checked_add_unsigned(offset)?, ..source }, ty)
    }

    /// Whether both types are whole bytes that fit an integer register.
    fn can_reinterpret(&self, value: Value, ty: Type) -> bool {
        let fits = |ty: Type| {
            matches!(ty, Type::PTR | Type::FLOAT | Type::DOUBLE)
                || ty.is_scalar_int() && matches!(ty.bits(), 8 | 16 | 32 | 64)
        };
        fits(self.type_of(value)) && fits(ty)
    }

    /// What a load of `ty` gives, from this offset in memory that holds `whole`.
    fn reinterpret(&mut self, whole: Value, offset: u64, ty: Type) -> Value {
        let types = self.cx.types();
        let whole_type = self.type_of(whole);
        let (whole_bits, bits) = (types.total_bits(whole_type), types.total_bits(ty));
        let bits_before = 8 * offset as u32;
        let shift = if self.cx.layout().is_big_endian() { whole_bits - bits - bits_before } else { bits_before };
        let to_int = if whole_type.is_pointer() { Cast::PtrToInt } else { Cast::Bitcast };
        let number = self.cast(to_int, whole, Type::int(whole_bits));
        let shifted = self.binary_with(Binary::LShr, number, shift.into());
        let part = self.cast(Cast::Trunc, shifted, Type::int(bits));
        self.cast(if ty.is_pointer() { Cast::IntToPtr } else { Cast::Bitcast }, part, ty)
    }
}
