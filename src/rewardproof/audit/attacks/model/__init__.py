"""A model reads the grader and proposes replies. They are proved as the search's are, so it cannot cause a false alarm.

attack     the rounds of asking and scoring
briefing   what the model is told
proposals  what is read from its answer, and how a program of its own is run
"""
