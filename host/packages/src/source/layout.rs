//! Finds the project in an archive.

use std::fs;
use std::path::{Path, PathBuf};

use openclaw_manifest::{Context, PluginSpec, Problem, find_plugins, has_manifest};

use crate::archive;

const PYTHON_MANIFESTS: [&str; 2] = ["openclaw_plugin.yaml", "openclaw_plugin.yml"];

/// Unpacks `file` somewhere in `into`, and returns the folder that is the plugin or holds the plugins.
/// It blocks.
pub fn open_archive(file: &Path, into: &Path) -> Result<PathBuf, Problem> {
    open_as(file, into, None)
}

/// The folder is called `name`, or else what the archive calls it.
pub fn open_as(file: &Path, into: &Path, name: Option<&str>) -> Result<PathBuf, Problem> {
    let file_name = file.file_name().unwrap_or_default().to_string_lossy();
    let stem = file_name.split('.').find(|part| !part.is_empty()).unwrap_or("plugin");
    let mut top = into.join("archive").join(stem);
    archive::unpack(file, &top)?;
    // macOS adds this to a zip.
    crate::store::remove(&top.join("__MACOSX"))?;
    if let [only] = &entries(&top)[..]
        && only.is_dir()
        && !only.is_symlink()
    {
        top = only.clone();
    }
    if let Some(name) = name {
        let named = into.join("named").join(name);
        fs::create_dir(into.join("named")).and_then(|()| fs::rename(&top, &named)).context(name)?;
        top = named;
    }
    let top = top.canonicalize().context(top.display())?;
    arrange_python_package(&top).context(&file_name)?;
    Ok(top)
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// A wheel or sdist carries its manifest as package data, but its modules are imported from the top.
fn arrange_python_package(top: &Path) -> std::io::Result<()> {
    let wheel = entries(top).into_iter().find(|it| it.extension().is_some_and(|it| it == "dist-info"));
    let metadata = top.join("PKG-INFO");
    if let Some(wheel) = wheel {
        fs::write(&metadata, fs::read(wheel.join("METADATA"))?)?;
    }
    let [inner] = &find_plugins(top)[..] else { return Ok(()) };
    let manifest = PYTHON_MANIFESTS.into_iter().find(|name| inner.join(name).exists());
    let Some(manifest) = manifest.filter(|_| metadata.exists() && !has_manifest(top)) else { return Ok(()) };
    fs::copy(inner.join(manifest), top.join(manifest))?;
    if PluginSpec::read(top).is_err() && PluginSpec::read(inner).is_ok() {
        // Its entry is a file beside it.
        fs::remove_file(top.join(manifest))?;
        fs::write(inner.join("PKG-INFO"), fs::read(metadata)?)?;
    }
    Ok(())
}
