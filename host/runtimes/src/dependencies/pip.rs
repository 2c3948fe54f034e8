//! Python packages, with uv where the user has it and with venv and pip where not.

use std::fs;
use std::path::{Path, PathBuf};

use openclaw_manifest::{Context, Plan, Problem};
use openclaw_supervisor::PluginLog;

use super::index::{Logins, has_python_logins};
use super::requirements::Requirements;
use super::{Language, SUPPLIED, is_supplied, read_text};
use crate::{Job, Program, Runtimes, files};

pub const PINS: &str = "constraints.txt";
/// No index has a local version, so pip takes the stand-in or fails.
const STAND_IN_VERSION: &str = "1.0.0+host";

/// A virtual environment, and the tool that fills it.
struct Venv {
    folder: PathBuf,
    site_packages: PathBuf,
    /// Ready for `install` or `download`.
    installer: Program,
    is_uv: bool,
}

impl Runtimes {
    pub(super) async fn python_dependencies(&self, plan: &Plan, log: &PluginLog) -> Result<(), Problem> {
        let (mut needs, builds, project) = self.blocking(plan, Self::python_needs).await?;
        if needs.lines.is_empty() && needs.local.is_empty() {
            return Ok(());
        }
        let is_copy = self.slot_of(&plan.spec.root).is_some();
        let venv = self.make_venv(plan, &builds.join("venv"), !needs.lines.is_empty(), false, log).await?;
        let folders = needs.local.iter().flat_map(|folder| [folder.join("src"), folder.clone()]);
        let folders: String = folders
            .filter_map(|it| Some(it.to_str().filter(|it| !it.contains('\n'))?.to_owned() + "\n"))
            .collect();
        if !folders.is_empty() {
            fs::write(venv.site_packages.join("workspace.pth"), folders).context(venv.folder.display())?;
        }
        if needs.lines.is_empty() {
            return Ok(());
        }
        let (scratch, pins) = (self.scratch().await?, builds.join(PINS));
        if is_copy {
            needs.constraints.extend(read_text(&pins)?.lines().map(str::to_owned));
        }
        let is_plain = needs.are_plain();
        let write = |name: &str, lines: &[String]| {
            let file = scratch.path().join(name);
            fs::write(&file, lines.join("\n")).context(file.display()).map(|()| file)
        };
        let mut tool = venv.installer.clone();
        let held = hold_supplied(&mut tool, &scratch.path())?;
        tool.arg("install").arg("-r").arg(write("requirements.txt", &needs.lines)?);
        if needs.lines.iter().all(|line| !line.contains("--hash")) {
            tool.arg("-c").arg(write(PINS, &needs.constraints)?);
        }
        if venv.is_uv {
            let never: Vec<_> =
                SUPPLIED.iter().map(|name| format!("{name} ; python_version < '0'")).collect();
            tool.arg("--override").arg(write("overrides.txt", &never)?).arg("--build-constraint").arg(&held);
            tool.arg("--compile-bytecode")
                .arg("--link-mode=copy")
                .arg("--python")
                .arg(venv.folder.join("bin/python"));
        } else {
            add_stand_ins(&venv.site_packages).context(venv.folder.display())?;
        }
        tool.read.extend([scratch.path(), plan.spec.root.clone()]);
        // A requirement that is a folder is built in place.
        tool.write.extend(is_copy.then_some(project));
        let title = if venv.is_uv { "uv pip install" } else { "pip install" };
        self.run_installer(plan, title, tool, &plan.spec.root, is_plain, log).await?;
        fs::write(&pins, installed_versions(&venv.site_packages)).context(pins.display())
    }

