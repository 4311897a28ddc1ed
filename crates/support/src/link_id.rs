/// Names one connection. A closed connection's id never names a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LinkId {
    pub(crate) lane: u16,
    pub(crate) index: u32,
    pub(crate) generation: u32,
}

impl LinkId {
    /// Which of the event loops holds the connection, counted from zero.
    pub fn lane(self) -> usize {
        self.lane.into()
    }
}
