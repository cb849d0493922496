"""Threaded, vectorised CPU loops over float32 arrays. They know nothing of autograd or of graphs as objects.

A row of the output is written by one thread, in a fixed order, so results do not depend on the thread count.
"""
