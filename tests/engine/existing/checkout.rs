//! Tests see what a checkout holds, in any kind of repository.

use super::*;

#[test]
fn links_submodules_line_ends_and_history_are_there_and_secrets_are_not() {
    let test = "import subprocess\nfrom shared.units import ONE\n\n\ndef git(*words):\n    return subprocess.check_output(['git', *words], text=True)\n\n\n\
        def test_checkout():\n    assert ONE == 1 and open('link.txt', 'rb').read() == b'a\\r\\n' and open('key.secret').read() == 'uvqqra'\n    \
        assert git('describe', '--tags').startswith('v1-1-') and 'private' not in git('log', '--all')\n";
    let attributes = "*.txt text eol=crlf\n*.secret filter=crypt\n";
    let task =
        change_of(&[CALC, &[("a.txt", "a\n"), (".gitattributes", attributes), ("key.secret", "uvqqra")]], doubling());
    task.write("../units/units.py", "ONE = 1\n");
    for command in ["init -q", "add .", "commit -qm units"] {
        task.git("../units", command);
    }
    for command in ["tag v1", "-c protocol.file.allow=always submodule -q add ../units shared"] {
        task.repo(command);
    }
    std::os::unix::fs::symlink("a.txt", task.path("../repo/link.txt")).unwrap();
    task.write("../repo/tests/test_checkout.py", test);
    let task = task.committed();
    for command in ["switch -qc other", "commit -q --allow-empty -m private", "switch -q main"] {
        task.repo(command);
    }
    let decrypt = task.script("../decrypt", "tr a-z n-za-m");
    task.repo(&format!("config filter.crypt.smudge {}", decrypt.display()));

    task.build().exits(0).says("3 tests passed, 0 failed");
    assert_eq!(task.repo("diff --name-only main autoknit/doubler"), "calc/core.py\ntests/test_double.py\n");
    task.edit("task.yaml", "calc/core.py", "shared/units.py");
    task.build().exits(1).says("is in the submodule shared");
}

#[test]
fn a_file_keeps_its_line_ends_and_byte_order_mark() {
    let as_saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let task = change_of(&[CALC, &[("calc/core.py", &as_saved(CORE))]], doubling());
    task.build().exits(0);
    assert_eq!(task.delivered("calc/core.py"), as_saved(DOUBLE));
}

#[test]
#[ignore = "slow"]
fn sparse_split_and_sha_256_repositories_work() {
    for (init, then) in [
        ("init -q -b main --object-format=sha256", "update-index --split-index"),
        ("init -q -b main", "sparse-checkout set --sparse-index tests"),
    ] {
        let task = recorded(project([doubling()]));
        task.write("../repo/docs/a.md", "Hello.\n");
        task.repo(init);
        let task = task.in_repository(&[CALC]);
        task.repo(then);
        task.build().exits(0);
        task.run("merge --into main").exits(0);
        assert_eq!([task.repo("show main:calc/core.py"), task.repo("status --porcelain")], [DOUBLE, ""]);
        assert!(task.has("../repo/tests/test_double.py"));
        task.repo("fsck");
    }
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_content_is_read_and_written() {
    let part = doubling().file("new.bin", "fresh");
    let test = "def test_data():\n    assert open('old.bin').read() == 'content'\n";
    let task = change_of(&[CALC], part);
    for command in ["lfs install --local", "lfs track *.bin"] {
        task.repo(command);
    }
    for (path, text) in [("old.bin", "content"), ("tests/test_data.py", test)] {
        task.write(&format!("../repo/{path}"), text);
    }
    let task = task.committed();
    task.build().exits(0).says("3 tests passed, 0 failed");
    has(&task.delivered("new.bin"), "oid sha256:");
    task.repo("config core.hooksPath /dev/null");
    let task = task.with_forge("github.test");
    task.repo(&format!("remote set-url origin file://{}", task.path("../them.git").canonicalize().unwrap().display()));
    task.run("pr").exits(0);
    assert!(task.has("../them.git/lfs/objects/d0"), "the content of new.bin was not pushed");
    task.run("merge --into main").exits(0);
    assert_eq!(task.read("../repo/new.bin"), "fresh");
}
