//! A conversation with the REPL.

use std::io::Write;
use std::process::{Command, Stdio};

const SESSION: [(&str, &str); 17] = [
    ("1 + 2 * -3", "= -5\n"),
    ("fn gcd(a, b) if b == 0 { a } else { gcd(b, a % b) }", ""),
    ("n = 3; while n < 6 { print(gcd(n, 6)); n = n + 1 }; n", "3\n2\n1\n= 6\n"),
    ("fn lcm(a, b) a / gcd(a, b) * b  # across modules", ""),
    ("lcm(0, 0)", "error: the division has no result\n"),
    ("fn gcd(a, b) 1", ""),
    ("lcm(4, 6) * 10 + gcd(4, 6)", "= 241\n"),
    ("lcm(1)", "error: the function `lcm/1` is called, and not defined\n"),
    ("fn even(n) if n == 0 { 1 } else { odd(n - 1) }", ""),
    ("fn odd(n) if n == 0 { 0 } else { even(n - 1) }", ""),
    ("even(10) * 10 + even(7)", "= 10\n"),
    ("fn odd(n) unknown  # it is not compiled yet", ""),
    ("even(0)", "= 1\n"),
    ("even(1)", "error: `unknown` has no value\n"),
    ("if 0 { x = 1 }; x", "error: `x` has no value\n"),
    ("(1", "error: expected `)`\n"),
    ("", ""),
];

#[test]
fn each_line_is_answered() -> std::io::Result<()> {
    let mut child = Command::new(env!("CARGO_BIN_EXE_abacus")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    child.stdin.take().expect("it is piped").write_all(SESSION.map(|it| it.0).join("\n").as_bytes())?;
    assert_eq!(String::from_utf8_lossy(&child.wait_with_output()?.stdout), SESSION.map(|it| it.1).concat());
    Ok(())
}
