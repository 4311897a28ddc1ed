//! Pages of the room list.

use prost::Message;
use sightgrid_cluster::wire::RoomEntry;

use super::{GameVersion, RoomAccess};
use sightgrid_protocol::{ListRooms, RoomInfo, RoomList};

const USUAL_PAGE: usize = 50;
const MAX_PAGE: usize = 100;

/// A room on this node or on another.
pub(super) struct Listed<'a> {
    number: u64,
    info: &'a RoomInfo,
    seats_taken: u32,
    lowercase_title: &'a str,
    game_version: GameVersion,
}

impl<'a> Listed<'a> {
    pub(super) fn of_local(room: &'a RoomAccess) -> Option<Self> {
        let RoomAccess { number, ref info, ref lowercase_title, .. } = *room;
        Some(Self {
            number,
            info,
            seats_taken: room.seats.len() as u32,
            lowercase_title,
            game_version: room.game_version?,
        })
    }

    pub(super) fn of_entry(entry: &'a RoomEntry) -> Option<Self> {
        let (info, game_version) = (entry.info.as_ref()?, GameVersion::from_bytes(&entry.game_version));
        let (number, lowercase_title) = (entry.number, &entry.lowercase_title);
        Some(Self { number, info, seats_taken: info.seats_taken, lowercase_title, game_version })
    }
}

/// A page ends early once it has `max_bytes`.
pub(super) fn list<'a>(
    rooms: impl Iterator<Item = Listed<'a>>,
    filter: &ListRooms,
    version: GameVersion,
    max_bytes: usize,
) -> RoomList {
    let title = filter.title_contains.to_lowercase();
    let matches = |&Listed { info, seats_taken, lowercase_title, game_version, .. }: &Listed<'_>| {
        !info.hidden
            && game_version == version
            && (filter.template.is_empty() || filter.template == info.template)
            && (filter.map.is_empty() || filter.map == info.map)
            && !(filter.only_joinable && (seats_taken >= info.size || (info.playing && !info.join_during_play)))
            && !(filter.only_without_password && info.has_password)
            && lowercase_title.contains(&title)
    };
    let limit = if filter.limit == 0 { USUAL_PAGE } else { MAX_PAGE.min(filter.limit as usize) };
    let (mut list, mut last, mut bytes) = (RoomList::default(), 0, 0);
    let mut later: Vec<_> =
        rooms.filter(matches).inspect(|_| list.total += 1).filter(|room| room.number > filter.after).collect();
    if later.len() > limit {
        later.select_nth_unstable_by_key(limit, |room| room.number);
        later.truncate(limit + 1);
    }
    later.sort_unstable_by_key(|room| room.number);
    for room in later {
        if list.rooms.len() == limit || bytes > max_bytes {
            return RoomList { next: last, ..list };
        }
        list.rooms.push(RoomInfo { seats_taken: room.seats_taken, ..room.info.clone() });
        last = room.number;
        bytes += room.info.encoded_len();
    }
    list
}
