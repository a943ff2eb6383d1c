"""Our exceptions. They live in the lowest layer that raises them."""


class FacesieveError(Exception):
    """The root of every error that facesieve raises on purpose."""


class ConfigError(FacesieveError):
    """Wrong use, found before any work. The command exits with status 2."""


class RunError(FacesieveError):
    """The run itself failed. The command exits with status 1."""
