"""The workflow adapter for `claude --print`. Only hookledger-workflow imports this."""

from pathlib import Path

from hookledger import Outcome, UsageError
from hookledger.plugin import VendorContract
from hookledger_workflow import Answer, OutputEvent, RunPlan, WorkflowAdapter, workflow_hookimpl

# A stream names its session at once, so a run that is stopped has a receipt too.
_COMMAND = ("claude", "--print", "--verbose", "--output-format", "stream-json")
_OURS_TO_SET = ("--output-format", "--input-format")


@workflow_hookimpl
def hookledger_workflow_adapter() -> WorkflowAdapter:
    return WorkflowAdapter(
        id="claude-code",
        contract=VendorContract("Claude Code", versions=("2.1.358",), captured=True),
        fixtures=Path(__file__).with_name("workflow_fixtures"),
        # Tokens come by telemetry, which is flushed at exit but may pass through a collector.
        late_s=3,
    )


@workflow_hookimpl
def hookledger_plan_run(prompt: str, arguments: tuple[str, ...]) -> RunPlan:
    for flag in (word.partition("=")[0] for word in arguments):
        if flag in _OURS_TO_SET:
            raise UsageError(f"with {flag} the run could not be read; leave it out")
    # As an argument, the prompt could be taken for a subcommand, or for one more allowed tool.
    return RunPlan((*_COMMAND, *arguments), stdin=prompt)


@workflow_hookimpl
def hookledger_read_output(event: OutputEvent, answer: Answer) -> Answer | None:
    kind, session = event.text("type"), event.text("session_id") or answer.session
    if (kind, event.text("subtype")) == ("system", "init"):
        return Answer(session=session)
    if kind != "result":
        return None
    if (event.text("terminal_reason") or "").startswith("aborted"):
        # It exits with 0 after SIGINT.
        return Answer(Outcome.INTERRUPTED, session, error="Claude Code was interrupted")
    # A failure of the API has the subtype `success`, and its message in the place of the reply.
    if event.text("subtype") == "success" and event.raw.get("is_error") is False:
        return Answer(Outcome.SUCCEEDED, session, reply=event.text("result"))
    errors = event.raw.get("errors")
    listed = "; ".join(map(str, errors)) if isinstance(errors, list) else None
    return Answer(Outcome.FAILED, session, error=listed or event.text("result"))
