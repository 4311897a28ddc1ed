/// Names one connection. A closed connection's id never names a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LinkId {
    pub lane: u16,
    pub index: u32,
    pub generation: u32,
}

impl LinkId {
    /// Which of the event loops holds the connection, counted from zero.
    pub fn lane(self) -> usize {
        self.lane.into()
    }
}
