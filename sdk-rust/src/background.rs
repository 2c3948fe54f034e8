//! The tasks that run from activation to deactivation.

use std::mem::take;

use parking_lot::Mutex;
use tokio::task::JoinHandle;

use crate::{Context, Level, Work, panics};

pub struct Service<S> {
    pub name: String,
    pub run: Box<dyn FnOnce(Context<S>) -> Work<()> + Send>,
}

#[derive(Default)]
pub struct Background(Mutex<Vec<JoinHandle<()>>>);

impl Background {
    pub async fn start<S: Send + Sync + 'static>(&self, services: Vec<Service<S>>, context: &Context<S>) {
        for Service { name, run } in services {
            let context = context.clone();
            self.0.lock().push(tokio::spawn(async move {
                if let Err(error) = panics::catch_async(async { run(context.clone()).await }).await {
                    context.log(Level::Error, format!("the service `{name}` failed: {error}"));
                }
            }));
            // So that it has begun before the next one.
            tokio::task::yield_now().await;
        }
    }

    pub async fn stop(&self) {
        let tasks = take(&mut *self.0.lock());
        for task in tasks.into_iter().rev() {
            task.abort();
            // It has logged its own failure.
            let _ = task.await;
        }
    }
}
