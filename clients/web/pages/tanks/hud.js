import { ChooseTank, Garage, Kind, Tank } from "../generated/tanks_pb.js";
import { find, make, show } from "../shared/dom.js";
import { complain } from "../shared/notice.js";
import { colourOfSide } from "./battle.js";

/** @import { Client, Entity, Room } from "../../src/api.js" */
/** @import { Model } from "../generated/tanks_pb.js" */
/** @import { Battle } from "./battle.js" */

/** @type {Record<number, [name: string, about: string]>} */
const WORDS = {
  [Kind.KIND_SCOUT]: ["Scout", "Fast and frail. Get close."],
  [Kind.KIND_RANGER]: ["Ranger", "Quick shells. Keep away."],
  [Kind.KIND_BASTION]: ["Bastion", "Slow and tough. Hits hard."],
};

/** The hulls, the garage and what to do next. */
export class Hud {
  #isStale = true;
  #garage = find("div", "garage");
  #client;
  #battle;

  /** @param {Client} client @param {Battle} battle */
  constructor(client, battle) {
    this.#client = client;
    this.#battle = battle;
    const stale = () => void (this.#isStale = true);
    for (const name of /** @type {const} */ (["roomChanged", "left", "entityLeft"])) client.on(name, stale);
    client.onComponent(Tank, stale);
    client.onZoneComponent(Garage, (garage) => {
      this.#garage.replaceChildren(...(garage?.models.map((model) => this.#offer(model)) ?? []));
      stale();
    });
  }

  draw() {
    const [{ room, avatar }, battle] = [this.#client, this.#battle];
    show("result", battle.result);
    show("advice", room ? this.#advise(room) : "");
    find("button", "fire").hidden = !battle.isFighting;
    this.#garage.hidden = battle.isFighting;
    if (!this.#isStale) return;
    this.#isStale = false;
    find("main", "hud").hidden = !room;
    find("ul", "hulls").replaceChildren(...battle.tanks.slice(0, 2).flatMap((tank) => this.#gauge(tank)));
    for (const button of this.#garage.querySelectorAll("button")) {
      button.ariaPressed = String(Number(button.value) === avatar?.get(Tank)?.kind);
    }
  }

  /** @param {Room} room */
  #advise({ playing, members, own, owner, id, template }) {
    if (playing && !this.#battle.isFighting) return "You are watching this duel.";
    if (playing)
      return members.some(({ status }) => status === "AWAY") ? "Someone has lost their connection." : "Fight!";
    if (members.length < 2 && !owner && id !== template) return "Press Leave to find another opponent.";
    if (members.length < 2) return "You need an opponent: send the invitation link, or open it in a second tab.";
    if (own.ready) return "Waiting for your opponent to be ready.";
    return this.#battle.result ? "Press Ready for a rematch." : "Choose a tank, then press Ready.";
  }

  /** @param {Model} model */
  #offer({ kind, hull, speed, damage, reloadMs, range }) {
    const [name, about] = WORDS[kind];
    const figures = `Hull ${hull} · ${speed} m/s · ${damage} damage every ${reloadMs / 1000} s, to ${range} m`;
    const button = make("button", { value: String(kind) }, name, make("small", {}, about), make("small", {}, figures));
    button.onclick = () => this.#client.emit(ChooseTank, { kind }).catch(complain);
    return button;
  }

  /** @param {Entity} entity */
  #gauge(entity) {
    const [tank, model, bar] = [entity.get(Tank), this.#battle.modelOf(entity), make("i")];
    if (!tank || !model) return [];
    const figures = `${WORDS[tank.kind][0]} · ${tank.hull}/${model.hull} · ${tank.wins} won`;
    const item = make("li", { className: "panel" }, make("bdi", {}, entity.name), bar, make("small", {}, figures));
    item.style.color = colourOfSide(entity === this.#client.avatar);
    bar.style.setProperty("--left", `${(100 * tank.hull) / model.hull}%`);
    return [item];
  }
}
