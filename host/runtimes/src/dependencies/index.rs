//! The user's package indexes, for a sandboxed tool that cannot read their home folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use reqwest::Url;

use crate::Program;
use crate::environment::{self, in_home, tool_home};

/// Whether a tool gets the user's passwords and tokens. One that runs a package's code should not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Logins {
    Given,
    Withheld,
}

type Settings = BTreeMap<String, String>;

const NPM_SETTINGS: &str = "registry proxy https-proxy noproxy cafile ca strict-ssl offline before \
    min-release-age maxsockets fetch-retries fetch-timeout fetch-retry-mintimeout fetch-retry-maxtimeout";

/// pip's name for a setting, uv's variable for it, and what parts a list in that variable.
const PYTHON_SETTINGS: &[(&str, &str, &str)] = &[
    ("index-url", "UV_DEFAULT_INDEX", " "),
    ("extra-index-url", "UV_EXTRA_INDEX_URL", " "),
    ("find-links", "UV_FIND_LINKS", ","),
    ("trusted-host", "UV_INSECURE_HOST", " "),
    ("timeout", "UV_HTTP_TIMEOUT", " "),
    ("retries", "UV_HTTP_RETRIES", " "),
    ("cert", "SSL_CERT_FILE", " "),
    ("proxy", "ALL_PROXY", " "),
    ("no-index", "UV_NO_INDEX", " "),
];

impl Program {
    /// Gives `npm`, `npx` or `pnpm` the network and the user's registries, proxy and CA. It blocks.
    pub fn use_npm_index(&mut self, logins: Logins) -> &mut Self {
        self.network = true;
        self.set("npm_config_update_notifier", "false").set("npm_config_fund", "false");
        self.set("npm_config_audit", "false").set("npm_config_fetch_retry_mintimeout", "1000");
        for (key, value) in npm_settings(&self.path, logins) {
            if key.ends_with("file") {
                self.read.push(PathBuf::from(&value));
            }
            let key = if key.starts_with(['/', '@', '_']) { key } else { key.replace('-', "_") };
            self.set(&format!("npm_config_{key}"), value);
        }
        self
    }

    /// Gives `pip`, `uv` or `uvx` the network and the user's indexes, proxy and CA. It blocks.
    pub fn use_python_index(&mut self, logins: Logins) -> &mut Self {
        self.network = true;
        self.set("PIP_DISABLE_PIP_VERSION_CHECK", "1").set("PIP_NO_INPUT", "1");
        self.set("UV_NO_CONFIG", "1").set("UV_PYTHON_DOWNLOADS", "never");
        let settings = python_settings();
        for (key, variable, separator) in PYTHON_SETTINGS {
            let Some(value) = settings.get(*key) else { continue };
            let keeps_login = logins == Logins::Given || *key == "proxy";
            let words = value.split_whitespace();
            let words: Vec<_> =
                words.map(|it| if keeps_login { it.into() } else { without_login(it) }).collect();
            self.read.extend(words.iter().filter_map(|word| local_place(key, word)));
            self.set(&format!("PIP_{}", key.to_uppercase().replace('-', "_")), words.join(" "));
            self.set(variable, words.join(separator));
        }
        self
    }
}

pub fn has_python_logins() -> bool {
    let settings = python_settings();
    let urls = settings.iter().filter(|(key, _)| *key != "proxy").flat_map(|(_, it)| it.split_whitespace());
    urls.into_iter().any(|url| without_login(url) != url)
}

/// `url` without its `user:password@`.
pub fn without_login(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split('/').next().unwrap_or(rest);
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

/// Leaves an SSH address its user, which is no secret and is needed.
pub fn without_web_login(url: &str) -> String {
    if url.trim_start_matches("git+").starts_with("http") { without_login(url) } else { url.to_owned() }
}

/// An index on disk links to files beside its own folder.
fn local_place(key: &str, word: &str) -> Option<PathBuf> {
    let path = Url::parse(word).map_or(Some(word.into()), |url| url.to_file_path().ok())?;
    let beside = path.parent().filter(|_| key.ends_with("index-url") && path.ends_with("simple"));
    Some(beside.unwrap_or(&path).to_owned()).filter(|path| path.is_absolute())
}

fn variables() -> impl Iterator<Item = (String, String)> {
    let all = environment::inherit(|_| true).into_iter();
    all.filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(_, value)| !value.is_empty())
}

/// `node` is where the global `npmrc` is looked for.
fn npm_settings(node: &Path, logins: Logins) -> Settings {
    let from_variables: Settings = variables()
        .filter_map(|(name, value)| {
            let key = name.get(11..).filter(|_| name.to_lowercase().starts_with("npm_config_"))?;
            let is_verbatim = key.starts_with(['/', '@', '_']);
            Some((if is_verbatim { key.into() } else { key.to_lowercase().replace('_', "-") }, value))
        })
        .collect();
    let named = |key: &str| from_variables.get(key).map(PathBuf::from);
    let global = named("globalconfig").or_else(|| Some(node.parent()?.parent()?.join("etc/npmrc")));
    let files = [Some("/etc/npmrc".into()), global, named("userconfig").or_else(|| in_home(".npmrc"))];
    let mut settings: Settings = files.iter().flatten().flat_map(|file| read_ini(file, &[""])).collect();
    for value in settings.values_mut().filter(|value| value.contains("${")) {
        *value =
            variables().fold(value.clone(), |text, (name, it)| text.replace(&format!("${{{name}}}"), &it));
    }
    settings.extend(from_variables);
    settings.retain(|key, value| {
        if key.ends_with("registry") && logins == Logins::Withheld {
            *value = without_login(value);
        }
        NPM_SETTINGS.split_whitespace().any(|known| known == key)
            || key.starts_with('@') && key.ends_with(":registry")
            || key.starts_with("//") && logins == Logins::Given
    });
    settings
}

