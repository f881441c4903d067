"""The `vit` command: parse, call, print. A command's code is imported only when it runs."""
