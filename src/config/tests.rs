use std::fs;

use crate::{Config, Server};

const ZONE: &str = "[[zone]]\nname = 'a'\n";

fn check(text: &str) -> Result<String, String> {
    Config::parse(text, "w.toml")
        .map_err(Into::into)
        .and_then(|config| Server::new().check(&config))
        .map_err(|error| error.to_string())
}

#[test]
fn defaults_follow_the_keys_that_they_depend_on() {
    let effective: toml::Table = check(&format!("{ZONE}view_radius = 80\ntick_rate = 30")).unwrap().parse().unwrap();
    let zone = &effective["zone"][0];
    assert_eq!((zone["view_margin"].as_integer(), zone["far_rate"].as_float()), (Some(8), Some(7.5)));
    assert_eq!(effective["server"]["tcp"].as_str(), Some("127.0.0.1:7777"));
    assert_eq!(effective["limits"]["message_bytes"].as_integer(), Some(65_536));
}

#[test]
fn the_effective_settings_read_back_as_themselves() {
    let effective =
        check(&format!("{ZONE}max_players = 3\nspawn_points = [[1, 2.5, 3]]\n[[zone]]\nname = 'б'")).unwrap();
    assert_eq!(check(&effective).unwrap(), effective);
}

#[test]
fn a_number_may_be_written_with_a_point_or_without() {
    let file = |point| format!("limits.message_bytes = 99{point}\n{ZONE}tick_rate = 30{point}\nmin = [-9{point}, 0]");
    assert_eq!(check(&file(".0")).unwrap(), check(&file("")).unwrap());
}