/// By pip's names. Either tool's settings serve both; variables win over files, and uv's over pip's.
fn python_settings() -> Settings {
    let config = tool_home("XDG_CONFIG_HOME", ".config").unwrap_or_default();
    let pip_files = match env::var_os("PIP_CONFIG_FILE") {
        Some(file) => vec![file.into()],
        None => in_home(".pip/pip.conf").into_iter().chain([config.join("pip/pip.conf")]).collect(),
    };
    let pip_files = ["/etc/xdg/pip/pip.conf".into(), "/etc/pip.conf".into()].into_iter().chain(pip_files);
    let mut settings = Settings::new();
    let mut set = |key: &str, value: String| {
        let key = key.to_lowercase().replace('_', "-");
        settings.insert(if key == "default-timeout" { "timeout".into() } else { key }, value);
    };
    for (key, value) in pip_files.flat_map(|file: PathBuf| read_ini(&file, &["global", "install"])) {
        set(&key, value);
    }
    let uv_file = env::var_os("UV_CONFIG_FILE").map_or_else(|| config.join("uv/uv.toml"), PathBuf::from);
    for (key, value) in [Path::new("/etc/uv/uv.toml"), &uv_file].into_iter().flat_map(read_uv_settings) {
        set(&key, value);
    }
    for (name, value) in variables() {
        name.strip_prefix("PIP_").into_iter().for_each(|key| set(key, value.clone()));
    }
    let aliases = [("index-url", "UV_INDEX_URL", " "), ("extra-index-url", "UV_INDEX", " ")];
    for (key, variable, separator) in aliases.iter().chain(PYTHON_SETTINGS) {
        if let Some(value) =
            env::var(variable).ok().filter(|it| variable.starts_with("UV_") && !it.is_empty())
        {
            let urls = value.split(separator).map(|word| match word.split_once('=') {
                Some((name, url)) if !name.contains('/') => with_uv_login(name, url),
                _ => word.to_owned(),
            });
            set(key, urls.collect::<Vec<_>>().join(" "));
        }
    }
    settings
}

fn read_uv_settings(file: &Path) -> Settings {
    let table: toml::Table = fs::read_to_string(file).unwrap_or_default().parse().unwrap_or_default();
    let mut settings = Settings::new();
    let mut add = |key: &str, word: &str| *settings.entry(key.to_owned()).or_default() += &format!("{word} ");
    let pip = table.get("pip").and_then(toml::Value::as_table);
    for key in ["index-url", "extra-index-url", "find-links"] {
        let Some(value) = pip.and_then(|pip| pip.get(key)).or(table.get(key)) else { continue };
        let words = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        words.iter().filter_map(toml::Value::as_str).for_each(|word| add(key, word));
    }
    for index in table.get("index").and_then(toml::Value::as_array).into_iter().flatten() {
        let text = |key| index.get(key).and_then(toml::Value::as_str).unwrap_or_default();
        let is = |key| index.get(key).and_then(toml::Value::as_bool) == Some(true);
        if is("default") || !is("explicit") {
            let key = if is("default") { "index-url" } else { "extra-index-url" };
            add(key, &with_uv_login(text("name"), text("url")));
        }
    }
    settings
}

/// `url` with the login that `UV_INDEX_<NAME>_USERNAME` and `…_PASSWORD` give.
fn with_uv_login(name: &str, url: &str) -> String {
    let name = name.to_uppercase().replace(|char: char| !char.is_ascii_alphanumeric(), "_");
    let part = |part| env::var(format!("UV_INDEX_{name}_{part}")).ok();
    let with_login = Url::parse(url).ok().and_then(|mut url| {
        url.set_username(&part("USERNAME")?).ok()?;
        url.set_password(part("PASSWORD").as_deref()).ok()?;
        Some(url.to_string())
    });
    with_login.unwrap_or_else(|| url.to_owned())
}

/// The settings in `sections` of an `.npmrc` or `pip.conf`. In a section, an indented line continues a value.
fn read_ini(file: &Path, sections: &[&str]) -> Vec<(String, String)> {
    let text = fs::read_to_string(file).unwrap_or_default();
    let (mut section, mut pairs) = ("", Vec::<(&str, String, String)>::new());
    for written in text.trim_start_matches('\u{feff}').lines() {
        let line = written.trim();
        let continues = !section.is_empty() && written.starts_with([' ', '\t']) && !line.contains(" = ");
        if line.starts_with(['#', ';']) {
            continue;
        } else if let Some(name) = line.strip_prefix('[') {
            section = name.trim_end_matches(']');
        } else if let Some((_, _, value)) = pairs.last_mut().filter(|_| continues) {
            *value += &format!(" {line}");
        } else if let Some((key, value)) = line.split_once('=') {
            pairs.push((section, key.trim().to_owned(), value.trim().trim_matches(['"', '\'']).to_owned()));
        }
    }
    pairs
        .into_iter()
        .filter(|(section, ..)| sections.contains(section))
        .map(|(_, key, it)| (key, it))
        .collect()
}
