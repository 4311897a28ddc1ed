//! Rules that fail, on real threads and sockets.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Instant,
};

use sightgrid::protocol::{client_message::Body as Ask, disconnect::Reason, server_message::Body as Say};
use sightgrid_sim::{Client, Error as Failure, Notification};

use crate::support::*;

const TIMEOUT: Duration = Duration::from_secs(20);

struct Brittle(Arc<AtomicBool>);

fn wait_for(release: &AtomicBool) {
    while !release.load(Ordering::Relaxed) {
        thread::sleep(Duration::from_millis(10));
    }
}

impl Brittle {
    fn obey(&mut self, zone: &mut Zone, from: EntityId, order: Order, reply: Reply) {
        zone.update(from, |purse: &mut Purse| purse.coins += 1);
        match order.what.split_once(' ').unwrap_or((&order.what, "")) {
            ("panic", _) => panic!("as ordered"),
            ("forget", _) => return,
            ("hang", _) => wait_for(&self.0),
            ("stall", _) => {
                wait_for(&self.0);
                self.0.store(false, Ordering::Relaxed);
            }
            ("job", _) => {
                let released = self.0.clone();
                let answer = |_: &mut Self, zone: &mut Zone, result: Result<(), JobError>| {
                    zone.reply(reply, result.map_err(Into::into));
                };
                return zone.job(move || wait_for(&released), answer);
            }
            ("go", to) => zone.transfer(from, to, None).unwrap(),
            ("post", to) => zone.post(to, Note { number: 0 }).unwrap(),
            ("kick", reason) => assert!(zone.kick(from, reason)),
            _ => {}
        }
        zone.reply(reply, Ok(zone.get::<Purse>(from).unwrap()));
    }
}

impl Rules for Brittle {
    fn routes(routes: &mut Routes<Self>) {
        routes.on_deferred(Self::obey);
        routes.component::<Purse>().saved();
        // Answers from a timer and then a job, each of which has to wake a zone that is empty.
        routes.on_post(|_, zone, from, note: Note| match (note.number, from.to_owned()) {
            (0, from) => drop(zone.after(SECOND / 5, |_: &mut Self, zone| {
                zone.job(
                    || 1,
                    move |_: &mut Self, zone, number| zone.post(&from, Note { number: number.unwrap() }).unwrap(),
                )
            })),
            _ => zone.emit_to_all(note),
        });
    }

    fn on_join(&mut self, zone: &mut Zone, player: EntityId) {
        assert_ne!(zone.name(player), Some("jinx"));
        zone.set(player, zone.get::<Purse>(player).unwrap_or_default());
    }

    fn may_leave(&mut self, zone: &mut Zone, player: EntityId) -> Departure {
        let is_held = zone.name(player) == Some("brawler") && !self.0.load(Ordering::Relaxed);
        if is_held { Departure::HoldFor(SECOND / 20) } else { Departure::Now }
    }
}

struct Bench {
    server: Running,
    released: Arc<AtomicBool>,
}

impl Bench {
    fn start(keys: &str) -> Self {
        let (released, zones) = (
            Arc::new(AtomicBool::new(false)),
            (0..12).map(|n| format!("[[zone]]\nname = '{n}'\nrules = 'game'\nentry = 'anyone'\n")),
        );
        let config = format!("[server]\ntcp = '127.0.0.1:0'\nstore = 'memory'\n{keys}\n{}", zones.collect::<String>());
        let flag = released.clone();
        let server = Server::new().rules("game", move || Brittle(flag.clone()));
        Self { server: server.start(Config::parse(&config, "test.toml").unwrap()).unwrap(), released }
    }

    fn login(&self, name: &str) -> Result<Client, Failure> {
        let mut client = Client::connect(self.server.tcp())?;
        client.login(name).map(|_| client)
    }

    fn player(&self, name: &str, zone: &str) -> Client {
        let mut client = self.login(name).unwrap();
        client.join(zone).unwrap();
        client
    }

    fn release(&self) {
        self.released.store(true, Ordering::Relaxed);
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        self.release();
    }
}

fn order_within(client: &mut Client, what: &str, patience: Duration) -> Result<Option<u32>, Failure> {
    let emit = Emit { message: Some(Typed::pack(&Order { what: what.into() })), ..Emit::default() };
    let Say::Done(done) = client.request(Ask::Emit(emit), patience)? else { panic!("not Done") };
    Ok(done.result.map(|purse| purse.unpack::<Purse>().unwrap().coins))
}

fn order(client: &mut Client, what: &str) -> Result<Option<u32>, Failure> {
    order_within(client, what, TIMEOUT)
}

fn order_and_go_on(client: &mut Client, what: &str) {
    assert!(matches!(order_within(client, what, SECOND / 50), Err(Failure::TimedOut)));
}

