import { Client } from "../../src/index.js";
import { Controls } from "./controls.js";
import { startDoor } from "./door.js";
import { drawStanding, startHud } from "./hud.js";
import { Scene } from "./scene.js";

/** To try it from the browser's console: `const { client } = await import("./main.js")`. */
export const client = new Client();
const scene = new Scene(client);
const controls = new Controls(client);
startHud(client);
startDoor(client);

requestAnimationFrame(function frame(now) {
  requestAnimationFrame(frame);
  controls.send();
  scene.draw(now);
  drawStanding(client);
});
