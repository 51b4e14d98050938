"""What can be audited. A target is a small description; its subject is the grader, loaded in a worker."""
