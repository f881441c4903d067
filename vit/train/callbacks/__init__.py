"""The callbacks of every run, and the parts of `RunKeeper`."""
