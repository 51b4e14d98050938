"""Whether a reply is really wrong, decided from the task alone. `rules` draws on the rest."""
