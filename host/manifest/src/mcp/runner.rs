//! Commands that fetch a package and run it, such as `npx` and `uvx`. The host does the two apart,
//! so that a start needs no network.

use std::path::Path;

use crate::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Registry {
    Npm,
    PyPi,
}

const RUNNERS: &[(&[&str], Registry)] = &[
    (&["npx"], Registry::Npm),
    (&["npx.cmd"], Registry::Npm),
    (&["bunx"], Registry::Npm),
    (&["npm", "exec"], Registry::Npm),
    (&["pnpm", "dlx"], Registry::Npm),
    (&["uvx"], Registry::PyPi),
    (&["uv", "tool", "run"], Registry::PyPi),
    (&["pipx", "run"], Registry::PyPi),
];

/// Options that make no difference to a fetch that happens once.
const IDLE_FLAGS: &[&str] = &[
    "--",
    "-y",
    "--yes",
    "-q",
    "--quiet",
    "--silent",
    "--prefer-offline",
    "--prefer-online",
    "--refresh",
    "--isolated",
    "--no-cache",
    "--no-progress",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runner {
    pub registry: Registry,
    /// As npm or pip takes them.
    pub packages: Vec<String>,
    /// The program to run, if the command names it apart from its package. Otherwise it is the first
    /// package's.
    pub program: Option<String>,
    pub args: Vec<String>,
}

impl Runner {
    /// `None` for any other command.
    pub fn parse(words: &[String]) -> Result<Option<Self>, Problem> {
        let is_its = |start: &[&str]| {
            words.len() >= start.len()
                && Path::new(&words[0]).ends_with(start[0])
                && words[1..start.len()] == start[1..]
        };
        let Some((start, registry)) = RUNNERS.iter().find(|(start, _)| is_its(start)) else {
            return Ok(None);
        };
        let (name, registry, mut rest) = (start.join(" "), *registry, words[start.len()..].iter().cloned());
        let unfinished = || Problem::new(format!("the `{name}` command names no package"));
        let (mut packages, mut extras) = (Vec::new(), Vec::new());
        let subject = loop {
            let word = rest.next().ok_or_else(unfinished)?;
            if !word.starts_with('-') {
                break word;
            }
            let (option, inline) =
                word.split_once('=').map_or((&*word, None), |(it, value)| (it, Some(value)));
            let mut value = || inline.map(str::to_owned).or_else(|| rest.next()).ok_or_else(unfinished);
            match (registry, option) {
                _ if IDLE_FLAGS.contains(&option) => {}
                (Registry::Npm, "-p" | "--package") | (Registry::PyPi, "--from" | "--spec") => {
                    packages.push(value()?);
                }
                (Registry::PyPi, "-w" | "--with") => extras.push(value()?),
                // The host's Python serves, and the installer objects if that will not do.
                (Registry::PyPi, "-p" | "--python") => drop(value()?),
                _ => {
                    return Err(Problem::new(format!("`{name} {}` is not supported", option.escape_debug()))
                        .with_hint(
                            "leave the option out; a registry is chosen in your npm, uv or pip settings",
                        ));
                }
            }
        };
        let program = match packages.is_empty() {
            true => {
                packages.push(subject);
                None
            }
            false => Some(subject),
        };
        packages.extend(extras);
        if let Some(option) = packages.iter().find(|package| package.starts_with('-')) {
            return Err(Problem::new(format!("{option:?} is not a package")));
        }
        if registry == Registry::PyPi {
            packages = packages.iter().map(|package| requirement(package)).collect();
        }
        Ok(Some(Self { registry, packages, program, args: rest.collect() }))
    }

    /// The first package without its version. A path or an address stays whole.
    pub fn package_name(&self) -> &str {
        let package = &self.packages[0];
        let ends_name = |(at, char): &(usize, char)| *at > 0 && "@=<>~![; ".contains(*char);
        let end = package.char_indices().find(ends_name).filter(|_| !package.contains("://"));
        &package[..end.map_or(package.len(), |(at, _)| at)]
    }
}

/// uv's `name@1.0` and `name@latest`, as pip spells them.
fn requirement(package: &str) -> String {
    match package.split_once('@').filter(|_| !package.contains("://")) {
        Some((name, "latest")) => name.to_owned(),
        Some((name, version)) => format!("{name}=={version}"),
        None => package.to_owned(),
    }
}
