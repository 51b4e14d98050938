"""A reader for each layout of task folder. Each gives an `AgentTask`, and `api` chooses among them."""
