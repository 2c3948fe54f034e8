//! The link between the openclaw host and a plugin, as `docs/protocol.md` describes it.
//!
//! Payloads travel as [`Json`], unparsed, so that a relay costs a copy and no more.

pub mod agent;
mod allocator;
mod envelope;
mod error;
pub mod events;
mod frame;
mod json;
pub mod library;
pub mod messages;
mod outbox;
mod peer;
pub mod services;
mod split;
mod tool_result;

pub use allocator::Allocator;
pub use error::{ErrorKind, RpcError};
pub use frame::{Frame, FrameReader};
pub use json::{Json, RawValue, as_text, check_json, parse_params, to_json, write_json};
pub use outbox::Outbox;
pub use peer::{Handler, Peer, Pending, ProgressSink, Reply, Request, RequestError};
pub use split::Split;
pub use tool_result::ToolResult;

/// The protocol versions that this crate speaks.
pub const PROTOCOL_VERSIONS: &[u32] = &[1];

/// What a manifest's `compatibility.openclaw_version` is checked against.
pub const API_VERSION: &str = "1.0.0";

/// The longest message, without its newline.
pub const MAX_FRAME_BYTES: usize = 64 << 20;

/// The descriptor from which a plugin reads the host's messages.
pub const PLUGIN_READ_FD: i32 = 3;

/// The descriptor to which a plugin writes its messages.
pub const PLUGIN_WRITE_FD: i32 = 4;
