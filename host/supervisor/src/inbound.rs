//! Routes what a plugin sends, and keeps a flood of it from taking the host's time.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use openclaw_protocol::messages::{Level, Log, Parent, method};
use openclaw_protocol::services::CALL_SERVICE;
use openclaw_protocol::{Handler, RawValue, Reply, Request, RpcError, Split, parse_params};
use parking_lot::Mutex;

use crate::gate::Session;
use crate::instance::read_registrations;
use crate::{Owner, Services, Source};

/// What a plugin's own requests, and answers that it has not read, may occupy in the host.
const MAX_REQUEST_BYTES: usize = 128 << 20;
/// Notifications and garbage may take one part in this many of the host's time.
const SHARE: u32 = 4;
/// How far a plugin may run ahead of its share before it is made to wait.
const CREDIT: Duration = Duration::from_millis(20);

pub struct Inbound {
    session: Arc<Session>,
    owner: Arc<dyn Owner>,
    services: Box<dyn Services>,
    /// When the work done for the plugin so far will be within its share.
    square_at: Mutex<Option<Instant>>,
}

impl Inbound {
    pub fn new(session: Arc<Session>, owner: Arc<dyn Owner>, services: Box<dyn Services>) -> Self {
        Self { session, owner, services, square_at: Mutex::default() }
    }

    fn charge(&self, work: impl FnOnce()) {
        let began = Instant::now();
        work();
        let mut square_at = self.square_at.lock();
        *square_at = Some(square_at.unwrap_or(began).max(began) + began.elapsed() * SHARE);
    }

    fn warn(&self, text: &str) {
        self.session.log.write(Source::Plugin(Level::Warn), text);
    }

    fn ignore(&self, error: &RpcError) {
        self.warn(&format!("ignored a line on descriptor 4: {error}"));
    }
}

impl Handler for Inbound {
    fn request(&self, request: Request<'_>) -> Reply {
        if [method::CALL_TOOL, CALL_SERVICE].contains(&request.method) {
            self.session.calls_others.store(true, Relaxed);
        }
        let params = Split::new(request.params.get(), &[&["args", "arguments", "value"]]);
        let parent = params.parse::<Parent>().unwrap_or_default().parent;
        let context = parent.and_then(|id| self.session.peer.tag(id)??.context);
        let (peer, id) = (self.session.peer.clone(), request.id);
        self.services.request(request, context, Arc::new(move |progress| peer.progress(id, progress)))
    }

    fn notification(&self, method: &str, params: &RawValue) {
        self.charge(|| match method {
            method::LOG => match parse_params(params) {
                Ok(Log { level, message }) => self.session.log.write(Source::Plugin(level), &message),
                Err(error) => self.ignore(&error),
            },
            method::REGISTRATIONS_CHANGED => match read_registrations(params) {
                Ok(registrations) => match &mut *self.session.unannounced.lock() {
                    Some(so_far) => *so_far = registrations,
                    None => self.owner.registered(&self.session.plan, registrations),
                },
                Err(_) => self.warn("ignored a change of registrations that is malformed or too large"),
            },
            _ => self.services.notification(method, params),
        });
    }

    fn memory_budget(&self) -> usize {
        MAX_REQUEST_BYTES
    }

    fn garbage(&self, error: &RpcError) {
        self.charge(|| self.ignore(error));
    }

    fn pause(&self) -> Option<Duration> {
        let mut square_at = self.square_at.lock();
        let debt = square_at.as_ref()?.saturating_duration_since(Instant::now());
        // Forgetting a paid debt spares later answers the look at the clock.
        square_at.take_if(|_| debt.is_zero() || debt > CREDIT);
        (debt > CREDIT).then_some(debt)
    }
}
