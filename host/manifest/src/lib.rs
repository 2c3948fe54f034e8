//! Everything that is read from disk before a plugin runs: its manifest, the operator's config and
//! what the CLI stored. The outcome for each plugin is a [`Plan`], or the [`Problem`] that stops it.

mod discover;
mod limits;
mod paths;
mod permissions;
mod plan;
mod problem;
mod spec;

pub use discover::{Discovered, Discovery, Origin, Settings, ToolPolicy, discover};
pub use limits::Limits;
pub use paths::Paths;
pub use permissions::Permissions;
pub use plan::Plan;
pub use problem::{Context, Problem};
pub use spec::{Activation, Code, PluginSpec};
