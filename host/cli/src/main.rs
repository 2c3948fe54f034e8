//! An out-of-process plugin host for AI agents.
fn main() {}
