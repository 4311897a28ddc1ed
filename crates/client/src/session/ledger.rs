//! The requests that a new connection may have to send again.

use std::collections::VecDeque;

use prost::Message;
use sightgrid_protocol::{ClientMessage, client_message::Body};

use super::MAX_UNSENT;
use crate::Error;

const MAX_REQUESTS: usize = 4096;

/// Unanswered requests, and what was queued during a resume, oldest first.
#[derive(Default)]
pub(super) struct Ledger {
    messages: VecDeque<ClientMessage>,
    bytes: usize,
    /// How many of the oldest have been written, and so may have taken effect.
    sent: usize,
}

impl Ledger {
    pub fn keep(&mut self, message: ClientMessage, is_sent: bool) -> Result<(), Error> {
        let bytes = self.bytes + message.encoded_len();
        if bytes > MAX_UNSENT || self.messages.len() == MAX_REQUESTS {
            return Err(Error::Backlog);
        }
        self.bytes = bytes;
        self.messages.push_back(message);
        self.sent += usize::from(is_sent);
        Ok(())
    }

    pub fn forget(&mut self, request_id: u32) {
        if let Some(index) = self.messages.iter().position(|message| message.request_id == request_id) {
            self.bytes -= self.messages.remove(index).map_or(0, |message| message.encoded_len());
            self.sent -= usize::from(index < self.sent);
        }
    }

    /// Notes that none of them has taken effect.
    pub fn unsend(&mut self) {
        self.sent = 0;
    }

    /// The request with this id, if it is a `Join`.
    pub fn join(&self, request_id: u32) -> Option<&ClientMessage> {
        self.messages.iter().find(|message| request_id != 0 && message.request_id == request_id && is_join(message))
    }

    pub fn has_join(&self) -> bool {
        self.messages.iter().any(is_join)
    }

    pub fn has_logout(&self) -> bool {
        self.messages.iter().any(|message| matches!(message.body, Some(Body::Logout(_))))
    }

    /// Takes out the requests that took effect, and whose replies will never come. Without a `last_request_id`, any
    /// that was sent may have.
    pub fn take_lost(&mut self, last_request_id: Option<u32>) -> Vec<ClientMessage> {
        let sent = self.messages.iter().take(std::mem::take(&mut self.sent));
        // Ids wrap.
        let took_effect = |message: &ClientMessage| {
            last_request_id.is_none_or(|last| last.wrapping_sub(message.request_id).cast_signed() >= 0)
        };
        let last_leave = sent.clone().rposition(|message| is_leave(message) && took_effect(message));
        let is_lost = |(index, message): &(usize, &ClientMessage)| match message.body {
            // Asking these again does no harm.
            Some(Body::Ping(_) | Body::ListRooms(_) | Body::Logout(_)) => false,
            // The new connection needs a Join of its own, and gets the same entity from it.
            Some(Body::Join(_)) => Some(*index) < last_leave,
            _ => took_effect(message),
        };
        let lost: Vec<_> = sent.enumerate().filter(is_lost).map(|(_, it)| it.clone()).collect();
        lost.iter().for_each(|message| self.forget(message.request_id));
        lost
    }

    /// Takes out the requests that only a zone can answer, and returns their ids.
    pub fn take_zone_requests(&mut self) -> Vec<u32> {
        let is_for_zone = |message: &&ClientMessage| {
            use Body::*;
            let lobby = matches!(message.body, Some(CreateRoom(_) | ListRooms(_) | QuickMatch(_) | CancelMatch(_)));
            !lobby && !matches!(message.body, Some(Login(_) | Join(_) | Ping(_) | Logout(_))) && message.request_id != 0
        };
        let ids: Vec<_> = self.messages.iter().filter(is_for_zone).map(|message| message.request_id).collect();
        ids.iter().for_each(|&id| self.forget(id));
        ids
    }

    /// All that is to be sent now. Those with an id stay until they are answered.
    pub fn replay(&mut self) -> VecDeque<ClientMessage> {
        let all = self.messages.clone();
        self.messages.retain(|message| message.request_id != 0);
        self.bytes = self.messages.iter().map(Message::encoded_len).sum();
        self.sent = self.messages.len();
        all
    }
}

fn is_join(message: &ClientMessage) -> bool {
    matches!(message.body, Some(Body::Join(_)))
}

pub(super) fn is_leave(message: &ClientMessage) -> bool {
    matches!(message.body, Some(Body::Leave(_)))
}
