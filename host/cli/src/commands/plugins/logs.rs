use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use openclaw_manifest::{Context, Paths, Problem, discover, find_named};
use openclaw_supervisor::{LogLine, PluginLog};
use serde_json::json;

use crate::Outcome;
use crate::output::{self, Format};

const POLL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw plugin logs notes --follow")]
pub struct Args {
    id: String,
    /// Print only the last N lines
    #[arg(short = 'n', long, value_name = "N")]
    lines: Option<usize>,
    /// Keep printing new lines; with --json, one object a line
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let found = discover(paths)
            .and_then(|found| Ok(find_named(&self.id, &found.plugins, |plugin| &plugin.id)?.id.clone()));
        // The log of a plugin that has gone, or whose config is broken, can still be read.
        let left = || Some(paths.plugin_log(&self.id)).filter(|path| path.exists());
        let path = found.map(|id| paths.plugin_log(&id)).or_else(|problem| left().ok_or(problem))?;
        let mut tail = Tail::new(path.clone());
        let mut lines: VecDeque<_> = Tail::new(PluginLog::older_file(&path)).new_lines()?.into();
        lines.extend(tail.new_lines()?);
        lines.drain(..lines.len().saturating_sub(self.lines.unwrap_or(usize::MAX)));
        if !self.follow {
            let entries: Vec<_> = lines.iter().map(|line| entry(line)).collect();
            self.format.show(&entries, |_| lines.iter().for_each(output::line));
            return Ok(());
        }
        let print =
            |line: &str| if self.format.json { output::line(entry(line)) } else { output::line(line) };
        lines.iter().for_each(|line| print(line));
        Err(tail.follow(print).await.into())
    }
}

fn entry(line: &str) -> serde_json::Value {
    json!(LogLine::parse(line))
}

/// Reads a log as it grows, and on into the next file when it is rotated.
pub struct Tail {
    path: PathBuf,
    file: Option<BufReader<File>>,
    unfinished: Vec<u8>,
}

impl Tail {
    pub fn new(path: PathBuf) -> Self {
        Self { path, file: None, unfinished: Vec::new() }
    }

    /// Ends only if the log cannot be read.
    pub async fn follow(&mut self, print: impl Fn(&str)) -> Problem {
        loop {
            match self.new_lines() {
                Ok(lines) => lines.iter().for_each(|line| print(line)),
                Err(problem) => return problem,
            }
            tokio::time::sleep(POLL).await;
        }
    }

    pub fn new_lines(&mut self) -> Result<Vec<String>, Problem> {
        self.read().context(self.path.display())
    }

    fn read(&mut self) -> io::Result<Vec<String>> {
        let mut lines = Vec::new();
        let successor = self.successor()?;
        self.drain(&mut lines)?;
        if let Some(file) = successor {
            self.file = Some(BufReader::new(file));
            self.drain(&mut lines)?;
        }
        Ok(lines)
    }

    fn drain(&mut self, lines: &mut Vec<String>) -> io::Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        while file.read_until(b'\n', &mut self.unfinished)? > 0 {
            if let Some(line) = self.unfinished.strip_suffix(b"\n") {
                lines.push(String::from_utf8_lossy(line).into_owned());
                self.unfinished.clear();
            }
        }
        Ok(())
    }

    /// The file now at the path, unless it is the one being read.
    fn successor(&self) -> io::Result<Option<File>> {
        let Some(file) = open_if_there(&self.path)? else { return Ok(None) };
        let reading = self.file.as_ref().map(|reading| reading.get_ref().metadata()).transpose()?;
        let is_new = reading.map(|reading| reading.ino()) != Some(file.metadata()?.ino());
        Ok(is_new.then_some(file))
    }
}

fn open_if_there(path: &Path) -> io::Result<Option<File>> {
    match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}
