//! The promises of a relay room that are checked.

use crate::play::referee::checks;

checks! {
    STARTED "started" "play begins with one Started, the same for everyone"
    STAMP "stamp" "a message is stamped with the room's clock, which never goes back"
    DELIVERY "delivery" "a message reaches everyone once and unchanged, the sender included"
    ORDER "order" "everyone gets the messages and ticks in one order"
    TICKS "ticks" "Tick numbers rise from 1 with none left out"
    SILENCE "silence" "ticks keep coming while nobody speaks"
    STATE "state" "everyone has the same state hash at the same tick, and at the end"
}
