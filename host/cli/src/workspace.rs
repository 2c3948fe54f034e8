//! The `--workspace` option.

use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};

#[derive(clap::Args)]
pub struct Workspace {
    /// Work in this folder, such as `.`, and not in the default workspace
    // Absolute, since the host has another current folder.
    #[arg(long = "workspace", value_name = "DIR")]
    #[arg(value_parser = PathBufValueParser::new().try_map(std::path::absolute::<PathBuf>))]
    pub dir: Option<PathBuf>,
}
