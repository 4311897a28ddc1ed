//! The rules of the arena that are checked.

use crate::play::referee::checks;

checks! {
    WALK "walk" "a walk around the walls, within the speed limit, is not corrected"
    OWNER_ONLY "owner_only" "Tally and Sneaking never show on another player"
    HIT "hit" "a strike hits a player in front and in reach"
    BEHIND "behind" "a strike misses a player behind the back"
    OUT_OF_REACH "out_of_reach" "a strike misses a player out of reach"
    COOLDOWN "cooldown" "a strike that comes too early gets NotReady"
    HEALTH "health" "Health agrees with the Struck events when the reply comes"
    FALL "fall" "a player with no health left falls, is teleported, and has it tallied"
    WOLF "wolf" "a killed wolf is destroyed, and the kill is tallied"
    SNEAK "sneak" "a sneaking player leaves sight, and nothing about it arrives"
    REAPPEAR "reappear" "a player who stops sneaking comes back into sight"
    CHAT_IN_SIGHT "chat_in_sight" "local chat reaches a player who sees the speaker, once"
    CHAT_UNSEEN "chat_unseen" "local chat does not reach a player who does not"
    WORLD_CHAT "world_chat" "world chat reaches the speaker's own zone, once"
    CHAT_ABROAD "chat_abroad" "world chat reaches another zone, once"
    PORTAL "portal" "a portal leads to the zone that it names"
    LUGGAGE "luggage" "a Tally that is not zero survives a portal"
}
