"""Label tables: their cells, which columns matter, which files they name, and what their labels mean."""
