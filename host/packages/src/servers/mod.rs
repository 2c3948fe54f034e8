//! Makes a plugin of an MCP server: a folder with one manifest, which is installed like any other.

mod reach;

use std::collections::BTreeMap;
use std::path::Path;

use openclaw_manifest::{
    Access, Context, McpServer, Permissions, Problem, Transport, check_id, read_client_config, variable_name,
    variables_in,
};
use serde_json::{Value, json};

use self::reach::Reach;
use crate::{Fetched, InstallOptions, Packages, Report};

/// Begins the source of every such plugin.
pub(crate) const SOURCE_PREFIX: &str = "mcp:";
const CONTAINER_TOOLS: [&str; 3] = ["docker", "podman", "nerdctl"];

pub struct NewServer {
    pub id: String,
    pub server: McpServer,
    /// On top of what the command and its variables suggest.
    pub grants: Permissions,
}

/// The servers in an MCP client's config file, or those of them that `only` names.
pub fn servers_in(
    file: &Path,
    only: &[String],
    grants: &Permissions,
) -> Result<Vec<Result<Option<NewServer>, Problem>>, Problem> {
    let mut listed = read_client_config(file)?;
    let is = |name: &str, wanted: &String| name == wanted || id_for(name) == *wanted;
    if let Some(missing) = only.iter().find(|wanted| !listed.iter().any(|(name, _)| is(name, wanted))) {
        let ids: Vec<_> = listed.iter().map(|(name, _)| id_for(name)).collect();
        return Err(Problem::new(format!("{} has no server `{missing}`", file.display()))
            .with_hint(format!("it has: {}", ids.join(", "))));
    }
    listed.retain(|(name, _)| only.is_empty() || only.iter().any(|wanted| is(name, wanted)));
    let new = |name: &str, server| NewServer { id: id_for(name), server, grants: grants.clone() };
    Ok(listed.into_iter().map(|(name, server)| Ok(server?.map(|server| new(&name, server)))).collect())
}

fn id_for(name: &str) -> String {
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
    if check_id(name).is_ok() || words.is_empty() { name.to_owned() } else { words.join("-").to_lowercase() }
}

impl Packages<'_> {
    /// Relative paths start at the current folder. Adding the same server again changes its settings.
    pub async fn add_server(&self, new: NewServer, options: InstallOptions<'_>) -> Result<Report, Problem> {
        let id = new.id.clone();
        check_id(&id)?;
        let draft = Draft::of(new).map_err(|problem| problem.about(&id))?;
        draft.remarks.iter().for_each(|remark| self.frontend.progress(&format!("{id}: {remark}")));
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let file = folder.path().join("openclaw_plugin.yaml");
        std::fs::write(&file, format!("{:#}\n", draft.manifest)).context(file.display())?;
        let plugin = Fetched { source: draft.source, ..Fetched::folder(folder.path())? };
        let secrets: Vec<_> = draft.secrets.into_iter().collect();
        self.install(&plugin, InstallOptions { secrets: &secrets, ..options }).await.map_err(|problem| {
            let grant = format!("openclaw plugin grant {id}");
            Problem {
                hint: problem.hint.map(|it| it.replace(&grant, "openclaw plugin add … --grant")),
                ..problem
            }
        })
    }
}

struct Draft {
    manifest: Value,
    /// It names the server and not its version, so that only the same server inherits the secrets.
    source: String,
    secrets: BTreeMap<String, String>,
    remarks: Vec<String>,
}

impl Draft {
    fn of(NewServer { id, mut server, grants }: NewServer) -> Result<Self, Problem> {
        let (mut reach, mut secrets) = (Reach::new(grants)?, BTreeMap::new());
        for (name, value) in &mut server.env {
            reach.variable(name, value);
            hide(&variable_name(name), value, &mut secrets)?;
        }
        let (what, mut mcp) = match &mut server.transport {
            Transport::Stdio(words) => {
                unwrap_command(words)?;
                let what = reach.command(words, &mut server.cwd)?;
                reach.remarks.insert(0, format!("it runs `{}`", words.join(" ")));
                (what, json!({"command": words, "cwd": server.cwd.as_deref().unwrap_or("${dataDir}")}))
            }
            Transport::Remote { url, headers } => {
                for (name, value) in headers.iter_mut() {
                    hide(&variable_name(&format!("header-{name}")), value, &mut secrets)?;
                }
                let origin = origin(url)?;
                // A key may be anywhere after the host's name.
                hide("MCP_URL", url, &mut secrets)?;
                reach.grants.network = true;
                (origin, json!({"url": url, "headers": headers}))
            }
            Transport::Factory(_) => return Err(Problem::new("a module is installed, not added")),
        };
        mcp["env"] = json!(server.env);
        for template in server.templates() {
            let (names, has_workspace) = variables_in(template)?;
            if has_workspace && reach.grants.workspace == Access::None {
                reach.grants.workspace = Access::Write;
            }
            reach.grants.env.extend(names.into_iter().filter(|name| !secrets.contains_key(name)));
        }
        let description = format!("MCP server {what}");
        let manifest =
            json!({"name": id, "description": description, "mcp": mcp, "permissions": reach.grants});
        Ok(Self { manifest, source: format!("{SOURCE_PREFIX}{what}"), secrets, remarks: reach.remarks })
    }
}

/// Moves a template without placeholders into the secret `name`, and leaves that name in its place.
fn hide(name: &str, template: &mut String, secrets: &mut BTreeMap<String, String>) -> Result<(), Problem> {
    if template.is_empty() || template.replace("$${", "").contains("${") {
        return Ok(());
    }
    let value = std::mem::replace(template, format!("${{{name}}}")).replace("$${", "${");
    match secrets.insert(name.to_owned(), value.clone()) {
        Some(other) if other != value => Err(Problem::new(format!("two values would be stored as {name}"))),
        _ => Ok(()),
    }
}

fn origin(url: &str) -> Result<String, Problem> {
    match reqwest::Url::parse(url) {
        Ok(url) if ["http", "https"].contains(&url.scheme()) => Ok(url.origin().ascii_serialization()),
        _ if url.contains("${") => Ok(url.split('?').next().unwrap_or(url).to_owned()),
        _ => Err(Problem::new("the address is not an http:// or https:// URL")
            .with_hint("write it like https://example.com/mcp")),
    }
}

/// Drops the `cmd /c` of a file from Windows, and refuses a container.
fn unwrap_command(words: &mut Vec<String>) -> Result<(), Problem> {
    if words.len() > 2 && words[0] == "cmd" && words[1].eq_ignore_ascii_case("/c") {
        words.drain(..2);
    }
    match CONTAINER_TOOLS.iter().find(|tool| Path::new(&words[0]).ends_with(tool)) {
        None => Ok(()),
        Some(tool) => Err(Problem::new(format!(
            "it runs in {tool}, and no plugin can reach Docker's socket or the like, which would give it the whole machine"
        ))
        .with_hint(
            "add the server's npx, uvx or native command instead; or start the container yourself, serving HTTP, \
             and add it with --url",
        )),
    }
}
