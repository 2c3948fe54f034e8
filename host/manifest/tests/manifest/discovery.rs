use openclaw_manifest::{Origin, fingerprint};

use crate::{World, fails, says};

#[test]
fn a_load_path_beats_an_install_which_beats_a_copy() {
    let world = World::with_plugin("");
    world.install(&world.plugin("store/p", "p", ""));
    let found = world.discover().unwrap();
    assert_eq!((found.plugins.len(), found.plugins[0].origin), (1, Origin::Installed));
    says(&found.warnings[0], &["plugins/p", "store/p"]);
    world.plugin("src/mine", "p", "");
    world.write("openclaw.yaml", "plugins: {load: {paths: [src]}}");
    assert_eq!(world.discover().unwrap().plugins[0].origin, Origin::LoadPath);
}

#[test]
fn whoever_came_first_stays_first() {
    let world = World::new();
    world.plugin("src/z", "z", "");
    world.write("openclaw.yaml", "plugins: {load: {paths: [src/z]}}");
    assert_eq!(world.ids(), ["z"]);
    world.install(&world.plugin("plugins/y/1", "y", ""));
    world.install(&world.plugin("plugins/x/1", "x", ""));
    world.plugin("plugins/a", "a", "");
    assert_eq!(world.ids(), ["z", "y", "x", "a"]);
    world.install(&world.plugin("plugins/y/2", "y", ""));
    assert_eq!(world.ids(), ["z", "y", "x", "a"]);
}

#[test]
fn a_broken_edit_does_not_rename_a_plugin() {
    let world = World::new();
    world.plugin("plugins/插件", "p", "");
    assert_eq!(world.ids(), ["p"]);
    world.write("plugins/插件/openclaw_plugin.yaml", "name: [");
    fails(world.outcome(), &["openclaw_plugin.yaml:"]);
}

#[test]
fn what_is_amiss_but_harmless_is_a_warning() {
    let world = World::with_plugin("config_schema: {properties: {units: {}}}");
    world.write(
        "openclaw.yaml",
        "plugins:\n  load: {paths: [gone]}\n  entries: {pp: {}, p: {config: {unit: x}}}",
    );
    says(format!("{:?}", world.discover().unwrap().warnings), &["gone does not exist", "`p`?", "`units`?"]);
}

#[test]
fn an_install_whose_folder_is_gone_says_how_to_go_on() {
    let world = World::new();
    let folder = world.plugin("src", "p", "");
    world.install(&folder);
    std::fs::remove_dir_all(folder).unwrap();
    fails(world.outcome(), &["plugin uninstall p"]);
}

#[test]
fn the_fingerprint_follows_own_files_and_config_only() {
    let world = World::with_plugin("");
    let first = fingerprint(&world.plan());
    world.write("plugins/p/__pycache__/a.pyc", "");
    assert_eq!(fingerprint(&world.plan()), first);
    world.write("plugins/p/lib/a.py", "");
    let second = fingerprint(&world.plan());
    assert_ne!(second, first);
    assert_ne!(fingerprint(&world.configure("{config: {a: 1}}").plan()), second);
}
