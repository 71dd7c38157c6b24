//! Measures dagr's JIT: how soon its code runs, how fast that is, and what many modules cost.

#![expect(unsafe_code, reason = "it calls the code that it makes")]

mod kernels;
mod language;
mod latency;
mod scale;

fn main() -> anyhow::Result<()> {
    for print_table in [latency::print_table, kernels::print_table, scale::print_table] {
        print_table()?;
        println!();
    }
    Ok(())
}
