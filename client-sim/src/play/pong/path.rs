//! Where a course takes the ball. The server's own arithmetic is not used, or its mistakes would pass.

use sightgrid_demos::pong::{Course, Side, Table};

pub fn opposite(side: Side) -> Side {
    if side == Side::Left { Side::Right } else { Side::Left }
}

pub fn toward(course: &Course) -> Side {
    if course.velocity_x < 0.0 { Side::Left } else { Side::Right }
}

pub fn racket_x(table: &Table, side: Side) -> f64 {
    if side == Side::Left { table.left_x } else { table.right_x }
}

/// The ball's x and z, this long after it set off.
pub fn after(table: &Table, course: &Course, seconds: f64) -> [f64; 2] {
    let width = table.max_z - table.min_z;
    let widths = (course.z + course.velocity_z * seconds - table.min_z) / width;
    let (bounces, rest) = (widths.floor(), (widths - widths.floor()) * width);
    [course.x + course.velocity_x * seconds, if bounces % 2.0 == 0.0 { table.min_z + rest } else { table.max_z - rest }]
}

/// The ball's z when it comes level with the racket that it is heading for.
pub fn meeting_z(table: &Table, course: &Course) -> f64 {
    after(table, course, (racket_x(table, toward(course)) - course.x) / course.velocity_x)[1]
}
