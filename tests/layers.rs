//! The parts depend on each other in one direction, as `docs/architecture.md` draws them.

use std::{collections::BTreeSet, fs, path::Path};

/// A part may use only those in the layers before its own.
const LAYERS: [&[&str]; 9] = [
    &["protocol", "support"],
    &["net", "zone", "store", "view", "metrics"],
    &["cluster", "replay", "pages"],
    &["space"],
    &["config"],
    &["dispatch", "admin", "start_error"],
    &["server"],
    &["testing"],
    &["cli"],
];

/// The part that a name in the crate's root belongs to.
fn part_of(name: &str) -> &str {
    match name {
        "Config" | "ConfigError" => "config",
        "Server" | "Running" => "server",
        "StartError" => "start_error",
        "GameMessage" | "Vec3" => "protocol",
        "StoreError" => "store",
        "check_name" | "check_text" => "space",
        _ if name.starts_with(char::is_uppercase) => "zone",
        _ => name,
    }
}

/// The first name of each path that starts with `crate::`, braces or not.
fn roots(code: &str) -> Vec<String> {
    let mut found = Vec::new();
    for path in code.split("crate::").skip(1) {
        let (mut depth, mut is_first) = (0, true);
        for token in path.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
            let name = token.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
            if !name.is_empty() && std::mem::take(&mut is_first) {
                found.push(name.into());
            }
            depth += i32::from(token.ends_with('{')) - i32::from(token.ends_with('}'));
            is_first |= depth == 1 && token.ends_with(',');
            if depth <= 0 {
                break;
            }
        }
    }
    found
}

/// Without comments, tests, the rigs for fuzzing and the template of a game.
fn code_in(path: &Path) -> String {
    if let Ok(entries) = fs::read_dir(path) {
        return entries.map(|entry| code_in(&entry.unwrap().path())).collect();
    }
    let name = path.file_name().unwrap().to_str().unwrap();
    if !name.ends_with(".rs")
        || name.ends_with("tests.rs")
        || name == "stepped.rs"
        || path.starts_with("src/cli/template")
        || !path.exists()
    {
        return String::new();
    }
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    lines.filter(|line| !line.trim().starts_with("//")).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_part_uses_only_those_below_it() {
    assert_eq!(roots("use crate::{a::{b, c}, D};\ncrate::e::f(g, h)"), ["a", "D", "e"]);
    let layer_of = |part: &str| LAYERS.iter().position(|layer| layer.contains(&part));
    let mut faults = BTreeSet::new();
    for &part in LAYERS.iter().copied().flatten() {
        let code = ["", ".rs"].map(|end| code_in(format!("src/{part}{end}").as_ref())).concat();
        assert!(!code.is_empty(), "{part} has gone");
        for name in roots(&code) {
            let used = part_of(&name);
            // `games` is written against the public API, and `Server::new` registers it.
            let is_below = layer_of(used).map_or(part == "server", |layer| Some(layer) < layer_of(part));
            faults.extend((used != part && !is_below).then(|| format!("{part} uses {name}")));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
