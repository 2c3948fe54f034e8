//! What a Python plugin needs, read from its files without running any of them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use openclaw_manifest::Problem;
use serde_json::Value;

use super::workspace::texts;
use super::{is_supplied, normal, read_data, read_text};

#[derive(Default)]
pub struct Requirements {
    /// As in a requirements.txt.
    pub lines: Vec<String>,
    /// The versions in uv.lock.
    pub constraints: Vec<String>,
    /// The projects of the same repository that it imports.
    pub local: Vec<PathBuf>,
    included: BTreeSet<PathBuf>,
}

struct Repository<'a> {
    root: &'a Path,
    members: &'a [PathBuf],
}

impl Requirements {
    /// `root` is `folder`, or else the root of the workspace with those `members`.
    pub fn read(folder: &Path, root: &Path, members: &[PathBuf]) -> Result<Self, Problem> {
        let (mut all, repository) = (Self::default(), Repository { root, members });
        let lock = read_data(&root.join("uv.lock"))?;
        all.constraints = lock["package"].as_array().into_iter().flatten().filter_map(constraint).collect();
        if lock.is_null() {
            all.include(&folder.join("requirements.txt"), root)?;
        }
        all.add_project(folder, &repository)?;
        Ok(all)
    }

    /// Whether every line only names a package on an index, so that wheels alone could meet it.
    pub fn are_plain(&self) -> bool {
        let is_plain = |line: &String| {
            let words = line.split_whitespace().filter(|word| !word.starts_with("--hash="));
            words
                .into_iter()
                .all(|word| !word.starts_with(['-', '.']) && !word.contains(['@', '/', '$', ':']))
                && ![".whl", ".zip", ".tar", ".tgz"].iter().any(|ending| line.contains(ending))
        };
        self.lines.iter().chain(&self.constraints).all(is_plain)
    }

    fn include(&mut self, file: &Path, root: &Path) -> Result<(), Problem> {
        let Ok(file) = file.canonicalize() else { return Ok(()) };
        if !file.starts_with(root) {
            return Err(Problem::new("requirements.txt includes a file from outside the plugin's folder"));
        } else if !self.included.insert(file.clone()) {
            return Ok(());
        }
        for line in read_text(&file)?.replace('\r', "").replace("\\\n", " ").lines() {
            let line = line.split(" #").next().unwrap_or_default().trim();
            let other = line.strip_prefix("--requirement").or(line.strip_prefix("-r"));
            let other = other.map(|name| file.with_file_name(name.trim_start_matches([' ', '='])));
            match other.filter(|other| other.exists()) {
                Some(other) => self.include(&other, root)?,
                None if ["", ".", "-e ."].contains(&line) || line.starts_with('#') => {}
                None if is_supplied(&name_of(line)) => {}
                None => self.lines.push(line.to_owned()),
            }
        }
        Ok(())
    }

    fn add_project(&mut self, folder: &Path, repository: &Repository<'_>) -> Result<(), Problem> {
        let project = read_data(&folder.join("pyproject.toml"))?;
        let shared = read_data(&repository.root.join("pyproject.toml"))?;
        let mut wanted = texts(&project["project"]["dependencies"]);
        if wanted.is_empty() {
            let metadata = read_text(&folder.join("PKG-INFO"))?;
            let headers = metadata.lines().take_while(|line| !line.is_empty());
            let needs = headers.filter_map(|line| line.strip_prefix("Requires-Dist:"));
            wanted.extend(needs.filter(|line| !line.contains("extra ==")).map(|line| line.trim().to_owned()));
        }
        let listed: BTreeSet<_> =
            self.lines.iter().map(|line| name_of(line)).filter(|_| !self.included.is_empty()).collect();
        for line in wanted {
            let name = name_of(&line);
            let source_in = |file: &Value| {
                let mut sources = file["tool"]["uv"]["sources"].as_object()?.iter();
                sources.find(|(key, _)| normal(key) == name).map(|(_, source)| source.clone())
            };
            let own = source_in(&project).map(|source| (source, folder));
            let (source, base) =
                own.unwrap_or_else(|| (source_in(&shared).unwrap_or_default(), repository.root));
            if is_supplied(&name) || listed.contains(&name) {
                continue;
            } else if let Some(local) = repository.local(&name, &source, base)? {
                if !self.local.contains(&local) {
                    self.local.push(local.clone());
                    self.add_project(&local, repository)?;
                }
            } else {
                self.lines.push(direct(&source, base).map_or(line, |url| format!("{name} @ {url}")));
            }
        }
        Ok(())
    }
}

impl Repository<'_> {
    /// The folder of `name`, if its entry in `tool.uv.sources` says that it is in this repository.
    fn local(&self, name: &str, source: &Value, base: &Path) -> Result<Option<PathBuf>, Problem> {
        let is_named = |folder: &&Path| {
            let project = read_data(&folder.join("pyproject.toml")).unwrap_or_default();
            project["project"]["name"].as_str().is_some_and(|it| normal(it) == name)
        };
        let found = match source["path"].as_str() {
            Some(path) => base.join(path).canonicalize().ok().filter(|it| it.starts_with(self.root)),
            None if source["workspace"] != true => return Ok(None),
            None => {
                self.members.iter().map(PathBuf::as_path).chain([self.root]).find(is_named).map(Into::into)
            }
        };
        let found = found.ok_or_else(|| {
            Problem::new(format!(
                "the dependency `{name}` is neither in the plugin's folder nor in its workspace"
            ))
            .with_hint("list both under tool.uv.workspace.members, and install from the whole repository")
        })?;
        Ok(Some(found).filter(|found| found.is_dir()))
    }
}

/// The URL that an entry of `tool.uv.sources` stands for.
fn direct(source: &Value, base: &Path) -> Option<String> {
    if let Some(path) = source["path"].as_str() {
        return reqwest::Url::from_file_path(base.join(path)).ok().map(String::from);
    }
    let Some(git) = source["git"].as_str() else { return source["url"].as_str().map(str::to_owned) };
    let revision =
        ["rev", "tag", "branch"].iter().find_map(|key| source[key].as_str()).map(|it| format!("@{it}"));
    let folder = source["subdirectory"].as_str().map(|it| format!("#subdirectory={it}"));
    Some(format!("git+{git}{}{}", revision.unwrap_or_default(), folder.unwrap_or_default()))
}

fn name_of(requirement: &str) -> String {
    normal(
        requirement
            .split(|char: char| !char.is_alphanumeric() && !"-_.".contains(char))
            .next()
            .unwrap_or_default(),
    )
}

fn constraint(package: &Value) -> Option<String> {
    let (name, version) = (package["name"].as_str()?, package["version"].as_str()?);
    let markers: Vec<_> = texts(&package["resolution-markers"]).iter().map(|it| format!("({it})")).collect();
    let condition = if markers.is_empty() { String::new() } else { format!(" ; {}", markers.join(" or ")) };
    (package["source"]["registry"].is_string() && !is_supplied(name))
        .then(|| format!("{name}=={version}{condition}"))
}
