//! What `-time-passes`, `-stats` and `-rewrite-limit` print.

use std::time::{Duration, Instant};

use dagr_dag::Rewrites;
use dagr_dag::tables::Tables;

use crate::Inspection;
use crate::pipeline::Phase;

/// Charges the time since its last lap to a phase. When it is off, it never reads the clock.
pub struct Stopwatch {
    last: Option<Instant>,
    times: [Duration; Phase::ALL.len()],
    /// Of the IR.
    pub instructions: usize,
}

impl Stopwatch {
    pub fn start(is_on: bool) -> Self {
        Self { last: is_on.then(Instant::now), times: Default::default(), instructions: 0 }
    }

    pub fn lap(&mut self, phase: Phase) {
        if let Some(last) = &mut self.last {
            let now = Instant::now();
            self.times[phase as usize] += now - std::mem::replace(last, now);
        }
    }
}

/// The sum over all threads.
pub struct Report {
    rule_names: &'static [&'static str],
    stopwatch: Stopwatch,
    counts: Vec<u64>,
    last_rule: Option<usize>,
    allowed: u64,
}

impl Report {
    pub fn new(tables: &Tables, inspection: &Inspection) -> Self {
        Self {
            rule_names: tables.rule_names,
            stopwatch: Stopwatch::start(inspection.time_passes),
            counts: vec![0; tables.rule_names.len()],
            last_rule: None,
            allowed: 0,
        }
    }

    /// Takes what a worker measured. The time until now is not counted again.
    pub fn add(&mut self, stopwatch: &Stopwatch, rewrites: &Rewrites) {
        self.stopwatch.times.iter_mut().zip(stopwatch.times).for_each(|(total, time)| *total += time);
        self.stopwatch.instructions += stopwatch.instructions;
        self.stopwatch.last = self.stopwatch.last.map(|_| Instant::now());
        self.counts.iter_mut().zip(&rewrites.counts).for_each(|(total, count)| *total += count);
        (self.last_rule, self.allowed) = (rewrites.last, rewrites.allowed);
    }

    pub fn print(mut self, options: &Inspection) {
        self.stopwatch.lap(Phase::Write);
        if options.time_passes {
            let Stopwatch { times, instructions, .. } = self.stopwatch;
            options.say(&format!("{:<10}{:>10}  µs for each of {instructions} IR instructions", "phase", "ms"));
            for (name, time) in
                Phase::ALL.map(Phase::name).into_iter().zip(times).chain([("total".into(), times.iter().sum())])
            {
                let (total, each) = (time.as_secs_f64() * 1e3, time.as_secs_f64() * 1e6 / instructions.max(1) as f64);
                options.say(&format!("{name:<10}{total:>10.2}{each:>8.3}"));
            }
        }
        if options.stats {
            let mut fired: Vec<_> = self.counts.iter().zip(self.rule_names).filter(|(count, _)| **count > 0).collect();
            fired.sort_by_key(|(count, _)| std::cmp::Reverse(**count));
            fired.iter().for_each(|(count, name)| options.say(&format!("{count:>10} {name}")));
        }
        if let Some(limit) = options.rewrite_limit {
            let last = self.last_rule.map_or("none", |rule| self.rule_names[rule]);
            options.say(&format!("{} rewrites were made, and the last was: {last}", limit - self.allowed));
        }
    }
}
