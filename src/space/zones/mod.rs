//! The zones that exist, and the templates for more.

mod runs;

use std::{
    collections::{BTreeSet, HashMap, HashSet, VecDeque},
    sync::Arc,
};

use sightgrid_support::{ThrottledLog, clock};
use sightgrid_zone as zone;
use sightgrid_zone::{Action, Blueprint, Component, Input, PlayerKey, Settings};

use super::{Surroundings, ZonePort, scheduler::Scheduler};
use crate::{
    metrics::{Metrics, ZoneMetrics},
    protocol::ZoneInfo,
};

/// Leaves blocks for the lasting zones.
pub(crate) const MAX_ROOMS: u32 = 60_000;

/// A thread that is stuck cannot be stopped and may be using a core, so a lasting zone gets only so many, and
/// its instances as many between them.
const MAX_STUCK_THREADS: usize = 3;

/// Never reused.
pub(super) type ZoneKey = u64;

/// A zone's place in the configuration.
pub(super) type TemplateKey = usize;

/// One life of a zone, from a start to a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Run {
    pub(super) zone: ZoneKey,
    /// Counted over all zones.
    serial: u64,
}

struct Template {
    blueprint: Blueprint,
    running: BTreeSet<ZoneKey>,
    /// Counted apart, so that rooms that hang do not close the lasting zone.
    stuck_in_lasting: Vec<Run>,
    stuck_in_instances: Vec<Run>,
    overflowing: ThrottledLog,
    metrics: ZoneMetrics,
}

struct Running {
    template: TemplateKey,
    run: Run,
    port: Arc<ZonePort>,
    /// Those whose `Detach` it has yet to confirm, in order.
    detaching: VecDeque<PlayerKey>,
}

pub(super) struct Zones {
    templates: Vec<Template>,
    zones: HashMap<ZoneKey, Running>,
    key_of: HashMap<String, ZoneKey>,
    id_blocks: HashSet<u64>,
    next_key: ZoneKey,
    runs: u64,
    instances: usize,
    scheduler: Scheduler,
    around: Arc<Surroundings>,
}

impl Zones {
    pub(super) fn new(
        blueprints: Vec<Blueprint>,
        scheduler: Scheduler,
        around: Arc<Surroundings>,
        metrics: &Metrics,
    ) -> Self {
        let template = |blueprint: Blueprint| {
            let metrics = metrics.zone(&blueprint.settings.info.name);
            let (running, stuck_in_lasting, stuck_in_instances, overflowing) = Default::default();
            Template { blueprint, running, stuck_in_lasting, stuck_in_instances, overflowing, metrics }
        };
        let (templates, (zones, key_of, id_blocks)) =
            (blueprints.into_iter().map(template).collect(), Default::default());
        Self { templates, zones, key_of, id_blocks, next_key: 0, runs: 0, instances: 0, scheduler, around }
    }

    /// Where new players start.
    pub(super) fn first(&self) -> &ZoneInfo {
        let mut all = self.templates.iter().map(|template| &template.blueprint.settings);
        &all.find(|settings| settings.hosting.lasting).expect("a configuration has a lasting zone").info
    }

    pub(super) fn is_any_vacating(&self) -> bool {
        self.zones.keys().any(|&key| !self.is_instance(key) && !self.exists(key))
    }

    pub(super) fn find(&self, id: &str) -> Option<ZoneKey> {
        self.key_of.get(id).copied()
    }

    /// By name, or without one the first that clients may create.
    pub(super) fn find_template(&self, name: &str) -> Option<TemplateKey> {
        let mut all = self.templates.iter().map(|template| &template.blueprint.settings);
        all.position(|settings| settings.info.name == name || (name.is_empty() && settings.hosting.rooms))
    }

    pub(super) fn template(&self, template: TemplateKey) -> &Settings {
        &self.templates[template].blueprint.settings
    }

    pub(super) fn template_of(&self, key: ZoneKey) -> TemplateKey {
        self.zones[&key].template
    }

