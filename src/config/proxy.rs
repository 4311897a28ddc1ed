//! `[proxy]`.

use sightgrid_net::Proxies;

use super::{
    ConfigError, Section,
    values::{flag, list, network},
};

pub(super) fn read(section: &mut Section<'_>) -> Result<Proxies, ConfigError> {
    let addresses = section.or("addresses", Vec::<String>::new(), list(network))?;
    Ok(Proxies { addresses, protocol: section.or("protocol", false, flag)? })
}

pub(super) fn check(section: &Section<'_>, proxies: &Proxies) -> Result<(), ConfigError> {
    if proxies.protocol && proxies.addresses.is_empty() {
        return Err(section.error("protocol", "needs `addresses`: the proxies that send the header"));
    }
    Ok(())
}
