"""Compare tool calls with the reference's. `reward` has `ToolCallReward`, and `schemas` the tools on offer."""
