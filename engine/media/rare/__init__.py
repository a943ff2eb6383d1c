"""Decoders for the rarer formats, and for files on which a format's first decoder fails."""
