//! The cover, and where a duel starts.
//!
//! A `WalkMap` can only come from a configuration, and does not say where a line meets a wall. Hence this grid.

use sightgrid::{Pose, Vec3, Zone};

/// For a zone without a `map`. It is the same from both ends, and each start is sheltered.
const USUAL_COVER: [&str; 15] = [
    ".........................",
    ".........................",
    ".....##.........#........",
    ".....##.........#....##..",
    "..........###...#........",
    ".........................",
    "....#...............#....",
    "....#......###......#....",
    "....#...............#....",
    ".........................",
    "........#...###..........",
    "..##....#.........##.....",
    "........#.........##.....",
    ".........................",
    ".........................",
];

/// A column from the west, and a row from the north.
type Cell = [i32; 2];

#[derive(Default)]
pub(super) struct Field {
    pub(super) rows: Vec<String>,
    /// West, then east, facing each other.
    pub(super) starts: [Pose; 2],
    /// The zone's own walls need no help from the rules to stop a tank.
    pub(super) is_from_map: bool,
    north_west: Vec3,
    /// Its z is negative, since rows run southward.
    cell_size: Vec3,
}

impl Field {
    pub(super) fn of(zone: &Zone) -> Self {
        let (map, (min, max)) = (zone.walk_map().rows(), zone.bounds());
        let is_from_map = map != ["."];
        let rows = if is_from_map { map } else { USUAL_COVER.map(String::from).into() };
        let cell_size = Vec3::new((max.x - min.x) / rows[0].len() as f32, 0.0, (min.z - max.z) / rows.len() as f32);
        let north_west = Vec3::new(min.x, 0.0, max.z);
        let mut field = Self { rows, is_from_map, north_west, cell_size, ..Self::default() };

        let floor = field.largest_floor();
        let [west, east] = [0.1, 0.9].map(|share| {
            let wanted = Vec3::new(min.x + (max.x - min.x) * share, 0.0, min.z.midpoint(max.z));
            let places = floor.iter().map(|&cell| field.centre(cell));
            places.min_by(|a, b| a.distance(wanted).total_cmp(&b.distance(wanted))).expect("a map has floor")
        });
        // Both are nearest to one cell if the floor runs from north to south.
        let [first, last] = [floor[0], floor[floor.len() - 1]].map(|cell| field.centre(cell));
        let [west, east] = if west == east { [first, last] } else { [west, east] };
        field.starts = [Pose::facing(west, east), Pose::facing(east, west)];
        field
    }

    /// Whether a tank can drive straight from one place to the other.
    pub(super) fn is_clear(&self, from: Vec3, to: Vec3) -> bool {
        !self.is_wall(self.cell(to)) && self.first_wall(from, to).is_none()
    }

    /// The share of the way at which a line from within the bounds enters a wall. Beyond them there are none.
    pub(super) fn first_wall(&self, from: Vec3, to: Vec3) -> Option<f32> {
        let (start, end) = (self.in_cells(from), self.in_cells(to));
        let (mut cell, mut share) = (self.cell(from), 0.0);
        while share < 1.0 && self.at(cell).is_some() {
            if self.is_wall(cell) {
                return Some(share);
            }
            let leaves_at = [0, 1].map(|axis| match end[axis] - start[axis] {
                0.0 => f32::INFINITY,
                way => ((cell[axis] + i32::from(way > 0.0)) as f32 - start[axis]) / way,
            });
            let axis = usize::from(leaves_at[1] < leaves_at[0]);
            cell[axis] += if end[axis] > start[axis] { 1 } else { -1 };
            share = leaves_at[axis].max(0.0);
        }
        None
    }

    /// The most cells that all lead to each other, so that two tanks in them can meet.
    fn largest_floor(&self) -> Vec<Cell> {
        let [columns, rows] = self.size();
        let mut is_taken = vec![false; (columns * rows) as usize];
        let mut take = |cell: Cell| {
            self.at(cell) == Some(b'.')
                && !std::mem::replace(&mut is_taken[(cell[1] * columns + cell[0]) as usize], true)
        };
        let mut largest = Vec::new();
        for first in (0..rows).flat_map(|row| (0..columns).map(move |column| [column, row])) {
            let (mut floor, mut next) = (Vec::from_iter(take(first).then_some(first)), 0);
            while let Some(&[x, z]) = floor.get(next) {
                floor.extend([[x + 1, z], [x - 1, z], [x, z + 1], [x, z - 1]].into_iter().filter(|&cell| take(cell)));
                next += 1;
            }
            if floor.len() > largest.len() {
                largest = floor;
            }
        }
        largest
    }

    fn size(&self) -> Cell {
        [self.rows[0].len() as i32, self.rows.len() as i32]
    }

    fn at(&self, [column, row]: Cell) -> Option<u8> {
        self.rows.get(usize::try_from(row).ok()?)?.as_bytes().get(usize::try_from(column).ok()?).copied()
    }

    fn is_wall(&self, cell: Cell) -> bool {
        self.at(cell) == Some(b'#')
    }

    fn in_cells(&self, place: Vec3) -> [f32; 2] {
        let offset = place - self.north_west;
        [offset.x / self.cell_size.x, offset.z / self.cell_size.z]
    }

    /// The nearest, for a place beyond the bounds.
    fn cell(&self, place: Vec3) -> Cell {
        let (along, size) = (self.in_cells(place), self.size());
        [0, 1].map(|axis| (along[axis] as i32).clamp(0, size[axis] - 1))
    }

    fn centre(&self, [column, row]: Cell) -> Vec3 {
        self.north_west + self.cell_size * Vec3::new(column as f32 + 0.5, 0.0, row as f32 + 0.5)
    }
}
