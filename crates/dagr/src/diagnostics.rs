//! Messages for faults in the input, and for faults in dagr.

use std::cell::RefCell;

use dagr_ir::Error;

/// `EX_SOFTWARE`. Status 1 is only ever for the user's input.
const INTERNAL_ERROR: i32 = 70;
/// How much of a long line is shown on each side of the caret, in bytes.
const CONTEXT: usize = 100;

thread_local! {
    /// The global that this thread is working on.
    static CURRENT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

pub fn set_current(name: &[u8]) {
    CURRENT.with_borrow_mut(|current| name.clone_into(current));
}

pub fn report_panics() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        match CURRENT.with_borrow(|name| printable(name)) {
            name if name.is_empty() => eprintln!("dagr: internal error"),
            name => eprintln!("dagr: internal error while compiling @{name}"),
        }
        usual(panic);
        std::process::exit(INTERNAL_ERROR);
    }));
}

/// Text from the input must not be able to drive the terminal.
fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(|character: char| character.is_control() && character != '\t', "\u{fffd}")
}

/// `file:line:column: error: cause`, then the line and a caret. Bitcode has no lines.
pub fn render(file: &str, text: &[u8], error: &Error) -> String {
    if dagr_ir::is_bitcode(text) {
        return format!("{file}: error: {}", printable(error.message().as_bytes()));
    }
    let (before, after) = text.split_at(error.offset().min(text.len()));
    let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
    let before = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    let before = before.strip_prefix("\u{feff}".as_bytes()).unwrap_or(before);
    let after = after.split(|byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
    let (left, right) =
        (printable(&before[before.len().saturating_sub(CONTEXT)..]), printable(&after[..after.len().min(CONTEXT)]));
    let indent = left.replace(|character| character != '\t', " ");
    format!(
        "{file}:{line}:{}: error: {}\n{left}{right}\n{indent}^",
        before.len() + 1,
        printable(error.message().as_bytes())
    )
}
