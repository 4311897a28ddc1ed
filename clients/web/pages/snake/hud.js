import { Killed, Ranking, Status } from "../generated/snake_pb.js";
import { find, make, show } from "../shared/dom.js";
import { notify } from "../shared/notice.js";

/** @import { Client } from "../../src/api.js" */

const [hud, standing, dash] = [find("main", "hud"), find("p", "standing"), find("button", "dash")];

/** @param {number} count @param {string} what */
const some = (count, what) => `${count} ${what}${count === 1 ? "" : "s"}`;

/** @param {Client} client */
export function startHud(client) {
  client.onEvent(Killed, ({ victimName }) => notify(`\u2068${victimName}\u2069 ran into you`));
  client.onEvent(Ranking, ({ leaders, players, npcs, spectators }) => {
    const status = client.zone?.get(Status);
    const items = leaders.map(({ snake, name, score, hue }) => {
      const className = status?.playing && status.snake === snake ? "own" : "";
      const item = make("li", { className }, make("bdi", {}, name), make("span", {}, String(score)));
      item.style.color = `hsl(${hue} 85% 72%)`;
      return item;
    });
    find("ol", "leaders").replaceChildren(...items);
    show("counts", `${some(players, "player")} · ${some(npcs, "NPC")} · ${spectators}\u00a0watching`);
  });
}

/** @param {Client} client */
export function drawStanding(client) {
  const status = client.zone?.get(Status);
  const name = status && client.find(status.snake)?.name;
  [hud.hidden, standing.hidden, dash.hidden] = [!status, !name, !status?.playing];
  if (!status || !name) return;
  show("whose", status.playing ? name : `Watching ${name}`);
  show("score", status.score);
  show("details", `length ${status.length} · ${some(status.kills, "kill")}`);
}
