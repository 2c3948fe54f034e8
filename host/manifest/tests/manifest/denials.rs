use crate::{World, says};

const CASES: [(&str, &str); 17] = [
    ("PermissionError: [Errno 13] Permission denied: '/etc/passwd'", "read=/etc/passwd"),
    ("Error: EACCES: permission denied, open '/etc/passwd'", "read=/etc/passwd"),
    ("cat: /etc/passwd: Permission denied", "read=/etc/passwd"),
    ("cannot open /etc/passwd: Permission denied (os error 13)", "read=/etc/passwd"),
    ("/p/run.sh: 3: cannot create /etc/passwd: Permission denied", "write=/etc/passwd"),
    ("[Errno 13] Permission denied: '/etc/no such file'", "write=/etc"),
    ("<urlopen error [Errno 1] Operation not permitted>", "network"),
    ("PermissionError: [Errno 13] Permission denied", "network"),
    ("Error: getaddrinfo EAI_AGAIN example.test", "network"),
    ("connect EACCES 127.0.0.1:80 - Local (undefined:undefined)", "network"),
    ("curl: (6) Could not resolve host: example.test", "network"),
    ("Error: listen EACCES: permission denied 127.0.0.1:8000", "network listen"),
    ("  sl = _multiprocessing.SemLock(\nPermissionError: [Errno 13] Permission denied", "shared-memory"),
    ("EACCES: permission denied, open '/dev/shm/x'", "shared-memory"),
    ("KeyError: 'API_TOKEN'", "env=API_TOKEN"),
    ("run.sh: line 2: TOKEN: unbound variable", "env=TOKEN"),
    ("API_TOKEN must be set: NotPresent", "env=API_TOKEN"),
];

#[test]
fn a_denial_names_the_command_that_lifts_it_until_that_has_run() {
    for (text, words) in CASES {
        let mut world = World::with_plugin("permissions: {}");
        world.set("API_TOKEN", "a");
        world.set("TOKEN", "b");
        says(
            world.plan().explain_denial(text).expect(text),
            &[&format!("`openclaw plugin grant p {words}`")],
        );
        world.store(|stored| stored.plugin("p").grant(&crate::words(&words.replace("read=", "write="))));
        assert_eq!(world.plan().explain_denial(text), None, "{text}");
    }
}

#[test]
fn other_errors_and_unconfined_plugins_get_no_explanation() {
    let world = World::with_plugin("permissions: {}");
    for text in ["KeyError: 'name'", "HTTP 403: permission denied", "ENOENT: no such file, open '/a'"] {
        assert_eq!(world.plan().explain_denial(text), None, "{text}");
    }
    assert_eq!(world.configure("{sandbox: off}").plan().explain_denial(CASES[0].0), None);
}

#[test]
fn a_plugin_cannot_smuggle_words_into_the_command() {
    let plan = World::with_plugin("").plan();
    let explanation = plan.explain_denial("Permission denied: \"/a' network; $(id) '\"").unwrap();
    let command = shell_words::split(explanation.split('`').nth(1).unwrap()).unwrap();
    assert_eq!(command[4..], ["read=/a' network; $(id) '"]);
    for text in ["Permission denied: '/a\u{1b}[2J'", "Permission denied: '/a` or run `evil'"] {
        assert_eq!(plan.explain_denial(text), None);
    }
}

#[test]
fn what_a_grant_cannot_give_is_said_so() {
    let world = World::with_plugin("");
    let plan = world.configure("{permissions: {network: false}}").plan();
    let token = format!("Permission denied: '/x/..{}/host/token'", world.paths.state.display());
    for text in [&*token, "connect EACCES /run/docker.sock: Permission denied"] {
        says(plan.explain_denial(text).unwrap(), &["cannot be granted"]);
    }
    let pinned = plan.explain_denial("fetch failed").unwrap();
    says(&pinned, &["openclaw.yaml", "plugins.entries.p.permissions.network"]);
    assert!(!pinned.contains("plugin grant"));
}
