import { Emit_Audience } from "./generated/sightgrid_pb.js";

const { AUDIENCE_UNSPECIFIED, AUDIENCE_NEARBY, AUDIENCE_ZONE, AUDIENCE_TARGET } = Emit_Audience;
const AUDIENCES = { rules: AUDIENCE_UNSPECIFIED, nearby: AUDIENCE_NEARBY, zone: AUDIENCE_ZONE };

/** An entity's id is a bigint where a game's message carries it. @param {unknown} id */
export const isId = (id) => typeof id === "number" || typeof id === "bigint";

/** The fields of an Emit that say whom it is for. @param {import("./api.js").EmitOptions["to"]} to */
export function addressOf(to = "rules") {
  if (isId(to)) return { audience: AUDIENCE_TARGET, target: to };
  if (!Object.hasOwn(AUDIENCES, to)) throw new TypeError('`to` must be "rules", "nearby", "zone" or an entity\'s id');
  return { audience: AUDIENCES[to] };
}
