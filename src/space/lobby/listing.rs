//! Pages of the room list.

use prost::Message;

use super::{Door, GameVersion, Lobby};
use crate::protocol::{ListRooms, RoomList};

const USUAL_PAGE: usize = 50;
const LARGEST_PAGE: usize = 100;

impl Lobby {
    /// A page ends early once it has `most_bytes`.
    pub(in crate::space) fn list(&self, filter: &ListRooms, version: GameVersion, most_bytes: usize) -> RoomList {
        let title = filter.title_contains.to_lowercase();
        let matches = |door: &Door| {
            !door.info.hidden
                && door.game_version == Some(version)
                && (filter.template.is_empty() || filter.template == door.info.template)
                && (filter.map.is_empty() || filter.map == door.info.map)
                && !(filter.only_joinable && (door.free_seats() == 0 || door.is_shut_for_play()))
                && !(filter.only_without_password && door.has_password())
                && door.lowercase_title.contains(&title)
        };
        let limit = if filter.limit == 0 { USUAL_PAGE } else { LARGEST_PAGE.min(filter.limit as usize) };
        let (mut list, mut last, mut bytes) = (RoomList::default(), 0, 0);
        for (&key, door) in self.doors.iter().filter(|(_, door)| matches(door)) {
            list.total += 1;
            if key > filter.after && list.rooms.len() < limit && bytes <= most_bytes {
                list.rooms.push(door.listing());
                (last, bytes) = (key, bytes + door.info.encoded_len());
            } else if key > filter.after {
                list.next = last;
            }
        }
        list
    }
}
