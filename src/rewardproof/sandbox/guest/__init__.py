"""The code that runs in the fork server and its children.

It is imported there as the top-level package `guest`, with nothing but the standard library on the path, so
imports within it are relative. Every page that it touches makes each fork slower: keep it small.
"""
