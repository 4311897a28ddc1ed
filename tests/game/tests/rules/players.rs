use crate::support::*;

#[derive(Default)]
struct Club {
    diary: Vec<String>,
    fight_ends: Duration,
}

impl Rules for Club {
    fn routes(routes: &mut Routes<Self>) {
        routes.open();
    }

    fn admit(&mut self, _: &mut Zone, applicant: &Applicant<'_>) -> Result<Admission, Refusal> {
        match applicant.name() {
            "lout" => Err(Refusal::because(Note { number: 18 })),
            "fan" => Ok(Admission::Spectator),
            _ => Ok(Admission::Player),
        }
    }

    fn on_join(&mut self, zone: &mut Zone, player: EntityId) {
        self.diary.push("join".into());
        zone.teleport(player, at(7.0, 0.0));
        zone.set(player, Health { points: 3 });
        zone.emit_to(player, Wave {});
    }

    fn on_disconnect(&mut self, _: &mut Zone, _: EntityId) {
        self.diary.push("disconnect".into());
    }

    fn on_resume(&mut self, _: &mut Zone, _: EntityId) {
        self.diary.push("resume".into());
    }

    fn may_leave(&mut self, zone: &mut Zone, _: EntityId) -> Departure {
        self.fight_ends.checked_sub(zone.time()).map_or(Departure::Now, Departure::HoldFor)
    }

    fn on_leave(&mut self, zone: &mut Zone, player: EntityId, cause: LeaveCause) {
        self.diary.push(format!("{cause:?}"));
        zone.emit_near(player, Note { number: 99 });
        assert!(!zone.kick(player, "it is leaving already"));
    }

    fn on_empty(&mut self, _: &mut Zone) {
        self.diary.push("empty".into());
    }
}

fn diary(world: &mut Harness) -> String {
    world.act(|club: &mut Club, _| std::mem::take(&mut club.diary).join(" "))
}

#[test]
fn what_on_join_does_is_in_joined_and_needs_no_correction() {
    let mut world = start::<Club>("");
    let ann = world.join("ann", at(400.0, 0.0));
    assert_eq!(world.position(ann, world.id(ann)), Some(at(7.0, 0.0)));
    assert_eq!((causes(&mut world, ann), &world.last_update(ann).unwrap().changes), (vec![], &vec![]));
    assert_eq!((world.component(ann, world.id(ann)), world.events::<Wave>(ann).len()), (Some(Health { points: 3 }), 1));
}

#[test]
fn admission_can_refuse_or_seat_a_spectator_whom_nobody_sees() {
    let mut world = start::<Club>("max_players = 2");
    assert_eq!(world.try_join("lout", "field", None).unwrap_err().reason, Some(Typed::pack(&Note { number: 18 })));
    let (ann, fan) = (world.join("ann", Vec3::ZERO), world.join("fan", Vec3::ZERO));
    assert_eq!(code(world.try_join("bo", "field", None)), Code::Full);
    world.move_to(fan, at(8.0, 0.0));
    world.tick();
    assert!(world.view(fan).avatar().is_none() && world.sees(fan, world.id(ann)));
    assert_eq!(world.view(ann).others().count(), 0);
    let (ann_id, fan_id) = (world.id(ann), world.id(fan));
    assert_eq!(
        code(world.emit_raw(ann, Emit { target: fan_id.into(), ..relayed(7, 0, Audience::Target) })),
        Code::NotFound
    );
    assert_eq!(
        world.act(|_: &mut Club, zone| (zone.in_circle(Vec3::ZERO, 99.0), zone.position(fan_id))),
        (vec![ann_id], Some(at(7.0, 0.0)))
    );
}

#[test]
fn hooks_follow_a_players_life() {
    let mut world = start::<Club>("");
    let ann = world.join("ann", Vec3::ZERO);
    world.interrupt(ann);
    world.resume(ann);
    world.leave(ann).unwrap();
    assert_eq!((diary(&mut world), world.events::<Note>(ann).len()), ("join disconnect resume Left empty".into(), 1));
    world.rejoin(ann, "field", None).unwrap();
    let (bo, id) = (world.join("bo", Vec3::ZERO), world.id(ann));
    world.act(|_: &mut Club, zone| assert!(zone.kick(id, "rude") && !zone.kick(id, "twice") && zone.contains(id)));
    world.disconnect(bo);
    assert_eq!(
        (diary(&mut world), world.kicked_for(ann)),
        ("join join Kicked disconnect Disconnected empty".into(), Some("rude"))
    );
}

#[test]
fn a_fight_refuses_a_leave_and_holds_one_who_pulls_the_plug() {
    let mut world = start::<Club>("");
    let [ann, bo] = world.join_many([Vec3::ZERO; 2])[..] else { panic!() };
    let id = world.id(ann);
    world.act(|club: &mut Club, _| club.fight_ends = SECOND * 2);
    assert_eq!(code(world.leave(ann)), Code::Refused);
    world.disconnect(ann);
    world.act(|club: &mut Club, _| club.fight_ends = SECOND * 4);
    world.advance(SECOND * 3);
    assert!(world.sees(bo, id));
    world.advance(SECOND);
    assert_eq!((world.sees(bo, id), world.events::<Note>(bo).len()), (false, 1));
}

#[test]
fn a_resume_brings_what_was_said_nearby_meanwhile() {
    let mut world = start::<Plain>("");
    let ann = world.join("ann", Vec3::ZERO);
    world.interrupt(ann);
    let [near, _] = plain(&mut world, |zone| {
        [10, 100].map(|number| {
            let npc = zone.spawn("npc", at(number as f32, 0.0));
            zone.emit_near(npc, Note { number });
            npc
        })
    });
    world.tick();
    world.resume(ann);
    assert_eq!((world.events(ann), world.sees(ann, near)), (vec![Note { number: 10 }], true));
}
