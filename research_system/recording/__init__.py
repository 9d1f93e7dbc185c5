"""Recording a task's calls to the outside, and replaying them; see docs/reference/gate.md."""
