//! Write openclaw plugins in Rust.
