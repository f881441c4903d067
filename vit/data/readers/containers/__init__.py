"""Images inside other files: zip and tar archives, WebDataset shards, Parquet files and hub data sets."""
