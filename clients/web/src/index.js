export { Client } from "./client.js";
export { SightgridError } from "./errors.js";
