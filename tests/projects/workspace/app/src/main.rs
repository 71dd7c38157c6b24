fn main() {
    let limit = match std::env::args().len() {
        1 => Some(100),
        _ => None,
    };
    // A test knows the number of the next line.
    let sum = numbers::sum(limit);
    println!("sum {sum}, built {}, macro {}", env!("BUILT"), macros::count!(a b c));
}
