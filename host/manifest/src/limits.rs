//! How much of the machine one plugin may use.

use std::time::Duration;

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
}

impl Limits {
    pub const DEFAULT_CALL_TIMEOUT: Duration = Duration::from_secs(120);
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
        }
    }
}
