//! One plugin's log: bounded in rate and size, free of secrets and safe to print.

use std::collections::VecDeque;
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, Read as _, Seek as _, SeekFrom, Write as _};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use openclaw_manifest::{Limits, Plan};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt};

/// Output without a newline is cut into lines of about this length.
const LINE_BYTES: usize = 16 << 10;
const SOURCE_WIDTH: usize = 6;
const TAIL_LINES: usize = 12;
const TAIL_LINE_CHARS: usize = 400;
/// How many seconds' worth of the rate limit may come at once.
const BURST_SECONDS: f64 = 2.0;
/// Masking shorter values would garble ordinary text, and give the value away.
const SHORTEST_SECRET: usize = 6;

/// Who wrote a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Host,
    Stdout,
    Stderr,
    Plugin(openclaw_protocol::messages::Level),
}

impl Source {
    fn label(self) -> &'static str {
        use openclaw_protocol::messages::Level;
        match self {
            Self::Host => "host",
            Self::Stdout => "stdout",
            Self::Stderr => "stderr",
            Self::Plugin(Level::Debug) => "debug",
            Self::Plugin(Level::Info) => "info",
            Self::Plugin(Level::Warn) => "warn",
            Self::Plugin(Level::Error) => "error",
        }
    }
}

/// A line of a log file.
#[derive(Clone, Debug, serde::Serialize)]
pub struct LogLine {
    pub time: String,
    pub source: String,
    pub text: String,
}

impl LogLine {
    pub fn parse(line: &str) -> Self {
        let (time, rest) = line.split_once(' ').unwrap_or_default();
        let (source, text) = rest.split_at_checked(SOURCE_WIDTH + 1).unwrap_or((rest, ""));
        Self { time: time.to_owned(), source: source.trim_end().to_owned(), text: text.to_owned() }
    }
}

/// A cheap handle. The default keeps no file, only the last lines of stderr.
#[derive(Clone, Default)]
pub struct PluginLog {
    sink: Arc<Mutex<Sink>>,
    tail: Arc<Mutex<VecDeque<String>>>,
}

#[derive(Default)]
struct Sink {
    id: String,
    path: Option<PathBuf>,
    file: Option<(File, u64)>,
    limits: Limits,
    secrets: Vec<String>,
    /// Bytes taken lately, which drain away at the rate limit.
    debt: Option<(f64, Instant)>,
    dropped: usize,
}

impl PluginLog {
    pub fn at(path: PathBuf) -> Self {
        Self {
            sink: Arc::new(Mutex::new(Sink {
                id: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
                path: Some(path),
                ..Sink::default()
            })),
            ..Self::default()
        }
    }

    /// Where the older half of the log at `path` is kept.
    pub fn older_file(path: &Path) -> PathBuf {
        path.with_added_extension("1")
    }

    /// Up to `count` lines from the end of the log at `path`, out of its last megabyte.
    pub fn last_lines(path: &Path, count: usize) -> io::Result<Vec<LogLine>> {
        let mut file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            opened => opened?,
        };
        let (start, mut bytes) = (file.metadata()?.len().saturating_sub(1 << 20), Vec::new());
        file.seek(SeekFrom::Start(start))?;
        file.read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<&str> = text.lines().skip(usize::from(start > 0)).collect();
        Ok(lines[lines.len().saturating_sub(count)..].iter().copied().map(LogLine::parse).collect())
    }

    /// The same log with a tail of its own, for one process that runs by `plan`.
    pub fn for_process(&self, plan: &Plan) -> Self {
        let mut sink = self.sink.lock();
        sink.limits = plan.limits.clone();
        // Earlier secrets stay: a process that was given them may still be running.
        for secret in plan.secrets.iter().flat_map(|secret| secret.lines()) {
            if secret.len() >= SHORTEST_SECRET && !sink.secrets.iter().any(|known| known == secret) {
                sink.secrets.push(secret.to_owned());
            }
        }
        Self { sink: self.sink.clone(), tail: Arc::default() }
    }

    /// A line from the host.
    pub fn note(&self, text: impl AsRef<str>) {
        self.write(Source::Host, text.as_ref());
    }

    pub fn write(&self, source: Source, text: &str) {
        let mut sink = self.sink.lock();
        // A plugin's flood must not push out the reason why it was stopped.
        let room = if source == Source::Host { text.len().min(LINE_BYTES) } else { sink.admit(text) };
        if room > 0 {
            let masked = sink.mask(text);
            sink.append(source, &masked[..masked.floor_char_boundary(room.max(LINE_BYTES))]);
        }
        if source == Source::Stderr {
            let last: Vec<&str> =
                text.lines().rev().filter(|line| !line.trim().is_empty()).take(TAIL_LINES).collect();
            let mut tail = self.tail.lock();
            for line in last.into_iter().rev() {
                tail.push_back(printable(sink.mask(line).chars().take(TAIL_LINE_CHARS)));
            }
            let surplus = tail.len().saturating_sub(TAIL_LINES);
            tail.drain(..surplus);
        }
    }

    /// `text` without the plugin's secrets.
    pub fn mask(&self, text: &str) -> String {
        self.sink.lock().mask(text)
    }

    /// The last lines of stderr.
    pub fn tail(&self) -> Vec<String> {
        self.tail.lock().iter().cloned().collect()
    }

    /// Logs `output` to its end. It is always read, so that the plugin never blocks on a full pipe.
    pub async fn pump(&self, source: Source, mut output: impl AsyncRead + Unpin) {
        let mut pending = Vec::new();
        loop {
            // A quiet plugin, the usual kind, keeps a small buffer.
            pending.reserve(256);
            let ended = !matches!(output.read_buf(&mut pending).await, Ok(1..));
            let whole = match memchr::memrchr(b'\n', &pending) {
                _ if ended => pending.len(),
                Some(newline) => newline + 1,
                // Cut in front of the last character, which may be incomplete.
                None if pending.len() > LINE_BYTES => pending
                    .iter()
                    .rposition(|byte| byte & 0xC0 != 0x80)
                    .filter(|at| *at > 0)
                    .unwrap_or(pending.len()),
                None => 0,
            };
            let filled = pending.len() == pending.capacity();
            if whole > 0 {
                self.write(source, &String::from_utf8_lossy(&pending[..whole]));
                pending.drain(..whole);
            }
            if ended {
                return;
            }
            if filled {
                pending.reserve(LINE_BYTES);
                // A flood takes turns with calls, one read at a time.
                tokio::task::yield_now().await;
            }
        }
    }
}