fn refusal<T: std::fmt::Debug>(outcome: Result<T, Failure>) -> Code {
    let Err(Failure::Refused(error)) = outcome else { panic!("{outcome:?}") };
    assert!(!error.may_have_acted);
    error.code()
}

fn is_in_doubt<T>(outcome: Result<T, Failure>) -> bool {
    matches!(outcome, Err(Failure::Refused(error)) if error.code() == Code::Unavailable && error.may_have_acted)
}

fn await_news(client: &mut Client, wanted: impl Fn(&Notification) -> bool) {
    while !wanted(&client.poll(TIMEOUT).unwrap().expect("no news came")) {}
}

fn follow_transfer(client: &mut Client) -> Result<String, Failure> {
    await_news(client, |news| matches!(news, Notification::Transferred { .. }));
    Ok(client.join("")?.zone.unwrap().id)
}

#[test]
fn a_panic_restarts_its_zone_alone_and_players_keep_what_is_saved() {
    let bench = Bench::start("");
    let [mut ann, mut bystander, mut elsewhere] =
        [("ann", "0"), ("bo", "0"), ("cy", "1")].map(|(name, zone)| bench.player(name, zone));
    let first_id = bystander.view().unwrap().avatar().unwrap().id;
    assert_eq!(order(&mut bystander, "earn").unwrap(), Some(1));
    assert!(is_in_doubt(order(&mut ann, "panic")) && is_in_doubt(order(&mut elsewhere, "forget")));
    assert_eq!(order(&mut elsewhere, "earn").unwrap(), Some(2));
    assert_eq!(follow_transfer(&mut bystander).unwrap(), "0");
    assert_ne!(bystander.view().unwrap().avatar().unwrap().id, first_id);
    assert_eq!(order(&mut bystander, "earn").unwrap(), Some(2));
    assert_eq!(refusal(bench.login("jinx").unwrap().join("2")), Code::Unavailable);
}

#[test]
fn ticks_that_hang_in_many_zones_at_once_hold_up_no_other() {
    let bench = Bench::start("stuck_timeout = 1e9");
    let mut players: Vec<_> = (0..12).map(|n| bench.player(&format!("p{n}"), &n.to_string())).collect();
    let mut last = players.pop().unwrap();
    players.iter_mut().for_each(|player| order_and_go_on(player, "hang"));
    for coins in 1..10 {
        assert_eq!(order(&mut last, "earn").unwrap(), Some(coins));
    }
    bench.release();
    assert!(players.iter_mut().all(|player| order(player, "earn").unwrap() == Some(2)), "a slow tick is not a failure");
}

#[test]
fn a_zone_whose_tick_never_returns_restarts_and_in_the_end_is_closed() {
    let bench = Bench::start("stuck_timeout = 1");
    let mut ann = bench.player("ann", "0");
    for is_last in [false, false, true] {
        assert!(is_in_doubt(order(&mut ann, "hang")));
        assert_eq!(follow_transfer(&mut ann).is_err(), is_last);
    }
    bench.release();
    ann.join("1").unwrap();
    assert_eq!(order(&mut ann, "earn").unwrap(), Some(1));
}

#[test]
fn ticks_that_were_given_up_on_but_returned_never_close_a_zone() {
    let bench = Bench::start("stuck_timeout = 1");
    let mut ann = bench.player("ann", "0");
    for _ in 0..4 {
        assert!(is_in_doubt(order(&mut ann, "stall")));
        follow_transfer(&mut ann).unwrap();
        bench.release();
        let deadline = Instant::now() + TIMEOUT;
        while bench.released.load(Ordering::Relaxed) {
            assert!(Instant::now() < deadline, "the tick did not go on");
            thread::yield_now();
        }
    }
    assert_eq!(order(&mut ann, "earn").unwrap(), Some(1));
}

#[test]
fn rooms_that_hang_close_their_template_to_new_rooms_and_spare_its_lasting_zone() {
    let bench = Bench::start("stuck_timeout = 1\n[[zone]]\nname = 'inn'\nrules = 'game'\nrooms = true");
    let create =
        |client: &mut Client| client.create_room(protocol::CreateRoom { template: "inn".into(), ..Default::default() });
    for name in ["ann", "bo", "cy"] {
        let mut owner = bench.login(name).unwrap();
        let room = create(&mut owner).unwrap().zone.unwrap().id;
        owner.join(&room).unwrap();
        assert!(is_in_doubt(order(&mut owner, "hang")));
    }
    assert_eq!(refusal(create(&mut bench.login("di").unwrap())), Code::Unavailable);
    let mut guest = bench.player("ed", "inn");
    order(&mut guest, "post 5").unwrap();
    await_news(&mut guest, |news| matches!(news, Notification::Event { .. }));
}

