//! Tells what kind of source the user has named.

use std::path::{Path, PathBuf};

use openclaw_manifest::{Context, Problem};
use openclaw_runtimes::is_supplied;
use regex_lite::Regex;

use super::git::Repository;

const FORMS: &str = "name a folder, an archive, npm:NAME, pypi:NAME, a git URL or a plugin in the registry";
const ARCHIVES: [&str; 4] = [".tar.gz", ".tgz", ".zip", ".whl"];

pub enum Address {
    Folder(PathBuf),
    Archive(PathBuf),
    Url(String),
    Npm {
        name: String,
        version: String,
    },
    Pypi {
        name: String,
        versions: String,
    },
    Git(Repository),
    /// In the registry, perhaps with `@VERSION`.
    Name(String),
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let path = text.split(['?', '#']).next().unwrap_or_default().to_lowercase();
        let is_archive = ARCHIVES.iter().any(|ending| path.ends_with(ending));
        let is_web = text.starts_with("http://") || text.starts_with("https://");
        if let Some(package) = text.strip_prefix("npm:") {
            let pattern = r"^((?:@\w[\w.-]*/)?\w[\w.-]*)(?:@([\w^~<>=*][\w .^~<>=|*+-]*))?$";
            let (name, version) = package_parts(package, pattern, "npm:NAME or npm:NAME@VERSION")?;
            Ok(Self::Npm { name, version })
        } else if let Some(package) = text.strip_prefix("pypi:") {
            let package = package.replacen('@', "==", 1);
            let pattern = r"^([A-Za-z0-9][\w.-]*) *([=<>~!][\w .,=<>~!*+]*)?$";
            let (name, versions) = package_parts(&package, pattern, "pypi:NAME or pypi:NAME==VERSION")?;
            Ok(Self::Pypi { name: name.to_lowercase().replace(['_', '.'], "-"), versions })
        } else if text.starts_with(super::REGISTRY_SCHEME) {
            Ok(Self::Name(text.to_owned()))
        } else if is_web && is_archive {
            Ok(Self::Url(text.to_owned()))
        } else if text.contains("://") || ["git+", "git@", "github:"].iter().any(|it| text.starts_with(it)) {
            Repository::parse(text).map(Self::Git)
        } else if !Path::new(text).exists() && !is_archive && is_name(text) {
            Ok(Self::Name(text.to_owned()))
        } else {
            let real = Path::new(text).canonicalize().context(format_args!("cannot open {text}"));
            match real.map_err(|problem| problem.with_hint(FORMS))? {
                real if real.is_dir() => Ok(Self::Folder(real)),
                real if real.is_file() => Ok(Self::Archive(real)),
                _ => Err(Problem::new(format!("{text} is neither a folder nor a file")).with_hint(FORMS)),
            }
        }
    }
}

fn is_name(text: &str) -> bool {
    text.starts_with(|char: char| char.is_alphanumeric() || char == '@')
        && (text.starts_with('@') || !text.contains('/'))
}

/// The name and the version. Nothing passes that a package manager would take for a path, URL or option.
fn package_parts(text: &str, pattern: &str, form: &str) -> Result<(String, String), Problem> {
    let parts = Regex::new(pattern).context(form)?.captures(text);
    let parts = parts.filter(|_| ARCHIVES.iter().chain(&[".tar"]).all(|ending| !text.ends_with(ending)));
    let parts = parts.ok_or_else(|| {
        Problem::new(format!("{text:?} names no package")).with_hint(format!("write {form}"))
    })?;
    if is_supplied(&parts[1]) {
        return Err(Problem::new(format!(
            "the package `{}` is not a plugin, and is never fetched",
            &parts[1]
        )));
    }
    Ok((parts[1].to_owned(), parts.get(2).map_or("", |version| version.as_str()).to_owned()))
}
