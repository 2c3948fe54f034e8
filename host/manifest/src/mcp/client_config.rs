//! The files in which MCP clients keep their servers.

use std::path::Path;

use super::McpServer;
use crate::Problem;
use crate::document::{Document, Node};

/// Where Claude Desktop and Cursor, VS Code's mcp.json, and its settings.json have them.
const PLACES: [&[&str]; 3] = [&["mcpServers"], &["servers"], &["mcp", "servers"]];

/// A server's name, and the server unless it is switched off.
pub type Listed = (String, Result<Option<McpServer>, Problem>);

pub fn read_client_config(file: &Path) -> Result<Vec<Listed>, Problem> {
    let document = Document::read(file)?;
    let root = document.root();
    let mut places = PLACES.iter().map(|keys| keys.iter().fold(root.clone(), |node, key| node.get(key)));
    let servers = match places.find(Node::is_set) {
        Some(servers) => servers.entries()?,
        // Pasted without the key around it.
        None => root.entries()?.into_iter().filter(|(_, it)| describes_server(it)).collect(),
    };
    if servers.is_empty() {
        return Err(Problem::new(format!("{} lists no MCP servers", file.display()))
            .with_hint(r#"it should read {"mcpServers": {"NAME": {"command": "…", "args": […]}}}"#));
    }
    Ok(servers.into_iter().map(|(name, node)| (name.to_owned(), server(&node))).collect())
}

fn describes_server(node: &Node<'_>) -> bool {
    node.get("command").is_set() || node.get("url").is_set()
}

fn server(node: &Node<'_>) -> Result<Option<McpServer>, Problem> {
    if node.get("disabled").flag()? == Some(true) || node.get("enabled").flag()? == Some(false) {
        return Ok(None);
    }
    if node.get("envFile").is_set() {
        return Err(node.get("envFile").problem("is not read").with_hint("move its variables into `env`"));
    }
    McpServer::read_loosely(node, respell).map(Some)
}

/// The editors' placeholders as ours. What an editor would prompt for becomes a variable.
fn respell(text: &str) -> String {
    let plain = text
        .replace("${env:", "${")
        .replace("${userHome}", "${HOME}")
        .replace("${workspaceRoot}", "${workspace}");
    let plain = plain.replace("${pathSeparator}", "/").replace("${/}", "/");
    let mut parts = plain.split("${input:");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |done, part| {
        let (id, rest) = part.split_at(part.find('}').unwrap_or(0));
        format!("{done}${{{}{rest}", crate::variable_name(id))
    })
}
