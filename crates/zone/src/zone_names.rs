//! The names of all the zones in the configuration, and the form of an instance's id.

/// The alphabet lacks the letters that look like digits, since players read these ids out to each other.
const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const CODE_LENGTH: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct ZoneNames {
    /// Each name comes with whether its zone is lasting.
    pub zones: Vec<(String, bool)>,
    /// Other nodes have files of their own, so any name may be a zone's.
    pub in_cluster: bool,
}

impl ZoneNames {
    pub fn instance_id(template: &str, random: u64) -> String {
        let code = (0..CODE_LENGTH).map(|place| char::from(ALPHABET[(random >> (5 * place)) as usize % 32]));
        format!("{template}-{}", code.collect::<String>())
    }

    pub(crate) fn has_template(&self, name: &str) -> bool {
        self.in_cluster || self.zones.iter().any(|(known, _)| known == name)
    }

    /// Checks only the id's form, since a zone cannot know whether an instance exists just now.
    pub(crate) fn may_exist(&self, id: &str) -> bool {
        let is_code = |code: &str| code.len() == CODE_LENGTH && code.bytes().all(|byte| ALPHABET.contains(&byte));
        self.in_cluster
            || self.zones.iter().any(|(name, is_lasting)| *is_lasting && name == id)
            || id.rsplit_once('-').is_some_and(|(template, code)| is_code(code) && self.has_template(template))
    }
}
