//! The rules of tanks that are checked.

use crate::play::referee::checks;

checks! {
    CHOICE "choice" "a chosen tank shows to both, with a whole hull"
    TRUCE "truce" "nobody can fire outside a duel"
    READY "ready" "play starts by itself when both are ready, and not before"
    MOVES "moves" "a lawful drive is not corrected, and the other sees where it ends"
    NO_ECHO "no_echo" "a player is not told of its own moves"
    SHELL "shell" "both hear the same of a shell, which starts where its tank stands"
    RELOAD "reload" "a gun fires no sooner than its reload time, and says how long is left"
    COVER "cover" "a shell stops at cover"
    HIT "hit" "a shell hits a tank that is in the open and in range"
    DAMAGE "damage" "a hit takes the gun's damage from the hull, and a miss nothing"
    WINNER "winner" "the tank that is left wins, and play finishes"
    REMATCH "rematch" "a second duel starts with whole hulls, and the wins are kept"
    DEPARTURE "departure" "one who leaves a duel loses it"
    APART "apart" "a pair sees and hears nothing of any other"
}
