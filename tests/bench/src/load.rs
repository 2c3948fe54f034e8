//! What to send, for how long, and the tally of the answers.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use memchr::memmem;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde_json::{Value, json};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(clap::Args)]
pub struct Load {
    /// A file with one request, in which the first `@ID@` stands for its id
    #[arg(long)]
    request: PathBuf,
    /// Text that every answer must hold, and no error does
    #[arg(long)]
    expect: String,
    #[arg(long, default_value_t = 1)]
    in_flight: usize,
    #[arg(long, default_value_t = 0.3)]
    warm_up: f64,
    #[arg(long, default_value_t = 1.0)]
    seconds: f64,
}

pub struct Run {
    pub in_flight: usize,
    pub template: String,
    id_at: Option<usize>,
    expected: memmem::Finder<'static>,
    warm_up: Duration,
    length: Duration,
    began: Instant,
    last_id: Cell<u64>,
    first_answer: Cell<Option<Instant>>,
    last_answer: Cell<Option<Instant>>,
    latencies: RefCell<Vec<Duration>>,
}

impl Load {
    pub fn prepare(self) -> Result<Run> {
        let template = std::fs::read_to_string(&self.request)?;
        Ok(Run {
            in_flight: self.in_flight,
            id_at: template.find("@ID@"),
            template,
            expected: memmem::Finder::new(&self.expect).into_owned(),
            warm_up: Duration::from_secs_f64(self.warm_up),
            length: Duration::from_secs_f64(self.seconds),
            began: Instant::now(),
            last_id: Cell::new(0),
            first_answer: Cell::new(None),
            last_answer: Cell::new(None),
            latencies: RefCell::default(),
        })
    }
}

impl Run {
    pub fn write_request(&self, into: &mut Vec<u8>) {
        let Some(at) = self.id_at else { return into.extend_from_slice(self.template.as_bytes()) };
        self.last_id.set(self.last_id.get() + 1);
        write!(into, "{}{}{}", &self.template[..at], self.last_id.get(), &self.template[at + 4..])
            .expect("it is memory");
    }

    pub fn check(&self, answer: &[u8]) -> Result<()> {
        let shown = || String::from_utf8_lossy(&answer[..answer.len().min(2000)]).into_owned();
        self.expected.find(answer).map(drop).ok_or_else(|| format!("a wrong answer: {}", shown()).into())
    }

    /// Counts an answer, and says whether to send another request.
    pub fn answered(&self, sent: Instant) -> bool {
        let now = Instant::now();
        let first = self.first_answer.get().unwrap_or(now);
        self.first_answer.set(Some(first));
        if now >= first + self.warm_up {
            self.last_answer.set(Some(now));
            self.latencies.borrow_mut().push(now - sent);
        }
        now < first + self.warm_up + self.length
    }

    pub fn report(&self) -> Value {
        let mut latencies = self.latencies.take();
        latencies.sort_unstable();
        let (first, last) = self.first_answer.get().zip(self.last_answer.get()).expect("there was an answer");
        let usage = getrusage(UsageWho::RUSAGE_SELF).expect("a process can ask about itself");
        let cpu_us = (usage.user_time() + usage.system_time()).num_microseconds() as f64;
        json!({
            "callsPerSecond": latencies.len() as f64 / (last - first - self.warm_up).as_secs_f64(),
            "medianUs": latencies[latencies.len() / 2].as_secs_f64() * 1e6,
            "firstAnswerMs": (first - self.began).as_secs_f64() * 1e3,
            // The share of one core that the driver took, to show that it is not the limit.
            "driverLoad": cpu_us / (last - self.began).as_micros() as f64,
        })
    }
}
