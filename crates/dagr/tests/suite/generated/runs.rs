//! Test inputs with their expected results, drawn by rejection sampling so that the runs have defined behaviour.

use dagr_ir::DataLayout;
use fastrand::Rng;

/// As in `tests/support/checks.c`.
pub const BUFFER_BYTES: usize = 160;
pub type Buffer = [u8; BUFFER_BYTES];

/// How many more inputs may be drawn for each run that is wanted.
const REDRAWS_PER_RUN: usize = 30;

/// How often a function is generated again, with other constants, if its first version cannot be tested.
const RETRIES: usize = 30;

pub fn random_buffer(rng: &mut Rng) -> Buffer {
    std::array::from_fn(|_| rng.u8(..))
}

/// Writes the low `bits` bits of a value, in whole bytes.
pub fn put(layout: DataLayout, buffer: &mut Buffer, offset: usize, value: u128, bits: u32) {
    let size = bits.div_ceil(8) as usize;
    let field = &mut buffer[offset..offset + size];
    field.copy_from_slice(&value.to_le_bytes()[..size]);
    if layout.is_big_endian() {
        field.reverse();
    }
}

/// The buffer before and after one call of a function.
pub struct Run {
    pub before: Buffer,
    pub after: Buffer,
}

/// The runs of one function.
pub struct Runs {
    pub wanted: usize,
    pub defined: Vec<Run>,
}

impl Runs {
    /// Calls `draw`, which gives `None` for undefined behaviour, until `wanted` runs are defined or that seems
    /// hopeless.
    ///
    /// The redraws use a copy of the generator, so that what the oracle says does not change the functions that follow.
    pub fn draw(rng: &mut Rng, wanted: usize, mut draw: impl FnMut(&mut Rng) -> Option<Run>) -> Self {
        let mut defined: Vec<_> = (0..wanted).filter_map(|_| draw(rng)).collect();
        let missing = wanted - defined.len();
        let mut spare = rng.clone();
        defined.extend((0..wanted * REDRAWS_PER_RUN).filter_map(|_| draw(&mut spare)).take(missing));
        Self { wanted, defined }
    }

    pub fn are_mostly_defined(&self) -> bool {
        2 * self.defined.len() > self.wanted
    }
}

/// Calls `generate` until `is_usable` accepts what it gives, or else returns the last attempt. As with the redraws of
/// inputs, only the first attempt advances `rng`.
pub fn retry<T>(rng: &mut Rng, mut generate: impl FnMut(&mut Rng) -> T, is_usable: impl Fn(&T) -> bool) -> T {
    let mut attempt = generate(rng);
    let mut spare = rng.clone();
    for _ in 0..RETRIES {
        if is_usable(&attempt) {
            break;
        }
        attempt = generate(&mut spare);
    }
    attempt
}
