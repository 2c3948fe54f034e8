//! Turns a panic into the error of one call.

use std::cell::Cell;
use std::future::poll_fn;
use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::task::Poll;

use crate::{Error, Result};

thread_local! {
    /// What is caught does not say where the panic was.
    static LAST_PANIC: Cell<Option<String>> = const { Cell::new(None) };
}

pub fn record() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        LAST_PANIC.set(Some(format!("panicked{place}: {}", panic.payload_as_str().unwrap_or("no message"))));
        print(panic);
    }));
}

pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .map_err(|_| Error::new(LAST_PANIC.take().unwrap_or_else(|| "panicked".into())))
}

pub async fn catch_async<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut work = pin!(work);
    poll_fn(|cx| catch(|| work.as_mut().poll(cx)).unwrap_or_else(|panic| Poll::Ready(Err(panic)))).await
}
