/** @import { Client, Member } from "../../src/api.js" */

const COLOURS = ["#5eead4", "#fb7185", "#a78bfa", "#fbbf24", "#60a5fa", "#a3e635", "#f0abfc", "#fb923c"];
/** For the paint of one who has left. */
const GONE = "#475569";

/** By number, so that those who come one after another differ. @param {Member} member */
export const colourOfMember = ({ number }) => COLOURS[(number - 1) % COLOURS.length];

/** @param {Client} client @param {number} player An entity's id. */
export function colourOfPlayer({ room }, player) {
  const member = room?.members.find(({ entityId }) => entityId === player);
  return member ? colourOfMember(member) : GONE;
}
