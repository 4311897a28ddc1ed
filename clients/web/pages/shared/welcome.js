import { Announcement } from "../../src/generated/sightgrid_pb.js";
import { SERVER_URL, field, find, make } from "./dom.js";
import { announce, complain, explain } from "./notice.js";

/**
 * Asks for a name in the page's `section#welcome`, under its first paragraph, and logs in. From then on it follows
 * transfers, tells of a resume, shows announcements, and comes back when the connection ends.
 * @param {import("../../src/api.js").Client} client
 * @param {() => unknown} enter Called after each login. If it fails, the player is asked again.
 */
export function startWelcome(client, enter) {
  const [welcome, name] = [find("section", "welcome"), field("Your name", { required: true })];
  const button = make("button", { className: "primary" }, "Enter");
  const form = make("form", { className: "row" }, name, button);
  const problem = make("p", { className: "problem", role: "alert" });
  const reconnecting = make("p", { id: "reconnecting", className: "panel", role: "alert", hidden: true });
  welcome.querySelector("p")?.after(form, problem);
  document.body.appendChild(reconnecting).append("Reconnecting…");
  name.focus();

  /** @param {unknown} error */
  function giveUp(error) {
    client.close();
    problem.textContent = explain(error);
  }

  form.onsubmit = async (event) => {
    event.preventDefault();
    button.disabled = true;
    try {
      await client.connect(SERVER_URL);
      await client.login(name.value);
      name.blur();
      welcome.hidden = true;
      await enter();
    } catch (error) {
      giveUp(error);
    }
    button.disabled = false;
  };

  client.on("reconnecting", () => (reconnecting.hidden = false));
  client.on("resumed", () => (reconnecting.hidden = true));
  client.on("disconnected", (error) => {
    [welcome.hidden, reconnecting.hidden] = [false, true];
    problem.textContent = error ? explain(error) : "";
  });
  client.on("transferred", () => client.join().catch((error) => error.wasTransferred || giveUp(error)));
  client.on("warned", complain);
  client.onEvent(Announcement, ({ text }) => announce(text));
  // Otherwise the player would wait for a resume, and hold its name against a reload.
  addEventListener("pagehide", () => client.close());
}
