import { Tank } from "../generated/tanks_pb.js";
import { find } from "../shared/dom.js";
import { Pen } from "../shared/pen.js";
import { STICK_RADIUS } from "../shared/steering.js";
import { ahead, colourOfSide } from "./battle.js";
import { drawTank } from "./tank.js";

/** @import { Client, Entity } from "../../src/api.js" */
/** @import { Box, Point } from "../shared/pen.js" */
/** @import { Steering } from "../shared/steering.js" */
/** @import { Battle, Blast, Shell } from "./battle.js" */

const BLAST_MS = 600;
/** In metres. A larger field scrolls, or the tanks would be specks. */
const WIDEST_VIEW = 90;

/** Draws the field from above. */
export class Scene {
  #canvas = find("canvas", "field");
  #pen = new Pen(this.#canvas);
  #centre = { x: 0, z: 0 };
  #client;
  #battle;

  /** @param {Client} client @param {Battle} battle */
  constructor(client, battle) {
    this.#client = client;
    this.#battle = battle;
  }

  /** What a pointer is over. @param {{ clientX: number, clientY: number }} pointer @returns {Point} */
  placeOf({ clientX, clientY }) {
    const [{ left, top }, { width, height, scale }] = [this.#canvas.getBoundingClientRect(), this.#pen];
    return {
      x: this.#centre.x + (clientX - left - width / 2) / scale,
      z: this.#centre.z - (clientY - top - height / 2) / scale,
    };
  }

  /** @param {number} now @param {Steering["stick"]} stick */
  draw(now, stick) {
    const [{ zone, avatar }, battle, pen] = [this.#client, this.#battle, this.#pen];
    if (!zone || !avatar) return;
    const { tanks } = battle;
    this.#frame(zone, (tanks[0] ?? avatar).pose);
    pen.boxes([zone], { fill: "#12222b", stroke: "#3b5566", width: 2 });
    pen.context.save();
    pen.context.clip();
    if (battle.isFighting) this.#drawSight(avatar);
    pen.boxes(battle.walls, { fill: "#263747" });
    pen.boxes(battle.walls, { fill: "#4d657c" }, pen.scale / 5);
    pen.context.restore();
    for (const shell of battle.shells.values()) this.#drawShell(shell, now);
    for (const tank of tanks) this.#drawTank(tank, now);
    for (const blast of battle.blasts) this.#drawBlast(blast, (now - blast.at) / BLAST_MS);
    if (!stick) return;
    const style = { stroke: "#ffffff55", width: 2 };
    pen.circle(this.placeOf({ clientX: stick.x, clientY: stick.y }), STICK_RADIUS / pen.scale, style);
    pen.circle(this.placeOf({ clientX: stick.x + stick.dx, clientY: stick.y + stick.dy }), 16 / pen.scale, style);
  }

  /** @param {Box} bounds @param {Point} focus */
  #frame({ minX, minZ, maxX, maxZ }, focus) {
    const { clientWidth, clientHeight } = this.#canvas;
    const [across, down] = [Math.min(maxX - minX, WIDEST_VIEW), Math.min(maxZ - minZ, WIDEST_VIEW)];
    this.#centre = {
      x: Math.min(Math.max(focus.x, minX + across / 2), maxX - across / 2),
      z: Math.min(Math.max(focus.z, minZ + down / 2), maxZ - down / 2),
    };
    const scale = Math.min(clientWidth / (across + 1), clientHeight / (down + 1));
    this.#pen.begin(this.#centre, Math.min(clientWidth, clientHeight) / scale || 1);
  }

  /** As long as the gun's range. @param {Entity} tank */
  #drawSight(tank) {
    const end = ahead(tank.pose, tank.pose.yaw, this.#battle.modelOf(tank)?.range ?? 0);
    this.#line(tank.pose, end, { stroke: "#5eead440", width: 1.5, dash: [3, 7] });
    this.#pen.circle(end, 0.25, { stroke: "#5eead480" });
  }

  /** @param {Entity} tank @param {number} now */
  #drawTank(tank, now) {
    const [pen, model, isOwn] = [this.#pen, this.#battle.modelOf(tank), tank === this.#client.avatar];
    if (!model) return;
    drawTank(pen, tank, model.radius, tank.get(Tank)?.hull ? colourOfSide(isOwn) : "#566270");
    const [x, y] = pen.pixel(tank.pose);
    const ring = model.radius * 1.6 * pen.scale;
    pen.label(isOwn ? "you" : tank.name, x, y - ring - 8);
    const toLoad = (this.#battle.loadedAt - now) / model.reloadMs;
    if (!isOwn || toLoad <= 0) return;
    const [start, end] = [-Math.PI / 2, -Math.PI / 2 + 2 * Math.PI * (1 - toLoad)];
    pen.shape({ stroke: "#ffffff99", width: 2 }, (path) => path.arc(x, y, ring, start, end));
  }

  /** @param {Shell} shell @param {number} now */
  #drawShell(shell, now) {
    const { shellSpeed, range, damage } = shell.model;
    const flown = Math.min((shellSpeed * (now - shell.firedAt)) / 1000, range);
    const [tail, nose] = [Math.max(flown - 2.5, 0), flown].map((metres) => ahead(shell, shell.yaw, metres));
    this.#line(tail, nose, { stroke: `${colourOfSide(shell.isOwn)}88`, width: 3 });
    this.#pen.circle(nose, 0.12 + damage / 160, { fill: "#fff7d6" });
  }

  /** @param {Blast} blast @param {number} age From 0 to 1. */
  #drawBlast(blast, age) {
    if (age >= 1) return;
    const [pen, radius] = [this.#pen, blast.radius * (0.4 + 0.6 * Math.sqrt(age))];
    const [x, y] = pen.pixel(blast);
    pen.faded(1 - age * age, () => {
      pen.circle(blast, radius, { fill: pen.glow(blast, radius, "#fff7d6", "#fb923ccc", "#fb718500") });
      if (blast.damage) pen.text(`−${blast.damage}`, x, y - 20 - 24 * age, "#fff", 16);
    });
  }

  /** @param {Point} from @param {Point} to @param {import("../shared/pen.js").Style} style */
  #line(from, to, style) {
    this.#pen.shape(style, (path) => {
      path.moveTo(...this.#pen.pixel(from));
      path.lineTo(...this.#pen.pixel(to));
    });
  }
}
