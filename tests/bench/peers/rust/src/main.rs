//! What the product is compared with in Rust: a server on rmcp, and the floors.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

fn main() -> io::Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("rmcp") => serve_rmcp(),
        Some("mirror") => mirror(),
        Some("relay") => relay(),
        _ => Err(io::Error::other("usage: bench-peer rmcp|mirror|relay")),
    }
}

/// Sends each line back once all of it has arrived.
fn mirror() -> io::Result<()> {
    let (mut input, mut line) = (BufReader::with_capacity(1 << 20, io::stdin()), Vec::new());
    while input.read_until(b'\n', &mut line)? > 0 {
        io::stdout().write_all(&line)?;
        line.clear();
    }
    Ok(())
}

/// Passes bytes to and from a mirror, without looking at them.
fn relay() -> io::Result<()> {
    let mut mirror = Command::new(std::env::current_exe()?);
    let mut mirror = mirror.arg("mirror").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (to, from) = (mirror.stdin.take().expect("piped"), mirror.stdout.take().expect("piped"));
    // As large as the host makes its pipes.
    #[cfg(target_os = "linux")]
    for pipe in [&to as &dyn std::os::fd::AsRawFd, &from] {
        // SAFETY: this only sets the size of an open pipe.
        unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, 1 << 20) };
    }
    std::thread::spawn(move || copy(from, io::stdout()));
    copy(io::stdin(), to)?;
    mirror.wait().map(drop)
}

/// `io::copy` would splice, which no program that reads its messages can.
fn copy(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 20];
    loop {
        match from.read(&mut buffer)? {
            0 => return Ok(()),
            count => to.write_all(&buffer[..count]).and_then(|()| to.flush())?,
        }
    }
}

/// The usual set-up: the threaded runtime, on tokio's stdin and stdout.
#[tokio::main]
async fn serve_rmcp() -> io::Result<()> {
    let service = Echo.serve((tokio::io::stdin(), tokio::io::stdout())).await.map_err(io::Error::other)?;
    service.waiting().await.map(drop).map_err(io::Error::other)
}

struct Echo;

impl ServerHandler for Echo {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |name| {
            serde_json::from_value(json!({"name": name, "inputSchema": {"type": "object"}})).expect("a tool")
        };
        Ok(ListToolsResult::with_all_items(vec![tool("echo"), tool("echo_json")]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        match request.arguments.and_then(|arguments| arguments.into_values().next()) {
            Some(Value::String(text)) => Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into()),
            Some(value) => Ok(CallToolResult::structured(value).into()),
            None => Err(ErrorData::invalid_params("an argument is required", None)),
        }
    }
}