    /// Installs `packages` once for this plugin, in a virtual environment of their own, and returns it.
    pub(crate) async fn python_packages(
        &self,
        plan: &Plan,
        packages: &[String],
        log: &PluginLog,
    ) -> Result<PathBuf, Problem> {
        let name = files::digest(packages);
        // An environment cannot be moved into place, so two starts take turns at it.
        let (folder, _turn) = self
            .blocking(plan, move |this, plan| {
                let parent = files::private_dir(&this.plugin_builds(plan).join("pypi"))?;
                let turn = fs::File::open(&parent).and_then(|turn| turn.lock().map(|()| turn));
                Ok((parent.join(name), turn.context(parent.display())?))
            })
            .await?;
        let done = folder.with_extension("built");
        if !done.exists() {
            let Venv { mut installer, is_uv, .. } = self.make_venv(plan, &folder, true, false, log).await?;
            installer.arg("install").arg("--quiet").args.extend(packages.iter().map(Into::into));
            if is_uv {
                installer.arg("--compile-bytecode").arg("--link-mode=copy");
                installer.arg("--python").arg(folder.join("bin/python"));
            }
            let is_plain = packages.iter().all(|package| !package.contains('/'));
            let title = format!("pip install {}", packages.join(" "));
            self.run_installer(plan, &title, installer, &folder, is_plain, log).await?;
            fs::write(&done, "").context(done.display())?;
        }
        Ok(folder)
    }

    fn python_needs(&self, plan: &Plan) -> Result<(Requirements, PathBuf, PathBuf), Problem> {
        let (builds, project) = (self.plugin_builds(plan), self.project(plan, Language::Python));
        if self.own_venv(plan).is_some() {
            return Ok((Requirements::default(), builds, project));
        }
        let members = self.workspace(plan, Language::Python).map(|it| it.members()).unwrap_or_default();
        Ok((Requirements::read(&plan.spec.root, &project, &members)?, builds, project))
    }

    /// Downloads the wheel, or else the sdist, that `requirement` chooses into the plan's folder.
    pub async fn download_python(
        &self,
        plan: &Plan,
        requirement: &str,
        log: &PluginLog,
    ) -> Result<(), Problem> {
        let scratch = self.scratch().await?;
        let mut pip = self.make_venv(plan, &scratch.path().join("venv"), true, true, log).await?.installer;
        hold_supplied(&mut pip, &scratch.path())?;
        pip.arg("download").arg("--no-deps").arg(requirement).write.push(plan.spec.root.clone());
        self.run_installer(plan, "pip download", pip, &plan.spec.root, true, log).await
    }

    /// These tools fetch and build in one step. So the user's logins go only to a run that takes wheels
    /// alone, which runs no package's code; one that may build comes after it, without them.
    async fn run_installer(
        &self,
        plan: &Plan,
        title: &str,
        tool: Program,
        cwd: &Path,
        wheels_may_do: bool,
        log: &PluginLog,
    ) -> Result<(), Problem> {
        let run = async |mut program: Program, logins| {
            program.use_python_index(logins);
            let job = Job { title: title.to_owned(), program, cwd: cwd.to_owned(), deadline: self.deadline };
            self.run_tool(plan, job, log).await.map(drop)
        };
        if !has_python_logins() {
            return run(tool, Logins::Withheld).await;
        }
        let mut wheels_only = tool.clone();
        wheels_only.arg("--only-binary=:all:");
        let first = if wheels_may_do { Some(run(wheels_only, Logins::Given).await) } else { None };
        let first = match first {
            Some(Ok(())) => return Ok(()),
            Some(Err(problem)) => format!("{}\nthen, without logins, ", problem.message),
            None => String::new(),
        };
        run(tool, Logins::Withheld).await.map_err(|problem| {
            Problem::new(first + &problem.message).with_hint(
                "an index's login is kept from any install that could run a package's code: name \
                 dependencies plainly, and publish wheels of them",
            )
        })
    }

