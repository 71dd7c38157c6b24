//! Checks that the operands of inline assembly fit in the registers, which the register allocator takes for granted,
//! and picks the registers that it cannot be left to pick.

use dagr_machine::{Class, Constraint, Isa, PReg, RegSet};
use smallvec::SmallVec;

use crate::{Ty, Value};

/// The allocator tracks tied operands in the bits of a word.
const MAX_TIED_POSITION: u32 = 60;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Allowed {
    Class(Class),
    Among(RegSet),
    /// This register, and for further words those after it.
    From(PReg),
    Pair(PReg, PReg),
}

impl Allowed {
    /// Where the first word may be.
    pub fn first_registers(self, isa: &Isa) -> RegSet {
        match self {
            Self::Class(class) => isa.class(class).members,
            Self::Among(registers) => registers,
            Self::From(first) | Self::Pair(first, _) => RegSet::of(&[first]),
        }
    }
}

/// Asks for the registers of an input, of an output, or of both if they are tied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Request {
    pub allowed: Allowed,
    /// Several registers are consecutive, and start at an even one unless they are named.
    pub count: u32,
    /// The type in each register, before the assembly and after it.
    pub input: Option<Ty>,
    pub output: Option<Ty>,
    pub is_early_clobber: bool,
    /// The value of an input that other inputs may share a register with.
    pub shared_value: Option<Value>,
}

impl Request {
    pub fn input(allowed: Allowed, ty: Ty) -> Self {
        Self { allowed, count: 1, input: Some(ty), output: None, is_early_clobber: false, shared_value: None }
    }

    pub fn output(allowed: Allowed, ty: Ty, is_early_clobber: bool) -> Self {
        Self { allowed, count: 1, input: None, output: Some(ty), is_early_clobber, shared_value: None }
    }

    fn is_live_at_start(&self) -> bool {
        self.input.is_some() || self.is_early_clobber
    }

    fn is_live_at_end(&self) -> bool {
        self.output.is_some()
    }

    fn is_live_throughout(&self) -> bool {
        self.is_live_at_start() && self.is_live_at_end()
    }

    /// The registers, if the constraint names them.
    fn named_registers(&self) -> Option<Registers> {
        match self.allowed {
            Allowed::From(first) => Some(consecutive(first, self.count)),
            Allowed::Pair(first, second) => Some([first, second].into()),
            Allowed::Class(_) | Allowed::Among(_) => None,
        }
    }
}

type Registers = SmallVec<[PReg; 2]>;

fn consecutive(first: PReg, count: u32) -> Registers {
    (0..count as u8).map(|index| PReg(first.0 + index)).collect()
}

/// For each request, the allocator's constraint for each of its registers.
pub(super) type Assignment = Vec<SmallVec<[Constraint; 2]>>;

pub(super) enum Conflict {
    /// Two operands name this register.
    SameRegister(PReg),
    OutOfRegisters,
}

/// An assignment in progress. A request that has no registers yet has no constraints.
#[derive(Clone)]
struct PartialAssignment {
    constraints: Assignment,
    taken_at_start: RegSet,
    taken_at_end: RegSet,
}

impl PartialAssignment {
    fn is_open(&self, index: usize) -> bool {
        self.constraints[index].is_empty()
    }

    fn taken(&self) -> RegSet {
        self.taken_at_start | self.taken_at_end
    }

    /// The registers that are taken while a request is live.
    fn interference(&self, request: &Request) -> RegSet {
        let at_start = if request.is_live_at_start() { self.taken_at_start } else { RegSet::EMPTY };
        let at_end = if request.is_live_at_end() { self.taken_at_end } else { RegSet::EMPTY };
        at_start | at_end
    }

    fn fix(&mut self, index: usize, request: &Request, registers: Registers) {
        if request.is_live_at_start() {
            self.taken_at_start |= RegSet::of(&registers);
        }
        if request.is_live_at_end() {
            self.taken_at_end |= RegSet::of(&registers);
        }
        self.constraints[index] = registers.into_iter().map(Constraint::Fixed).collect();
    }
}

pub(super) struct RegisterPool<'a> {
    pub isa: &'a Isa,
    /// The registers that are clobbered, or that the frame is known to need.
    pub unavailable: RegSet,
    /// Those that the frame may yet turn out to need.
    pub maybe_reserved: RegSet,
}

