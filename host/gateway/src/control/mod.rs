//! The control API, and the Unix socket on which the CLI reaches it.

mod agent;
mod api;
mod client;
mod descriptors;
mod server;
mod socket;

pub use agent::{AgentApiClient, Update};
pub(crate) use api::refused;
pub use api::{ControlClient, Emitted, HostStatus};
pub use client::{Connection, to_error};
pub use server::{Server, Tenure};
