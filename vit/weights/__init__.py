"""Reading and writing weights: our model folder, and conversion from other libraries."""
