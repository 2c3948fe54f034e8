use std::os::unix::fs::PermissionsExt;

use openclaw_manifest::{Installed, Stored};
use serde_json::json;

use crate::{World, fails};

#[test]
fn updates_at_once_lose_nothing_and_secrets_are_private() {
    let world = &World::new();
    std::thread::scope(|threads| {
        for n in 0..8 {
            threads.spawn(move || world.store(|stored| stored.set_secret("p", &format!("K{n}"), "v".into())));
        }
    });
    assert_eq!(Stored::read(&world.paths).unwrap().secrets["p"].len(), 8);
    assert_eq!(Stored::files(&world.paths)[1].metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_damaged_or_newer_index_is_refused_and_left_alone() {
    let world = World::new();
    for (content, part) in
        [("{\"version\": 1, \"plug", "damaged"), ("", "damaged"), ("{\"version\": 2}", "newer")]
    {
        let file = world.write("plugins/installed.json", content);
        fails(world.discover(), &["installed.json", part]);
        fails(Installed::update(&world.paths, |index| Ok(index.plugins.remove("p"))), &[part]);
        assert_eq!(std::fs::read_to_string(file).unwrap(), content);
    }
}

#[test]
fn the_index_keeps_one_previous_install() {
    let world = World::new();
    for version in 1..=3 {
        world.install(&world.plugin(&format!("plugins/p/{version}"), "p", &format!("version: {version}")));
    }
    let install = Installed::read(&world.paths).unwrap().plugins.remove("p").unwrap();
    let previous = install.previous.unwrap();
    assert_eq!(
        (&*install.version, install.order, &*previous.version, previous.previous),
        ("3", 1, "2", None)
    );
}

#[test]
fn a_value_from_the_command_line_takes_the_schemas_type_and_replaces_a_secret() {
    let world = World::with_plugin("config_schema: {properties: {zip: {type: string}}}");
    let spec = world.plan().spec.clone();
    world.store(|stored| {
        stored.set_secret("p", "zip", "old".into());
        for key in ["zip", "a.count"] {
            stored.set_config("p", key, spec.config_value(key, "123"));
        }
    });
    assert_eq!(world.plan().config, json!({"zip": "123", "a": {"count": 123}}));
}
