"""One way of turning pixels into boxes a file."""
