//! One store, used by builds of a game whose saved component differs.

use std::marker::PhantomData;

use sightgrid::prost::Message;

use crate::{served::*, support::*};

/// Each is the same message to the store, as if it came from another build's `.proto`.
macro_rules! version {
    ($name:ident { $($fields:tt)* }) => {
        #[derive(Clone, PartialEq, Message)]
        struct $name { $($fields)* }

        impl GameMessage for $name {
            const NAME: &str = "versions.Wallet";
            const TYPE: u32 = 77;
            const FAMILY: &[(u32, &str)] = &[(Self::TYPE, Self::NAME)];

            fn allocating_fields() -> &'static [(u32, sightgrid::__private::Field)] {
                &[]
            }
        }
    };
}

version!(Counted {
    #[prost(uint32, tag = 1)] coins: u32,
    #[prost(message, repeated, tag = 2)] items: Vec<Note>,
});

version!(Spelt {
    #[prost(string, tag = 1)]
    coins: String,
});

version!(Richer {
    #[prost(uint32, tag = 1)] coins: u32,
    #[prost(message, repeated, tag = 2)] items: Vec<Engraved>,
    #[prost(string, tag = 3)] title: String,
});

#[derive(Clone, PartialEq, Message)]
struct Engraved {
    #[prost(uint64, tag = 1)]
    number: u64,
    #[prost(string, tag = 2)]
    text: String,
}

/// Gives a default to whoever has no wallet, as games do, and then changes it.
struct Build<M, const MIGRATES: bool> {
    change: fn(&mut Zone, EntityId),
    wallet: PhantomData<fn(M)>,
}

impl<M: GameMessage, const MIGRATES: bool> Rules for Build<M, MIGRATES> {
    fn routes(routes: &mut Routes<Self>) {
        routes.component::<M>().saved();
        if MIGRATES {
            routes.migrate(|old| Some(Spelt { coins: Counted::decode(old).ok()?.coins.to_string() }));
        }
    }

    fn on_start(&mut self, zone: &mut Zone) {
        zone.set_on_zone(zone.get_from_zone::<M>().unwrap_or_default());
    }

    fn on_join(&mut self, zone: &mut Zone, player: EntityId) {
        zone.set(player, zone.get::<M>(player).unwrap_or_default());
        (self.change)(zone, player);
    }
}

const ZONES: &str = "zone = [{ name = 'town', rules = 'game' }]";

fn build<M: GameMessage, const MIGRATES: bool>(change: fn(&mut Zone, EntityId)) -> Server {
    Server::new().rules("game", move || Build::<M, MIGRATES> { change, wallet: PhantomData })
}

fn world_with_ann(server: Server) -> Served {
    let world = Served::start(server, ZONES);
    enter(&mut world.sign_up("ann"), "");
    world
}

fn wallet_under<M: GameMessage>(world: &mut Served, server: Server) -> M {
    world.restart(server, ZONES);
    component(&enter(&mut world.sign_in("ann").0, "")).unwrap()
}

fn coins(coins: u32) -> Counted {
    Counted { coins, items: Vec::new() }
}

#[test]
fn a_players_component_that_does_not_decode_is_kept_until_a_migration_reads_it() {
    let mut world = world_with_ann(build::<Counted, false>(|zone, ann| _ = zone.set(ann, coins(5000))));
    world.restart(build::<Spelt, false>(|_, _| {}), ZONES);
    let refusal = error(join(&mut world.sign_in("ann").0, ""));
    assert!(refusal.detail.contains("versions.Wallet does not decode"), "{refusal}");
    enter(&mut world.guest("bo"), "");

    assert_eq!(wallet_under::<Counted>(&mut world, build::<Counted, false>(|_, _| {})), coins(5000));
    assert_eq!(wallet_under::<Spelt>(&mut world, build::<Spelt, true>(|_, _| {})).coins, "5000");
    assert_eq!(wallet_under::<Spelt>(&mut world, build::<Spelt, false>(|_, _| {})).coins, "5000");
}

#[test]
fn a_zone_whose_component_does_not_decode_stays_closed_until_a_migration_reads_it() {
    let mut world = world_with_ann(build::<Counted, false>(|zone, _| zone.set_on_zone(coins(700))));
    world.restart(build::<Spelt, false>(|_, _| {}), ZONES);
    let refusal = error(join(&mut world.guest("bo"), ""));
    assert!(refusal.detail.contains(r#"zone "town" is closed: its saved versions.Wallet"#), "{refusal}");

    let pay_out = build::<Spelt, true>(|zone, ann| _ = zone.set(ann, zone.get_from_zone::<Spelt>().unwrap()));
    assert_eq!(wallet_under::<Spelt>(&mut world, pay_out).coins, "700");
}

#[test]
fn rules_that_no_longer_declare_a_component_cannot_overwrite_what_they_cannot_read() {
    struct Forgetful;

    impl Rules for Forgetful {
        fn on_join(&mut self, zone: &mut Zone, player: EntityId) {
            assert!(!zone.set(player, Spelt::default()));
        }
    }

    let mut world = world_with_ann(build::<Counted, false>(|zone, ann| _ = zone.set(ann, coins(5000))));
    assert_eq!(wallet_under::<Counted>(&mut world, Server::new().rules("game", || Forgetful)), coins(5000));
}

#[test]
fn an_older_build_keeps_the_fields_that_it_does_not_know() {
    fn item(number: u64, text: &str) -> Engraved {
        Engraved { number, text: text.into() }
    }
    let mut world = world_with_ann(build::<Richer, false>(|zone, ann| {
        let items = vec![item(1, "sold"), item(2, "kept"), item(3, "changed")];
        zone.set(ann, Richer { coins: 9, items, title: "Duke".into() });
    }));
    let older = build::<Counted, false>(|zone, ann| {
        zone.update(ann, |wallet: &mut Counted| wallet.items.remove(0));
        let mut wallet = zone.get::<Counted>(ann).unwrap();
        wallet.coins = 0;
        wallet.items[1].number = 4;
        zone.set(ann, wallet);
    });
    wallet_under::<Counted>(&mut world, older);
    assert_eq!(
        wallet_under::<Richer>(&mut world, build::<Richer, false>(|_, _| {})),
        Richer { coins: 0, items: vec![item(2, "kept"), item(4, "")], title: "Duke".into() }
    );
}
