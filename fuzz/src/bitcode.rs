//! The libFuzzer target that mutates bitcode.

#![no_main]

libfuzzer_sys::fuzz_target!(init: dagr_fuzz::hide_assembler(), |input: &[u8]| dagr_fuzz::compile(input));

// Fields are not aligned to bytes, so a change of length spoils all that follows. Most mutations only flip bits.
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    if size == 0 || rng.u8(..4) == 0 {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }
    let at = rng.usize(..size);
    data[at] ^= if rng.bool() { 1 << rng.u8(..8) } else { rng.u8(..) };
    size
});