impl RegisterPool<'_> {
    /// Leaves as much as possible to the allocator, and picks all the registers itself only if they are short.
    pub fn assign(&self, requests: &mut [Request]) -> Result<Assignment, Conflict> {
        drop_needless_early_clobbers(requests);
        let named = self.assign_named(requests)?;
        if let Some(mut partial) = self.pick(requests, named.clone(), |request| self.is_beyond_allocator(request))
            && self.has_room(requests, &partial)
        {
            for (request, constraints) in requests.iter().zip(&mut partial.constraints) {
                if let Allowed::Class(class) = request.allowed
                    && constraints.is_empty()
                {
                    constraints.push(Constraint::Class(class));
                }
            }
            return Ok(partial.constraints);
        }
        let complete = self.pick(requests, named, |_| true).ok_or(Conflict::OutOfRegisters)?;
        Ok(complete.constraints)
    }

    fn assign_named(&self, requests: &[Request]) -> Result<PartialAssignment, Conflict> {
        let mut assignment = PartialAssignment {
            constraints: vec![SmallVec::new(); requests.len()],
            taken_at_start: RegSet::EMPTY,
            taken_at_end: RegSet::EMPTY,
        };
        for (index, request) in requests.iter().enumerate() {
            let Some(registers) = request.named_registers() else { continue };
            let set = RegSet::of(&registers);
            if let Some(register) = (set & assignment.interference(request)).iter().next() {
                return Err(Conflict::SameRegister(register));
            }
            if !(set - self.isa.class(self.bank_of(registers[0])).members).is_empty() {
                return Err(Conflict::OutOfRegisters);
            }
            assignment.fix(index, request, registers);
        }
        Ok(assignment)
    }

    /// The allocator takes only one register of a whole bank. It would keep a value in its narrowest class everywhere,
    /// and may give that class away to the values of a wider one.
    fn is_beyond_allocator(&self, request: &Request) -> bool {
        match request.allowed {
            Allowed::Class(class) => request.count > 1 || self.isa.class(class).bank != class,
            _ => true,
        }
    }

    fn bank_of(&self, register: PReg) -> Class {
        self.isa.classes.iter().find(|class| class.members.contains(register)).expect("it can be allocated").bank
    }

    /// Gives registers to the open requests that pass the test, those with the least choice first.
    fn pick(
        &self,
        requests: &[Request],
        mut assignment: PartialAssignment,
        is_wanted: impl Fn(&Request) -> bool,
    ) -> Option<PartialAssignment> {
        let mut order: Vec<_> =
            (0..requests.len()).filter(|&index| assignment.is_open(index) && is_wanted(&requests[index])).collect();
        order.sort_by_key(|&index| {
            let request = &requests[index];
            (request.allowed.first_registers(self.isa).len(), request.count == 1, !request.is_live_throughout())
        });
        for index in order {
            let registers = self.best_registers(&requests[index], &assignment)?;
            assignment.fix(index, &requests[index], registers);
        }
        Some(assignment)
    }

    fn best_registers(&self, request: &Request, assignment: &PartialAssignment) -> Option<Registers> {
        let allowed = request.allowed.first_registers(self.isa);
        let free = allowed - self.unavailable - assignment.interference(request);
        let allocation_order = self.isa.class(self.bank_of(allowed.iter().next()?)).order;
        // A register that is taken at the other end is best, since nothing that is live throughout can have it.
        let cost = |registers: &Registers| {
            let set = RegSet::of(registers);
            ((set & self.maybe_reserved).len(), (set - assignment.taken()).len())
        };
        allocation_order
            .iter()
            .filter(|first| request.count == 1 || first.0 % 2 == 0)
            .map(|&first| consecutive(first, request.count))
            .filter(|registers| (RegSet::of(registers) - free).is_empty())
            .min_by_key(cost)
    }

    /// Whether the allocator is sure to find registers for the open requests, in whatever order it tries.
    fn has_room(&self, requests: &[Request], assignment: &PartialAssignment) -> bool {
        let operand_count =
            |request: &Request| if request.is_live_throughout() { 2 * request.count } else { request.count };
        if requests.iter().map(operand_count).sum::<u32>() > MAX_TIED_POSITION {
            return false;
        }
        let unavailable = self.unavailable | self.maybe_reserved | assignment.taken();
        self.isa.classes.iter().all(|class| {
            self.registers_needed(requests, assignment, class.members) <= (class.members - unavailable).len() as usize
        })
    }

    /// How many registers of a class its open requests may need.
    fn registers_needed(&self, requests: &[Request], assignment: &PartialAssignment, members: RegSet) -> usize {
        let open = (0..requests.len()).filter(|&index| assignment.is_open(index)).map(|index| &requests[index]);
        let in_class = open.filter(|request| request.allowed.first_registers(self.isa) == members);
        // One that is live throughout may find that inputs and outputs have not shared their registers.
        if in_class.clone().any(Request::is_live_throughout) {
            return in_class.count();
        }
        let at_start = in_class.clone().filter(|request| request.is_live_at_start()).count();
        let at_end = in_class.filter(|request| request.is_live_at_end()).count();
        at_start.max(at_end)
    }
}

/// An input that names the register of an early-clobber output keeps all others out of it already.
fn drop_needless_early_clobbers(requests: &mut [Request]) {
    for index in 0..requests.len() {
        let Request { allowed, count, .. } = requests[index];
        let is_named = matches!(allowed, Allowed::From(_) | Allowed::Pair(..));
        let is_input_there =
            |other: &Request| other.input.is_some() && other.allowed == allowed && other.count == count;
        if is_named && requests.iter().any(is_input_there) {
            requests[index].is_early_clobber = false;
        }
    }
}
