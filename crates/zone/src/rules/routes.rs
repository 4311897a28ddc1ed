//! How a game declares its messages.

use std::{
    any::{Any, type_name},
    marker::PhantomData,
    sync::Arc,
};

use sightgrid_protocol::{GameMessage, Outcome, Typed};

use super::{
    Catalog, Refusal, Rules,
    catalog::{Handler, Policy},
};
use crate::{EntityId, Scope, Zone};

/// These are a game's declarations, made in [`Rules::routes`]. Clients may do nothing that is not declared here, but
/// move.
pub struct Routes<R> {
    pub(super) catalog: Catalog,
    pub(super) rules: PhantomData<fn(R)>,
}

/// A reply is the right to answer one request, with [`Zone::reply`] or [`Zone::refuse`]. If it is dropped, or after 30
/// seconds, the client gets `UNAVAILABLE` with `may_have_acted` instead.
#[derive(Debug)]
#[must_use = "give it to Zone::reply or Zone::refuse"]
pub struct Reply {
    pub(crate) player: EntityId,
    pub(crate) serial: u64,
    /// The zone notices by this that the reply was dropped.
    pub(crate) token: Arc<()>,
}

impl<R: Rules> Routes<R> {
    /// Handles the messages of type `M` that clients emit to the rules. The handler is given the sender.
    ///
    /// Its answer follows the update that shows what it changed.
    pub fn on<M: GameMessage, T: Outcome>(
        &mut self,
        handler: impl Fn(&mut R, &mut Zone, EntityId, M) -> Result<T, Refusal> + Send + Sync + 'static,
    ) {
        self.route(false, move |rules, zone, from, message, reply| {
            let outcome = handler(rules, zone, from, message);
            zone.reply(reply, outcome);
        });
    }

    /// Does as [`on`](Self::on), for a handler that answers later: from a timer, a job, or another message. A player
    /// with 64 requests unanswered gets `UNAVAILABLE` for the next.
    pub fn on_deferred<M: GameMessage>(
        &mut self,
        handler: impl Fn(&mut R, &mut Zone, EntityId, M, Reply) + Send + Sync + 'static,
    ) {
        self.route(true, handler);
    }

    /// Handles the messages of type `M` that zones [`post`](Zone::post). The handler is given the sending zone's id.
    pub fn on_post<M: GameMessage>(&mut self, handler: impl Fn(&mut R, &mut Zone, &str, M) + Send + Sync + 'static) {
        self.catalog.add_post_handler::<M>(Box::new(move |rules, zone, post| {
            match M::decode(&*post.message.payload) {
                Ok(message) => handler(downcast(rules), zone, &post.from, message),
                Err(error) => log::error!("zone {:?} posted a {} that does not decode: {error}", post.from, M::NAME),
            }
        }));
    }

    /// Declares a component. One that no rules of the server declare is sent to everyone who has its entity in sight,
    /// is not saved, and is set only by the rules. One that only other rules declare is as secret and as saved as
    /// there.
    pub fn component<M: GameMessage>(&mut self) -> ComponentOptions<'_> {
        ComponentOptions(&mut self.catalog.declare_component::<M>().policy)
    }

    /// Says how to read a [`saved`](ComponentOptions::saved) component whose bytes no longer decode as an `M`, as
    /// after a field has changed its type. It runs before any hook sees the player or the zone, and in all the zones
    /// of the server.
    ///
    /// Without a migration, or if it returns `None`, the bytes are kept as they are: such a player's `Join` is refused,
    /// and such a zone stays closed.
    pub fn migrate<M: GameMessage>(&mut self, migration: impl Fn(&[u8]) -> Option<M> + Send + Sync + 'static) {
        self.catalog.add_migration::<M>(Arc::new(move |old| migration(old).map(|new| new.encode_to_vec())));
    }

    /// Lets clients emit messages of type `M` to each other, unseen by the rules and within the relay budgets.
    pub fn relay<M: GameMessage>(&mut self) {
        self.catalog.declare_relayed::<M>();
    }

    /// Lets events of type `M` be dropped, as a swing or a spark may be. They count against a viewer's `bandwidth`,
    /// nearest first, and a slow reader or a resume is sent none. Those that arrive are in their order with the rest.
    pub fn cosmetic<M: GameMessage>(&mut self) {
        self.catalog.declare_cosmetic::<M>();
    }

    /// Lets clients relay any type, and set it as a saved component, except those from the `.proto` files of
    /// any zone's rules. The bundled `open` rules are this and nothing else.
    pub fn open(&mut self) {
        self.catalog.is_open = true;
    }

    /// Sends whatever clients may relay to everyone in the zone, the sender included, whichever audience it names.
    /// All then hear the same in one order, as lockstep needs.
    pub fn relay_to_all(&mut self) {
        self.catalog.relays_to_all = true;
    }

    fn route<M: GameMessage>(
        &mut self,
        is_deferred: bool,
        handler: impl Fn(&mut R, &mut Zone, EntityId, M, Reply) + Send + Sync + 'static,
    ) {
        let call = move |rules: &mut dyn Rules, zone: &mut Zone, message: &Typed, reply: Reply| match message.unpack() {
            Ok(message) => handler(downcast(rules), zone, reply.player, message, reply),
            Err(error) => zone.refuse(reply, Refusal::Invalid(error.to_string())),
        };
        self.catalog.add_handler::<M>(Handler { call: Box::new(call), is_deferred });
    }
}

/// These options say more about a component, from [`Routes::component`].
pub struct ComponentOptions<'a>(&'a mut Policy);

impl ComponentOptions<'_> {
    /// It is sent only to the player that has it: an inventory, a hand of cards.
    pub fn for_owner(self) -> Self {
        self.0.scope = Scope::Owner;
        self
    }

    /// It is sent to nobody.
    pub fn for_server(self) -> Self {
        self.0.scope = Scope::Server;
        self
    }

    /// A player keeps it from zone to zone and, with an account, from login to login. (A transfer carries every
    /// component.) On the zone itself, it is there again at the next `on_start`.
    pub fn saved(self) -> Self {
        self.0.saved = true;
        self
    }

    /// A client may set it on its own player, to any value that decodes.
    pub fn set_by_client(self) -> Self {
        self.0.set_by_client = true;
        self
    }
}

pub fn downcast<R: Rules>(rules: &mut dyn Rules) -> &mut R {
    let (rules, name): (&mut dyn Any, _) = (rules, type_name::<R>());
    rules.downcast_mut().unwrap_or_else(|| panic!("a callback takes {name}, which are not this zone's rules"))
}
