"""Headless agent runs with a receipt. These names are for the authors of workflow adapters."""

from hookledger_workflow._declaration import Answer, OutputEvent, RunPlan, WorkflowAdapter
from hookledger_workflow._hookspecs import workflow_hookimpl
from hookledger_workflow._registry import WorkflowAdapterRegistry

__all__ = [
    "Answer",
    "OutputEvent",
    "RunPlan",
    "WorkflowAdapter",
    "WorkflowAdapterRegistry",
    "workflow_hookimpl",
]
