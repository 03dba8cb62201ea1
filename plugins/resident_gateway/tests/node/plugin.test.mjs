import assert from "node:assert/strict";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { feeders, load, until } from "./host.mjs";

const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
const scratch = fs.mkdtempSync(join(tmpdir(), "hookledger-"));
after(() => fs.rmSync(scratch, { recursive: true, maxRetries: 5 }));
// Under this name it is a module to any Node, with no package.json beside it.
const FEEDER = join(scratch, "feeder.mjs");
fs.copyFileSync(beside("../../../kit/src/hookledger_kit/feeder.js"), FEEDER);
const { Feeder } = await import(FEEDER);
const RUN = { sessionKey: "agent:main:main", runId: "run" };

function recorder(fault = "none") {
  const log = join(fs.mkdtempSync(join(scratch, "log-")), "log");
  const logged = () => fs.readFileSync(log, "utf8").trim().split("\n").map((x) => JSON.parse(x));
  return {
    command: [process.execPath, beside("recorder.mjs"), log, fault],
    hasStarted: () => fs.existsSync(log),
    logged,
    starts: () => logged().filter((line) => line.env),
    envelopes: () => logged().flatMap((line) => line.envelope ?? []),
  };
}

async function gateway(command, overrides) {
  const folder = fs.mkdtempSync(join(scratch, "plugin-"));
  fs.cpSync(beside("../../src/hookledger_resident_gateway/openclaw"), folder, { recursive: true });
  fs.copyFileSync(FEEDER, join(folder, "feeder.js"));
  fs.writeFileSync(join(folder, "command.js"), `export default ${JSON.stringify(command)};`);
  const host = await load(folder, overrides);
  const feeder = feeders().at(-1);
  return { ...host, feeder, settle: () => until(() => feeder.backlog === 0) };
}

function refuse() {
  throw new Error("refused");
}

test("no handler throws or returns anything, whatever it is given", async () => {
  const host = await gateway(recorder().command);
  const loop = { ...RUN };
  loop.params = loop.result = loop.content = loop.data = loop;
  const unreadable = new Proxy({}, { get: refuse });
  const odd = [undefined, null, 7, "text", [], loop, unreadable, { params: { size: 1n } }];
  assert.ok(host.names.includes("before_tool_call"));
  for (const name of host.names) {
    for (const event of odd) {
      for (const context of odd) assert.equal(host.fire(name, event, context), undefined);
    }
  }
  await host.settle();
});

test("it loads in a gateway that refuses every subscription and has no log", async () => {
  const host = await gateway(recorder().command, { on: refuse, agent: null, logger: null });
  assert.deepEqual(host.names, []);
});

test("the hooks still work without the lifecycle stream, and the log says so", async () => {
  const child = recorder();
  const host = await gateway(child.command, { agent: undefined });
  host.fire("llm_input", {}, RUN);
  await host.settle();
  assert.equal(child.envelopes().length, 1);
  assert.match(host.warnings[0], /lifecycle stream/);
});

test("a pause between the two clocks does not set them apart", async () => {
  const child = recorder();
  const feeder = new Feeder(child.command);
  const [{ bigint }, { toISOString }] = [process.hrtime, Date.prototype];
  let ms = 1000;
  process.hrtime.bigint = () => BigInt(ms) * 1_000_000n;
  Date.prototype.toISOString = () => toISOString.call(new Date((ms = 1005)));
  feeder.send({});
  [process.hrtime.bigint, Date.prototype.toISOString] = [bigint, toISOString];
  await until(() => feeder.backlog === 0);
  const { at, monotonic_ns } = child.logged().at(-1);
  assert.equal(Date.parse(at), monotonic_ns / 1e6);
});

