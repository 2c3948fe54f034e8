//! One plugin's lifecycle, restarts and reload, over a [`Link`].

mod link;
mod log;

pub use link::{CallContext, Launched, Launcher, Link, Owner, Services};
pub use log::{PluginLog, Source};
pub use openclaw_sandbox::{Exit, Usage};
