//! The lead strikes at its partner: from too far, backwards, too early, and then until the partner falls.

use sightgrid_demos::arena::{Fell, Health, NotReady, Strike, StrikeResult, Struck, Swung, Tally};

use super::{
    Stop, checks,
    hearing::Mark,
    party::{LEAD, PARTNER, Party},
    player::Player,
};
use crate::play::referee::Check;

/// Away from the camp, where the others would be in the way.
const ASIDE_METRES: f32 = 8.0;
/// Nobody heals for this long after being struck.
const FIGHT_MS: u64 = 5000;

/// A strike that the rules accepted, while both players stood where they meant to.
struct Swing {
    time_ms: u64,
    /// Whether the result counted no hit, though the partner was in sight.
    is_uncounted: bool,
    /// Whether the partner heard that the lead struck it.
    landed: bool,
    fell: bool,
    reading: Option<Reading>,
}

/// The partner's health, as the lead saw it with the reply to a strike.
#[derive(Clone, Copy)]
struct Reading {
    points: u32,
    mark: Mark,
    time_ms: u64,
}

pub fn round(party: &mut Party) -> Result<(), Stop> {
    let reach = party.players[LEAD].rules.strike_reach;
    if party.meet(ASIDE_METRES)? && party.stand_off(reach * 1.25)? {
        miss(party, checks::OUT_OF_REACH, 1.0)?;
        if party.stand_off(reach / 2.0)? {
            miss(party, checks::BEHIND, -1.0)?;
            strike_down(party)?;
        }
    }
    Ok(())
}

/// Strikes until the partner falls, or somebody else ends the fight.
pub fn strike_down(party: &mut Party) -> Result<(), Stop> {
    let mut previous = None;
    let falls = |player: &Player| player.client.component::<Tally>().map(|tally| tally.falls);
    let (falls_before, marks) = (falls(&party.players[PARTNER]), party.marks());
    if !party.stand_off(party.players[LEAD].rules.strike_reach / 2.0)? {
        return Ok(());
    }
    while let Some(Swing { is_uncounted, landed, fell, reading, .. }) = swing(party, 1.0, marks)? {
        let (referee, partner) = (party.referee, &party.players[PARTNER]);
        let evidence = format_args!("{} was Struck: {landed}, and it went uncounted: {is_uncounted}", partner.name);
        referee.judge(checks::HIT, landed && !is_uncounted, evidence);
        if fell || reading.is_some_and(|reading| reading.points == 0) {
            let is_reborn = |one: &Player| falls(one) > falls_before && one.heard.was_displaced(marks[PARTNER]);
            let held = party.eventually(PARTNER, is_reborn)? && fell;
            referee.judge(checks::FALL, held, format_args!("{} ran out of health", party.players[PARTNER].name));
            break;
        }
        if let Some((before, after)) = previous.zip(reading) {
            judge_health(party, before, after);
        }
        previous = reading;
    }
    Ok(())
}

fn judge_health(party: &Party, before: Reading, after: Reading) {
    let (lead, partner) = (&party.players[LEAD], &party.players[PARTNER]);
    let damage_since = |mark| lead.heard.events::<Struck>(mark, partner.id).map(|(struck, _)| u64::from(struck.damage));
    let damage = damage_since(before.mark).sum::<u64>() - damage_since(after.mark).sum::<u64>();
    if after.time_ms < before.time_ms + FIGHT_MS {
        let (from, to) = (before.points, after.points);
        let evidence = format_args!("{} went from {from} to {to} points with {damage} damage", partner.name);
        party.referee.judge(checks::HEALTH, u64::from(to) + damage == u64::from(from), evidence);
    }
}

/// A strike that must miss, and another at once that must be refused.
fn miss(party: &mut Party, check: Check, facing: f32) -> Result<(), Stop> {
    let marks = party.marks();
    let Some(first) = swing(party, facing, marks)? else { return Ok(()) };
    let (referee, [lead, partner]) = (party.referee, party.pair());
    let distance = lead.position.distance(partner.position);
    referee.judge(check, !first.landed, format_args!("{} hit {} at {distance:.1} m", lead.name, partner.name));

    let (mark, cooldown_ms) = (lead.heard.mark(), lead.rules.strike_cooldown_ms);
    if let Err(NotReady { wait_ms }) = strike(party)? {
        let evidence = format_args!("told to wait {wait_ms} ms, with a cooldown of {cooldown_ms}");
        referee.judge(checks::COOLDOWN, wait_ms <= cooldown_ms, evidence);
    } else {
        // On a slow machine the second may not have been early at all.
        let gap_ms = swung_at(&party.players[LEAD], mark)?.saturating_sub(first.time_ms);
        if gap_ms < cooldown_ms.into() {
            referee.judge(checks::COOLDOWN, false, format_args!("two strikes {gap_ms} ms apart were accepted"));
        }
    }
    Ok(())
}

pub fn strike(party: &mut Party) -> Result<Result<StrikeResult, NotReady>, Stop> {
    let answer = party.players[LEAD].attempt(|client| client.ask(Strike {}))?;
    Ok(answer.inspect(|_| party.referee.count("strikes")))
}

/// Strikes toward the partner, or away with a `facing` of -1. `None` if others have moved either since `placed`.
fn swing(party: &mut Party, facing: f32, placed: [Mark; 2]) -> Result<Option<Swing>, Stop> {
    let [lead, partner] = party.pair();
    lead.face(lead.position + (partner.position - lead.position) * facing)?;
    let is_in_sight = lead.seen(partner.id).is_some();
    let (is_uncounted, marks) = loop {
        let marks = party.marks();
        match strike(party)? {
            Ok(StrikeResult { hits }) => break (is_in_sight && hits == 0, marks),
            Err(NotReady { wait_ms }) => party.pause(wait_ms.max(1))?,
        }
    };
    let [lead, partner] = party.pair();
    let (time_ms, mark) = (swung_at(lead, marks[LEAD])?, lead.heard.mark());
    // Only the reply's own update is bound to be complete.
    let is_at_reply = lead.view()?.zone_time_ms() == time_ms;
    let health = lead.seen(partner.id).and_then(|seen| seen.component::<Health>()).filter(|_| is_at_reply);
    let reading = health.map(|Health { points, .. }| Reading { points, mark, time_ms });

    partner.catch_up()?;
    let is_this_strike = |by, at_ms| (by, at_ms) == (lead.id, time_ms);
    let landed = partner.heard.events::<Struck>(marks[PARTNER], partner.id).any(|(it, at)| is_this_strike(it.by, at));
    let fell = partner.heard.events::<Fell>(marks[PARTNER], partner.id).any(|(it, at)| is_this_strike(it.by, at));
    let is_disturbed =
        lead.heard.was_displaced(placed[LEAD]) || (partner.heard.was_displaced(placed[PARTNER]) && !fell);
    Ok((!is_disturbed).then_some(Swing { time_ms, is_uncounted, landed, fell, reading }))
}

fn swung_at(player: &Player, mark: Mark) -> Result<u64, Stop> {
    let swung = player.heard.events::<Swung>(mark, player.id).last();
    swung.map(|(_, time_ms)| time_ms).ok_or_else(|| Stop::Broken("a strike was answered before its Swung".into()))
}
