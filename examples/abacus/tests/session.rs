//! A conversation with the REPL.

use std::io::Write;
use std::process::{Command, Stdio};

const SESSION: [(&str, &str); 11] = [
    ("1 + 2 * -3", "= -5\n"),
    ("fn gcd(a, b) if b == 0 { a } else { gcd(b, a % b) }", ""),
    ("n = 3; while n < 6 { print(gcd(n, 6)); n = n + 1 }; n", "3\n2\n1\n= 6\n"),
    ("fn lcm(a, b) a / gcd(a, b) * b  # across modules", ""),
    ("lcm(0, 0)", "error: the division has no result\n"),
    ("fn gcd(a, b) 1", ""),
    ("lcm(4, 6) * 10 + gcd(4, 6)", "= 121\n"),
    ("lcm(1)", "error: the symbol `lcm/1` is not defined\n"),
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