    pub(super) fn info(&self, key: ZoneKey) -> &ZoneInfo {
        &self.zones[&key].port.info
    }

    /// One zone's, or in no order, those of all that can be joined.
    pub(super) fn ports(&self, only: Option<&str>) -> Vec<Arc<ZonePort>> {
        let port = |key| self.zones[key].port.clone();
        match only {
            Some(id) => self.key_of.get(id).map(port).into_iter().collect(),
            None => self.key_of.values().map(port).collect(),
        }
    }

    pub(super) fn is_guarded(&self, key: ZoneKey) -> bool {
        !self.is_instance(key) && self.template(self.template_of(key)).is_guarded()
    }

    /// Whether it can still be joined.
    pub(super) fn exists(&self, key: ZoneKey) -> bool {
        self.zones.get(&key).is_some_and(|zone| self.templates[zone.template].running.contains(&key))
    }

    pub(super) fn is_instance(&self, key: ZoneKey) -> bool {
        self.info(key).is_instance()
    }

    pub(super) fn len(&self) -> usize {
        self.key_of.len()
    }

    /// Those that are closing count too.
    pub(super) fn instances(&self) -> usize {
        self.instances
    }

    pub(super) fn is_current(&self, run: Run) -> bool {
        self.zones.get(&run.zone).is_some_and(|zone| zone.run == run)
    }

    /// Of a lasting zone, which is then closed.
    pub(super) fn keeps_hanging(&self, key: ZoneKey) -> bool {
        !self.is_instance(key) && self.templates[self.zones[&key].template].stuck_in_lasting.len() >= MAX_STUCK_THREADS
    }

    pub(super) fn instances_keep_hanging(&self, template: TemplateKey) -> bool {
        self.templates[template].stuck_in_instances.len() >= MAX_STUCK_THREADS
    }

    pub(super) fn tell(&self, key: ZoneKey, player: PlayerKey, request_id: u32, action: Action) {
        let port = &self.zones[&key].port;
        port.submit([Input::Player { player, request_id, at_ms: port.time_ms(clock::now()), action }]);
    }

    pub(super) fn detach(&mut self, key: ZoneKey, player: PlayerKey) {
        self.detaching(key).push_back(player);
        self.tell(key, player, 0, Action::Detach);
    }

    pub(super) fn detaching(&mut self, key: ZoneKey) -> &mut VecDeque<PlayerKey> {
        &mut self.zones.get_mut(&key).expect("a zone is removed after its players").detaching
    }

    /// Does nothing if that run is over.
    pub(super) fn submit_to_run(&self, run: Run, input: Input) {
        if self.is_current(run) {
            self.zones[&run.zone].port.submit([input]);
        }
    }

    /// What a lasting zone starts with, should it have to again.
    pub(super) fn keep(&mut self, key: ZoneKey, saved: Vec<Component>) {
        self.templates[self.zones[&key].template].blueprint.saved = saved;
    }

    /// To one zone, or to all.
    pub(super) fn deliver(&mut self, to: Option<&str>, post: &zone::Post) {
        let Some(only) = to.map_or(Some(None), |id| self.find(id).map(Some)) else { return };
        let (keys, from) = (only.map_or(0..=ZoneKey::MAX, |key| key..=key), &post.from);
        for template in &mut self.templates {
            let takes_it = template.blueprint.catalog.takes_post(post.message.r#type);
            for key in template.running.range(keys.clone()).take_while(|_| takes_it || only.is_some()) {
                let (port, throttled_log) = (&self.zones[key].port, &mut template.overflowing);
                let id = &port.info.id;
                if !port.info.is_instance() && template.stuck_in_lasting.len() >= MAX_STUCK_THREADS {
                    throttled_log.warn(format_args!("zone {id:?} is closed, and takes no post from {from:?}"));
                } else if !takes_it {
                    throttled_log.warn(format_args!("zone {id:?} has no on_post for a post from {from:?}"));
                } else if !port.submit_post(post) {
                    throttled_log.warn(format_args!("zone {id:?} is too far behind to take a post from {from:?}"));
                }
            }
        }
    }
}