#[test]
fn a_job_that_blocks_does_not_stop_the_tick_and_open_requests_are_bounded() {
    let bench = Bench::start("");
    let mut ann = bench.player("ann", "0");
    (0..63).for_each(|_| order_and_go_on(&mut ann, "job"));
    assert_eq!(order(&mut ann, "earn").unwrap(), Some(64));
    order_and_go_on(&mut ann, "job");
    assert_eq!(refusal(order(&mut ann, "earn")), Code::Unavailable);
    bench.release();
    (0..64).for_each(|_| await_news(&mut ann, |news| matches!(news, Notification::Reply { result: Ok(_), .. })));
}

#[test]
fn a_post_a_timer_and_a_job_each_wake_a_zone_that_sleeps() {
    let bench = Bench::start("");
    let mut ann = bench.player("ann", "0");
    order(&mut ann, "post 5").unwrap();
    await_news(&mut ann, |news| matches!(news, Notification::Event { .. }));
}

#[test]
fn transfers_kicks_and_holds_reach_the_client() {
    let bench = Bench::start("");
    let mut ann = bench.player("ann", "0");
    order(&mut ann, "go 3").unwrap();
    assert_eq!(follow_transfer(&mut ann).unwrap(), "3");
    assert_eq!(order(&mut ann, "kick be nice").unwrap(), Some(2));
    let Err(Failure::Disconnected(last)) = order(&mut ann, "earn") else { panic!("still connected") };
    assert_eq!((last.reason(), &*last.detail), (Reason::Kicked, "be nice"));

    let mut brawler = bench.player("brawler", "0");
    assert_eq!(refusal(brawler.leave()), Code::Refused);
    brawler.logout().unwrap();
    assert_eq!(refusal(bench.login("brawler")), Code::NameTaken);
    bench.release();
    let deadline = Instant::now() + TIMEOUT;
    while bench.login("brawler").is_err() {
        assert!(Instant::now() < deadline);
    }
}

#[test]
fn an_account_takes_over_its_player_that_the_rules_still_hold() {
    let bench = Bench::start("");
    let enter = |create_account| {
        let credential = Some(protocol::login::Credential::Password("pw".into()));
        let login = protocol::Login {
            protocol_version: 1,
            name: "brawler".into(),
            credential,
            create_account,
            ..Default::default()
        };
        let mut client = Client::connect(bench.server.tcp()).unwrap();
        client.request(Ask::Login(login), TIMEOUT).unwrap();
        (client.join("").unwrap().avatar.unwrap().id, client)
    };
    let (id, mut first) = enter(true);
    first.logout().unwrap();
    let (same_id, mut second) = enter(false);
    bench.release();
    assert_eq!((same_id, (0..5).fold(None, |_, _| order(&mut second, "earn").unwrap())), (id, Some(5)));
}

#[test]
fn a_player_cannot_leave_before_the_job_for_its_request_has_ended() {
    let bench = Bench::start("");
    let (mut ann, mut bo) = (bench.player("ann", "0"), bench.player("bo", "0"));
    order_and_go_on(&mut ann, "job");
    assert_eq!(refusal(ann.request(Ask::Leave(Default::default()), TIMEOUT)), Code::Refused);
    let ended = ann.request(Ask::Logout(Default::default()), TIMEOUT);
    assert!(format!("{ended:?}").contains("until a job"), "{ended:?}");
    order(&mut bo, "earn").unwrap();
    assert_eq!(refusal(bench.login("ann").map(drop)), Code::NameTaken);
    bench.release();
    cluster::eventually("the name to be free", || bench.login("ann").ok());
}

#[test]
fn rules_that_block_when_they_are_dropped_hold_up_no_other_zone() {
    struct Clinging(Arc<AtomicBool>);
    impl Rules for Clinging {}
    impl Drop for Clinging {
        fn drop(&mut self) {
            wait_for(&self.0);
        }
    }
    let released = Arc::new(AtomicBool::new(false));
    let flag = released.clone();
    let config = "server = { tcp = '127.0.0.1:0', store = 'memory' }\n\
        zone = [{ name = 'field' }, { name = 'inn', rules = 'game', rooms = true, lasting = false, linger = 0 }]";
    let server = Server::new().rules("game", move || Clinging(flag.clone()));
    let bench = Bench { server: server.start(Config::parse(config, "test.toml").unwrap()).unwrap(), released };
    let mut client = bench.login("ann").unwrap();
    for _ in 0..thread::available_parallelism().unwrap().get() + 4 {
        let room = client.create_room(protocol::CreateRoom::default()).unwrap().zone.unwrap().id;
        client.join(&room).unwrap();
        client.leave().unwrap();
    }
    assert_eq!(client.join("field").unwrap().zone.unwrap().id, "field");
}
