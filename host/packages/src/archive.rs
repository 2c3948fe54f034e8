//! Unpacks a stranger's archive.
//!
//! Links are made last, so nothing is ever written through one.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use openclaw_manifest::{Context, Problem};
use tar::EntryType;

pub const MOST_BYTES: u64 = 2 << 30;
const MOST_ENTRIES: usize = 200_000;
const DEEPEST: usize = 64;
const LONGEST_LINK: u64 = 4096;
/// An archive may grow to this many times its size, or to [`ALWAYS_ALLOWED`] bytes.
const MOST_GROWTH: u64 = 100;
const ALWAYS_ALLOWED: u64 = 64 << 20;

/// Unpacks a gzipped tar or a zip (and so an sdist or a wheel) into `into`, which must be new or empty.
/// After a failure, the caller removes what is there. It blocks.
pub fn unpack(file: &Path, into: &Path) -> Result<(), Problem> {
    let work = || {
        let (mut archive, mut magic) = (File::open(file)?, Vec::new());
        archive.by_ref().take(2).read_to_end(&mut magic)?;
        archive.rewind()?;
        let limit = archive.metadata()?.len().saturating_mul(MOST_GROWTH).clamp(ALWAYS_ALLOWED, MOST_BYTES);
        fs::create_dir_all(into)?;
        if fs::read_dir(into)?.next().is_some() {
            return Err(io::Error::other(format!("{} is not empty", into.display())));
        }
        let mut target =
            Target { root: into.canonicalize()?, limit, bytes: 0, entries: 0, links: Vec::new() };
        match magic[..] {
            [0x1f, 0x8b] => target.tar(BufReader::new(archive))?,
            [b'P', b'K'] => target.zip(BufReader::new(archive))?,
            _ => return Err(io::Error::other("it is not a .tar.gz, .tgz, .zip or wheel")),
        }
        target.make_links()
    };
    work().context(format_args!("cannot unpack {}", file.file_name().unwrap_or_default().display()))
}

struct Target {
    root: PathBuf,
    limit: u64,
    bytes: u64,
    entries: usize,
    /// Each link, and what it points at.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Target {
    fn tar(&mut self, file: BufReader<File>) -> io::Result<()> {
        // Long names and extended headers count too, since they are read into memory.
        let mut archive = tar::Archive::new(MultiGzDecoder::new(file).take(self.limit));
        for entry in archive.entries()? {
            let mut entry = entry?;
            let kind = entry.header().entry_type();
            if kind == EntryType::XGlobalHeader {
                continue;
            }
            let name = entry.path()?.into_owned();
            let (path, link) = (self.admit(&name)?, entry.link_name()?.unwrap_or_default().into_owned());
            match kind {
                EntryType::Directory => fs::create_dir_all(path)?,
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    self.write(&path, entry.header().mode()?, entry.size(), &mut entry)?;
                }
                EntryType::Symlink => self.links.push((path, link)),
                EntryType::Link => {
                    let original = self.admit(&link)?;
                    let size = original.metadata()?.len();
                    if original != path {
                        self.write(&path, entry.header().mode()?, size, File::open(original)?)?;
                    }
                }
                _ => return Err(io::Error::other(format!("{name:?} is not a file, folder or link"))),
            }
        }
        // The checksum comes last.
        let mut rest = archive.into_inner();
        io::copy(&mut rest, &mut io::sink())?;
        if rest.limit() == 0 { Err(self.too_large()) } else { Ok(()) }
    }

    fn zip(&mut self, file: BufReader<File>) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(file)?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            // Some Windows tools write backslashes.
            let name = entry.name()?.replace('\\', "/");
            let path = self.admit(Path::new(&name))?;
            if name.ends_with('/') {
                fs::create_dir_all(path)?;
            } else if entry.is_symlink() {
                self.links.push((path, io::read_to_string(entry.take(LONGEST_LINK))?.into()));
            } else {
                self.write(&path, entry.unix_mode().unwrap_or_default(), entry.size(), &mut entry)?;
            }
        }
        Ok(())
    }

    /// Where `name` goes. The folders above it are made.
    fn admit(&mut self, name: &Path) -> io::Result<PathBuf> {
        self.entries += 1;
        if self.entries > MOST_ENTRIES || name.components().count() > DEEPEST {
            return Err(io::Error::other(format!("it passes {MOST_ENTRIES} files or {DEEPEST} levels")));
        }
        if !name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(leads_outside(name));
        }
        let path: PathBuf = self.root.join(name).components().collect();
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(path)
    }

    fn write(&mut self, path: &Path, mode: u32, size: u64, content: impl Read) -> io::Result<()> {
        self.bytes = self.bytes.saturating_add(size);
        if self.bytes > self.limit {
            return Err(self.too_large());
        }
        let mode = if mode & 0o100 == 0 { 0o644 } else { 0o755 };
        let mut file = File::options().write(true).create(true).truncate(true).mode(mode).open(path)?;
        if io::copy(&mut content.take(size + 1), &mut file)? != size {
            return Err(io::Error::other("it is damaged: a file does not have its stated size"));
        }
        Ok(())
    }

    /// A link that leads nowhere is left out.
    fn make_links(&self) -> io::Result<()> {
        let name = |link: &Path| link.strip_prefix(&self.root).unwrap_or(link).to_owned();
        for (link, target) in &self.links {
            let climbs = target.components().take_while(|part| *part == Component::ParentDir).count();
            if target.is_absolute() || climbs >= name(link).components().count() {
                return Err(leads_outside(&name(link)));
            }
            // Every folder exists by now, so this fails for a link that has entries beneath it.
            symlink(target, link)?;
        }
        for (link, _) in &self.links {
            match link.canonicalize() {
                Ok(real) if real.starts_with(&self.root) => {}
                Ok(_) => return Err(leads_outside(&name(link))),
                Err(_) => fs::remove_file(link)?,
            }
        }
        Ok(())
    }

    fn too_large(&self) -> io::Error {
        io::Error::other(format!("it expands past the limit of {} MiB for its size", self.limit >> 20))
    }
}

fn leads_outside(name: &Path) -> io::Error {
    io::Error::other(format!("{name:?} leads outside the archive's folder"))
}
