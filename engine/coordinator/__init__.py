"""The process that lists files, hands them to workers, and puts their records in order."""
