"""Running: sources, media, detectors, back ends, the case file and reports."""
