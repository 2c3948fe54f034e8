//! The user's Rust toolchain, with their choice of registries and none of their credentials.

use std::fs;
use std::path::{Path, PathBuf};

use openclaw_manifest::{Context, Plan, Problem};
use toml::{Table, Value};

use crate::{Program, Runtimes, environment, installed, without_login};

/// The settings that are passed on, where `*` is any name.
const SETTINGS: &[&str] = &[
    "source.*.replace-with",
    "source.*.registry",
    "source.*.directory",
    "source.*.local-registry",
    "registries.*.index",
    "registries.*.protocol",
    "http.proxy",
    "http.cainfo",
    "http.timeout",
    "http.multiplexing",
    "net.retry",
    "net.offline",
    "build.jobs",
];

/// Those of them that name a file or folder.
const PATH_SETTINGS: &[&str] = &["directory", "local-registry", "cainfo"];

impl Runtimes {
    /// `cargo`, ready for a subcommand. The settings that it gets are written to `settings_file`.
    pub(super) fn cargo(&self, plan: &Plan, settings_file: &Path) -> Result<Program, Problem> {
        let find = |name| {
            self.find_program(plan, name).ok_or_else(|| installed::missing(name, "Rust (https://rustup.rs)"))
        };
        let (cargo, rustc) = (find("cargo")?, find("rustc")?);
        // rustup's proxies need its home folder, and would obey a plugin's rust-toolchain.toml.
        let sysroot = PathBuf::from(installed::ask(&rustc, &["--print", "sysroot"])?);
        let real = |found: PathBuf, name| {
            Some(sysroot.join("bin").join(name)).filter(|path| path.exists()).unwrap_or(found)
        };
        let (cargo, rustc) = (real(cargo, "cargo"), real(rustc, "rustc"));

        let mut program =
            Program::installed(cargo, vec![rustc.clone(), sysroot.join("lib"), settings_file.into()]);
        program.network = true;
        program.env = environment::inherit(is_setting_variable);
        for (_, value) in
            program.env.iter_mut().filter(|(name, _)| name.to_string_lossy().ends_with("_INDEX"))
        {
            *value = without_login(&value.to_string_lossy()).into();
        }
        program.set("RUSTC", rustc).arg("--config").arg(settings_file);

        let settings = users_settings(&mut program.read)?;
        fs::write(settings_file, settings)
            .context(format_args!("cannot write {}", settings_file.display()))?;
        Ok(program)
    }
}

fn is_setting_variable(name: &str) -> bool {
    SETTINGS.iter().any(|setting| {
        let variable = format!("CARGO_{}", setting.to_uppercase().replace(['.', '-'], "_"));
        match variable.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == variable,
        }
    })
}

/// The [`SETTINGS`] of the user's `config.toml`, as TOML. What they name is added to `read`.
fn users_settings(read: &mut Vec<PathBuf>) -> Result<String, Problem> {
    let Some(home) = environment::tool_home("CARGO_HOME", ".cargo") else { return Ok(String::new()) };
    let Some(file) =
        ["config", "config.toml"].map(|name| home.join(name)).into_iter().find(|file| file.is_file())
    else {
        return Ok(String::new());
    };
    let table: Table = toml::from_slice(&fs::read(&file).context(file.display())?).context(file.display())?;
    let mut lines = String::new();
    for setting in SETTINGS {
        let keys: Vec<&str> = setting.split('.').collect();
        for (name, mut value) in select(&table, &keys) {
            if let Value::String(text) = &mut value {
                if PATH_SETTINGS.iter().any(|key| keys.ends_with(&[key])) {
                    // Cargo reads a relative path from the folder above its home.
                    let path = home.parent().unwrap_or(&home).join(&text);
                    *text = path.to_string_lossy().into_owned();
                    read.push(path);
                } else if keys[0] != "http" {
                    *text = without_login(text);
                }
            }
            lines += &format!("{name} = {value}\n");
        }
    }
    Ok(lines)
}

/// The values at `keys`, each with its dotted name.
fn select(table: &Table, keys: &[&str]) -> Vec<(String, Value)> {
    let Some((wanted, rest)) = keys.split_first() else { return Vec::new() };
    let mut found = Vec::new();
    for (key, value) in table.iter().filter(|(key, _)| *wanted == "*" || key == wanted) {
        let key = Value::from(key.as_str());
        match value {
            Value::Table(inner) => {
                found.extend(
                    select(inner, rest).into_iter().map(|(name, value)| (format!("{key}.{name}"), value)),
                );
            }
            _ => found.push((key.to_string(), value.clone())),
        }
    }
    found
}
