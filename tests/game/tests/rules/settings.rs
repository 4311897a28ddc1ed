use std::fs;

use serde::Deserialize;

use crate::support::*;

#[derive(Deserialize)]
struct Tuned {
    wolves: u8,
    #[serde(default)]
    speed: f32,
    #[serde(default)]
    dens: Vec<Den>,
}

#[derive(Deserialize)]
struct Den {
    cubs: u8,
}

impl Rules for Tuned {}

fn server() -> Server {
    Server::new().rules_with("game", |settings: Tuned| settings)
}

fn mistake(text: &str) -> String {
    let config = Config::parse(&format!("[[zone]]\nname = 'a'\n{text}"), "w.toml").unwrap();
    server().check(&config).unwrap_err().to_string()
}

#[test]
fn each_zone_gets_its_own_settings_with_numbers_spelt_either_way() {
    let zone = |name, settings| format!("[[zone]]\nname = '{name}'\nrules = 'game'\n[zone.settings]\n{settings}\n");
    let config = zone("a", "wolves = 3.0\nspeed = 2\ndens = [{ cubs = 4.0 }]") + &zone("b", "wolves = 5");
    let mut world = Harness::with_config(server(), &config).unwrap();
    let read = |tuned: &mut Tuned, _: &mut Zone| (tuned.wolves, tuned.speed, tuned.dens.first().map(|den| den.cubs));
    assert_eq!((world.act_in("a", read), world.act_in("b", read)), ((3, 2.0, Some(4)), (5, 0.0, None)));
}

#[test]
fn a_mistake_in_settings_names_its_line_and_its_key() {
    for (settings, expected) in [
        ("", "w.toml:1: `settings` is wrong: missing field `wolves`"),
        ("[zone.settings]\nspeed = 1\nwolfes = 3", "w.toml:6: `settings.wolfes` is unknown: did you mean `wolves`?"),
        (
            "[zone.settings]\nspeed = 1\nwolves = 300",
            "w.toml:6: `settings.wolves` is wrong: invalid value: integer `300`, expected u8",
        ),
        (
            "settings.wolves = 1\nsettings.dens = [\n{ cubs = 1 },\n{ cubs = 'x' }]",
            "w.toml:7: `settings.dens.1.cubs` is wrong: invalid type",
        ),
        ("wolves = 3", "w.toml:4: unknown key `wolves`: it belongs under [zone.settings]"),
    ] {
        let error = mistake(&format!("rules = 'game'\n{settings}"));
        assert!(error.starts_with(expected), "{error}");
    }
    assert_eq!(mistake("settings.wolves = 3"), "w.toml:3: `settings.wolves` is unknown to these rules");
}

