"""Model judges and rubrics.

`audit` plays the `tricks` on a judge's `cases` through a `panel`, and `noise` decides which were paid. To add a trick,
list it in `tricks.tricks`.
"""
