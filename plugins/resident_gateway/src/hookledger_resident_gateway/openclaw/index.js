// The OpenClaw plugin. Its handlers return nothing and throw nothing, because a value or an error
// from a `before_*` handler can change or block the run.
import command from "./command.js"; // written beside this file by `hookledger init`
import { Feeder } from "./feeder.js";
import { HOOKS, hookEnvelope, lifecycleEnvelope } from "./forwarded.js";

// The gateway evaluates this module several times, and each copy gets some of the events.
const SHARED = Symbol.for(`hookledger.feeder ${command.join(" ")}`);

function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

function newFeeder() {
  const feeder = new Feeder(command);
  process.once("exit", () => feeder.leave());
  return feeder;
}

export default {
  id: "hookledger",
  name: "hookledger",
  register(api) {
    const feeder = (globalThis[SHARED] ??= newFeeder());
    feeder.warn = (message) => attempt(() => api.logger.warn(`hookledger: ${message}`));
    const { OPENCLAW_PROFILE: profile } = process.env;
    const gateway = {
      gatewayVersion: attempt(() => api.runtime.version),
      profile: profile === "default" ? undefined : profile,
    };

    function handler(envelopeOf, channel) {
      return (event, context) => {
        try {
          const envelope = envelopeOf(event, context);
          if (envelope) feeder.send({ ...envelope, ...gateway }, channel);
        } catch {
          attempt(() => feeder.drop());
        }
      };
    }

    function subscribe(name, action) {
      try {
        action();
      } catch {
        feeder.warn(`this gateway refused a subscription to ${name}, so that is not recorded`);
      }
    }

    // Other commands load plugins too; only a gateway should start a recorder.
    subscribe("gateway_start", () => api.on("gateway_start", () => void feeder.start()));
    for (const hook of HOOKS) {
      const handle = handler((event, context) => hookEnvelope(hook, event, context));
      subscribe(hook, () => api.on(hook, handle));
    }
    subscribe("the lifecycle stream", () =>
      api.agent.events.registerAgentEventSubscription({
        id: "hookledger",
        streams: ["lifecycle"],
        handle: handler(lifecycleEnvelope, "agent_events"),
      }),
    );
  },
};
