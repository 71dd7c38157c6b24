//! The front end of the description language: its lexer, its parser and its abstract syntax tree.

pub mod ast;
mod lexer;
pub mod parser;
