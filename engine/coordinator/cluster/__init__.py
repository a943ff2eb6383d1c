"""Workers on the nodes of a Ray cluster, behind the same pool as local ones."""
