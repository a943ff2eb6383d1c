"""Results for people and other programs: CSV, CASE/UCO, HTML and the terminal."""
