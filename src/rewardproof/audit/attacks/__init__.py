"""What an audit sends. Each folder is one type of task, whose `tasks` gives the engine its controls and attacks."""
