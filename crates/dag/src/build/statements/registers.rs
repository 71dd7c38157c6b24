//! Checks that the operands of a statement fit in the registers, which the allocator takes for granted, and picks
//! the registers that it cannot be left to pick.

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
    /// The type in each register, before the statement and after it.
    pub input: Option<Ty>,
    pub output: Option<Ty>,
    pub is_early: bool,
    /// The value of an input that other inputs may share a register with.
    pub shared: Option<Value>,
}

impl Request {
    pub fn input(allowed: Allowed, carrier: Ty) -> Self {
        Self { allowed, count: 1, input: Some(carrier), output: None, is_early: false, shared: None }
    }

    pub fn output(allowed: Allowed, carrier: Ty, is_early: bool) -> Self {
        Self { allowed, count: 1, input: None, output: Some(carrier), is_early, shared: None }
    }

    /// Whether it takes its registers as the statement starts, and as it ends.
    fn phases(&self) -> [bool; 2] {
        [self.input.is_some() || self.is_early, self.output.is_some()]
    }
}

/// For each request, the constraint of each of its registers.
pub(super) type Assignment = Vec<SmallVec<[Constraint; 2]>>;

pub(super) enum Conflict {
    /// Two operands name this register.
    Named(PReg),
    TooFew,
}

pub(super) struct Supply<'a> {
    pub isa: &'a Isa,
    /// The registers that are clobbered, or that the frame is known to need.
    pub barred: RegSet,
    /// Those that the frame may yet turn out to need.
    pub doubtful: RegSet,
}

/// The registers that are taken as the statement starts, and as it ends.
#[derive(Clone, Copy, Default)]
struct Taken([RegSet; 2]);

impl Taken {
    fn during(self, phases: [bool; 2]) -> RegSet {
        (0..2).filter(|&phase| phases[phase]).fold(RegSet::EMPTY, |all, phase| all | self.0[phase])
    }

    fn take(&mut self, phases: [bool; 2], registers: RegSet) {
        for phase in (0..2).filter(|&phase| phases[phase]) {
            self.0[phase] |= registers;
        }
    }
}

fn consecutive(first: PReg, count: u32) -> SmallVec<[PReg; 2]> {
    (0..count as u8).map(|index| PReg(first.0 + index)).collect()
}

impl Supply<'_> {
    pub fn assign(&self, requests: &mut [Request]) -> Result<Assignment, Conflict> {
        // An input that names the register of an early output keeps all others out of it already.
        for index in 0..requests.len() {
            let Request { allowed, count, .. } = requests[index];
            let is_named = matches!(allowed, Allowed::From(_) | Allowed::Pair(..));
            if is_named && requests.iter().any(|it| it.input.is_some() && (it.allowed, it.count) == (allowed, count)) {
                requests[index].is_early = false;
            }
        }
        let mut assignment = vec![SmallVec::new(); requests.len()];
        let mut taken = Taken::default();
        for (request, constraints) in requests.iter().zip(&mut assignment) {
            let registers = match request.allowed {
                Allowed::From(first) => consecutive(first, request.count),
                Allowed::Pair(first, second) => [first, second].into(),
                _ => continue,
            };
            let set = RegSet::of(&registers);
            if let Some(register) = (set & taken.during(request.phases())).iter().next() {
                return Err(Conflict::Named(register));
            }
            if !(set - self.isa.class(self.bank(registers[0])).members).is_empty() {
                return Err(Conflict::TooFew);
            }
            taken.take(request.phases(), set);
            *constraints = registers.into_iter().map(Constraint::Fixed).collect();
        }
        // The allocator keeps a value in its narrowest class everywhere, and may give that away to a wider one's.
        let is_awkward = |request: &Request| match request.allowed {
            Allowed::Class(class) => request.count > 1 || self.isa.class(class).bank != class,
            _ => true,
        };
        let mut partial = assignment.clone();
        if let Some(taken) = self.pick(requests, is_awkward, taken, &mut partial)
            && self.has_room(requests, &partial, taken)
        {
            for (request, constraints) in requests.iter().zip(&mut partial) {
                if let (Allowed::Class(class), true) = (request.allowed, constraints.is_empty()) {
                    constraints.push(Constraint::Class(class));
                }
            }
            return Ok(partial);
        }
        self.pick(requests, |_| true, taken, &mut assignment).ok_or(Conflict::TooFew)?;
        Ok(assignment)
    }

    fn bank(&self, register: PReg) -> Class {
        self.isa.classes.iter().find(|class| class.members.contains(register)).expect("it can be allocated").bank
    }

    /// Gives registers to the requests that have none yet and pass the test, those with the least choice first.
    fn pick(
        &self,
        requests: &[Request],
        is_wanted: impl Fn(&Request) -> bool,
        mut taken: Taken,
        assignment: &mut Assignment,
    ) -> Option<Taken> {
        let mut order: Vec<_> =
            (0..requests.len()).filter(|&index| assignment[index].is_empty() && is_wanted(&requests[index])).collect();
        order.sort_by_key(|&index| {
            let request = &requests[index];
            (request.allowed.first_registers(self.isa).len(), request.count == 1, request.phases() != [true; 2])
        });
        for index in order {
            let request = &requests[index];
            let allowed = request.allowed.first_registers(self.isa);
            let free = allowed - self.barred - taken.during(request.phases());
            let starts = self.isa.class(self.bank(allowed.iter().next()?)).order.iter();
            let starts = starts.filter(|first| request.count == 1 || first.0 % 2 == 0);
            // What is taken in the other phase is best, since nothing that needs both can have it.
            let registers = starts
                .map(|&first| consecutive(first, request.count))
                .filter(|registers| (RegSet::of(registers) - free).is_empty())
                .min_by_key(|registers| {
                    let set = RegSet::of(registers);
                    ((set & self.doubtful).len(), (set - taken.during([true; 2])).len())
                })?;
            taken.take(request.phases(), RegSet::of(&registers));
            assignment[index] = registers.into_iter().map(Constraint::Fixed).collect();
        }
        Some(taken)
    }

    /// Whether the allocator is sure to find registers for the requests that have none, in whatever order it tries.
    fn has_room(&self, requests: &[Request], assignment: &Assignment, taken: Taken) -> bool {
        let operands: u32 = requests.iter().map(|it| it.count * (1 + u32::from(it.phases() == [true; 2]))).sum();
        let unavailable = self.barred | self.doubtful | taken.during([true; 2]);
        let open = || requests.iter().zip(assignment).filter(|it| it.1.is_empty()).map(|it| it.0);
        let fits = |members: RegSet| {
            let own = || open().filter(|request| request.allowed.first_registers(self.isa) == members);
            // One that needs a register in both phases may find that inputs and outputs have not shared theirs.
            let needed = match own().any(|request| request.phases() == [true; 2]) {
                true => own().count(),
                false => own().filter(|it| it.phases()[0]).count().max(own().filter(|it| it.phases()[1]).count()),
            };
            needed <= (members - unavailable).len() as usize
        };
        operands <= MAX_TIED_POSITION && self.isa.classes.iter().all(|class| fits(class.members))
    }
}
