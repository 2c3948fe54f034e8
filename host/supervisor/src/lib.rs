//! One plugin's lifecycle, restarts and reload, over a [`Link`].
//!
//! One task owns the plugin's process (`lifecycle`). Everyone else holds a [`Supervisor`], whose calls
//! go straight to the pipe whenever the `gate` is open.

mod backoff;
mod call;
mod gate;
mod handle;
mod health;
mod inbound;
mod instance;
mod lifecycle;
mod link;
mod log;
mod status;
mod trial;

pub use call::Call;
pub use handle::Supervisor;
pub use link::{CallContext, Launched, Launcher, Link, Owner, Services, Wait};
pub use log::{LogLine, PluginLog, Source};
pub use openclaw_sandbox::{Exit, Usage};
pub use status::{Failure, Stage, Status};
pub use trial::{Depth, trial};
