//! The processors that dagr generates code for.