#[test]
fn a_mistake_in_a_map_names_its_line() {
    assert_eq!(
        mistake("map = '''\n..\n.x\n'''"),
        "w.toml:5: `map` is wrong: column 2 is 'x', but floor is '.' and wall is '#'"
    );
    assert_eq!(
        mistake("map = '''\n..\n\n...\n'''"),
        "w.toml:6: `map` is wrong: this row has 3 cells, but the first has 2"
    );
    for (map, line) in [(r#""..\n..\n.x""#, 3), ("'''..\n.x'''", 4), ("'''\r\n..\r\n.x'''", 5)] {
        assert!(
            mistake(&format!("map = {map}")).starts_with(&format!("w.toml:{line}: `map` is wrong: column 2")),
            "{map}"
        );
    }
    assert!(mistake("map = '''\n##\n'''").contains("no floor"));
    assert!(mistake(&format!("map = '''\n{}'''", ".\n".repeat(3000))).contains("2048 cells at most"));
    assert!(mistake("map = 'nowhere.txt'").starts_with("w.toml:3: `map` is wrong: nowhere.txt: cannot read it"));
    assert!(mistake("spawn_points = [[1, 0, 1]]\nmap = '''\n.#\n'''").contains("inside a wall"));
}

#[test]
fn a_maps_cells_must_be_wide_enough_to_stand_in() {
    let maze = "map = '''\n.#.\n.#.\n...\n'''";
    assert!(
        mistake(&format!("steps_per_metre = 1\nmin = [0, 0]\nmax = [2, 9]\n{maze}"))
            .contains("tell only 1.000000 m apart")
    );
    assert!(mistake(&format!("min = [9e6, 0]\nmax = [9000009, 9]\n{maze}")).contains("its cells are 3.000000 m wide"));

    let config = format!(
        "[[zone]]\nname = 'a'\nrules = 'game'\nsettings.wolves = 0\nsteps_per_metre = 1\nmin = [0, 0]\nmax = [3, 3]\n{maze}"
    );
    let map = Harness::with_config(server(), &config).unwrap().act(|_: &mut Tuned, zone| zone.walk_map().clone());
    let path = [vec![at(0.0, 2.0)], map.find_path(at(0.0, 2.0), at(2.0, 2.0)).unwrap()].concat();
    assert!(path.windows(2).all(|leg| map.is_clear(leg[0], leg[1])), "{path:?}");
}

#[test]
fn a_map_file_is_found_beside_the_configuration_however_it_was_saved() {
    let folder = tempfile::tempdir().unwrap();
    let (config, map) = (folder.path().join("world.toml"), folder.path().join("моя карта.txt"));
    fs::write(&config, "[[zone]]\nname = 'a'\nmap = 'моя карта.txt'\nspawn_points = [[1, 0, -1]]").unwrap();
    let check = |text: &str| {
        fs::write(&map, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
        server().check(&Config::load(&config).unwrap()).map_err(|error| error.to_string())
    };
    check("\u{feff}## \r\n#.\t\r\n\r\n").unwrap();
    assert!(check("\u{feff}##\r\n#,\r\n").unwrap_err().contains("моя карта.txt:2: column 2"));
}

#[derive(Clone, PartialEq, ::prost::Message)]
struct Impostor {}

impl GameMessage for Impostor {
    const NAME: &'static str = "other.Impostor";
    const TYPE: u32 = games::arena::Health::TYPE;
    const FAMILY: &'static [(u32, &'static str)] = &[(Self::TYPE, Self::NAME)];

    fn allocating_fields() -> &'static [(u32, __private::Field)] {
        &[]
    }
}

#[test]
fn two_names_with_one_hash_or_two_handlers_stop_the_server_at_start() {
    struct Clashing;
    impl Rules for Clashing {
        fn routes(routes: &mut Routes<Self>) {
            routes.component::<Impostor>();
        }
    }
    struct Doubled;
    impl Rules for Doubled {
        fn routes(routes: &mut Routes<Self>) {
            (0..2).for_each(|_| routes.on(|_, _, _, _: Wave| Ok(())));
        }
    }
    let config = Config::parse("[[zone]]\nname = 'a'", "w.toml").unwrap();
    let error = |server: Server| server.check(&config).unwrap_err().to_string();
    assert!(
        error(Server::new().rules("game", || Clashing)).starts_with("other.Impostor and arena.v1.Health have the same")
    );
    assert_eq!(error(Server::new().rules("game", || Doubled)), "test.v1.Wave has two handlers");
}

#[test]
fn rules_check_their_settings_against_the_world() {
    let check = |settings: &str, more: &str| {
        let town = format!("name = 'town'\nrules = 'arena'\nmap = \"..#\\n\"\n[zone.settings]\n{settings}");
        let text =
            format!("[[zone]]\n{town}\n[[zone]]\nname = 'cave'\n[[zone]]\nname = 'den'\nlasting = false\n{more}");
        Server::new().check(&Config::parse(&text, "w.toml").unwrap()).map_err(|error| error.to_string())
    };
    let misspelt = "portals = [{ at = [0, 0], to = 'caev' }]";
    for (settings, expected) in [
        (misspelt, r#"w.toml:6: `settings.portals.0.to` is "caev", but the zones in this file are ["town", "cave""#),
        ("portals = [{ at = [0, 0], to = 'den' }]", "which has `lasting = false`"),
        ("portals = [{ at = [9000, 0], to = 'cave' }]", "`settings.portals.0.at` is at [9000, 0, 0], which is outside"),
        ("portals = [{ at = [400, 0], to = 'cave' }]", "`settings.portals.0.at` has no floor within 4 m"),
        ("camp = [0, -501]", "w.toml:6: `settings.camp` is at [0, 0, -501], which is outside"),
        ("camp = [400, 0]", "inside a wall"),
    ] {
        let error = check(settings, "").unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
    check("camp = [0, 0]\nportals = [{ at = [168, 0], to = 'cave' }]", "").unwrap();
    let cluster =
        "[server]\nstore = 'postgres://127.0.0.1/game'\n[cluster]\nnode = 'a'\ndirectory = 'redis://127.0.0.1'";
    check(misspelt, cluster).unwrap();
}
