//! Starting zones, and every way in which one ends.

use std::{
    collections::{HashSet, VecDeque},
    time::{Duration, Instant},
};

use sightgrid_support::clock;
use sightgrid_zone::{Atlas, Blueprint, Component, Input, RoomSpec};

use super::{MAX_STUCK_THREADS, Run, Running, TemplateKey, ZoneKey, Zones};
use crate::space::host::Host;

/// Each run of a zone numbers its entities from a block of its own, so that ids are unique across zones.
const ID_BLOCK_BITS: u32 = 37;

const ID_BLOCKS: u64 = 1 << (53 - ID_BLOCK_BITS);

/// Keeps rules that fail at once, and clients that join again at once, from spinning.
const RESTART_DELAY: Duration = Duration::from_millis(500);

impl Zones {
    /// For a server that is no node, and so needs no leases.
    pub(in crate::space) fn open_all(&mut self) {
        for template in 0..self.templates.len() {
            if self.template(template).hosting.lasting {
                self.add(template, self.templates[template].blueprint.clone());
            }
        }
    }

    /// Starts a lasting zone from what it had saved.
    pub(in crate::space) fn open(&mut self, name: &str, saved: Vec<Component>) {
        if let Some(template) = self.find_template(name) {
            self.templates[template].blueprint.saved = saved;
            self.add(template, self.templates[template].blueprint.clone());
        }
    }

    pub(in crate::space) fn add_instance(&mut self, template: TemplateKey, spec: RoomSpec) -> ZoneKey {
        let blueprint = &self.templates[template].blueprint;
        let mut ids = std::iter::repeat_with(|| Atlas::instance_id(&blueprint.settings.info.name, rand::random()));
        let id = ids.find(|id| !self.key_of.contains_key(id)).expect("the ids never run out");
        let instance = blueprint.instance(id, spec);
        self.instances += 1;
        self.add(template, instance)
    }

    /// Moves on to blocks that other nodes are unlikely to be using, so that a zone that moves gets new entity ids.
    pub(in crate::space) fn skip_id_blocks(&mut self) {
        self.runs += rand::random_range(0..ID_BLOCKS);
    }

    /// Asks an instance for its last tick. Nothing finds it from now on.
    pub(in crate::space) fn end(&mut self, key: ZoneKey) {
        self.unlist(key);
        self.zones[&key].port.submit([Input::End]);
    }

    /// Asks a lasting zone to send its players on and close. Nothing finds it from now on.
    pub(in crate::space) fn vacate(&mut self, key: ZoneKey) {
        self.unlist(key);
        self.zones[&key].port.submit([Input::Vacate]);
    }

    /// Has each zone send its players away, and returns those asked.
    pub(in crate::space) fn prepare_to_stop(&self) -> HashSet<ZoneKey> {
        let open = self.zones.iter().filter(|&(&key, _)| !self.keeps_hanging(key));
        open.inspect(|(_, zone)| zone.port.submit([Input::PrepareToStop])).map(|(&key, _)| key).collect()
    }

    /// Asks a zone that is ready to stop for its last tick.
    pub(in crate::space) fn stop(&self, key: ZoneKey) {
        self.zones[&key].port.submit([Input::Stop]);
    }

    /// Stops every zone without another tick.
    pub(in crate::space) fn drop_all(&mut self) {
        for key in self.zones.keys().copied().collect::<Vec<_>>() {
            self.zones[&key].port.retire();
            self.zones[&key].port.submit([]);
            self.remove(key);
        }
    }

    /// Forgets a zone that has closed.
    pub(in crate::space) fn remove(&mut self, key: ZoneKey) {
        self.instances -= usize::from(self.is_instance(key));
        self.unlist(key);
        self.zones.remove(&key).map(|zone| self.id_blocks.remove(&(zone.run.serial % ID_BLOCKS)));
    }

    /// Nothing that the run still says counts. A lasting zone's new run starts with its first input, so rules that
    /// fail in `on_start` do not loop.
    pub(in crate::space) fn fail(&mut self, key: ZoneKey, is_stuck: bool) {
        let Running { template, run, ref port, .. } = self.zones[&key];
        port.retire();
        let (is_instance, failed) = (self.is_instance(key), &mut self.templates[template]);
        failed.metrics.failures.inc();
        let stuck = if is_instance { &mut failed.stuck_in_instances } else { &mut failed.stuck_in_lasting };
        if is_stuck && stuck.len() < MAX_STUCK_THREADS {
            // A tick that was only slow has given its thread back.
            stuck.retain(|&earlier| self.scheduler.is_ticking(earlier));
            stuck.push(run);
            if stuck.len() == MAX_STUCK_THREADS {
                let name = &failed.blueprint.settings.info.name;
                let fate = if is_instance { "opens no more rooms" } else { "is closed" };
                log::error!("zone {name:?} has {MAX_STUCK_THREADS} hung ticks, and {fate} until the server restarts");
            }
        }
        if !is_instance && self.exists(key) {
            self.id_blocks.remove(&(run.serial % ID_BLOCKS));
            self.start(key, template, self.templates[template].blueprint.clone(), clock::now() + RESTART_DELAY);
        }
    }

    fn add(&mut self, template: TemplateKey, blueprint: Blueprint) -> ZoneKey {
        let key = self.next_key;
        self.next_key += 1;
        self.key_of.insert(blueprint.settings.info.id.clone(), key);
        self.templates[template].running.insert(key);
        self.start(key, template, blueprint, clock::now());
        self.zones[&key].port.submit([]);
        key
    }

    fn unlist(&mut self, key: ZoneKey) {
        let zone = &self.zones[&key];
        if self.templates[zone.template].running.remove(&key) {
            self.key_of.remove(&zone.port.info.id);
        }
    }

    fn start(&mut self, zone: ZoneKey, template: TemplateKey, blueprint: Blueprint, not_before: Instant) {
        let is_free = |serial: &u64| !self.id_blocks.contains(&(serial % ID_BLOCKS));
        let serial = (self.runs..self.runs + ID_BLOCKS).find(is_free).unwrap_or(self.runs);
        self.id_blocks.insert(serial % ID_BLOCKS);
        self.runs = serial + 1;
        let (run, metrics) = (Run { zone, serial }, self.templates[template].metrics.clone());
        let first_id = ((serial % ID_BLOCKS) << ID_BLOCK_BITS) + 1;
        let host = Host::new(blueprint, run, first_id, self.around.clone(), metrics, self.scheduler.waker(run));
        self.zones.insert(zone, Running { template, run, port: host.port.clone(), detaching: VecDeque::new() });
        self.scheduler.add(run, host, not_before);
    }
}
