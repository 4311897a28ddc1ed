//! The rules of pong that are checked.

use crate::play::referee::checks;

checks! {
    SIDE "side" "a player joins at the free side's x, the left first"
    FULL "full" "a third player gets FULL"
    RAIL "rail" "a racket that leaves its x is corrected"
    BALL "ball" "the ball appears with the second player, and goes when either leaves"
    SERVE "serve" "a serve is from the middle: the first to the right, a later one to the side that missed"
    SPEED "speed" "the ball's speed never changes"
    FLIGHT "flight" "the ball is where its course puts it, between the walls"
    RETURN "return" "a racket returns only a ball that it reaches, at the angle for where they meet"
    MISS "miss" "the ball passes only a racket that does not reach it"
    SCORE "score" "each miss, and nothing else, gives the other side one point"
}
