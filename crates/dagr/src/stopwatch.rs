//! Measures the passes of one thread, for `-time-passes`.

use std::time::{Duration, Instant};

/// Charges the time since its last lap to a pass. When it is off, it never reads the clock.
#[derive(Clone)]
pub struct Stopwatch {
    last_lap: Option<Instant>,
    /// By the index of the pass. Passes beyond the end have taken no time.
    pub times: Vec<Duration>,
    /// The number of IR instructions that have been read.
    pub instructions: usize,
}

impl Stopwatch {
    pub fn start(is_on: bool) -> Self {
        Self { last_lap: is_on.then(Instant::now), times: Vec::new(), instructions: 0 }
    }

    #[inline]
    pub fn lap(&mut self, pass: usize) {
        if let Some(last_lap) = self.last_lap {
            self.charge(pass, last_lap);
        }
    }

    #[cold]
    fn charge(&mut self, pass: usize, since: Instant) {
        let now = Instant::now();
        if self.times.len() <= pass {
            self.times.resize(pass + 1, Duration::ZERO);
        }
        self.times[pass] += now - since;
        self.last_lap = Some(now);
    }
}
