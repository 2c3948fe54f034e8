//! Data goes to stdout and the rest to stderr. Text from plugins is never obeyed by the terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use openclaw_manifest::Problem;
use serde::Serialize;

use crate::logging;

#[derive(clap::Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Format {
    /// Prints `value` as JSON, or else whatever `for_people` prints.
    pub fn show<T: Serialize>(self, value: &T, for_people: impl FnOnce(&T)) {
        if self.json { json(value) } else { for_people(value) }
    }
}

pub fn json(value: &impl Serialize) {
    write_line(&serde_json::to_string_pretty(value).expect("reports are JSON"));
}

/// A line of data.
pub fn line(text: impl Display) {
    write_line(&printable(&text.to_string()));
}

/// A result that a script may need byte for byte.
pub fn verbatim(text: &str) {
    if io::stdout().is_terminal() { line(text) } else { write_line(text) }
}

/// Part of a text that is shown as it comes.
pub fn piece(text: &str) {
    let mut stdout = io::stdout();
    let text = if stdout.is_terminal() { &printable(text) } else { text };
    check(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()));
}

/// A line for the person watching.
pub fn note(text: impl Display) {
    // With stderr gone there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{}", printable(&text.to_string()));
}

/// A note from a server, in the format of its log.
pub fn announce(text: impl Display) {
    if logging::is_json() { tracing::info!("{text}") } else { note(text) }
}

pub fn warning(problem: &Problem) {
    if logging::is_json() { tracing::warn!("{problem}") } else { note(format_args!("warning: {problem}")) }
}

pub fn error(problem: &Problem) {
    if logging::is_json() { tracing::error!("{problem}") } else { note(format_args!("error: {problem}")) }
}

/// Rows in aligned columns.
pub fn table(rows: &[Vec<String>]) {
    let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    for row in rows {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{:width$}", one_line(cell)));
        line(cells.collect::<Vec<_>>().join("  ").trim_end());
    }
}

/// So that a plugin's text cannot pass for a line of ours.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `text` under `label`, with its further lines indented.
pub fn field(label: &str, text: impl Display) {
    line(format_args!("  {label}: {}", text.to_string().replace('\n', "\n    ")));
}

fn write_line(text: &str) {
    check(writeln!(io::stdout(), "{text}"));
}

fn check(written: io::Result<()>) {
    match written {
        Ok(()) => {}
        // The reader has seen enough, as `head` does.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        Err(cause) => {
            error(&Problem::new(format!("cannot write the output: {cause}")));
            std::process::exit(1);
        }
    }
}

fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for char in text.replace("\r\n", "\n").chars() {
        if char.is_control() && !"\n\t".contains(char) {
            shown.extend(char.escape_default());
        } else {
            shown.push(char);
        }
    }
    shown
}
