"""The workflow adapter for `cursor-agent --print`. Only hookledger-workflow imports this."""

from pathlib import Path

from hookledger import Outcome, UsageError
from hookledger.plugin import VendorContract
from hookledger_workflow import Answer, OutputEvent, RunPlan, WorkflowAdapter, workflow_hookimpl

# It is also installed as `agent`, a name that other programs have too.
_COMMAND = ("cursor-agent", "--print", "--output-format", "stream-json")
# Linux allows no more in one argument.
_MAX_PROMPT_BYTES = 128 * 1024 - 2


@workflow_hookimpl
def hookledger_workflow_adapter() -> WorkflowAdapter:
    return WorkflowAdapter(
        id="cursor",
        contract=VendorContract(
            harness="Cursor",
            versions=("2026.10.01",),
            captured=False,
            note="The command line and the fixtures follow the documentation: Cursor was not run.",
        ),
        fixtures=Path(__file__).with_name("workflow_fixtures"),
    )


@workflow_hookimpl
def hookledger_plan_run(prompt: str, arguments: tuple[str, ...]) -> RunPlan:
    if any(word.partition("=")[0] == "--output-format" for word in arguments):
        raise UsageError("with --output-format the run could not be read; leave it out")
    if len(prompt.encode()) > _MAX_PROMPT_BYTES:
        raise UsageError(
            "Cursor takes its prompt as an argument, of less than 128 KB; put the material in a "
            "file, and name that in the prompt"
        )
    # Even after `--`, its parser would take one bare word, such as `logout`, for a subcommand.
    is_one_word = prompt.split() == [prompt]
    return RunPlan((*_COMMAND, *arguments, "--", f"{prompt}\n" if is_one_word else prompt))


@workflow_hookimpl
def hookledger_read_output(event: OutputEvent, answer: Answer) -> Answer | None:
    kind, session = event.text("type"), event.text("session_id") or answer.session
    if (kind, event.text("subtype")) == ("system", "init"):
        return Answer(session=session)
    if kind != "result":
        return None
    if event.text("subtype") == "success" and event.raw.get("is_error") is False:
        return Answer(Outcome.SUCCEEDED, session, reply=event.text("result"))
    return Answer(Outcome.FAILED, session, error=event.text("result"))
