"""The hooks that a module in the entry-point group `hookledger.workflow` must implement."""

import pluggy

from hookledger_workflow._declaration import Answer, OutputEvent, RunPlan, WorkflowAdapter

GROUP = "hookledger.workflow"
PROJECT = "hookledger_workflow"
workflow_hookimpl = pluggy.HookimplMarker(PROJECT)
_hookspec = pluggy.HookspecMarker(PROJECT)(firstresult=True)


@_hookspec
def hookledger_workflow_adapter() -> WorkflowAdapter | None:
    """Declare the module's workflow adapter."""


@_hookspec
def hookledger_plan_run(prompt: str, arguments: tuple[str, ...]) -> RunPlan | None:
    """Plan a command that prints JSON Lines, with no I/O and no flag that grants a permission.

    Raise `UsageError` for one of the user's `arguments` that would break the plan.
    """


@_hookspec
def hookledger_read_output(event: OutputEvent, answer: Answer) -> Answer | None:
    """The answer as it stands after one more line of output, or None if that changes nothing."""
