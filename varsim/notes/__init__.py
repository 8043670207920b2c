"""The lecture notes, a topic to a folder.

A topic's ``experiments`` measure, its ``claims`` judge the results, and its ``figures`` and
``tables`` show them. ``framework`` has what topics share, and ``report`` gathers them all.
"""
