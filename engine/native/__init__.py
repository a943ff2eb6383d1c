"""Running an INT8 graph on our own kernels: lower it once, then lay it out for each shape."""
