//! The libFuzzer target that mutates textual IR, mostly a word at a time.

#![no_main]

use fastrand::Rng;

/// The words of each line can stand for each other, and leave a module that is often still valid.
const KINDS: &str = "\
    i1 i2 i7 i8 i16 i24 i32 i64 i65 i128 i129 i512 half bfloat float double fp128 x86_fp80 ppc_fp128 ptr void {} token
    0 1 2 3 4 7 8 15 16 31 32 63 64 65 127 128 255 256 4095 4096 32768 65536 2147483647 2147483648 4294967296 -1 -128 \
        9223372036854775807 -9223372036854775808 poison undef zeroinitializer null
    add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem
    trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint inttoptr bitcast addrspacecast
    eq ne ult ule ugt uge slt sle sgt sge oeq one olt ord ueq une uno
    private internal weak linkonce_odr common appending extern_weak external available_externally hidden thread_local
    ccc fastcc coldcc tailcc ghccc preserve_mostcc preserve_allcc preserve_nonecc win64cc dso_local
    noundef signext zeroext inreg nest returned byval(i128) sret(i8) nonnull
    nounwind naked optsize minsize optnone noreturn returns_twice sspreq strictfp noredzone alignstack(64) uwtable
    tail musttail notail volatile atomic nsw nuw exact fast inbounds";

libfuzzer_sys::fuzz_target!(init: dagr_fuzz::hide_assembler(), |input: &[u8]| dagr_fuzz::compile(input));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = Rng::with_seed(seed.into());
    if rng.u8(..4) != 0
        && let Some(changed) = change_word(&data[..size], &mut rng)
        && changed.len() <= max_size
    {
        data[..changed.len()].copy_from_slice(&changed);
        return changed.len();
    }
    libfuzzer_sys::fuzzer_mutate(data, size, max_size)
});

/// Replaces a word, once or everywhere, by one of its kind, or by another of the text that starts as it does.
fn change_word(text: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"%@!#_.-".contains(byte);
    let mut words: Vec<&[u8]> = text.chunk_by(|a, b| is_in_word(a) && is_in_word(b)).collect();
    let at = rng.choice(Vec::from_iter((0..words.len()).filter(|&at| is_in_word(&words[at][0]))))?;
    let old = words[at];
    let is_everywhere = rng.bool();
    let mut kinds = KINDS.lines().map(|line| Vec::from_iter(line.split_whitespace().map(str::as_bytes)));
    let kind = kinds.find(|kind| kind.contains(&old) || old[0].is_ascii_digit() && kind[0] == b"0");
    let new = rng.choice(kind.unwrap_or_else(|| words.iter().copied().filter(|word| word[0] == old[0]).collect()))?;
    for (index, word) in words.iter_mut().enumerate() {
        if index == at || is_everywhere && *word == old {
            *word = new;
        }
    }
    Some(words.concat())
}
