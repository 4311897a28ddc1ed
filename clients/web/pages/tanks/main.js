import { Client } from "../../src/index.js";
import { DuelIsOn, NeedsTwoReady } from "../generated/tanks_pb.js";
import { make } from "../shared/dom.js";
import { startLobby } from "../shared/lobby.js";
import { wordReason } from "../shared/notice.js";
import { Battle, colourOfSide } from "./battle.js";
import { Driver } from "./driver.js";
import { Hud } from "./hud.js";
import { Scene } from "./scene.js";

/** To try it from the browser's console: `const { client } = await import("./main.js")`. */
export const client = new Client();
const battle = new Battle(client);
const scene = new Scene(client, battle);
const driver = new Driver(client, battle, scene);
const hud = new Hud(client, battle);

wordReason(NeedsTwoReady, () => "Two players must be ready");
wordReason(DuelIsOn, () => "Not until the duel is decided");
startLobby(client, {
  template: new URLSearchParams(location.search).get("zone") ?? "tanks",
  sizes: [2],
  colour: ({ number }) => colourOfSide(number === client.room?.own.number),
  extras: make(
    "p",
    { className: "faint" },
    "Alone? A duel takes two. Create a room and send its link to a friend, or open this page in ",
    make("a", { href: location.pathname + location.search, target: "_blank" }, "a second tab"),
    " and press Quick match in both.",
  ),
});

let drawnAt = performance.now();
requestAnimationFrame(function frame() {
  requestAnimationFrame(frame);
  const now = performance.now();
  hud.draw();
  driver.act((now - drawnAt) / 1000, now);
  scene.draw(now, driver.steering.stick);
  drawnAt = now;
});
