"""What a table is, and how it is written in each format."""
