"""A reader converts one container or annotation format to rows. To add one, write it and list it in `registry`."""