impl Sink {
    /// How many bytes of `text` the rate limit lets through.
    fn admit(&mut self, text: &str) -> usize {
        const PREFIX_BYTES: usize = 32;
        let (rate, now) = (self.limits.log_rate as f64, Instant::now());
        let debt = self.debt.map_or(0.0, |(debt, at)| (debt - (now - at).as_secs_f64() * rate).max(0.0));
        let left = (rate * BURST_SECONDS - debt).max(0.0) as usize;
        // Once dropping, wait for real room, or every other line would be a note about dropping.
        let room = if self.dropped > 0 && (left as f64) < rate / 2.0 { 0 } else { text.len().min(left) };
        let lines = memchr::memchr_iter(b'\n', &text.as_bytes()[..room]).count().max(usize::from(room > 0));
        self.debt = Some((debt + (room + lines * PREFIX_BYTES) as f64, now));
        if room > 0 && self.dropped > 0 {
            let dropped = std::mem::take(&mut self.dropped);
            self.append(Source::Host, &format!("{dropped} bytes of output were dropped (limits.logRate)"));
        }
        self.dropped += text.len() - room;
        room
    }

    fn mask(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"))
    }

    fn append(&mut self, source: Source, text: &str) {
        let prefix = format!("{:.3} {:<SOURCE_WIDTH$}", jiff::Timestamp::now(), source.label());
        let mut lines = String::new();
        // Prefixes and escapes can make a text many times longer, and it has to fit one file.
        let most = (self.limits.log_size / 2) as usize;
        for line in text.lines() {
            let line = printable(line.chars());
            // For a collector that reads only the host's own output.
            tracing::info!(plugin = self.id, source = source.label(), "{line}");
            let _ = writeln!(lines, "{prefix} {line}");
            if lines.len() > most {
                lines.truncate(lines.floor_char_boundary(most.saturating_sub(1)));
                lines.push('\n');
                break;
            }
        }
        if let Err(error) = self.store(lines.as_bytes()) {
            // A full disk must not stop the plugin; the next line tries again.
            tracing::debug!("cannot write a plugin's log: {error}");
            self.file = None;
        }
    }

    fn store(&mut self, lines: &[u8]) -> io::Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        if self.file.as_ref().is_some_and(|(_, size)| size + lines.len() as u64 > self.limits.log_size / 2) {
            fs::rename(path, PluginLog::older_file(path))?;
            self.file = None;
        }
        let (file, size) = match &mut self.file {
            Some(open) => open,
            closed => {
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                let file = File::options().create(true).append(true).open(path)?;
                let size = file.metadata()?.len();
                closed.insert((file, size))
            }
        };
        *size += lines.len() as u64;
        file.write_all(lines)
    }
}

/// Spells out control characters, which a terminal would obey.
fn printable(chars: impl Iterator<Item = char>) -> String {
    let mut text = String::new();
    for char in chars {
        if char.is_control() && char != '\t' {
            text.extend(char.escape_default());
        } else {
            text.push(char);
        }
    }
    text
}
