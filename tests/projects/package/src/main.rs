#[cfg(feature = "refused")]
mod refused;

mod own {
    #[inline(never)]
    pub fn number() -> u32 {
        20
    }
}

fn main() {
    #[cfg(feature = "refused")]
    assert!(refused::unwinds() && sample::refused::unwinds());
    let arguments = Vec::from_iter(std::env::args().skip(1));
    println!("{} {} {}", sample::edited::number() + own::number(), sample::steady::length(3), arguments.join(" "));
}
