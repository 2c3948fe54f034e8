//! Git repositories.
//!
//! git runs outside the sandbox, since it needs the user's keys. It fetches into a bare repository and
//! checks nothing out, so no hook, filter or submodule of the repository's comes into play.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use openclaw_manifest::{Context, Problem};
use openclaw_runtimes::without_web_login;
use tokio::process::Command;

use super::Download;

const SCHEMES: [&str; 6] = ["https://", "http://", "ssh://", "git://", "file://", "git@"];
/// Outranks the repository's own `.gitattributes`.
const ATTRIBUTES: &str = "* -filter -ident -text -eol -working-tree-encoding -export-ignore -export-subst\n";

pub struct Repository {
    url: String,
    revision: String,
    subfolder: String,
}

impl Repository {
    /// `URL#REF:SUBFOLDER`, pip's `URL@REF#subdirectory=SUBFOLDER`, or a GitHub page's address.
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let text = text.strip_prefix("git+").unwrap_or(text);
        let text =
            text.strip_prefix("github:").map_or(text.to_owned(), |it| format!("https://github.com/{it}"));
        let (mut url, fragment) = text.split_once('#').unwrap_or((&text, ""));
        let (revision, mut subfolder) =
            fragment.split_once("subdirectory=").or(fragment.split_once(':')).unwrap_or((fragment, ""));
        let mut revision = revision.trim_end_matches('&');
        let has_path =
            |url: &str| url.split_once("://").map_or(url.contains(':'), |(_, rest)| rest.contains('/'));
        if let Some((start, page)) =
            url.split_once("/tree/").filter(|_| url.starts_with("https://github.com/"))
        {
            (url, (revision, subfolder)) = (start, page.split_once('/').unwrap_or((page, "")));
        } else if let Some(parts) = url.rsplit_once('@').filter(|(it, _)| revision.is_empty() && has_path(it))
        {
            (url, revision) = parts;
        }
        if !SCHEMES.iter().any(|scheme| url.starts_with(scheme))
            || revision.starts_with(['-', '+'])
            || revision.contains(':')
        {
            return Err(Problem::new(format!("{:?} is not a git address", without_web_login(&text)))
                .with_hint("write it like https://example.com/repo.git#v1.0:plugins/weather"));
        }
        let (url, subfolder) = (url.trim_end_matches('/').to_owned(), subfolder.trim_matches('/').to_owned());
        Ok(Self { url, revision: revision.to_owned(), subfolder })
    }

    pub(super) async fn download(&self, into: &Path) -> Result<Download, Problem> {
        let source = format!("git+{}", without_web_login(&self.url));
        let commit = self.export(into).await.map_err(|problem| problem.about(&source))?;
        let name =
            self.url.trim_end_matches(".git").rsplit(['/', ':']).find(|it| !it.trim_matches('.').is_empty());
        Ok(Download {
            archive: into.join("tree.tar.gz"),
            exact: format!("{source}#{commit}:{}", self.subfolder).trim_end_matches(':').to_owned(),
            source: source.trim_end_matches(".git").to_owned(),
            name: name.map(str::to_owned),
            subfolder: self.subfolder.clone(),
        })
    }

    /// Writes `tree.tar.gz`, and returns the commit that it holds.
    async fn export(&self, folder: &Path) -> Result<String, Problem> {
        git(folder, &["init", "--bare", "--quiet", "--template="]).await?;
        fs::create_dir(folder.join("info"))
            .and_then(|()| fs::write(folder.join("info/attributes"), ATTRIBUTES))
            .context(folder.display())?;
        let revision = if self.revision.is_empty() { "HEAD" } else { &self.revision };
        let wanted = match git(folder, &["fetch", "--quiet", "--depth=1", "--", &self.url, revision]).await {
            Ok(_) => "FETCH_HEAD",
            // A server need not offer a commit by its hash, and none takes a shortened one.
            Err(_) if revision.chars().all(|char| char.is_ascii_hexdigit()) => {
                git(folder, &["fetch", "--quiet", "--tags", "--", &self.url, "+refs/heads/*:refs/heads/*"])
                    .await?;
                revision
            }
            Err(problem) => return Err(problem),
        };
        let commit = git(folder, &["rev-parse", "--verify", &format!("{wanted}^{{commit}}")]).await?;
        git(folder, &["archive", "--prefix=tree/", "--output=tree.tar.gz", &commit]).await?;
        Ok(commit)
    }
}

async fn git(repository: &Path, args: &[&str]) -> Result<String, Problem> {
    let mut command = Command::new("git");
    command.args(["-c", "core.hooksPath=/dev/null", "-c", "maintenance.auto=false"]).args(args);
    // These are set when a git hook runs the install, and name the user's own repository.
    for name in ["GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"] {
        command.env_remove(name);
    }
    command.env("GIT_DIR", repository).current_dir(repository).stdin(Stdio::null()).kill_on_drop(true);
    let output =
        command.output().await.context("cannot run `git`").map_err(|it| it.with_hint("install git"))?;
    if !output.status.success() {
        let words =
            String::from_utf8_lossy(&output.stderr).replace(|it: char| it.is_control() && it != '\n', " ");
        return Err(Problem::new(format!("git {} failed\n{}", args[0], words.trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
