"""The workflow adapter for `codex exec`. Only hookledger-workflow imports this."""

from pathlib import Path

from hookledger import Outcome
from hookledger.plugin import VendorContract
from hookledger_workflow import Answer, OutputEvent, RunPlan, WorkflowAdapter, workflow_hookimpl


@workflow_hookimpl
def hookledger_workflow_adapter() -> WorkflowAdapter:
    return WorkflowAdapter(
        id="codex",
        contract=VendorContract("Codex CLI", versions=("0.177.3",), captured=True),
        fixtures=Path(__file__).with_name("workflow_fixtures"),
    )


@workflow_hookimpl
def hookledger_plan_run(prompt: str, arguments: tuple[str, ...]) -> RunPlan:
    # `-` stands for standard input. It comes last, where `resume` and `fork` also want a prompt,
    # and after `--`, since `--image` would take it for another file.
    return RunPlan(("codex", "exec", "--json", *arguments, "--", "-"), stdin=prompt)


@workflow_hookimpl
def hookledger_read_output(event: OutputEvent, answer: Answer) -> Answer | None:
    match event.text("type"):
        case "thread.started":
            return Answer(session=event.text("thread_id"))
        case "item.completed" if event.text("item", "type") == "agent_message":
            return Answer(answer.outcome, answer.session, event.text("item", "text"))
        case "error":
            # It also reports a broken stream in this way, and then tries again.
            return Answer(answer.outcome, answer.session, answer.reply, event.text("message"))
        case "turn.completed":
            return Answer(Outcome.SUCCEEDED, answer.session, answer.reply)
        case "turn.failed":
            error = event.text("error", "message") or answer.error
            return Answer(Outcome.FAILED, answer.session, answer.reply, error)
    return None
