use std::os::unix::fs::{PermissionsExt, symlink};

use tempfile::TempDir;

use super::*;

/// A folder that plays the machine, with a home and a task in it.
struct Scene {
    _folder: TempDir,
    root: PathBuf,
    places: Places,
    view: View,
}

impl Scene {
    /// An entry is `path`, `path*` for a program, `path -> target` for a link or `path*#!interpreter` for a script.
    fn new(entries: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for entry in entries {
            let entry = entry.replace('@', root.to_str().unwrap());
            let path = root.join(entry.split(['*', ' ']).next().unwrap());
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            if let Some((_, target)) = entry.split_once(" -> ") {
                symlink(target, path).unwrap();
            } else {
                std::fs::write(&path, entry.split_once('*').map_or("", |(_, text)| text)).unwrap();
                let mode = if entry.contains('*') { 0o755 } else { 0o644 };
                std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
            }
        }
        let home = root.join("home");
        let places = Places { task: home.join("work/task"), autoknit: home.join(".autoknit"), home };
        Self { _folder: folder, root, places, view: View::default() }
    }

    fn with_path(mut self, folders: &str) -> Self {
        let path = folders.replace('~', self.places.home.to_str().unwrap());
        Finder::new(&mut self.view, &self.places).search_path(path.as_ref());
        self
    }

    #[track_caller]
    fn shows_just(&self, shown: &str, hidden: &str) {
        let rules = self.view.clone().simplified().rules;
        for (names, expected) in [(shown, PathAccess::Read), (hidden, PathAccess::Hidden)] {
            for name in names.split_whitespace() {
                assert_eq!(access_to(&rules, &self.root.join(name).canonicalize().unwrap()), expected, "{name}");
            }
        }
    }
}

#[test]
fn a_folder_on_path_brings_its_programs_and_nothing_around_it() {
    let shown = "home/bin/a* home/.local/bin/b* home/.cargo/bin/c* home/d* home/work/e* home/app/bin/f* home/site/g*";
    let hidden = "home/.bashrc home/lib/notes home/bin/.env home/.local/share/keyring home/.cargo/credentials.toml \
        home/work/.env home/app/.env home/app/lib/keys.rb home/site/.env home/site/settings.py";
    Scene::new(&shown.split(' ').chain(hidden.split(' ')).collect::<Vec<_>>())
        .with_path("~/bin:~/.local/bin:~/.cargo/bin:~:~/work:~/app/bin:~/site:.::~/missing")
        .shows_just(&shown.replace('*', ""), hidden);
}

#[test]
fn version_managers_and_conda_are_shown_less_their_logins() {
    let shown = "home/.pyenv/shims/python* home/.pyenv/versions/3/lib/os.py home/.local/share/mise/shims/go* \
        home/.local/share/mise/installs/go/1/VERSION home/.nvm/versions/node/22/bin/node* \
        home/.nvm/versions/node/22/lib/node_modules/npm/x home/conda/condabin/conda* home/conda/conda-meta/history \
        home/conda/ssl/cacert.pem home/jdk/bin/java* home/jdk/lib/jvm.cfg home/jdk/conf/net.properties";
    let hidden = "home/.local/share/other/x home/.nvm/versions/node/22/etc/npmrc home/conda/.condarc \
        home/conda/envs/other/x home/conda/conda-meta/state";
    Scene::new(&shown.split(' ').chain(hidden.split(' ')).collect::<Vec<_>>())
        .with_path("~/.pyenv/shims:~/.local/share/mise/shims:~/.nvm/versions/node/22/bin:~/conda/condabin:~/jdk/bin")
        .shows_just(&shown.replace('*', ""), hidden);
}

#[test]
fn a_link_brings_its_environment_and_that_its_interpreter() {
    let scene = Scene::new(&[
        "home/.local/bin/tool -> ../share/uv/tools/tool/bin/tool",
        "home/.local/share/uv/tools/tool/bin/tool*#!@/home/.local/share/uv/tools/tool/bin/python",
        "home/.local/share/uv/tools/tool/bin/python -> @/home/.local/share/uv/python/3/bin/python3",
        "home/.local/share/uv/tools/tool/pyvenv.cfg",
        "home/.local/share/uv/tools/tool/lib/tool.py",
        "home/.local/share/uv/python/3 -> 3.13",
        "home/.local/share/uv/python/3.13/bin/python3*",
        "home/.local/share/uv/python/3.13/lib/os.py",
        "home/.local/share/uv/credentials/credentials.toml",
        "home/.local/bin/backup -> ../../dotfiles/backup",
        "home/dotfiles/backup*",
        "home/dotfiles/netrc",
        "home/.local/bin/notes -> ../../dotfiles/netrc",
        "home/.local/bin/loop -> loop",
        "home/.local/lib -> ..",
    ])
    .with_path("~/.local/bin");
    scene.shows_just(
        "home/.local/share/uv/tools/tool/lib/tool.py home/.local/share/uv/python/3.13/lib/os.py home/dotfiles/backup",
        "home/.local/share/uv/credentials/credentials.toml home/dotfiles/netrc home",
    );
    let links = scene.view.simplified().links;
    assert_eq!(links[&scene.places.home.join(".local/share/uv/python/3")], Path::new("3.13"));
}

#[test]
fn a_toolchain_installed_straight_into_the_home_brings_only_its_code() {
    let mut scene = Scene::new(&["home/bin/python*", "home/lib/python3/os.py", "home/share/diary", "home/.env"]);
    Finder::new(&mut scene.view, &scene.places).in_use(&scene.places.home);
    scene.shows_just("home/bin/python home/lib/python3/os.py", "home/share/diary home/.env");
}

#[test]
fn a_system_folder_is_shown_without_a_task_in_it_or_what_only_its_owner_reads() {
    let (shown, hidden) =
        ("usr/local/lib/a usr/etc/hosts", "usr/local/.env usr/local/app/key usr/etc/shadow usr/etc/ssl/key");
    let mut scene = Scene::new(&shown.split(' ').chain(hidden.split(' ')).collect::<Vec<_>>());
    let path = |name: &str| scene.root.join(name);
    std::fs::set_permissions(path("usr/etc/shadow"), PermissionsExt::from_mode(0o640)).unwrap();
    std::fs::set_permissions(path("usr/etc/ssl"), PermissionsExt::from_mode(0o710)).unwrap();
    scene.view.show(&path("usr"));
    system::hide_restricted(&mut scene.view, &path("usr/etc"));
    system::hide_surroundings(&mut scene.view, &path("usr/local/app/jobs/task"));
    scene.shows_just(shown, hidden);
}