#[test]
fn a_mistake_names_its_line_its_key_and_the_way_out() {
    for (text, expected) in [
        ("view_raduis = 5", "w.toml:3: unknown key `view_raduis`: did you mean `view_radius`?"),
        ("view_distance = 5", "w.toml:3: unknown key `view_distance`: did you mean `view_radius`?"),
        ("TickRate = 5", "w.toml:3: unknown key `TickRate`: did you mean `tick_rate`?"),
        ("radius = 5", "w.toml:3: unknown key `radius`: did you mean `view_radius`?"),
        ("idle_timeout = 5", "w.toml:3: unknown key `idle_timeout`: it belongs under [server]"),
        ("[sever]", "w.toml:3: unknown key `sever`: did you mean `server`?"),
        ("tick_rate = 2.5", "w.toml:3: `tick_rate` must be a whole number from 1 to 1000, not 2.5"),
        ("tick_rate = 99999999999999999999999999999999999999999", "w.toml:3: `tick_rate` cannot be read"),
        ("view_radius = nan", "w.toml:3: `view_radius` must be a number from"),
        ("view_radius = '5'", "w.toml:3: `view_radius` must be a number from"),
        ("min = [0, 0, 0]", "w.toml:3: `min` must be [x, z], not [0, 0, 0]"),
        ("min = [600, 0]", "w.toml:3: `min` leaves no room"),
        ("max = [2e7, 0]", "w.toml:3: `max` reaches 20000000 m, but at 100 steps_per_metre the most is 10737418 m"),
        ("spawn_points = [[0, 0, 501]]", "w.toml:3: `spawn_points` has [0.0, 0.0, 501.0], which is out of bounds"),
        ("spawn_points = [[0, 0, 0], [1, 2]]", "w.toml:3: `spawn_points` item 2 must be [x, y, z]"),
        ("rules = 'opne'", "w.toml:3: `rules` cannot be \"opne\": did you mean `open`?"),
        ("[[zone]]\nname = 'a'", "w.toml:4: `name` is \"a\", as is an earlier zone's"),
        ("[[zone]]\nname = ''", "w.toml:4: `name` must be 1 to 64 printable characters"),
        ("[[zone]]\nname = '..'", "w.toml:4: `name` cannot be \"..\""),
        ("[[zone]]", "w.toml:3: `name` is missing"),
        ("[[zone]]\nnmae = 'b'", "w.toml:4: unknown key `nmae`: did you mean `name`?"),
        ("[server]\ntcp = 7777", "w.toml:4: `tcp` must be \"host:port\""),
        ("[limits]\nexempt_addresses = ['home']", "w.toml:4: `exempt_addresses` item 1 must be an IP address"),
        ("name = 'b'", "w.toml:3: duplicate key, in: name = 'b'"),
    ] {
        let error = check(&format!("{ZONE}{text}")).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
    assert_eq!(check("[zone]").unwrap_err(), "w.toml:1: `zone` must be written [[zone]], in double brackets");
    assert!(check("").unwrap_err().contains("there is no zone"));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let folder = tempfile::tempdir().unwrap();
    let load = |bytes: &[u8]| {
        let path = folder.path().join("мой мир.toml");
        fs::write(&path, bytes).unwrap();
        Config::load(&path)
            .map_err(Into::into)
            .and_then(|config| Server::new().check(&config))
            .map_err(|error| error.to_string())
    };
    let text = "[[zone]]\nname = '草原 🌱'\n";
    for bom in ["", "\u{feff}"] {
        for end in ["\n", "\r\n", "\r", " \t\r\n"] {
            let saved = bom.to_owned() + &text.replace('\n', end);
            assert_eq!(load(saved.as_bytes()), check(text));
            for unit in [u16::to_le_bytes, u16::to_be_bytes] {
                let loaded = load(&saved.encode_utf16().flat_map(unit).collect::<Vec<_>>());
                if bom.is_empty() {
                    assert!(
                        loaded.unwrap_err().contains(".toml:1: this is neither UTF-8 nor UTF-16 with a byte order")
                    );
                } else {
                    assert_eq!(loaded, check(text));
                }
            }
        }
    }
    assert!(load(b"[[zone]]\nname = 'caf\xe9'").unwrap_err().contains(".toml:2: this is neither UTF-8 nor UTF-16"));
}

#[test]
fn a_cluster_needs_a_name_a_directory_postgres_and_addresses_that_clients_can_use() {
    let file = |server: &str, cluster: &str| format!("[server]\n{server}\n[cluster]\n{cluster}\n{ZONE}");
    let (store, node) = ("store = 'postgres://db/game'", "node = 'n'\ndirectory = 'rediss://:secret@cache/2'");
    let effective = check(&file(store, node)).unwrap();
    assert!(effective.contains("lease = 5") && check(&effective).unwrap() == effective);
    let (open, with) = (format!("{store}\ntcp = '0.0.0.0:7'"), |key: &str| format!("{node}\n{key}"));
    assert!(check(&file(&open, &with("advertise_tcp = 'tls://[::1]:7'"))).is_ok());
    for (server, cluster, expected) in [
        (store, String::new(), "w.toml:3: `node` is missing"),
        (store, "node = 'n'".into(), "w.toml:3: `directory` is missing"),
        (store, "node = 'a b'".into(), "w.toml:4: `node` must be 1 to 64"),
        (store, "directory = 'http://:secret@cache'".into(), "w.toml:4: `directory` must be a redis://"),
        (store, "directory = 'redis://:secret@cache".into(), "w.toml:4: "),
        ("", node.into(), "`store` under [server] must be a postgres:// URL"),
        (&open, node.into(), "`advertise_tcp` is missing: clients cannot be sent to 0.0.0.0:7"),
        (store, with("advertise_tcp = 'north:7'"), "w.toml:6: `advertise_tcp` must be \"tcp://HOST:PORT\""),
        (store, with("advertise_tcp = 'tcp://north'"), "w.toml:6: `advertise_tcp` must be"),
        (store, with("advertise_web = 'https://north'"), "w.toml:6: `advertise_web` must be \"ws://"),
        (store, with("advertise_web = 'wss://north'"), "w.toml:6: `advertise_web` needs `web` under [server]"),
        (store, with("standby = ['b']"), "w.toml:6: `standby` has \"b\", which is no lasting zone"),
        (store, with("leas = 3"), "w.toml:6: unknown key `leas`: did you mean `lease`?"),
    ] {
        let error = check(&file(server, &cluster)).unwrap_err();
        assert!(error.contains(expected) && !error.contains("secret"), "{error}");
    }
}

struct NoRules;

impl crate::Rules for NoRules {}

#[test]
fn the_keys_are_those_that_are_listed() {
    let mut rulebook = super::Rulebook::bundled();
    rulebook.add("open", |_: toml::Table| NoRules);
    let homes = Config::parse("", "w.toml").unwrap().homes(&rulebook);
    let mut keys: Vec<_> =
        homes.iter().flat_map(|(table, keys)| keys.iter().map(move |key| format!("{table} {key}\n"))).collect();
    keys.sort();
    if std::env::var_os("BLESS").is_some() {
        fs::write("api/settings.txt", keys.concat()).unwrap();
    }
    assert_eq!(fs::read_to_string("api/settings.txt").unwrap().replace('\r', ""), keys.concat(), "see CONTRIBUTING.md");
}

#[test]
fn a_configurations_debug_text_has_no_secret() {
    let config = Config::parse("server.admin_token = 'hunter2'", "w.toml").unwrap();
    assert_eq!(format!("{config:?}"), "Config { file: \"w.toml\", .. }");
}
