//! The nodes and their leases, as PostgreSQL last had them, and what every node concludes from that alike.

use std::{collections::BTreeMap, sync::Arc};

use super::wire::{Card, Offer};
use crate::store::Life;

#[derive(Clone, PartialEq)]
pub(crate) struct Node {
    pub(crate) card: Arc<Card>,
    pub(crate) is_draining: bool,
    /// It has missed some beats. It keeps what it has, but is sent nothing more.
    pub(crate) is_quiet: bool,
}

impl Node {
    pub(crate) fn offer(&self, name: &str) -> Option<&Offer> {
        self.card.offers.iter().find(|offer| offer.name() == name)
    }

    pub(crate) fn takes_work(&self) -> bool {
        !self.is_draining && !self.is_quiet
    }

    pub(crate) fn address(&self, is_websocket: bool) -> Option<&str> {
        Some(if is_websocket { &self.card.web[..] } else { &self.card.tcp }).filter(|url| !url.is_empty())
    }
}

impl Offer {
    pub(crate) fn name(&self) -> &str {
        self.zone.as_ref().map_or("", |zone| &zone.name)
    }
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct View {
    /// Oldest first.
    pub(crate) nodes: BTreeMap<Life, Node>,
    /// By zone.
    pub(crate) leases: BTreeMap<String, Life>,
}

impl View {
    /// A life that is newer than all that are known may only just have begun.
    pub(crate) fn has_ended(&self, life: Life) -> bool {
        !self.nodes.contains_key(&life) && self.nodes.last_key_value().is_some_and(|(&newest, _)| life < newest)
    }

    /// Clients are told of a zone by one node and join it on another, so their files should agree.
    pub(super) fn warn_of_differences(&self, earlier: &Self, own: &Card) {
        for (_, node) in self.nodes.iter().filter(|(life, _)| !earlier.nodes.contains_key(life)) {
            let differs = |offer: &&Offer| node.offer(offer.name()).is_some_and(|theirs| theirs.zone != offer.zone);
            for zone in own.offers.iter().filter(differs).map(Offer::name) {
                log::warn!("node {:?} has other settings for zone {zone:?} than this one", node.card.name);
            }
        }
    }

    pub(crate) fn zones_of(&self, life: Life) -> impl Iterator<Item = &str> {
        self.leases.iter().filter(move |(_, holder)| **holder == life).map(|(zone, _)| zone.as_str())
    }

    /// Who is to take the lasting zone if it is free.
    pub(crate) fn heir(&self, zone: &str) -> Option<(Life, &Offer)> {
        let willing = self.nodes.iter().filter(|(_, node)| node.takes_work());
        let offers = willing.filter_map(|(&life, node)| Some((life, node.offer(zone).filter(|offer| offer.lasting)?)));
        offers.min_by_key(|&(life, offer)| (offer.standby, self.zones_of(life).count()))
    }

    /// Whether the holder is to give the zone up. Its players notice that, so an even load is no reason.
    pub(crate) fn has_better_host(&self, zone: &str, holder: Life) -> bool {
        let (Some(node), Some((_, offer))) = (self.nodes.get(&holder), self.heir(zone)) else { return false };
        node.is_draining || (!offer.standby && node.offer(zone).is_some_and(|own| own.standby))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::ZoneInfo;

    /// Each node offers the cave, some only on standby.
    fn view(standby: &[bool]) -> View {
        let node = |&standby: &bool| {
            let zone = Some(ZoneInfo { name: "cave".into(), ..ZoneInfo::default() });
            let offers = vec![Offer { zone, lasting: true, standby, ..Offer::default() }];
            Node { card: Arc::new(Card { offers, ..Card::default() }), is_draining: false, is_quiet: false }
        };
        View { nodes: (1..).zip(standby.iter().map(node)).collect(), leases: BTreeMap::new() }
    }

    #[test]
    fn a_free_zone_goes_to_a_willing_node_that_is_not_on_standby_and_has_the_fewest() {
        let mut view = view(&[true, false, false]);
        let heir = |view: &View| view.heir("cave").map(|(life, _)| life);
        assert_eq!(heir(&view), Some(2));
        view.leases.insert("meadow".into(), 2);
        assert_eq!(heir(&view), Some(3));
        view.nodes.get_mut(&3).unwrap().is_quiet = true;
        view.nodes.get_mut(&2).unwrap().is_draining = true;
        assert_eq!(heir(&view), Some(1));
        assert!(view.heir("meadow").is_none());
    }

    #[test]
    fn a_zone_is_given_up_only_by_a_node_that_drains_or_stands_in() {
        let mut view = view(&[true, false, false]);
        assert_eq!([1, 2, 3].map(|holder| view.has_better_host("cave", holder)), [true, false, false]);
        view.nodes.retain(|&life, _| life != 3);
        view.nodes.get_mut(&2).unwrap().is_draining = true;
        assert_eq!([1, 2].map(|holder| view.has_better_host("cave", holder)), [false, true]);
        view.nodes.remove(&1);
        assert!(!view.has_better_host("cave", 2));
        assert_eq!([1, 2, 4].map(|life| view.has_ended(life)), [true, false, false]);
    }
}
