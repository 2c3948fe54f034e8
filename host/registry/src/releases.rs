//! Releases: who may add one, who sees it, and how its status may change. Its content never does.

use std::collections::BTreeMap;
use std::path::PathBuf;

use axum::http::StatusCode;
use openclaw_core::Database;
use openclaw_manifest::{Context, Problem};
use openclaw_packages::registry::{Account, Action, Decision, Release, Status};
use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Params};
use serde_json::json;

use crate::off_thread;
use crate::refusal::Refusal;
use crate::upload::Upload;

/// Bounds the disk that a stranger can fill.
const MOST_UNAPPROVED: u32 = 20;
const MOST_RESULTS: usize = 100;

pub struct Releases {
    database: Database,
    archives: PathBuf,
}

impl Releases {
    pub fn new(database: Database, archives: PathBuf) -> Self {
        Self { database, archives }
    }

    pub async fn publish(
        &self,
        account: Account,
        archive: axum::body::Bytes,
        changelog: String,
    ) -> Result<Release, Refusal> {
        let folder = self.archives.clone();
        let Upload { package, words, file } =
            off_thread(move || Upload::examine(&archive, changelog, &folder)).await??;
        let status = if account.admin { Status::Listed } else { Status::Pending };
        let release = Release {
            package,
            publisher: account.name,
            published_at: jiff::Timestamp::now(),
            status,
            note: None,
        };
        let place = self.archives.join(&release.package.sha256);
        let added = self.database.run(move |db| {
            let transaction = db.transaction()?;
            if let Some(refusal) = objection(&transaction, &release)? {
                return Ok(Err(refusal));
            }
            insert(&transaction, &release, &words)?;
            // In place before the row that names it.
            if let Err(problem) = file.persist(&place).context(place.display()) {
                return Ok(Err(problem.into()));
            }
            transaction.commit().map(|()| Ok(release))
        });
        added.await?
    }

    /// Those that `viewer` may see.
    pub async fn of_plugin(&self, name: String, viewer: Option<&Account>) -> Result<Vec<Release>, Refusal> {
        let mut releases = self.select("name = ?", [name.clone()]).await?;
        releases.retain(|release| {
            matches!(release.status, Status::Listed | Status::Yanked)
                || viewer.is_some_and(|it| manages(it, release))
        });
        if releases.is_empty() {
            Err(Refusal::new(StatusCode::NOT_FOUND, format!("there is no plugin `{name}`")))
        } else {
            Ok(releases)
        }
    }

    async fn one(&self, name: String, version: &str, viewer: Option<&Account>) -> Result<Release, Refusal> {
        let missing = Refusal::new(StatusCode::NOT_FOUND, format!("`{name}` has no version {version}"));
        self.of_plugin(name, viewer)
            .await?
            .into_iter()
            .find(|release| release.package.version == version)
            .ok_or(missing)
    }

    pub async fn archive(
        &self,
        name: String,
        version: &str,
        viewer: Option<&Account>,
    ) -> Result<tokio::fs::File, Refusal> {
        let file = self.archives.join(self.one(name, version, viewer).await?.package.sha256);
        Ok(tokio::fs::File::open(&file).await.context(file.display())?)
    }

