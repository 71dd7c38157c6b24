#[inline(never)]
pub fn sum(limit: Option<u32>) -> u32 {
    (1..=limit.expect("there is a limit")).sum()
}

#[cfg(test)]
mod tests {
    #[test]
    #[should_panic(expected = "there is a limit")]
    fn a_panic_unwinds() {
        super::sum(None);
    }
}