test("handlers go on while the recorder reads nothing", async () => {
  const child = recorder("hangs");
  const feeder = new Feeder(child.command, { silenceMs: 2000, firstRetryMs: 1 });
  feeder.start();
  await until(child.hasStarted);
  // Far more than a pipe holds: a write that waited could not finish before the replacement.
  for (let n = 0; n < 50; n++) feeder.send({ n, text: "x".repeat(100_000) });
  assert.equal(feeder.backlog, 50);
  assert.equal(child.starts().length, 1);

  await until(() => feeder.backlog === 0);
  assert.deepEqual(
    child.envelopes().map(({ n }) => n),
    [...Array(50).keys()],
  );
});

test("the plugin's copies share one recorder, which gets none of the gateway's keys", async () => {
  process.env.OPENAI_API_KEY = "dummy";
  const child = recorder();
  const host = await gateway(child.command);
  host.fire("gateway_start");
  host.fire("session_start", RUN, RUN);
  host.fire("llm_input", {}, RUN);
  await host.settle();
  assert.deepEqual(
    child.envelopes().map(({ hook }) => hook),
    ["session_start", "llm_input"],
  );
  assert.equal(child.starts().length, 1);
  assert.equal(child.starts()[0].env.OPENAI_API_KEY, undefined);
  assert.equal(child.starts()[0].env.HOME, process.env.HOME);
});

test("a dead recorder is replaced, and given what it had not acknowledged", async () => {
  const child = recorder("dies");
  const host = await gateway(child.command);
  for (const runId of ["a", "b", "c"]) host.fire("llm_input", {}, { ...RUN, runId });
  await host.settle();
  assert.deepEqual(
    child.envelopes().map(({ context }) => context.runId),
    ["a", "b", "c"],
  );
  assert.equal(child.starts().length, 2);
  assert.match(host.warnings.join(), /recorder stopped \(exit code 1\)/);
});

test("a missing program is tried again until it is there", async () => {
  const child = recorder();
  const program = join(scratch, "not-yet");
  const host = await gateway([program, ...child.command.slice(1)]);
  host.fire("llm_input", {}, RUN);
  await until(() => host.warnings.length);
  assert.match(host.warnings[0], /ENOENT/);
  fs.symlinkSync(process.execPath, program);
  await host.settle();
  assert.equal(child.envelopes().length, 1);
});

for (const limits of [{ lines: 3 }, { bytes: 3600 }]) {
  test(`past ${JSON.stringify(limits)} events are dropped, and the count is sent`, async () => {
    const child = recorder();
    const feeder = new Feeder(child.command, limits);
    const warnings = [];
    feeder.warn = (text) => warnings.push(text);
    for (let n = 0; n < 10; n++) feeder.send({ n, text: "x".repeat(1000) });
    assert.equal(feeder.backlog, 3);
    await until(() => feeder.backlog === 0);
    assert.deepEqual(
      child.envelopes().map(({ text, ...rest }) => rest),
      [{ n: 0 }, { n: 1 }, { n: 2 }, { dropped: 7 }],
    );
    assert.equal(warnings.length, 1);
  });
}

test("draining waits for the recorder, but not for one that is stuck or missing", async () => {
  for (const [command, patienceMs, left] of [
    [recorder().command, 60_000, 0],
    [recorder("hangs").command, 50, 1],
    [[join(scratch, "absent")], 3_600_000, 1],
  ]) {
    const feeder = new Feeder(command);
    feeder.send({ n: 1 });
    await feeder.drain(patienceMs);
    assert.equal(feeder.backlog, left);
  }
});

test("an event that cannot be read counts as dropped", async () => {
  const child = recorder();
  const host = await gateway(child.command);
  host.fire("llm_output", new Proxy({}, { get: refuse }), RUN);
  await host.settle();
  assert.deepEqual(child.envelopes(), [{ dropped: 1 }]);
});

test("a huge input is left out, and its call is kept with its command and path", async () => {
  const child = recorder();
  const host = await gateway(child.command);
  const params = { path: "big.txt", content: "x".repeat(20 << 20) };
  host.fire("before_tool_call", { toolName: "write", toolCallId: "call", params }, RUN);
  await host.settle();
  assert.deepEqual(child.envelopes()[0].event, {
    toolName: "write",
    toolCallId: "call",
    paramsInBrief: { path: "big.txt" },
  });
});
