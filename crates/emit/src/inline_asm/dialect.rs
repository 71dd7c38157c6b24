//! The assembly dialect: a target's share in respelling what GNU `as` would read otherwise than LLVM does.

/// One is made for each module, and sees all its inline assembly in order.
pub trait AsmDialect {
    /// Whether `#` starts a comment after the start of a statement too.
    fn has_trailing_hash_comments(&self) -> bool {
        true
    }

    /// Starts a template that the IR marks `inteldialect`.
    fn begin_intel(&mut self, _out: &mut Vec<u8>) {}

    /// Appends one statement, which has no labels and no comments.
    fn statement(&mut self, text: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(text);
    }

    /// Ends a template, and goes back to the syntax of compiled code.
    fn end(&mut self, _out: &mut Vec<u8>) {}

    /// Whether [`Self::for_local_symbol`] ever has an answer.
    fn respells_compiled_code(&self) -> bool {
        false
    }

    /// For a line of compiled code that is wrong if its symbol is local: that symbol, and an instruction that is right
    /// in any case. The user's text may define the symbol, and so make it local.
    fn for_local_symbol<'t>(&self, _line: &'t str) -> Option<(&'t str, String)> {
        None
    }
}

struct Plain;

impl AsmDialect for Plain {}

/// For a target whose instructions both assemblers read alike.
pub fn plain_dialect() -> Box<dyn AsmDialect> {
    Box::new(Plain)
}
