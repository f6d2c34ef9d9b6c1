//! Reads and finishes an installed virtual environment.

use anyhow::Result;

use crate::git::Folder;
use crate::toolchain::ecosystems::tools::TREE;
use crate::util::text::{fingerprint, folder, joined};

const HOOKS: [(&str, &str); 7] = [
    ("autoknit.pth", "import autoknit_hooks\n"),
    ("autoknit_hooks.py", include_str!("../../reports/autoknit_hooks.py")),
    ("autoknit_faults.py", include_str!("../../reports/autoknit_faults.py")),
    ("autoknit_hollow.py", include_str!("../../reports/autoknit_hollow.py")),
    ("autoknit_order.py", include_str!("../../reports/autoknit_order.py")),
    ("autoknit_pytest.py", include_str!("../../reports/autoknit_pytest.py")),
    ("autoknit_unittest.py", include_str!("../../reports/autoknit_unittest.py")),
];

pub fn version() -> String {
    fingerprint(&format!("{HOOKS:?}"))
}

/// Those of our environment, of one that the project's own commands have made, and of a home that is itself one.
fn site_folders(home: &Folder) -> Vec<String> {
    let libraries = ["venv".into(), format!("{TREE}/.venv"), format!("{TREE}/venv"), String::new()]
        .map(|venv| joined(&venv, "lib"));
    let of_library = |library: String| {
        home.names_in(&library).into_iter().map(move |python| format!("{library}/{python}/site-packages"))
    };
    libraries.into_iter().flat_map(of_library).filter(|site| home.is_folder(site)).collect()
}

fn text(home: &Folder, path: &str) -> String {
    String::from_utf8_lossy(&home.read(path).unwrap_or_default()).into_owned()
}

/// An editable installation points at the copy that it was made in, whose code is that from before the change. This takes
/// those pointers away, and returns the folders that they led to. autoknit_hooks.py looks there in the tree under test.
pub fn detach(home: &Folder, roots: &[&str]) -> Result<Vec<String>> {
    let tree = home.path().canonicalize()?.join(TREE).to_string_lossy().into_owned();
    let as_given = home.path().join(TREE).to_string_lossy().into_owned();
    let mut folders = Vec::new();
    for site in site_folders(home) {
        let is_pointer = |name: &String| name.ends_with(".pth") || name.contains("editable") && name.ends_with(".py");
        for name in home.names_in(&site).into_iter().filter(is_pointer) {
            let pointer = text(home, &format!("{site}/{name}")).replace(&as_given, &tree);
            let places = pointer.split(&tree).skip(1).filter_map(|rest| rest.split(['\n', '\'', '"']).next());
            let places: Vec<&str> =
                places.map(|place| place.trim_matches('/').trim_end_matches("/__init__.py")).collect();
            if !places.is_empty() {
                // A .pth file names the folders to search. An import hook names the packages themselves, outermost first.
                let is_outermost = |place: &&&str| places.iter().all(|other| !place.starts_with(&format!("{other}/")));
                folders.extend(match name.ends_with(".pth") {
                    true => places.iter().map(|place| (*place).to_owned()).collect::<Vec<_>>(),
                    false => places.iter().filter(is_outermost).map(|place| folder(place).to_owned()).collect(),
                });
                let harmless = if name.ends_with(".py") { "def install():\n    pass\n" } else { "" };
                home.write(&format!("{site}/{name}"), harmless.as_bytes(), false)?;
            }
        }
        HOOKS.iter().try_for_each(|(name, text)| home.write(&format!("{site}/{name}"), text.as_bytes(), false))?;
    }
    for root in roots {
        if !folders.iter().any(|known| known.starts_with(root)) {
            folders.extend([joined(root, "src"), (*root).to_owned()]);
        }
    }
    folders.dedup();
    Ok(folders)
}

/// The installed distributions that hold a top-level module.
pub fn providers(home: &Folder, module: &str) -> Vec<String> {
    let mut found = Vec::new();
    for site in site_folders(home) {
        for name in home.names_in(&site).into_iter().filter(|name| name.ends_with(".dist-info")) {
            let files = text(home, &format!("{site}/{name}/RECORD"));
            if files.lines().any(|line| line.split(['/', '.']).next() == Some(module)) {
                found.extend(name.split('-').next().map(String::from));
            }
        }
    }
    found
}
