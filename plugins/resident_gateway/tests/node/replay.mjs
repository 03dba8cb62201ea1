// Usage: node replay.mjs PLUGIN_FOLDER < DELIVERIES
// Gives the plugin each delivery at its captured time. A line that is a string is an order:
// "settle" waits until all so far is acknowledged, and "kill" kills the recorder.
import childProcess from "node:child_process";
import { readFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { feeders, load, until } from "./host.mjs";

let now, recorder;
Date.prototype.toISOString = () => now.at;
process.hrtime.bigint = () => BigInt(now.monotonic_ns);
const { spawn } = childProcess;
childProcess.spawn = (...args) => {
  recorder = spawn(...args);
  console.log(recorder.pid);
  return recorder;
};
syncBuiltinESMExports();

const host = await load(process.argv[2], { logger: console });
for (const line of readFileSync(0, "utf8").trim().split("\n").map((text) => JSON.parse(text))) {
  if (line === "settle") await until(() => feeders().every((one) => one.backlog === 0));
  else if (line === "kill") recorder.kill("SIGKILL");
  else if ((now = line).channel) host.fire(line.channel, line.envelope);
  else host.fire(line.envelope.hook, line.envelope.event, line.envelope.context);
}
