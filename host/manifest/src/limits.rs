//! How much of the machine one plugin may use.

use std::time::Duration;

use crate::Problem;
use crate::document::Node;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes, for the whole process tree.
    pub memory: u64,
    pub processes: u32,
    pub open_files: u64,
    /// Bytes of log kept on disk.
    pub log_size: u64,
    /// Bytes of log taken a second; the rest is dropped.
    pub log_rate: u64,
    pub calls_in_flight: usize,
    /// Calls that may wait for their turn; more are refused.
    pub calls_waiting: usize,
    /// When set, it replaces the tools' own deadlines.
    pub call_timeout: Option<Duration>,
    /// How far progress can extend a call's deadline.
    pub max_call_time: Duration,
    pub start_timeout: Duration,
    pub stop_timeout: Duration,
    pub health_timeout: Duration,
    /// Tokens of models a day.
    pub model_tokens: u32,
}

impl Limits {
    pub const DEFAULT_CALL_TIMEOUT: Duration = Duration::from_secs(120);

    pub(crate) fn read(node: &Node<'_>) -> Result<Self, Problem> {
        node.only(&[
            "memory",
            "processes",
            "openFiles",
            "logSize",
            "logRate",
            "callsInFlight",
            "callsWaiting",
            "callTimeout",
            "maxCallTime",
            "startTimeout",
            "stopTimeout",
            "healthTimeout",
            "modelTokens",
        ])?;
        let usual = Self::default();
        let size = |key| size(&node.get(key));
        let count = |key| count(&node.get(key));
        let time = |key| duration(&node.get(key));
        Ok(Self {
            memory: size("memory")?.unwrap_or(usual.memory),
            processes: count("processes")?.unwrap_or(usual.processes),
            open_files: count("openFiles")?.map_or(usual.open_files, u64::from),
            log_size: size("logSize")?.unwrap_or(usual.log_size),
            log_rate: size("logRate")?.unwrap_or(usual.log_rate),
            calls_in_flight: count("callsInFlight")?.map_or(usual.calls_in_flight, |calls| calls as usize),
            calls_waiting: count("callsWaiting")?.map_or(usual.calls_waiting, |calls| calls as usize),
            call_timeout: time("callTimeout")?,
            max_call_time: time("maxCallTime")?.unwrap_or(usual.max_call_time),
            start_timeout: time("startTimeout")?.unwrap_or(usual.start_timeout),
            stop_timeout: time("stopTimeout")?.unwrap_or(usual.stop_timeout),
            health_timeout: time("healthTimeout")?.unwrap_or(usual.health_timeout),
            model_tokens: crate::inbound::count(&node.get("modelTokens"), usual.model_tokens)?,
        })
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory: 1 << 30,
            processes: 128,
            open_files: 1024,
            log_size: 8 << 20,
            log_rate: 1 << 20,
            calls_in_flight: 256,
            calls_waiting: 4096,
            call_timeout: None,
            max_call_time: Duration::from_secs(3600),
            start_timeout: Duration::from_secs(30),
            stop_timeout: Duration::from_secs(5),
            health_timeout: Duration::from_secs(15),
            model_tokens: 1_000_000,
        }
    }
}

fn count(node: &Node<'_>) -> Result<Option<u32>, Problem> {
    const MOST: u32 = 1 << 24;
    let Some(text) = node.text()? else { return Ok(None) };
    let count = text.parse().ok().filter(|count| (1..=MOST).contains(count));
    count.map(Some).ok_or_else(|| node.problem(format!("must be a whole number from 1 to {MOST}")))
}

pub(crate) fn size(node: &Node<'_>) -> Result<Option<u64>, Problem> {
    quantity(node, "a size above zero", ["MiB", "GiB"], |text| {
        let size: bytesize::ByteSize = text.trim_end_matches("/s").parse().ok()?;
        Some(size.as_u64()).filter(|bytes| *bytes > 0)
    })
}

pub(crate) fn duration(node: &Node<'_>) -> Result<Option<Duration>, Problem> {
    const LONGEST: Duration = Duration::from_secs(7 * 24 * 3600);
    quantity(node, "a time above zero and up to 7 days", ["s", "ms"], |text| {
        // In lower case, because the parser takes `M` for months.
        humantime::parse_duration(&text.to_lowercase())
            .ok()
            .filter(|time| !time.is_zero() && *time <= LONGEST)
    })
}

fn quantity<T>(
    node: &Node<'_>,
    wanted: &str,
    [unit, other_unit]: [&str; 2],
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, Problem> {
    let Some(text) = node.text()? else { return Ok(None) };
    if text.parse::<f64>().is_ok_and(|number| number > 0.0) {
        let hint = format!("write {text}{unit} or {text}{other_unit}, for example");
        return Err(node.problem(format!("{text} has no unit")).with_hint(hint));
    }
    parse(&text).map(Some).ok_or_else(|| {
        node.problem(format!("{text:?} is not {wanted}")).with_hint(format!("write it like 30{unit}"))
    })
}
