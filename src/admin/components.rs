//! A game's messages, by name.

use prost_reflect::{DescriptorPool, DynamicMessage, SerializeOptions};
use serde_json::{Value, json};
use sightgrid_zone::{Scope, inspection::Shown};

use crate::protocol::Family;

pub(crate) fn name(families: &[Family], kind: u32) -> String {
    families.iter().find_map(|family| family.name(kind)).map_or_else(|| format!("{kind:#010x}"), Into::into)
}

/// Gives a payload as JSON, if one of the families has its type.
pub(crate) fn decoder(families: &[Family]) -> impl FnMut(u32, &[u8]) -> Option<Value> {
    let mut pools: Vec<Option<DescriptorPool>> = vec![None; families.len()];
    move |kind, payload| {
        let mut known = families.iter().zip(&mut pools);
        let (family, name, pool) = known.find_map(|(family, pool)| Some((family, family.name(kind)?, pool)))?;
        let pool = pool.get_or_insert_with(|| DescriptorPool::decode(family.descriptors).unwrap_or_default());
        let message = DynamicMessage::decode(pool.get_message_by_name(name)?, payload).ok()?;
        let options = SerializeOptions::new().use_proto_field_name(true).skip_default_fields(false);
        message.serialize_with_options(serde_json::value::Serializer, &options).ok()
    }
}

pub(super) fn describe(families: &[Family], components: &[Shown]) -> Vec<Value> {
    let mut decode = decoder(families);
    let describe = |&Shown { kind, bytes, ref payload, scope, saved }| {
        let decoded = payload.as_ref().and_then(|payload| decode(kind, payload));
        let hex = |payload: &Vec<u8>| payload.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        json!({
            "name": name(families, kind),
            "scope": match scope {
                Scope::Everyone => "everyone",
                Scope::Owner => "owner",
                Scope::Server => "server",
            },
            "saved": saved,
            "bytes": bytes,
            "value": decoded,
            "hex": payload.as_ref().filter(|_| decoded.is_none()).map(hex),
        })
    };
    components.iter().map(describe).collect()
}
