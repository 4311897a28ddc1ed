// The controls of a replay.
import { get, post } from "../shared/api.js";
import { find, toast, write } from "../shared/dom.js";
import { clock, dotted, whole } from "../shared/format.js";
import { Poll } from "../shared/poll.js";
import { state, watch } from "../shared/state.js";

/** @import { Replay } from "../shared/answers.js" */
/** @typedef {Partial<Pick<Replay, "playing" | "speed" | "tick" | "time_ms">>} Order */

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 5, 10, 25, 100];

export function startTimeline() {
  const [panel, slider] = [find("section", "timeline"), find("input", "time")];
  const [play, speed] = [find("button", "play"), find("select", "speed")];
  /** @type {Replay | undefined} */
  let replay;
  /** What is still to be sent. A drag makes more orders than the server should get. @type {Order | undefined} */
  let unsent;
  /** Where the last order leads, until it is reached, so that quick steps add up. @type {number | undefined} */
  let goal;
  let [isSending, isDragging] = [false, false];

  /** @param {Replay} answer */
  function show(answer) {
    const { tick, time_ms, duration_ms, playing, seeking } = (replay = answer);
    if (!seeking) goal = undefined;
    slider.max = String(duration_ms);
    if (!isDragging && !seeking) slider.valueAsNumber = time_ms;
    if (speed.value !== String(answer.speed)) speed.value = String(answer.speed);
    write(play, playing ? "Pause" : "Play");
    const time = `${clock(time_ms)} of ${clock(duration_ms)}`;
    write(find("p", "position"), dotted(`tick ${whole(tick)}`, time, seeking && "seeking…"));
    write(find("bdi", "file"), `${answer.file}:`);
    write(find("span", "verdict"), answer.verdict ?? "");
  }

  const poll = new Poll(200, async (signal) => {
    if (panel.hidden || isSending) return;
    const answer = await get("replay", signal);
    if (!isSending) show(answer);
  });

  /** @param {Order} changes */
  async function order(changes) {
    const isSeek = "tick" in changes || "time_ms" in changes;
    if (isSeek) goal = changes.tick;
    unsent = { ...unsent, ...(isSeek && { tick: undefined, time_ms: undefined }), ...changes };
    if (isSending) return;
    isSending = true;
    while (unsent) {
      const sending = post("replay", unsent);
      unsent = undefined;
      await sending.catch((error) => toast(error.message, true));
    }
    isSending = false;
    poll.restart();
  }

  /** @param {number} ticks */
  const step = (ticks) => replay && order({ playing: false, tick: Math.max(0, (goal ?? replay.tick) + ticks) });

  speed.append(...SPEEDS.map((times) => new Option(`${times}×`, String(times))));
  speed.onchange = () => order({ speed: Number(speed.value) });
  play.onclick = () => {
    if (!replay) return;
    const isOver = !replay.playing && replay.time_ms >= replay.duration_ms;
    order({ playing: !replay.playing, ...(isOver && { time_ms: 0 }) });
  };
  find("button", "back").onclick = () => step(-1);
  find("button", "forward").onclick = () => step(1);
  find("form", "go").onsubmit = (event) => {
    event.preventDefault();
    order({ playing: false, tick: find("input", "go-tick").valueAsNumber });
  };
  slider.oninput = () => order({ time_ms: slider.valueAsNumber });
  slider.onpointerdown = () => (isDragging = true);
  for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => (isDragging = false));
  slider.onkeydown = (event) => {
    // Its own step is a millisecond, which would stay on the same tick.
    const ticks = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (!ticks) return;
    event.preventDefault();
    step(ticks);
  };

  watch(["server"], () => {
    const isHidden = !state.server?.replay;
    if (panel.hidden === isHidden) return;
    panel.hidden = isHidden;
    poll.restart();
  });
}
