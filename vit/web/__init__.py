"""The HTTP server behind `vit serve`."""
