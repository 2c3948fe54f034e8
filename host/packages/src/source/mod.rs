//! Where plugins come from. Every kind of source ends as a folder on this machine.

mod address;
mod download;
mod git;
mod layout;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use openclaw_manifest::{Context, PluginSpec, Problem, Provenance, check_id, find_plugins};
use openclaw_runtimes::Scratch;

use self::address::Address;
pub use self::layout::open_archive;
use crate::registry::{Package, Registry, Status};
use crate::{Packages, off_thread};

/// In front of a registry's address and a name, so that a source means the same on every machine.
const REGISTRY_SCHEME: &str = "registry+";

/// One plugin of a source, not yet copied.
pub struct Fetched {
    pub spec: PluginSpec,
    /// Without a version. Two plugins with the same id and source are the same plugin.
    pub source: String,
    pub provenance: Option<Provenance>,
    /// Holds what was unpacked. A folder of the user's has none.
    pub(crate) scratch: Option<Arc<Scratch>>,
}

impl Fetched {
    pub fn folder(folder: &Path) -> Result<Self, Problem> {
        let spec = PluginSpec::read(folder)?;
        Ok(Self { source: spec.root.display().to_string(), spec, provenance: None, scratch: None })
    }
}

/// An archive on this machine, and where it came from.
struct Download {
    archive: PathBuf,
    /// See [`Fetched::source`].
    source: String,
    /// Fetches this very content again.
    exact: String,
    /// For a plugin that is named after its folder, in place of the archive's own top folder.
    name: Option<String>,
    /// The part of the archive to install from.
    subfolder: String,
}

impl Download {
    /// For a source that has no versions.
    fn new(archive: PathBuf, source: String) -> Self {
        Self { archive, exact: source.clone(), source, name: None, subfolder: String::new() }
    }
}

type Found = Vec<Result<Fetched, Problem>>;

impl Packages<'_> {
    /// The plugins in `source`, or those of them that `only` names. One that cannot be read does not
    /// stop the others.
    pub async fn fetch(&self, source: &str, only: &[String]) -> Result<Found, Problem> {
        let all = match Address::parse(source)? {
            Address::Folder(root) => plugins_in(root),
            address => self.fetch_archive(address, source).await?,
        };
        if only.is_empty() {
            return Ok(all);
        }
        let ids: Vec<_> = all.iter().flatten().map(|plugin| plugin.spec.id.as_str()).collect();
        if let Some(missing) = only.iter().find(|id| !ids.contains(&id.as_str())) {
            all.iter().filter_map(|it| it.as_ref().err()).for_each(|problem| self.frontend.warn(problem));
            let problem = Problem::new(format!("{source} has no plugin `{missing}`"));
            return Err(problem.with_hint(format!("it has: {}", ids.join(", "))));
        }
        Ok(all.into_iter().flatten().filter(|plugin| only.contains(&plugin.spec.id)).map(Ok).collect())
    }

    /// The plugin `id` of `source`.
    pub(crate) async fn fetch_one(&self, source: &str, id: &str) -> Result<Fetched, Problem> {
        self.fetch(source, &[id.to_owned()]).await?.remove(0)
    }

    async fn fetch_archive(&self, address: Address, typed: &str) -> Result<Found, Problem> {
        let scratch = Arc::new(self.runtimes.scratch().await?);
        let folder = scratch.path().join("download");
        std::fs::create_dir(&folder).context(folder.display())?;
        let mut requested = openclaw_runtimes::without_web_login(typed);
        if !matches!(address, Address::Archive(_) | Address::Name(_)) {
            self.frontend.progress(&format!("Fetching {requested}"));
        }
        let download = match address {
            Address::Folder(path) | Address::Archive(path) => {
                requested = path.display().to_string();
                Download::new(path, requested.clone())
            }
            Address::Url(url) => self.patiently(self.download_url(&url, &folder)).await?,
            Address::Npm { name, version } => self.download_npm(&name, &version, &folder).await?,
            Address::Pypi { name, versions } => self.download_pypi(&name, &versions, &folder).await?,
            Address::Git(repository) => self.patiently(repository.download(&folder)).await?,
            Address::Name(name) => self.download_from_registry(&name, &folder).await?,
        };
        let Download { archive, source, exact, name, subfolder } = download;
        let (into, shown) = (scratch.path().join("unpacked"), exact.clone());
        let (top, found) = off_thread(move || {
            let top = layout::open_as(&archive, &into, name.as_deref())?;
            let root =
                top.join(&subfolder).canonicalize().ok().filter(|it| it.starts_with(&top) && it.is_dir());
            let root = root.ok_or_else(|| Problem::new(format!("{shown} has no folder {subfolder:?}")))?;
            Ok((top.display().to_string(), plugins_in(root)))
        })
        .await?;
        let provenance = Some(Provenance { requested, exact: exact.clone() });
        let from_source = |plugin: Fetched| Fetched {
            source: source.clone(),
            provenance: provenance.clone(),
            scratch: Some(scratch.clone()),
            ..plugin
        };
        // The folder is gone by the time that anybody reads the message.
        let renamed =
            |problem: Problem| Problem { message: problem.message.replace(&top, &exact), ..problem };
        Ok(found.into_iter().map(|plugin| plugin.map(from_source).map_err(renamed)).collect())
    }

    /// A bare name is never looked for on npm or PyPI, where anybody could have taken it.
    async fn download_from_registry(&self, wanted: &str, into: &Path) -> Result<Download, Problem> {
        let in_full = wanted.strip_prefix(REGISTRY_SCHEME).and_then(|rest| rest.rsplit_once('/'));
        let wanted = in_full.map_or(wanted, |(_, wanted)| wanted);
        let elsewhere = format!("for a package on npm or PyPI, write npm:{wanted} or pypi:{wanted}");
        let (name, version) =
            wanted.split_once('@').map_or((wanted, None), |(name, version)| (name, Some(version)));
        let not_here = Problem::new(format!("there is no folder or file `{wanted}`"));
        check_id(name).map_err(|_| not_here.clone().with_hint(&elsewhere))?;
        let registry = match in_full {
            Some((url, _)) => Registry::at(self.paths, url)?,
            None => Registry::configured(self.paths).map_err(|problem| {
                let hint = format!("{elsewhere}. {}", problem.hint.unwrap_or_default());
                Problem::new(format!("{}, and {}", not_here.message, problem.message)).with_hint(hint)
            })?,
        };
        let release = registry.find(name, version).await?;
        let Package { version, size, .. } = &release.package;
        self.frontend.progress(&format!("Fetching {name} {version} from {} ({size} bytes)", registry.url()));
        if release.status != Status::Listed {
            self.frontend.warn(&Problem::new(format!("{name} {version} is {}", release.status)));
        }
        let archive = into.join(name);
        std::fs::write(&archive, registry.download(&release).await?).context(archive.display())?;
        let source = format!("{REGISTRY_SCHEME}{}/{name}", registry.url());
        Ok(Download {
            exact: format!("{source}@{version}"),
            name: Some(name.to_owned()),
            ..Download::new(archive, source)
        })
    }
}

fn plugins_in(root: PathBuf) -> Found {
    let mut folders = find_plugins(&root);
    if folders.is_empty() {
        // Reading it gives the error that lists the kinds of manifest.
        folders.push(root);
    }
    folders.iter().map(|folder| Fetched::folder(folder)).collect()
}
