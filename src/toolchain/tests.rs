use super::{ALL, Packages};

#[test]
fn only_names_and_versions_reach_an_installer() {
    for (path, good, bad) in [
        (
            "a.py",
            &["requests", "ruamel.yaml>=0.18, <1", "uvicorn[standard]==0.*"][..],
            &["a @ https://x/a.whl", "a.whl"][..],
        ),
        (
            "a.ts",
            &["zod", "zod@^3.1", "@types/node@20", "left-pad@latest"],
            &["user/repo", "a@npm:b", "a@file:b", "a.tgz", "a@b.tgz", "@a/b/c", "a@user/repo", "@a"],
        ),
        ("a.rs", &["serde", "serde_json@1.0", "tokio@1+rt+macros", "a@=1.2.3"], &["a/b", "a@", "a+--git", "a b"]),
        (
            "a.go",
            &["example.org/a/b", "example.org/a/v2@v2.1.0-rc.1+x"],
            &["fmt", "example.org/../a", "example.org/a@", "example.org/..."],
        ),
    ] {
        let installer = ALL.iter().find(|toolchain| toolchain.language.is_code(path)).unwrap().installer;
        let everywhere =
            ["", "-e", "--registry=x", "./a", "../a", "/a", "a; rm", "$(a)", "https://example.org/a", "a\nb"];
        let wrong = good.iter().filter(|text| !installer.is_dependency(text));
        let wrong: Vec<_> =
            wrong.chain(bad.iter().chain(&everywhere).filter(|text| installer.is_dependency(text))).collect();
        assert!(wrong.is_empty(), "{path}: {wrong:?}");
    }
}

#[test]
fn build_outputs_are_matched_by_name_or_from_the_top() {
    let packages = Packages::of_any_repository();
    for path in ["a/node_modules", "a/b.pyc", "a.egg-info", "target", "Cargo.lock", "a/.DS_Store", "a/a.test"] {
        assert!(packages.is_build_output(path), "{path}");
    }
    for path in ["a/target", "src/build", "node_modules/a", "a.test.ts", "Target", "/target", "", ".."] {
        assert!(!packages.is_build_output(path), "{path}");
    }
}
