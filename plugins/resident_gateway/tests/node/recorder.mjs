// Usage: node recorder.mjs LOG [FAULT]
// A stand-in for `hookledger record --ack`. It logs its start and each line. The first one to
// start has the FAULT: it "dies" on its second line, or "hangs" and reads nothing.
import { appendFileSync, existsSync } from "node:fs";
import { createInterface } from "node:readline";

const [log, asked] = process.argv.slice(2);
const fault = existsSync(log) ? undefined : asked;
appendFileSync(log, `${JSON.stringify({ env: process.env })}\n`);
if (fault === "hangs") {
  setTimeout(() => {}, 20_000);
} else {
  let count = 0;
  process.stdout.on("error", () => {});
  for await (const line of createInterface({ input: process.stdin })) {
    if (fault === "dies" && count === 1) process.exit(1);
    appendFileSync(log, `${line}\n`);
    console.log(++count);
  }
}
