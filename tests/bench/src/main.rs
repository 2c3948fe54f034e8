//! Puts load on one server and prints what it measured, as JSON. `run.py` decides what to compare.

mod http;
mod library;
mod lines;
mod load;

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::load::{Load, Result};

#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    load: Load,
    #[command(subcommand)]
    door: Door,
}

#[derive(Subcommand)]
enum Door {
    /// Starts a program and speaks a message a line on its stdin and stdout
    Stdio {
        /// Send MCP's handshake first
        #[arg(long)]
        mcp: bool,
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
    /// Speaks a message a line on a Unix socket that greets first
    Socket { path: PathBuf },
    /// Posts to `http://ADDRESS/PATH`, on a connection for each call in flight
    Http {
        address: String,
        path: String,
        #[arg(long)]
        header: Vec<String>,
    },
    /// Embeds the host of `OPENCLAW_STATE_DIR`; the request is a tool's arguments
    Library { tool: String },
}

fn main() -> Result<()> {
    openclaw_runtimes::run_helper_if_asked();
    let Cli { load, door } = Cli::parse();
    let mut run = load.prepare()?;
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
    match door {
        Door::Stdio { mcp, command } => lines::stdio(&mut run, mcp, &command)?,
        Door::Socket { path } => lines::socket(&mut run, &path)?,
        Door::Http { address, path, header } => {
            runtime()?.block_on(http::post(&run, &address, &path, &header))?
        }
        Door::Library { tool } => runtime()?.block_on(library::call(&run, &tool))?,
    }
    println!("{}", run.report());
    Ok(())
}
