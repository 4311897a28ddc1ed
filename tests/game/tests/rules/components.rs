use crate::support::*;

#[test]
fn each_component_reaches_only_its_audience() {
    let mut world = start::<Plain>("");
    let [ann, bo] = world.join_many([Vec3::ZERO; 2])[..] else { panic!() };
    let id = world.id(ann);
    plain(&mut world, |zone| zone.set(id, Purse { coins: 5 }) && zone.set(id, Secret { value: 6 }));
    world.tick();
    assert_eq!(world.last_update(bo), None);
    plain(&mut world, |zone| zone.set(id, Health { points: 7 }));
    let late = world.join("late", Vec3::ZERO);
    let known = |player| {
        world.view(player).entity(id.into()).unwrap().components.iter().map(|it| it.r#type).collect::<Vec<_>>()
    };
    assert_eq!([ann, bo, late].map(known), [vec![Purse::TYPE, Health::TYPE], vec![Health::TYPE], vec![Health::TYPE]]);
    assert_eq!(plain(&mut world, |zone| zone.get(id)), Some(Secret { value: 6 }));
}

#[test]
fn only_a_real_change_is_sent_and_only_its_newest_value() {
    let mut world = start::<Plain>("");
    let ann = world.join("ann", Vec3::ZERO);
    let id = world.id(ann);
    plain(&mut world, |zone| (0..9).all(|points| zone.set(id, Health { points })));
    world.tick();
    assert_eq!(
        (world.last_update(ann).unwrap().changes.len(), world.component(ann, id)),
        (1, Some(Health { points: 8 }))
    );
    assert_eq!(plain(&mut world, |zone| zone.update(id, |health: &mut Health| health.points)), Some(8));
    world.tick();
    assert_eq!(world.last_update(ann), None);
}

#[test]
fn the_zones_own_come_in_the_first_update_whatever_the_cap() {
    let mut world = start::<Plain>("bandwidth = 1000");
    let hat = Hat { style: "x".repeat(2000) };
    plain(&mut world, |zone| {
        zone.set_on_zone(hat.clone());
        zone.set_on_zone(Secret { value: 1 });
        zone.set_on_zone(Purse { coins: 1 });
    });
    let ann = world.join("ann", Vec3::ZERO);
    assert_eq!(world.view(ann).zone_components(), [Typed::pack(&hat)]);
    assert!(
        plain(&mut world, |zone| zone.remove_from_zone::<Hat>() && zone.get_from_zone() == Some(Secret { value: 1 }))
    );
    world.advance(SECOND * 3);
    assert_eq!(world.view(ann).zone_components(), []);
}

#[test]
fn a_stale_id_finds_nothing_even_when_its_place_is_reused() {
    let mut world = start::<Plain>("");
    let ann = world.join("ann", Vec3::ZERO);
    let (live, gone) = (world.id(ann), plain(&mut world, |zone| zone.spawn("npc", Vec3::ZERO)));
    assert!(plain(&mut world, |zone| zone.despawn(gone) && !zone.despawn(live)));
    world.tick();
    plain(&mut world, |zone| {
        let heir = zone.spawn("npc", Vec3::ZERO);
        zone.set(heir, Health { points: 1 });
        let succeeded = [
            zone.contains(gone),
            zone.despawn(gone),
            zone.move_to(gone, Vec3::X),
            zone.set(gone, Health { points: 2 }),
            zone.update(gone, |_: &mut Health| ()).is_some(),
            zone.remove::<Health>(gone),
            zone.emit_near(gone, Wave {}),
            zone.emit_to(gone, Wave {}),
            zone.set_visibility_for(gone, live, None),
            zone.set_viewpoint(live, Viewpoint::Entity(gone)),
            zone.seen_by(live, gone.into()).is_some(),
            zone.position_before(gone, SECOND).is_some(),
            zone.kick(gone, ""),
            zone.kick(heir, "not a player"),
        ];
        assert_eq!(succeeded, [false; 14]);
        assert_eq!(zone.transfer(gone, "field", None), Err(ZoneError::NoSuchPlayer));
        assert_eq!(zone.entities(), [live, heir]);
    });
}
