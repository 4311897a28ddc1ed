use sightgrid::{Vec3, testing::Harness};

use crate::{game::Game, proto::game::v1::*};

#[test]
fn only_those_in_sight_can_be_greeted() {
    let mut world = Harness::new(Game::default);
    let ann = world.join("ann", Vec3::ZERO);
    let near = world.join("near", Vec3::new(10.0, 0.0, 0.0));
    let far = world.join("far", Vec3::new(400.0, 0.0, 0.0));

    let target = world.id(near).into();
    world.emit(ann, Greet { target }).unwrap();
    let by = world.id(ann).into();
    assert_eq!(world.events::<Greeted>(near), [Greeted { by }]);

    let target = world.id(far).into();
    assert!(world.emit(ann, Greet { target }).is_err());
}
