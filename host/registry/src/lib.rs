//! The registry server: accounts, immutable releases, review and search, in one folder.

mod accounts;
mod refusal;
mod releases;
mod routes;
mod upload;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use openclaw_core::Database;
use openclaw_manifest::{Context, Problem};
use tokio::net::TcpListener;

use crate::accounts::Accounts;
use crate::releases::Releases;

const MIGRATIONS: &[&str] = &["
    CREATE TABLE accounts (name TEXT PRIMARY KEY COLLATE NOCASE, password TEXT NOT NULL, admin INTEGER NOT NULL);
    CREATE TABLE tokens (hash TEXT PRIMARY KEY, account TEXT NOT NULL);
    CREATE TABLE plugins (key TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, owner TEXT NOT NULL);
    CREATE TABLE releases (
        name TEXT NOT NULL, version TEXT NOT NULL, package TEXT NOT NULL, words TEXT NOT NULL,
        publisher TEXT NOT NULL, published_at TEXT NOT NULL, status TEXT NOT NULL, note TEXT,
        PRIMARY KEY (name, version)
    );"];

pub struct Registry {
    accounts: Accounts,
    releases: Releases,
}

impl Registry {
    /// Makes the folder and its database if need be. A `closed` registry takes no new accounts.
    pub async fn open(folder: &Path, closed: bool) -> Result<Self, Problem> {
        use std::os::unix::fs::DirBuilderExt;
        let archives: PathBuf = folder.join("archives");
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&archives)
            .context(archives.display())?;
        let database = Database::at(folder.join("registry.db"), MIGRATIONS);
        database.run(|_| Ok(())).await?;
        Ok(Self {
            accounts: Accounts::new(database.clone(), closed),
            releases: Releases::new(database, archives),
        })
    }

    pub async fn has_admin(&self) -> Result<bool, Problem> {
        self.accounts.has_admin().await
    }

    /// For whoever has the folder; no request can do this.
    pub async fn set_admin(&self, name: &str, admin: bool) -> Result<(), Problem> {
        self.accounts.set_admin(name, admin).await
    }

    /// Serves until `stop`, and lets the requests in flight finish.
    pub async fn serve(
        self,
        listener: TcpListener,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> Result<(), Problem> {
        let service = routes::router(Arc::new(self)).into_make_service_with_connect_info::<SocketAddr>();
        axum::serve(listener, service).with_graceful_shutdown(stop).await.context("the registry")
    }
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Problem> {
    tokio::task::spawn_blocking(work).await.context("the work was cut short")
}
