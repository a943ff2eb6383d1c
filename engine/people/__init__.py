"""Looking for a person in a finished case, and grouping its faces by person."""
