fn main() {
    println!("cargo::rustc-env=BUILT={}", 3 + 4);
}
