"""Small graders and seeded tasks for the tests. Each flawed grader has a sound twin."""
