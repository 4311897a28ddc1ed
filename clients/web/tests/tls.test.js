// wss:// against the real server, with a certificate made for the test.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { WebSocket } from "ws";
import { Client } from "../src/index.js";
import { visit } from "./support/browser.js";
import { proxy } from "./support/proxy.js";
import { YARD, record, serve } from "./support/server.js";
import { run, scratch, until } from "./support/tools.js";

const cwd = scratch();
const REQUEST = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=test
  -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem`;
run("openssl", REQUEST.split(/\s+/), { cwd });
const [certificate, key] = [join(cwd, "certificate.pem"), join(cwd, "key.pem")];
const CONFIG = `${YARD}\n[tls]\ncertificate = '${certificate}'\nkey = '${key}'\n`;

class Trusting extends WebSocket {
  constructor(url, protocols, options) {
    super(url, protocols, { ...options, ca: readFileSync(certificate) });
  }
}

test("a client that trusts the certificate plays and resumes, and others are told why not", async (t) => {
  const server = await serve(t, CONFIG);
  const [link, client] = [await proxy(t, server), new Client({ WebSocket: Trusting })];
  t.after(() => client.close());
  await client.connect(link.url);
  await client.login("Ada");
  await client.join();
  const [{ avatar }, resumes] = [client, record(client, "resumed")];
  link.cut();
  await until(() => resumes.length);
  assert.equal(client.avatar, avatar);

  const stranger = new Client({ WebSocket });
  await assert.rejects(stranger.connect(server.url), { kind: "io", message: /self.signed certificate/ });
  await assert.rejects(stranger.connect(server.url.replace("wss:", "ws:")), { kind: "io" });
});

test("the demo page, served over https, connects with wss", async (t) => {
  const server = await serve(t, CONFIG);
  const { page, joined } = await visit(t, server, "Ada", { ignoreHTTPSErrors: true });
  await joined("yard");
  assert.equal(await page.evaluate(`import("./shared/dom.js").then((dom) => dom.SERVER_URL)`), server.url);
});
