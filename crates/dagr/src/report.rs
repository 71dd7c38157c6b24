//! What `-time-passes`, `-stats` and `-rewrite-limit` print.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use dagr_dag::Rewrites;
use dagr_dag::tables::Tables;
use dagr_optimize::Timings;

use crate::Inspection;
use crate::pipeline::PASSES;
use crate::stopwatch::Stopwatch;

/// The measurements of all threads, added up.
pub struct Report<'a> {
    inspection: &'a Inspection,
    rule_names: Vec<&'static str>,
    pass_times: [Duration; PASSES.len()],
    instructions: usize,
    optimizer: Option<&'a Timings>,
    /// When the last worker was added. From then on, the time goes to writing the file.
    write_start: Option<Instant>,
    rule_counts: Vec<u64>,
    last_rule: Option<usize>,
    rewrites_left: u64,
}

impl<'a> Report<'a> {
    pub fn new(tables: &Tables, inspection: &'a Inspection, optimizer: Option<&'a Timings>) -> Self {
        let names_rules = inspection.stats || inspection.rewrite_limit.is_some();
        let rule_names = if names_rules { Rewrites::names(tables).collect() } else { Vec::new() };
        Self {
            inspection,
            rule_counts: vec![0; rule_names.len()],
            rule_names,
            pass_times: [Duration::ZERO; PASSES.len()],
            instructions: optimizer.map_or(0, |timings| timings.instructions),
            optimizer,
            write_start: None,
            last_rule: None,
            rewrites_left: 0,
        }
    }

    /// Adds what one worker has measured.
    pub fn add(&mut self, stopwatch: &Stopwatch, rewrites: &Rewrites) {
        for (total, time) in self.pass_times.iter_mut().zip(&stopwatch.times) {
            *total += *time;
        }
        self.instructions += stopwatch.instructions;
        self.write_start = self.inspection.time_passes.then(Instant::now);
        for (total, count) in self.rule_counts.iter_mut().zip(&rewrites.counts) {
            *total += count;
        }
        self.last_rule = rewrites.last;
        self.rewrites_left = rewrites.allowed;
    }

    pub fn print(&self) {
        if self.inspection.time_passes {
            self.print_times();
        }
        if self.inspection.stats {
            self.print_rule_counts();
        }
        if let Some(limit) = self.inspection.rewrite_limit {
            let made = limit - self.rewrites_left;
            let last = self.last_rule.map_or("none", |rule| self.rule_names[rule]);
            self.inspection.say(&format!("{made} rewrites were made, and the last was: {last}"));
        }
    }

    /// Prints a table of the phases, and then one of the passes.
    fn print_times(&self) {
        let write_time = self.write_start.map_or(Duration::ZERO, |start| start.elapsed());
        let passes: Vec<_> = PASSES.iter().zip(self.pass_times).collect();
        let instructions = self.instructions;
        self.inspection.say(&format!("{:<10}{:>10}  µs for each of {instructions} IR instructions", "phase", "ms"));
        let optimizer_passes = self.optimizer.map_or(&[][..], |timings| &timings.passes);
        let optimizer_time: Duration = optimizer_passes.iter().map(|(_, time)| time).sum();
        if self.optimizer.is_some() {
            self.print_time("optimize", optimizer_time);
        }
        for group in passes.chunk_by(|(first, _), (second, _)| first.phase == second.phase) {
            let (first, _) = group[0];
            self.print_time(&first.phase.name(), group.iter().map(|(_, time)| time).sum());
        }
        self.print_time("write", write_time);
        self.print_time("total", optimizer_time + self.pass_times.iter().sum::<Duration>() + write_time);

        self.inspection.say(&format!("\n  {:<10}{:<20}{:>10}{:>8}", "phase", "pass", "ms", "µs"));
        for &(name, time) in optimizer_passes {
            self.print_time(&format!("  {:<10}{name:<20}", "optimize"), time);
        }
        for (pass, time) in passes {
            self.print_time(&format!("  {:<10}{:<20}", pass.phase.name(), pass.name), time);
        }
    }

    fn print_time(&self, label: &str, time: Duration) {
        let milliseconds = time.as_secs_f64() * 1e3;
        let microseconds_each = time.as_secs_f64() * 1e6 / self.instructions.max(1) as f64;
        self.inspection.say(&format!("{label:<10}{milliseconds:>10.2} {microseconds_each:>7.3}"));
    }

    fn print_rule_counts(&self) {
        let mut fired: Vec<_> =
            self.rule_counts.iter().zip(&self.rule_names).filter(|(count, _)| **count > 0).collect();
        fired.sort_by_key(|(count, _)| Reverse(**count));
        for (count, name) in fired {
            self.inspection.say(&format!("{count:>10} {name}"));
        }
    }
}
