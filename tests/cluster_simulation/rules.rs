//! A game in which coins only change hands, so that their total shows any loss or doubling.

use crate::{EntityId, GameMessage, LeaveCause, Refusal, Routes, Rules, Zone, protocol::Field};

/// An account's purse, or a lasting zone's chest.
#[derive(Clone, Copy, PartialEq, prost::Message)]
pub(super) struct Coins {
    #[prost(int32, tag = 1)]
    pub(super) count: i32,
}

#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct Order {
    #[prost(string, tag = 1)]
    pub(super) verb: String,
}

/// A player has this from the tick that sends it through a portal until it arrives.
#[derive(Clone, Copy, PartialEq, prost::Message)]
pub(super) struct Toll {}

macro_rules! game_message {
    ($message:ident, $hash:literal) => {
        impl GameMessage for $message {
            const NAME: &'static str = stringify!($message);
            const TYPE: u32 = $hash;
            const FAMILY: &'static [(u32, &'static str)] = &[(Self::TYPE, Self::NAME)];

            fn allocating_fields() -> &'static [(u32, Field)] {
                &[]
            }
        }
    };
}

game_message!(Coins, 1);
game_message!(Order, 2);
game_message!(Toll, 3);

pub(super) const VERBS: [&str; 9] = ["give", "give", "store", "store", "town", "mine", "port", "book", "kick"];

#[derive(Default)]
pub(super) struct Market;

impl Rules for Market {
    fn routes(routes: &mut Routes<Self>) {
        routes.component::<Coins>().saved();
        routes.component::<Toll>().saved();
        routes.on(Self::obey);
    }

    fn on_join(&mut self, zone: &mut Zone, player: EntityId) {
        zone.remove::<Toll>(player);
    }

    /// What a player pays on its way out must be saved before anything else has the player or the zone.
    fn on_leave(&mut self, zone: &mut Zone, player: EntityId, _: LeaveCause) {
        store_coin(zone, player);
    }
}

impl Market {
    fn obey(&mut self, zone: &mut Zone, from: EntityId, Order { verb }: Order) -> Result<(), Refusal> {
        match verb.as_str() {
            "give" => {
                let to = zone.players().into_iter().find(|&other| other != from && zone.get::<Coins>(other).is_some());
                if let Some(to) = to.filter(|_| zone.get::<Coins>(from).is_some()) {
                    pay(zone, from, -1);
                    pay(zone, to, 1);
                }
            }
            "store" => store_coin(zone, from),
            "kick" => _ = zone.kick(from, "as ordered"),
            "book" => zone.reserve("duel", "party", &[from], move |_: &mut Self, zone, room| {
                if let Ok(room) = room {
                    _ = zone.transfer(from, &room, None);
                }
            }),
            to => {
                zone.transfer(from, to, None)?;
                zone.set(from, Toll {});
            }
        }
        Ok(())
    }
}

/// A guest has no purse, and an instance's chest would not be saved.
fn store_coin(zone: &mut Zone, player: EntityId) {
    if zone.get::<Coins>(player).is_some() && zone.room().is_none() {
        pay(zone, player, -1);
        let chest = zone.get_from_zone::<Coins>().unwrap_or_default();
        zone.set_on_zone(Coins { count: chest.count + 1 });
    }
}

fn pay(zone: &mut Zone, player: EntityId, coins: i32) {
    let purse = zone.get::<Coins>(player).unwrap();
    zone.set(player, Coins { count: purse.count + coins });
}
