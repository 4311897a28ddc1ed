//! The rules of snake that are checked.

use crate::play::referee::checks;

checks! {
    WATCH "watch" "a client without a snake follows a live one, and sees it move"
    START "start" "a snake comes into its player's sight under the chosen name"
    RESTART "restart" "after a game over, so does another on the same connection"
    REFUSAL "refusal" "a bad name is refused, and so is a second snake"
    TURN "turn" "left and right turn a snake at the field's rate, and nothing else does"
    SPEED "speed" "a snake moves at the field's speed"
    DASH "dash" "a snake with a score dashes at the field's dash speed"
    GROWTH "growth" "a snake's length follows its score"
    BODY "body" "a snake has no more circles than its length, and they are evenly spaced"
    SIGHT "sight" "no food or body circle is held far beyond the view radius"
    RIM "rim" "no snake lives beyond the rim, and only one that is near it dies there"
    KILL "kill" "Killed goes to the killer alone, once for each kill"
    GAME_OVER "game_over" "GameOver goes to the loser alone, once for each snake"
    RANKING "ranking" "a Ranking comes every 2 seconds, sorted and as long as its counts say"
}
