//! What went wrong in a run, in bounded memory.

use std::fmt;

/// How many problems are spelled out. The rest are only counted.
const NAMED: usize = 5;

/// A count of problems, and the first few in words.
#[derive(Debug, Default)]
pub struct Problems {
    pub count: u64,
    pub first: Vec<String>,
}

impl Problems {
    pub fn add(&mut self, problem: fmt::Arguments) {
        self.count += 1;
        if self.first.len() < NAMED {
            self.first.push(problem.to_string());
        }
    }
}
