//! The language in which dagr's nodes, rules and instructions are described.