    /// `fills` is false for one that gets no packages. uv cannot download, so that takes `wants_pip`.
    async fn make_venv(
        &self,
        plan: &Plan,
        folder: &Path,
        fills: bool,
        wants_pip: bool,
        log: &PluginLog,
    ) -> Result<Venv, Problem> {
        let folder = folder.to_owned();
        let (python, uv, folder) = self
            .blocking(plan, move |this, plan| {
                if folder.exists() {
                    fs::remove_dir_all(&folder).context(folder.display())?;
                }
                // A shim does not work in the sandbox.
                let uv = this.find_program(plan, "uv").filter(|uv| !uv.ends_with("shims/uv"));
                Ok((this.base_python(plan)?, uv, files::private_dir(&folder)?))
            })
            .await?;
        let mut installer = python.clone();
        installer.write.push(folder.clone());
        let mut maker = python.clone();
        match &uv {
            Some(uv) => {
                maker.path.clone_from(uv);
                maker.read.push(uv.clone());
                maker
                    .arg("venv")
                    .arg("--quiet")
                    .arg("--no-config")
                    .arg("--no-project")
                    .arg("--allow-existing");
                maker.arg("--python").arg(&python.path);
            }
            None => {
                maker.arg("-I").arg("-m").arg("venv").args.extend((!fills).then(|| "--without-pip".into()));
            }
        }
        let mut seeder = Program { path: folder.join("bin/python"), ..python };
        maker.arg(&folder);
        self.run_in(plan, "venv", maker, &folder, log).await?;
        if uv.is_some() && wants_pip {
            seeder.arg("-I").arg("-m").arg("ensurepip");
            self.run_in(plan, "ensurepip", seeder, &folder, log).await?;
        }
        let uv = uv.filter(|_| !wants_pip);
        match &uv {
            Some(uv) => {
                installer.path.clone_from(uv);
                installer.arg("pip").read.push(uv.clone());
            }
            None => installer.arg("-I").arg("-m").arg("pip").path = folder.join("bin/python"),
        }
        let versions = fs::read_dir(folder.join("lib")).context(folder.display())?.flatten().next();
        let site_packages = versions.map(|it| it.path().join("site-packages"));
        let site_packages =
            site_packages.ok_or_else(|| Problem::new("the new virtual environment is empty"))?;
        Ok(Venv { folder, site_packages, installer, is_uv: uv.is_some() })
    }
}

/// Keeps pip from fetching what the host supplies, for a build too. Returns the constraints that do so.
fn hold_supplied(pip: &mut Program, scratch: &Path) -> Result<PathBuf, Problem> {
    let file = scratch.join("supplied.txt");
    let lines: Vec<_> = SUPPLIED.iter().map(|name| format!("{name}=={STAND_IN_VERSION}")).collect();
    fs::write(&file, lines.join("\n")).context(file.display())?;
    // pip would part a path at its spaces.
    let url = reqwest::Url::from_file_path(&file).map(String::from).unwrap_or_default();
    pip.set("PIP_CONSTRAINT", &url).set("PIP_BUILD_CONSTRAINT", &url).read.push(file.clone());
    Ok(file)
}

/// Makes pip believe that what the host supplies is installed.
fn add_stand_ins(site_packages: &Path) -> std::io::Result<()> {
    SUPPLIED.iter().try_for_each(|name| {
        let folder = site_packages.join(format!("{}-{STAND_IN_VERSION}.dist-info", name.replace('-', "_")));
        let metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {STAND_IN_VERSION}\n");
        files::write_with_parents(&folder.join("METADATA"), metadata.as_bytes())
    })
}

fn installed_versions(site_packages: &Path) -> String {
    let folders = fs::read_dir(site_packages).into_iter().flatten().flatten();
    let mut lines: Vec<_> = folders
        .filter(|folder| !folder.path().join("direct_url.json").exists())
        .filter_map(|folder| {
            let name = folder.file_name().into_string().ok()?;
            let (name, version) = name.strip_suffix(".dist-info")?.split_once('-')?;
            // A new environment may come with the last two.
            (!is_supplied(name) && name != "pip" && name != "setuptools")
                .then(|| format!("{name}=={version}\n"))
        })
        .collect();
    lines.sort();
    lines.concat()
}
