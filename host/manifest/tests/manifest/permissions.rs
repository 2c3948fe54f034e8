use openclaw_manifest::Permissions;

use crate::{World, fails, words};

const WIDE: &str = "permissions: {network: true, listen: true, write: [/srv/a], env: [KEY]}";

#[test]
fn copied_code_gets_at_most_the_defaults() {
    assert_eq!(World::with_plugin(WIDE).plan().permissions, words("network"));
}

#[test]
fn consent_belongs_to_the_install_and_does_not_grow_with_an_edit() {
    let mut world = World::new();
    world.set("KEY", "value");
    world.install(&world.plugin("linked", "p", WIDE));
    assert_eq!(world.plan().permissions, words("network listen write=/srv/a env=KEY"));
    assert_eq!(world.plan().env["KEY"], "value");
    world.plugin("linked", "p", "permissions: {models: true, read: [/etc, /srv/a/link]}");
    assert_eq!(world.plan().permissions, words("read=/srv/a"));
    world.plugin("other", "p", WIDE);
    world.write("openclaw.yaml", "plugins: {load: {paths: other}}");
    assert_eq!(world.plan().permissions, words("network"));
}

#[test]
fn grants_follow_consent_and_the_file_has_the_last_word() {
    let world = World::with_plugin("");
    world.store(|stored| {
        stored.plugin("p").grant(&words("listen read=/a write=/b"));
        stored.plugin("p").revoke(&words("network read=/b/private"));
    });
    assert_eq!(world.plan().permissions, words("listen models read=/a"));
    world.configure("{permissions: {network: true, listen: off, read: []}}");
    assert_eq!(world.plan().permissions, words("network models"));
}

#[test]
fn only_the_operator_revokes() {
    let world = World::with_plugin("");
    let old = world.configure("{env: {A: b}, sandbox: off}").plan();
    assert!(
        !world.configure("{env: {A: c}, sandbox: off, permissions: {listen: true}}").plan().revokes(&old)
    );
    assert!(world.configure("{sandbox: off}").plan().revokes(&old));
    assert!(world.configure("{env: {A: b}}").plan().revokes(&old));

    let old = world.configure("{}").plan();
    assert!(world.configure("{permissions: {models: false}}").plan().revokes(&old));
    world.plugin("plugins/p", "p", "permissions: {}");
    assert!(world.plan().revokes(&old));
    assert!(!world.configure("{}").plan().revokes(&old));
    world.store(|stored| stored.plugin("p").revoke(&words("network")));
    assert!(world.plan().revokes(&old));
}

#[test]
fn words_survive_a_shell_and_a_wide_path_covers_a_narrow_one() {
    let all = Permissions::from_words(["network", "shared-memory", "read=/it's $(x)", "env=A"]).unwrap();
    assert_eq!(Permissions::from_words(shell_words::split(&all.words().join(" ")).unwrap()).unwrap(), all);
    assert_eq!(
        words("read=/a/b write=/c read=/ab").difference(&words("write=/a read=/c")).lines(),
        ["read /ab", "read and change /c"]
    );
    fails(Permissions::from_words(["netwrok"]), &["`network`"]);
    fails(Permissions::from_words(["read="]), &["read=PATH"]);
}
