//! The kinds of tank.

use super::{Kind, Model};

pub(super) const SCOUT: Model = Model {
    kind: Kind::Scout as i32,
    hull: 80,
    speed: 11.0,
    radius: 0.9,
    damage: 12,
    reload_ms: 450,
    shell_speed: 36.0,
    range: 20.0,
};

pub(super) const RANGER: Model = Model {
    kind: Kind::Ranger as i32,
    hull: 100,
    speed: 7.5,
    radius: 1.1,
    damage: 25,
    reload_ms: 1200,
    shell_speed: 50.0,
    range: 60.0,
};

const BASTION: Model = Model {
    kind: Kind::Bastion as i32,
    hull: 140,
    speed: 5.0,
    radius: 1.4,
    damage: 38,
    reload_ms: 1800,
    shell_speed: 26.0,
    range: 36.0,
};

pub(super) const ALL: [Model; 3] = [SCOUT, RANGER, BASTION];

pub(super) fn find(kind: i32) -> Option<Model> {
    ALL.into_iter().find(|model| model.kind == kind)
}
