"""The training commands as plain functions. They decide the order of the steps, and contain no Lightning hooks."""
