//! Accounts and their tokens. Neither a password nor a token is stored, only its hash.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use axum::http::StatusCode;
use openclaw_core::Database;
use openclaw_manifest::{Context, Problem, check_id};
use openclaw_packages::registry::{Account, Credentials, Login};
use rusqlite::OptionalExtension;
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;
use uuid::Uuid;

use crate::off_thread;
use crate::refusal::Refusal;

const SHORTEST_PASSWORD: usize = 8;
/// Wrong passwords for one account, after which it takes none until [`LOCKOUT`] has passed.
const MOST_FAILURES: u32 = 10;
const LOCKOUT: Duration = Duration::from_secs(60);

pub struct Accounts {
    database: Database,
    closed: bool,
    /// By account. Locked while a password is hashed, which takes 19 MiB.
    failures: Mutex<HashMap<String, (u32, Instant)>>,
}

impl Accounts {
    pub fn new(database: Database, closed: bool) -> Self {
        Self { database, closed, failures: Mutex::default() }
    }

    /// `is_local` lets the very first account be the admin.
    pub async fn login(&self, credentials: Credentials, is_local: bool) -> Result<Login, Refusal> {
        let mut failures = self.failures.lock().await;
        if credentials.register {
            self.register(&credentials, is_local).await?;
        }
        let Credentials { name, password, .. } = credentials;
        let found = self.database.run(move |db| {
            let read = |row: &rusqlite::Row<'_>| Ok((account(row)?, row.get::<_, String>(2)?));
            db.query_row("SELECT name, admin, password FROM accounts WHERE name = ?", [name], read).optional()
        });
        let (account, hash) =
            found.await?.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "there is no such account"))?;

        failures.retain(|_, (_, since)| since.elapsed() < LOCKOUT);
        let (count, _) = failures.entry(account.name.clone()).or_insert((0, Instant::now()));
        if *count >= MOST_FAILURES {
            return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, "too many wrong passwords")
                .with_hint("wait a minute"));
        }
        // Counted first: a client that hangs up must not get its guess for free.
        *count += 1;
        let verify = move || {
            PasswordHash::new(&hash)
                .is_ok_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok())
        };
        if !off_thread(verify).await? {
            return Err(Refusal::new(
                StatusCode::UNAUTHORIZED,
                format!("that is not the password of {}", account.name),
            ));
        }
        *count -= 1;

        let token = format!("ocr_{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        let row = (digest(&token), account.name.clone());
        self.database.run(move |db| db.execute("INSERT INTO tokens VALUES (?, ?)", row)).await?;
        Ok(Login { account, token })
    }

    async fn register(
        &self,
        Credentials { name, password, .. }: &Credentials,
        is_local: bool,
    ) -> Result<(), Refusal> {
        if self.closed {
            return Err(Refusal::new(StatusCode::FORBIDDEN, "this registry takes no new accounts"));
        }
        check_id(name).map_err(|problem| {
            Refusal::invalid(Problem { message: format!("{name:?} cannot be an account's name"), ..problem })
        })?;
        if password.chars().count() < SHORTEST_PASSWORD {
            return Err(Refusal::invalid(Problem::new(format!(
                "a password needs {SHORTEST_PASSWORD} characters or more"
            ))));
        }
        let password = password.clone();
        let hash = off_thread(move || {
            Argon2::default().hash_password(password.as_bytes()).map(|hash| hash.to_string())
        });
        let row = (name.clone(), hash.await?.context("cannot hash a password")?, is_local);
        let insert =
            "INSERT OR IGNORE INTO accounts VALUES (?, ?, ? AND NOT EXISTS (SELECT 1 FROM accounts))";
        match self.database.run(move |db| db.execute(insert, row)).await? {
            0 => Err(Refusal::new(StatusCode::CONFLICT, format!("the name {name} is taken"))),
            _ => Ok(()),
        }
    }

    pub async fn of_token(&self, token: &str) -> Result<Option<Account>, Problem> {
        let query = "SELECT name, admin FROM accounts JOIN tokens ON account = name WHERE hash = ?";
        let hash = digest(token);
        self.database.run(move |db| db.query_row(query, [hash], account).optional()).await
    }

    pub async fn revoke(&self, token: &str) -> Result<(), Problem> {
        let hash = digest(token);
        self.database.run(move |db| db.execute("DELETE FROM tokens WHERE hash = ?", [hash]).map(drop)).await
    }

    pub async fn has_admin(&self) -> Result<bool, Problem> {
        self.database.run(|db| db.prepare("SELECT 1 FROM accounts WHERE admin")?.exists([])).await
    }

    pub async fn set_admin(&self, name: &str, admin: bool) -> Result<(), Problem> {
        let row = (admin, name.to_owned());
        match self
            .database
            .run(move |db| db.execute("UPDATE accounts SET admin = ? WHERE name = ?", row))
            .await?
        {
            0 => Err(Problem::new(format!("there is no account {name}"))
                .with_hint("`openclaw plugin registry login` makes one")),
            _ => Ok(()),
        }
    }
}

fn account(row: &rusqlite::Row<'_>) -> rusqlite::Result<Account> {
    Ok(Account { name: row.get(0)?, admin: row.get(1)? })
}

/// A token is random, so a quick hash is enough.
fn digest(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}
