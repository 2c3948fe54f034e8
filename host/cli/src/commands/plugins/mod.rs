mod add;
mod config;
mod dev;
mod enable;
mod grant;
mod init;
mod inspect;
mod install;
mod list;
mod lock;
mod logs;
mod pack;
mod publish;
mod registry;
mod renew;
mod rollback;
mod search;
mod sync;
mod terminal;
mod test;
mod test_host;
mod uninstall;
mod update;
mod validate;

pub use list::describe_trouble;
use openclaw_manifest::Paths;

use crate::Outcome;

#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  openclaw plugin install ./my-plugin")]
pub enum Command {
    /// Install a plugin, or all those of a repository
    Install(install::Args),
    /// Add an MCP server as a plugin, or all those of a client's config file
    Add(add::Args),
    /// Install plugins again from where they came
    Update(update::Args),
    /// Write the installed plugins to a lock file
    Lock(lock::Args),
    /// Install exactly the plugins of a lock file
    Sync(sync::Args),
    /// Go back to the version before the last update
    Rollback(rollback::Args),
    /// Stop and remove a plugin, keeping its data
    Uninstall(uninstall::Args),
    /// Let a plugin run
    #[command(after_help = "Example:\n  openclaw plugin enable notes")]
    Enable(enable::Args),
    /// Stop a plugin and keep it from running
    #[command(after_help = "Example:\n  openclaw plugin disable notes")]
    Disable(enable::Args),
    /// Show or change a plugin's config and secrets
    Config(config::Args),
    /// Show, give or take away a plugin's permissions
    Grant(grant::Args),
    /// Start a plugin with a passing test, or give a project the SDK's types
    Init(init::Args),
    /// Run a folder on the host, reloading it on every save
    Dev(dev::Args),
    /// Run a plugin's tests
    Test(test::Args),
    #[command(hide = true)]
    TestHost,
    /// Check a plugin's folder or archive without running it
    Validate(validate::Args),
    /// Make a reproducible archive of a plugin, without its secrets
    Pack(pack::Args),
    /// Find plugins in the registry
    Search(search::Args),
    /// Upload a plugin to the registry
    Publish(publish::Args),
    /// Log in to a registry; review and yank releases
    #[command(subcommand)]
    Registry(registry::Command),
    /// List the plugins with their tools and hooks
    List(list::Args),
    /// Show one plugin's config, permissions and registrations
    #[command(visible_alias = "info")]
    Inspect(inspect::Args),
    /// Print a plugin's log
    Logs(logs::Args),
    /// Move a plugin to the code now on disk without failing a call
    #[command(after_help = "Example:\n  openclaw plugin reload notes")]
    Reload(renew::Args),
    /// End a plugin's process and start another
    #[command(after_help = "Example:\n  openclaw plugin restart notes")]
    Restart(renew::Args),
}

impl Command {
    pub async fn run(self, paths: &Paths) -> Outcome {
        match self {
            Self::Install(args) => args.run(paths).await,
            Self::Add(args) => args.run(paths).await,
            Self::Update(args) => args.run(paths).await,
            Self::Lock(args) => args.run(paths),
            Self::Sync(args) => args.run(paths).await,
            Self::Rollback(args) => args.run(paths).await,
            Self::Uninstall(args) => args.run(paths).await,
            Self::Enable(args) => args.run(paths, true).await,
            Self::Disable(args) => args.run(paths, false).await,
            Self::Config(args) => args.run(paths).await,
            Self::Grant(args) => args.run(paths).await,
            Self::Dev(args) => args.run(paths).await,
            Self::Init(args) => args.run(),
            Self::Test(args) => args.run(paths).await,
            Self::TestHost => test_host::run(paths).await,
            Self::Validate(args) => args.run(),
            Self::Pack(args) => args.run(),
            Self::Search(args) => args.run(paths).await,
            Self::Publish(args) => args.run(paths).await,
            Self::Registry(command) => command.run(paths).await,
            Self::List(args) => args.run(paths).await,
            Self::Inspect(args) => args.run(paths).await,
            Self::Logs(args) => args.run(paths).await,
            Self::Reload(args) => args.reload(paths).await,
            Self::Restart(args) => args.restart(paths).await,
        }
    }
}