    /// Words match anywhere, since Chinese has no spaces to find them by. Matches in the name come first.
    pub async fn search(&self, query: &str) -> Result<Vec<Release>, Problem> {
        let query = query.to_lowercase();
        let words: Vec<&str> = query.split_whitespace().take(16).collect();
        let filter = "status = 'listed' AND name IN (SELECT name FROM releases WHERE status = 'listed'
            AND NOT EXISTS (SELECT 1 FROM json_each(?) WHERE instr(words, value) = 0))";
        let mut releases = self.select(filter, [json!(words).to_string()]).await?;
        releases.sort_by_cached_key(Release::preference);
        let newest: BTreeMap<_, _> =
            releases.into_iter().map(|release| (release.package.name.to_lowercase(), release)).collect();
        let mut ranked: Vec<_> = newest.into_iter().collect();
        ranked
            .sort_by_key(|(name, _)| (*name != query.trim(), !words.iter().any(|word| name.contains(word))));
        Ok(ranked.into_iter().take(MOST_RESULTS).map(|(_, release)| release).collect())
    }

    pub async fn reviews(&self, account: Account) -> Result<Vec<Release>, Problem> {
        self.select(
            "(status = 'pending' AND ?1) OR (status IN ('pending', 'rejected') AND publisher = ?2)",
            (account.admin, account.name),
        )
        .await
    }

    pub async fn decide(
        &self,
        account: &Account,
        name: String,
        version: String,
        decision: Decision,
    ) -> Result<Release, Refusal> {
        let release = self.one(name.clone(), &version, Some(account)).await?;
        let (from, to, may) = match decision.action {
            Action::Approve => ([Status::Pending, Status::Rejected], Status::Listed, account.admin),
            Action::Reject => ([Status::Pending, Status::Listed], Status::Rejected, account.admin),
            Action::Yank => ([Status::Listed; 2], Status::Yanked, manages(account, &release)),
            Action::Unyank => ([Status::Yanked; 2], Status::Listed, manages(account, &release)),
        };
        if !may {
            return Err(Refusal::new(
                StatusCode::FORBIDDEN,
                format!("{} may not do that to `{name}`", account.name),
            ));
        }
        let conflict = Refusal::new(StatusCode::CONFLICT, format!("{name} {version} is {}", release.status));
        let row =
            (to.to_string(), decision.note.clone(), name, version, from[0].to_string(), from[1].to_string());
        let update =
            "UPDATE releases SET status = ?, note = ? WHERE name = ? AND version = ? AND status IN (?, ?)";
        match self.database.run(move |db| db.execute(update, row)).await? {
            0 => Err(conflict),
            _ => Ok(Release { status: to, note: decision.note, ..release }),
        }
    }

    async fn select(
        &self,
        filter: &'static str,
        values: impl Params + Send + 'static,
    ) -> Result<Vec<Release>, Problem> {
        let query = format!(
            "SELECT json_set(package, '$.publisher', publisher, '$.publishedAt', published_at, '$.status', status, '$.note', note)
             FROM releases WHERE {filter} ORDER BY rowid"
        );
        let read = |row: &rusqlite::Row<'_>| {
            serde_json::from_str(row.get_ref(0)?.as_str()?)
                .map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into()))
        };
        self.database.run(move |db| db.prepare_cached(&query)?.query_map(values, read)?.collect()).await
    }
}

fn manages(account: &Account, release: &Release) -> bool {
    account.admin || account.name == release.publisher
}

/// Names that differ only in case or punctuation are one name, so that none can pose as another.
fn key(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

fn objection(db: &Connection, release: &Release) -> rusqlite::Result<Option<Refusal>> {
    let (name, version, publisher) = (&release.package.name, &release.package.version, &release.publisher);
    let holder = db.query_row("SELECT name, owner FROM plugins WHERE key = ?", [key(name)], |row| {
        Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?))
    });
    if let Some((held, owner)) = holder.optional()?.filter(|(held, owner)| held != name || owner != publisher)
    {
        let refusal = Refusal::new(StatusCode::FORBIDDEN, format!("the name `{held}` belongs to {owner}"));
        return Ok(Some(refusal.with_hint("give the plugin another name in its manifest")));
    }
    if db.prepare("SELECT 1 FROM releases WHERE name = ? AND version = ?")?.exists([name, version])? {
        let refusal = Refusal::new(
            StatusCode::CONFLICT,
            format!("{name} {version} has been published, and cannot be replaced"),
        );
        return Ok(Some(refusal.with_hint("raise the version in its manifest")));
    }
    let unapproved = "SELECT count(*) FROM releases WHERE publisher = ? AND status = 'pending'";
    let is_full = db.query_row(unapproved, [publisher], |row| row.get::<_, u32>(0))? >= MOST_UNAPPROVED;
    Ok(is_full.then(|| {
        Refusal::new(
            StatusCode::TOO_MANY_REQUESTS,
            format!("{MOST_UNAPPROVED} of your uploads are waiting for review"),
        )
    }))
}

fn insert(db: &Connection, release: &Release, words: &str) -> rusqlite::Result<usize> {
    let Release { package, publisher, published_at, status, .. } = release;
    db.execute(
        "INSERT OR IGNORE INTO plugins VALUES (?, ?, ?)",
        (key(&package.name), &package.name, publisher),
    )?;
    let row = (
        &package.name,
        &package.version,
        json!(package).to_string(),
        words,
        publisher,
        published_at.to_string(),
        status.to_string(),
    );
    db.execute("INSERT INTO releases VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", row)
}
