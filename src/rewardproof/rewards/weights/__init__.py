"""`rubric weights`: what wins under a set of weights, and which weights make the wanted candidate win.

`analysis` reads a `table`, holds a `contest` with the help of linear `programs`, and gives its `findings` to `report`.
"""
