//! Archives from the web, npm and PyPI.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use openclaw_manifest::{Context, Permissions, Plan, PluginSpec, Problem, Stored, draft_plan};
use openclaw_runtimes::{Job, Logins, http_client, without_login};
use serde::Deserialize;
use tokio::io::AsyncWriteExt;
use tokio::time::Instant;

use super::Download;
use crate::Packages;
use crate::archive::MOST_BYTES;

const ATTEMPTS: u32 = 3;
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const REPORT_EVERY: Duration = Duration::from_secs(5);

impl Packages<'_> {
    pub(super) async fn download_url(&self, url: &str, into: &Path) -> Result<Download, Problem> {
        let source = without_login(url);
        let name = url.split(['?', '#']).next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        let file = into.join(name);
        let client = http_client().read_timeout(LONGEST_SILENCE).build().context(&source)?;
        let mut attempt = 1;
        let response = loop {
            match client.get(url).send().await.and_then(|response| response.error_for_status()) {
                Err(error)
                    if attempt < ATTEMPTS && !error.status().is_some_and(|it| it.is_client_error()) =>
                {
                    self.frontend.progress(&format!("Trying again: {}", causes(error)));
                    tokio::time::sleep(Duration::from_millis(250) * attempt).await;
                    attempt += 1;
                }
                outcome => break outcome.map_err(causes).context(format_args!("cannot fetch {source}"))?,
            }
        };
        save(response, &file).await.map_err(|problem| problem.about(&source))?;
        Ok(Download::new(file, source))
    }

    /// Waits for `fetch` until the deadline, and says now and then that it still is.
    pub(super) async fn patiently<T>(
        &self,
        fetch: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Problem> {
        let (deadline, started) = (self.runtimes.deadline(), Instant::now());
        let mut fetch = std::pin::pin!(tokio::time::timeout(deadline, fetch));
        loop {
            match tokio::time::timeout(REPORT_EVERY, &mut fetch).await {
                Ok(Ok(outcome)) => return outcome,
                Ok(Err(_)) => {
                    let message = format!("the download did not finish within {} s", deadline.as_secs_f64());
                    return Err(Problem::new(message).with_hint("--timeout allows longer"));
                }
                Err(_) => {
                    self.frontend.progress(&format!("  | still fetching ({} s)", started.elapsed().as_secs()))
                }
            }
        }
    }

    pub(super) async fn download_npm(
        &self,
        name: &str,
        version: &str,
        into: &Path,
    ) -> Result<Download, Problem> {
        #[derive(Deserialize)]
        struct Packed {
            version: String,
        }
        let plan = self.download_plan(into)?;
        let mut npm = self.runtimes.npm(&plan, Logins::Given).await?;
        let wanted = format!("{name}@{}", if version.is_empty() { "latest" } else { version });
        npm.arg("pack").arg("--json").arg("--ignore-scripts").arg("--prefix").arg(into).arg(&wanted);
        npm.write.push(into.to_owned());
        let (title, deadline) = (format!("npm pack {wanted}"), self.runtimes.deadline());
        let job = Job { title, program: npm, cwd: into.to_owned(), deadline };
        let report =
            self.logged(&plan, download_log(into), async |log| self.runtimes.run_tool(&plan, job, log).await);
        let [packed]: [Packed; 1] =
            serde_json::from_slice(&report.await?.0).context("cannot read npm's answer")?;
        Ok(Download {
            exact: format!("npm:{name}@{}", packed.version),
            name: name.rsplit('/').next().map(str::to_owned),
            ..Download::new(only_file(into)?, format!("npm:{name}"))
        })
    }

    pub(super) async fn download_pypi(
        &self,
        name: &str,
        versions: &str,
        into: &Path,
    ) -> Result<Download, Problem> {
        let (plan, wanted) = (self.download_plan(into)?, format!("{name}{versions}"));
        self.logged(&plan, download_log(into), async |log| {
            self.runtimes.download_python(&plan, &wanted, log).await
        })
        .await?;
        let archive = only_file(into)?;
        let file = archive.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let version = match file.strip_suffix(".whl") {
            Some(wheel) => wheel.split('-').nth(1),
            None => file.trim_end_matches(".tar.gz").trim_end_matches(".zip").rsplit('-').next(),
        };
        let exact = format!("pypi:{name}=={}", version.unwrap_or_default());
        Ok(Download { exact, ..Download::new(archive, format!("pypi:{name}")) })
    }

    /// For a tool that runs before there is a plugin.
    fn download_plan(&self, folder: &Path) -> Result<Plan, Problem> {
        let manifest = folder.join("openclaw_plugin.yaml");
        fs::write(&manifest, "{name: download, command: [download]}").context(manifest.display())?;
        let spec = Arc::new(PluginSpec::read(folder)?);
        crate::store::remove(&manifest)?;
        draft_plan(self.paths, &Stored::default(), spec, &Permissions::default())
    }
}

async fn save(mut response: reqwest::Response, to: &Path) -> Result<(), Problem> {
    let mut file = tokio::fs::File::create(to).await.context(to.display())?;
    let (mut bytes, stated) = (0, response.content_length().unwrap_or_default());
    while let Some(chunk) = response.chunk().await.map_err(causes).context("the download broke off")? {
        bytes += chunk.len() as u64;
        if bytes.max(stated) > MOST_BYTES {
            return Err(Problem::new(format!("it is larger than {} GiB", MOST_BYTES >> 30)));
        }
        file.write_all(&chunk).await.context(to.display())?;
    }
    file.flush().await.context(to.display())
}

fn download_log(into: &Path) -> PathBuf {
    into.with_extension("log")
}

/// A build back end may have run in `folder`, so a link there is not followed.
fn only_file(folder: &Path) -> Result<PathBuf, Problem> {
    let entries = fs::read_dir(folder).context(folder.display())?.flatten();
    let mut files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    files.next().map(|file| file.path()).ok_or_else(|| Problem::new("the download left no archive"))
}

/// reqwest's own message leaves out why.
fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
