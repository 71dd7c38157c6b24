//! In an incremental build, each module is a codegen unit.

pub mod edited {
    #[inline(never)]
    pub fn number() -> u32 {
        100
    }
}

pub mod steady {
    /// ```
    /// assert_eq!(sample::steady::length(3), 5);
    /// ```
    #[inline(never)]
    pub fn length(count: usize) -> usize {
        Vec::from_iter((0..count).map(|number| number.to_string())).join(",").len()
    }
}

#[cfg(feature = "refused")]
pub mod refused;
