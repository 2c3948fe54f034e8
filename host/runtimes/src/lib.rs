//! Turns a plugin into a running, sandboxed process.
