use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::served::Served;
use crate::fixture::*;

const PATCH: &str = "../home/.dsh/profiles/web/cordis.patch.yml";

/// Every path below, with its mode and bytes.
fn snapshot(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
        let file = path.symlink_metadata().unwrap();
        if file.is_dir() {
            all.extend(snapshot(&path));
        }
        all.insert(path.clone(), (file.permissions().mode(), fs::read(path).unwrap_or_default()));
    }
    all
}

#[test]
#[ignore = "needs Node and Chromium"]
fn the_panel_shows_a_run_in_dsh_and_leaves_no_trace() {
    let task = Task::new(pair()).own_home().env("DSH_TELEMETRY_DISABLED", "1");
    let (home, venv) = (task.path("../home/.dsh"), shared_home().join("dsh/0.2.1rc2"));
    let dsh_config = || {
        let mut dsh = task.command(venv.join("bin/dsh"));
        Outcome::of(dsh.env("DSH_HOME", &home).args(["--profile", "web", "--dump-config"]).spawn().unwrap())
            .exits(0)
            .stdout
    };
    task.run("run").exits(0);
    let stock = dsh_config();
    let repair = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/dashboard/repair_dsh.py");
    let served = Served::start(&task, "");
    let install = format!("panel install --port {}", served.port);

    let before = snapshot(&home);
    task.run("panel install").exits(0).says("`autoknit dashboard`");
    assert_eq!(task.json(&install)["port"], served.port);
    assert_eq!(dsh_config().matches("id: autoknit-panel").count(), 1);
    snapshot(&home).values().for_each(|(_, bytes)| lacks(&String::from_utf8_lossy(bytes), &served.token));
    assert_eq!(task.json("panel remove")["removed"], true);
    assert!(snapshot(&home) == before);
    assert_eq!(dsh_config(), stock);

    Outcome::of(task.command("python3").arg(repair).args([&venv, &home]).spawn().unwrap()).exits(0);
    task.run(&install).exits(0);
    let installed = task.read(PATCH);
    let mut browser = served.browser(&task, "tests/browser/panel.mjs");
    Outcome::of(browser.env("DSH_HOME", &home).arg(served.child.id().to_string()).spawn().unwrap()).exits(0);

    // dsh has noted in the same file that its welcome was read.
    let (mut expected, edited) = (snapshot(&home), task.read(PATCH));
    assert_ne!(edited, installed);
    let ours = &installed[installed.find("- insert:").unwrap()..];
    expected.retain(|path, _| !path.starts_with(home.join("profiles/web/autoknit-panel")));
    expected.get_mut(&task.path(PATCH)).unwrap().1 = edited.replace(ours, "").into();
    task.run("panel remove").exits(0);
    assert!(snapshot(&home) == expected, "{}", task.read(PATCH));
    lacks(&dsh_config(), "autoknit-panel");
}

#[test]
fn the_panel_spares_a_missing_home_a_linked_patch_and_a_broken_one() {
    let task = Task::new(pair()).own_home().settings("dsh: {home: ~/other/dsh}");
    task.run("panel install").exits(0);
    assert!(task.has("../home/other/dsh/profiles/web/autoknit-panel/index.js"));
    task.run("panel remove").exits(0).says("Removed");
    assert!(!task.has("../home/other"));
    task.run("panel remove").exits(0).says("There is no panel");
    task.run("panel install --port 0").exits(1);

    let home = task.path("../home/.dsh");
    let task = task.env("DSH_HOME", &home);
    task.write("../home/.dsh/mine.yml", "\u{feff}- id: a\r\n  disabled: true");
    fs::set_permissions(home.join("mine.yml"), fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir_all(home.join("profiles/web")).unwrap();
    std::os::unix::fs::symlink("../../mine.yml", task.path(PATCH)).unwrap();
    let before = snapshot(&home);
    task.run("panel install").exits(0);
    has(&task.read("../home/.dsh/mine.yml"), "autoknit-panel");
    task.run("panel remove").exits(0);
    assert!(snapshot(&home) == before);

    task.write(PATCH, "- {id: a\n");
    let before = snapshot(&home);
    for action in ["panel install", "panel remove"] {
        task.run(action).exits(1).says("cordis.patch.yml").says("Nothing was changed");
    }
    assert!(snapshot(&home) == before);
}
