//! Splits the intrinsics of AVX-512 that move nothing from one half of a vector to the other, so that AVX2 can do them.
//! Libraries have these beside their other versions, and choose when they run.

pub(super) fn intrinsic_on_half(name: &str) -> Option<String> {
    let stem = name.strip_prefix("x86.")?.strip_suffix(".512")?;
    let operation = stem.strip_prefix("avx512.").unwrap_or(stem);
    Some(match operation.split('.').next()? {
        "pclmulqdq" | "aesni" => format!("x86.{operation}.256"),
        "vpermilvar" => format!("x86.avx.{operation}.256"),
        "psllv" | "psrlv" | "psrav" => format!("x86.avx2.{operation}.256"),
        "pmaddw" => "x86.avx2.pmadd.wd".into(),
        "pmaddubs" => "x86.avx2.pmadd.ub.sw".into(),
        "packssdw" | "packsswb" | "packusdw" | "packuswb" | "pavg" | "pmul" | "pmulh" | "pmulhu" | "psad" | "pshuf"
        | "psll" | "pslli" | "psra" | "psrai" | "psrl" | "psrli" => format!("x86.avx2.{operation}"),
        _ => return None,
    })
}
