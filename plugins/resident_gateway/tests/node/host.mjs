// A stand-in for the gateway: it loads the plugin twice, as OpenClaw does, and calls its handlers.
import { pathToFileURL } from "node:url";

export async function load(folder, overrides = {}) {
  const warnings = [];
  const copies = [];
  for (const mode of ["full", "discovery"]) {
    const handlers = new Map();
    const subscribe = ({ handle }) => handlers.set("agent_events", handle);
    const { default: plugin } = await import(`${pathToFileURL(folder)}/index.js?${mode}`);
    plugin.register({
      registrationMode: mode,
      logger: { warn: (text) => warnings.push(text) },
      on: (hook, handle) => handlers.set(hook, handle),
      agent: { events: { registerAgentEventSubscription: subscribe } },
      ...overrides,
    });
    copies.push(handlers);
  }
  const copyFor = (name) => copies[/^(gateway_|session_|agent_events)/.test(name) ? 0 : 1];
  return {
    warnings,
    names: [...copies[0].keys()],
    fire: (name, ...args) => copyFor(name).get(name)?.(...args),
  };
}

export async function until(check) {
  const deadline = performance.now() + 60_000;
  while (!check()) {
    if (performance.now() > deadline) throw new Error(`gave up waiting for ${check}`);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}

export function feeders() {
  const keys = Object.getOwnPropertySymbols(globalThis);
  return keys.filter((key) => key.description.startsWith("hookledger")).map((key) => globalThis[key]);
}
