//! Messages for the tests.

pub mod proto {
    sightgrid::include_protos!();
}

pub use proto::test::v1::*;
