//! The components of one entity, or of the zone. They are kept encoded, as they travel and are carried.

use std::sync::OnceLock;

use prost::{Message, encoding};
use sightgrid_protocol::{ComponentChange, Typed, packed::patch};

/// Clients can make up any number of types, so only this many of their removals are remembered.
const MAX_REMOVALS: usize = 64;

/// A scope says who is sent a component. Recordings hash the variants' positions, so their order cannot change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    #[default]
    Everyone,
    Owner,
    Server,
}

/// A component keeps its scope wherever it is carried, so a secret stays one in a zone whose rules do not know it.
#[derive(Clone, Debug, PartialEq)]
pub struct Component {
    pub value: Typed,
    pub scope: Scope,
    pub saved: bool,
    pub set_by_client: bool,
}

/// These are an entity's stamps after `seen`, up to `current`. The test is safe across the counter's wrap.
#[derive(Clone, Copy)]
pub(crate) struct Unseen {
    pub(crate) seen: u32,
    pub(crate) current: u32,
}

impl Unseen {
    pub(crate) fn covers(self, stamp: u32) -> bool {
        stamp.wrapping_sub(self.seen).wrapping_sub(1) < self.current.wrapping_sub(self.seen)
    }
}

pub(crate) struct Record {
    pub(crate) component: Component,
    pub(crate) removed: bool,
    pub(crate) stamp: u32,
    /// This is the stamp and the payload of the value that it has replaced.
    replaced: Option<(u32, Vec<u8>)>,
    /// These are a `ComponentChange` without its slot, whole and as a patch. The first viewer to need one encodes it.
    change: OnceLock<Box<[u8]>>,
    patch: OnceLock<Option<Box<[u8]>>>,
}

impl Record {
    fn new(component: Component, removed: bool, stamp: u32) -> Self {
        Self { component, removed, stamp, replaced: None, change: OnceLock::new(), patch: OnceLock::new() }
    }

    #[inline]
    pub(crate) fn change(&self) -> &[u8] {
        self.change.get_or_init(|| {
            let mut fields = ComponentChange { removed: self.removed, ..Default::default() }.encode_to_vec();
            encoding::message::encode(2, &self.component.value, &mut fields);
            fields.into()
        })
    }

    /// Returns whether a viewer has the value that this one has replaced.
    pub(crate) fn follows(&self, unseen: Unseen) -> bool {
        self.replaced.as_ref().is_some_and(|&(stamp, _)| !unseen.covers(stamp))
    }

    /// Returns the change for a viewer that has the replaced value, if that is shorter.
    pub(crate) fn patch(&self) -> Option<&[u8]> {
        let encode = || {
            let ((_, old), new) = (self.replaced.as_ref()?, &self.component.value);
            let patch = patch::between(old, &new.payload);
            if patch.is_empty() || patch.len() >= new.payload.len() {
                return None;
            }
            let component = Some(Typed { r#type: new.r#type, payload: Vec::new() });
            Some(ComponentChange { component, patch, ..Default::default() }.encode_to_vec().into())
        };
        self.patch.get_or_init(encode).as_deref()
    }

    pub(crate) fn is_clients_removal(&self) -> bool {
        self.removed && self.component.set_by_client
    }
}

/// An entity's components are a list of records, oldest change first. Each has the stamp of the change that made it,
/// and a removal leaves one too. So what a viewer lacks is simply the records whose stamps it has not seen.
#[derive(Default)]
pub(crate) struct Components {
    pub(crate) records: Vec<Record>,
    /// This is the stamp of the latest removal that is no longer remembered.
    pub(crate) forgotten: Option<u32>,
}

impl Components {
    pub(crate) fn all(&self) -> impl Iterator<Item = &Component> {
        self.records.iter().filter(|record| !record.removed).map(|record| &record.component)
    }

    pub(crate) fn get(&self, kind: u32) -> Option<&Component> {
        self.all().find(|component| component.value.r#type == kind)
    }

    /// Yields the components that `reader` may know: it is `Everyone` for a stranger, and `Owner` for the owner.
    pub(crate) fn shown_to(&self, reader: Scope) -> impl Iterator<Item = &Typed> {
        self.all().filter(move |component| component.scope <= reader).map(|component| &component.value)
    }

    /// Yields the positions of the components that have just this scope.
    pub(crate) fn positions_of(&self, scope: Scope) -> impl Iterator<Item = usize> {
        (0..self.records.len()).filter(move |&n| !self.records[n].removed && self.records[n].component.scope == scope)
    }

    /// Yields the records that `reader` may know and has not seen, with their positions.
    pub(crate) fn changes(&self, reader: Scope, unseen: Unseen) -> impl Iterator<Item = (usize, &Record)> {
        self.records.iter().enumerate().filter(move |(_, it)| it.component.scope <= reader && unseen.covers(it.stamp))
    }

    /// Returns whether `changes` would miss a removal.
    pub(crate) fn has_forgotten(&self, unseen: Unseen) -> bool {
        self.forgotten.is_some_and(|stamp| unseen.covers(stamp))
    }

    /// Returns the stamp of the removal that the next one would push out.
    pub(crate) fn next_to_forget(&self) -> Option<u32> {
        let removals = || self.records.iter().filter(|record| record.is_clients_removal());
        removals().next().filter(|_| removals().count() >= MAX_REMOVALS).map(|record| record.stamp)
    }

    /// Returns the scope of what changed, if anything did.
    pub(crate) fn set(&mut self, component: Component, stamp: u32) -> Option<Scope> {
        let (kind, scope) = (component.value.r#type, component.scope);
        if self.get(kind) == Some(&component) {
            return None;
        }
        let old = self.records.extract_if(.., |record| record.component.value.r#type == kind).next();
        let old = old.filter(|old| !old.removed && old.component.scope == scope);
        let replaced = old.map(|old| (old.stamp, old.component.value.payload));
        self.records.push(Record { replaced, ..Record::new(component, false, stamp) });
        Some(scope)
    }

    /// Returns the scope of what was removed, if anything was.
    pub(crate) fn remove(&mut self, kind: u32, stamp: u32) -> Option<Scope> {
        let position =
            self.records.iter().position(|record| !record.removed && record.component.value.r#type == kind)?;
        let mut component = self.records.remove(position).component;
        if let Some(oldest) = self.next_to_forget() {
            self.records.retain(|record| !(record.removed && record.stamp == oldest));
            self.forgotten = Some(oldest);
        }
        component.value.payload = Vec::new();
        let scope = component.scope;
        self.records.push(Record::new(component, true, stamp));
        Some(scope)
    }
}
