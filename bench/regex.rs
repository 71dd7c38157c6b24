use std::collections::BTreeMap;

fn main() {
    let rounds: u32 = std::env::args().nth(1).and_then(|it| it.parse().ok()).expect("a number of rounds");
    let line =
        |number: u64| format!("user{}@host{}.example {:x} größe={number}\n", number % 97, number % 13, number.pow(3));
    let text: String = (0..5000).map(line).collect();
    for _ in 0..rounds {
        let mut counts = BTreeMap::new();
        for pattern in [r"(\w+)@\w+\.example", r"(?i)GRÖßE=(\d*7)\b", r"\s([a-f]{2,})\d"] {
            for found in regex::Regex::new(pattern).expect("it is valid").captures_iter(&text) {
                *counts.entry(found[1].to_owned()).or_insert(0) += 1;
            }
        }
        println!("{} {}", counts.len(), counts.values().sum::<u32>());
    }
}
