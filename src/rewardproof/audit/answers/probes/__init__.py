"""The replies that an audit tries.

`blind/` probes are given a `View`, which has no field for the answer. The others may use the reference.
"""
