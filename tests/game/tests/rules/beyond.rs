use crate::support::*;

#[derive(Default)]
struct Realm {
    posts: Vec<(String, u64)>,
    arrivals: Vec<(Option<String>, Option<Purse>)>,
    results: Vec<Result<u32, JobError>>,
}

impl Rules for Realm {
    fn routes(routes: &mut Routes<Self>) {
        routes.component::<Purse>().for_owner().saved();
        routes.component::<Secret>().for_server();
        routes.on_post(|realm, _, from, note: Note| realm.posts.push((from.into(), note.number)));
        routes.on(|_, zone, from, order: Order| {
            zone.transfer(from, &order.what, Some(at(9.0, 9.0)))?;
            zone.emit_to(from, Wave {});
            Ok(())
        });
    }

    fn admit(&mut self, _: &mut Zone, applicant: &Applicant<'_>) -> Result<Admission, Refusal> {
        self.arrivals.push((applicant.transferred_from().map(String::from), applicant.get()));
        Ok(Admission::Player)
    }
}

fn realms() -> Harness {
    start::<Realm>(
        "[[zone]]\nname = 'cave'\nrules = 'game'\nmax_players = 1\ntick_rate = 7\n[[zone]]\nname = 'commons'",
    )
}

fn travel(world: &mut Harness, player: Player, to: &str) {
    world.emit(player, Order { what: to.into() }).unwrap();
    world.tick();
}

fn dress(world: &mut Harness, player: Player) {
    let id = world.id(player);
    world.act(|_: &mut Realm, zone| {
        zone.set(id, Purse { coins: 5 }) && zone.set(id, Secret { value: 6 }) && zone.set(id, Health { points: 7 })
    });
}

fn kit(world: &mut Harness, player: Player) -> (Option<Purse>, Option<Secret>, Option<Health>) {
    let (zone, id) = (world.zone_of(player).unwrap().to_owned(), world.id(player));
    world.act_in(&zone, |_: &mut Realm, zone| (zone.get(id), zone.get(id), zone.get(id)))
}

#[test]
fn a_transfer_carries_every_component_and_a_leave_only_the_saved() {
    let mut world = realms();
    let ann = world.join("ann", Vec3::ZERO);
    dress(&mut world, ann);
    assert_eq!(code(world.emit(ann, Order { what: "nowhere".into() })), Code::NotFound);
    travel(&mut world, ann, "cave");
    let purse = Some(Purse { coins: 5 });
    assert_eq!(kit(&mut world, ann), (purse, Some(Secret { value: 6 }), Some(Health { points: 7 })));
    assert_eq!((world.position(ann, world.id(ann)), world.events::<Wave>(ann).len()), (Some(at(9.0, 9.0)), 1));
    world.leave(ann).unwrap();
    world.rejoin(ann, "cave", None).unwrap();
    assert_eq!(kit(&mut world, ann), (purse, None, None));
    assert_eq!(
        world.act_in("cave", |realm: &mut Realm, _| realm.arrivals.clone()),
        [(Some("field".into()), purse), (Some("field".into()), purse)]
    );
}

#[test]
fn a_player_whom_the_other_zone_refuses_loses_nothing() {
    let mut world = realms();
    world.try_join("hermit", "cave", None).unwrap();
    let ann = world.join("ann", Vec3::ZERO);
    dress(&mut world, ann);
    travel(&mut world, ann, "cave");
    assert_eq!(world.zone_of(ann), Some("field"));
    assert_eq!(kit(&mut world, ann).2, Some(Health { points: 7 }));
}

#[test]
fn an_open_zone_is_no_place_to_read_secrets_or_forge_components() {
    let mut world = realms();
    let (ann, bo) = (world.join("ann", Vec3::ZERO), world.try_join("bo", "commons", Some(Vec3::ZERO)).unwrap());
    dress(&mut world, ann);
    travel(&mut world, ann, "commons");
    assert_eq!(world.view(bo).others().next().unwrap().components, [Typed::pack(&Health { points: 7 })]);
    let fortune = Purse { coins: 1_000_000 };
    assert_eq!(code(world.set_component(ann, Typed::pack(&fortune), false)), Code::Forbidden);

    assert_eq!(code(world.set_component(bo, Typed::pack(&fortune), false)), Code::Forbidden);

    let badge = Typed { r#type: 7, payload: vec![1] };
    world.set_component(bo, badge.clone(), false).unwrap();
    for (zone, expected) in [("field", vec![]), ("commons", vec![badge])] {
        world.leave(bo).unwrap();
        world.rejoin(bo, zone, None).unwrap();
        assert_eq!(world.view(bo).avatar().unwrap().components, expected);
    }
}

#[test]
fn posts_arrive_in_order_and_are_bounded() {
    let mut world = realms();
    world.act(|_: &mut Realm, zone| {
        zone.post("cave", Note { number: 1 }).unwrap();
        zone.post_to_all(Note { number: 2 }).unwrap();
        assert_eq!(zone.post("moon", Wave {}), Err(ZoneError::NoSuchZone("moon".into())));
        assert_eq!(
            (0..2000).find_map(|n| zone.post("commons", Wave {}).err().map(|error| (n, error))),
            Some((1022, ZoneError::Busy))
        );
    });
    world.advance(SECOND);
    let mut posts = |zone| world.act_in(zone, |realm: &mut Realm, _| realm.posts.clone());
    assert_eq!(
        (posts("field"), posts("cave")),
        (vec![("field".into(), 2)], vec![("field".into(), 1), ("field".into(), 2)])
    );
}

#[test]
fn every_job_is_answered_once_even_if_it_panics_or_there_are_too_many() {
    let mut world = realms();
    world.act(|_: &mut Realm, zone| {
        for n in 0..1025 {
            zone.job(
                move || 100_u32.checked_div(n).expect("a job's own panic"),
                |realm: &mut Realm, _, result| realm.results.push(result),
            );
        }
    });
    world.advance(SECOND * 40);
    let results = world.act(|realm: &mut Realm, _| realm.results.clone());
    assert_eq!(
        (&results[..4], results.len()),
        (&[Err(JobError::Busy), Err(JobError::Panicked), Ok(100), Ok(50)][..], 1025)
    );
}

#[test]
fn a_client_is_told_that_a_job_which_began_may_have_acted() {
    let told = [JobError::Busy, JobError::TimedOut, JobError::Panicked].map(Refusal::from).map(protocol::Error::from);
    assert!(told.iter().all(|error| error.code() == Code::Unavailable));
    assert_eq!(told.map(|error| error.may_have_acted), [false, true, true]);
}
