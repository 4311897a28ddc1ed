//! Where walls stand, and the ways around them.

use std::{cmp::Ordering, sync::Arc};

use glam::Vec3;
use sightgrid_protocol::ZoneInfo;

use crate::geometry::Ground;

const MAX_SIDE: usize = 2048;
const WALL: u32 = 0;
const UNSORTED: u32 = u32::MAX;

/// A cell is a column from the west, and a row from the south.
type MapCell = [i32; 2];

/// A walk map is a grid of walls and floor, stretched over a zone's bounds. A zone without a `map` has one cell of
/// floor.
///
/// A clone is cheap, and a [job](crate::Zone::job) can take one for a long search.
#[derive(Clone, Debug)]
pub struct WalkMap(Arc<Layout>);

#[derive(Debug)]
struct Layout {
    info: ZoneInfo,
    size: [i32; 2],
    /// Each cell has [`WALL`], or a number that is the same for all the floor that can be reached from it.
    regions: Vec<u32>,
}

/// This is a mistake in a map's text, at a line counted from 1.
#[derive(Debug)]
pub struct MapError {
    pub line: usize,
    pub problem: String,
}

impl WalkMap {
    /// `text` has one line for each row, north first: `.` is floor and `#` is wall.
    #[doc(hidden)]
    pub fn parse(text: &str, info: &ZoneInfo) -> Result<Self, MapError> {
        let lines = text.lines().map(str::trim).zip(1..).filter(|(row, _)| !row.is_empty());
        let rows: Vec<(&str, usize)> = lines.take(MAX_SIDE + 1).collect();
        let columns = rows.first().map_or(0, |(row, _)| row.len());
        for &(row, line) in &rows {
            let problem = match row.chars().zip(1..).find(|(cell, _)| !matches!(cell, '.' | '#')) {
                Some((cell, column)) => format!("column {column} is {cell:?}, but floor is '.' and wall is '#'"),
                None if row.len() != columns => {
                    format!("this row has {} cells, but the first has {columns}", row.len())
                }
                None if columns.max(rows.len()) > MAX_SIDE => {
                    format!("a map's sides are {MAX_SIDE} cells at most")
                }
                None => continue,
            };
            return Err(MapError { line, problem });
        }
        let cells = rows.iter().rev().flat_map(|(row, _)| row.bytes());
        let regions: Vec<_> = cells.map(|cell| if cell == b'#' { WALL } else { UNSORTED }).collect();
        if !regions.contains(&UNSORTED) {
            return Err(MapError { line: 1, problem: "the map has no floor, which is '.'".into() });
        }
        let mut layout = Layout { info: info.clone(), size: [columns as i32, rows.len() as i32], regions };
        if let Some(axis) = (0..2).find(|&axis| layout.size[axis] > 1 && layout.width(axis) < layout.finest_width(axis))
        {
            let [width, finest] =
                [layout.width(axis), layout.finest_width(axis)].map(|steps| steps / f64::from(info.steps_per_metre));
            let problem =
                format!("its cells are {width:.6} m wide, but positions here can tell only {finest:.6} m apart");
            return Err(MapError { line: 1, problem });
        }
        layout.sort_into_regions();
        Ok(Self(Arc::new(layout)))
    }

    /// Returns the rows as in the map's file, north first: `.` is floor and `#` is wall.
    pub fn rows(&self) -> Vec<String> {
        let rows = self.0.regions.chunks(self.0.size[0] as usize).rev();
        rows.map(|row| row.iter().map(|&region| if region == WALL { '#' } else { '.' }).collect()).collect()
    }

    /// Returns whether the position is on floor, within the bounds.
    pub fn is_walkable(&self, position: Vec3) -> bool {
        self.0.ground(position).is_some_and(|at| self.is_floor(at))
    }

    /// Returns whether no wall stands on the straight line from one position to the other.
    pub fn is_clear(&self, from: Vec3, to: Vec3) -> bool {
        let (Some(from), Some(to)) = (self.0.ground(from), self.0.ground(to)) else { return false };
        self.is_floor(from) && self.0.is_clear(from, to)
    }

    /// Returns a short way around the walls, as the points to walk straight to. The last is `to`. `None` if there is no
    /// way, or if either end is not walkable.
    pub fn find_path(&self, from: Vec3, to: Vec3) -> Option<Vec<Vec3>> {
        let layout = &*self.0;
        let (start, goal) = (layout.cell(layout.ground(from)?), layout.cell(layout.ground(to)?));
        if layout.region(start) == WALL || layout.region(start) != layout.region(goal) {
            return None;
        }
        if self.is_clear(from, to) {
            return Some(vec![to]);
        }
        let cost =
            |[x, z]: MapCell| (layout.width(0) * f64::from(x)).hypot(layout.width(1) * f64::from(z)).round() as u64;
        let neighbours = |&[x, z]: &MapCell| {
            let ways = [[1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]].into_iter();
            let is_open = move |&[dx, dz]: &MapCell| {
                [[x + dx, z], [x, z + dz], [x + dx, z + dz]].iter().all(|&c| layout.is_open(c))
            };
            ways.filter(is_open).map(move |[dx, dz]| ([x + dx, z + dz], cost([dx, dz]).max(1)))
        };
        let estimate = |&[x, z]: &MapCell| cost([goal[0] - x, goal[1] - z]);
        let (cells, _) = pathfinding::prelude::astar(&start, neighbours, estimate, |&cell| cell == goal)?;
        let mut points = cells.into_iter().map(|cell| layout.centre(cell, to.y)).chain([to]).peekable();
        let mut path = Vec::new();
        while let Some(point) = points.next() {
            if !points.peek().is_some_and(|&next| self.is_clear(*path.last().unwrap_or(&from), next)) {
                path.push(point);
            }
        }
        Some(path)
    }

