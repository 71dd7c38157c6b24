//! Vector types, and random shuffle masks for them.

use fastrand::Rng;

#[derive(Clone, Copy)]
pub struct Shape {
    pub lane: &'static str,
    pub count: u32,
}

impl Shape {
    /// The name of the vector that has as many lanes as this one, but of another type.
    pub fn with_lane(self, lane: &str) -> String {
        format!("<{} x {lane}>", self.count)
    }

    pub fn name(self) -> String {
        self.with_lane(self.lane)
    }
}

pub fn is_float(lane: &str) -> bool {
    !lane.starts_with('i')
}

pub fn bits_of(lane: &str) -> u32 {
    match lane {
        "float" => 32,
        "double" => 64,
        _ => lane[1..].parse().expect("it is an integer type"),
    }
}

/// The shapes of the widest register and of its half, a random power of two, and a random length.
pub fn draw_shapes(rng: &mut Rng, lane: &'static str, widest_bits: u32) -> [Shape; 4] {
    let per_register = 128 / bits_of(lane);
    let widest = widest_bits / bits_of(lane);
    let power_of_two = 2 << rng.u32(..=per_register.ilog2() + 1);
    let any = rng.u32(2..4 * per_register);
    [widest / 2, widest, power_of_two, any].map(|count| Shape { lane, count })
}

/// Draws one of the kinds of shuffle that programs have, or an arbitrary one. Many move groups of lanes as a whole.
pub fn draw_shuffle_mask(rng: &mut Rng, count: u32) -> Vec<u32> {
    let kind = rng.u8(..10);
    let group_size = 1 << rng.u32(..4);
    let offset = rng.u32(..2 * count);
    let random: Vec<_> = (0..count).map(|_| rng.u32(..2 * count)).collect();
    let source = |lane: u32| {
        let group = lane / group_size;
        let within_group = lane % group_size;
        match kind {
            // A splat.
            0 => offset,
            // A slide across both operands.
            1 => lane + offset,
            // A stride, as in deinterleaving.
            2 => lane * (1 + group_size % 7) + offset % 2,
            // An interleaving of the low or of the high halves.
            3 => group / 2 * group_size + within_group + group % 2 * count + offset % 2 * (count / 2),
            // A butterfly, which includes the reversals.
            4 => lane ^ (offset % count),
            // A blend.
            5 => lane + random[group as usize] % 2 * count,
            // The same permutation of each four groups.
            6 => (group / 4 * 4 + random[(group % 4 % count) as usize] % 4) * group_size + within_group,
            _ => random[group as usize] / group_size * group_size + within_group,
        }
    };
    (0..count).map(|lane| source(lane) % (2 * count)).collect()
}
