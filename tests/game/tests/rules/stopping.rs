//! What the rules get to do when the server stops.

use std::sync::{Arc, Mutex};

use sightgrid::protocol::CreateRoom;

use crate::{served::*, support::*};

type Journal = Arc<Mutex<Vec<String>>>;

/// It takes a stake from each player, and gives it back in `on_leave`.
struct Table {
    journal: Journal,
    refunds: u64,
}

impl Table {
    fn write(&self, zone: &Zone, entry: &str) {
        self.journal.lock().unwrap().push(format!("{}: {entry}", zone.template()));
    }
}

impl Rules for Table {
    fn routes(routes: &mut Routes<Self>) {
        routes.component::<Purse>().saved();
        routes.component::<Note>().saved();
        routes.on_post(|table: &mut Self, _, _, _: Wave| table.refunds += 1);
    }

    fn on_start(&mut self, zone: &mut Zone) {
        self.refunds = zone.get_from_zone().map_or(0, |note: Note| note.number);
    }

    fn on_join(&mut self, zone: &mut Zone, player: EntityId) {
        let coins = zone.get(player).map_or(100, |purse: Purse| purse.coins);
        zone.set(player, Purse { coins: coins - 10 });
        zone.set(player, Note { number: self.refunds });
    }

    fn may_leave(&mut self, zone: &mut Zone, player: EntityId) -> Departure {
        if zone.name(player) == Some("held") { Departure::HoldFor(SECOND * 3600) } else { Departure::Now }
    }

    fn on_leave(&mut self, zone: &mut Zone, player: EntityId, cause: LeaveCause) {
        zone.update(player, |purse: &mut Purse| purse.coins += 10);
        zone.post("bank", Wave {}).unwrap();
        let entry = format!("refunded for {cause:?}");
        zone.job(|| std::thread::sleep(SECOND / 10), move |table: &mut Self, zone, _| table.write(zone, &entry));
    }

    fn on_close(&mut self, zone: &mut Zone) {
        self.write(zone, "closed");
    }

    fn on_stop(&mut self, zone: &mut Zone) {
        zone.set_on_zone(Note { number: self.refunds });
        self.write(zone, &format!("stopped with {} players", zone.player_count()));
    }
}

const ZONES: &str = "zone = [
    { name = 'inn', rules = 'table' },
    { name = 'bank', rules = 'table', entry = 'anyone' },
    { name = 'den', rules = 'table', lasting = false, rooms = true },
]";

fn server(journal: &Journal) -> Server {
    let journal = journal.clone();
    Server::new().rules("table", move || Table { journal: journal.clone(), refunds: 0 })
}

#[test]
fn a_stop_runs_on_leave_for_everyone_then_on_stop_and_saves_what_they_did() {
    let journal = Journal::default();
    let mut world = Served::start(server(&journal), ZONES);
    let names = ["resumable", "held", "in a room"];
    let [mut resumable, mut held, mut in_room] = names.map(|name| world.sign_up(name));
    enter(&mut resumable, "");
    enter(&mut held, "");
    log_out(held);
    let Ok(Say::RoomCreated(seat)) = in_room.ask(Ask::CreateRoom(CreateRoom::default())) else { panic!("no room") };
    enter(&mut in_room, &seat.zone.unwrap().id);

    world.restart(server(&journal), ZONES);
    let of = |zone: &str| -> Vec<_> {
        journal.lock().unwrap().iter().filter_map(|entry| entry.strip_prefix(zone)).map(String::from).collect()
    };
    assert_eq!(of("inn: "), ["refunded for Stopped", "refunded for Stopped", "stopped with 0 players"]);
    assert_eq!(of("den: "), ["refunded for Stopped", "stopped with 0 players", "closed"]);
    for name in names {
        let joined = enter(&mut world.sign_in(name).0, "bank");
        assert_eq!((component(&joined), component(&joined)), (Some(Purse { coins: 90 }), Some(Note { number: 3 })));
    }
}

#[test]
fn the_harness_stops_in_the_same_way() {
    let mut world = Harness::with_config(server(&Journal::default()), ZONES).unwrap();
    let ann = world.join_account("ann", None);
    world.stop_and_restart();
    world.join_account("ann", None);
    assert_eq!(world.component(ann, world.id(ann)), Some(Purse { coins: 90 }));
    assert_eq!(world.arrange("bank", |zone| zone.get_from_zone()), Some(Note { number: 1 }));
}
