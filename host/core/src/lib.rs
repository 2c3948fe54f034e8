//! The embeddable plugin host: catalogue, tool calls and hooks.
