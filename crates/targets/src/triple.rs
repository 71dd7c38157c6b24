//! Recognises the system that a target triple names.

/// Whether the parts of a triple after its architecture mean Linux with its usual ABI. Android, x32 and ILP32 do not.
pub(crate) fn is_linux(parts: &[&str]) -> bool {
    let parts: Vec<&str> = parts.iter().map(|part| without_version(part)).collect();
    match parts.iter().position(|&part| part == "linux") {
        // Whatever comes before the system is the vendor.
        Some(system) => {
            parts[system + 1..].iter().all(|&part| matches!(part, "" | "unknown" | "none" | "elf" | "gnu" | "musl"))
        }
        None => parts.iter().all(|&part| matches!(part, "" | "unknown" | "pc" | "gnu" | "musl")),
    }
}

/// Whether they mean no system at all, as `none-elf` does.
pub(crate) fn is_bare(parts: &[&str]) -> bool {
    parts.iter().any(|&part| matches!(part, "none" | "elf"))
        && parts.iter().all(|&part| matches!(part, "" | "unknown" | "pc" | "none" | "elf" | "softfloat"))
}

pub(crate) fn is_linux_or_bare(parts: &[&str]) -> bool {
    is_linux(parts) || is_bare(parts)
}

/// Whether they mean Linux with the GNU C library.
pub(crate) fn is_gnu_linux(parts: &[&str]) -> bool {
    is_linux(parts) && parts.iter().all(|part| without_version(part) != "musl")
}

fn without_version(part: &str) -> &str {
    part.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.')
}
