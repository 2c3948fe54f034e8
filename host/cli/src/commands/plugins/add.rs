use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use openclaw_manifest::{McpServer, Paths, Permissions, Problem, Transport};
use openclaw_packages::{InstallOptions, NewServer, servers_in};

use super::install::Tally;
use super::terminal::Terminal;
use crate::Outcome;

#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("server").required(true).args(["command", "url", "from"]),
    after_help = "Examples:
  openclaw plugin add files --no-network -- npx -y @modelcontextprotocol/server-filesystem ~/notes
  openclaw plugin add docs --url https://example.com/mcp --header 'Authorization: Bearer ${DOCS_TOKEN}'
  openclaw plugin add --from ~/.cursor/mcp.json"
)]
pub struct Args {
    /// The plugin's id; with --from, the one server to take
    #[arg(required_unless_present = "from")]
    id: Option<String>,
    /// Agree to the permissions without being asked
    #[arg(short, long)]
    yes: bool,
    /// Store a variable for the server; without a value, pass it on from the host's environment
    #[arg(short, long, value_name = "NAME[=VALUE]", conflicts_with = "from")]
    env: Vec<String>,
    /// A permission besides those that the command suggests, as for `plugin grant`
    #[arg(long, value_name = "PERMISSION")]
    grant: Vec<String>,
    /// Keep the server off the network
    #[arg(long, conflicts_with = "url")]
    no_network: bool,
    /// The address of a remote server
    #[arg(long)]
    url: Option<String>,
    /// A header for the remote server, stored as a secret; ${VAR} is the host's variable
    #[arg(short = 'H', long, value_name = "NAME: VALUE", conflicts_with_all = ["command", "from"])]
    header: Vec<String>,
    /// Add the servers in a file of Claude Desktop, Cursor or VS Code
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Replace another plugin of this id
    #[arg(long)]
    force: bool,
    /// The command that starts the server
    #[arg(last = true)]
    command: Vec<String>,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let terminal = Terminal::new(paths).agreeing(self.yes);
        let options = InstallOptions { force: self.force, ..InstallOptions::default() };
        let mut grants = Permissions::from_words(&self.grant)?;
        grants.network |= !self.no_network;
        if let Some(file) = &self.from {
            return import(&terminal, file, self.id.as_slice(), &grants, options).await;
        }
        let mut env = BTreeMap::new();
        for variable in &self.env {
            let (name, value) =
                variable.split_once('=').map_or((&**variable, None), |(name, it)| (name, Some(it)));
            let named = Permissions::from_words([format!("env={name}")])?;
            match value {
                Some(value) => drop(env.insert(name.to_owned(), value.to_owned())),
                None => grants = grants.union(&named),
            }
        }
        let transport = match self.url {
            Some(url) => Transport::Remote {
                url,
                headers: self.header.iter().map(|it| header(it)).collect::<Result<_, _>>()?,
            },
            None => Transport::Stdio(self.command),
        };
        let server = McpServer { transport, env, ..McpServer::default() };
        let new = NewServer { id: self.id.unwrap_or_default(), server, grants };
        let mut tally = Tally::default();
        tally.add(terminal.packages().add_server(new, options).await);
        tally.finish(&terminal, "Added")
    }
}

/// The error does not quote it, since it may be a token.
fn header(line: &str) -> Result<(String, String), Problem> {
    let pair = line.split_once([':', '=']).filter(|(name, _)| !name.is_empty() && !name.trim().contains(' '));
    let (name, value) = pair.ok_or_else(|| {
        Problem::new("a --header has no name").with_hint("write it like --header 'Authorization: Bearer …'")
    })?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

pub async fn import(
    terminal: &Terminal<'_>,
    file: &Path,
    only: &[String],
    grants: &Permissions,
    options: InstallOptions<'_>,
) -> Outcome {
    let (packages, mut tally) = (terminal.packages(), Tally::default());
    for new in servers_in(file, only, grants)?.into_iter().filter_map(Result::transpose) {
        tally.add(async { packages.add_server(new?, options).await }.await);
    }
    tally.finish(terminal, "Added")
}
