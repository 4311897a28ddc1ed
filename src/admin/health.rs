//! What monitoring asks.

use super::{
    Live,
    failure::{Failure, Outcome},
};

pub(super) async fn readiness(live: &Live) -> Outcome<()> {
    let status = live.status().await?;
    match status.is_store_failing() {
        _ if status.is_draining => Err(Failure::unavailable("the server is draining")),
        // Anyone may ask, so the store's own words stay in the log.
        true => Err(Failure::unavailable("the store is failing")),
        false => Ok(()),
    }
}

pub(super) async fn metrics(live: &Live) -> Outcome<String> {
    let (status, ports, gauges) = (live.status().await?, live.ports(None).await?, &live.metrics.scraped);
    gauges.players.set(status.players as i64);
    gauges.draining.set(status.is_draining.into());
    gauges.store_failing.set(status.is_store_failing().into());
    gauges.directory_failing.set(status.is_directory_failing.into());
    gauges.store_pending_saves.set((status.store.given - status.store.done) as i64);
    for name in &live.zone_names {
        let all: Vec<_> =
            ports.iter().filter(|port| port.info.name == *name).map(|port| port.reading.lock().vitals).collect();
        let label = [name];
        gauges.zone_instances.with_label_values(&label).set(all.len() as i64);
        gauges.zone_players.with_label_values(&label).set(all.iter().map(|zone| zone.players as i64).sum());
        gauges.zone_entities.with_label_values(&label).set(all.iter().map(|zone| zone.entities as i64).sum());
        gauges
            .zone_overload_degree
            .with_label_values(&label)
            .set(all.iter().map(|zone| zone.overload_level.into()).max().unwrap_or(0));
    }
    Ok(live.metrics.text())
}
