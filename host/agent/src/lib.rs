//! Model providers, a small agent loop and the bundled hooks.
