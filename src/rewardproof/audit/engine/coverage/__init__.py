"""Watch a grader from inside as it scores a reply: which branches it takes, and what it compares.

All of this runs in a worker's child, which is thrown away afterwards. coverage.py reports lines and arcs for a whole
run, and Atheris owns its process; neither gives one call's branches with the operands that decided them.
"""
