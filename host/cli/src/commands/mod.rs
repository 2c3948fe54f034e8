//! A file for each command.

mod agent;
mod completions;
mod console;
mod doctor;
mod hooks;
mod mcp;
mod plugins;
mod registry;
mod serve;
mod services;
mod status;
mod tools;
mod webhooks;

use openclaw_manifest::Paths;

use crate::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Install, list and manage plugins
    #[command(subcommand, visible_alias = "plugin")]
    Plugins(plugins::Command),
    /// List and call tools
    #[command(subcommand, visible_alias = "tool")]
    Tools(tools::Command),
    /// List, switch and fire hooks, and guard an agent's own tools
    #[command(subcommand, visible_alias = "hook")]
    Hooks(hooks::Command),
    /// Send one message to the agent
    Agent(agent::Args),
    /// Talk with the agent
    Chat(agent::chat::Args),
    /// Run a slash command, or list them
    #[command(name = "command")]
    Slash(agent::command::Args),
    /// List the services that plugins offer each other
    #[command(subcommand, visible_alias = "service")]
    Services(services::Command),
    /// Serve the tools to an MCP client on stdin and stdout
    Mcp(mcp::Args),
    /// Run the host in the foreground, with every enabled plugin
    Serve(serve::Args),
    /// Open the web console of the running `serve`, signed in
    Console(console::Args),
    /// List and replay webhook deliveries
    #[command(subcommand, visible_alias = "webhook")]
    Webhooks(webhooks::Command),
    /// Run a registry of plugins
    #[command(subcommand)]
    Registry(registry::Command),
    /// Show the running host and what its plugins use
    Status(status::Args),
    /// Check the sandbox, the interpreters, the plugins and the config
    Doctor(doctor::Args),
    /// Print the completion script for a shell
    Completions(completions::Args),
    #[command(hide = true)]
    OnDemandHost,
}

impl Command {
    /// The exit code of a failure. An agent that is waiting for a guard goes ahead on 1.
    pub fn failure_code(&self) -> u8 {
        if matches!(self, Self::Hooks(hooks::Command::Run(_))) { hooks::DENY } else { 1 }
    }

    pub async fn run(self, paths: &Paths) -> Outcome {
        match self {
            Self::Plugins(command) => command.run(paths).await,
            Self::Tools(command) => command.run(paths).await,
            Self::Hooks(command) => command.run(paths).await,
            Self::Agent(args) => args.run(paths).await,
            Self::Chat(args) => args.run(paths).await,
            Self::Slash(args) => args.run(paths).await,
            Self::Services(command) => command.run(paths).await,
            Self::Mcp(args) => args.run(paths).await,
            Self::Serve(args) => args.run(paths).await,
            Self::Webhooks(command) => command.run(paths).await,
            Self::Registry(command) => command.run(paths).await,
            Self::Console(args) => args.run(paths).await,
            Self::Completions(args) => args.run(),
            Self::Status(args) => args.run(paths).await,
            Self::Doctor(args) => args.run(paths).await,
            Self::OnDemandHost => crate::daemon::run_on_demand(paths).await,
        }
    }
}
