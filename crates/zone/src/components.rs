//! The components of one entity, or of the zone. They are kept encoded, as they travel and are carried.

use sightgrid_protocol::Typed;

/// Clients can make up any number of types, so only this many of their removals are remembered.
const REMOVALS_KEPT: usize = 64;

/// Who is sent a component.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    #[default]
    Everyone,
    Owner,
    Server,
}

/// It keeps its scope wherever it is carried, so a secret stays one in a zone whose rules do not know it.
#[derive(Clone, Debug, PartialEq)]
pub struct Component {
    pub value: Typed,
    pub scope: Scope,
    pub saved: bool,
    pub set_by_client: bool,
}

/// The values of an entity's `news` counter after `seen`, up to `current`. It is safe across the counter's wrap.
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
    stamp: u32,
}

/// Oldest change first.
#[derive(Default)]
pub(crate) struct Components {
    records: Vec<Record>,
    /// The stamp of the latest removal that is no longer remembered.
    forgotten: Option<u32>,
}

impl Components {
    pub(crate) fn all(&self) -> impl Iterator<Item = &Component> {
        self.records.iter().filter(|record| !record.removed).map(|record| &record.component)
    }

    pub(crate) fn get(&self, kind: u32) -> Option<&Component> {
        self.all().find(|component| component.value.r#type == kind)
    }

    /// Those that `reader` may know: `Everyone` for a stranger, `Owner` for the owner.
    pub(crate) fn shown_to(&self, reader: Scope) -> impl Iterator<Item = &Typed> {
        self.all().filter(move |component| component.scope <= reader).map(|component| &component.value)
    }

    pub(crate) fn changes(&self, reader: Scope, unseen: Unseen) -> impl Iterator<Item = &Record> {
        self.records.iter().filter(move |record| record.component.scope <= reader && unseen.covers(record.stamp))
    }

    /// Whether `changes` would miss a removal.
    pub(crate) fn has_forgotten(&self, unseen: Unseen) -> bool {
        self.forgotten.is_some_and(|stamp| unseen.covers(stamp))
    }

    /// The stamp of the removal that the next one would push out.
    pub(crate) fn next_to_forget(&self) -> Option<u32> {
        let removals = || self.records.iter().filter(|record| record.removed && record.component.set_by_client);
        removals().next().filter(|_| removals().count() >= REMOVALS_KEPT).map(|record| record.stamp)
    }

    /// Returns the scope of what changed, if anything did.
    pub(crate) fn set(&mut self, component: Component, stamp: u32) -> Option<Scope> {
        let (kind, scope) = (component.value.r#type, component.scope);
        if self.get(kind) == Some(&component) {
            return None;
        }
        self.records.retain(|record| record.component.value.r#type != kind);
        self.records.push(Record { component, removed: false, stamp });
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
        self.records.push(Record { component, removed: true, stamp });
        Some(scope)
    }
}
