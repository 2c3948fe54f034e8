//! From a policy's paths to the real files and folders that get a rule.
//!
//! A Landlock rule covers everything beneath a folder and nothing can be taken out of it, so a grant
//! that contains a hidden path is replaced by grants for its other entries. Seatbelt could
//! subtract, but goes by name, so renaming a folder above a hidden one would uncover it.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::wire::Confinement;

/// As many as the kernel follows.
const MOST_LINKS: usize = 40;

/// Paths with no symlinks in them.
pub struct Grants {
    /// The granted folders, whole. One that could not be listed would be of little use, so the names in
    /// a hidden folder beneath it show.
    pub list: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// Writable, but not the program's own: their modes and times stay as they are.
    pub system_write: Vec<PathBuf>,
}

impl Grants {
    pub fn new(
        confinement: &Confinement,
        system_read: impl IntoIterator<Item = impl AsRef<Path>>,
        system_write: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Self {
        let hidden = resolve_all(&confinement.hidden);
        let secrets: Vec<PathBuf> = hidden.iter().map(|route| route.end.clone()).collect();
        // Whoever can replace a link on the way to a hidden folder can put their own in its place.
        let pinned: Vec<PathBuf> = hidden.into_iter().flat_map(|route| route.links).collect();
        let unwritable = [&secrets[..], &pinned].concat();

        let write = resolve_all(&confinement.write);
        let read = resolve_all(&confinement.read);
        let system_read = resolve_all(system_read);
        let system_write = resolve_all(system_write);

        let changeable = around(write.iter().chain(&system_write), &unwritable);
        let leads_into = |link: &PathBuf, secret: &PathBuf| {
            let target = Route::of(link).end;
            !link.starts_with(secret) && target.starts_with(secret) && target != *secret
        };
        // The program may have made a link in an earlier run, to widen its next grant; and only a path
        // that names the inside of a hidden folder is meant to reach it.
        let honest = |route: &&Route| {
            route.links.iter().filter(|link| !pinned.contains(link)).all(|link| {
                !changeable.iter().any(|folder| link.starts_with(folder))
                    && !secrets.iter().any(|secret| route.end.starts_with(secret) && leads_into(link, secret))
            })
        };
        let granted = read.iter().chain(&write).filter(honest).map(|route| route.end.clone());
        Self {
            list: granted.filter(|path| path.is_dir() && !secrets.contains(path)).collect(),
            read: around(system_read.iter().chain(&read).chain(&write).filter(honest), &secrets),
            write: around(write.iter().filter(honest), &unwritable),
            system_write: around(system_write.iter(), &unwritable),
        }
    }
}

/// Where a path leads, and the symlinks on the way.
struct Route {
    end: PathBuf,
    links: Vec<PathBuf>,
}

impl Route {
    /// Unlike `canonicalize`, this also says where a missing path or a dangling link would be.
    fn of(path: &Path) -> Self {
        let mut route = Self { end: PathBuf::from("/"), links: Vec::new() };
        route.follow(path);
        route
    }

    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(self.end.pop()),
                _ => {
                    self.end.push(component);
                    if self.links.len() < MOST_LINKS
                        && let Ok(target) = fs::read_link(&self.end)
                    {
                        self.links.push(self.end.clone());
                        self.end.pop();
                        self.follow(&target);
                    } else if cfg!(target_os = "macos")
                        && let Ok(spelled) = self.end.canonicalize()
                    {
                        // Names there ignore case, and paths are compared as the disk spells them.
                        self.end = spelled;
                    }
                }
            }
        }
    }
}

fn resolve_all(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<Route> {
    paths.into_iter().map(|path| Route::of(path.as_ref())).collect()
}

/// Covers the routes' ends, except for the paths to avoid and the folders that lead to those.
fn around<'a>(routes: impl Iterator<Item = &'a Route>, avoid: &[PathBuf]) -> Vec<PathBuf> {
    let mut pending: Vec<PathBuf> = routes.map(|route| route.end.clone()).collect();
    let mut covered = Vec::new();
    while let Some(path) = pending.pop() {
        if !avoid.iter().any(|avoided| avoided.starts_with(&path)) {
            covered.push(path);
        } else if !avoid.contains(&path) {
            // A link needs no rule: what it leads to has one or is outside the grant.
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            let real = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
            pending.extend(real.map(|entry| entry.path()));
        }
    }
    covered
}
