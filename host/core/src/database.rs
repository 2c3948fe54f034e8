//! A SQLite file whose commits survive a crash, used in turn and off the thread that carries calls.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use openclaw_manifest::{Context, Problem};
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::Mutex;

use crate::host::blocking;

/// A cheap handle. The file is opened, or made, at first use.
#[derive(Clone)]
pub struct Database {
    file: Arc<PathBuf>,
    /// The format's version is the number of these that have been applied.
    migrations: &'static [&'static str],
    connection: Arc<Mutex<Option<Connection>>>,
}

impl Database {
    pub fn at(file: PathBuf, migrations: &'static [&'static str]) -> Self {
        Self { file: Arc::new(file), migrations, connection: Arc::default() }
    }

    /// Runs `work` after the work that was awaited before it.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let mut connection = self.connection.clone().lock_owned().await;
        let (file, migrations) = (self.file.clone(), self.migrations);
        blocking(move || {
            let connection = match &mut *connection {
                Some(open) => open,
                closed => closed.insert(open(&file, migrations)?),
            };
            work(connection).context(file.display())
        })
        .await
    }
}

fn open(file: &Path, migrations: &[&str]) -> Result<Connection, Problem> {
    file.parent().map_or(Ok(()), std::fs::create_dir_all).context(file.display())?;
    let mut connection = Connection::open(file).context(file.display())?;
    let found = migrate(&mut connection, migrations).context(file.display())?;
    if found > migrations.len() {
        let message =
            format!("{} has format {found}; this release reads {}", file.display(), migrations.len());
        return Err(Problem::new(message).with_hint("update openclaw"));
    }
    Ok(connection)
}

/// Returns the version that the file had.
fn migrate(connection: &mut Connection, migrations: &[&str]) -> rusqlite::Result<usize> {
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let found = transaction.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    for (done, migration) in migrations.iter().enumerate().skip(found) {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", done as u32 + 1)?;
    }
    transaction.commit()?;
    Ok(found)
}
