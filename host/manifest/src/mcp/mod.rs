//! An MCP server as a plugin: the manifest's `mcp` key.

mod client_config;
mod runner;
mod template;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

pub use client_config::read_client_config;
pub use runner::{Registry, Runner};
pub use template::{WORKSPACE, variables_in};

use crate::Problem;
use crate::document::Node;
use crate::permissions::grantable_variable;

/// Every text in it is a template, for [`crate::Plan::expand`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct McpServer {
    pub transport: Transport,
    pub env: BTreeMap<String, String>,
    /// Without one, the plugin's folder.
    pub cwd: Option<String>,
    /// The deadline of its tools.
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Transport {
    Stdio(Vec<String>),
    Remote {
        url: String,
        headers: BTreeMap<String, String>,
    },
    /// An AweeClaw module that exports a server's factory.
    Factory(PathBuf),
}

impl Default for Transport {
    fn default() -> Self {
        Self::Stdio(Vec::new())
    }
}

impl McpServer {
    /// The manifest's `mcp` key.
    pub(crate) fn read(node: &Node<'_>) -> Result<Self, Problem> {
        node.only(&["command", "args", "env", "cwd", "url", "headers", "timeout"])?;
        let server = Self::read_loosely(node, str::to_owned)?;
        Ok(Self { timeout: crate::limits::duration(&node.get("timeout"))?, ..server })
    }

    /// The keys that all programs' descriptions of a server share.
    pub(crate) fn read_loosely(node: &Node<'_>, respell: Respell) -> Result<Self, Problem> {
        let text = |node: &Node<'_>| read_template(node, respell);
        let (command, args) = (node.get("command"), node.get("args").items()?);
        let url = ["url", "serverUrl", "httpUrl"].map(|key| node.get(key)).into_iter().find(Node::is_set);
        let transport = match (command.is_set(), url) {
            (false, Some(url)) => {
                Transport::Remote { url: text(&url)?, headers: read_table(&node.get("headers"), respell)? }
            }
            (true, None) => {
                let mut words =
                    command.items()?.iter().chain(&args).map(text).collect::<Result<Vec<_>, _>>()?;
                if command.value.is_string() && !std::path::Path::new(&words[0]).exists() {
                    let line = shell_words::split(&words[0]).map_err(|it| command.problem(it.to_string()))?;
                    words.splice(..1, line);
                }
                if words.first().is_none_or(String::is_empty) {
                    return Err(command.problem("is empty").with_hint("name a program, like npx"));
                }
                Transport::Stdio(words)
            }
            _ => {
                return Err(node
                    .problem("needs either `command` or `url`")
                    .with_hint("`command` starts a server on this machine, and `url` names a remote one"));
            }
        };
        let cwd = Some(node.get("cwd")).filter(Node::is_set).as_ref().map(text).transpose()?;
        Ok(Self { transport, env: Self::read_env(node, respell)?, cwd, timeout: None })
    }

    pub(crate) fn read_env(node: &Node<'_>, respell: Respell) -> Result<BTreeMap<String, String>, Problem> {
        let env = read_table(&node.get("env"), respell)?;
        for name in env.keys() {
            grantable_variable(name).map_err(|problem| node.get("env").blame(problem))?;
        }
        Ok(env)
    }

    pub fn templates(&self) -> impl Iterator<Item = &String> {
        let own: Vec<_> = match &self.transport {
            Transport::Stdio(words) => words.iter().collect(),
            Transport::Remote { url, headers } => headers.values().chain([url]).collect(),
            Transport::Factory(_) => Vec::new(),
        };
        own.into_iter().chain(self.env.values()).chain(&self.cwd)
    }
}

/// Turns another program's placeholders into ours.
type Respell = fn(&str) -> String;

fn read_template(node: &Node<'_>, respell: Respell) -> Result<String, Problem> {
    let text = match node.text() {
        Err(_) if node.value.is_number() => node.value.to_string(),
        text => respell(&text?.unwrap_or_default()),
    };
    variables_in(&text).map(|_| text).map_err(|problem| node.blame(problem))
}

fn read_table(node: &Node<'_>, respell: Respell) -> Result<BTreeMap<String, String>, Problem> {
    let set = node.entries()?.into_iter().filter(|(_, value)| value.is_set());
    set.map(|(name, value)| Ok((name.to_owned(), read_template(&value, respell)?))).collect()
}
