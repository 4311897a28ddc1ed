//! Bots that keep coming and going, beside a few bad clients. Now and then all rest, to have their views checked.

use std::{
    collections::BTreeMap,
    path::Path,
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use sightgrid::games::arena::Tally;
use sightgrid_test_game::{
    cluster::{TIMEOUT, eventually},
    sight::{self, Truth},
};

use crate::{
    Outcome,
    bot::{Bot, Crowd, PREFIX},
    nuisances::{self, Nuisance},
    server::Server,
    trend,
};

/// Each bot reads and acts this often.
const BEAT: Duration = Duration::from_millis(250);
const SAMPLE_EVERY: Duration = Duration::from_secs(2);
const REST_EVERY: Duration = Duration::from_secs(300);
const NUISANCE_PAUSE: Duration = Duration::from_secs(2);
const LASTING_ZONES: u64 = 3;

/// By how much memory and descriptors may differ from one third of the run to the next.
const TOLERANCE: f64 = 0.05;

struct Soak<'a> {
    crowd: Crowd<'a>,
    bots: Vec<Bot>,
    began: Instant,
    resident_mib: Vec<f64>,
    descriptors: Vec<f64>,
}

pub fn run(program: &Path, bots: usize, length: Duration, seed: u64) -> Outcome {
    let server = Server::start(program, include_str!("world.toml"))?;
    let idle_descriptors = server.descriptors()?;
    thread::scope(|scope| {
        let server = &server;
        let pests = nuisances::ALL.map(|nuisance| {
            let (curtain, over) = mpsc::channel();
            (curtain, scope.spawn(move || pester(server, nuisance, &over)))
        });
        Soak::new(server, bots, seed).run(length, || pests.iter().any(|(_, thread)| thread.is_finished()))?;
        pests.into_iter().try_for_each(|(curtain, thread)| {
            drop(curtain);
            thread.join().map_err(|_| "a bad client panicked")?
        })
    })
    .or_else(|error| server.check_log().and(Err(error)))?;
    eventually("every player and room to go", || {
        (server.metric("players") == 0 && server.metric("zone_instances") == LASTING_ZONES).then_some(())
    });
    eventually("every descriptor to be closed", || (server.descriptors().ok()? <= idle_descriptors).then_some(()));
    println!("left behind: no player, room or descriptor. Peak memory: {:.1} MiB", server.peak_mib()?);
    server.stop()
}

fn pester(server: &Server, (name, misbehave, expected): Nuisance, over: &Receiver<()>) -> Outcome {
    let mut times = 0;
    while over.recv_timeout(NUISANCE_PAUSE) == Err(RecvTimeoutError::Timeout) {
        let refusal = misbehave(server).map_err(|error| format!("{name}: {error}"))?;
        if refusal != expected {
            return Err(format!("{name} got {refusal}, not {expected}").into());
        }
        times += 1;
    }
    println!("{name}: {expected}, {times} times");
    Ok(())
}

impl<'a> Soak<'a> {
    fn new(server: &'a Server, bots: usize, seed: u64) -> Self {
        let mut crowd =
            Crowd { server, random: Pcg64Mcg::seed_from_u64(seed), is_resting: false, deeds: BTreeMap::new() };
        let bots = (0..bots).map(|index| Bot::new(index, &mut crowd)).collect();
        Self { crowd, bots, began: Instant::now(), resident_mib: Vec::new(), descriptors: Vec::new() }
    }

    /// It ends early if a bad client has something to report.
    fn run(mut self, length: Duration, has_complaint: impl Fn() -> bool) -> Outcome {
        println!("| minute | resident MiB | descriptors | players | zones | views exact |\n|--:|--:|--:|--:|--:|--:|");
        while self.began.elapsed() < length {
            let until = (self.began.elapsed() + REST_EVERY).min(length);
            while self.began.elapsed() < until {
                if has_complaint() {
                    return Ok(());
                }
                self.beat()?;
            }
            let server = self.crowd.server;
            let (minute, mib) = (self.began.elapsed().as_secs_f64() / 60.0, server.resident_mib()?);
            let (descriptors, players, zones) =
                (server.descriptors()?, server.metric("players"), server.metric("zone_instances"));
            self.rest()?;
            server.check_log()?;
            println!("| {minute:.0} | {mib:.1} | {descriptors} | {players} | {zones} | {} |", self.bots.len());
        }
        self.crowd.deeds.iter().for_each(|(deed, count)| println!("{deed}: {count}"));
        println!("the server used {:.2} of a core", self.crowd.server.cpu()?.div_duration_f64(self.began.elapsed()));
        trend::check_flat("resident MiB", &self.resident_mib, TOLERANCE)?;
        trend::check_flat("descriptors", &self.descriptors, TOLERANCE)
    }

    fn beat(&mut self) -> Outcome {
        let start = Instant::now();
        for bot in &mut self.bots {
            bot.beat(&mut self.crowd).map_err(|error| format!("{}: {error}", bot.name))?;
        }
        if self.began.elapsed() > SAMPLE_EVERY * self.descriptors.len() as u32 {
            self.resident_mib.push(self.crowd.server.resident_mib()?);
            self.descriptors.push(self.crowd.server.descriptors()? as f64);
        }
        thread::sleep(BEAT.saturating_sub(start.elapsed()));
        Ok(())
    }

    /// Waits until all views are exact at once, which takes as long as the grace of those who have gone.
    fn rest(&mut self) -> Outcome {
        let began = Instant::now();
        self.crowd.is_resting = true;
        while let Some(flaw) = self.beat().map(|()| self.flaw())? {
            if began.elapsed() > TIMEOUT {
                return Err(flaw.into());
            }
        }
        self.crowd.is_resting = false;
        self.bots.iter_mut().for_each(|bot| bot.stay_a_while(&mut self.crowd));
        Ok(())
    }

    fn flaw(&self) -> Option<String> {
        let (mut zones, mut views) = (BTreeMap::<_, BTreeMap<_, _>>::new(), Vec::new());
        for bot in &self.bots {
            let Some((view, pose)) = bot.at_rest() else { return Some(format!("{} never came to rest", bot.name)) };
            let avatar = view.avatar().expect("it has a pose");
            let components = avatar.components.iter().filter(|component| !component.is::<Tally>()).cloned().collect();
            zones.entry(&view.zone().id).or_default().insert(avatar.id, Truth { name: &bot.name, pose, components });
            views.push(view);
        }
        views.into_iter().find_map(|view| sight::flaw(view, &zones[&view.zone().id], PREFIX))
    }
}
