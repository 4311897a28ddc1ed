//! What one fake player has been told.

use std::collections::HashMap;

use prost::Message;
use sightgrid_support::LinkId;
use sightgrid_zone::Component;

use super::Traffic;
use crate::{
    protocol::{Correction, Error, Event, Left, ServerMessage, Typed, Update, server_message::Body},
    space::Itinerary,
    view::View,
};

/// How an `Update` starts: field 2, with a length.
const UPDATE_KEY: u8 = 0x12;

#[derive(Default)]
pub(super) struct Client {
    pub(super) name: String,
    pub(super) link: Option<LinkId>,
    pub(super) connections: u32,
    /// The zone that it is in, or has asked to join.
    pub(super) zone: Option<usize>,
    pub(super) components: Vec<Component>,
    pub(super) has_account: bool,
    /// What the store has of an account's components.
    pub(super) saved: Vec<Component>,
    pub(super) itinerary: Itinerary,
    /// It follows a transfer, so a refusal sends it back.
    pub(super) is_heading_home: bool,
    /// By name: when each will have refilled, on the harness's clock.
    pub(super) throttles: Vec<(String, u64)>,
    pub(super) view: Option<View>,
    pub(super) epoch: u32,
    pub(super) last_request_id: u32,
    pub(super) last_sequence: u64,
    pub(super) replies: HashMap<u32, Result<Option<Typed>, Error>>,
    /// Of a join or a leave.
    pub(super) refusal: Option<Error>,
    pub(super) kicked_for: Option<String>,
    pub(super) left: Option<Left>,
    /// In which zone, and until when.
    pub(super) reservation: Option<(usize, u64)>,
    pub(super) events: Vec<Event>,
    pub(super) corrections: Vec<Correction>,
    pub(super) last_update: Option<Update>,
    pub(super) traffic: Traffic,
    pub(super) is_blindfolded: bool,
}

impl Client {
    pub(super) fn receive(&mut self, link: LinkId, bytes: &[u8]) {
        if self.link != Some(link) {
            return;
        }
        (self.traffic.messages, self.traffic.bytes) =
            (self.traffic.messages + 1, self.traffic.bytes + bytes.len() as u64);
        if self.is_blindfolded && bytes.first() == Some(&UPDATE_KEY) {
            return;
        }
        let ServerMessage { request_id, body } = ServerMessage::decode(bytes).expect("the zone writes valid protobuf");
        let reply = match body.expect("every message has a body") {
            Body::Update(update) => return self.apply(update),
            Body::Joined(joined) => {
                (self.view, self.epoch) = (Some(View::new(&joined)), joined.epoch);
                Ok(None)
            }
            Body::Correction(correction) => {
                self.view.as_mut().expect("a correction follows Joined").correct(correction.pose.unwrap_or_default());
                self.epoch = correction.epoch;
                self.corrections.push(correction);
                Ok(None)
            }
            Body::Done(done) => Ok(done.result),
            Body::Error(error) => Err(error),
            other => panic!("a zone does not send {other:?}"),
        };
        assert!(request_id == 0 || self.replies.insert(request_id, reply).is_none(), "a request was answered twice");
    }

    fn apply(&mut self, update: Update) {
        let view = self.view.as_mut().expect("an update follows Joined");
        view.apply(&update, |_, _| {}).unwrap_or_else(|breach| panic!("{}: {breach}", self.name));
        for event in &update.events {
            assert!(event.sequence > self.last_sequence, "{} got an event twice or out of order", self.name);
            self.last_sequence = event.sequence;
        }
        self.events.extend_from_slice(&update.events);
        self.last_update = Some(update);
    }
}