    #[doc(hidden)]
    pub fn is_floor(&self, at: Ground) -> bool {
        self.0.is_open(self.0.cell(at))
    }

    /// A client that rounds a corner between two of its moves seems to cut it, so that much is let through.
    pub(crate) fn allows(&self, from: Ground, to: Ground) -> bool {
        let layout = &*self.0;
        if layout.regions.len() == 1 {
            return true;
        }
        let ([x0, z0], [x1, z1]) = (layout.cell(from), layout.cell(to));
        let is_corner =
            x0.abs_diff(x1) == 1 && z0.abs_diff(z1) == 1 && (layout.is_open([x0, z1]) || layout.is_open([x1, z0]));
        layout.is_open([x1, z1]) && (is_corner || layout.is_clear(from, to))
    }

    /// Returns the middle of the `n`th cell of floor, wrapping.
    pub(crate) fn nth_floor(&self, n: usize) -> Vec3 {
        let floor = || (0..).zip(&self.0.regions).filter(|(_, region)| **region != WALL);
        let (index, _): (i32, _) = floor().nth(n % floor().count()).expect("a map has floor");
        self.0.centre([index % self.0.size[0], index / self.0.size[0]], 0.0)
    }
}

impl Layout {
    fn low(&self, axis: usize) -> i64 {
        [self.info.min_x, self.info.min_z][axis].into()
    }

    fn span(&self, axis: usize) -> i64 {
        (i64::from([self.info.max_x, self.info.max_z][axis]) - self.low(axis)).max(1)
    }

    /// Returns a cell's width, in steps.
    fn width(&self, axis: usize) -> f64 {
        self.span(axis) as f64 / f64::from(self.size[axis])
    }

    /// Returns one step, or far from the origin, the few that an `f32` may be out by.
    fn finest_width(&self, axis: usize) -> f64 {
        let farthest = self.low(axis).abs().max((self.low(axis) + self.span(axis)).abs());
        (farthest as f64 / f64::from(1 << 20)).max(1.0)
    }

    /// Returns a coordinate in units of which a cell is `span` wide, so that its edges are whole numbers.
    fn scaled(&self, at: Ground, axis: usize) -> i64 {
        (i64::from(at[axis]) - self.low(axis)) * i64::from(self.size[axis])
    }

    fn ground(&self, position: Vec3) -> Option<Ground> {
        let at = [position.x, position.z].map(|metres| self.info.steps(metres));
        let is_within = (0..2).all(|axis| (0..=self.span(axis)).contains(&(i64::from(at[axis]) - self.low(axis))));
        (is_within && position.is_finite()).then_some(at)
    }

    fn cell(&self, at: Ground) -> MapCell {
        [0, 1].map(|axis| ((self.scaled(at, axis) / self.span(axis)) as i32).min(self.size[axis] - 1))
    }

    fn centre(&self, cell: MapCell, y: f32) -> Vec3 {
        let steps = |axis: usize| match self.width(axis) {
            // A narrow cell's middle could round to a step of the next cell.
            ..2.0 => {
                let first_step = ((i64::from(cell[axis]) * self.span(axis)) as u64).div_ceil(self.size[axis] as u64);
                (self.low(axis) + first_step as i64) as f64
            }
            width => self.low(axis) as f64 + (f64::from(cell[axis]) + 0.5) * width,
        };
        let [x, z] = [0, 1].map(|axis| (steps(axis) / f64::from(self.info.steps_per_metre)) as f32);
        Vec3::new(x, y, z)
    }

    fn index(&self, [x, z]: MapCell) -> Option<usize> {
        ((0..self.size[0]).contains(&x) && (0..self.size[1]).contains(&z)).then(|| (z * self.size[0] + x) as usize)
    }

    fn region(&self, cell: MapCell) -> u32 {
        self.index(cell).map_or(WALL, |index| self.regions[index])
    }

    fn is_open(&self, cell: MapCell) -> bool {
        self.region(cell) != WALL
    }

    /// Visits every cell that the line crosses but the first, so that one who is in a wall can get out.
    fn is_clear(&self, from: Ground, to: Ground) -> bool {
        let (mut cell, last) = (self.cell(from), self.cell(to));
        let way = [0, 1].map(|axis| (last[axis] - cell[axis]).signum());
        let length = [0, 1].map(|axis| i128::from(self.scaled(to, axis).abs_diff(self.scaled(from, axis))));
        while cell != last {
            let to_edge = |axis: usize| {
                let edge = i64::from(cell[axis] + way[axis].max(0)) * self.span(axis);
                i128::from(edge.abs_diff(self.scaled(from, axis)))
            };
            let (across, along) = ([cell[0] + way[0], cell[1]], [cell[0], cell[1] + way[1]]);
            cell = match (to_edge(0) * length[1]).cmp(&(to_edge(1) * length[0])) {
                _ if cell[0] == last[0] => along,
                _ if cell[1] == last[1] => across,
                Ordering::Less => across,
                Ordering::Equal if self.is_open(across) => across,
                _ => along,
            };
            if !self.is_open(cell) {
                return false;
            }
        }
        true
    }

    /// Spares a search of the whole map to learn that there is no way.
    fn sort_into_regions(&mut self) {
        let mut frontier = Vec::new();
        for first in 0..self.regions.len() as i32 {
            frontier.push([first % self.size[0], first / self.size[0]]);
            while let Some([x, z]) = frontier.pop() {
                if let Some(index) = self.index([x, z]).filter(|&index| self.regions[index] == UNSORTED) {
                    self.regions[index] = first as u32 + 1;
                    frontier.extend([[x + 1, z], [x - 1, z], [x, z + 1], [x, z - 1]]);
                }
            }
        }
    }
}
